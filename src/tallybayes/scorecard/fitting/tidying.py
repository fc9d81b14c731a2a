"""Making fitted tables readable without changing what they add up to, or hardly.

Neighbouring ranges that say the same are joined. What a pair says of one column alone moves to that column's
table, as in a functional analysis of variance. Each table is then centred, so that 0 is no evidence.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tallybayes.arrays import Flags, Floats, Ints
from tallybayes.scorecard.fitting.axes import MOST_RANGES, Axis
from tallybayes.scorecard.fitting.backfit import Backfit, monotone
from tallybayes.scorecard.fitting.columns import class_counts
from tallybayes.scorecard.fitting.training_rows import TrainingRows
from tallybayes.scorecard.kernels.search import merge_ranges

# What joining two ranges may cost: in nats on the sample, and as a share of all that lie in the table.
_JOINING_COST, _JOINING_SHARE = 0.05, 0.005
# A row that is fitted with certainty still has this curvature, as new rows will be less certain.
_LEAST_CURVATURE = 0.005
# New values are expected of a column if this share of its rows, and several rows, hold one seen only once.
_LONE_SHARE, _LONE_ROWS = 0.005, 10


@dataclass
class Draft:
    """A table on its way: see `layout.Pair`. `entries` and `counts` have the classes last."""

    axes: tuple[Axis, ...]
    sides: list[Ints]
    entries: Floats
    counts: Floats
    combinations: Ints | None = None

    def __post_init__(self) -> None:
        self.counts_by_bin = self.counts

    def rows_along(self, side: int) -> Floats:
        return np.asarray(self.counts.swapaxes(side, 0).reshape(self.counts.shape[side], -1).sum(axis=1))

    def clear_unknown(self, side: int) -> None:
        """Make gaps and other categories no evidence, if no row had one."""
        for place in range(2 - self.axes[side].is_ordered):
            if not self.counts.swapaxes(side, 0)[place].any():
                self.entries.swapaxes(side, 0)[place] = 0

    def join_ranges(self, side: int, masses: Floats) -> Floats:
        """`masses` are the entries' curvatures, which are returned joined too."""
        entries, masses = (array.swapaxes(side, 0).copy() for array in (self.entries, masses))
        flat, weights = (array.reshape(-1, array.shape[-1]) for array in (entries, masses))
        gaps = flat - (weights * flat).sum(axis=0) / (weights.sum(axis=0) + 1e-300)
        nats = np.vdot(weights, gaps * gaps) / 2
        cost = min(_JOINING_COST, _JOINING_SHARE * nats + 1e-12)
        starts = np.concatenate([[True], first_ranges(entries[1:], masses[1:], cost)]).nonzero()[0]
        self.entries, masses = (array[starts].swapaxes(0, side) for array in (entries, masses))
        self.counts = np.add.reduceat(self.counts, starts, axis=side)
        self.sides[side] = starts.searchsorted(self.sides[side], "right") - 1
        return masses


def first_ranges(entries: Floats, masses: Floats, cost: float, most: int = MOST_RANGES) -> Flags:
    """Which ranges begin a run that is to be joined. The runs' entries and masses are left in those."""
    is_first = np.ones(len(entries), bool)
    masses += 1e-9
    merge_ranges(entries.reshape(len(entries), -1), masses.reshape(len(entries), -1), cost, most, is_first)
    return is_first


def tidy_tables(fit: Backfit, training: TrainingRows, scale: float, tested: set[Axis]) -> list[Draft]:
    """The fitted tables times `scale`, with the classes that `fit` scores.

    First comes one for each axis that is in a table or is `tested` by a tree, and then the pairs.
    """
    used = tested | {axis for at in np.flatnonzero(fit.is_kept) for axis in fit.terms[at].axes}
    singles: dict[Axis, tuple[Draft, Floats]] = {}
    pairs = []
    for index, term in enumerate(fit.terms):
        if not (fit.is_kept[index] or (len(term.axes) == 1 and term.axes[0] in used)):
            continue
        shape = (*(term.shape if term.combinations is None else [len(term.prior)]), -1)
        counts = class_counts(
            term.cells, len(term.prior), training.labels, training.weights, len(training.classes)
        )
        arrays = scale * fit.entries(index).T, counts, fit.curvatures(index).T
        entries, counts, masses = (array.reshape(shape) for array in arrays)
        masses = masses + _LEAST_CURVATURE * counts.sum(axis=-1, keepdims=True)
        draft = Draft(term.axes, list(term.sides), entries, counts, term.combinations)
        if len(term.axes) == 1:
            singles[term.axes[0]] = draft, masses
        else:
            pairs.append(draft)
            _join_pair(draft, masses)

    # A column's own steps must make up for those that its pairs lose, or the sum would not be monotone.
    for axis, (draft, masses) in singles.items():
        if axis.direction:
            _join_within(
                draft, masses, [pair.sides[pair.axes.index(axis)] for pair in pairs if axis in pair.axes]
            )
    for pair in pairs:
        if pair.combinations is None:
            _purify(pair, [singles[axis][0] for axis in pair.axes])
    for axis, (draft, masses) in singles.items():
        if axis.is_ordered and not axis.direction:
            draft.join_ranges(0, masses)
    return [*(draft for draft, _ in singles.values()), *pairs]


