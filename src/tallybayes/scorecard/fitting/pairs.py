"""Finding the pairs of axes whose tables would explain the most of what is left."""

from collections.abc import Sequence

import numpy as np

from tallybayes.arrays import Floats, Ints
from tallybayes.kernels.threads import in_order, split, thread_count
from tallybayes.scorecard.fitting.axes import MOST_CATEGORIES, Axis, numbered
from tallybayes.scorecard.fitting.backfit import CROSSING, SURFACE, Backfit, TableDesign, chances_of
from tallybayes.scorecard.fitting.training_rows import TrainingRows
from tallybayes.scorecard.kernels.rows import draw_rows
from tallybayes.scorecard.kernels.search import add_pair_gains
from tallybayes.scorecard.kernels.smoothing import ABOVE, LINK, RIDGE, TREND

# The ranges on a side: at most, and in the search, which also tries them halved a few times.
_FINEST, _SEARCHED, _HALVINGS = 32, 16, 4
_RIDGES = np.array([1.0, 5.0, 25.0, 125.0])
# Past this many cells, two categories have one only for each combination seen.
_MOST_DENSE = 5000
_THREADED_WORK = 300_000
_CANDIDATE_AXES, _ROUNDS, _PAIRS_PER_ROUND, _SWEEPS_PER_ROUND = 18, 3, 6, 2
# What a pair must gain: in nats, and as a share of all the rows' curvature.
_LEAST_GAIN, _LEAST_SHARE = 2.5, 0.001
# The search draws one row in so many, unless they are few.
_THINNING, _FEWEST_DRAWN = 4, 12_000


def placings(axis: Axis, entries: Floats) -> Floats:
    """Where each range lies between 0 and 1. They are far apart where rows are many, and where the axis's own
    table changes, since thresholds that matter alone tend to matter together."""
    below = axis.shares.cumsum()[:-1]
    rows = axis.shares[1:] + axis.shares[:-1]
    change = np.sqrt(((entries[:, 2:] - entries[:, 1:-1]) ** 2).sum(axis=0) * np.sqrt(below * (1 - below)))
    running = np.concatenate(
        [[0], (0.3 * rows / (rows.sum() or 1) + 0.7 * change / (change.sum() or 1)).cumsum()]
    )
    return np.asarray(running / (running[-1] * (1 + 1e-9) or 1))


def coarse_side(places: Floats, most: int) -> Ints:
    """For each bin, its place among at most so many ranges, after that of missing cells."""
    ranges = (places * most).astype(int)
    return np.concatenate([[0, 1], 1 + (ranges[1:] > ranges[:-1]).cumsum()])


def add_pairs(fit: Backfit, axes: Sequence[Axis], training: TrainingRows, most: float) -> None:
    """Rounds of search among the strongest axes, each followed by a fit. Their own terms come first."""
    strongest = np.argsort(-fit.sizes[: len(axes)], kind="stable")[:_CANDIDATE_AXES].tolist()
    places = {axes[at]: placings(axes[at], fit.entries(at)) for at in strongest if axes[at].is_ordered}
    axes = [axes[at] for at in strongest]
    readings = [(axis.position, axis.date) for axis in axes]
    pairs = np.array(
        [(i, j) for i in range(len(axes)) for j in range(i) if readings[i] != readings[j]], int
    ).reshape(-1, 2)
    # Curves for each of a great many categories could be neither fitted nor read.
    is_vast = np.array(
        [not axis.is_ordered and axis.size * (_SEARCHED + 1) > _MOST_DENSE for axis in axes], bool
    )
    is_ordered = np.array([axis.is_ordered for axis in axes], bool)
    pairs = pairs[~(is_vast[pairs].any(axis=1) & is_ordered[pairs].any(axis=1))]
    views = np.array([_view(axis, places.get(axis)) for axis in axes])
    for _ in range(_ROUNDS):
        if not (len(pairs) and most):
            return
        gains, curvature = _gains(fit, axes, views, pairs, training)
        best = gains.max(axis=(1, 2))
        least = max(_LEAST_GAIN, _LEAST_SHARE * curvature, best.max() / 10)
        chosen = _varied(pairs, np.where(best >= least, best, 0), int(min(_PAIRS_PER_ROUND, most)))
        terms = []
        for at in chosen:
            halvings, ridge = np.unravel_index(gains[at].argmax(), gains[at].shape)
            both = sorted(
                (axes[index] for index in pairs[at]), key=lambda axis: (axis.is_ordered, axis.position)
            )
            terms += _pair_term(both, places, int(halvings), 1 / _RIDGES[ridge])
        if not terms:
            return
        fit.add(terms)
        fit.sweep(_SWEEPS_PER_ROUND)
        fit.prune()
        pairs, most = np.delete(pairs, chosen, axis=0), most - len(terms)


