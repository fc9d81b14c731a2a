"""Picking the strongest few of each row's reasons."""

from tallybayes.arrays import Ints
from tallybayes.kernels.jit import Input, kernel
from tallybayes.kernels.primitives import item, put


@kernel
def pick_strongest(starts: Input, strengths: Input, least: float, chosen: Ints) -> None:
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
