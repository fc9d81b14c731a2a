"""Rows from files or --value, in the types that a model expects."""

import argparse
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, fields, replace

import polars as pl

from tallybayes.cli.columns import column_kinds
from tallybayes.cli.console import notice, with_progress
from tallybayes.core.model import Model
from tallybayes.core.plan import Plan
from tallybayes.errors import CellError, TallyBayesError
from tallybayes.export.names import refuse_collisions
from tallybayes.files import ReadAs, ReadOptions, Table, frame_from_values, kept_name, open_table
from tallybayes.files.inputs import STANDARD_INPUT
from tallybayes.language import tr
from tallybayes.naming import POSITIONAL_NAME, positional_name
from tallybayes.tables.values import listed


@dataclass
class Rows:
    """`batches` starts from the first row each time; `locate` names a row for an error message."""

    columns: Sequence[str]
    batches: Callable[[], Iterable[pl.DataFrame]]
    locate: Callable[[int], str]
    table: Table | None = None

    @classmethod
    def of(cls, table: Table) -> Rows:
        return cls(table.columns, lambda: table.batches(widen_integers=True), table.locate, table)

    @property
    def identifiers(self) -> list[str]:
        return [self.table.identifier] if self.table and self.table.identifier else []

    @property
    def notes(self) -> list[str]:
        return self.table.notes if self.table else []

    def in_one_batch(self) -> Rows:
        return replace(self, batches=lambda: [self.table.whole()] if self.table else self.batches())

    def each[Result](
        self, work: Callable[[pl.DataFrame, int], Result], action: str = "", most_rows: int | None = None
    ) -> Iterator[Result]:
        """`work(frame, first_row)` on every batch."""
        first_row = 0
        for batch in with_progress(self.batches(), lambda: self.table.progress if self.table else 1, action):
            for frame in batch.iter_slices(most_rows) if most_rows and batch.height > most_rows else [batch]:
                with self.locating(first_row):
                    result = work(frame, first_row)
                yield result
                first_row += frame.height

    @contextmanager
    def locating(self, first_row: int) -> Iterator[None]:
        """Restate a CellError's row for the file."""
        try:
            yield
        except CellError as error:
            row, column = self.locate(first_row + error.row), error.place[0].lower() + error.place[1:]
            raise TallyBayesError(f"{row}, {column}: {error.problem}") from None


def read_options(options: argparse.Namespace) -> ReadOptions:
    names = {field.name for field in fields(ReadOptions)}
    return ReadOptions(**{name: value for name, value in vars(options).items() if name in names})


@contextmanager
def rows_for(
    model: Model,
    options: argparse.Namespace,
    *,
    learning: bool = False,
    live: bool = False,
    extra_kinds: dict[str, ReadAs] | None = None,
    keep: Sequence[str] = (),
    typed_keep: bool = False,
) -> Iterator[Rows]:
    """The rows that the options point to. Each `keep` column that they have also comes as `kept_name`.

    `extra_kinds` are the target and then the weight, if the rows are labelled.
    """
    if bool(options.value) == bool(options.data):
        raise TallyBayesError("Give either data files (- for standard input) or --value COLUMN=VALUE.")
    plan = model.plan
    refuse_collisions(plan.flat_names, str, "A file", "Rename one, and fit again.")
    needed, reading = column_kinds(plan, learning), read_options(options)
    for group, stats in model.tally.stats.items():
        # A model that learned from Python or Parquet may know a ?, which is otherwise a missing value.
        for column in group.family.columns_with(stats, "?"):
            needed[plan.flat_names[group.positions[column]]] = "exact"
    date_order = reading.date_order or model.date_order
    reading = replace(reading, expects_decimal_commas=model.decimal_commas, date_order=date_order)
    kinds = needed | (extra_kinds or {})
    if options.value:
        frame = _with_copies(frame_from_values(options.value, kinds, reading, others=plan.flat_names), keep)
        yield Rows(frame.columns, lambda: [frame], lambda _: "--value")
        return
    with open_table(
        options.data,
        reading,
        kinds=kinds,
        target=next(iter(extra_kinds or ()), None),
        columns=[*kinds, *(plan.flat_names[position] for position in plan.undecided if learning)],
        keep=keep,
        typed_keep=typed_keep,
        text_column=_text_column(plan, len(needed), reading),
        live=live,
    ) as table:
        name = STANDARD_INPUT if options.data[0] == "-" else options.data[0]
        if not reading.is_corpus:
            _require(needed, table.columns, name)
        if not plan.named:
            _check_width(plan, set(table.columns) - {*kinds, *keep}, name)
        yield Rows.of(table)


def _text_column(plan: Plan, n_needed: int, reading: ReadOptions) -> str | None:
    """The column that documents fill. Only if they are asked for may a model's other columns be missing."""
    names = [plan.flat_names[positions[0]] for family, positions in plan.groups if family.reads_documents]
    if reading.is_corpus and len(names) != 1:
        option = "--lines" if reading.lines else "--documents"
        raise TallyBayesError(f"{option} needs a model with one text column, and this one has {len(names)}.")
    return names[0] if len(names) == 1 and (reading.is_corpus or n_needed == 1) else None


def _require(needed: Iterable[str], columns: Sequence[str], file_name: str) -> None:
    present = set(columns)
    if absent := [name for name in needed if name not in present]:
        raise TallyBayesError(
            f"{file_name} lacks the column{'s' * (len(absent) > 1)} {listed(absent)}, which the model needs. "
            f"Its columns are {listed(columns, 30)}. "
            "Add what is absent (cells may be blank), or check --header and --separator."
        )


def _check_width(plan: Plan, unused: set[str], file_name: str) -> None:
    """An array's columns are known by position alone, so a spare one may have shifted them all."""
    width = len(plan.columns)
    spare = set(filter(POSITIONAL_NAME.fullmatch, unused)) - set(plan.flat_names)
    if spare == {positional_name(width)}:
        notice(
            "warning: "
            + tr("the last column of {file} is taken for the label, and passed over.", file=file_name)
        )
    elif spare:
        raise TallyBayesError(
            f"{file_name} has more columns than the {width:,} that the model was fitted on and a label. "
            f"Remove the others, or name those at the end with --keep: {listed(sorted(spare))}."
        )


def _with_copies(frame: pl.DataFrame, keep: Sequence[str]) -> pl.DataFrame:
    return frame.hstack([frame[name].alias(kept_name(name)) for name in keep if name in frame])
