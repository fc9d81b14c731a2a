"""Axes: the ways in which the sample's columns are cut into bins. A column may have several."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from tallybayes.arrays import Array, Flags, Floats, Ints
from tallybayes.kernels.bins import bin_numbers, search_trees
from tallybayes.scorecard.layout import mixed
from tallybayes.tables.dates import DateOrder
from tallybayes.tables.key_table import KeyTable

MOST_RANGES, MOST_CATEGORIES = 253, 65_000
# Fewer whole numbers than this are followed well enough by a curve with steps.
_FEWEST_CODES = 12
# Among more categories than this, how common one is may itself be evidence.
_MANY_CATEGORIES = 30
_FIRST = np.zeros(1, np.int64)


@dataclass(frozen=True, eq=False)
class Axis:
    """Bin 0 is for missing cells. Ranges follow it; categories, the commonest first, follow bin 1, which
    takes any other. For each range or category, `shares` has its share of the rows and `trend` a standard
    score."""

    cuts_or_keys: Array
    is_ordered: bool
    bins: Array
    shares: Floats
    trend: Floats
    # What it reads: a column of the plan, perhaps a part of its dates, and perhaps its numbers as codes.
    position: int = 0
    date: tuple[int, DateOrder] | None = None
    is_code: bool = False
    # Whether the second class's probability may only rise (1) or fall (-1) along it.
    direction: int = 0
    # The ranges that a user allows it.
    most_ranges: int = MOST_RANGES

    @property
    def size(self) -> int:
        return len(self.cuts_or_keys) + 2

    def coarsened(self, is_first: Flags) -> Self:
        """With ranges that begin only where `is_first`."""
        ranges = is_first.cumsum()
        shares = np.bincount(ranges - 1, self.shares).astype(float)
        trend = np.bincount(ranges - 1, self.shares * self.trend) / shares
        bins = np.append(0, ranges).astype(np.uint16)[self.bins]
        return replace(
            self, cuts_or_keys=self.cuts_or_keys[is_first[1:]], bins=bins, shares=shares, trend=trend
        )


def numbered(keys: Ints) -> tuple[Ints, Ints]:
    """A number for each key, in order of arrival, and where each distinct one first occurs."""
    return KeyTable().enter(mixed(keys))


def factorised(keys: Ints) -> tuple[Ints, Ints]:
    """A number for each key, and the distinct keys."""
    numbers, firsts = numbered(keys ^ keys >> 32)
    return numbers, keys[firsts]


def category_axis(numbers: Ints, distinct: Ints, missing: int, most: int) -> Axis:
    """Each row has the number of one of the `distinct` keys, one of which may stand for a `missing` cell."""
    counts = np.bincount(numbers, minlength=len(distinct)) * (distinct != missing)
    common = np.lexsort((distinct, -counts))[: min(most, MOST_CATEGORIES, np.count_nonzero(counts))]
    bins = (distinct != missing).astype(np.uint16)
    bins[common] = np.arange(2, 2 + len(common))
    shares = counts[common] / len(numbers)
    trend = _standard(np.log(shares), shares / shares.sum()) if len(common) > _MANY_CATEGORIES else 0 * shares
    return Axis(distinct[common], False, bins.take(numbers), shares, trend)


def number_axis(numbers: Floats, most: int) -> tuple[Axis, bool]:
    """Ranges of about equal numbers of rows, and whether the numbers are whole and recur as codes would."""
    present = np.sort(numbers)
    present = present[: present.searchsorted(np.nan)] if present[0] == present[0] else np.zeros(1)
    size, ends = len(present), (present[1:] != present[:-1]).nonzero()[0]
    may_be_codes = _FEWEST_CODES <= len(ends) < size / 2 and not (present[ends] % 1).any()
    if len(ends) >= most or size < 2000:
        most = min(most, max(16, int(4 * size**0.5)))
    if len(ends) >= most:
        # A value that fills many ranges takes only one.
        running = np.minimum(ends - np.concatenate([[-1], ends[:-1]]), size / most).cumsum()
        ends = ends[np.bincount(running.searchsorted(np.arange(1, most) * (running[-1] / most))).nonzero()]
    cuts, ends = _round_cuts(present, ends)
    bounds = np.concatenate([[0], ends + 1, [size]])
    shares, middles = (bounds[1:] - bounds[:-1]) / size, present[(bounds[1:] + bounds[:-1]) // 2]
    # Far values are drawn in, lest a few of them set the slope.
    middles = middles / (max(-present[0], present[-1]) or 1.0)
    middles -= middles[bounds.searchsorted(size // 2, "right") - 1]
    trend = _standard(np.arcsinh(middles / (2 * np.abs(middles) @ shares + 1e-300)), shares)
    bins = np.empty((len(numbers), 1), np.int32)
    bin_numbers(numbers[:, None], search_trees([cuts]), _FIRST, _FIRST, bins)
    return Axis(cuts, True, bins[:, 0].astype(np.uint16), shares, trend), may_be_codes


def _round_cuts(present: Floats, ends: Ints) -> tuple[Floats, Ints]:
    """Cuts of few digits at or near the ends of the ranges, and those ends. No cut is one of the sorted
    numbers, as the same number in single precision might fall on its other side."""
    if not len(ends):
        return np.zeros(0), ends
    with np.errstate(all="ignore"):
        bounds = np.concatenate([present[:1], present[ends], present[-1:]])
        widths = np.minimum(bounds[2:] - bounds[1:-1], bounds[1:-1] - bounds[:-2])
        nearby = _rounded(present[ends], widths)
        ends = np.where(np.isfinite(nearby), present.searchsorted(nearby, "right") - 1, ends)
        passed = np.maximum.accumulate(np.concatenate([[-1], ends[:-1]]))
        is_kept = (ends > passed) & (ends < len(present) - 1)
        ends, nearby = ends[is_kept], nearby[is_kept]
        low, high = present[ends], present[ends + 1]
        cuts = np.where(nearby > low, nearby, _rounded(low / 2 + high / 2, (high - low) / 2))
        return np.where((low <= cuts) & (cuts < high), cuts, low), ends


def _rounded(numbers: Floats, steps: Floats) -> Floats:
    """To the highest power of ten that is not above the step."""
    powers = np.floor(np.log10(steps))
    scales = 10 ** np.abs(powers)
    whole, fractional = np.rint(numbers / scales) * scales, np.rint(numbers * scales) / scales
    return np.asarray(np.where(powers < 0, fractional, whole))


def _standard(values: Floats, shares: Floats) -> Floats:
    values = values - values @ shares
    return np.asarray(values / max(float(np.sqrt(values**2 @ shares)), 1e-9))


def code_evidence(codes: Axis, ranges: Axis, labels: Ints, n_classes: int) -> tuple[float, float]:
    """How far the rows of each whole number agree with each other more than its neighbours explain, which is
    a score test for a variance, and how far neighbours agree. Both are in standard errors."""
    counts: Any = np.bincount(codes.bins.astype(int) * n_classes + labels, minlength=codes.size * n_classes)
    numbers = codes.cuts_or_keys.view(np.float64)
    order = numbers.argsort()
    counts, places = (
        counts.reshape(-1, n_classes)[2:][order],
        ranges.cuts_or_keys.searchsorted(numbers[order]),
    )
    nearby = np.zeros((ranges.size + 1, n_classes))
    firsts = np.flatnonzero(np.diff(places, prepend=-1))
    nearby[places[firsts] + 1] = np.add.reduceat(counts, firsts)
    nearby = (nearby[:-2] + nearby[1:-1] + nearby[2:])[places]
    sizes = counts.sum(axis=1, keepdims=True)
    shares = nearby / nearby.sum(axis=1, keepdims=True)
    squares = counts * (1 - 2 * shares) + sizes * shares**2
    excess = (((counts - sizes * shares) ** 2 - squares) / (sizes + 20)).sum()
    variance = 2 * ((squares / (sizes + 20)) ** 2 * (1 - 1 / sizes)).sum() * n_classes / (n_classes - 1)

    leans = counts / (sizes + 5)
    weights = sizes / (sizes + 5)
    leans -= weights * leans.sum(axis=0) / weights.sum()
    # Each number is set against the mean of those below it, near and far.
    running, agreement = np.concatenate([0 * leans[:1], leans.cumsum(axis=0)]), 0.0
    for reach in (1, 1 + len(leans) // 30):
        products = (leans[reach:] * (running[reach:-1] - running[: -1 - reach])).sum(axis=1)
        agreement = max(agreement, products.sum() / np.sqrt(products @ products + 1e-300))
    # Few numbers could never show many standard errors, so a clear correlation counts for as much.
    correlation = (leans[1:] * leans[:-1]).sum() / ((leans**2).sum() + 1e-300)
    agreement = max(agreement, 10 * correlation)
    return excess / np.sqrt(variance + 1e-300), agreement
