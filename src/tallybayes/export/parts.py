"""A scorer as the few kinds of part that every export knows how to write."""

import datetime
from collections.abc import Sequence
from contextlib import suppress
from itertools import compress, pairwise
from typing import Any, NamedTuple

import numpy as np

from tallybayes.arrays import Array, Floats
from tallybayes.core.plan import Plan
from tallybayes.core.scorer import Scorer
from tallybayes.errors import TallyBayesError
from tallybayes.scorecard.kernels.cells import CHILD
from tallybayes.scorecard.layout import Pair, TablesAndTrees
from tallybayes.shapes import Linear, Lookup, Quadratic, RootBag, Shape
from tallybayes.tables.grid import Binning, DateCuts
from tallybayes.tables.valid_range import ValidRange
from tallybayes.tables.values import listed, quoted

# Counts are capped here, where their sums still fit a float.
LARGEST_COUNT = 1e280


class Curves(NamedTuple):
    """`peak - ((x - mean) * scale) ** 2`, each columns by classes. Values are first brought within
    `lowest` and `highest`, so that no score overflows."""

    positions: list[int]
    valid_range: ValidRange
    mean: Floats
    scale: Floats
    peak: Floats
    lowest: Floats
    highest: Floats


class Lines(NamedTuple):
    """`offset + slope * count`. With a `threshold`, a value counts 1 above it and 0 otherwise.

    If `by_root`, a row's counts are divided by the root of their sum.
    """

    positions: list[int]
    valid_range: ValidRange
    slope: Floats
    offset: Floats
    threshold: float | None
    by_root: bool = False


class ColumnTable(NamedTuple):
    """A row of `table` for each of a column's bins, which are numbered as in a `Grid`.

    The categories of one column are all strings or all floats.
    """

    position: int
    binning: Binning
    table: Floats

    @property
    def cuts(self) -> Floats:
        return np.asarray(self.binning.cuts if isinstance(self.binning, DateCuts) else self.binning)

    @property
    def reads_text(self) -> bool:
        return isinstance(self.binning, tuple) and any(isinstance(value, str) for value in self.binning[:1])


class PairTable(NamedTuple):
    """A row of `table` for each of the pair's cells."""

    pair: Pair
    table: Floats


class TreeTable(NamedTuple):
    """A row of `table` for each of the `nodes`, which `scorecard.kernels.cells` describes."""

    nodes: Array
    table: Floats

    def levels(self) -> list[slice]:
        ends = [0, 1]
        while ends[-1] < len(self.nodes):
            ends.append(ends[-1] + 2 * int(np.count_nonzero(self.nodes[ends[-2] : ends[-1], CHILD])))
        return [slice(*level) for level in pairwise(ends)]


class Tables(NamedTuple):
    """The pairs and trees read the bins of these columns. A row stops at a test of an `unknown` bin."""

    columns: list[ColumnTable]
    pairs: Sequence[PairTable] = ()
    trees: Sequence[TreeTable] = ()
    unknown: Sequence[range] = ()


Part = Curves | Lines | Tables


def parts_of(scorer: Scorer, form: str) -> list[Part]:
    """What the scorer adds to the log prior, less what is the same for every class."""
    plan = scorer.plan
    if texts := [name for group in plan.groups if group.family.reads_documents for name in plan.names(group)]:
        raise TallyBayesError(
            f"There is text in {listed(texts)}, which {form} cannot cut into words as tallybayes does. "
            f"Fit again with --family COLUMN=ignore (in Python, families={{{quoted(texts[0])}: 'ignore'}}), "
            "or score with tallybayes or tallybayes.spark.predict."
        )
    parts = [
        _part(plan, list(positions), estimate.over_columns(len(positions)))
        for (_, positions), estimate in zip(plan.groups, scorer.estimates, strict=True)
    ]
    return [part for part in parts if positions_of(part)]


def positions_of(part: Part) -> list[int]:
    return [column.position for column in part.columns] if isinstance(part, Tables) else part.positions


def _part(plan: Plan, positions: list[int], shape: Shape | RootBag) -> Part:
    if isinstance(shape, Quadratic):
        used = np.flatnonzero(~shape.alike)
        lowest, highest = shape.clipped(np.array([[-np.inf], [np.inf]]))
        parameters = (array[used] for array in (*shape.parts, lowest, highest))
        return Curves(np.take(positions, used).tolist(), shape.valid_range, *parameters)
    if isinstance(shape, Linear):
        offset = np.zeros_like(shape.slope) if shape.offset is None else shape.offset
        threshold = None if np.isnan(shape.rule.threshold) else shape.rule.threshold
        return Lines(positions, shape.valid_range, shape.slope, offset, threshold)
    if isinstance(shape, RootBag):
        known = np.take(positions, shape.columns).tolist()
        return Lines(
            known, shape.valid_range, shape.slope, np.zeros_like(shape.slope), threshold=0.0, by_root=True
        )
    assert isinstance(shape, Lookup)
    grid, table = shape.on_grid()
    read = zip(np.take(positions, grid.columns).tolist(), grid.binnings, strict=True)
    columns = [_column(plan, *column, table[grid.cells(at)]) for at, column in enumerate(read)]
    if not isinstance(shape, TablesAndTrees):
        return Tables(columns)
    layout = shape.layout
    pairs = [PairTable(pair, table[layout.cells(at)]) for at, pair in enumerate(layout.pairs, layout.n_axes)]
    trees = [
        TreeTable(tree, table[layout.cells(at)]) for at, tree in enumerate(layout.trees, layout.n_tables)
    ]
    return Tables(columns, pairs, trees, [range(*bins) for bins in layout.unknown.tolist()])


def _column(plan: Plan, position: int, binning: Binning, table: Floats) -> ColumnTable:
    if not isinstance(binning, tuple):
        return ColumnTable(position, binning, table)
    if not binning and plan.kind(position) not in ("number", "boolean"):
        # No cell matches the empty string, which is missing; it marks the column as one of text.
        return ColumnTable(position, ("",), table[[0, 1, 1]])
    name = plan.flat_names[position]
    rows: dict[Any, Floats] = {}
    keys = _keys(name, binning)
    if len(set(keys)) < len(keys) and any(
        (rows.setdefault(key, row) != row).any() for key, row in zip(keys, table[2:], strict=True)
    ):
        raise TallyBayesError(
            f"The column {name!r} has a category both as a number and as a string. "
            "A typed column cannot tell them apart, so give its cells one type and fit again."
        )
    return ColumnTable(position, keys, table)


def _keys(name: str, categories: Sequence[Any]) -> tuple[str, ...] | tuple[float, ...]:
    """Categories as floats if floats hold them exactly, and otherwise as they are spelled."""
    types = set(map(type, categories))
    if types == {str}:
        return tuple(categories)
    if all(issubclass(kind, int | float) for kind in types):
        with suppress(OverflowError):
            numbers = np.fromiter(categories, np.float64, len(categories))
            # From 2 ** 53 on, a float stands for several whole numbers.
            vast = compress(categories, (np.abs(numbers) >= 2**53).tolist())
            if all(isinstance(value, float) for value in vast):
                return tuple(numbers.tolist())
    for value in categories:
        if not (isinstance(value, str | int | float) or type(value) is datetime.date):
            raise TallyBayesError(
                f"The column {name!r} has the category {quoted(value)}, which other systems spell otherwise. "
                "Turn the column into strings and fit again."
            )
    return tuple(map(str, categories))
