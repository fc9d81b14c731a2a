"""Finding each row's leaf in small trees of bins.

A tree node sends a row to CHILD + 1 if its bin in COLUMN lies from LOW to LOW + SPAN, and otherwise to
CHILD. A leaf is its own CHILD, and no bin passes its test. Nodes are numbered within their tree,
level by level.
"""

import numpy as np

from tallybayes.arrays import Array, Ints
from tallybayes.kernels.contracts import In1D, In2D, Out1D, Out2D, Out3D
from tallybayes.kernels.jit import kernel
from tallybayes.kernels.primitives import item, put

COLUMN, LOW, SPAN, CHILD, PARENT, DEPTH = range(6)
NODE_FIELDS = 6
DEEPEST = 12
# Trees read bins as bytes; the rarer categories share this one, which is never tested for.
LAST_TREE_BIN = 255
LEAF = LAST_TREE_BIN + 1

_ROWS_AT_ONCE = 512


def packed_tests(nodes: Array) -> Ints:
    """Each node's COLUMN, LOW, SPAN and CHILD in one word."""
    return np.ascontiguousarray(nodes[:, : CHILD + 1]).view(np.int64).reshape(-1)


def find_leaves(bins: Array, nodes: Array, tests: Ints, roots: Ints, first_column: int, leaves: Ints) -> None:
    """Write each tree's leaf to its column of `leaves`. `roots` ends with the number of nodes."""
    _descend(bins, nodes, tests, roots, first_column, np.empty(_ROWS_AT_ONCE, np.int64), leaves)


@kernel(microseconds=lambda bins, roots: 20 * len(bins) * len(roots))
def _descend(
    bins: In2D[np.uint8],
    nodes: In2D[np.uint16],
    tests: In1D[np.int64],
    roots: In1D[np.int64],
    first_column: int,
    places: Out1D[np.int64],
    leaves: Out2D[np.int32],
) -> None:
    """Rows descend side by side and without branches, as their ways cannot be predicted."""
    n_rows, width = bins.shape
    for first in range(0, n_rows, len(places)):
        count = min(len(places), n_rows - first)
        for tree in range(len(roots) - 1):
            root = roots[tree]
            for row in range(count):
                put(places, row, 0)
            for _ in range(nodes[roots[tree + 1] - 1, DEPTH]):
                at = first * width
                for row in range(count):
                    test = item(tests, root + item(places, row))
                    passes = (item(bins, at + (test & 0xFFFF)) - (test >> 16)) & 0xFFFF <= test >> 32 & 0xFFFF
                    put(places, row, (test >> 48) + passes)
                    at += width
            for row in range(count):
                put(leaves, (first + row) * leaves.shape[1] + first_column + tree, item(places, row))


@kernel(microseconds=lambda counts: counts.size)
def add_up_tree(nodes: In2D[np.uint16], counts: Out2D[np.float64]) -> None:
    """Give each inner node, which starts at 0, the counts of the leaves below it."""
    for node in range(len(nodes) - 1, 0, -1):
        for label in range(counts.shape[1]):
            counts[nodes[node, PARENT], label] += counts[node, label]


@kernel(microseconds=lambda shares: 2 * shares.size)
def shrink_down_tree(
    nodes: In2D[np.uint16],
    counts: In2D[np.float64],
    prior: In1D[np.float64],
    strength: float,
    shares: Out3D[np.float64],
) -> None:
    """Each node's class shares, shrunk toward its parent's, in the layers of `families.lifts`."""
    n_layers, n_nodes, n_classes = shares.shape
    for layer in range(n_layers):
        for label in range(n_classes):
            shares[layer, 0, label] = prior[label]
    for node in range(1, n_nodes):
        total = 0.0
        for label in range(n_classes):
            total += item(counts, node * n_classes + label)
        for layer in range(n_layers):
            scale = 1 / (max(total - min(layer, 1), 0) + strength)
            at, above = (
                (layer * n_nodes + node) * n_classes,
                (layer * n_nodes + nodes[node, PARENT]) * n_classes,
            )
            for label in range(n_classes):
                count = max(item(counts, node * n_classes + label) - layer // 2, 0)
                put(shares, at + label, (count + strength * item(shares, above + label)) * scale)


@kernel(microseconds=lambda table: table.size)
def weigh_tree(
    nodes: In2D[np.uint16], logs: In2D[np.float64], weights: In1D[np.float64], table: Out2D[np.float64]
) -> None:
    """Sum the changes in `logs` down each path, each times the weight of its depth. The root stays 0."""
    for node in range(1, len(nodes)):
        above, weight = nodes[node, PARENT], weights[nodes[node, DEPTH] - 1]
        for label in range(logs.shape[1]):
            table[node, label] = table[above, label] + weight * (logs[node, label] - logs[above, label])
