"""The evaluation of a fitted model on labelled rows, which may come batch by batch."""

import copy
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from tallybayes.arrays import Ints
from tallybayes.core.model import Model
from tallybayes.errors import NoWeightError, TallyBayesError
from tallybayes.evaluation.folds import restating
from tallybayes.evaluation.leaks import ClassSample, Leak, Trial, find_leak
from tallybayes.evaluation.mistakes import MOST_MISTAKES, Mistake, by_index, explained, worst_mistakes
from tallybayes.evaluation.ranking import EXACT_NUMBERS, Ranking
from tallybayes.evaluation.result import Evaluation
from tallybayes.evaluation.suspects import MOST_SUSPECTS, Suspects, bag_sizes
from tallybayes.evaluation.totals import Scored, Totals
from tallybayes.kernels.threads import blocks
from tallybayes.language import speaking, tr
from tallybayes.tables.batch import Batch
from tallybayes.tables.labels import Labels, SpanLabels, sorted_classes
from tallybayes.tables.spellings import positions_among
from tallybayes.tables.values import listed


class Holdout(Evaluation):
    """Its memory does not grow with the rows. Add them all before asking for a figure."""

    def __init__(
        self,
        model: Model,
        loss: Any,
        reject_cost: float | None,
        positive: Any = None,
        n_jobs: int | None = None,
        finds_mistakes: bool = True,
    ) -> None:
        # Both as they are now, whatever the model learns later.
        self._scorer, self._snapshot = model.scorer, copy.copy(model)
        self._n_jobs, self._finds_mistakes = n_jobs, finds_mistakes
        self.classes, self.target, self.is_tuned = model.labels(), model.target, model.plan.bias is not None
        self.decision = self._scorer.decision(loss, reject_cost)
        self.unseen_labels = {}
        self._ask_for(positive)
        self._sums = Totals(len(self.classes), reject_cost)
        self._scores = Ranking(len(self.classes), EXACT_NUMBERS, n_jobs)
        self._denied, self._sample = Suspects(MOST_SUSPECTS), ClassSample(model.plan, len(self.classes))
        self._sampled: list[tuple[Batch, Ints]] = []
        # Each with its row, until it has been explained.
        self._worst: list[tuple[Mistake, Batch | None]] = []
        self._n_added = 0

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds neither rows nor a scorer."""
        worst = [(mistake, None) for mistake in self.mistakes]
        return {**vars(self), "leak": self.leak, "_scorer": None, "_sampled": [], "_worst": worst}

    @property
    def method(self) -> str:
        return tr("a fitted model on test data")

    def add(self, batch: Batch, labels: Labels, locate: Callable[[int], str] = by_index) -> None:
        """Score more rows. `locate` names one of this batch."""
        span = labels.span(0, batch.n_rows)
        truth = self._numbered(span)
        if len(rows := self._sample.choose(truth)):
            self._sampled.append((self._copied(batch, rows), truth[rows]))
        for start, stop in blocks(0, batch.n_rows, max(1, EXACT_NUMBERS // len(self.classes))):
            rows = np.arange(start, stop)
            part = batch if len(rows) == batch.n_rows else batch.take(rows)
            with restating(rows):
                posterior = self._scorer.posterior(part, self._n_jobs)
            scored = Scored.of(posterior, truth[start:stop], span.weights[start:stop], self.decision.loss)
            self._sums.add(scored)
            self._scores.add(scored)
            self._denied.add(
                scored, self._n_added + rows, scored.truth >= 0, partial(bag_sizes, self._scorer, part)
            )
            if self._finds_mistakes:
                self._note_mistakes(scored, batch, rows, locate)
        self._n_added += batch.n_rows

    def _copied(self, batch: Batch, rows: Ints) -> Batch:
        """Binding copies their cells, which the caller may go on to change."""
        self._scorer.plan.bind(taken := batch.take(rows))
        return taken

    def _numbered(self, span: SpanLabels) -> Ints:
        """Each row's class, or -1 for a label that the model has never seen, which is noted."""
        numbers = positions_among(self._scorer.classes.present, span.classes)
        for label, number, weight in zip(span.classes, numbers, span.class_weights.tolist(), strict=True):
            if number < 0:
                self.unseen_labels[label] = self.unseen_labels.get(label, 0.0) + weight
        sorted_classes(self.unseen_labels)  # refuses an endless variety
        return np.array([*numbers, -1])[span.codes]

    def _note_mistakes(self, scored: Scored, batch: Batch, rows: Ints, locate: Callable[[int], str]) -> None:
        classes = self._scorer.classes.present
        for mistake in worst_mistakes(scored, rows, scored.truth >= 0, classes, locate):
            case = self._copied(batch, np.array([mistake.row]))
            self._worst.append((mistake._replace(row=self._n_added + mistake.row), case))
        self._worst = sorted(self._worst, key=lambda entry: entry[0].rank)[:MOST_MISTAKES]

    def check(self) -> None:
        """Raise if the rows added so far say nothing about the model."""
        if not self.rows:
            raise NoWeightError("evaluate")
        if not self.support.any():
            raise TallyBayesError(
                f"The model has never seen any of the labels. The data has {listed(self.unseen_labels)}. "
                f"The model's classes are {listed(self.classes.tolist())}. "
                "Spell the labels as they were in training, or check which column is the target."
            )

    @property
    def mistakes(self) -> list[Mistake]:
        with speaking(self.lang):
            self._worst = [
                (mistake if case is None else explained(mistake, self._scorer, case), None)
                for mistake, case in self._worst
            ]
        return [mistake for mistake, _ in self._worst]

    def _find_leak(self) -> Leak | None:
        classes = np.arange(len(self.classes))
        return find_leak(
            self._scorer.plan, [Trial.of(self._scorer, *part, classes) for part in self._sampled]
        )

    @property
    def _suspects(self) -> Suspects:
        return self._denied

    @property
    def _model(self) -> Model:
        return self._snapshot

    @property
    def _totals(self) -> Totals:
        return self._sums

    @property
    def _ranking(self) -> Ranking:
        return self._scores
