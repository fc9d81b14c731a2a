"""Each kind of part as ONNX operators, in double precision, over all its columns at once."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from tallybayes.arrays import Floats, Ints
from tallybayes.export.aliases import aliases_of
from tallybayes.export.calendar import Operator, written_part
from tallybayes.export.onnx.graph import ML_DOMAIN, Graph, Tensor
from tallybayes.export.parts import LARGEST_COUNT, ColumnTable, Curves, Lines, Part, Tables, TreeTable
from tallybayes.scorecard.kernels.cells import AXIS, CHILD, HIGH, LAST_BIN, LOW
from tallybayes.scorecard.layout import Pair
from tallybayes.tables.grid import MISSING_BIN, RARE_BIN, DateCuts
from tallybayes.tables.valid_range import FINITE, ValidRange

# Terms times classes that a slice may hold for each row, unless its inputs or scores are larger already.
_SLICE_CELLS, _MOST_SLICES = 128, 100
# The seconds from 1970 to the years 1 and 10000, so that milliseconds are refused.
_MOMENTS = ValidRange(-62_135_596_800.0, 253_402_300_800.0)


class Terms:
    """`faults` gathers, for each row, how many of its cells tallybayes would refuse."""

    def __init__(
        self, graph: Graph, numbers: Callable[[Sequence[int]], Tensor], text: Callable[[int], Tensor]
    ) -> None:
        """`numbers` and `text` give the columns at some of the plan's positions."""
        self._graph, self._numbers, self._text = graph, numbers, text
        self.faults: list[Tensor] = []

    def of(self, part: Part) -> Iterator[Tensor]:
        """What the part adds to the scores, each rows by classes."""
        if isinstance(part, Curves):
            return self._curves(part)
        return self._lines(part) if isinstance(part, Lines) else self._tables(part)

    def _checked(self, positions: Sequence[int], valid_range: ValidRange) -> Tensor:
        op, values = self._graph, self._numbers(positions)
        is_bad = op("Or", op("Less", values, valid_range.lowest), op("Greater", values, valid_range.highest))
        self.faults.append(op("ReduceSum", op.doubles(is_bad), [1]))
        return values

    def _curves(self, part: Curves) -> Iterator[Tensor]:
        op, values = self._graph, self._checked(part.positions, part.valid_range)
        present = op.is_present(values)
        shares = op.doubles(present)
        yield op("MatMul", shares, part.peak)
        clipped = op("Min", op("Max", op("Where", present, values, 0.0), part.lowest), part.highest)
        # Rows by classes by columns, as runtimes are quickest along the last axis.
        clipped, shares, sums = op("Unsqueeze", clipped, [1]), op("Unsqueeze", shares, [1]), []
        for some in _slices(*part.mean.T.shape):
            distances = op(
                "Mul", op("Mul", op("Sub", clipped, part.mean.T[some]), part.scale.T[some]), shares
            )
            sums.append(op("ReduceSumSquare", distances, axes=[2], keepdims=0))
        yield op("Neg", op.side_by_side(sums))

    def _lines(self, part: Lines) -> Iterator[Tensor]:
        op, values = self._graph, self._checked(part.positions, part.valid_range)
        present = op.is_present(values)
        if part.threshold is None:
            counts = op("Min", op("Where", present, values, 0.0), LARGEST_COUNT)
        else:
            counts = op.doubles(op("Greater", values, part.threshold))
        if part.by_root:
            counts = op("Div", counts, op("Sqrt", op("Max", op("ReduceSum", counts, [1]), 1.0)))
        yield op("MatMul", counts, part.slope)
        if part.offset.any():
            yield op("MatMul", op.doubles(present), part.offset)

    def _tables(self, part: Tables) -> Iterator[Tensor]:
        op, bins = self._graph, self._bins(part.columns)
        yield from self._looked_up([column.table for column in part.columns], bins)
        if part.pairs:
            cells = op.side_by_side([self._pair_cell(pair, bins) for pair, _ in part.pairs])
            yield from self._looked_up([table for _, table in part.pairs], cells)
        if part.trees:
            firsts, ends = np.array([(some.start, some.stop) for some in part.unknown]).T
            is_unknown = op("And", op("Not", op("Less", bins, firsts)), op("Less", bins, ends))
            nodes = self._last_nodes(part.trees, op("Where", is_unknown, -1, op("Min", bins, LAST_BIN)))
            yield from self._looked_up([tree.table for tree in part.trees], nodes)

    def _pair_cell(self, pair: Pair, bins: Tensor) -> Tensor:
        op, steps = self._graph, (pair.sides[0] * pair.shape[1], pair.sides[1])
        places = (
            op("Gather", step, op.columns(bins, [axis])) for step, axis in zip(steps, pair.axes, strict=True)
        )
        cell = op("Add", *places)
        if pair.combinations is None:
            return cell
        listed = {"keys_int64s": pair.combinations.tolist(), "values_int64s": list(range(1, pair.size))}
        return op("LabelEncoder", cell, domain=ML_DOMAIN, default_int64=0, **listed)

    def _looked_up(self, tables: list[Floats], rows: Tensor) -> Iterator[Tensor]:
        op = self._graph
        table, codes = op.constant(np.concatenate(tables)), op("Add", rows, _starts(tables))
        for some in _slices(len(tables), tables[0].shape[1]):
            yield op("ReduceSum", op("Gather", table, op.columns(codes, some)), [1], keepdims=0)

    def _bins(self, columns: list[ColumnTable]) -> Tensor:
        """Rows by columns, numbered as in a `Grid`."""
        texts = [at for at, column in enumerate(columns) if column.reads_text]
        dates = [at for at, column in enumerate(columns) if isinstance(column.binning, DateCuts)]
        numbers = sorted(set(range(len(columns))) - {*texts, *dates})
        found = [self._text_bins(columns[at]) for at in texts]
        if dates:
            parts = self._graph.side_by_side([self._date_part(columns[at]) for at in dates])
            found.append(self._number_bins(parts, [columns[at] for at in dates]))
        if numbers:
            values = self._checked([columns[at].position for at in numbers], FINITE)
            found.append(self._number_bins(values, [columns[at] for at in numbers]))
        return self._graph.columns(self._graph.side_by_side(found), np.argsort(texts + dates + numbers))

    def _date_part(self, column: ColumnTable) -> Tensor:
        assert isinstance(column.binning, DateCuts)
        op = self._graph

        def write(operator: Operator, left: Tensor, right: Any) -> Tensor:
            name = {"+": "Add", "*": "Mul", "//": "Div"}[operator]
            result = op(name, left, right if isinstance(right, str) else float(right))
            return op("Floor", result) if operator == "//" else result

        seconds = op("Floor", self._checked([column.position], _MOMENTS))
        return str(written_part(seconds, column.binning.part, write))

    def _text_bins(self, column: ColumnTable) -> Tensor:
        assert isinstance(column.binning, tuple)
        bins = {key: at for at, key in enumerate(column.binning, RARE_BIN + 1)} | {"": MISSING_BIN}
        return self._graph(
            "LabelEncoder",
            self._text(column.position),
            domain=ML_DOMAIN,
            keys_strings=list(bins),
            values_int64s=list(bins.values()),
            default_int64=RARE_BIN,
        )

    def _number_bins(self, values: Tensor, columns: list[ColumnTable]) -> Tensor:
        """A binary search of all columns together. Each column's ranges end with an infinite bound."""
        op = self._graph
        bounds, bins = zip(*map(_ranges, columns), strict=True)
        starts, sizes = _starts(bounds), np.array([len(some) for some in bounds])
        all_bounds, ends = op.constant(np.concatenate(bounds)), op.constant(starts + sizes - 1)
        at = op.constant(starts)
        for power in reversed(range(max(1, int(sizes.max() - 1).bit_length()))):
            bound = op("Gather", all_bounds, op("Min", op("Add", at, 2**power - 1), ends))
            at = op("Add", at, op("Mul", op.integers(op("Less", bound, values)), 2**power))
        return op("Where", op.is_present(values), op("Gather", np.concatenate(bins), at), MISSING_BIN)

    def _last_nodes(self, trees: Sequence[TreeTable], bins: Tensor) -> Tensor:
        """Rows by trees. All descend together. A leaf leads back to itself, as does a test of a bin of -1."""
        op, roots = self._graph, _starts([tree.nodes for tree in trees])
        nodes = np.concatenate([tree.nodes for tree in trees]).astype(np.int64)
        is_test, offsets = nodes[:, CHILD] > 0, np.repeat(roots, [len(tree.nodes) for tree in trees])
        axis, low, high = map(
            op.constant, (nodes[:, AXIS], nodes[:, LOW], np.where(is_test, nodes[:, HIGH], -1))
        )
        child = op.constant(np.where(is_test, nodes[:, CHILD] + offsets, np.arange(len(nodes))))
        at = op("Add", op("Mul", op.columns(bins, [0]), 0), roots)
        for _ in range(max(len(tree.levels()) for tree in trees) - 1):
            tested = op("GatherElements", bins, op("Gather", axis, at), axis=1)
            is_under = op("Less", tested, op("Gather", low, at))
            is_over = op("Greater", tested, op("Gather", high, at))
            onward = op("Add", op("Gather", child, at), op.integers(op("Not", op("Or", is_under, is_over))))
            at = op("Where", op("Less", tested, 0), at, onward)
        return op("Sub", at, roots)


def _ranges(column: ColumnTable) -> tuple[Floats, Ints]:
    """The upper bound and the bin of each range of numbers. A category is a range that holds one float."""
    if not isinstance(column.binning, tuple):
        return np.append(column.cuts, np.inf), np.arange(len(column.binning) + 1) + 1
    aliases = aliases_of(column)
    keys, places = np.unique(np.array([*column.binning, *aliases], np.float64), return_index=True)
    bins = np.full(2 * len(keys) + 1, RARE_BIN)
    bins[1::2] = np.append(np.arange(len(column.binning)) + RARE_BIN + 1, [*aliases.values()])[places]
    return np.append(np.column_stack([np.nextafter(keys, -np.inf), keys]), np.inf), bins


def _starts(arrays: Sequence[Floats]) -> Ints:
    return np.cumsum([0, *map(len, arrays[:-1])])


def _slices(length: int, breadth: int) -> list[Ints]:
    """Cuts of one side of the terms by classes that each row gives rise to."""
    wanted = -(-length * breadth // max(_SLICE_CELLS, length, breadth))
    return np.array_split(np.arange(length), min(wanted, length, _MOST_SLICES))
