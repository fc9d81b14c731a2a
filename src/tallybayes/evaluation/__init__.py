"""How good a model is: by cross-validation, or on rows that it has not learned."""

from typing import TYPE_CHECKING, Any

import numpy as np

from tallybayes.errors import TallyBayesError
from tallybayes.evaluation.cross_validation import CrossValidation
from tallybayes.evaluation.folds import Scheme
from tallybayes.evaluation.holdout import Holdout
from tallybayes.evaluation.refits import Study
from tallybayes.evaluation.result import Evaluation
from tallybayes.language import checked_language, speaking

if TYPE_CHECKING:
    from tallybayes.estimators.base import BayesClassifier

__all__ = ["CrossValidation", "Evaluation", "Holdout", "cross_validate", "evaluate"]


def cross_validate(
    model: "BayesClassifier",
    X: Any,
    y: Any,
    folds: Any = 10,
    seed: int = 0,
    *,
    groups: Any = None,
    times: Any = None,
    sample_weight: Any = None,
    loss: Any = None,
    reject_cost: float | None = None,
    positive: Any = None,
    lang: str = "en",
) -> CrossValidation:
    """Predict each row with a model of the other folds. `model` gives the settings, and is left as it is.

    `folds` is a count (stratified, and shuffled by `seed`), one fold number per row or a scikit-learn
    splitter. Folds keep each of the `groups` together, or are later in `times` than the rows that they
    learn from. `loss` replaces the model's own.
    """
    _require_ours(model)
    checked_language(lang)
    recipe = model._recipe()
    batch, labels = model._read(X, y, sample_weight, recipe.template)
    if hasattr(folds, "split") and not isinstance(folds, str):
        # A splitter may look at the table, but cannot count the rows of a dict of columns.
        table = X if hasattr(X, "shape") else np.empty((batch.n_rows, 1))
        folds, groups = iter(folds.split(table, y, groups)), None
    study = Study(recipe, batch, labels, Scheme(folds, groups, times), seed, model.n_jobs)
    result = CrossValidation(study, model.loss if loss is None else loss, reject_cost, positive)
    result.lang = lang
    return result


def evaluate(
    model: "BayesClassifier",
    X: Any,
    y: Any,
    *,
    sample_weight: Any = None,
    loss: Any = None,
    reject_cost: float | None = None,
    positive: Any = None,
    lang: str = "en",
) -> Holdout:
    """Score a fitted model on labelled rows."""
    _require_ours(model)
    fitted = model._fitted()
    holdout = Holdout(fitted, model.loss if loss is None else loss, reject_cost, positive, model.n_jobs)
    holdout.lang = lang
    with speaking(lang):
        holdout.add(*model._read(X, y, sample_weight, fitted))
    holdout.check()
    return holdout


def _require_ours(model: Any) -> None:
    if isinstance(model, type) or not hasattr(model, "_recipe"):
        raise TallyBayesError(
            f"The model must be a tallybayes estimator such as NaiveBayes(), not a {type(model).__name__}. "
            "For a pipeline or another library's model, use scikit-learn's cross_val_predict."
        )
