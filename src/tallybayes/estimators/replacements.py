"""scikit-learn's five naive Bayes classes, with its parameters and fitted attributes, on our engine."""

import warnings
from typing import Any

import numpy as np

from tallybayes.arrays import Array, Floats, Ints
from tallybayes.core.planning import Planner
from tallybayes.core.settings import Settings, checked_priors, non_negative
from tallybayes.errors import TallyBayesError
from tallybayes.estimators.base import BayesClassifier
from tallybayes.families import Bernoulli, Categorical, Complement, Family, Gaussian, Multinomial
from tallybayes.families.base import Smoothing
from tallybayes.limits import MAX_CATEGORIES
from tallybayes.tables.values import quoted

_SMALLEST_UNFORCED_ALPHA = 1e-10


class _OneFamily(BayesClassifier):
    _family: Family
    _watches_for_drift = False

    def _planner(self) -> Planner:
        return Planner(self._family)

    def _estimate(self) -> Any:
        return self._scorer().estimates[0]


class GaussianNB(_OneFamily):
    """Gaussian naive Bayes.

    With `var_smoothing=None` variances are left alone, except that a class whose values are all equal
    takes the column's overall variance. A number adds that share of the largest variance to every one.
    """

    _family = Gaussian()

    def __init__(self, *, priors: Any = None, var_smoothing: float | None = None) -> None:
        self.priors = priors
        self.var_smoothing = var_smoothing

    def _settings(self, width: int) -> Settings:
        share = None if self.var_smoothing is None else non_negative("var_smoothing", self.var_smoothing)
        return Settings(Smoothing(alpha=0.0, var_smoothing=share), checked_priors(self.priors))

    @property
    def theta_(self) -> Floats:
        return np.array(self._estimate().mean)

    @property
    def var_(self) -> Floats:
        return np.array(self._estimate().variance)

    @property
    def epsilon_(self) -> float:
        return float(self._estimate().epsilon)


class _Discrete(_OneFamily):
    def __init__(
        self, *, alpha: Any = 1.0, force_alpha: bool = True, fit_prior: bool = True, class_prior: Any = None
    ) -> None:
        self.alpha = alpha
        self.force_alpha = force_alpha
        self.fit_prior = fit_prior
        self.class_prior = class_prior

    def _settings(self, width: int) -> Settings:
        priors = checked_priors(self.class_prior, sum_to_one=False)
        return Settings(
            self._smoothing(width), "uniform" if priors is None and not self.fit_prior else priors
        )

    def _smoothing(self, width: int) -> Smoothing:
        return Smoothing(self._alpha(width))

    def _alpha(self, width: int | None) -> float | Floats:
        """One number, or, given a `width`, perhaps one per column."""
        alpha: float | Floats
        if width is None or np.ndim(self.alpha) == 0:
            alpha = non_negative("alpha", self.alpha)
        else:
            alpha = np.array(self.alpha, np.float64)
            if alpha.shape != (width,) or not (np.isfinite(alpha) & (alpha >= 0)).all():
                raise TallyBayesError(f"When alpha is an array, it must hold {width} numbers of at least 0.")
        if not self.force_alpha and np.min(alpha) < _SMALLEST_UNFORCED_ALPHA:
            warnings.warn(
                f"alpha too small; using {_SMALLEST_UNFORCED_ALPHA}. force_alpha=True keeps it.", stacklevel=2
            )
            return np.maximum(alpha, _SMALLEST_UNFORCED_ALPHA)
        return alpha

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True
        tags.input_tags.positive_only = isinstance(self._family, Multinomial | Complement)
        tags.input_tags.categorical = isinstance(self._family, Categorical)
        return tags


class _Summing(_Discrete):
    @property
    def feature_count_(self) -> Floats:
        stats: Any = next(iter(self._fitted().tally.stats.values()))
        return np.array(stats.totals)

    @property
    def feature_log_prob_(self) -> Floats:
        return np.array(self._estimate().shape.slope.T)


