"""Rows reach the same nodes in a block as one by one, in new trees and in the larger ones of format 1."""

import numpy as np
import pytest

from tallybayes.scorecard.layout import Layout
from tallybayes.tables.convert import as_batch
from tallybayes.tables.grid import Grid


@pytest.mark.parametrize("n_tests", [7, 127, 511])
def test_where_rows_stop(n_tests):
    random = np.random.default_rng(0)
    tree = np.zeros((2 * n_tests + 1, 4), np.uint16)
    lows = random.integers(100, size=n_tests)
    tree[:n_tests] = np.c_[random.integers(3, size=n_tests), lows, lows + 130, 2 * np.arange(n_tests) + 1]
    # Bin 0 is unknown on the first axis alone.
    unknown = np.array([[0, 1], [0, 0], [0, 0]], np.uint16)
    layout = Layout(Grid([np.arange(253) + 0.5] * 3), [], [tree], unknown)
    bins = random.integers(255, size=(1500, 3)) * (random.random((1500, 3)) > 0.05)

    def stop(row):
        node = 0
        while node < n_tests and (tree[node, 0] or row[0]):
            axis, low, high, child = tree[node].tolist()
            node = child + (low <= row[axis] <= high)
        return node

    X, stops = np.where(bins, bins - 1, np.nan), list(map(stop, bins.tolist()))
    assert (layout.reader(as_batch(X))(0, len(X))[:, -1] - layout.first_node).tolist() == stops
    assert [layout.read_row(row)[0, -1] - layout.first_node for row in X[:20].tolist()] == stops[:20]
