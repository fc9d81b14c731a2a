"""Dealing rows into groups."""

import numpy as np

from tallybayes.arrays import Ints
from tallybayes.kernels.contracts import In1D, Out1D
from tallybayes.kernels.jit import kernel


def _deal_in_numpy(groups: Ints, places: Ints, order: Ints) -> None:
    order[:] = groups.argsort(kind="stable")
    places += np.bincount(groups, minlength=len(places))


@kernel(microseconds=lambda groups: len(groups) / 20, in_numpy=_deal_in_numpy)
def _deal(groups: In1D[np.int64], places: Out1D[np.int64], order: Out1D[np.int64]) -> None:
    """A counting sort. Each group's place moves from its start to its end."""
    for row in range(len(groups)):
        order[places[groups[row]]] = row
        places[groups[row]] += 1


def rows_by(groups: Ints, n_groups: int = 0) -> list[Ints]:
    """The rows of each group, in order."""
    groups = np.ascontiguousarray(groups, np.int64)
    sizes, order = np.bincount(groups, minlength=n_groups), np.empty(len(groups), np.int64)
    _deal(groups, places := sizes.cumsum() - sizes, order)
    return np.split(order, places[:-1])
