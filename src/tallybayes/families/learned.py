"""Families whose fields are learned arrays."""

import hashlib
from functools import cached_property
from typing import Any

import numpy as np

from tallybayes.families.base import Family


class LearnedFamily(Family):
    """Two are equal if their fields are. Subclasses are dataclasses with `eq=False`."""

    @cached_property
    def _digest(self) -> bytes:
        digest = hashlib.sha256()

        def take_in(value: Any) -> None:
            if isinstance(value, np.ndarray):
                digest.update(repr(value.shape).encode())
                digest.update(np.ascontiguousarray(value).data)
            elif isinstance(value, Family):
                take_in(tuple(value.options().values()))
            elif isinstance(value, tuple):
                digest.update(b"(%d" % len(value))
                for item in value:
                    take_in(item)
            else:
                digest.update(repr(value).encode())

        take_in(tuple(self.options().values()))
        return digest.digest()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, LearnedFamily) and self._digest == other._digest

    def __hash__(self) -> int:
        return hash(self._digest)
