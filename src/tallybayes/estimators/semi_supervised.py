"""Naive Bayes for a few labelled rows among many."""

from typing import Any, Self

import numpy as np

from tallybayes.errors import TallyBayesError
from tallybayes.estimators.naive_bayes import NaiveBayes
from tallybayes.unlabelled.labels import is_unlabelled
from tallybayes.unlabelled.learning import learn_with_unlabelled


class SemiSupervisedNaiveBayes(NaiveBayes):
    """Naive Bayes that also learns from rows whose label is None, NaN or blank. -1 is a class like any other.

    It guesses their classes by expectation-maximisation, and counts each as 0.3 of a row. That gains most
    on text; on a table, the guesses are dropped if they make the labelled rows fit worse.

    The parameters are those of `NaiveBayes`. `priors`, if given, are also taken for the classes' shares among
    the unlabelled rows; otherwise the labelled rows should be a random sample.
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from scratch, from rows with and without labels."""
        batch, labels = self._read(X, y, sample_weight, self._template)
        model = learn_with_unlabelled(self._recipe(), batch, labels, self.n_jobs)
        model.allow_absent_keys(batch)
        return self._adopt(model)

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Learn more labelled rows. The guesses made by `fit` stay as they are."""
        if is_unlabelled(self._read(X, y, sample_weight, self._model)[1]).any():
            raise TallyBayesError(
                "Unlabelled rows are guessed from all the rows together, so they must go to fit. "
                "partial_fit takes labelled rows."
            )
        return super().partial_fit(X, y, classes, sample_weight)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of the labelled rows that `predict` gets right."""
        batch, labels = self._read(X, y, sample_weight, self._fitted())
        if not len(rows := np.flatnonzero(~is_unlabelled(labels))):
            raise TallyBayesError("No row has a label, so there is nothing to score.")
        labels = labels.take(rows)
        return super().score(batch.take(rows), labels.column.values(np.arange(len(rows))), labels.weights)
