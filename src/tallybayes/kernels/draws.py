"""Weighted draws of rows and classes, which keep tuning's cost bounded."""

import numpy as np

from tallybayes.arrays import Array, Ints
from tallybayes.kernels.contracts import In1D, In2D
from tallybayes.kernels.jit import tuning_kernel
from tallybayes.kernels.primitives import item, prefetch, put


@tuning_kernel
def thin(mass: In1D[np.float64], draws: int, start: float) -> tuple[Ints, Array]:
    """A systematic sample of about `draws` entries, with masses that keep sums unbiased."""
    step = 0.0
    for entry in range(len(mass)):
        step += item(mass, entry)
    step /= draws
    chosen, kept = np.empty(draws + 2, np.uint32), np.empty(draws + 2, np.float32)
    n_chosen, running = 0, 0.0
    for entry in range(len(mass) if step > 0 else 0):
        # An entry is chosen when it carries the running total past a whole number of steps.
        running += min(item(mass, entry), step)
        put(chosen, n_chosen, entry)
        n_chosen = min(int(running / step + start), draws + 1)
    for draw in range(n_chosen):
        kept[draw] = max(mass[chosen[draw]], step)
    return chosen[:n_chosen], kept[:n_chosen]


@tuning_kernel
def draw_rivals(
    posterior: In2D[np.float64], rows: In1D[np.uint32], classes: In1D[np.uint32], uniform: In1D[np.float64]
) -> Ints:
    """For each row, a class other than the given one, in proportion to its probability."""
    rivals = np.empty(len(rows), np.uint32)
    n_classes = posterior.shape[1]
    for draw in range(len(rows)):
        first, own, rival = rows[draw] * n_classes, classes[draw], 0
        if n_classes > 2:
            prefetch(posterior, rows[min(draw + 8, len(rows) - 1)] * n_classes)
            left = 0.0
            for label in range(n_classes):
                left += item(posterior, first + label) * (label != own)
            left *= uniform[draw]
            for label in range(n_classes - 1):
                left -= item(posterior, first + label) * (label != own)
                rival += left > 0
        rivals[draw] = rival if rival != own else (own + 1) % n_classes
    return rivals
