"""Holding guesses to the classes' shares, without which EM pours every row into one class."""

from typing import NamedTuple, Self

import numpy as np

from tallybayes.arrays import Floats

_ITERATIONS = 30
# No class is ruled out by more than this log ratio, so that each can be brought to its share.
_MOST_EVIDENCE = 30


class Shares(NamedTuple):
    """The classes' shares of the labels, and how much to `doubt`, from 0 to 1, that other rows have them."""

    seen: Floats
    doubt: float = 0

    @classmethod
    def of_labels(cls, class_weights: Floats) -> Self:
        """Shares are doubted as far as chance explains their spread (James and Stein).

        So equal ones are doubted wholly, as they should be: people often label as many of each class.
        """
        even, freedom = class_weights.mean(), len(class_weights) - 1
        chi_square = ((class_weights - even) ** 2 / even).sum()
        return cls(class_weights / class_weights.sum(), freedom / max(chi_square, freedom))

    def drawn_toward(self, other: Floats | float) -> Floats:
        return (1 - self.doubt) * self.seen + self.doubt * other


def posterior_with_shares(scores: Floats, weights: Floats, shares: Floats) -> Floats:
    """The softmax of the rows' scores, shifted by class until each has its share (Sinkhorn's scaling)."""
    # A class to a row, and no BLAS: its threads wait on each other in so thin a product.
    odds = scores.T.copy()
    odds -= odds.max(axis=0)
    np.exp(odds.clip(min=-_MOST_EVIDENCE, out=odds), out=odds)
    factors, weights = np.ones(len(shares)), weights / weights.sum()
    for _ in range(_ITERATIONS):
        factors = shares / np.einsum("cr,r->c", odds, weights / np.einsum("cr,c->r", odds, factors))
    odds *= factors[:, None]
    odds /= odds.sum(axis=0)
    return odds.T
