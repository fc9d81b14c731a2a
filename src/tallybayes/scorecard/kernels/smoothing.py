"""Backfitting's inner loop: one penalised Newton step for each table in turn.

A table's entries are a slope times each cell's TREND, plus a Gaussian Markov random field. The field ties a
cell to 0 by RIDGE, to the cell before it by LINK and to the cell a row above it by ABOVE, all divided by
the table's variance, and to 0 by FIXED whatever the variance. So its matrix is banded.
"""

import numpy as np

from tallybayes.arrays import Array, Floats
from tallybayes.kernels.contracts import In1D, In2D, Out1D, Out2D
from tallybayes.kernels.jit import helper, tuning_kernel
from tallybayes.kernels.primitives import item, put

RIDGE, LINK, ABOVE, FIXED, TREND = range(5)
# What is kept for each cell: its entry, the curvature of its rows' loss, and a factor on its LINK.
ENTRY, CURVATURE, STIFFNESS = range(3)
# What a step reports of a table: the roughness of its field and slope, their degrees of freedom, the nats
# that it gains on the rows, and the nats that lie in its entries.
ROUGHNESS, FREEDOM, GAIN, SIZE = slice(0, 2), slice(2, 4), 4, 5

# Jumps between neighbouring bins follow Student's t with so many degrees, which lets a curve have steps.
_TAILS = 2.0


@helper
def _solve_banded(matrix: Floats, size: int, band: int, sides: Floats, inverse: Floats) -> None:
    """Solve for three right-hand `sides` in place by LDL', and invert within the band (Takahashi).

    The element (i, i + j) is at `i * (band + 1) + j` of `matrix`, and `i * (2 * band + 1) + band + j` of
    `inverse`.
    """
    width, span = band + 1, 2 * band + 1
    for i in range(size):
        row = i * width
        pivot = 1 / item(matrix, row)
        put(matrix, row, pivot)
        for j in range(1, min(width, size - i)):
            factor, below = item(matrix, row + j) * pivot, (i + j) * width
            for k in range(width - j):
                put(matrix, below + k, item(matrix, below + k) - factor * item(matrix, row + j + k))
            put(matrix, row + j, factor)
            for k in range(3):
                put(sides, 3 * (i + j) + k, item(sides, 3 * (i + j) + k) - factor * item(sides, 3 * i + k))
    for i in range(size - 1, -1, -1):
        reach, diagonal, own = min(width, size - i), item(matrix, i * width), i * span + band
        for k in range(3):
            put(sides, 3 * i + k, item(sides, 3 * i + k) * diagonal)
        for j in range(1, reach):
            factor, total, below = item(matrix, i * width + j), 0.0, own + j * span - j
            for k in range(3):
                put(sides, 3 * i + k, item(sides, 3 * i + k) - factor * item(sides, 3 * (i + j) + k))
            for k in range(1, reach):
                total -= item(matrix, i * width + k) * item(inverse, below + k)
            put(inverse, own + j, total)
            put(inverse, below, total)
            diagonal -= factor * total
        put(inverse, own, diagonal)


@helper
def _set_up(
    sums: Floats, prior: Floats, state: Floats, band: int, precision: float, matrix: Floats, sides: Floats
) -> None:
    """The field's equations. The `sides` are the cells' pulls, and what a level and a slope would explain."""
    width = band + 1
    for at in range(len(prior) * width):
        put(matrix, at, 0.0)
    for cell in range(len(prior)):
        curvature = sums[4 * cell + 1] + sums[4 * cell + 3]
        pull = sums[4 * cell] + sums[4 * cell + 2] + curvature * state[cell, ENTRY]
        sums[4 * cell], state[cell, CURVATURE] = pull, curvature
        sides[cell, 0], sides[cell, 1], sides[cell, 2] = pull, curvature, curvature * prior[cell, TREND]
        matrix[cell * width] = curvature + prior[cell, FIXED] + prior[cell, RIDGE] * precision
        for back, tie in ((1, prior[cell, LINK] * state[cell, STIFFNESS]), (band, prior[cell, ABOVE])):
            if tie:
                matrix[cell * width] += tie * precision
                matrix[(cell - back) * width] += tie * precision
                matrix[(cell - back) * width + back] -= tie * precision


@helper
def _sum_by_cell(
    cells: Array, table: int, last: int, step: Floats, rows: Floats, change: Floats, sums: Floats
) -> None:
    """Add the `last` table's step to the rows' change, and sum what is left of their residuals and their
    curvatures. Even and odd rows have sums of their own, as rows of one cell would wait for each other."""
    n_rows = len(change)
    for row in range(n_rows):
        moved = item(change, row) + item(step, item(cells, last * n_rows + row))
        put(change, row, moved)
        at = 4 * item(cells, table * n_rows + row) + 2 * (row & 1)
        curvature = item(rows, n_rows + row)
        put(sums, at, item(sums, at) + item(rows, row) - curvature * moved)
        put(sums, at + 1, item(sums, at + 1) + curvature)


