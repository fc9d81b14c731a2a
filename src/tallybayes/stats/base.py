"""What every kind of statistics can do."""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np

from tallybayes.arrays import Floats, Ints
from tallybayes.errors import TallyBayesError


class Stats(ABC):
    """In `add` and `without`, `classes[k]` is this object's number for class `k` of the other."""

    @property
    def is_whole(self) -> bool:
        """Whether others can be added to it as it is. `regrouped` gives one that is."""
        return True

    @abstractmethod
    def check(self, n_classes: int, width: int) -> None:
        """Hold all that `from_state` took from a file to the rules in `tallybayes.checks`."""

    @abstractmethod
    def size_with(self, other: Self) -> int:
        """At most how many numbers per class the sum would hold."""

    @abstractmethod
    def regrouped(self, sources: Ints) -> Self:
        """A copy whose class `k` is class `sources[k]` here, or is empty where that is -1."""

    @abstractmethod
    def add(self, other: Self, classes: Ints) -> None:
        """Add in place, at a cost that follows the size of `other`."""

    @abstractmethod
    def without(self, other: Self, classes: Ints) -> Self:
        """The difference, as a new object."""

    @abstractmethod
    def state(self) -> dict[str, Any]:
        """Arrays and plain values for the model file."""

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        """The state is not checked yet, so no kernel may see it."""
        return cls(**state)


class NotLearnedError(TallyBayesError):
    def __init__(self, evidence: str = "a count would go negative") -> None:
        super().__init__(
            f"Cannot forget these rows: {evidence}. Only rows that were learned can be forgotten, with "
            "the labels and weights that they had. The model is unchanged."
        )


def take_classes(array: Floats, sources: Ints, axis: int = 0) -> Floats:
    """`Stats.regrouped` for one array."""
    if len(sources) == array.shape[axis] and (sources == np.arange(len(sources))).all():
        return array.copy()
    taken = array.take(np.maximum(sources, 0), axis)
    np.moveaxis(taken, axis, 0)[sources < 0] = 0
    return taken


def difference(held: Floats, removed: Floats) -> Floats:
    """`held - removed`, with the dust that fractional weights leave behind swept to exactly 0."""
    left = held - removed
    is_dust = (np.abs(left) <= 1e-9 * removed) & (left != np.rint(left))
    return np.where(is_dust, 0.0, left)


def remainder(held: Floats, removed: Floats) -> Floats:
    """Like `difference`, for counts, which cannot be negative."""
    left = difference(held, removed)
    if left.min(initial=0) < 0:
        raise NotLearnedError
    return left
