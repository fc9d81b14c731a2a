"""The sums over rows that most figures follow from. They add up batch by batch."""

from typing import NamedTuple

import numpy as np

from tallybayes.arrays import Flags, Floats, Ints
from tallybayes.core.decision import Decision
from tallybayes.kernels.posterior import choose_best
from tallybayes.kernels.threads import blocks
from tallybayes.tables.batch import BLOCK_CELLS

CONFIDENCE_BINS = 15
# As in scikit-learn's log loss, no probability counts as nearer to 0 or 1 than this.
_NEAREST = float(np.finfo(np.float64).eps)


class Scored(NamedTuple):
    """Rows and their decisions, before any is rejected. `truth` is -1 for a label that is no class."""

    probabilities: Floats
    truth: Ints
    weights: Floats
    choices: Ints
    # The loss that the model expects of each choice, and the loss that it brought.
    risks: Floats
    losses: Floats

    @classmethod
    def of(
        cls,
        probabilities: Floats,
        truth: Ints,
        weights: Floats,
        loss: Floats | None,
        known: Flags | None = None,
    ) -> Scored:
        """`known[row, class]` marks the classes that a row's model could choose; by default, all."""
        rows = np.arange(len(truth))
        if loss is None:
            choices = likeliest(probabilities)
            losses = (choices != truth).astype(np.float64)
            return cls(probabilities, truth, weights, choices, 1 - probabilities[rows, choices], losses)
        risks = Decision(loss).risks(probabilities)
        choices = (risks if known is None else np.where(known, risks, np.inf)).argmin(axis=1)
        # A label that is no class costs the most that the choice could.
        losses = np.vstack([loss, loss.max(axis=0)])[truth, choices]
        return cls(probabilities, truth, weights, choices, risks[rows, choices], losses)


class Totals:
    """Weighted sums. `confusion[true, chosen]` has a last row for labels that are no class."""

    def __init__(self, n_classes: int, reject_cost: float | None) -> None:
        self._reject_cost = reject_cost
        self.confusion = np.zeros((n_classes + 1, n_classes))
        # Its margins, which would be slow to add up from thousands of classes.
        self.by_truth, self.by_choice = np.zeros(n_classes + 1), np.zeros(n_classes)
        self.log_loss = self.squared_error = self.loss = self.squared_loss = self.risk = 0.0
        # Of those that have any weight.
        self.n_rows = 0
        self.accepted = self.accepted_right = self.accepted_loss = 0.0
        # By the confidence in the likeliest class: rows, confidence, hits, and the variance of the hits.
        self.bins = np.zeros((4, CONFIDENCE_BINS))

    def add(self, scored: Scored) -> None:
        for start, stop in blocks(0, len(scored.truth), max(256, BLOCK_CELLS // self.confusion.shape[1])):
            self._add_block(Scored._make(array[start:stop] for array in scored))

    def _add_block(self, scored: Scored) -> None:
        probabilities, truth, weights, choices, risks, losses = scored

        def total(values: Floats | Flags) -> float:
            return float((weights * values).sum())

        cells = truth.astype(np.intp) * probabilities.shape[1] + choices
        for sums, places in (
            (self.confusion.ravel(), cells),
            (self.by_truth, truth),
            (self.by_choice, choices),
        ):
            np.add.at(sums, places, weights)
        rows = np.arange(len(truth))
        chances = np.where(truth >= 0, probabilities[rows, truth], 0.0)
        self.log_loss -= total(np.log(chances.clip(_NEAREST, 1 - _NEAREST)))
        self.squared_error += total(np.einsum("ij,ij->i", probabilities, probabilities) - 2 * chances + 1)
        self.loss += total(losses)
        self.squared_loss += total(np.minimum(np.abs(losses), 1e100) ** 2)
        self.n_rows += int(np.count_nonzero(weights))
        self.risk += total(risks)
        if self._reject_cost is not None:
            accepted = risks <= self._reject_cost
            self.accepted += total(accepted)
            self.accepted_right += total(accepted & (choices == truth))
            self.accepted_loss += total(accepted * losses)
        best = likeliest(probabilities)
        confidence = probabilities[rows, best]
        bins = np.minimum(confidence * CONFIDENCE_BINS, CONFIDENCE_BINS - 1).astype(np.intp)
        summands = 1, confidence, best == truth, weights * confidence * (1 - confidence)
        self.bins += [np.bincount(bins, weights * summand, CONFIDENCE_BINS) for summand in summands]


def likeliest(probabilities: Floats) -> Ints:
    """`argmax`, which in NumPy is slow along short rows."""
    choices = np.empty(len(probabilities), np.intp)
    choose_best(np.require(probabilities, np.float64, ["C", "W"]), probabilities.shape[1], choices)
    return choices
