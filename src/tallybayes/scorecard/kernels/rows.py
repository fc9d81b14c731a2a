"""Passes over the rows of the sample. `chances` are those of the scored classes, by rows."""

import numpy as np

from tallybayes.arrays import Floats, Ints
from tallybayes.kernels.contracts import In1D, In2D, Out2D
from tallybayes.kernels.jit import tuning_kernel
from tallybayes.kernels.primitives import LANES, item, put

# A row's curvature is raised until its own Newton step is no longer than this, as in LogitBoost.
_LONGEST_STEP = 4.0


@tuning_kernel
def derivatives(
    chances: In1D[np.float64],
    labels: In1D[np.int32],
    label: int,
    weights: In1D[np.float64],
    rows: Out2D[np.float64],
) -> tuple[float, float]:
    """Write each row's residual and curvature for one class. Returns the sum of the squared residuals, and
    what the model expects of it."""
    found = expected = 0.0
    n_rows = len(labels)
    for row in range(n_rows):
        chance, weight = item(chances, row), item(weights, row)
        residual, variance = (item(labels, row) == label) - chance, chance * (1 - chance)
        put(rows, row, weight * residual)
        put(rows, n_rows + row, weight * max(variance, abs(residual) / _LONGEST_STEP))
        found += weight * residual * residual
        expected += weight * variance
    return found, expected


@tuning_kernel
def draw_rows(
    chances: In2D[np.float64],
    labels: In1D[np.int32],
    weights: In1D[np.float64],
    sketch: In2D[np.float64],
    most: int,
    least_miss: float,
    start: float,
) -> tuple[Ints, Floats]:
    """A systematic sample of rows in proportion to their residuals, and for each a lane of sums that are
    unbiased: three of its residuals times the `sketch` (classes by 3), then its curvature.

    Rows that miss by `least_miss` are all taken, unless that would be more than about `most`.
    """
    n_classes, n_rows = chances.shape
    misses, total = np.zeros(n_rows), 0.0
    for label in range(n_classes):
        for row in range(n_rows):
            miss = abs((item(labels, row) == label) - item(chances, label * n_rows + row))
            put(misses, row, max(item(misses, row), miss * item(weights, row)))
    for row in range(n_rows):
        total += item(misses, row)
    density = 1 / max(total / most, least_miss)
    rows, n_drawn, running = np.empty(n_rows + 1, np.int64), 0, int(start * 2**32)
    for row in range(n_rows):
        # A row is drawn when it carries the running total past a whole number.
        put(rows, n_drawn, row)
        running += int(min(item(misses, row) * density, 1.0) * 2**32)
        n_drawn = running >> 32
    sums = np.zeros(LANES * n_drawn)
    for draw in range(n_drawn):
        row = item(rows, draw)
        weight = item(weights, row) / min(item(misses, row) * density, 1.0)
        first = second = third = curvature = 0.0
        for label in range(n_classes):
            chance = item(chances, label * n_rows + row)
            residual = (item(labels, row) == label) - chance
            first += residual * item(sketch, 3 * label)
            second += residual * item(sketch, 3 * label + 1)
            third += residual * item(sketch, 3 * label + 2)
            curvature += chance * (1 - chance)
        put(sums, LANES * draw, weight * first)
        put(sums, LANES * draw + 1, weight * second)
        put(sums, LANES * draw + 2, weight * third)
        put(sums, LANES * draw + 3, weight * curvature / min(n_classes, 2))
    return rows[:n_drawn], sums
