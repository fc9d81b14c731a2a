"""Options that several commands share."""

import argparse
import math
from collections.abc import Sequence
from typing import Any

from tallybayes.core.model import Model
from tallybayes.errors import TallyBayesError
from tallybayes.files import ReadOptions
from tallybayes.tables.values import listed, quoted


def count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of at least 1")
    return int(text)


def add_reading(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("reading files (each is worked out from the file unless given)")
    group.add_argument("--encoding", help="such as utf-8, gb18030, big5 or cp1252")
    group.add_argument("--separator", help="one character, or comma, semicolon, tab, bar or space")
    group.add_argument(
        "--header", action=argparse.BooleanOptionalAction, help="whether the first row has names"
    )
    group.add_argument("--sheet", help="a workbook's sheet, by name or by number from 1")
    group.add_argument(
        "--missing", action="append", default=[], metavar="TEXT", help="one more spelling of a blank"
    )
    group.add_argument("--decimal", metavar="MARK", help="the decimal mark: . or ,")
    group.add_argument("--quotes", action=argparse.BooleanOptionalAction, help='whether " encloses cells')


def read_options(options: argparse.Namespace) -> ReadOptions:
    names = "encoding", "separator", "header", "sheet", "missing", "decimal", "quotes"
    return ReadOptions(**{name: getattr(options, name) for name in names})


def add_cases(parser: argparse.ArgumentParser) -> None:
    """A model, and rows from files or from the command line."""
    parser.add_argument("model", metavar="MODEL")
    parser.add_argument(
        "data", nargs="*", metavar="DATA", help="files read as one table; - is standard input"
    )
    parser.add_argument(
        "--value",
        action="append",
        default=[],
        metavar="COLUMN=VALUE",
        help="in place of a file, a cell of one case",
    )
    add_reading(parser)


def add_loss(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--loss",
        action="append",
        default=[],
        nargs=3,
        metavar=("TRUE", "PREDICTED", "COST"),
        help="the cost of one kind of decision; the rest cost 0 if right and 1 if wrong",
    )


def add_reject_cost(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--reject-cost", type=float, metavar="C", help="abstain where the least risk exceeds C"
    )


def add_report(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--report", metavar="OUT.html", help="also write a page that works offline")


def given_loss(
    entries: Sequence[Sequence[str]], classes: Sequence[Any]
) -> dict[Any, dict[Any, float]] | None:
    loss: dict[Any, dict[Any, float]] = {}
    for true, predicted, text in entries:
        if not math.isfinite(cost := _number(text)):
            raise TallyBayesError(f"--loss takes TRUE PREDICTED COST, and the cost {text!r} is not a number.")
        loss.setdefault(class_named(true, classes, "--loss"), {})[
            class_named(predicted, classes, "--loss")
        ] = cost
    return loss or None


def loss_for(model: Model, entries: Sequence[Sequence[str]]) -> Any:
    """The loss that `--loss` gives, or else the model's own."""
    return given_loss(entries, [*model.tally.classes, *model.absent_classes]) or model.settings.loss


def class_named(text: str, classes: Sequence[Any], option: str) -> Any:
    """The class that a word on the command line spells."""
    for label in classes:
        is_boolean = isinstance(label, bool) and text.lower() == str(label).lower()
        if str(label) == text or is_boolean or label == _number(text):
            return label
    raise TallyBayesError(
        f"{option} names {quoted(text)}, which is not a class. The classes are {listed(classes, 30)}."
    )


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan
