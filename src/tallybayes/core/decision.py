"""Bayes decision theory: priors before the evidence, and losses after it."""

import math
import numbers
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np

from tallybayes.arrays import Floats, Ints
from tallybayes.errors import TallyBayesError
from tallybayes.families.counts import COUNTS
from tallybayes.kernels.posterior import choose_least
from tallybayes.kernels.primitives import padded
from tallybayes.shapes import Linear
from tallybayes.tables.values import listed, quoted

REJECTED = -1


class Classes:
    """A model's classes, for reading what users say about them.

    The `absent` ones were forgotten, or belong to another shard: they may be named, to no effect.
    """

    def __init__(self, present: Sequence[Any], absent: Sequence[Any] = ()) -> None:
        self.present = list(present)
        self._all = sorted({*present, *absent}) if absent else self.present
        self._numbers = {label: number for number, label in enumerate(self._all)}
        self._kept = np.array([self._numbers[label] for label in present], np.intp)
        self._last_loss: tuple[dict[Any, dict[Any, Any]], Floats] | None = None

    def _number(self, label: Any, source: str) -> int:
        if label not in self._numbers:
            raise TallyBayesError(
                f"The {source} names {quoted(label)}, which is not a class. "
                f"The classes are {listed(self.present, 30)}."
            )
        return self._numbers[label]

    def _array(self, given: Any, source: str, n_dimensions: int) -> Floats:
        """Numbers given by position, along axes that follow the classes."""
        try:
            array = np.array(given, np.float64)
        except TypeError, ValueError, OverflowError:
            raise TallyBayesError(f"The {source} must hold numbers, not {quoted(given)}.") from None
        if array.shape != (len(self._all),) * n_dimensions:
            remedy = " Some have no rows now; a dict by class needs only the others." * (
                self._all != self.present
            )
            raise TallyBayesError(
                f"The {source} has the shape {array.shape}, but must match the number of classes: "
                f"{len(self._all)} ({listed(self._all)}).{remedy}"
            )
        if len(self._kept) < len(self._all):
            array = array[np.ix_(*[self._kept] * n_dimensions)]
        if not np.isfinite(array).all():
            raise TallyBayesError(f"The {source} must hold finite numbers.")
        return array

    def priors(self, given: Any) -> Floats:
        """Given priors as an array. Those of absent classes are shared out among the rest."""
        if isinstance(given, str) and given == "uniform":
            return np.full(len(self.present), 1 / len(self.present))
        if isinstance(given := by_label(given), Mapping):
            by_number = {self._number(label, "prior"): value for label, value in given.items()}
            if lacking := [label for label in self.present if label not in given]:
                raise TallyBayesError(f"The priors lack the class {listed(lacking)}; every class needs one.")
            given = [by_number.get(number, 0.0) for number in range(len(self._all))]
        priors = self._array(given, "list of priors", 1)
        if priors.min() < 0 or not priors.any():
            raise TallyBayesError("Priors must be non-negative, and not all 0.")
        return priors if len(given) == len(priors) else priors / priors.sum()

    def loss(self, given: Any) -> Floats | None:
        """`loss[true][predicted]` as a matrix; None stands for 0 when right and 1 when wrong."""
        if not isinstance(given := by_label(given), Mapping):
            return None if given is None else self._array(given, "loss", 2)
        costs = {true: _costs(row) for true, row in given.items()}
        # A serving model brings the same loss with every row.
        with suppress(TypeError, ValueError):  # a cost that is no number may refuse comparison
            if (last := self._last_loss) and costs == last[0]:
                return last[1]
        last = self._last_loss = costs, self._loss_matrix(costs)
        return last[1]

    def _loss_matrix(self, costs: dict[Any, dict[Any, Any]]) -> Floats:
        matrix = (1 - np.eye(len(self._all))).tolist()
        for true, row in costs.items():
            line = matrix[self._number(true, "loss")]
            for predicted, cost in row.items():
                line[self._number(predicted, "loss")] = cost
        return self._array(matrix, "loss", 2)


def _costs(row: Any) -> dict[Any, Any]:
    if not isinstance(row := by_label(row), Mapping):
        raise TallyBayesError("A loss given as a dict must read {true: {predicted: cost}}.")
    return dict(row)


def by_label(given: Any) -> Any:
    """A pandas series or table as a dict, so that its index counts and not its order."""
    if not hasattr(given, "index") or not hasattr(given, "to_dict"):
        return given
    if type(given.index).__name__ == "RangeIndex":
        return given.to_numpy()
    return given.to_dict("index") if given.ndim == 2 else given.to_dict()


class Decision:
    """Chooses the class of least conditional risk, or rejects the row if that risk exceeds `reject_cost`."""

    def __init__(self, loss: Floats | None = None, reject_cost: float | None = None) -> None:
        lowest = 0.0 if loss is None or reject_cost is None else min(0.0, loss.min())
        if not (reject_cost is None or (isinstance(reject_cost, numbers.Real) and reject_cost >= lowest)):
            raise TallyBayesError(
                f"The reject cost must be a number of at least {lowest:g}, not {reject_cost!r}."
            )
        self.loss, self.reject_cost = loss, reject_cost

    def risks(self, posterior: Floats) -> Floats:
        if self.loss is None:
            return 1 - posterior
        # Not BLAS, whose rounding depends on a row's place in its block, and so would settle ties by it.
        risks = np.zeros((len(posterior), padded(len(self.loss))))
        self._weighing.add(np.ascontiguousarray(posterior, np.float64), risks)
        return np.ascontiguousarray(risks[:, : len(self.loss)])

    @cached_property
    def _weighing(self) -> Linear:
        assert self.loss is not None
        return Linear(COUNTS, self.loss)

    def choose(self, posterior: Floats) -> Ints:
        """Class numbers, or REJECTED."""
        if self.loss is None and self.reject_cost is None:
            return np.asarray(posterior.argmax(axis=1))
        risks, choices = self.risks(posterior), np.empty(len(posterior), np.intp)
        choose_least(
            np.ascontiguousarray(risks, np.float64),
            float(math.inf if self.reject_cost is None else self.reject_cost),
            choices,
        )
        return choices

    def threshold(self) -> float | None:
        """With two classes, the probability of the second above which it is chosen, if there is one."""
        if self.loss is None or self.loss.shape != (2, 2):
            return None
        false_alarm, miss = self.loss[0, 1] - self.loss[0, 0], self.loss[1, 0] - self.loss[1, 1]
        if false_alarm < 0 or miss <= 0 or math.isinf(false_alarm + miss):
            return None
        return float(false_alarm / (false_alarm + miss))
