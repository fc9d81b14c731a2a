"""Small tables spelled out as CASE, so that a person can read a scorecard in its query."""

from collections.abc import Callable, Sequence

import numpy as np
from sqlglot import exp

from tallybayes.arrays import Floats, Ints
from tallybayes.export.parts import ColumnTable
from tallybayes.export.sql.engines import Engine
from tallybayes.export.sql.steps import Value
from tallybayes.export.sql.syntax import Node, case, infix, number
from tallybayes.tables.grid import MISSING_BIN, RARE_BIN

# Rounding hundreds of entries so far moves no score by 1e-9.
_DECIMALS = 11


def column_case(engine: Engine, column: ColumnTable, value: Value, entries: Floats) -> Node:
    """`entries` has one for each of the column's bins."""
    entries = entries.round(_DECIMALS) + 0.0
    return _by_bin(engine, column, value, entries, lambda at: number(entries[at]))


def pair_case(
    engine: Engine,
    columns: Sequence[ColumnTable],
    values: Sequence[Value],
    sides: Sequence[Ints],
    entries: Floats,
) -> Node:
    """`entries` has a row for each place on the first of the `sides`."""

    def row(at: int) -> Node:
        return column_case(engine, columns[1], values[1], entries[sides[0][at], sides[1]])

    return _by_bin(engine, columns[0], values[0], sides[0], row)


def _by_bin(
    engine: Engine, column: ColumnTable, value: Value, marks: Floats | Ints, result: Callable[[int], Node]
) -> Node:
    """Bins that have the same one of the `marks` have the same `result`."""
    branches: list[tuple[Node, Node]] = [(exp.Is(this=value(), expression=exp.Null()), result(MISSING_BIN))]
    if isinstance(column.binning, tuple):
        for at, key in enumerate(column.binning, RARE_BIN + 1):
            if marks[at] != marks[RARE_BIN]:
                branches.append((infix(exp.EQ, value(), engine.constant(key)), result(at)))
        otherwise = RARE_BIN
    else:
        for at in (np.flatnonzero(marks[1:-1] != marks[2:]) + 1).tolist():
            branches.append((infix(exp.LTE, value(), number(column.cuts[at - 1])), result(at)))
        otherwise = len(marks) - 1
    # NULL passes no other test.
    return case(branches[int(marks[MISSING_BIN] == marks[otherwise]) :], result(otherwise))
