"""The accurate naive Bayes."""

from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from tallybayes.core.planning import Planner
from tallybayes.core.recipe import Recipe
from tallybayes.core.settings import Settings
from tallybayes.estimators.base import BayesClassifier
from tallybayes.scorecard.tuner import Tuner


class TunedNaiveBayes(BayesClassifier):
    """A scorecard: a smooth table for each column and a few pairs, with trees where they pay.

    It needs no settings, and its probabilities can be trusted. The first batch fixes what is learned;
    `partial_fit`, `merge` and `forget` then move the tables with the counts, or refuse if that would end
    far from a fresh fit.

    Parameters
    ----------
    families : as for `NaiveBayes`; it says whether a column holds numbers, categories or text.
    priors : the class probabilities where the model will be used, if they differ from the training data's.
    loss : `loss[true][predicted]`, as a nested dict or a matrix. `predict` then minimises risk.
    n_jobs : the number of threads; by default, the cores that the process may use.
    max_pairs : the most pairs and trees together. With 0, every term is one column's.
    random_state : the seed of the trees and of texts' slopes.
    trees : False for tables alone. With "auto", trees are added only where held-out rows show that they pay.
    monotone : with two classes, `{column: 1}` if the second's probability may never fall as the column
        grows, and -1 if it may never rise.
    max_bins : the most ranges in the table of a number or of a part of a date.
    """

    def __init__(
        self,
        families: Any = None,
        priors: Any = None,
        loss: Any = None,
        n_jobs: int | None = None,
        max_pairs: int | None = None,
        random_state: Any = 0,
        *,
        trees: bool | str = "auto",
        monotone: Any = None,
        max_bins: int | None = None,
    ) -> None:
        self.families = families
        self.priors = priors
        self.loss = loss
        self.n_jobs = n_jobs
        self.max_pairs = max_pairs
        self.random_state = random_state
        self.trees = trees
        self.monotone = monotone
        self.max_bins = max_bins

    def _planner(self) -> Planner:
        return Planner(self.families)

    def _settings(self, width: int) -> Settings:
        return Settings.tuned(self.priors, self.loss)

    def _recipe(self) -> Recipe:
        # With None too, results repeat exactly.
        seed = self.random_state or 0
        seed = (
            int(seed) % 2**32
            if isinstance(seed, Integral)
            else int(np.random.default_rng(seed).integers(2**32))
        )
        return replace(
            super()._recipe(), tuning=Tuner(self.max_pairs, seed, self.trees, self.monotone, self.max_bins)
        )
