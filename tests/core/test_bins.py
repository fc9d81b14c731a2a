"""Finding a number's bin, compiled and interpreted."""

import numpy as np
import pytest

from tallybayes.kernels import bins
from tallybayes.kernels.jit import KERNELS, always_compile


@pytest.mark.parametrize("most", [0, 1, 8, 9, 63, 80, 81, 728, 729, 4095])
def test_search_trees_agree_with_a_sorted_search(most):
    always_compile()
    random = np.random.default_rng(most)
    cuts = [np.sort(random.normal(size=size)) for size in (most, most // 2, 0)]
    edges = np.concatenate([*cuts, [np.nan, -1e308, 1e308, -0.0]])
    block = np.tile(np.concatenate([edges, np.nextafter(edges, 9), np.nextafter(edges, -9)])[:, None], 3)
    columns, starts = np.array([3, 0, 1]), np.array([10_000, 0, 5000])
    expected = np.zeros((len(block), 4), np.int32)
    for values, own, column, start in zip(block.T, cuts, columns, starts, strict=True):
        expected[:, column] = start + np.where(np.isnan(values), 0, 1 + own.searchsorted(values))
    for run in (bins.bin_numbers, KERNELS[bins.bin_numbers].interpret):
        codes = np.zeros_like(expected)
        assert run(block, bins.search_trees(cuts), columns, starts, codes)
        assert (codes == expected).all()
        assert not run(np.array([[0, -np.inf, 0]]), bins.search_trees(cuts), columns, starts, codes)
