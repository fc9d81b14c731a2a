"""Walking a tree in SQL, one step for each of its levels.

A row's place in a tree is one whole number. Below 0 it is a leaf: -1, -2 and so on. Otherwise its bytes
hold the node's test, from the lowest: LOW, SPAN, two for COLUMN, and then where its children are in the next
level.
"""

import numpy as np
from sqlglot import exp

from tallybayes.arrays import Array
from tallybayes.export.sql.steps import Steps, Value
from tallybayes.export.sql.syntax import Node, case, infix, integer
from tallybayes.kernels.grid import CHILD, COLUMN, DEPTH, LAST_TREE_BIN, LEAF, LOW, SPAN

_SPAN_BIT, _COLUMN_BIT, _CHILD_BIT = 8, 16, 32


def leaves_of(nodes: Array) -> Array:
    return np.asarray(nodes[:, LOW] == LEAF)


def leaf_number(steps: Steps, nodes: Array, bins: Value) -> Value:
    """Which of the tree's leaves a row falls in, from 0. `bins` is the row's bins, packed."""
    engine, nodes, is_leaf = steps.engine, nodes.astype(np.int64), leaves_of(nodes)
    level_starts = nodes[:, DEPTH].searchsorted(np.arange(nodes[-1, DEPTH] + 2))
    children = nodes[:, CHILD] - level_starts[nodes[:, DEPTH] + 1]
    spans = np.minimum(nodes[:, SPAN], LAST_TREE_BIN - nodes[:, LOW])
    tests = nodes[:, LOW] | spans << _SPAN_BIT | nodes[:, COLUMN] << _COLUMN_BIT | children << _CHILD_BIT
    root, *levels = np.split(np.where(is_leaf, -is_leaf.cumsum(), tests), level_starts[1:-1])

    place = steps.let("node", engine.look_up(root.tolist(), integer(0)))
    for level in levels:
        tested = engine.unpack(bins(), _field(place, _COLUMN_BIT, 0xFFFF))
        # Taken modulo 256, a bin under LOW comes out above any SPAN.
        above_low = infix(exp.BitwiseAnd, infix(exp.Sub, tested, place()), integer(0xFF))
        passes = case([(infix(exp.LTE, above_low, _field(place, _SPAN_BIT, 0xFF)), integer(1))], integer(0))
        child = engine.look_up(level.tolist(), infix(exp.Add, _shifted(place, _CHILD_BIT), passes))
        place = steps.let("node", case([(infix(exp.LT, place(), integer(0)), place())], child))
    return steps.let("leaf", infix(exp.Sub, integer(-1), place()))


def _shifted(place: Value, bits: int) -> Node:
    return infix(exp.BitwiseRightShift, place(), integer(bits))


def _field(place: Value, first_bit: int, mask: int) -> Node:
    return infix(exp.BitwiseAnd, _shifted(place, first_bit), integer(mask))
