"""Labelled rows as batches for learning, and the count of those that had no label."""

import argparse
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from tallybayes.arrays import Ints
from tallybayes.cli.columns import as_model_batch, label_kind, target_name
from tallybayes.cli.console import notice
from tallybayes.cli.rows import Rows, rows_for
from tallybayes.cli.target import check_last_column
from tallybayes.core.model import Model
from tallybayes.core.plan import Plan
from tallybayes.core.recipe import Collector
from tallybayes.errors import CellError, TallyBayesError
from tallybayes.files import ReadAs
from tallybayes.language import tr
from tallybayes.naming import positional_name
from tallybayes.report.wording import row_count
from tallybayes.tables.batch import Batch
from tallybayes.tables.convert import as_batch
from tallybayes.tables.labels import Labels
from tallybayes.tables.values import listed


class Part(NamedTuple):
    """The labelled rows of one batch."""

    frame: pl.DataFrame
    batch: Batch
    labels: Labels
    # Names a row by its file, less the folders: a report gets passed around.
    locate: Callable[[int], str]


@dataclass
class LabelledRows:
    rows: Rows
    target: str
    weight: str | None = None
    # The model whose columns and classes the rows were read for.
    like: Model | None = None
    times: int = 1
    is_target_a_guess: bool = False
    n_labelled: int = 0
    n_unlabelled: int = 0
    # After `at_once`, which skips no row.
    n_guessed: int = 0
    labelled_weight: float = 0
    # For each row with no label, how many labelled ones come before it.
    _gaps: list[Ints] = field(default_factory=list)

    def __post_init__(self) -> None:
        if self.weight is None and self.rows.table:
            declared = self.rows.table.weight
            self.weight = None if self.like and declared in self.like.plan.flat_names else declared
        for option, name in (("--target", self.target), ("--weight", self.weight)):
            if name is not None and name not in self.rows.columns:
                raise TallyBayesError(
                    f"The data has no column {name!r} to be the {option[2:]}. "
                    f"Its columns are {listed(self.rows.columns, 30)}; name one with {option}."
                )
        if self.target == self.weight:
            raise TallyBayesError(f"The column {self.target!r} cannot be both the target and the weight.")

    @property
    def notes(self) -> list[str]:
        skipped = (
            [tr("Skipped {rows} with no label.", rows=row_count(self.n_unlabelled))]
            if self.n_unlabelled
            else []
        )
        return [*self.rows.notes, *skipped]

    def each[Result](self, work: Callable[[Part], Result], action: str = "") -> list[Result]:
        """`work` on the labelled rows of every batch."""
        self.n_labelled, self.n_unlabelled, self._gaps = 0, 0, [np.zeros(0, int)]

        def on_labelled(frame: pl.DataFrame, first_row: int) -> list[Result]:
            self._check_guess(frame)
            has_label = frame[self.target].is_not_null()
            labelled = frame if has_label.all() else frame.filter(has_label)
            if labelled is not frame:
                gaps = np.flatnonzero(~has_label.to_numpy())
                self._gaps.append(self.n_labelled + gaps - np.arange(len(gaps)))
            self.n_labelled += labelled.height
            self.n_unlabelled += frame.height - labelled.height
            if labelled.is_empty():
                return []

            def locate(row: int) -> str:
                return Path(self.rows.locate(first_row + has_label.arg_true()[row])).name

            try:
                return [work(Part(labelled, self._features(labelled), self._labels(labelled), locate))]
            except CellError as error:
                raise CellError(error.place, has_label.arg_true()[error.row], error.problem) from None

        results = [result for results in self.rows.each(on_labelled, action) for result in results]
        if not results:
            no_label = f"no row has a label in the column {self.target!r}"
            if self.rows.identifiers:
                no_label += ". Give each class a subfolder, or a file with --lines, or name one with --label"
            problem = no_label if self.n_unlabelled else "it has no rows"
            raise TallyBayesError(f"The data has no labelled rows: {problem}.")
        return results

    def at_once[Result](self, work: Callable[[Batch, Labels], Result]) -> Result:
        """`work` on all the rows as one batch, with or without labels."""
        frames = list(self.rows.each(lambda frame, _: frame, tr("Reading")))
        if not sum(frame.height for frame in frames):
            raise TallyBayesError("The data has no rows.")
        frame = pl.concat(frames, how="vertical_relaxed")
        self._check_guess(frame)
        self.n_labelled, self.n_unlabelled = frame[self.target].count(), 0
        self.n_guessed = frame.height - self.n_labelled
        with self.rows.locating(0):
            labels, has_label = self._labels(frame), frame[self.target].is_not_null().to_numpy()
            self.labelled_weight = self.n_labelled if labels.weights is None else labels.weights @ has_label
            return work(self._features(frame), labels)

    def row_numbers(self, labelled: Ints) -> Ints:
        """Where some labelled rows are among all the rows."""
        return labelled + np.concatenate(self._gaps).searchsorted(labelled, "right")

    def gather[Collected: Collector](self, collector: Collected, plan: Plan | None) -> Collected:
        self.each(
            lambda part: collector.learn(part.batch, part.labels), tr("Counting") if plan else tr("Reading")
        )
        return collector

    def _check_guess(self, frame: pl.DataFrame) -> None:
        if self.is_target_a_guess:
            check_last_column(frame, self.target, is_first=not self.n_labelled)

    def _features(self, frame: pl.DataFrame) -> Batch:
        if self.like:
            return as_model_batch(frame, self.like.plan)
        names = [name for name in frame.columns if name not in (self.target, self.weight)]
        if not names:
            raise TallyBayesError(
                f"The data has only the column {self.target!r}, and none to learn from. Check --separator."
            )
        return as_batch(frame[names])

    def _labels(self, frame: pl.DataFrame) -> Labels:
        labels = frame[self.target]
        # 1.0 in one file is the class 1 of another.
        if labels.dtype.is_float() and ((labels.round() == labels) & (labels.abs() < 2**53)).all():
            labels = labels.cast(pl.Int64)
        weights: Any = None if self.times == 1 else self.times
        if self.weight is not None:
            weights = frame[self.weight].to_numpy().astype(np.float64) * self.times
        return Labels(labels, weights, frame.height)


@contextmanager
def labelled_rows_for(
    model: Model, options: argparse.Namespace, learning: bool = True, keep: Sequence[str] = ()
) -> Iterator[LabelledRows]:
    """Labelled rows for an existing model, whose target and weight columns are the defaults."""
    target = options.target or target_name(model)
    if not target and model.plan.named:
        raise TallyBayesError("The model's labels had no column name. Name the column with --target.")
    target = target or positional_name(len(model.plan.columns))
    if target in model.plan.flat_names:
        raise TallyBayesError(f"The column {target!r} is an input of the model, so it cannot be the target.")
    weight = options.weight or (None if options.value else model.weight_column)
    kinds: dict[str, ReadAs] = {target: label_kind(model)} | ({weight: "number"} if weight else {})
    with rows_for(model, options, learning=learning, extra_kinds=kinds, keep=keep, typed_keep=True) as rows:
        if weight and weight not in rows.columns and not options.weight:
            notice(
                "warning: "
                + tr(
                    "the data lacks the model's weight column {name!r}, so each row counts once.", name=weight
                )
            )
            weight = None
        yield LabelledRows(rows, target, weight, model)