def _view(axis: Axis, places: Floats | None) -> Ints:
    """Each row's place in the search. Missing cells come last, where halving leaves them alone."""
    if places is None:
        return axis.bins
    return np.concatenate([[_SEARCHED], places * _SEARCHED]).astype(np.uint16).take(axis.bins)


def _gains(
    fit: Backfit, axes: Sequence[Axis], views: Ints, pairs: Ints, training: TrainingRows
) -> tuple[Floats, float]:
    """See `add_pair_gains`; and the curvature of all the rows."""
    sizes = np.array([_SEARCHED + 1 if axis.is_ordered else axis.size for axis in axes])
    is_ordered = np.array([axis.is_ordered for axis in axes], int)
    gains, curvature = np.zeros((len(pairs), _HALVINGS, len(_RIDGES))), 0.0
    draws = []
    for label, chances in enumerate(chances_of(fit.scores)):
        most = max(_FEWEST_DRAWN, len(chances) // _THINNING)
        rows, lanes = draw_rows(
            chances[None],
            fit.labels - np.int32(label),
            fit.weights,
            np.eye(1, 3),
            most,
            0.02,
            0.5,
        )
        lanes[1::4] = lanes[::4] ** 2 / training.counts[rows]
        curvature += lanes[3::4].sum()
        draws.append((views.take(rows, axis=1), lanes))

    def search(first: int, last: int) -> None:
        for drawn, lanes in draws:
            add_pair_gains(drawn, sizes, is_ordered, pairs[first:last], lanes, _RIDGES, gains[first:last])

    work = len(pairs) * sum(drawn.shape[1] + 2000 for drawn, _ in draws)
    list(
        in_order(
            search,
            split(len(pairs), min(work // _THREADED_WORK, 2 * thread_count(training.n_jobs))),
            training.n_jobs,
        )
    )
    return gains, curvature


def _varied(pairs: Ints, gains: Floats, most: int) -> list[int]:
    """The best pairs, where one that shares an axis with a better one counts half."""
    chosen: list[int] = []
    while len(chosen) < most and gains.any():
        chosen.append(best := int(gains.argmax()))
        gains = gains * 0.5 ** ((pairs == pairs[best, 0]) | (pairs == pairs[best, 1])).sum(axis=1)
        gains[best] = 0
    return chosen


def _pair_term(
    axes: list[Axis], places: dict[Axis, Floats], halvings: int, variance: float
) -> list[TableDesign]:
    """None if it would be too large. Categories come first. Being smoothed, a table can afford ranges half as
    wide as those that did best in the search."""
    one, other = axes
    most = _FINEST >> min(max(halvings, not one.is_ordered), 2)
    sides = tuple(
        coarse_side(places[axis], most) if axis.is_ordered else np.arange(axis.size) for axis in axes
    )
    height, width = (int(side[-1]) + 1 for side in sides)
    cells = (sides[0] * width).take(one.bins) + sides[1].take(other.bins)
    if height * width > _MOST_DENSE:
        numbers, firsts = numbered(cells)
        if len(firsts) > MOST_CATEGORIES or height * width >= 2**30:
            return []
        prior = np.zeros((1 + len(firsts), 5))
        prior[:, RIDGE] = 1
        return [
            TableDesign(
                (one, other),
                sides,
                CROSSING,
                (numbers + 1).astype(np.uint16),
                prior,
                0,
                variance,
                cells[firsts],
            )
        ]
    prior = np.zeros((height, width, 5))
    prior[..., RIDGE] = 1
    if one.is_ordered:
        prior[..., RIDGE] = 0.3
        prior[1:, 1:, RIDGE], prior[:, 2:, LINK], prior[2:, :, ABOVE] = 1.2 / (height * width), 1, 1
        prior[1:, 1:, TREND] = np.outer(*map(_mean_trend, axes, sides, strict=True))
    elif other.is_ordered:
        prior[:, 1:, RIDGE], prior[:, 2:, LINK] = 1 / (width - 1), max(width - 2, 1) / 2
    kind, band = (SURFACE, width) if one.is_ordered else (CROSSING, int(other.is_ordered))
    return [
        TableDesign((one, other), sides, kind, cells.astype(np.uint16), prior.reshape(-1, 5), band, variance)
    ]


def _mean_trend(axis: Axis, side: Ints) -> Floats:
    return np.asarray(
        np.bincount(side[1:] - 1, axis.shares * axis.trend) / np.bincount(side[1:] - 1, axis.shares)
    )
