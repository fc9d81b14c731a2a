"""What kernels need beyond plain loops: vector registers and raw memory.

These are the meanings in Python; `lowering` gives Numba the matching machine instruction. A `Lanes`
is LANES numbers that arithmetic and comparisons treat at once. Positions count through the flattened array.
"""

import ctypes
from collections.abc import Callable
from typing import Any

import numpy as np

from tallybayes.arrays import Array

LANES = 4

type Lanes = Any
# `load` or `load_two`.
type Load = Callable[[Array, int], Lanes]


def padded(count: int) -> int:
    """`count`, rounded up to whole lanes."""
    return -(-count // LANES) * LANES


def load(array: Array, position: int) -> Lanes:
    return array.flat[position : position + LANES]


def load_two(array: Array, position: int) -> Lanes:
    """Twice as many as `load`, for operators, `keep`, `count_lanes` and `store`: one AVX-512 register."""
    return array.flat[position : position + 2 * LANES]


def load_some(array: Array, position: int, count: int) -> Lanes:
    """Like `load`, but reads at most `count` numbers; the other lanes are 0."""
    lanes = np.zeros(LANES)
    lanes[:count] = array.flat[position : position + min(count, LANES)]
    return lanes


def store(array: Array, position: int, lanes: Lanes) -> None:
    array.flat[position : position + len(lanes)] = lanes


def store_some(array: Array, position: int, count: int, lanes: Lanes) -> None:
    array.flat[position : position + min(count, LANES)] = lanes[:count]


def item(array: Array, position: int) -> Any:
    """One element, without the cost of allowing for negative indices."""
    return array.flat[position]


def put(array: Array, position: int, value: Any) -> None:
    array.flat[position] = value


def splat(value: float) -> Lanes:
    return np.full(LANES, value, dtype=np.float64)


def lanes_of(a: float, b: float, c: float, d: float) -> Lanes:
    return np.array([a, b, c, d], np.float64)


def keep(mask: Lanes, lanes: Lanes) -> Lanes:
    """`lanes` where `mask` holds, 0 elsewhere."""
    return np.where(mask, lanes, 0.0)


def choose(mask: Lanes, where_true: Lanes, where_false: Lanes) -> Lanes:
    return np.where(mask, where_true, where_false)


def lane_of(lanes: Lanes, position: int) -> float:
    number: float = lanes[position]
    return number


def any_lane(mask: Lanes) -> bool:
    return bool(mask.any())


def count_lanes(mask: Lanes) -> int:
    return int(np.count_nonzero(mask))


def bits_of(lanes: Lanes) -> Lanes:
    return lanes.view(np.uint64)


def floats_of(bits: Lanes) -> Lanes:
    return bits.view(np.float64)


def prefetch(array: Array, position: int) -> None:
    """Hint that an element will be read soon. Any position is safe."""


def prefetch_address(address: int) -> None:
    """`prefetch` for raw memory."""


def peek(address: int, dtype: type[np.generic]) -> Any:
    """The number at a memory address. The caller keeps its owner alive."""
    return np.frombuffer(ctypes.string_at(int(address), np.dtype(dtype).itemsize), dtype)[0]


def shift_down(word: Any, bits: Any) -> Any:
    """A right shift of an int64 that fills with zeros."""
    return np.int64(np.int64(word).view(np.uint64) >> np.uint64(bits))


def fold_product(left: Any, right: Any) -> Any:
    """The two halves of the unsigned 128-bit product of two int64, xor-ed: one round of a hash."""
    high, low = divmod((int(left) % 2**64) * (int(right) % 2**64), 2**64)
    return np.uint64(high ^ low).view(np.int64)
