"""Names for the array types in annotations, and what NumPy leaves to its callers."""

import math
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


def aligned_zeros(shape: tuple[int, ...]) -> Floats:
    """Zeros that begin on a cache line. Vectors that straddle two lines load at half the speed."""
    memory = np.zeros(math.prod(shape) + 8)
    return memory[-address_of(memory) % 64 // 8 :][: len(memory) - 8].reshape(shape)
