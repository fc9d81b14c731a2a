"""Walking a tree in SQL, one step for each of its levels.

A row's place in a tree is one whole number. Below 0 it has stopped: at node 0 if it is -1, and so on.
Otherwise its bytes hold the node's test, from the lowest: LOW, HIGH, two for AXIS, two for where its
children are in the next level, and then the node's own number.
"""

import numpy as np
from sqlglot import exp

from tallybayes.export.parts import TreeTable
from tallybayes.export.sql.steps import Steps, Value
from tallybayes.export.sql.syntax import Node, call, case, infix, integer
from tallybayes.scorecard.kernels.cells import AXIS, CHILD, HIGH, LAST_BIN, LOW

_HIGH_BIT, _AXIS_BIT, _CHILD_BIT, _NODE_BIT = 8, 16, 32, 48
_UNKNOWN = LAST_BIN + 1


def packed_bins(steps: Steps, bins: list[Value], unknown: list[range]) -> Value:
    """A row's bins as trees read them."""

    def read(found: Value, unknown_bins: range) -> Node:
        stops = [(infix(exp.EQ, found(), integer(at)), integer(_UNKNOWN)) for at in unknown_bins]
        return case(stops, call(steps.engine.least, found(), integer(LAST_BIN)))

    return steps.let("bins", steps.engine.pack(list(map(read, bins, unknown, strict=True))))


def last_node(steps: Steps, tree: TreeTable, bins: Value) -> Value:
    """Where a row stops, from its `packed_bins`."""
    engine, nodes, levels = steps.engine, tree.nodes.astype(np.int64), tree.levels()
    numbers = np.arange(len(nodes))
    children = nodes[:, CHILD] - np.concatenate([np.full(len(nodes[level]), level.stop) for level in levels])
    tests = nodes[:, LOW] | nodes[:, HIGH] << _HIGH_BIT | nodes[:, AXIS] << _AXIS_BIT
    places = np.where(nodes[:, CHILD], tests | children << _CHILD_BIT | numbers << _NODE_BIT, -1 - numbers)

    place = steps.let("node", engine.look_up(places[:1].tolist(), integer(0)))
    for level in levels[1:]:
        tested = engine.unpack(bins(), _field(place, _AXIS_BIT, 0xFFFF))
        within = exp.Between(this=tested, low=_field(place, 0, 0xFF), high=_field(place, _HIGH_BIT, 0xFF))
        onward = infix(exp.Add, _field(place, _CHILD_BIT, 0xFFFF), case([(within, integer(1))], integer(0)))
        stops = [
            (infix(exp.LT, place(), integer(0)), place()),
            (
                infix(exp.EQ, tested.copy(), integer(_UNKNOWN)),
                infix(exp.Sub, integer(-1), _shifted(place, _NODE_BIT)),
            ),
        ]
        place = steps.let("node", case(stops, engine.look_up(places[level].tolist(), onward)))
    return steps.let("stop", infix(exp.Sub, integer(-1), place()))


def _shifted(place: Value, bits: int) -> Node:
    return infix(exp.BitwiseRightShift, place(), integer(bits))


def _field(place: Value, first_bit: int, mask: int) -> Node:
    return infix(exp.BitwiseAnd, _shifted(place, first_bit) if first_bit else place(), integer(mask))
