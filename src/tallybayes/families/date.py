"""Dates and times, read through their parts.

Rows are counted by calendar day and by hour, which needs no plan. The parts are fitted to those counts
together, by backfitting, because they overlap: within one year, a month is also a period.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, get_args

import numpy as np

from tallybayes import checks
from tallybayes.arrays import Floats, Ints
from tallybayes.errors import TallyBayesError
from tallybayes.families.base import Family, Profile, Smoothing
from tallybayes.families.information import information_at
from tallybayes.families.lookup import LookupEstimate
from tallybayes.families.working import MISSING, Product, Working, fractions
from tallybayes.kernels.dates import DAY, DAY_SECONDS, HOUR, MONTH, TIME, WEEKDAY, part_of
from tallybayes.language import tr, translatable
from tallybayes.shapes import Lookup
from tallybayes.stats.levels import Levels
from tallybayes.tables.batch import Batch
from tallybayes.tables.dates import DateOrder, seconds_in
from tallybayes.tables.grid import DateCuts, Grid, quantile_cuts
from tallybayes.tables.labels import SpanLabels
from tallybayes.tables.matrix import Matrix

_VALUES = {WEEKDAY: range(1, 8), MONTH: range(1, 13), DAY: range(1, 32), HOUR: range(24)}
# The days that the dates must span for a cycle to be told from a trend, in the order of fitting.
_LEAST_SPANS = {WEEKDAY: 6, MONTH: 330, DAY: 58}
_PERIODS, _ROUNDS, _REFINEMENTS = (4, 16, 64), 3, 6
# Standard deviations by which a part's deviance must exceed that of noise.
_SIGNIFICANCE = 3
# The parts are fitted to each other's errors, so none may rule a class out.
_LEAST_ALPHA = 0.01
_FARTHEST_DAY = 2**63 // DAY_SECONDS // 2

_WEEKDAYS = (
    *(translatable("Monday"), translatable("Tuesday"), translatable("Wednesday"), translatable("Thursday")),
    *(translatable("Friday"), translatable("Saturday"), translatable("Sunday")),
)


@dataclass(frozen=True)
class Date(Family):
    """`order` says how to read a string such as 03/05/2024: "dmy" or "mdy". By default it is refused."""

    name = "date"
    stats_type = Levels
    reads_numbers = False

    order: DateOrder = "ymd"

    def __post_init__(self) -> None:
        if self.order not in get_args(DateOrder):
            raise TallyBayesError(f"order must be 'ymd', 'dmy' or 'mdy', not {self.order!r}.")

    def check_stats(self, stats: Levels, n_classes: int, width: int) -> None:
        stats.check(n_classes, 2 * width)
        values = stats.categories.values()
        checks.each(values, int)
        checks.number(max(map(abs, values)), high=_FARTHEST_DAY)

    def sampled(self, batch: Batch, start: int, stop: int) -> Floats:
        return np.column_stack(
            [seconds_in(batch, at, start, stop, self.order) for at in range(len(batch.names))]
        )

    def count(self, batch: Batch, labels: SpanLabels) -> Levels:
        """Column `n` has its days since 1970 counted as column `2 * n`, and its hours as the next."""
        units = np.empty((2 * len(batch.names), labels.stop - labels.start))
        for column, (days, hours) in enumerate(zip(units[::2], units[1::2], strict=True)):
            seconds = seconds_in(batch, column, labels.start, labels.stop, self.order)
            np.floor(seconds / DAY_SECONDS, out=days)
            np.floor((seconds - days * DAY_SECONDS) / 3600, out=hours)
        counted = Matrix(units.T)
        return Levels.of(counted, labels._replace(start=0, stop=counted.n_rows), False, counted.block_rows())

    def remarks(self, stats: Levels, width: int) -> list[str]:
        all_days = (_counted(stats, 2 * column)[0] for column in range(width))
        return [
            tr("{start} to {end}", start=_day_text(days[0]), end=_day_text(days[-1])) if len(days) else ""
            for days in all_days
        ]

    def estimate(
        self, stats: Levels, width: int, smoothing: Smoothing, classes: Sequence[Any]
    ) -> DateEstimate:
        return DateEstimate(stats, width, max(float(np.mean(smoothing.alpha)), _LEAST_ALPHA), self.order)


def _counted(stats: Levels, column: int) -> tuple[Ints, Floats]:
    """The days or hours that were met, in order, and their counts by class."""
    codes = stats.categories.in_order(np.flatnonzero(stats.categories.columns == column))
    return np.array(stats.categories.values(codes), np.int64), stats.counts[codes]


class _Part(NamedTuple):
    """A factor is the rows `observed` over those `expected` from the other parts; both are bins by classes,
    and smoothed. `counts` are those observed as they were."""

    binning: DateCuts
    counts: Floats
    observed: Floats
    expected: Floats
    # The deviance that it explains, less the most that noise would.
    gain: float = 0.0

    @property
    def logs(self) -> Floats:
        return np.asarray(np.log(self.observed / self.expected))


def _deviance(observed: Floats, expected: Floats) -> float:
    held = observed > 0
    return float(2 * observed[held] @ np.log(observed[held] / expected[held]))


def _by_bin(rows: Floats, bins: Ints, size: int) -> Floats:
    cells = bins[:, None] * rows.shape[1] + np.arange(rows.shape[1])
    return np.bincount(cells.ravel(), rows.ravel(), size * rows.shape[1]).astype(float).reshape(size, -1)


def _fit_part(binning: DateCuts, bins: Ints, counts: Floats, expected: Floats, alpha: float) -> _Part:
    """From each day's or hour's bin, its counts, and those that the other parts lead one to expect."""
    totals = counts.sum(axis=0)
    n_classes, size = np.count_nonzero(totals), len(binning) + 1
    observed, predicted = _by_bin(counts, bins, size), _by_bin(expected, bins, size)
    sizes = observed.sum(axis=1, keepdims=True)
    n_bins, deviance = np.count_nonzero(sizes), _deviance(observed, predicted)
    freedom, spare_freedom = (n_bins - 1) * (n_classes - 1), (len(counts) - n_bins) * (n_classes - 1)
    # The rows of one day share its luck, so noise is measured between the days of a bin (quasi-likelihood).
    dispersion = max(1, (_deviance(counts, expected) - deviance) / spare_freedom) if spare_freedom else 1
    gain = deviance - dispersion * (freedom + _SIGNIFICANCE * np.sqrt(2 * freedom)) if freedom else 0
    if gain <= 0:
        return _Part(binning, observed, np.ones_like(observed), np.ones_like(observed))
    # Empirical Bayes: the less the bins differ, the more imagined rows each gets, in the shares expected.
    imagined = max(alpha * n_classes, totals.sum() * (n_classes - 1) / (deviance - dispersion * freedom))
    added = np.where(predicted > 0, imagined * predicted / np.where(sizes > 0, sizes, 1), 1)
    return _Part(binning, observed, observed + added, predicted + added, gain)


def _backfit(seconds: Ints, counts: Floats, choices: list[list[DateCuts]], alpha: float) -> list[_Part]:
    """Each part that tells something, under the best of its `choices` of binning."""
    bins = {cut: cut.cuts.searchsorted(part_of(seconds, cut.part)) for some in choices for cut in some}
    sizes, totals = counts.sum(axis=1, keepdims=True), counts.sum(axis=0)
    parts: dict[int, _Part] = {}

    def predicted() -> Floats:
        odds = totals * np.exp(sum(part.logs[bins[part.binning]] for part in parts.values()))
        return np.asarray(sizes * (odds / odds.sum(axis=-1, keepdims=True)))

    for _ in range(_ROUNDS):
        for at, binnings in enumerate(choices):
            parts.pop(at, None)
            expected = predicted()
            fits = (_fit_part(binning, bins[binning], counts, expected, alpha) for binning in binnings)
            if (best := max(fits, key=lambda part: round(part.gain, 6))).gain:
                parts[at] = best
        if not parts:
            break
    # One step falls short where a part must overrule another, so the factors are fitted on (proportionally).
    for _ in range(_REFINEMENTS * (len(parts) > 1)):
        for at, part in parts.items():
            expected = _by_bin(predicted(), bins[part.binning], len(part.counts)) / np.exp(part.logs)
            parts[at] = part._replace(expected=expected + (part.observed - part.counts))
    return list(parts.values())


def _parts_of(stats: Levels, column: int, alpha: float, order: DateOrder) -> list[_Part]:
    def cycle(part: int) -> list[DateCuts]:
        return [DateCuts(part, np.array(_VALUES[part][:-1]) + 0.5, order)]

    (days, by_day), (hours, by_hour) = _counted(stats, 2 * column), _counted(stats, 2 * column + 1)
    parts = []
    if len(days):
        middles = (quantile_cuts(days.astype(float), by_day.sum(axis=1), size) for size in _PERIODS)
        periods = [DateCuts(TIME, (np.floor(cuts) + 1) * DAY_SECONDS - 0.5, order) for cuts in middles]
        cycles = [cycle(part) for part, least in _LEAST_SPANS.items() if days[-1] - days[0] >= least]
        parts += _backfit(days * DAY_SECONDS, by_day, [*cycles, periods], alpha)
        parts += _backfit(hours * 3600, by_hour, [cycle(HOUR)], alpha)
    # A column still needs a table, by which a missing cell is known and a bad one refused.
    ones = np.ones((1, by_day.shape[1]))
    return parts or [_Part(DateCuts(TIME, np.zeros(0), order), 0 * ones, ones, ones)]


def _day_text(day: Any) -> str:
    return str(np.datetime64(int(day), "D"))


def date_range_text(binning: DateCuts, first: int, last: int) -> str:
    """The dates in the bins from `first` to `last`."""
    low, high = (
        int(binning.cuts[at] // 1) if 0 <= at < len(binning) else None for at in (first - 2, last - 1)
    )
    if binning.part == TIME:
        unit: Any = "D" if (binning.cuts // 1 % DAY_SECONDS == DAY_SECONDS - 1).all() else "s"
        start = "" if low is None else np.datetime_as_string(np.datetime64(low + 1, "s"), unit)
        end = "" if high is None else np.datetime_as_string(np.datetime64(high, "s"), unit)
        if not (start and end):
            return f"≥ {start}" if start else f"≤ {end}" if end else tr("any date")
        return str(start) if start == end else tr("{start} to {end}", start=start, end=end)
    values = _VALUES[binning.part]
    low, high = values[0] if low is None else low + 1, values[-1] if high is None else high
    if binning.part == HOUR:
        return f"{low:02}:00-{high:02}:59"
    if binning.part == WEEKDAY:
        return "-".join(tr(_WEEKDAYS[day - 1]) for day in sorted({low, high}))
    numbers = "-".join(map(str, sorted({low, high})))
    return (
        tr("month {numbers}", numbers=numbers)
        if binning.part == MONTH
        else tr("day {numbers}", numbers=numbers)
    )


class _Factors(Product):
    def __str__(self) -> str:
        return " * ".join(map(str, self.factors))

    def latex(self) -> str:
        return r" \times ".join(factor.latex() for factor in self.factors)


class _ColumnLookup(Lookup):
    """A lookup whose term for a column is the sum of its tables, which lie side by side."""

    binning: Grid

    def terms(self, block: Ints) -> Floats:
        firsts = np.flatnonzero(np.diff(self.binning.columns, prepend=-1))
        return np.add.reduceat(self.table[block], firsts, axis=1)


class DateEstimate(LookupEstimate):
    def __init__(self, stats: Levels, width: int, alpha: float, order: DateOrder) -> None:
        self._parts = [_parts_of(stats, column, alpha, order) for column in range(width)]
        columns, parts = zip(*((at, part) for at, own in enumerate(self._parts) for part in own), strict=True)
        self._grid = Grid([part.binning for part in parts], columns=columns)
        missing = np.zeros((1, stats.counts.shape[1]))
        self.shape = _ColumnLookup(
            self._grid, np.concatenate([rows for part in parts for rows in (missing, part.logs)])
        )

    def working(self, column: int, value: Any, cell: Any) -> Working:
        codes = self.read_row([value if at == column else None for at in range(len(self._parts))])[0]
        bins = (codes - self._grid.starts[:-1])[self._grid.columns == column].tolist()
        if not bins[0]:
            return MISSING
        found = list(zip(self._parts[column], bins, strict=True))
        if not found[0][0].gain:
            return Working(skipped=translatable("no part of the date tells the classes apart"))
        ratios = [fractions(part.observed[at - 1], part.expected[at - 1]) for part, at in found]
        return Working(
            list(map(_Factors, zip(*ratios, strict=True))),
            condition=f"({', '.join(date_range_text(part.binning, at, at) for part, at in found)})",
        )

    def tables(self, column: int) -> Iterator[tuple[Sequence[Any], Floats, Floats]]:
        for part in self._parts[column]:
            if part.gain:
                yield (
                    [date_range_text(part.binning, at + 1, at + 1) for at in range(len(part.counts))],
                    part.counts,
                    part.logs,
                )

    def profile(self, column: int) -> Profile:
        parts = self._parts[column]
        met = [(part, at) for part in parts for at, row in enumerate(part.counts) if row.any()]
        met = met or [(parts[0], 0)]
        labels = [date_range_text(part.binning, at + 1, at + 1) for part, at in met]
        return Profile(
            labels, np.array([part.observed[at] / part.expected[at] for part, at in met]), "factors"
        )

    def information(self, prior: Floats, classes: Ints) -> Floats:
        def of(part: _Part) -> float:
            counts = part.counts[:, classes]
            chances = counts / np.maximum(counts.sum(axis=0), 1e-300)
            return float(information_at(prior, chances, part.logs[:, classes]).sum())

        return np.minimum([sum(map(of, parts)) for parts in self._parts], -prior @ np.log(prior))
