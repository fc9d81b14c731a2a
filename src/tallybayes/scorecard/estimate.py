"""A scorecard at one moment: the tables that score, and how to read them."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from tallybayes.arrays import Array, Floats, Ints
from tallybayes.families.base import Estimate, Profile
from tallybayes.families.working import MISSING, Working, never_seen
from tallybayes.kernels.scoring import add_lookup
from tallybayes.language import tr, tr_n, translatable
from tallybayes.scorecard.kernels.cells import AXIS, CHILD, HIGH, LAST_BIN, LOW, credit_tests
from tallybayes.scorecard.layout import TablesAndTrees, run_starts
from tallybayes.scorecard.shares import as_log_ratios
from tallybayes.scorecard.wording import bins_text, family_name_of, part_name
from tallybayes.shapes import in_lanes
from tallybayes.tables.batch import Batch
from tallybayes.tables.grid import MISSING_BIN, RARE_BIN, DateCuts, bin_count

TREES, PAIR = translatable("trees"), translatable("pair")
# A curve with gaps in it would mislead, so this many of its ranges are always shown.
_MOST_RANGES = 60
_MOST_CREDITS = 2**21


class Side(NamedTuple):
    """One side of a table: the first bin of each of its places on an axis."""

    axis: int
    firsts: Ints
    is_ordered: bool


class TableView(NamedTuple):
    """The cells of one table that rows can fall in. `places` has a line for each of its `sides`, with -1 for
    the cell of all other combinations; the rest is cells by classes."""

    sides: list[Side]
    places: Ints
    entries: Floats
    counts: Floats


class ScorecardEstimate(Estimate):
    """Its terms, which methods take by number, are those of its shape."""

    shape: TablesAndTrees

    def __init__(self, shape: TablesAndTrees, counts: Floats, unknown: Array) -> None:
        self._unknown = unknown
        self.shape, self.layout, self.grid, self.counts = shape, shape.layout, shape.layout.grid, counts

    def reader(self, batch: Batch) -> Callable[[int, int], Ints]:
        return self.layout.reader(batch)

    def read_row(self, values: Sequence[Any]) -> Ints:
        return self.layout.read_row(values)

    @cached_property
    def term_axes(self) -> list[tuple[int, ...]]:
        """The trees' term has none."""
        layout = self.layout
        axes = [*((axis,) for axis in range(layout.n_axes)), *(pair.axes for pair in layout.pairs)]
        return [axes[table] for table in self.shape.telling] + [()] * bool(layout.trees)

    def term_columns(self, term: int) -> list[int]:
        return [int(self.grid.columns[axis]) for axis in self.term_axes[term]]

    def axis_names(self, column_names: Sequence[str]) -> list[str]:
        names, n_axes = [], np.bincount(self.grid.columns)
        for column, binning in zip(self.grid.columns.tolist(), self.grid.binnings, strict=True):
            is_code = isinstance(binning, tuple) and n_axes[column] > 1
            remark = part_name(binning.part) if isinstance(binning, DateCuts) else tr("code") * bool(is_code)
            names.append(column_names[column] + f" ({remark})" * bool(remark))
        return names

    def term_names(self, column_names: Sequence[str]) -> list[str]:
        names = self.axis_names(column_names)
        trees = tr(TREES) if tr(TREES) not in column_names else f"({tr(TREES)})"
        return [" & ".join(names[axis] for axis in axes) or trees for axes in self.term_axes]

    @cached_property
    def _run_starts(self) -> Ints:
        return run_starts(self.grid, self.shape.table)

    def _sides(self, term: int) -> list[Side]:
        table, axes = self.shape.telling[term], self.term_axes[term]
        if len(axes) == 1:
            runs = slice(*self._run_starts.searchsorted(self.grid.starts[table : table + 2]))
            firsts = [self._run_starts[runs] - self.grid.starts[table]]
        else:
            sides = self.layout.pairs[table - self.layout.n_axes].sides
            firsts = [np.flatnonzero(np.diff(side, prepend=-1)) for side in sides]
        return [
            Side(axis, some, not isinstance(self.grid.binnings[axis], tuple))
            for axis, some in zip(axes, firsts, strict=True)
        ]

    def view(self, term: int) -> TableView:
        """Without the cells that are no evidence and have no rows."""
        table, sides = self.shape.telling[term], self._sides(term)
        entries, counts = (cells[self.layout.cells(table)] for cells in (self.shape.table, self.counts))
        if len(sides) == 1:
            entries, counts = entries[sides[0].firsts], np.add.reduceat(counts, sides[0].firsts)
            places = np.arange(len(entries))[None]
        else:
            pair = self.layout.pairs[table - self.layout.n_axes]
            cells = np.arange(pair.size) if pair.combinations is None else np.append(-1, pair.combinations)
            places = np.where(cells < 0, -1, np.divmod(cells, pair.shape[1]))
        kept = counts.any(axis=1) | (entries != entries[:, :1]).any(axis=1)
        return TableView(sides, places[:, kept], entries[kept], counts[kept])

    def place_text(self, side: Side, place: int) -> str:
        binning = self.grid.binnings[side.axis]
        end = side.firsts[place + 1] if place + 1 < len(side.firsts) else bin_count(binning)
        return tr("(other)") if place < 0 else bins_text(binning, int(side.firsts[place]), int(end) - 1)

    def cell_texts(self, sides: Sequence[Side], places: Ints) -> list[str]:
        return [" & ".join(map(self.place_text, sides, cell, strict=True)) for cell in places.T.tolist()]

    def working(self, column: int, value: Any, cell: Any) -> Working:
        """Of the term `column`, for a row whose codes are in `cell`. Its factor is the entry itself."""
        if not self.term_axes[column]:
            return Working(condition=tr_n("{n:,} tree", "{n:,} trees", len(self.layout.trees)))
        texts, sides = [], self._sides(column)
        for side in sides:
            found, binning = cell[side.axis] - self.grid.starts[side.axis], self.grid.binnings[side.axis]
            first_unknown, end = self._unknown[side.axis]
            if first_unknown <= found < end:
                if found == MISSING_BIN:
                    return MISSING
                assert isinstance(binning, tuple)
                return never_seen(binning)._replace(**{"known": ""} if len(sides) > 1 else {})
            # A column's own line shows its value, which needs no more words if it has a cell to itself.
            if len(sides) > 1 or (found != MISSING_BIN and (side.is_ordered or found == RARE_BIN)):
                texts.append(self.place_text(side, int(side.firsts.searchsorted(found, "right")) - 1))
        text = " & ".join(texts)
        if len(sides) == 1 and text and isinstance(binning, DateCuts):
            text = f"({text})"
        elif len(sides) == 1 and text.endswith("]"):
            low, high = text[1:-1].split(", ")
            text = tr("in ({low}, {high}]", low=low, high=high)
        return Working(condition=text)

    def strongest_cells(self, term: int, most: int) -> tuple[Profile, int]:
        """A term's factors, and how many cells that leaves out. The trees have too many leaves to show."""
        if not self.term_axes[term]:
            return Profile([], self.counts[:0], "factors"), int(
                np.count_nonzero(self.layout.nodes[:, CHILD] == 0)
            )
        sides, places, entries, counts = self.view(term)
        most = max(most, _MOST_RANGES) if len(sides) == 1 and sides[0].is_ordered else most
        kept = np.sort(np.argsort(-counts.sum(axis=1) * np.ptp(entries, axis=1) ** 2, kind="stable")[:most])
        factors = np.exp(entries[kept].clip(-700, 700))
        return Profile(self.cell_texts(sides, places[:, kept]), factors, "factors"), len(entries) - len(kept)

    def leaves(self, column_names: Sequence[str]) -> Iterator[tuple[str, int]]:
        """Each leaf's rule and code."""
        names, layout = self.axis_names(column_names), self.layout
        for number, (tree, first) in enumerate(
            zip(layout.trees, layout.starts[layout.n_tables :], strict=False), 1
        ):
            rules: list[list[str]] = [[] for _ in tree]
            for node, test in enumerate(tree.tolist()):
                if child := test[CHILD]:
                    passing = f"{names[test[AXIS]]}: {self._range_text(test[AXIS], test[LOW], test[HIGH])}"
                    rules[child : child + 2] = (
                        [*rules[node], f"not [{passing}]"],
                        [*rules[node], f"[{passing}]"],
                    )
                else:
                    yield f"{number}: {' & '.join(rules[node])}", int(first) + node

    def _range_text(self, axis: int, low: int, high: int) -> str:
        binning = self.grid.binnings[axis]
        high = bin_count(binning) - 1 if high == LAST_BIN else min(high, bin_count(binning) - 1)
        if isinstance(binning, tuple):
            bins = range(low, high + 1)
            return " | ".join([*(bins_text(binning, at, at) for at in bins[:3]), *["…"] * (len(bins) > 3)])
        has_gaps = low == MISSING_BIN and (self.layout.unknown[axis, 0] > MISSING_BIN or high == MISSING_BIN)
        ranges = [bins_text(binning, max(low, 1), high)] * (high > MISSING_BIN)
        return " | ".join([*ranges, *[bins_text(binning, 0, 0)] * bool(has_gaps)])

    def information(self, prior: Floats, classes: Ints) -> Floats:
        """How far each term alone moves the prior, as a mean Kullback-Leibler divergence. For a table of
        likelihood ratios, that is its mutual information with the class."""
        totals = self.counts[self.grid.cells(0)].sum(axis=0)[classes]
        shares = self.counts[:, classes] / np.maximum(totals, 1e-300) @ prior
        logs = as_log_ratios(self.shape.table[:, classes], prior)
        by_table = np.add.reduceat(shares * ((np.exp(logs) * logs) @ prior), self.layout.starts[:-1])
        # Trees are taken to agree, so that their sizes add up.
        of_trees = np.sqrt(by_table[self.layout.n_tables :].clip(0)).sum() ** 2
        return np.append(by_table[self.shape.telling], [of_trees] * bool(self.layout.trees))

    def family_name(self, term: int) -> str:
        match [self.grid.binnings[axis] for axis in self.term_axes[term]]:
            case []:
                return TREES
            case [binning]:
                return family_name_of(binning)
        return PAIR

    def margins_by_column(self, block: Ints, margins: Floats, favoured: Ints, rival: Ints) -> Floats:
        """From each term's `margins` for one class over another. A pair's is halved, and each test on a
        row's way down a tree is credited to its column."""
        shared, layout = np.zeros((self.grid.columns[-1] + 1, len(block))), self.layout
        for term, margin in enumerate(margins.T):
            for column in (columns := self.term_columns(term)):
                shared[column] += margin / len(columns)
        shared = np.ascontiguousarray(shared.T)
        if not layout.trees:
            return shared
        stops = block[:, layout.n_tables :] - np.int32(layout.first_node)
        if self._credits_by_node is None:
            return shared + self._credits(stops, favoured, rival)
        sums = np.zeros((len(block), self._credits_by_node.shape[1]))
        add_lookup(np.ascontiguousarray(stops), self._credits_by_node, sums)
        return np.asarray(shared + (favoured - rival)[:, None] * sums[:, : shared.shape[1]])

    def _credits(self, stops: Ints, favoured: Ints, rival: Ints) -> Floats:
        """Rows by columns, from the nodes where the rows stop."""
        layout, margins = self.layout, np.zeros((len(stops), self.grid.columns[-1] + 1))
        one, other = (np.ascontiguousarray(side, np.int64) for side in (favoured, rival))
        trees = layout.parents, self.grid.columns[layout.nodes[:, AXIS]], self._node_entries
        credit_tests(np.ascontiguousarray(stops, np.int32), *trees, one, other, margins)
        return margins

    @cached_property
    def _credits_by_node(self) -> Floats | None:
        """Two classes have one contest, so each node's credits can be worked out once, if they are few."""
        n_nodes = len(self.layout.nodes)
        if self.counts.shape[1] != 2 or n_nodes * self.grid.columns[-1] > _MOST_CREDITS:
            return None
        return in_lanes(
            self._credits(np.arange(n_nodes)[:, None], np.ones(n_nodes, int), np.zeros(n_nodes, int))
        )

    @cached_property
    def _node_entries(self) -> Floats:
        return np.ascontiguousarray(self.shape.table[self.layout.first_node :])
