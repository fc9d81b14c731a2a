"""Gauges for the statistics that count values: categories, bins and words."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any, Self

import numpy as np

from tallybayes.arrays import Floats, Ints
from tallybayes.drift.gauges import (
    FIRST_VALUE,
    LAST_RANGE,
    MISSING,
    UNSEEN,
    Gauge,
    Reading,
    summed,
    with_missing,
)
from tallybayes.drift.stability import shares
from tallybayes.explain.wording import value_text
from tallybayes.families.binned import range_text
from tallybayes.families.categorical import CategoricalEstimate
from tallybayes.families.date import Date, date_range_text
from tallybayes.families.text import WordEstimate
from tallybayes.kernels.cells import LARGEST
from tallybayes.kernels.dates import HOUR
from tallybayes.language import tr
from tallybayes.stats.bars import Bars
from tallybayes.stats.base import difference
from tallybayes.stats.cells import Cells
from tallybayes.stats.levels import Levels
from tallybayes.tables.batch import Batch
from tallybayes.tables.categories import NO_LEVEL
from tallybayes.tables.grid import RARE_BIN, DateCuts, Grid, cuts_between
from tallybayes.tables.known_categories import KnownCategories
from tallybayes.tables.labels import SpanLabels

# A category has a bin of its own from this share. The rarer ones are dealt into some pools, and not into
# one, so that a run on a few of them still shows.
_COMMON, _POOLS = 0.01, 10
_RANGES, _WORDS, _EXAMPLES, _HOURS_IN_BIN = 10, 50, 3, 2


def category_bins(columns: Ints, counts: Floats, keys: Ints) -> Ints:
    """The bin of each category, of any number of columns."""
    bins = FIRST_VALUE + keys % _POOLS
    common = np.flatnonzero(counts >= _COMMON * np.bincount(columns, counts)[columns].clip(1e-300))
    common = common[np.lexsort((keys[common], -counts[common], columns[common]))]
    bins[common] = FIRST_VALUE + _POOLS + _ranks_within(columns[common])
    return bins


def _deciles(columns: Ints, counts: Floats) -> Ints:
    """For ranges in order, column after column: the decile, from 0, that the middle of each lies in."""
    totals = np.bincount(columns, counts)
    middles = counts.cumsum() - counts / 2 - (totals.cumsum() - totals)[columns]
    return np.asarray(_RANGES * middles / totals[columns].clip(1e-300) + 1e-9, int).clip(0, _RANGES - 1)


def range_bins(columns: Ints, counts: Floats) -> Ints:
    """Their deciles, with each column's two ends kept apart."""
    bins = FIRST_VALUE + 1 + _deciles(columns, counts)
    bins[np.diff(columns, append=-1) != 0] = LAST_RANGE
    bins[np.diff(columns, prepend=-1) != 0] = FIRST_VALUE
    return bins


def _ranks_within(sorted_columns: Ints) -> Ints:
    return np.arange(len(sorted_columns)) - sorted_columns.searchsorted(sorted_columns)


def _category_labels(bins: Ints, values_at: Callable[[Ints], list[Any]]) -> dict[int, str]:
    common = np.flatnonzero(bins >= FIRST_VALUE + _POOLS)
    labels = dict(sorted(zip(bins[common].tolist(), map(value_text, values_at(common)), strict=True)))
    return labels | dict.fromkeys(range(FIRST_VALUE, FIRST_VALUE + _POOLS), tr("(rarer values)"))


def _singles(counts: Floats) -> Floats:
    return np.where(counts <= 1, counts, 0)


class CategoryGauge(Gauge):
    def __init__(self, estimate: CategoricalEstimate, rows: float) -> None:
        known = estimate.shape.binning
        assert isinstance(known, KnownCategories)
        self._known, categories = known, known.categories
        self._is_main = known.mains == np.arange(len(categories))
        columns, counts = categories.columns[1:], (np.einsum("lc->l", estimate.counts) * self._is_main)[1:]
        bins = category_bins(columns, counts, categories.table.keys[1:] >> 1)
        bins[categories.missing()[1:]] = MISSING
        self._bins = np.append(UNSEEN, bins)[known.mains]
        self._shape = known.width, int(self._bins.max()) + 1
        self.trained = with_missing(summed(columns, bins, counts, self._shape), rows)
        self.singles = summed(columns, bins, _singles(counts) * (bins != MISSING), self._shape)
        self.are_numbers = np.zeros(known.width, bool)

    def read(self, part: Batch, span: SpanLabels) -> Reading:
        levels = Levels.of(part, span, False, part.block_rows())
        met, counts, columns = levels.categories, levels.used()[1:, 0], levels.columns()
        codes = self._known.categories.find_all(met)[0][1:]
        strange = np.flatnonzero(codes == NO_LEVEL)
        strange = strange[np.argsort(-counts[strange], kind="stable")]
        examples: dict[int, list[Any]] = {}
        cells = zip(strange.tolist(), columns[strange].tolist(), met.values(strange + 1), strict=True)
        for at, column, value in cells:
            codes[at] = code = self._known.code_of(column, value)
            if code == NO_LEVEL and len(found := examples.setdefault(column, [])) < _EXAMPLES:
                found.append(value)
        sums = summed(columns, self._bins[codes], counts, self._shape)
        return Reading(with_missing(sums, span.class_weights[0]), examples)

    def labels(self, column: int) -> dict[int, str]:
        codes = np.flatnonzero(self._is_main & (self._known.categories.columns == column))
        return _category_labels(self._bins[codes], lambda at: self._known.categories.values(codes[at]))


