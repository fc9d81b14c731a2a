"""Numbering hashes in order of arrival."""

from typing import Any

import numpy as np

from tallybayes.arrays import Array, Ints, grown
from tallybayes.kernels.hashing import SPARSE_SLOTS, enter_keys, find_keys, find_runs, index_keys

_SLOTS_PER_KEY_WHEN_SPARSE = 16


class KeyTable:
    """Key `keys[n]` has the number `n`. Keys are well-mixed 64-bit hashes with the low bit set."""

    def __init__(self, keys: Ints | None = None) -> None:
        self._keys = np.zeros(0, np.int64) if keys is None else keys
        self._size = len(self._keys)
        self._slots: Ints | None = None

    def __len__(self) -> int:
        return self._size

    def __getstate__(self) -> dict[str, Any]:
        return vars(self.snapshot())

    @property
    def keys(self) -> Ints:
        return self._keys[: self._size]

    def snapshot(self) -> KeyTable:
        """The keys so far. They are shared, as keys are only ever appended, and only into spare room."""
        return KeyTable(self.keys)

    def index(self, room: int = 0) -> tuple[Ints, int]:
        """The slots, with `room` for more keys, and the shift that leads a key to its own."""
        slots, needed = self._slots, self._size + room
        if slots is None or _capacity(slots) < needed:
            slots = self._slots = None  # the old table's memory goes first
            wanted = max(2, min(_SLOTS_PER_KEY_WHEN_SPARSE * needed, SPARSE_SLOTS), 3 * needed // 2 + 2)
            slots = np.zeros((1 << (wanted - 1).bit_length(), 2), np.int64)
            index_keys(self.keys, slots, _shift(slots))
            self._slots = slots
        return slots, _shift(slots)

    def release_index(self, heir: KeyTable | None = None) -> None:
        """Free the slots until they are next needed, or pass them to a snapshot of all the keys."""
        if heir is not None and len(heir) == self._size:
            heir._slots = self._slots
        self._slots = None

    def enter(self, keys: Ints) -> tuple[Ints, Ints]:
        """The keys' numbers, and the index of each new key where it first occurs."""
        numbers, fresh = np.empty(len(keys), np.int32), np.empty(len(keys), np.int64)
        done = n_fresh = 0
        while done < len(keys):
            # Most keys may be repeats, so room is made only when it has run out.
            is_full = self._slots is None or _capacity(self._slots) == self._size
            slots, shift = self.index(is_full * min(len(keys) - done, 128 + 7 * self._size))
            size, room = self._size, fresh[n_fresh:][: _capacity(slots) - self._size]
            done, n_new = enter_keys(keys, done, slots, shift, size, numbers, room)
            if n_new:
                self._keys = grown(self._keys, size + n_new)
                keys.take(room[:n_new], out=self._keys[size : size + n_new], mode="clip")
                self._size, n_fresh = size + n_new, n_fresh + n_new
        return numbers, fresh[:n_fresh]

    def find(self, keys: Ints) -> tuple[Ints, bool]:
        """The keys' numbers, with 0 for an unknown one, and whether all are known."""
        numbers = np.empty(len(keys), np.int32)
        return numbers, find_keys(keys, *self.index(), numbers)

    def find_runs(self, keys: Ints, bounds: Ints) -> Ints:
        """The numbers of the known `keys`. The `bounds` of their runs are moved to match."""
        numbers = np.empty(len(keys) + 1, np.int32)
        find_runs(keys, bounds, *self.index(), numbers)
        return numbers[: bounds[-1]]

    def find_each(self, keys: Ints) -> tuple[Ints, Array]:
        """The numbers of the known `keys`, and which those are."""
        bounds = np.arange(len(keys) + 1)
        return self.find_runs(keys, bounds), np.diff(bounds) > 0


def _capacity(slots: Ints) -> int:
    return len(slots) // _SLOTS_PER_KEY_WHEN_SPARSE if len(slots) < SPARSE_SLOTS else 2 * len(slots) // 3


def _shift(slots: Ints) -> int:
    return 65 - len(slots).bit_length()
