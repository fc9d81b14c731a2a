"""Naive Bayes that is instant and explains itself.

Names are imported on first use, so that the command line never pays for scikit-learn.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tallybayes.errors import DataWarning, ModelFileError, TallyBayesError
    from tallybayes.estimators import (
        BernoulliNB,
        CategoricalNB,
        ComplementNB,
        GaussianNB,
        MultinomialNB,
        NaiveBayes,
        SemiSupervisedNaiveBayes,
        TunedNaiveBayes,
        load,
    )
    from tallybayes.evaluation import Evaluation, cross_validate, evaluate
    from tallybayes.explain.explanation import Explanation
    from tallybayes.families import Bernoulli, Binned, Categorical, Date, Text
    from tallybayes.files import read_table

__version__ = "0.1.0"

__all__ = [
    "Bernoulli",
    "BernoulliNB",
    "Binned",
    "Categorical",
    "CategoricalNB",
    "ComplementNB",
    "DataWarning",
    "Date",
    "Evaluation",
    "Explanation",
    "GaussianNB",
    "ModelFileError",
    "MultinomialNB",
    "NaiveBayes",
    "SemiSupervisedNaiveBayes",
    "TallyBayesError",
    "Text",
    "TunedNaiveBayes",
    "cross_validate",
    "evaluate",
    "load",
    "read_table",
]

# Every other name is an estimator.
_HOMES = {
    "Bernoulli": "families",
    "Binned": "families",
    "Categorical": "families",
    "Date": "families",
    "DataWarning": "errors",
    "Evaluation": "evaluation",
    "Explanation": "explain.explanation",
    "ModelFileError": "errors",
    "TallyBayesError": "errors",
    "Text": "families",
    "cross_validate": "evaluation",
    "evaluate": "evaluation",
    "read_table": "files",
}


def __getattr__(name: str) -> Any:
    if name == "spark":
        return importlib.import_module("tallybayes.spark")
    if name not in __all__:
        raise AttributeError(f"module 'tallybayes' has no attribute {name!r}")
    value = getattr(importlib.import_module(f"tallybayes.{_HOMES.get(name, 'estimators')}"), name)
    globals()[name] = value
    return value


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
