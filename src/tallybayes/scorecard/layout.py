"""Which tables and trees a scorecard has, and the cell of each that a row falls in.

An *axis* is one way to cut a column into bins, numbered as in a `Grid`. Each has a table of its own.
"""

import copy
from collections.abc import Callable, Sequence
from functools import cached_property
from math import prod
from typing import Any, NamedTuple

import numpy as np

from tallybayes.arrays import Array, Floats, Ints
from tallybayes.scorecard.kernels.cells import CHILD, NODE_FIELDS, find_pair_cells, find_tree_cells
from tallybayes.shapes import Lookup
from tallybayes.tables.batch import Batch
from tallybayes.tables.grid import Grid
from tallybayes.tables.key_table import KeyTable

_MIXER = np.int64(-7046029254386353131)


def mixed(keys: Ints) -> Ints:
    """As a `KeyTable` wants them. Keys that differ in no more than their top bit become one."""
    return np.asarray((2 * keys + 1) * _MIXER)


class Pair(NamedTuple):
    """A table on two `axes`. Each of the `sides` gives a place for every bin of one; cells run row by row.

    A pair of many-valued columns has cells for some `combinations` only, after one for all the others.
    """

    axes: tuple[int, ...]
    sides: tuple[Ints, ...]
    combinations: Ints | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(int(side[-1]) + 1 for side in self.sides)

    @property
    def size(self) -> int:
        return prod(self.shape) if self.combinations is None else 1 + len(self.combinations)


class Layout:
    """The axes' tables, the pairs, and then the trees, which have a cell per node. The cells of the `t`th
    have the codes from `starts[t]` on.

    `unknown[axis]` is the range of bins at which a row stops on its way down a tree.
    """

    def __init__(self, grid: Grid, pairs: Sequence[Pair], trees: Sequence[Array], unknown: Array) -> None:
        self.grid, self.pairs, self.trees, self.unknown = grid, pairs, trees, unknown
        self.n_axes, self.n_tables = len(grid.binnings), len(grid.binnings) + len(pairs)
        self.starts = np.cumsum([0, *np.diff(grid.starts), *(pair.size for pair in pairs), *map(len, trees)])
        self.first_node = int(self.starts[self.n_tables])
        self.nodes = np.concatenate([np.zeros((0, NODE_FIELDS), np.uint16), *trees])
        self.roots = self.starts[self.n_tables :] - self.first_node
        self._listed, steps = {}, []
        for index, pair in enumerate(pairs, self.n_axes):
            start = self.starts[index] if pair.combinations is None else 0
            steps += [start + pair.sides[0] * pair.shape[1], pair.sides[1]]
            if pair.combinations is not None:
                self._listed[index] = KeyTable(mixed(np.append(-1, pair.combinations)))
        axes = np.array([axis for pair in pairs for axis in pair.axes], np.int64)
        firsts = np.cumsum([0, *map(len, steps)])[:-1] - grid.starts[axes]
        self._sides = np.stack([axes, firsts], axis=1).reshape(-1, 4)
        self._steps = np.concatenate([np.zeros(0, int), *steps]).astype(np.int32)

    def stopping_at(self, unknown: Array) -> Layout:
        other = copy.copy(self)
        other.unknown = unknown
        return other

    def cells(self, index: int) -> slice:
        return slice(int(self.starts[index]), int(self.starts[index + 1]))

    @cached_property
    def parents(self) -> Ints:
        """Of all the `nodes`. A root is its own."""
        return parents_of(self.nodes, self.roots)

    def reader(self, batch: Batch) -> Callable[[int, int], Ints]:
        """A function, for one thread, from a range of rows to their codes: rows by tables and trees."""
        read = self.grid.reader(batch)
        return lambda start, stop: self._codes(read(start, stop))

    def read_row(self, values: Sequence[Any]) -> Ints:
        return self._codes(self.grid.read_row(values))

    def _codes(self, bins: Ints) -> Ints:
        if len(self.starts) == self.n_axes + 1:
            return bins
        codes = np.empty((len(bins), len(self.starts) - 1), np.int32)
        find_pair_cells(bins, self._sides, self._steps, codes)
        for index, known in self._listed.items():
            codes[:, index] = known.find(mixed(codes[:, index].astype(np.int64)))[0] + self.starts[index]
        if self.trees:
            room = np.empty((bins.shape[1] + 1, min(len(bins), 1024)), np.uint8)
            find_tree_cells(
                bins, self.grid.starts, self.unknown, self.nodes, self.roots, self.first_node, room, codes
            )
        return codes


def run_starts(grid: Grid, entries: Floats) -> Ints:
    """The codes at which the axes' own tables begin a cell: neighbouring ranges that say the same are one."""
    entries = entries[: grid.starts[-1]]
    is_first = np.repeat([isinstance(binning, tuple) for binning in grid.binnings], np.diff(grid.starts))
    is_first[1:] |= (entries[1:] != entries[:-1]).any(axis=1)
    is_first[grid.starts[:-1]] = is_first[grid.starts[:-1] + 1] = True
    return np.flatnonzero(is_first)


def parents_of(nodes: Array, roots: Ints) -> Ints:
    parents, tests = np.arange(len(nodes)), np.flatnonzero(nodes[:, CHILD])
    children = nodes[tests, CHILD] + np.repeat(roots[:-1], np.diff(roots))[tests]
    parents[children] = parents[children + 1] = tests
    return parents


class TablesAndTrees(Lookup):
    """A lookup whose terms are the `telling` tables, which say something, and then all the trees together."""

    def __init__(self, layout: Layout, table: Floats) -> None:
        super().__init__(layout.grid, table)
        self.layout = layout

    @cached_property
    def telling(self) -> Ints:
        differs = (self.table != self.table[:, :1])[: self.layout.first_node].any(axis=1)
        return np.flatnonzero(np.logical_or.reduceat(differs, self.layout.starts[: self.layout.n_tables]))

    def terms(self, block: Ints) -> Floats:
        terms = self.table.take(block.take(self.telling, axis=1), axis=0)
        if not self.layout.trees:
            return terms
        sums = np.zeros((len(block), self._table.shape[1]))
        self.add(np.ascontiguousarray(block[:, self.layout.n_tables :]), sums)
        return np.concatenate([terms, sums[:, None, : terms.shape[2]]], axis=1)
