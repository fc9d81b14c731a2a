"""Families whose fields are learned arrays."""

import hashlib
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from tallybayes.arrays import Floats, Ints
from tallybayes.families.base import Family
from tallybayes.stats.base import take_classes


class Watched(NamedTuple):
    """Tables of counts by class, which begin at `starts`: `then`, by the `labels` of the rows that were
    tuned on, and `now`, by the tally's classes."""

    titles: Sequence[str]
    starts: Ints
    labels: Sequence[Any]
    then: Floats
    now: Floats


def by_class(cells: Floats, labels: Sequence[Any], classes: Sequence[Any]) -> Floats:
    """From a column for each of the `labels` to one for each of the `classes`, with zeros for a new one."""
    numbers = {label: number for number, label in enumerate(labels)}
    return take_classes(cells, np.array([numbers.get(label, -1) for label in classes]), axis=1)


class LearnedFamily(Family):
    """Two are equal if their fields are. Subclasses are dataclasses with `eq=False`."""

    def watched(self, stats: Any, names: Sequence[str]) -> Watched | None:
        """The counts that show whether what was learned still holds. `names` are the columns'."""
        return None

    @cached_property
    def _digest(self) -> bytes:
        digest = hashlib.sha256()

        def take_in(value: Any) -> None:
            if isinstance(value, np.ndarray):
                digest.update(repr(value.shape).encode())
                digest.update(np.ascontiguousarray(value).data)
            elif isinstance(value, Family):
                take_in(tuple(value.options().values()))
            elif isinstance(value, tuple) and not set(map(type, value)) <= {str, int, float}:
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