class DateGauge(Gauge):
    """New dates are always later, and a day's rows share one month, so only the hour can tell of drift."""

    def __init__(self, family: Date, levels: Levels, width: int, rows: float) -> None:
        self._family, self.are_numbers = family, np.zeros(width, bool)
        self.trained = self._by_hour(levels, rows)

    def _by_hour(self, levels: Levels, rows: float) -> Floats:
        codes = 1 + np.flatnonzero(levels.columns() % 2)
        bins = FIRST_VALUE + np.array(levels.categories.values(codes), int) % 24 // _HOURS_IN_BIN
        shape = len(self.are_numbers), FIRST_VALUE + 24 // _HOURS_IN_BIN
        columns, counts = levels.categories.columns[codes] // 2, levels.counts[codes].sum(axis=1)
        return with_missing(summed(columns, bins, counts, shape), rows)

    def read(self, part: Batch, span: SpanLabels) -> Reading:
        return Reading(self._by_hour(self._family.count(part, span), span.class_weights[0]))

    def labels(self, column: int) -> dict[int, str]:
        starts = enumerate(range(0, 24, _HOURS_IN_BIN), FIRST_VALUE)
        return {at: f"{hour:02}:00-{hour + _HOURS_IN_BIN - 1:02}:59" for at, hour in starts}


class GridGauge(Gauge):
    """`counts` are those of the grid's cells. A column that has several tables is judged by one."""

    def __init__(self, grid: Grid, counts: Floats, width: int) -> None:
        self._grid, binnings = grid, grid.binnings
        is_hour = [isinstance(binning, DateCuts) and binning.part == HOUR for binning in binnings]
        order = np.argsort(np.logical_not(is_hour), kind="stable")
        self._tables = order[np.unique(grid.columns[order], return_index=True)[1]]
        self.are_numbers = np.array([isinstance(binnings[at], np.ndarray) for at in self._tables])
        self._are_categories = np.array([isinstance(binnings[at], tuple) for at in self._tables])
        self._columns = columns = np.repeat(np.arange(width), np.diff(grid.starts)[self._tables])
        places = _ranks_within(columns)
        self._cells = grid.starts[self._tables][columns] + places
        # Of dates, only the hour is compared; see `DateGauge`.
        bins, counts = np.where(places == 0, MISSING, FIRST_VALUE), counts[self._cells]
        ranges = (places > 0) & (self.are_numbers | np.take(is_hour, self._tables))[columns]
        bins[ranges] = range_bins(columns[ranges], counts[ranges])
        named = (places > RARE_BIN) & self._are_categories[columns]
        bins[named] = category_bins(columns[named], counts[named], places[named])
        bins[(places == RARE_BIN) & self._are_categories[columns]] = UNSEEN
        self._bins, self._shape = bins, (width, int(bins.max()) + 1)
        self.trained = summed(columns, bins, counts, self._shape)
        self.singles = summed(columns, bins, _singles(counts) * named, self._shape)
        # Rare values that were counted with the unseen ones stand for as many more.
        self.singles[:, FIRST_VALUE:] += shares(self.trained)[:, FIRST_VALUE:] * self.trained[:, [UNSEEN]]

    @classmethod
    def of_bars(cls, bars: Bars, rows: float) -> Self:
        """Over a histogram's deciles, and an empty range beyond either end of each column."""
        counts, is_last = np.einsum("bc->b", bars.counts), np.diff(bars.columns, append=-1) != 0
        is_first, deciles = np.roll(is_last, 1), _deciles(bars.columns, counts)
        low, high = bars.lowest, bars.highest
        above = cuts_between(high, np.roll(low, -1))
        below = np.roll(above, 1)
        # The end bars reach as far outward as inward, and a lone one by more than rounding.
        with np.errstate(over="ignore"):
            slack = np.maximum(1e-5 * np.abs(high), 1e-9)
            floors = (low - np.where(is_last, slack, above - low)).clip(-LARGEST)[is_first]
            above = np.where(
                is_last, (high + np.where(is_first, slack, high - below)).clip(None, LARGEST), above
            )
        ends = np.flatnonzero(is_last | (np.diff(deciles, append=0) != 0))
        # Each column has a floor, then the top of each decile. Before these come the cells of its blanks.
        firsts = bars.columns[ends].searchsorted(np.arange(bars.width + 1))
        cuts = np.insert(above[ends], firsts[:-1][bars.sizes > 0], np.nextafter(floors, -LARGEST))
        bounds = (firsts + np.append(0, (bars.sizes > 0).cumsum())).tolist()
        grid = Grid([cuts[start:stop] for start, stop in pairwise(bounds)])
        places = (
            grid.starts[bars.columns] + 2 + ends.searchsorted(np.arange(len(counts))) - firsts[bars.columns]
        )
        cells = np.bincount(places, counts, grid.starts[-1]).astype(float)
        cells[grid.starts[:-1]] = difference(np.array(rows), bars.totals.sum(axis=1)).clip(0)
        return cls(grid, cells, bars.width)

    def read(self, part: Batch, span: SpanLabels) -> Reading:
        counts = Cells.of(part, span, self._grid).regrouped(np.zeros(1, int)).counts[self._cells, 0]
        sums = summed(self._columns, self._bins, counts, self._shape)
        if not len(strange := np.flatnonzero(sums[:, UNSEEN])):
            return Reading(sums)
        first_rows = self._grid.reader(part)(span.start, min(span.stop, span.start + 100))
        is_unseen = first_rows == self._grid.starts[:-1] + RARE_BIN
        examples = {
            column: part.column(column).values(span.start + np.flatnonzero(is_unseen[:, table]))
            for column, table in zip(strange.tolist(), self._tables[strange].tolist(), strict=True)
        }
        return Reading(sums, {at: list(dict.fromkeys(found))[:_EXAMPLES] for at, found in examples.items()})

    def labels(self, column: int) -> dict[int, str]:
        binning, bins = self._grid.binnings[self._tables[column]], self._bins[self._columns == column]
        if isinstance(binning, tuple):
            return _category_labels(bins[2:], lambda found: [binning[at] for at in found])
        if isinstance(binning, DateCuts) and binning.part != HOUR:
            return {FIRST_VALUE: tr("any date")}
        text: Any = date_range_text if isinstance(binning, DateCuts) else range_text
        runs = {at: np.flatnonzero(bins == at) for at in np.unique(bins[1:]).tolist()}
        return {at: text(binning, run[0], run[-1]) for at, run in runs.items()}


