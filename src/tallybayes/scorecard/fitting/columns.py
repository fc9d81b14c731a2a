"""The axes on which each column of the sample is read."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from tallybayes.arrays import Floats, Ints
from tallybayes.core.plan import Plan
from tallybayes.core.sample import MISSING_KEY, SampledTable
from tallybayes.families import Binned, Categorical, Date
from tallybayes.kernels.dates import DAY, DAY_SECONDS, HOUR, MONTH, TIME, WEEKDAY, find_parts
from tallybayes.kernels.threads import for_each
from tallybayes.scorecard.fitting.axes import (
    MOST_RANGES,
    Axis,
    category_axis,
    code_evidence,
    factorised,
    number_axis,
)
from tallybayes.tables.dates import DateOrder
from tallybayes.tables.spellings import main_spellings

# Bins times classes: in one column, and in all of them.
_MOST_CELLS, _MOST_CELLS_IN_ALL = 2_000_000, 8_000_000
_MOST_AXES = 2000
_THREADED_ROWS = 5000
# Standard errors by which whole numbers must stand alone to be codes, or go together to be a curve too.
_CLEAR = 3.0
# The days that the dates must span for each cycle to be told from a trend.
_LEAST_SPANS = {MONTH: 450, DAY: 58, WEEKDAY: 6, HOUR: 0.9}
_NAN_KEY = int(np.float64(np.nan).view(np.int64))


def axes_of(
    draft: Plan,
    sample: SampledTable,
    directions: Mapping[int, int],
    most_ranges: int | None,
    n_jobs: int | None,
) -> list[Axis]:
    """In the order of the columns. `directions` are by position."""
    groups = sample.keys.keys() - sample.documents.keys()
    places = sorted(
        (position, group, at) for group in groups for at, position in enumerate(draft.groups[group].positions)
    )

    def read(index: int) -> list[Axis]:
        position, group, at = places[index]
        family, keys = draft.groups[group].family, np.ascontiguousarray(sample.keys[group][:, at])
        limit = family.bins if isinstance(family, Binned) else most_ranges
        if isinstance(family, Categorical):
            numbers, distinct = factorised(keys)
            if family.spellings == "merge":
                values = list(map(sample.categories.__getitem__, distinct.tolist()))
                weights = np.bincount(numbers, sample.weights).astype(float)
                numbers = main_spellings(np.zeros(len(values), int), values, weights).take(numbers)
            axes = [category_axis(numbers, distinct, MISSING_KEY, _MOST_CELLS // len(sample.classes))]
        elif isinstance(family, Date):
            axes = _date_axes(keys.view(np.float64), family.order, position in directions)
        elif isinstance(family, Binned) or position in directions:
            axes = [number_axis(keys.view(np.float64), MOST_RANGES)[0]]
        else:
            axes = _number_axes(keys, sample)
        direction, limit = directions.get(position, 0), limit or MOST_RANGES
        return [replace(axis, position=position, direction=direction, most_ranges=limit) for axis in axes]

    found = for_each(read, len(places), n_jobs if len(sample.labels) > _THREADED_ROWS else 1)
    return _worth_keeping([axis for axes in found for axis in axes], sample)


def _number_axes(keys: Ints, sample: SampledTable) -> list[Axis]:
    """Ranges, or whole numbers as codes, or both."""
    ranges, may_be_codes = number_axis(keys.view(np.float64), MOST_RANGES)
    if not may_be_codes or len(sample.classes) < 2:
        return [ranges]
    codes = replace(
        category_axis(*factorised(keys), _NAN_KEY, _MOST_CELLS // len(sample.classes)), is_code=True
    )
    alone, together = code_evidence(codes, ranges, sample.labels, len(sample.classes))
    if alone < _CLEAR:
        return [ranges]
    if together < _CLEAR:
        return [codes]
    # Few numbers have a range each in any case. Many are worth a second, long table only if it says far more.
    return [ranges, codes] if codes.size > MOST_RANGES and alone > _CLEAR * together else [ranges]


def _date_axes(seconds: Floats, order: DateOrder, is_monotone: bool) -> list[Axis]:
    """A trend, whose cuts are at midnight if the days are many, and the cycles that recur."""
    n_days = (np.fmax.reduce(seconds) - np.fmin.reduce(seconds)) / DAY_SECONDS
    unit = DAY_SECONDS if n_days > _LEAST_SPANS[DAY] else 1
    trend = number_axis(np.floor(seconds / unit), MOST_RANGES)[0]
    axes = [replace(trend, cuts_or_keys=(np.floor(trend.cuts_or_keys) + 1) * unit - 0.5, date=(TIME, order))]
    values = np.empty((len(seconds), 1))
    for part, least in _LEAST_SPANS.items():
        if n_days >= least and not is_monotone:
            find_parts(seconds[:, None], np.zeros(1, np.int64), np.array([part], np.int64), values)
            axes.append(replace(number_axis(values[:, 0], MOST_RANGES)[0], date=(part, order)))
    return axes


def _worth_keeping(axes: list[Axis], sample: SampledTable) -> list[Axis]:
    """Without the constant and the copied ones; of too many, the best alone."""
    distinct: dict[tuple[bytes, int], Axis] = {}
    for axis in axes:
        if axis.bins.min() < axis.bins.max():
            distinct.setdefault((axis.bins.tobytes(), axis.direction), axis)
    axes = list(distinct.values())
    sizes = np.array([axis.size * len(sample.classes) for axis in axes])
    if len(axes) <= _MOST_AXES and sizes.sum() <= _MOST_CELLS_IN_ALL:
        return axes
    order = np.argsort([-_association(axis, sample) for axis in axes], kind="stable")[:_MOST_AXES]
    return [axes[at] for at in np.sort(order[: 1 + sizes[order].cumsum().searchsorted(_MOST_CELLS_IN_ALL)])]


def _association(axis: Axis, sample: SampledTable) -> float:
    """Pearson's statistic in standard errors, over categories or the thirds of a number's rows."""
    thirds = np.append(0, 1 + (3 * (axis.shares.cumsum() - axis.shares / 2)).astype(int))
    places = thirds[axis.bins] if axis.is_ordered else axis.bins.astype(int)
    counts = class_counts(places, places.max() + 1, sample.labels, None, len(sample.classes))
    counts = counts[counts.any(axis=1)]
    expected = np.outer(counts.sum(axis=1), counts.mean(axis=0) / counts.sum() * len(counts)) + 1e-9
    freedom = (len(counts) - 1) * (counts.shape[1] - 1) + 1e-9
    return float((((counts - expected) ** 2 / expected).sum() - freedom) / np.sqrt(2 * freedom))


def class_counts(cells: Ints, size: int, labels: Ints, weights: Floats | None, n_classes: int) -> Floats:
    """Cells by classes."""
    keys = np.multiply(cells, n_classes, dtype=np.int64) + labels
    return np.bincount(keys, weights, size * n_classes).reshape(size, n_classes).astype(float, copy=False)
