"""Finding each row's cell in every table, from its bin on every axis.

A tree's node sends a row to CHILD + 1 if its bin on AXIS lies from LOW to HIGH, and otherwise to CHILD, which
is 0 in a leaf. Nodes are numbered within their tree, level by level. A row goes no further than a node that
asks for what is not known: a bin from `unknown[axis, 0]` up to, but not including, `unknown[axis, 1]`.
"""

import numpy as np

from tallybayes.arrays import Array
from tallybayes.kernels.contracts import In1D, In2D, Out2D
from tallybayes.kernels.jit import helper, kernel
from tallybayes.kernels.primitives import item, put

NODE_FIELDS = 4
AXIS, LOW, HIGH, CHILD = range(NODE_FIELDS)
# Trees take any later bin for this one.
LAST_BIN = 255
# New trees have no more nodes than a byte can number.
MOST_NODES = 255
# Of a column's categories, new trees ask only for those in the bins before this one.
TESTED_CATEGORIES = 32


@kernel(microseconds=lambda bins, sides: bins.size + len(bins) * len(sides) * 3)
def find_pair_cells(
    bins: In2D[np.int32], sides: In2D[np.int64], steps: In1D[np.int32], codes: Out2D[np.int32]
) -> None:
    """Copy each row's `bins`, and follow them with its code in each pair: the sum of a step for each side.

    A side is an axis, and where its `steps` are.
    """
    (n_rows, n_axes), width = bins.shape, codes.shape[1]
    for row in range(n_rows):
        for axis in range(n_axes):
            put(codes, row * width + axis, item(bins, row * n_axes + axis))
    for pair in range(len(sides)):
        one, first, other, second = sides[pair, 0], sides[pair, 1], sides[pair, 2], sides[pair, 3]
        for row in range(n_rows):
            at = row * n_axes
            code = item(steps, first + item(bins, at + one)) + item(steps, second + item(bins, at + other))
            put(codes, row * width + n_axes + pair, code)


@helper
def _walk(bins: Array, row: int, unknown: Array, nodes: Array, root: int) -> int:
    """Where one row stops in one tree. `bins` are axes by rows."""
    node = 0
    while nodes[root + node, CHILD]:
        axis = nodes[root + node, AXIS]
        found = bins[axis, row]
        if unknown[axis, 0] <= found < unknown[axis, 1]:
            break
        passes = (nodes[root + node, LOW] <= found) & (found <= nodes[root + node, HIGH])
        node = nodes[root + node, CHILD] + 1 * passes
    return node


@helper
def descend(bins: Array, first: int, count: int, unknown: Array, tree: Array, stops: Array, to: int) -> None:
    """Write to `stops`, from `to` on, where each of a run of rows stops in a tree of at most MOST_NODES.

    All the rows take each test, a vector of bytes at a time, which spares the branches of their own ways.
    """
    for row in range(count):
        put(stops, to + row, 0)
    for node in range(len(tree)):
        axis, low, child = tree[node, AXIS], np.uint8(tree[node, LOW]), np.uint8(tree[node, CHILD])
        if child:
            span, here, column = (
                np.uint8(tree[node, HIGH] - low),
                np.uint8(node),
                axis * bins.shape[1] + first,
            )
            gap, n_unknown = np.uint8(unknown[axis, 0]), np.uint8(unknown[axis, 1] - unknown[axis, 0])
            for row in range(count):
                found, at = item(bins, column + row), item(stops, to + row)
                onward = np.uint8(child + np.uint8(np.uint8(found - low) <= span))
                moves = (at == here) & (np.uint8(found - gap) >= n_unknown)
                put(stops, to + row, onward if moves else at)


@kernel(microseconds=lambda bins, roots: len(bins) * len(roots) * 40)
def find_tree_cells(
    bins: In2D[np.int32],
    axis_starts: In1D[np.int64],
    unknown: In2D[np.uint16],
    nodes: In2D[np.uint16],
    roots: In1D[np.int64],
    first_code: int,
    room: Out2D[np.uint8],
    codes: Out2D[np.int32],
) -> None:
    """Write to the last columns of `codes` where each row stops in each tree.

    `roots` ends with the number of nodes. `room` has a line for each axis, and one more.
    """
    (n_rows, n_axes), step, width = bins.shape, room.shape[1], codes.shape[1]
    for first in range(0, n_rows, step):
        count = min(step, n_rows - first)
        for axis in range(n_axes):
            start = axis_starts[axis]
            for row in range(count):
                put(room, axis * step + row, min(item(bins, (first + row) * n_axes + axis) - start, LAST_BIN))
        for tree in range(len(roots) - 1):
            root, size = roots[tree], roots[tree + 1] - roots[tree]
            at, start = (first + 1) * width - (len(roots) - 1) + tree, first_code + root
            if size > MOST_NODES or count * 200 < size * (8 + count // 32):
                for row in range(count):
                    put(codes, at + row * width, start + _walk(room, row, unknown, nodes, root))
                continue
            descend(room, 0, count, unknown, nodes[root : root + size], room, n_axes * step)
            for row in range(count):
                put(codes, at + row * width, start + item(room, n_axes * step + row))


@kernel(microseconds=lambda codes: codes.size * 40)
def credit_tests(
    codes: In2D[np.int32],
    parents: In1D[np.int64],
    columns: In1D[np.int64],
    table: In2D[np.float64],
    favoured: In1D[np.int64],
    rival: In1D[np.int64],
    margins: Out2D[np.float64],
) -> None:
    """Add what each test on a row's way down each tree says, for one class over another, to its column.

    `codes` are the nodes where rows stop, for which `table` has entries. A root is its own parent.
    """
    for row in range(len(codes)):
        one, other, stride = favoured[row], rival[row], table.shape[1]
        for tree in range(codes.shape[1]):
            node = codes[row, tree]
            margin = item(table, node * stride + one) - item(table, node * stride + other)
            while item(parents, node) != node:
                node = item(parents, node)
                earlier = item(table, node * stride + one) - item(table, node * stride + other)
                at = row * margins.shape[1] + item(columns, node)
                put(margins, at, item(margins, at) + margin - earlier)
                margin = earlier
