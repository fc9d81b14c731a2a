"""Everything about a model that is not counted."""

import copy
import math
import numbers
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tallybayes.core.decision import by_label
from tallybayes.errors import TallyBayesError
from tallybayes.families.base import Smoothing
from tallybayes.scorecard.shares import PRIOR_ALPHA
from tallybayes.tables.values import quoted


@dataclass(frozen=True)
class Settings:
    smoothing: Smoothing = field(default_factory=Smoothing)
    # As the user gave them: classes may still arrive, so they are matched to classes when needed.
    priors: Any = None
    loss: Any = None
    # The Laplace correction of a counted prior.
    prior_alpha: float = 0.0
    uses_prior: bool = True

    @classmethod
    def textbook(cls, alpha: float = 1.0, ddof: float = 0, priors: Any = None, loss: Any = None) -> Settings:
        """The settings of `NaiveBayes`, checked."""
        smoothing = Smoothing(non_negative("alpha", alpha), non_negative("ddof", ddof))
        return cls(smoothing, checked_priors(priors), copy.deepcopy(loss), prior_alpha=float(alpha))

    @classmethod
    def tuned(cls, priors: Any = None, loss: Any = None) -> Settings:
        return cls(Smoothing(), checked_priors(priors), copy.deepcopy(loss), prior_alpha=PRIOR_ALPHA)


def non_negative(name: str, value: Any) -> float:
    if not (isinstance(value, numbers.Real) and 0 <= float(value) < math.inf):
        raise TallyBayesError(
            f"The {name!r} parameter must be a finite number of at least 0, not {quoted(value)}."
        )
    return float(value)


def checked_priors(priors: Any, sum_to_one: bool = True) -> Any:
    """A private copy of given priors, after the checks that need no classes."""
    if priors is None or (isinstance(priors, str) and priors == "uniform"):
        return priors
    priors = by_label(priors)
    try:
        values = np.array(list(priors.values()) if isinstance(priors, Mapping) else priors, np.float64)
    except TypeError, ValueError:
        raise TallyBayesError(
            f"Priors must be a dict of class to probability, a sequence or 'uniform', not {quoted(priors)}."
        ) from None
    if not (values >= 0).all():
        raise TallyBayesError("Priors must be non-negative.")
    if sum_to_one and not math.isclose(values.sum(), 1, rel_tol=1e-5):
        raise TallyBayesError(f"The sum of the priors should be 1, not {values.sum():g}.")
    return dict(zip(priors, values.tolist(), strict=True)) if isinstance(priors, Mapping) else values