class MultinomialNB(_Summing):
    """Naive Bayes for counts, such as those of words."""

    _family = Multinomial()


class ComplementNB(_Summing):
    """Naive Bayes for counts that scores a class by the counts of all the others, and has no prior."""

    _family = Complement()

    def __init__(
        self,
        *,
        alpha: Any = 1.0,
        force_alpha: bool = True,
        fit_prior: bool = True,
        class_prior: Any = None,
        norm: bool = False,
    ) -> None:
        super().__init__(alpha=alpha, force_alpha=force_alpha, fit_prior=fit_prior, class_prior=class_prior)
        self.norm = norm

    def _settings(self, width: int) -> Settings:
        settings = super()._settings(width)
        return Settings(settings.smoothing, settings.priors, uses_prior=False)

    def _smoothing(self, width: int) -> Smoothing:
        return Smoothing(self._alpha(width), normalise_complement=bool(self.norm))

    @property
    def feature_all_(self) -> Floats:
        return np.asarray(self.feature_count_.sum(axis=0))


class BernoulliNB(_Summing):
    """Naive Bayes for features that are on (above `binarize`) or off."""

    def __init__(
        self,
        *,
        alpha: Any = 1.0,
        force_alpha: bool = True,
        binarize: float | None = 0.0,
        fit_prior: bool = True,
        class_prior: Any = None,
    ) -> None:
        super().__init__(alpha=alpha, force_alpha=force_alpha, fit_prior=fit_prior, class_prior=class_prior)
        self.binarize = binarize

    _family = Bernoulli()

    def _planner(self) -> Planner:
        return Planner(Bernoulli(self.binarize))

    @property
    def feature_log_prob_(self) -> Floats:
        return np.array(self._estimate().log_probability)


class CategoricalNB(_Discrete):
    """Naive Bayes for categories, which may be any numbers or strings.

    The columns of `category_count_` and `feature_log_prob_` follow `categories_`: the values seen, and
    0 to `min_categories` - 1.
    """

    _family = Categorical()

    def __init__(
        self,
        *,
        alpha: float = 1.0,
        force_alpha: bool = True,
        fit_prior: bool = True,
        class_prior: Any = None,
        min_categories: Any = None,
    ) -> None:
        super().__init__(alpha=alpha, force_alpha=force_alpha, fit_prior=fit_prior, class_prior=class_prior)
        self.min_categories = min_categories

    def _smoothing(self, width: int) -> Smoothing:
        if self.min_categories is None:
            return Smoothing(self._alpha(None))
        sizes = np.array(self.min_categories)
        if sizes.dtype.kind not in "iu" or sizes.shape not in ((), (width,)) or sizes.min() < 0:
            raise TallyBayesError(
                f"'min_categories' must be a whole number, or {width} of them, "
                f"not {quoted(self.min_categories)}."
            )
        if np.broadcast_to(sizes, width).sum(dtype=float) > MAX_CATEGORIES:
            raise TallyBayesError(
                f"'min_categories' exceeds the limit of {MAX_CATEGORIES:,} categories in all."
            )
        return Smoothing(self._alpha(None), min_categories=np.broadcast_to(sizes, width).copy())

    def _levels(self) -> list[tuple[list[Any], Ints]]:
        return [self._estimate().levels(column) for column in range(self.n_features_in_)]

    @property
    def categories_(self) -> list[Array]:
        return [
            np.array(values, object if len(set(map(type, values))) > 1 else None)
            for values, _ in self._levels()
        ]

    @property
    def n_categories_(self) -> Ints:
        return np.array([len(codes) for _, codes in self._levels()])

    @property
    def category_count_(self) -> list[Floats]:
        return [self._estimate().counts[codes].T for _, codes in self._levels()]

    @property
    def feature_log_prob_(self) -> list[Floats]:
        return [self._estimate().shape.table[codes].T for _, codes in self._levels()]
