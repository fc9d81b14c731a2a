"""Weighted draws of rows and classes, which keep tuning's cost bounded."""

import numpy as np

from tallybayes.arrays import Array, Floats, Ints
from tallybayes.kernels.jit import tuning_kernel


@tuning_kernel
def thin(mass: Floats, draws: int, start: float) -> tuple[Ints, Array]:
    """A systematic sample of about `draws` entries, with masses that keep sums unbiased."""
    step = 0.0
    for amount in mass:
        step += amount / draws
    chosen, kept = np.empty(draws + 2, np.uint32), np.empty(draws + 2, np.float32)
    n_chosen, running = 0, start * step
    for entry in range(len(mass)):
        if mass[entry] <= 0 or n_chosen == len(chosen):
            continue
        if mass[entry] < step:
            running += mass[entry]
            if running < step:
                continue
            running -= step
        chosen[n_chosen], kept[n_chosen] = entry, max(mass[entry], step)
        n_chosen += 1
    return chosen[:n_chosen], kept[:n_chosen]


@tuning_kernel
def draw_rivals(posterior: Floats, rows: Ints, classes: Ints, uniform: Floats) -> Ints:
    """For each row, a class other than the given one, in proportion to its probability."""
    rivals = np.empty(len(rows), np.uint32)
    for draw in range(len(rows)):
        row, left, rivals[draw] = rows[draw], 0.0, classes[draw]
        for label in range(posterior.shape[1]):
            left += posterior[row, label] * (label != classes[draw])
        left *= uniform[draw]
        for label in range(posterior.shape[1]):
            if label != classes[draw]:
                rivals[draw] = label
                left -= posterior[row, label]
                if left <= 0:
                    break
    return rivals