def _join_pair(pair: Draft, masses: Floats) -> None:
    for side, axis in enumerate(pair.axes):
        if axis.is_ordered and pair.combinations is None:
            masses = pair.join_ranges(side, masses)
    if any(axis.direction for axis in pair.axes):
        pair.entries = monotone(pair.axes, pair.entries[..., 0], masses[..., 0])[..., None]


def _join_within(single: Draft, masses: Floats, sides: Sequence[Ints]) -> None:
    """Join ranges, but keep a boundary wherever one of the other `sides` has it."""
    counts = single.counts
    single.join_ranges(0, masses)
    starts = np.flatnonzero(np.diff([single.sides[0], *sides], prepend=-1).any(axis=0))
    single.entries, single.counts = single.entries[single.sides[0][starts]], np.add.reduceat(counts, starts)
    single.sides[0] = starts.searchsorted(np.arange(len(counts)), "right") - 1


def _purify(pair: Draft, singles: Sequence[Draft]) -> None:
    """Average over each side in turn, and move the averages to the other side's own table."""
    for side, single in enumerate(singles):
        rows = pair.rows_along(1 - side)
        means = np.tensordot(rows / rows.sum(), pair.entries, (0, 1 - side))
        pair.entries = pair.entries - np.expand_dims(means, 1 - side)
        first_bins = single.sides[0].searchsorted(np.arange(len(single.entries)))
        single.entries = single.entries + means[pair.sides[side][first_bins]]


def centre(drafts: Sequence[Draft], bias: Floats, prior: Floats, may_absorb: bool) -> Floats:
    """Shift tables with an entry for every class, and return what is then left of the `bias` to the prior.

    No evidence lies halfway between a class's own rows and all rows, as it does for log likelihood ratios.
    If they `may_absorb` the bias, a row of which nothing is known gets just the prior.
    """
    strengths, freedoms = np.zeros(len(drafts)), np.zeros(len(drafts))
    for index, draft in enumerate(drafts):
        entries, counts = (array.reshape(-1, len(prior)) for array in (draft.entries, draft.counts))
        entries, rows = entries - (entries @ prior)[:, None], counts.sum(axis=1)
        mean = rows @ entries / rows.sum()
        gaps = ((counts * entries).sum(axis=0) + mean * 1e-9) / (counts.sum(axis=0) + 1e-9) - mean
        strengths[index] = max(float(gaps @ prior), 0.0)
        if draft.combinations is not None:
            continue
        level, freedoms[index] = mean + gaps / 2, strengths[index]
        if (
            len(draft.axes) == 1
            and not draft.axes[0].is_ordered
            and (is_lone := (rows > 0) & (rows <= 1)).any()
        ):
            # As in Good-Turing estimation, a value never seen is like those seen once.
            n_lone = is_lone.sum()
            likeness = min(1, n_lone / rows.sum() / _LONE_SHARE) * n_lone**2 / (n_lone**2 + _LONE_ROWS**2)
            level += likeness * (entries[is_lone].mean(axis=0) - level)
            freedoms[index] *= 1 - likeness
        draft.entries, bias = draft.entries - level, bias + level
    bias = bias - bias @ prior
    shares = may_absorb * freedoms / max(float(strengths.sum()), float(np.abs(bias) @ prior) / 4, 1e-300)
    for draft, share in zip(drafts, shares, strict=True):
        if draft.combinations is None:
            draft.entries += share * bias
            for side in range(len(draft.axes)):
                draft.clear_unknown(side)
    return np.asarray(bias * (1 - shares.sum()))
