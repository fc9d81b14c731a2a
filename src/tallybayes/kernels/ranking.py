"""Picking the strongest few of each row's reasons."""

import numpy as np

from tallybayes.kernels.contracts import In1D, Out2D
from tallybayes.kernels.jit import kernel
from tallybayes.kernels.primitives import item, put


@kernel(microseconds=lambda strengths: len(strengths))
def pick_strongest(
    starts: In1D[np.int64], strengths: In1D[np.float64], least: float, chosen: Out2D[np.int64]
) -> None:
    """Write each run's entries above `least`, strongest and then earliest first. `chosen` comes as -1."""
    n_rows, most = chosen.shape
    for row in range(n_rows):
        first, n_chosen, bar = row * most, 0, least
        for entry in range(item(starts, row), item(starts, row + 1)):
            strength = item(strengths, entry)
            if strength > bar:
                n_chosen = min(n_chosen + 1, most)
                at = first + n_chosen - 1
                while at > first and item(strengths, item(chosen, at - 1)) < strength:
                    put(chosen, at, item(chosen, at - 1))
                    at -= 1
                put(chosen, at, entry)
                if n_chosen == most:
                    bar = item(strengths, item(chosen, first + most - 1))
