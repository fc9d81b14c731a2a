"""The family that holds a tuned model's tables and trees."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, get_args

import numpy as np

from tallybayes import checks
from tallybayes.arrays import Array, Floats, Ints
from tallybayes.families.base import Smoothing
from tallybayes.families.binned import check_cuts
from tallybayes.kernels.dates import HOUR
from tallybayes.language import tr, tr_n
from tallybayes.scorecard.estimate import ScorecardEstimate
from tallybayes.scorecard.kernels.cells import (
    AXIS,
    CHILD,
    HIGH,
    LAST_BIN,
    LOW,
    NODE_FIELDS,
    TESTED_CATEGORIES,
)
from tallybayes.scorecard.layout import Layout, Pair, TablesAndTrees, run_starts
from tallybayes.scorecard.learned import LearnedFamily, Watched, by_class
from tallybayes.scorecard.shares import log_ratios, shrunk_shares, smoothed_prior
from tallybayes.scorecard.wording import family_name_of, part_name
from tallybayes.stats.cells import Cells
from tallybayes.tables.batch import Batch
from tallybayes.tables.dates import DateOrder
from tallybayes.tables.grid import MISSING_BIN, RARE_BIN, DateCuts, Grid
from tallybayes.tables.labels import SpanLabels
from tallybayes.tables.values import category

# Otherwise the first row of a class in a cell would move its entry far. Saved models are scored with it.
_LEAST_RATIO = 0.2


@dataclass(frozen=True, eq=False, repr=False)
class Tables(LearnedFamily):
    """What a `Layout` is made of. Axis `a` cuts the column `columns[a]`, or the part of it in `dates[a]`, by
    `binnings[a]`. Subclasses say what the entries are."""

    stats_type = Cells
    reads_numbers = False

    columns: tuple[int, ...]
    dates: tuple[tuple[int, DateOrder] | None, ...]
    binnings: tuple[Any, ...]
    pairs: tuple[tuple[Any, ...], ...]
    trees: tuple[Array, ...]

    @abstractmethod
    def entries_for(self, counts: Floats, classes: Sequence[Any]) -> Floats:
        """Cells by classes, from the `counts` of observations."""

    @abstractmethod
    def unknown_bins(self, counts: Floats) -> tuple[Array, Array]:
        """For each axis, the range of bins that are no evidence, and the range that stops a row in a tree."""

    @cached_property
    def grid(self) -> Grid:
        axes = zip(self.binnings, self.dates, strict=True)
        binnings = [DateCuts(date[0], binning, date[1]) if date else binning for binning, date in axes]
        return Grid(binnings, columns=self.columns)

    @cached_property
    def layout(self) -> Layout:
        """The one to count by, in which every row goes on to a leaf."""
        pairs = [Pair(*pair) for pair in self.pairs]
        return Layout(self.grid, pairs, self.trees, np.zeros((len(self.binnings), 2), np.uint16))

    def _empty_bins(self, counts: Floats) -> Array:
        """For each axis, the range of its bins for gaps and for other categories that have no rows."""
        starts = self.grid.starts[:-1]
        is_ordered = [not isinstance(binning, tuple) for binning in self.binnings]
        has_others = counts[starts + RARE_BIN].any(axis=1) | is_ordered
        return np.stack([counts[starts + MISSING_BIN].any(axis=1), 2 - has_others], axis=1).astype(np.uint16)

    def column_families(self, width: int) -> list[str]:
        names = [""] * width
        for column, binning in zip(self.columns, self.grid.binnings, strict=True):
            names[column] = names[column] or family_name_of(binning)
        return names

    def columns_with(self, stats: Cells, text: str) -> list[int]:
        axes = zip(self.columns, self.binnings, strict=True)
        return [column for column, binning in axes if isinstance(binning, tuple) and text in binning]

    def remarks(self, stats: Cells, width: int) -> list[str]:
        said: list[list[str]] = [[] for _ in range(width)]
        for column, binning in zip(self.columns, self.grid.binnings, strict=True):
            if isinstance(binning, DateCuts):
                said[column].append(part_name(binning.part))
            elif isinstance(binning, tuple):
                said[column].append(tr_n("{n:,} value", "{n:,} values", len(binning)))
            else:
                said[column].append(tr("ranges"))
        paired = np.bincount(
            [self.columns[axis] for axes, *_ in self.pairs for axis in axes], minlength=width
        )
        return [
            tr(", ").join(some) + tr_n("; in {n} pair", "; in {n} pairs", n) * (n > 0)
            for some, n in zip(said, paired.tolist(), strict=True)
        ]

    def effort(self, batch: Batch) -> int:
        return batch.n_rows * (3 * len(self.binnings) + len(self.pairs) + 2 * len(self.trees))

    def count(self, batch: Batch, labels: SpanLabels) -> Cells:
        return Cells.of(batch, labels, self.layout)

    def estimate(
        self, stats: Cells, width: int, smoothing: Smoothing, classes: Sequence[Any]
    ) -> ScorecardEstimate:
        counts = stats.counts.copy()
        unknown, stops = self.unknown_bins(counts)
        entries = self.entries_for(counts / smoothing.unit, classes)
        return ScorecardEstimate(TablesAndTrees(self.layout.stopping_at(stops), entries), counts, unknown)

    def check(self, width: int) -> None:
        checks.each([self.columns, self.dates, self.binnings, self.pairs, self.trees], tuple)
        checks.that(set(map(type, self.columns)) == {int}, "whole columns")
        checks.that(list(dict.fromkeys(self.columns)) == list(range(width)), "an axis for each column")
        checks.ascending(np.array(self.columns))
        for binning, date, _ in zip(self.binnings, self.dates, self.columns, strict=True):
            if date is None and isinstance(binning, tuple):
                checks.distinct([None, *map(category, binning)])
            else:
                check_cuts(binning)
            if date is not None:
                part, order = date
                checks.that(
                    type(part) is int and 0 <= part <= HOUR and order in get_args(DateOrder), "a part"
                )
                checks.that(np.abs(binning) < 1e12, "cuts within the calendar")
        for pair in self.pairs:
            self._check_pair(Pair(*pair))
        for tree in self.trees:
            check_tree(tree, len(self.binnings))

    def _check_pair(self, pair: Pair) -> None:
        checks.that(list(map(type, pair.axes)) == [int, int], "two axes")
        for axis, side in zip(pair.axes, pair.sides, strict=True):
            checks.number(axis, 0, len(self.binnings) - 1)
            checks.array(side, np.int64, len(self.binnings[axis]) + 2)
            steps = np.diff(side, prepend=-1)
            may_join = not isinstance(self.binnings[axis], tuple) and np.arange(len(side)) > 1
            checks.that((steps == 1) | ((steps == 0) & may_join), "places that run on")
        checks.number(pair.shape[0] * pair.shape[1], high=2**30 if pair.combinations is not None else 2**16)
        if pair.combinations is not None:
            checks.indices(pair.combinations, np.int64, None, into=pair.shape[0] * pair.shape[1])
            checks.distinct(pair.combinations)

    def check_stats(self, stats: Cells, n_classes: int, width: int) -> None:
        stats.check(n_classes, self.layout.starts[-1])


def check_tree(tree: Any, n_axes: int) -> None:
    """See `kernels.cells`. Each node has one parent, which comes before it."""
    checks.array(tree, np.uint16, None, NODE_FIELDS)
    checks.number(len(tree), 1, 2**15)
    checks.that((tree[:, AXIS] < n_axes) & (tree[:, LOW] <= tree[:, HIGH]), "tests of a range on an axis")
    checks.that(tree[:, HIGH] <= LAST_BIN, "bins that trees tell apart")
    tests = np.flatnonzero(tree[:, CHILD])
    checks.that(np.array_equal(tree[tests, CHILD], np.arange(1, len(tree), 2)), "nodes level by level")
    checks.that(len(tree) % 2 and (tree[tests, CHILD] > tests).all(), "children after their parent")


@dataclass(frozen=True, eq=False, repr=False)
class Scorecard(Tables):
    """`entries` were fitted to rows that had these `counts` in the tables; both are cells by `labels`.

    As the counts move on, each axis's table follows their own log ratios, as far as it did in the fit.
    """

    name = "scorecard"

    # Whether each axis was held to rise (1) or fall (-1).
    directions: tuple[int, ...]
    labels: tuple[Any, ...]
    entries: Floats
    counts: Floats

    def unknown_bins(self, counts: Floats) -> tuple[Array, Array]:
        unknown = self._empty_bins(self.counts)
        stops = unknown.copy()
        # Among many categories a new one is like the rarer ones, which fail every test.
        stops[np.diff(self.grid.starts) > 2 * TESTED_CATEGORIES, 1] = RARE_BIN
        return unknown, stops

    def entries_for(self, counts: Floats, classes: Sequence[Any]) -> Floats:
        entries, n_bins = by_class(self.entries, self.labels, classes), self.grid.starts[-1]
        then = self.counts[:n_bins]
        if tuple(classes) == self.labels and (abs(counts[:n_bins] - then) <= 1e-9 * then).all():
            return entries
        firsts, rates, ratios, fitted = self._followers
        prior = smoothed_prior(counts[self.grid.cells(0)].sum(axis=0))
        now = _held_ratios(
            np.add.reduceat(counts[:n_bins], firsts), by_class(ratios, self.labels, classes), prior
        )
        changes = rates[:, None] * (now - by_class(fitted, self.labels, classes))
        entries[:n_bins] += np.repeat(changes, np.diff(firsts, append=n_bins), axis=0)
        return entries

    @cached_property
    def _followers(self) -> tuple[Ints, Floats, Floats, Floats]:
        """The first bin of each run that has one entry, the rate at which it follows the counts, and the
        runs' log ratios in the fit: alone, and as `_held_ratios`."""
        firsts = run_starts(self.grid, self.entries)
        counts, entries = np.add.reduceat(self.counts[: self.grid.starts[-1]], firsts), self.entries[firsts]
        prior, rows = smoothed_prior(self.counts[self.grid.cells(0)].sum(axis=0)), counts.sum(axis=1)
        ratios, axes = (
            log_ratios(shrunk_shares(counts, prior), prior),
            self.grid.starts.searchsorted(firsts, "right") - 1,
        )
        fitted = _held_ratios(counts, ratios, prior)
        centred = fitted - (fitted @ prior)[:, None]
        slopes, squares = (
            np.bincount(axes, rows * ((centred * other) @ prior)) for other in (entries, centred)
        )
        rates = (slopes / (squares + 1e-9)).clip(0, 1) * (np.array(self.directions) == 0)
        return firsts, rates[axes] * (rows > 0), ratios, fitted

    def watched(self, stats: Cells, names: Sequence[str]) -> Watched:
        layout = self.layout
        axes = [*([axis] for axis in range(layout.n_axes)), *(pair.axes for pair in layout.pairs)]
        titles = [" & ".join(names[self.columns[axis]] for axis in some) for some in axes]
        return Watched(
            titles,
            layout.starts[: layout.n_tables],
            self.labels,
            self.counts,
            stats.counts[: layout.first_node],
        )

    def check(self, width: int) -> None:
        super().check(width)
        checks.each([self.directions, self.labels], tuple)
        checks.that(
            len(self.directions) == len(self.binnings) and {*self.directions} <= {-1, 0, 1}, "directions"
        )
        checks.distinct(self.labels)
        checks.number(len(self.labels), 2)
        checks.weights(self.entries, self.layout.starts[-1], len(self.labels))
        checks.array(self.counts, np.float64, self.layout.first_node, len(self.labels), low=0, high=1e100)


def _held_ratios(counts: Floats, earlier_ratios: Floats, prior: Floats) -> Floats:
    """The counts' log ratios, which stay near the earlier ones where rows are few."""
    toward = np.exp(earlier_ratios) * prior
    return log_ratios(shrunk_shares(counts, toward / toward.sum(axis=1, keepdims=True)), prior, _LEAST_RATIO)
