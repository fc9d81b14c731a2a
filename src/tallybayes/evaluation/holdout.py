"""The evaluation of a fitted model on labelled rows, which may come batch by batch."""

from collections.abc import Callable
from typing import Any

import numpy as np

from tallybayes.core.model import Model
from tallybayes.errors import TallyBayesError
from tallybayes.evaluation.mistakes import (
    MOST_MISTAKES,
    Mistake,
    by_index,
    explained,
    unexplained,
    worst_rows,
)
from tallybayes.evaluation.ranking import EXACT_NUMBERS, Curves, Ranking
from tallybayes.evaluation.result import Evaluation
from tallybayes.evaluation.subset import restating
from tallybayes.evaluation.totals import Scored, Totals
from tallybayes.kernels import jit
from tallybayes.kernels.threads import blocks
from tallybayes.tables.batch import Batch
from tallybayes.tables.labels import Labels, sorted_classes
from tallybayes.tables.values import listed


class Holdout(Evaluation):
    """Its memory does not grow with the rows."""

    method = "a fitted model on test data"

    def __init__(
        self,
        model: Model,
        loss: Any,
        reject_cost: float | None,
        n_jobs: int | None = None,
        finds_mistakes: bool = True,
    ) -> None:
        self._scored_model, self._n_jobs, self._finds_mistakes = model, n_jobs, finds_mistakes
        self.classes, self.target, self.is_tuned = model.labels(), model.target, model.plan.bias is not None
        self.decision = model.scorer.decision(loss, reject_cost)
        self.unseen_labels = {}
        self._sums = Totals(len(self.classes), reject_cost)
        self._ranking = Ranking(len(self.classes), EXACT_NUMBERS, n_jobs)
        self._finished_curves: Curves | None = None
        self._mistakes: list[Mistake] = []
        self._n_added = 0

    def add(self, batch: Batch, labels: Labels, locate: Callable[[int], str] = by_index) -> None:
        """Score more rows. `locate` names one of this batch."""
        jit.expect(batch.n_rows, whole_job=False)
        scorer, span = self._model.scorer, labels.span(0, batch.n_rows)
        numbers = {label: number for number, label in enumerate(scorer.classes.present)}
        for label, weight in zip(span.classes, span.class_weights.tolist(), strict=True):
            if label not in numbers:
                self.unseen_labels[label] = self.unseen_labels.get(label, 0.0) + weight
        sorted_classes(self.unseen_labels)  # refuses an endless variety
        truth = np.array([*(numbers.get(label, -1) for label in span.classes), -1])[span.codes]
        for start, stop in blocks(0, batch.n_rows, max(1, EXACT_NUMBERS // len(numbers))):
            rows = np.arange(start, stop)
            with restating(rows):
                posterior = scorer.posterior(
                    batch if len(rows) == batch.n_rows else batch.take(rows), self._n_jobs
                )
            scored = Scored.of(posterior, truth[start:stop], span.weights[start:stop], self.decision.loss)
            self._sums.add(scored)
            self._ranking.add(scored)
            if self._finds_mistakes:
                self._note_mistakes(scored, batch, start, locate)
        self._n_added, self._finished_curves = self._n_added + batch.n_rows, None

    def _note_mistakes(self, scored: Scored, batch: Batch, start: int, locate: Callable[[int], str]) -> None:
        scorer = self._model.scorer
        for at in worst_rows(scored, scored.truth >= 0).tolist():
            row = start + at
            mistake = unexplained(scored, at, scorer.classes.present, self._n_added + row, locate(row))
            if len(self._mistakes) < MOST_MISTAKES or mistake.rank < self._mistakes[-1].rank:
                with jit.one_job():
                    self._mistakes.append(explained(mistake, scorer, batch.take(np.array([row]))))
                self._mistakes = sorted(self._mistakes, key=lambda mistake: mistake.rank)[:MOST_MISTAKES]

    def check(self) -> None:
        """Raise if the rows added so far say nothing about the model."""
        if not self.rows:
            raise TallyBayesError("Every weight is zero, so there is nothing to evaluate.")
        if not self.support.any():
            raise TallyBayesError(
                f"The model has never seen any of the labels: the data has {listed(self.unseen_labels)}, and "
                f"the model's classes are {listed(self.classes.tolist())}. "
                "Spell the labels as they were in training, or check which column is the target."
            )

    @property
    def mistakes(self) -> list[Mistake]:
        return self._mistakes

    @property
    def auc_is_exact(self) -> bool:
        return self._ranking.is_exact

    @property
    def _model(self) -> Model:
        return self._scored_model

    @property
    def _totals(self) -> Totals:
        return self._sums

    @property
    def _curves(self) -> Curves:
        self._finished_curves = self._finished_curves or self._ranking.curves()
        return self._finished_curves
