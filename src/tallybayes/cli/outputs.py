"""What may be written where. It is checked before any work is done."""

import argparse
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from tallybayes.atomic import check_replaceable
from tallybayes.errors import TallyBayesError
from tallybayes.naming import MODEL_SIGNATURE, is_named_as_table

_OPTIONS = ("output", "report", "scorecard", "suspects", "thresholds")
_WRITE_MODELS = ("fit", "update", "merge")


def check_outputs(command: str, options: argparse.Namespace) -> None:
    given = vars(options)
    models = [given.get("like"), None if command == "update" else given.get("model")]
    inputs = [*given.get("data", ()), *filter(None, models)]
    for name in _OPTIONS:
        if given.get(name) not in (None, "-"):
            path = Path(given[name])
            if problem := _harm_to_inputs(path, inputs) or _harm_to_file(path, command):
                option = "-o" if name == "output" else f"--{name}"
                raise TallyBayesError(
                    f"Writing {given[name]} would {problem}. Choose another name for {option}."
                )
            check_replaceable(path)


def _harm_to_inputs(path: Path, inputs: Sequence[str]) -> str | None:
    names = ("on standard input" if given == "-" else given for given in inputs if _would_change(path, given))
    return next((f"change the input {name}" for name in names), None)


def _would_change(output: Path, given: str) -> bool:
    """Whether the output is the input under any name, or would be read as a part of that folder."""
    try:
        if Path(given).is_dir():
            if not output.resolve().is_relative_to(Path(given).resolve()):
                return False
            return output.suffix.lower() == ".parquet" or not (
                is_named_as_table(output.name) or _is_model(output)
            )
        found = os.fstat(sys.stdin.fileno()) if given == "-" else Path(given).stat()
        return output.is_file() and os.path.samestat(output.stat(), found)
    except OSError, ValueError:  # the reader says what is wrong with an input
        return False


def _harm_to_file(path: Path, command: str) -> str | None:
    """A shell turns `-o *.csv` into `-o test.csv train.csv`, so a name may be there by mistake."""
    if not (path.is_file() and path.stat().st_size):
        return None
    if command in _WRITE_MODELS:
        return (
            None if _is_model(path) else "destroy a file that is not a model: a model replaces only a model"
        )
    if command == "export" and is_named_as_table(path.name):
        return "destroy a table"
    return "destroy a model" if _is_model(path) else None


def _is_model(path: Path) -> bool:
    with path.open("rb") as stream:
        return stream.read(len(MODEL_SIGNATURE)) == MODEL_SIGNATURE
