"""The table that `predict` writes."""

import argparse
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from tallybayes.arrays import Floats
from tallybayes.cli.classes import class_named, loss_for
from tallybayes.cli.columns import as_model_batch, target_name
from tallybayes.cli.watch import Watch
from tallybayes.core.decision import REJECTED
from tallybayes.core.model import Model
from tallybayes.errors import TallyBayesError
from tallybayes.export.names import PREDICTION, output_names
from tallybayes.files import kept_name
from tallybayes.tables.batch import Batch
from tallybayes.tables.values import listed

# Bounds the memory that scoring or explaining takes, however many classes there are.
_NUMBERS_AT_ONCE = 4_000_000
_MOST_LONE_ROWS = 1000
_TINY = 1e-320  # keeps the logarithm of a probability finite


class Predicted(NamedTuple):
    frame: pl.DataFrame
    log_odds: Floats  # of the ranked class; they still tell rows apart where a probability has rounded to 1


class Predictions:
    """Turns frames of input into frames of output."""

    def __init__(self, model: Model, options: argparse.Namespace, keep: list[str], is_typed: bool) -> None:
        self._scorer, self._keep, self._n_reasons = model.scorer, keep, options.reasons or 0
        classes = model.tally.classes
        self._decision = self._scorer.decision(loss_for(model, options.loss), options.reject_cost)
        self._toward = None if options.rank is None else class_named(options.rank, classes, "--rank")
        # Polars would spell booleans true and false.
        as_words = isinstance(classes[0], bool) and not is_typed
        self._labels = pl.Series([*(map(str, classes) if as_words else classes), None])
        self._n_likeliest = min(options.classes or 0, len(classes))
        self._has_probabilities = not (options.labels_only or self._n_likeliest)
        results = output_names(classes) if self._has_probabilities else [PREDICTION]
        self._reason_fields = ["reason", *["size"] * options.sizes]
        # Sorted rows that carry nothing of their own could not be traced back.
        self._is_numbered = self._toward is not None and not keep
        self._names = [
            *["row"] * self._is_numbered,
            *keep,
            *([target_name(model) or PREDICTION] if options.labels_only else results),
            *(f"{name}_{number + 1}" for number in range(self._n_likeliest) for name in ("class", "p")),
            *(f"{name}_{number + 1}" for number in range(self._n_reasons) for name in self._reason_fields),
        ]
        if repeated := [name for name, times in Counter(self._names).items() if times > 1]:
            raise TallyBayesError(
                f"The output would have two columns named {listed(repeated)}. Rename it in the data."
            )
        numbers_per_row = len(classes) * (len(model.plan.columns) if self._n_reasons else 1)
        self.most_rows = max(1, _NUMBERS_AT_ONCE // numbers_per_row)
        self._watch = Watch(model)
        self._lone_rows: list[pl.DataFrame] = []
        self.n_rows = self.n_rejected = 0

    def of(self, frame: pl.DataFrame, first_row: int) -> Predicted:
        posterior, n_classes = self._posterior(frame), len(self._scorer.labels)
        choices = self._decision.choose(posterior)
        self.n_rows += frame.height
        self.n_rejected += int((choices == REJECTED).sum())
        columns = [pl.Series(np.arange(frame.height) + first_row + 1)] if self._is_numbered else []
        columns += [frame[kept_name(name)] for name in self._keep]
        columns.append(self._labels.gather(np.where(choices == REJECTED, n_classes, choices)))
        columns += map(pl.Series, np.ascontiguousarray(posterior.T)) if self._has_probabilities else []
        columns += self._likeliest(posterior) if self._n_likeliest else []
        columns += self._reasons(as_model_batch(frame, self._scorer.plan)) if self._n_reasons else []
        named = [column.alias(name) for column, name in zip(columns, self._names, strict=True)]
        return Predicted(pl.DataFrame(named), self._log_odds(posterior))

    def _posterior(self, frame: pl.DataFrame) -> Floats:
        scorer, plan = self._scorer, self._scorer.plan
        if frame.height == 0:
            return np.zeros((0, len(scorer.labels)))
        if frame.height == 1:
            # Someone at the other end of a pipe may be waiting for this row.
            self._lone_rows += [frame] * (len(self._lone_rows) < _MOST_LONE_ROWS)
            cells = frame.row(0, named=True)
            row = list(map(cells.get, plan.flat_names))
            return scorer.posterior_of_one(dict(zip(plan.columns, row, strict=True)) if plan.named else row)
        self._watch.look_at(frame)
        return scorer.posterior(as_model_batch(frame, plan))

    def notes(self) -> list[str]:
        """On drift. Rows that came one at a time are looked at only now."""
        if self._lone_rows:
            self._watch.look_at(pl.concat(self._lone_rows, how="diagonal_relaxed"))
        return self._watch.notes()

    def _likeliest(self, posterior: Floats) -> Iterator[pl.Series]:
        """Classes and their probabilities in turn. Ties go to the first class, as they do in a prediction."""
        left, rows = posterior.copy(), np.arange(len(posterior))
        for _ in range(self._n_likeliest):
            best = left.argmax(axis=1)
            left[rows, best] = -1
            yield from (self._labels.gather(best), pl.Series(posterior[rows, best]))

    def _log_odds(self, posterior: Floats) -> Floats:
        if self._toward is None:
            return np.zeros(0)
        index = self._scorer.classes.present.index(self._toward)
        others = np.delete(posterior, index, axis=1).sum(axis=1)
        log_odds: Floats = np.log(posterior[:, index] + _TINY) - np.log(others + _TINY)
        return log_odds

    def _reasons(self, batch: Batch) -> list[pl.Series]:
        from tallybayes.explain.explanation import Explanation

        found = []
        if batch.n_rows:
            explanation = Explanation(self._scorer, batch, self._decision)
            found = explanation.top(self._n_reasons, self._toward, sizes=True)
        return [
            pl.Series([row[index][field] if index < len(row) else None for row in found], dtype=dtype)
            for index in range(self._n_reasons)
            for field, dtype in enumerate([pl.String, pl.Float64][: len(self._reason_fields)])
        ]


def ranked(parts: Iterable[Predicted], top: int | None) -> list[Predicted]:
    """The parts as one, highest odds first. With `top`, no more rows than that are ever held over."""
    held: list[Predicted] = []
    for part in parts:
        held.append(part)
        held = [_sorted(held, top)] if top else held
    return [_sorted(held, top)] if held else []


def _sorted(parts: list[Predicted], top: int | None) -> Predicted:
    log_odds = np.concatenate([part.log_odds for part in parts])
    order = np.argsort(-log_odds, kind="stable")[:top]
    return Predicted(pl.concat(part.frame for part in parts)[order], log_odds[order])
