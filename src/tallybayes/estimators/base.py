"""The methods that all the estimators share."""

import os
import warnings
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.exceptions import DataConversionWarning, NotFittedError

from tallybayes.arrays import Array, Floats
from tallybayes.core import modelfile
from tallybayes.core.decision import Decision
from tallybayes.core.model import Model
from tallybayes.core.plan import Plan
from tallybayes.core.planning import Planner, left_out_warning
from tallybayes.core.recipe import OneBatch, Recipe
from tallybayes.core.scorer import Scorer
from tallybayes.core.settings import Settings
from tallybayes.core.validation import check_settings
from tallybayes.drift import Drift, findings_in, table_of, warnings_of, watch
from tallybayes.errors import DataWarning, NoWeightError, TallyBayesError
from tallybayes.kernels.jit import always_compile, state_lock
from tallybayes.language import speaking
from tallybayes.tables.batch import Batch
from tallybayes.tables.convert import as_batch
from tallybayes.tables.labels import Labels
from tallybayes.tables.spellings import positions_among
from tallybayes.tables.values import Name, listed, plain

if TYPE_CHECKING:
    import polars as pl

    from tallybayes.explain.explanation import Explanation
    from tallybayes.report import Report


class BayesClassifier(ClassifierMixin, BaseEstimator, ABC):  # type: ignore[misc]
    # Parameters of some subclasses; the others behave as if they were None.
    loss: Any = None
    n_jobs: int | None = None

    _model: Model | None = None
    # From `empty_like`: the plan that `fit` keeps.
    _template: Model | None = None
    _watches_for_drift = True

    @abstractmethod
    def _planner(self) -> Planner: ...

    @abstractmethod
    def _settings(self, width: int) -> Settings:
        """The parameters, checked, for a plan of this many columns."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from scratch. A weight counts as that many copies of its row."""
        rows = OneBatch(*self._read(X, y, sample_weight, self._template), self.n_jobs)
        model = self._recipe().fit(rows, self.n_jobs)
        model.allow_absent_keys(rows.batch)
        return self._adopt(model)

    def _adopt(self, model: Model) -> Self:
        """End a fit."""
        model.require_rows()
        model.check_settings()
        self._warn_of_left_out(model.plan)
        self._model = model
        self.__dict__.pop("feature_names_in_", None)
        return self

    def _warn_of_left_out(self, plan: Plan) -> None:
        if self._template is None and (message := left_out_warning(plan)):
            warnings.warn(message, DataWarning, stacklevel=4)

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Learn more rows. New classes may arrive at any time, unless `classes` lists them all."""
        batch, labels = self._read(X, y, sample_weight, self._model)
        declared = None if classes is None else [plain(label) for label in classes]
        model = self._model
        if model is None or not model.tally.has_counted:
            first = self._recipe().fit(OneBatch(batch, labels, self.n_jobs), self.n_jobs, expects_more=True)
            if declared is not None:
                first.declare(declared)
            first.allow_absent_keys(batch)
            if first.closed:
                first.check_settings()
            self._warn_of_left_out(first.plan)
            with state_lock:
                if self._model is model:  # no other thread got there first
                    self._model = first
                    return self
            model = self._fitted()
        settings, known = self._settings(len(model.plan.columns)), model.tally.classes
        if declared is not None and model.closed and set(declared) != set(model.tally.classes):
            raise TallyBayesError(
                f"classes={listed(declared)} is not the same as on the last call: "
                f"{listed(model.tally.classes)}."
            )
        model.extend(model.count(batch, labels, self.n_jobs), declared, consume=True)
        model.allow_absent_keys(batch)
        model.configure(settings)
        _warn_of_near_classes(known, model.tally.classes)
        return self

    def merge(self, other: "BayesClassifier") -> Self:
        """Add another model's counts, as if its rows had been learned here."""
        if not isinstance(other, BayesClassifier):
            raise TallyBayesError(f"Only a tallybayes model can be merged, not a {type(other).__name__}.")
        added = other._fitted()
        model = self._model or Model(added.plan, self._settings(len(added.plan.columns)), target=added.target)
        known = model.tally.classes
        model.extend(added)
        self._model = model
        _warn_of_near_classes(known, model.tally.classes)
        return self

    def forget(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Take back rows that were learned. If that cannot be done exactly, raise and change nothing."""
        model = self._fitted()
        model.subtract(model.count(*self._read(X, y, sample_weight, model), self.n_jobs))
        return self

    def empty_like(self) -> Self:
        """A model with this one's parameters and plan and no counts, for a shard that will be merged."""
        empty: Self = clone(self)
        empty._template, empty._model = self._fitted().empty_like(), self._fitted().empty_like()
        return empty

    def predict(self, X: Any) -> Array:
        """The class of least risk; with no loss, the likeliest."""
        return self.decide(X)

    def predict_proba(self, X: Any) -> Floats:
        """The posterior probabilities, in the order of `classes_`."""
        return self._scorer().posterior(self._watched(X), self.n_jobs)

    def predict_log_proba(self, X: Any) -> Floats:
        return self._scorer().log_posterior(self._watched(X), self.n_jobs)

    def predict_joint_log_proba(self, X: Any) -> Floats:
        """The logarithm of prior times likelihood."""
        return self._scorer().joint(X, self.n_jobs)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of rows that `predict` gets right."""
        scorer = self._scorer()
        choices = scorer.choose(X, self._decision(scorer), self.n_jobs)
        labels = Labels(y, sample_weight, len(choices))
        if labels.weights is not None and not labels.weights.any():
            raise NoWeightError("score")
        span = labels.span(0, len(choices))
        truth = np.array([*positions_among(scorer.classes.present, span.classes), -1])[span.codes]
        if truth.max() < 0:
            given, classes = listed(dict.fromkeys(labels.column.sample(100))), listed(scorer.classes.present)
            message = (
                f"None of the labels is a class of the model: y has {given}, and the classes are {classes}."
            )
            warnings.warn(message, DataWarning, stacklevel=2)
        return float(np.average(choices == truth, weights=labels.weights))

    def predict_one(self, row: Any) -> Any:
        """The decision for one dict, 1-D array or document."""
        scorer = self._scorer()
        return scorer.decide_one(row, self._decision(scorer))

    def predict_proba_one(self, row: Any) -> dict[Any, float]:
        """Each class's probability for one dict, 1-D array or document."""
        scorer = self._scorer()
        return scorer.by_label(scorer.posterior_of_one(row))

    def predict_risk(self, X: Any, loss: Any = None) -> Floats:
        """The expected loss of choosing each class, under `loss[true][predicted]` or else the model's own."""
        scorer = self._scorer()
        return scorer.risks(self._watched(X), self._decision(scorer, loss), self.n_jobs)

    def decide(self, X: Any, loss: Any = None, reject_cost: float | None = None) -> Array:
        """The class of least risk; None where that risk exceeds `reject_cost`."""
        scorer = self._scorer()
        return scorer.decide(self._watched(X), self._decision(scorer, loss, reject_cost), self.n_jobs)

    def explain(
        self, X: Any, loss: Any = None, reject_cost: float | None = None, lang: str = "en"
    ) -> "Explanation":
        """Every term's part in the decision. Print the result for the worked example."""
        from tallybayes.explain.explanation import Explanation

        scorer = self._scorer()
        return Explanation(scorer, X, self._decision(scorer, loss, reject_cost), self.n_jobs, lang)

    def report(self, path: str | os.PathLike[str] | None = None, lang: str = "en") -> "Report":
        """What the model has learned, as one HTML page, which a notebook shows. It is saved to `path`."""
        from tallybayes.report import report_of

        return report_of(self._fitted(), self._decision(self._scorer()).loss, path, lang)

    def drift(
        self,
        X: Any,
        sample_weight: Any = None,
        report: str | os.PathLike[str] | None = None,
        lang: str = "en",
    ) -> "pl.DataFrame":
        """How far each column of new rows is from the training counts, worst first.

        The table has `column`, `psi`, and the shares that are `missing` and `unseen`. A column that has
        drifted by more than chance would gets a `DataWarning`. `report` is the path of an HTML page to write.
        """
        from tallybayes.drift.summary import Summary
        from tallybayes.report import Report

        self._check_n_jobs()
        drift = Drift(model := self._fitted())
        drift.add(model.plan.read(X), sample_weight, self.n_jobs)
        findings = findings_in(comparisons := drift.comparisons())
        with speaking(lang):
            if report is not None:
                Report(Summary(drift, comparisons, findings).page(), report)
            for message in warnings_of(findings):
                warnings.warn(message, DataWarning, stacklevel=2)
        return table_of(comparisons)

    def scorecard(
        self, toward: Any = None, points: float = 600, odds: float = 50, doubling: float = 20
    ) -> "pl.DataFrame":
        """A row for the prior, and for each cell of each table that scores.

        With two classes, a row's `points` add up to its score. That is `points` where the odds of the class
        `toward`, by default the second, are `odds` to 1, and `doubling` more each time that they double.
        """
        from tallybayes.explain.points import scorecard_of

        return scorecard_of(self._scorer(), toward, points, odds, doubling)

    def to_sql(self, table: str | Sequence[str], dialect: str = "duckdb", keep: Sequence[str] = ()) -> str:
        """One SELECT that gives the columns in `keep`, `prediction` and `p_<class>` for each row of a table.

        The dialect is "duckdb", "sqlite", "postgres" or "spark".
        """
        from tallybayes.export.sql import to_sql

        scorer = self._scorer()
        return to_sql(scorer, self._decision(scorer).loss, table, dialect, keep)

    def to_onnx(self, dtype: Any = None) -> bytes:
        """An ONNX model with the outputs `label` and `probabilities`, and numbers in and out of `dtype`."""
        from tallybayes.export.onnx import to_onnx

        scorer = self._scorer()
        return to_onnx(scorer, self._decision(scorer).loss, dtype)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to one file, which `tallybayes.load` and the command line open."""
        ours = next(kind for kind in type(self).__mro__ if kind.__module__.startswith("tallybayes."))
        parameters = {name: getattr(self, name) for name in ours._get_param_names()}  # type: ignore[attr-defined]
        with state_lock:
            model = self._fitted()
            self._check_parameters(model.plan)
            model = replace(model, settings=replace(model.settings, loss=self.loss))
            modelfile.save(modelfile.Saved(model, ours.__name__, parameters), path)

    @property
    def classes_(self) -> Array:
        return self._fitted().labels()

    @property
    def class_count_(self) -> Floats:
        return self._fitted().tally.class_weights.copy()

    @property
    def class_prior_(self) -> Floats:
        return self._scorer().prior.copy()

    @property
    def class_log_prior_(self) -> Floats:
        with np.errstate(divide="ignore"):
            return np.log(self.class_prior_)

    @property
    def families_(self) -> dict[Name, str]:
        """Each column's family; "ignore" for one that is left out."""
        return self._fitted().scoring_plan.family_names()

    @property
    def n_features_in_(self) -> int:
        return len(self._fitted().plan.columns)

    @property
    def feature_names_in_(self) -> Any:
        """SHAP and others assign to it, as scikit-learn allows. That renames no column."""
        if "feature_names_in_" in vars(self):
            return vars(self)["feature_names_in_"]
        columns = self._fitted().plan.columns
        if not all(isinstance(name, str) for name in columns):
            raise AttributeError("feature_names_in_ exists only when every column is named by a string.")
        return np.array(columns, object)

    @feature_names_in_.setter
    def feature_names_in_(self, names: Any) -> None:
        self.__dict__["feature_names_in_"] = names

    def __sklearn_is_fitted__(self) -> bool:
        return self._model is not None and self._model.tally.has_counted

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    def _fitted(self) -> Model:
        if self._model is None:
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        return self._model

    def _scorer(self) -> Scorer:
        # A program cannot tell us how many predictions will follow, so the first compiles for all of them.
        always_compile()
        return (self._model or self._fitted()).scorer

    def _watched(self, X: Any) -> Any:
        """Rows to predict, after any warning that they are grossly unlike the training rows."""
        if not self._watches_for_drift:
            return X
        model = self._fitted()
        # Anything but an array may be dear to read twice, or can be read only once.
        rows = X if type(X) is np.ndarray else model.plan.read(X)
        if watch.is_due(model):
            for message in watch.look_at(model, model.plan.read(rows)):
                warnings.warn(message, DataWarning, stacklevel=3)
        return rows

    def _decision(self, scorer: Scorer, loss: Any = None, reject_cost: float | None = None) -> Decision:
        return scorer.decision(self.loss if loss is None else loss, reject_cost)

    def _check_parameters(self, plan: Plan) -> None:
        """Raise unless the parameters allow a model with this plan to predict and to learn more."""
        self._check_n_jobs()
        check_settings(self._recipe().settings(len(plan.columns)), plan)

    def _check_n_jobs(self) -> None:
        if not (self.n_jobs is None or (isinstance(self.n_jobs, int | np.integer) and self.n_jobs != 0)):
            raise TallyBayesError(f"n_jobs must be None or a whole number other than 0, not {self.n_jobs!r}.")

    def _read(self, X: Any, y: Any, sample_weight: Any, model: Model | None) -> tuple[Batch, Labels]:
        self._check_n_jobs()
        batch = model.plan.read(X) if model else as_batch(X, self._planner().asks_for_token_lists)
        if model and batch.absent_keys == "zero" and (new := batch.names[len(model.plan.columns) :]):
            raise TallyBayesError(
                f"The model has a column for each word of its first batch, and none for {listed(new)}. "
                "NaiveBayes() with no families takes dicts that bring new words at any time."
            )
        labels = Labels(y, sample_weight, batch.n_rows)
        if len(getattr(y, "shape", ())) == 2:
            message = "A column-vector y was passed when a 1d array was expected. Pass y.ravel() instead."
            warnings.warn(message, DataConversionWarning, stacklevel=3)
        return batch, labels

    def _recipe(self) -> Recipe:
        return Recipe(self._planner(), self._settings, template=self._template)


def _warn_of_near_classes(known: list[Any], classes: list[Any]) -> None:
    """They stay apart, as they would in one fit of all the rows."""
    for label, at in zip(
        classes, positions_among(known, classes) if len(classes) > len(known) else (), strict=False
    ):
        if at >= 0 and label != known[at] and len(str(label)) > 1:
            message = f"The new class {label!r} differs from {known[at]!r} only in case, width or spacing."
            warnings.warn(message, DataWarning, stacklevel=3)
