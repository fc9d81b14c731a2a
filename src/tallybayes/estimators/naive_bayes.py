"""Textbook naive Bayes on any table."""

from typing import Any

from tallybayes.core.planning import Planner
from tallybayes.core.settings import Settings
from tallybayes.estimators.base import BayesClassifier


class NaiveBayes(BayesClassifier):
    """Naive Bayes with a family per column, learned in one pass.

    Parameters
    ----------
    families : a family for all columns, or a dict from column (name or index) to family. Other columns
        follow their values; identifiers are left out. `families_` shows the outcome.
    alpha : the Laplace correction, of the prior too; 0 is maximum likelihood.
    priors : a dict from class to probability, a sequence, or "uniform"; by default they are counted.
    ddof : a variance is divided by n - ddof.
    loss : `loss[true][predicted]`, as a nested dict or a matrix. `predict` then minimises risk.
    n_jobs : the number of threads; by default, the cores that the process may use.
    numbers : the family of every number column that has none of its own. "auto" counts a column of few
        values, takes a bell curve as Gaussian, and gives the rest a kernel density.

    Examples
    --------
    >>> rows = [{"colour": "green", "size": 7.0}, {"colour": "green", "size": 8.0},
    ...         {"colour": "pale", "size": 3.0}, {"colour": "green", "size": 4.0}]
    >>> model = NaiveBayes().fit(rows, ["ripe", "ripe", "raw", "raw"])
    >>> model.families_
    {'colour': 'categorical', 'size': 'gaussian'}
    >>> model.predict_proba([{"colour": "green", "size": None}])
    array([[0.4, 0.6]])
    """

    def __init__(
        self,
        families: Any = None,
        alpha: float = 1.0,
        priors: Any = None,
        ddof: float = 0,
        loss: Any = None,
        n_jobs: int | None = None,
        numbers: Any = "auto",
    ) -> None:
        self.families = families
        self.alpha = alpha
        self.priors = priors
        self.ddof = ddof
        self.loss = loss
        self.n_jobs = n_jobs
        self.numbers = numbers

    def _planner(self) -> Planner:
        return Planner(self.families, self.numbers)

    def _settings(self, width: int) -> Settings:
        return Settings.textbook(self.alpha, self.ddof, self.priors, self.loss)