@tuning_kernel
def sweep(
    cells: In2D[np.uint16],
    order: In1D[np.int64],
    starts: In1D[np.int64],
    bands: In1D[np.int64],
    priors: In2D[np.float64],
    variances: In2D[np.float64],
    rate: float,
    rows: In2D[np.float64],
    states: Out2D[np.float64],
    reports: Out2D[np.float64],
    change: Out1D[np.float64],
) -> float:
    """Step the tables in `order` for one class, and return the step of its intercept.

    `rows` holds the residuals and then the curvatures; `change` gathers what each row's score gains.
    """
    most = room = 0
    for table in order:
        size = starts[table + 1] - starts[table]
        most, room = max(most, size), max(room, size * (2 * bands[table] + 1))
    memory = np.zeros(8 * most + 2 * room)
    sums, step, sides = (
        memory[: 4 * most],
        memory[4 * most : 5 * most],
        memory[5 * most : 8 * most].reshape(-1, 3),
    )
    matrix, inverse = memory[8 * most : 8 * most + room], memory[8 * most + room :]
    last, intercept = order[0], 0.0
    for table in order:
        prior, state = priors[starts[table] : starts[table + 1]], states[starts[table] : starts[table + 1]]
        size, band, precision = len(prior), bands[table], 1 / variances[table, 0]
        for at in range(4 * size):
            put(sums, at, 0.0)
        _sum_by_cell(cells, table, last, step, rows, change, sums)
        _set_up(sums, prior, state, band, precision, matrix, sides)
        _solve_banded(matrix, size, band, sides, inverse)

        # The level and the slope, with the field integrated out.
        on_level, on_both, on_slope, to_level, to_slope = 1e-9, 0.0, 1 / variances[table, 1], 0.0, 0.0
        for cell in range(size):
            flat, sloping = 1 - sides[cell, 1], prior[cell, TREND] - sides[cell, 2]
            on_level += state[cell, CURVATURE] * flat
            on_both += state[cell, CURVATURE] * sloping
            on_slope += state[cell, CURVATURE] * sloping * prior[cell, TREND]
            to_level += sums[4 * cell] * flat
            to_slope += sums[4 * cell] * sloping
        centre = on_both / on_level
        on_slope -= on_both * centre
        slope = (to_slope - to_level * centre) / on_slope
        level = to_level / on_level - slope * centre

        roughness = freedom = total = square = fit = pull = 0.0
        mass, span = 1e-9, 2 * band + 1
        for cell in range(size):
            curvature, variance = state[cell, CURVATURE], inverse[cell * span + band]
            sides[cell, 0] = field = sides[cell, 0] - level * sides[cell, 1] - slope * sides[cell, 2]
            roughness += prior[cell, RIDGE] * field * field
            if prior[cell, ABOVE]:
                jump = field - sides[cell - band, 0]
                roughness += prior[cell, ABOVE] * jump * jump
            if prior[cell, LINK]:
                jump, tie = field - sides[cell - 1, 0], prior[cell, LINK] * state[cell, STIFFNESS]
                roughness += tie * jump * jump
                if band == 1:
                    doubt = variance + inverse[3 * cell - 2] - 2 * inverse[3 * cell]
                    known = max(0.0, 1 - doubt * tie * precision)
                    state[cell, STIFFNESS] = (_TAILS + known) / (
                        _TAILS + prior[cell, LINK] * jump * jump * precision
                    )
            if not prior[cell, FIXED]:
                smooth = sides[cell, 2] - centre * sides[cell, 1]
                shared = sides[cell, 1] * (1 - sides[cell, 1]) / on_level
                shared += smooth * (prior[cell, TREND] - centre - smooth) / on_slope
                freedom += curvature * (variance - shared)
            entry = field + slope * prior[cell, TREND]
            mass, total, square = (
                mass + curvature,
                total + curvature * entry,
                square + curvature * entry * entry,
            )
            pull, fit = pull + sums[4 * cell], fit + sums[4 * cell] * entry
            step[cell] = rate * (entry + level - state[cell, ENTRY])
            state[cell, ENTRY] += rate * (entry - state[cell, ENTRY])
        last, intercept, nats = table, intercept + rate * level, (square - total * total / mass) / 2
        reports[table, 0] += roughness
        reports[table, 1] += slope * slope
        reports[table, 2] += max(freedom, 0.0)
        reports[table, 3] += 1 - 1 / (variances[table, 1] * on_slope)
        reports[table, GAIN] += fit - pull * total / mass - nats
        reports[table, SIZE] += nats
    for row in range(len(change)):
        put(change, row, item(change, row) + item(step, item(cells, last * len(change) + row)))
    return intercept
