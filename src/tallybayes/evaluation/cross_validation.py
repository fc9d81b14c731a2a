"""The evaluation of rows that were each predicted by a model of the other folds."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from tallybayes.arrays import Array, Floats, Ints
from tallybayes.core.decision import REJECTED, Classes, Decision
from tallybayes.core.model import Model
from tallybayes.core.scorer import Scorer
from tallybayes.evaluation.mistakes import Mistake, by_index, explained, worst_mistakes
from tallybayes.evaluation.ranking import Curves, Ranking
from tallybayes.evaluation.refits import Study, refits_for
from tallybayes.evaluation.result import Evaluation
from tallybayes.evaluation.totals import Scored, Totals
from tallybayes.tables.labels import typed_classes


class CrossValidation(Evaluation):
    """`probabilities[row, class]` are out of fold, and `folds` has each row's fold, counted from 0."""

    def __init__(
        self, study: Study, loss: Any, reject_cost: float | None, locate: Callable[[int], str] = by_index
    ) -> None:
        template = study.recipe.template
        absent = [*template.tally.classes, *template.absent_classes] if template else []
        self.decision = Decision(Classes(study.classes, absent).loss(loss), reject_cost)
        self.classes, self.target = typed_classes(study.classes, study.labels.dtype), study.labels.name
        self.is_tuned = template.plan.bias is not None if template else study.recipe.tuning is not None
        self.method, self.unseen_labels = f"{len(study.folds):,}-fold cross-validation", {}
        self._refits, self._locate, self._n_jobs = refits_for(study), locate, study.n_jobs
        self._truth, self._weights, self._known = study.truth, study.weights, self._refits.known
        self.probabilities: Floats = self._refits.probabilities
        self.folds: Ints = study.folds.numbers

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds what the rows and the folds' models would be needed for, in place of them."""
        kept = {name: value for name, value in vars(self).items() if name not in ("_refits", "_locate")}
        return {**kept, "mistakes": self.mistakes, "_model": self._model}

    @property
    def predictions(self) -> Array:
        """Each row's decision; with a reject cost, None where it is rejected."""
        scored, reject_cost = self._scored, self.decision.reject_cost
        if reject_cost is None:
            return self.classes[scored.choices]
        outcomes = np.array([*self.classes.tolist(), None], object)
        return outcomes[np.where(scored.risks > reject_cost, REJECTED, scored.choices)]

    @cached_property
    def fold_accuracies(self) -> Floats:
        right = np.bincount(self.folds, self._weights * (self._scored.choices == self._truth))
        sizes = np.bincount(self.folds, self._weights)
        return right[sizes > 0] / sizes[sizes > 0]

    @cached_property
    def mistakes(self) -> list[Mistake]:
        study, found = self._refits.study, []
        # A model that never met the true class holds no evidence about it.
        is_explainable = self._known[self.folds, self._truth]
        worst = worst_mistakes(self._scored, is_explainable, study.classes, self._locate)

        def explain_fold(fold: int, scorer: Scorer) -> None:
            for mistake in worst:
                if self.folds[mistake.row] == fold:
                    found.append(explained(mistake, scorer, study.batch.take(np.array([mistake.row]))))

        if worst:
            self._refits.visit(sorted({int(self.folds[mistake.row]) for mistake in worst}), explain_fold)
        return sorted(found, key=lambda mistake: mistake.rank)

    @cached_property
    def _model(self) -> Model:
        return self._refits.whole_model()

    @cached_property
    def _scored(self) -> Scored:
        known = None if self._known.all() else self._known[self.folds]
        return Scored.of(self.probabilities, self._truth, self._weights, self.decision.loss, known)

    @cached_property
    def _totals(self) -> Totals:
        totals = Totals(len(self.classes), self.decision.reject_cost)
        totals.add(self._scored)
        return totals

    @cached_property
    def _curves(self) -> Curves:
        ranking = Ranking(len(self.classes), math.inf, self._n_jobs)
        ranking.add(self._scored)
        return ranking.curves()
