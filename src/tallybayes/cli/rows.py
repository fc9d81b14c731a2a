"""Rows from files, --value or --lines, in the types that a model expects."""

import argparse
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, TypeVar

import polars as pl

from tallybayes.cli.console import with_progress
from tallybayes.cli.options import read_options
from tallybayes.core.model import Model
from tallybayes.core.plan import Plan
from tallybayes.errors import CellError, TallyBayesError
from tallybayes.files import Kind, Retyped, Table, frame_from_values, kept_name, open_table, read_lines
from tallybayes.tables.batch import Batch, Frame
from tallybayes.tables.series import as_column
from tallybayes.tables.values import kind_of, listed

Result = TypeVar("Result")


@dataclass
class Rows:
    """`batches` starts from the first row each time; `locate` names a row for an error message."""

    columns: Sequence[str]
    batches: Callable[[], Iterable[pl.DataFrame]]
    locate: Callable[[int], str]
    table: Table | None = None

    @classmethod
    def of(cls, table: Table) -> "Rows":
        return cls(table.columns, lambda: table.batches(widen_integers=True), table.locate, table)

    @property
    def notes(self) -> list[str]:
        return self.table.notes if self.table else []

    def each(self, work: Callable[[pl.DataFrame, int], Result], action: str = "") -> Iterator[Result]:
        """`work(frame, first_row)` on every batch. A CellError's row is restated for the file."""
        first_row = 0
        for frame in with_progress(self.batches(), lambda: self.table.progress if self.table else 1, action):
            try:
                yield work(frame, first_row)
            except CellError as error:
                place = error.place[0].lower() + error.place[1:]
                raise TallyBayesError(
                    f"{self.locate(first_row + error.row)}, {place}: {error.problem}"
                ) from None
            first_row += frame.height


def until_typed(whole_pass: Callable[[], Result]) -> Result:
    """Make a pass over a table, again from the start if late rows change a column's type."""
    while True:
        with suppress(Retyped):
            return whole_pass()


def file_names(plan: Plan) -> list[str]:
    """What a file calls the plan's columns; those of an array are the columns of a file with no header."""
    return list(plan.flat_names)


def as_model_batch(frame: pl.DataFrame, plan: Plan) -> Batch:
    """A frame's columns under the names that the plan has for them."""
    names, present = file_names(plan), set(frame.columns)

    def convert(position: int) -> Any:
        name = names[position]
        return as_column(frame[name] if name in present else pl.Series([None] * frame.height))

    return Frame(plan.columns, frame.height, convert)


def column_kinds(plan: Plan, learning: bool) -> dict[str, Kind]:
    """The type to read each of the model's columns in."""
    names, kinds = file_names(plan), dict[str, Kind]()
    for family, positions in plan.groups:
        for position in positions:
            held = plan.kind(position)
            if held == "boolean":
                kinds[names[position]] = "boolean"
            elif family.reads_numbers:
                kinds[names[position]] = "number"
            elif held == "number":
                # In prediction, a word among coded categories is merely one that was never seen.
                kinds.setdefault(names[position], "number" if learning else "level")
            else:
                kinds[names[position]] = "text"
    return kinds


def label_kind(model: Model) -> Kind:
    kind = kind_of(next(iter([*model.tally.classes, *model.absent_classes]), None))
    return kind if kind in ("boolean", "number") else "text"


def identifiers(plan: Plan) -> list[str]:
    """The columns that say which row is which: those named as such, or else those of unique strings."""
    names = file_names(plan)
    for reason in ("identifier", "nearly unique"):
        if found := [names[position] for position, why in plan.left_out.items() if why == reason]:
            return found
    return []


@contextmanager
def rows_for(
    plan: Plan,
    options: argparse.Namespace,
    *,
    learning: bool = False,
    extra_kinds: dict[str, Kind] | None = None,
    keep: Sequence[str] = (),
    typed_keep: bool = False,
) -> Iterator[Rows]:
    """The rows that the options point to. Each `keep` column that they have also comes as `kept_name`."""
    needed = column_kinds(plan, learning)
    kinds, values = needed | (extra_kinds or {}), getattr(options, "value", [])
    if bool(values) == bool(options.data):
        raise TallyBayesError(
            "Give either data files (- for standard input) or one case as --value COLUMN=VALUE."
        )
    if values:
        frame = frame_from_values(values, kinds, read_options(options), others=file_names(plan))
        frame = frame.with_columns(
            frame[name].alias(kept_name(name)) for name in keep if name in frame.columns
        )
        yield Rows(frame.columns, lambda: [frame], lambda _: "--value")
    elif getattr(options, "lines", False):
        yield _documents(plan, options)
    else:
        undecided = [file_names(plan)[position] for position in plan.undecided] if learning else []
        with open_table(
            options.data,
            read_options(options),
            kinds=kinds,
            columns=[*kinds, *undecided],
            keep=keep,
            typed_keep=typed_keep,
        ) as table:
            if absent := [name for name in needed if name not in table.columns]:
                raise TallyBayesError(
                    f"{options.data[0]} lacks the column{'s' * (len(absent) > 1)} "
                    f"{listed(absent)}, which the model "
                    f"needs. Its columns are {listed(table.columns, 30)}. "
                    "Add what is absent (cells may be blank), "
                    "or check --header and --separator."
                )
            yield Rows.of(table)


def _documents(plan: Plan, options: argparse.Namespace) -> Rows:
    """Lines fill the model's one text column; its other columns are missing."""
    names = [file_names(plan)[positions[0]] for family, positions in plan.groups if family.reads_documents]
    if len(names) != 1:
        raise TallyBayesError(f"--lines needs a model with one text column, and this one has {len(names)}.")
    (name,) = names

    def batches() -> Iterator[pl.DataFrame]:
        for frame in read_lines(options.data, options.encoding, column=name):
            yield frame.with_columns(frame[name].alias(kept_name(name)))

    return Rows([name], batches, lambda row: f"line {row + 1}")
