"""Fitting and predicting on Spark DataFrames, through Arrow: no RDDs, and no JVM code of ours."""

import importlib.util
from typing import TYPE_CHECKING, Any

from tallybayes.errors import TallyBayesError

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

    from tallybayes.estimators.base import BayesClassifier


__all__ = ["fit", "predict"]

_EXTRA = "pyspark", "pyarrow", "pandas"


def fit[Estimator: "BayesClassifier"](
    model: Estimator, dataframe: DataFrame, target: str, weight: str | None = None, *, mergers: int = 8
) -> Estimator:
    """Fit the model from scratch on every column but the `target` and the `weight`, and return it.

    Each partition is counted where it lies. Large tallies are added up by `mergers` tasks on their way to
    the driver.
    """
    _check(model, dataframe)
    from tallybayes.spark.training import fitted

    return model._adopt(fitted(model._recipe(), dataframe, target, weight, mergers, model.n_jobs))


def predict(
    model: BayesClassifier, dataframe: DataFrame, *, loss: Any = None, reject_cost: float | None = None
) -> DataFrame:
    """The DataFrame with `prediction` and `p_<class>` added. A rejected row's prediction is null."""
    _check(model, dataframe)
    from tallybayes.spark.scoring import scored

    return scored(model._fitted(), model._decision(model._scorer(), loss, reject_cost), dataframe)


def _check(model: object, dataframe: object) -> None:
    if absent := [name for name in _EXTRA if importlib.util.find_spec(name) is None]:
        raise TallyBayesError(
            f"tallybayes.spark needs {' and '.join(absent)}. "
            'In the tallybayes folder, run: pip install ".[spark]"'
        )
    from pyspark.sql import DataFrame

    from tallybayes.estimators.base import BayesClassifier

    if not isinstance(model, BayesClassifier):
        raise TallyBayesError(f"The model must be one such as tallybayes.NaiveBayes(), not {model!r:.60}.")
    if not isinstance(dataframe, DataFrame):
        raise TallyBayesError(
            f"Expected a Spark DataFrame, not {type(dataframe).__module__}.{type(dataframe).__name__}. "
            "For a table on one machine, call the model's own method."
        )
