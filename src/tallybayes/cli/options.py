"""Options that several commands share."""

import argparse
import re
from collections.abc import Sequence


def model_path(text: str) -> str:
    if text == "-":
        raise argparse.ArgumentTypeError("a model is written to a file, not to standard output")
    return text


def with_priors_in_pairs(arguments: Sequence[str]) -> list[str]:
    """argparse gives an option a fixed number of words, so `--priors uniform` gets an empty share."""
    words = [
        part for word in arguments for part in (word.split("=") if word == "--priors=uniform" else [word])
    ]
    for at in reversed(range(len(words))):
        is_share = re.fullmatch(r"[\d.]+", "".join(words[at + 2 : at + 3]))
        if words[at : at + 2] == ["--priors", "uniform"] and not is_share:
            words.insert(at + 2, "")
    return words


def count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of at least 1")
    return int(text)


def add_data(parser: argparse.ArgumentParser, required: bool) -> None:
    parser.add_argument(
        "data",
        nargs="+" if required else "*",
        metavar="DATA",
        help="files read as one table, or folders of documents; - is standard input",
    )
    parser.set_defaults(value=[], label=None)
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
    group.add_argument("--date-order", metavar="ORDER", help="how to read 01/02/2024: dmy or mdy")
    group.add_argument("--quotes", action=argparse.BooleanOptionalAction, help='whether " encloses cells')
    group.add_argument("--lines", action="store_true", help="each line is a document, and each file a class")
    group.add_argument("--documents", action="store_true", help="each file is a document, even a table")


def add_labels(parser: argparse.ArgumentParser, default_target: str) -> None:
    parser.add_argument("--target", metavar="COLUMN", help=f"the labels (default: {default_target})")
    parser.add_argument("--weight", metavar="COLUMN", help="a column of how many times each row counts")
    parser.add_argument("--label", metavar="CLASS", help="the class of all the documents or messages")


def add_cases(parser: argparse.ArgumentParser) -> None:
    """A model, and rows from files or from the command line."""
    parser.add_argument("model", metavar="MODEL")
    add_data(parser, required=False)
    parser.add_argument(
        "--value", action="append", metavar="COLUMN=VALUE", help="in place of a file, a cell of one case"
    )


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


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")


def add_report(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--report", metavar="OUT.html", help="also write a page that works offline")
