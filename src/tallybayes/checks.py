"""The checks that a model file's contents must pass.

Kernels take sizes, indices and dtypes on trust, and a checksum does not show who wrote the file.
Each check raises `ValueError`, which loading reports as damage. In a shape, None allows any length.
"""

from collections.abc import Collection, Iterable
from numbers import Real
from typing import Any

import numpy as np

from tallybayes.arrays import Array

# More than any data adds up to, and little enough that sums of such counts still fit a float.
LARGEST_COUNT = 1e280
# Likewise for a learned weight, which multiplies logarithms.
LARGEST_WEIGHT = 1e100
_LARGEST_FLOAT = float(np.finfo(np.float64).max)


def that(holds: Any, rule: str) -> None:
    """A condition holds; if it is an array, in every entry."""
    if not (holds.all() if isinstance(holds, np.ndarray) else holds):
        raise ValueError(f"expected {rule}")


def each(values: Iterable[Any], *types: type) -> None:
    """All the values are of these types."""
    that(all(issubclass(found, types) for found in set(map(type, values))), f"values of the types {types}")


def number(value: Any, low: float = 0, high: float = _LARGEST_FLOAT) -> None:
    that(isinstance(value, Real) and low <= float(value) <= high, f"a number from {low} to {high}")


def array(
    value: Any, dtype: Any, *shape: int | None, low: float = -_LARGEST_FLOAT, high: float = _LARGEST_FLOAT
) -> None:
    """An array of just this dtype and shape, with no NaN, from `low` to `high`."""
    that(type(value) is np.ndarray and value.dtype == dtype, f"an array of {np.dtype(dtype)}")
    lengths = zip(shape, value.shape, strict=True)
    that(all(wanted in (None, length) for wanted, length in lengths), f"an array of the shape {shape}")
    if value.size:
        that(low <= value.min().item() and value.max().item() <= high, f"numbers from {low} to {high}")


def counts(value: Any, *shape: int | None) -> None:
    array(value, np.float64, *shape, low=0, high=LARGEST_COUNT)


def weights(value: Any, *shape: int | None) -> None:
    array(value, np.float64, *shape, low=-LARGEST_WEIGHT, high=LARGEST_WEIGHT)


def indices(value: Any, dtype: Any, *shape: int | None, into: int) -> None:
    """Indices into something of the length `into`."""
    array(value, dtype, *shape, low=0, high=into - 1)


def ascending(values: Array) -> None:
    that(values[:-1] <= values[1:], "numbers in order")


def distinct(values: Array | Collection[Any]) -> None:
    if isinstance(values, np.ndarray):
        values = np.sort(values)
        that(values[:-1] != values[1:], "no repeats")
    else:
        that(len(set(values)) == len(values), "no repeats")