class WordGauge(Gauge):
    """A bin for each of the commonest words. A document is unseen if none of its words is known."""

    def __init__(self, estimate: WordEstimate, documents: float, rows: float) -> None:
        self._reading, self._vocabulary = estimate.family, estimate.vocabulary
        words, _, counts = estimate.pairs()
        totals = np.bincount(words, counts, len(self._vocabulary)).astype(float)
        least = np.partition(totals, -_WORDS)[-_WORDS] if len(totals) > _WORDS else 0
        # The counts of rare words would be too high, for having been chosen as the highest.
        common = np.flatnonzero(totals >= max(least, 20))
        self._words = common[np.lexsort((self._vocabulary.keys[common], -totals[common]))][:_WORDS]
        self._places = np.full(len(totals), len(self._words), np.uint8)
        self._places[self._words] = np.arange(len(self._words))
        self.trained = self.binned(np.array([[rows - documents, 0, documents, *totals[self._words]]]))
        self.singles = self.trained * (_singles(totals).sum() / max(totals.sum(), 1e-300))
        self.singles[:, MISSING], self.are_numbers = 0, np.zeros(1, bool)

    def read(self, part: Batch, span: SpanLabels) -> Reading:
        read, sums = self._reading.ngram_reader(part), np.zeros(FIRST_VALUE + 1 + len(self._words))
        for start, stop, _, weights in span.blocks(part.block_rows()):
            ngrams = read(np.arange(start, stop))
            has_words = np.diff(ngrams.bounds) > 0
            places = self._places.take(self._vocabulary.find_runs(ngrams.keys, ngrams.bounds))
            n_known = np.diff(ngrams.bounds)
            sums[: FIRST_VALUE + 1] += np.bincount(has_words.astype(int) + (n_known > 0), weights, 3)
            hits = np.bincount(places, weights.repeat(n_known), len(self._words) + 1)
            sums[FIRST_VALUE + 1 :] += hits[:-1]
        return Reading(sums[None])

    def binned(self, sums: Floats) -> Floats:
        """The words of one document go together, so all of them count as no more rows than there are."""
        counts, documents, hits = sums.clip(0), sums[0, FIRST_VALUE], sums[0, FIRST_VALUE + 1 :].sum()
        counts[0, FIRST_VALUE + 1 :] *= documents / max(documents + hits, 1e-300)
        counts[0, FIRST_VALUE] *= documents / max(documents + hits, 1e-300)
        return counts

    def labels(self, column: int) -> dict[int, str]:
        words = dict(enumerate(self._vocabulary.words(self._words), FIRST_VALUE + 1))
        return words | {FIRST_VALUE: tr("(rarer words)")}
