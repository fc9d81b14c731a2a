"""The sums behind the fit of term weights. `lifts` is layers (OTHER, OWN) by cells by classes by views."""

import numpy as np

from tallybayes.kernels.contracts import In1D, In2D, In3D, In4D, Out1D, Out2D, Out3D
from tallybayes.kernels.jit import tuning_kernel
from tallybayes.kernels.primitives import item, put


@tuning_kernel
def start_scores(
    first: int,
    codes: In2D[np.int32],
    labels: In1D[np.uint32],
    bias: In1D[np.float64],
    own_change: In2D[np.float64],
    features: In3D[np.float32],
    weights: In1D[np.float64],
    scores: Out2D[np.float64],
) -> None:
    """For the rows from `first` on: the bias, the weighted features, and what leaving the row out changes."""
    n_classes, stride, width = len(bias), scores.shape[1], codes.shape[1]
    for line in range(len(scores)):
        row, change = first + line, 0.0
        for entry in range(row * width, (row + 1) * width):
            change += item(own_change, item(codes, entry) * n_classes + labels[row])
        for label in range(n_classes):
            score, at = item(bias, label) + change * (label == labels[row]), row * n_classes + label
            for feature in range(len(features)):
                score += item(weights, feature) * item(features, feature * features.shape[1] * n_classes + at)
            put(scores, line * stride + label, score)


@tuning_kernel
def add_residuals(
    codes: In2D[np.int32],
    rows: In1D[np.uint32],
    labels: In1D[np.uint32],
    rivals: In1D[np.uint32],
    mass: In1D[np.float32],
    residuals: Out3D[np.float32],
) -> None:
    n_classes, own_layer, width = residuals.shape[2], residuals[0].size, codes.shape[1]
    for draw in range(len(rows)):
        for entry in range(rows[draw] * width, (rows[draw] + 1) * width):
            cell = item(codes, entry) * n_classes
            own, rival = own_layer + cell + labels[draw], cell + rivals[draw]
            put(residuals, own, item(residuals, own) + mass[draw])
            put(residuals, rival, item(residuals, rival) - mass[draw])


@tuning_kernel
def term_differences(
    codes: In2D[np.int32],
    lifts: In4D[np.float32],
    terms: In2D[np.int64],
    rows: In1D[np.uint32],
    labels: In1D[np.uint32],
    first: In1D[np.uint32],
    second: In1D[np.uint32],
    out: Out2D[np.float32],
) -> None:
    """For each draw and (column, view) term, the lift of its `first` class less that of its `second`."""
    for draw in range(len(rows)):
        row, a, b = rows[draw], first[draw], second[draw]
        layer_a, layer_b = int(a == labels[row]), int(b == labels[row])
        for term in range(len(terms)):
            cell, view = codes[row, terms[term, 0]], terms[term, 1]
            out[draw, term] = lifts[layer_a, cell, a, view] - lifts[layer_b, cell, b, view]


@tuning_kernel
def descend(
    hessian: In2D[np.float64], gradient: Out1D[np.float64], weights: Out1D[np.float64], n_free: int
) -> None:
    """Solve a Newton step by coordinate descent, in place. All but the first weights stay at least 0."""
    for _ in range(100):
        progress = 0.0
        for term in range(len(weights)):
            move = gradient[term] / hessian[term, term]
            if term >= n_free:
                move = max(move, -weights[term])
            if move != 0:
                weights[term] += move
                progress += move * move * hessian[term, term]
                for other in range(len(weights)):
                    gradient[other] -= move * hessian[term, other]
        if progress < 1e-4:
            break
