"""scikit-learn estimators: thin shells over the core, and the only code that imports scikit-learn."""

import os

from tallybayes.core import modelfile
from tallybayes.errors import ModelFileError
from tallybayes.estimators.base import BayesClassifier
from tallybayes.estimators.naive_bayes import NaiveBayes
from tallybayes.estimators.replacements import (
    BernoulliNB,
    CategoricalNB,
    ComplementNB,
    GaussianNB,
    MultinomialNB,
)
from tallybayes.estimators.semi_supervised import SemiSupervisedNaiveBayes
from tallybayes.estimators.tuned import TunedNaiveBayes

__all__ = [
    "BernoulliNB",
    "CategoricalNB",
    "ComplementNB",
    "GaussianNB",
    "MultinomialNB",
    "NaiveBayes",
    "SemiSupervisedNaiveBayes",
    "TunedNaiveBayes",
    "load",
]

_ESTIMATORS: dict[str, type[BayesClassifier]] = {
    estimator.__name__: estimator
    for estimator in (
        NaiveBayes,
        TunedNaiveBayes,
        SemiSupervisedNaiveBayes,
        GaussianNB,
        MultinomialNB,
        BernoulliNB,
        CategoricalNB,
        ComplementNB,
    )
}


def load(path: str | os.PathLike[str]) -> BayesClassifier:
    """Open a model file as the class that saved it. The model can go on learning."""
    saved = modelfile.load(path)
    if saved.estimator not in _ESTIMATORS:
        raise ModelFileError(
            f"{path} holds a {saved.estimator!r}, which this release lacks. Upgrade tallybayes."
        )
    with modelfile.refusing_malformed(path):
        estimator = _ESTIMATORS[saved.estimator](**saved.parameters)
        estimator._check_parameters(saved.model.plan)
    estimator._model = saved.model
    if not saved.model.tally.has_counted:
        estimator._template = saved.model.empty_like()
    return estimator
