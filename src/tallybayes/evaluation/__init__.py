"""How good a model is: by cross-validation, or on rows that it has not learned."""

from typing import TYPE_CHECKING, Any

from tallybayes.errors import TallyBayesError
from tallybayes.evaluation.cross_validation import CrossValidation
from tallybayes.evaluation.holdout import Holdout
from tallybayes.evaluation.refits import Study
from tallybayes.evaluation.result import Evaluation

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
    sample_weight: Any = None,
    loss: Any = None,
    reject_cost: float | None = None,
) -> CrossValidation:
    """Predict each row with a model of the other folds. `model` gives the settings, and is left as it is.

    `folds` is a count (stratified, and shuffled by `seed`) or one fold number per row. `loss` replaces the
    model's own.
    """
    _require_ours(model)
    recipe = model._recipe()
    batch, labels = model._read(X, y, sample_weight, recipe.template)
    study = Study(recipe, batch, labels, folds, seed, model.n_jobs)
    return CrossValidation(study, model.loss if loss is None else loss, reject_cost)


def evaluate(
    model: "BayesClassifier",
    X: Any,
    y: Any,
    *,
    sample_weight: Any = None,
    loss: Any = None,
    reject_cost: float | None = None,
) -> Holdout:
    """Score a fitted model on labelled rows."""
    _require_ours(model)
    fitted = model._fitted()
    holdout = Holdout(fitted, model.loss if loss is None else loss, reject_cost, model.n_jobs)
    holdout.add(*model._read(X, y, sample_weight, fitted))
    holdout.check()
    return holdout


def _require_ours(model: Any) -> None:
    if isinstance(model, type) or not hasattr(model, "_recipe"):
        raise TallyBayesError(
            f"The model must be a tallybayes estimator such as NaiveBayes(), not a {type(model).__name__}. "
            "For a pipeline or another library's model, use scikit-learn's cross_val_predict."
        )
