"""The evaluation of rows that were each predicted by a model of the other folds."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from tallybayes.arrays import Array, Flags, Floats, Ints
from tallybayes.core.decision import REJECTED, Classes, Decision
from tallybayes.core.model import Model
from tallybayes.core.scorer import Scorer
from tallybayes.evaluation.folds import UNTESTED
from tallybayes.evaluation.leaks import ClassSample, Leak, Trial, find_leak
from tallybayes.evaluation.mistakes import Mistake, by_index, explained, worst_mistakes
from tallybayes.evaluation.ranking import Ranking
from tallybayes.evaluation.refits import Study, refits_for
from tallybayes.evaluation.result import Evaluation
from tallybayes.evaluation.suspects import Suspects, bag_sizes
from tallybayes.evaluation.totals import Scored, Totals
from tallybayes.language import speaking, tr
from tallybayes.tables.labels import typed_classes

_MOST_FOLDS_TRIED = 50


class CrossValidation(Evaluation):
    """`probabilities[row, class]` are out of fold, and `folds` has each row's fold, counted from 0.

    A row that no fold tests has the fold -1 and NaN for probabilities, and counts in no figure.
    """

    def __init__(
        self,
        study: Study,
        loss: Any,
        reject_cost: float | None,
        positive: Any = None,
        locate: Callable[[int], str] = by_index,
    ) -> None:
        template = study.recipe.template
        absent = [*template.tally.classes, *template.absent_classes] if template else []
        self.decision = Decision(Classes(study.classes, absent).loss(loss), reject_cost)
        self.classes, self.target = typed_classes(study.classes, study.labels.dtype), study.labels.name
        self.is_tuned = template.plan.bias is not None if template else study.recipe.tuning is not None
        self._ask_for(positive)
        self._refits, self._locate, self._n_jobs = refits_for(study), locate, study.n_jobs
        self.probabilities: Floats = self._refits.probabilities
        self.folds: Ints = study.folds.numbers
        self._tested = slice(None) if self.folds.min() > UNTESTED else self.folds != UNTESTED
        self._truth, self._weights = study.truth[self._tested], study.weights[self._tested]
        self._known, self.unseen_labels = self._refits.known, {}
        self._is_by_group, self._is_by_time = study.scheme.groups is not None, study.scheme.times is not None

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds what the rows and the folds' models would be needed for, in place of them."""
        kept = {name: value for name, value in vars(self).items() if name not in ("_refits", "_locate")}
        return kept | {name: getattr(self, name) for name in ("mistakes", "leak", "_suspects", "_model")}

    @property
    def method(self) -> str:
        n_folds, n_untested = len(self._known), len(self.folds) - len(self._truth)
        if self._is_by_time:
            words = tr("{n:,}-fold cross-validation by time", n=n_folds)
        elif self._is_by_group:
            words = tr("{n:,}-fold cross-validation by group", n=n_folds)
        else:
            words = tr("{n:,}-fold cross-validation", n=n_folds)
        return words + tr(" ({n:,} more are never tested)", n=n_untested) * bool(n_untested)

    @property
    def predictions(self) -> Array:
        """Each row's decision; None where it is rejected, or was not tested."""
        scored, reject_cost = self._scored, self.decision.reject_cost
        if reject_cost is None and len(self._truth) == len(self.folds):
            return self.classes[scored.choices]
        choices = np.full(len(self.folds), REJECTED)
        is_rejected = reject_cost is not None and scored.risks > reject_cost
        choices[self._tested] = np.where(is_rejected, REJECTED, scored.choices)
        return np.array([*self.classes.tolist(), None], object).take(choices)

    @cached_property
    def fold_accuracies(self) -> Floats:
        folds = self.folds[self._tested]
        right = np.bincount(folds, self._weights * (self._scored.choices == self._truth))
        sizes = np.bincount(folds, self._weights)
        return right[sizes > 0] / sizes[sizes > 0]

    @cached_property
    def mistakes(self) -> list[Mistake]:
        study = self._refits.study
        found: list[Mistake] = []

        def explain_fold(fold: int, scorer: Scorer) -> None:
            with speaking(self.lang):
                for mistake in worst:
                    if self.folds[mistake.row] == fold:
                        found.append(explained(mistake, scorer, study.batch.take(np.array([mistake.row]))))

        with speaking(self.lang):
            worst = worst_mistakes(self._scored, self._rows, self._knows_label, study.classes, self._locate)
        if worst:
            self._refits.visit(sorted({int(self.folds[mistake.row]) for mistake in worst}), explain_fold)
        return sorted(found, key=lambda mistake: mistake.rank)

    @property
    def _rows(self) -> Ints:
        """The numbers of the rows that were tested."""
        return np.arange(len(self.folds))[self._tested]

    @property
    def _knows_label(self) -> Flags:
        """A model that never met a row's class holds no evidence about it."""
        return self._known[self.folds[self._tested], self._truth]

    @cached_property
    def _suspects(self) -> Suspects:
        suspects = Suspects(len(self.folds))

        def sizes(tested: Ints) -> Floats:
            return bag_sizes(self._model.scorer, self._refits.study.batch, self._rows[tested])

        suspects.add(self._scored, self._rows, self._knows_label, sizes)
        return suspects

    def _find_leak(self) -> Leak | None:
        study, plan, trials = self._refits.study, self._model.plan, []
        is_tried = (self.folds != UNTESTED) & (self.folds < _MOST_FOLDS_TRIED)
        rows = ClassSample(plan, len(self.classes)).choose(np.where(is_tried, study.truth, -1))

        def try_fold(fold: int, scorer: Scorer) -> None:
            own, classes = rows[self.folds[rows] == fold], np.flatnonzero(self._known[fold])
            trials.append((fold, Trial.of(scorer, study.batch.take(own), study.truth[own], classes)))

        if len(rows):
            self._refits.visit(np.unique(self.folds[rows]).tolist(), try_fold)
        return find_leak(plan, [trial for _, trial in sorted(trials)])

    @cached_property
    def _model(self) -> Model:
        return self._refits.whole_model()

    @cached_property
    def _scored(self) -> Scored:
        known = None if self._known.all() else self._known[self.folds[self._tested]]
        return Scored.of(
            self.probabilities[self._tested], self._truth, self._weights, self.decision.loss, known
        )

    @cached_property
    def _totals(self) -> Totals:
        totals = Totals(len(self.classes), self.decision.reject_cost)
        totals.add(self._scored)
        return totals

    @cached_property
    def _ranking(self) -> Ranking:
        ranking = Ranking(len(self.classes), math.inf, self._n_jobs)
        ranking.add(self._scored)
        return ranking
