"""Names for the array types in annotations, and what NumPy leaves to its callers."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.float64]
Ints = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]


def grown(array: Array, size: int) -> Array:
    """The array, or a longer copy with rows to spare; those are zero, and take no memory until used."""
    if len(array) >= size:
        return array
    length = max(size, len(array) * (4 if array.size < 2**18 else 2))
    longer = np.zeros((length, *array.shape[1:]), array.dtype)
    longer[: len(array)] = array
    return longer


def address_of(array: Array) -> int:
    return int(array.__array_interface__["data"][0])
