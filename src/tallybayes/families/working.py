"""A term's arithmetic, in the words and fractions of a textbook."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from tallybayes.arrays import Floats
from tallybayes.tables.values import listed


class Working(NamedTuple):
    """How one cell's likelihood comes about: a line of arithmetic per class, or why it is skipped."""

    steps: Sequence[str] = ()
    skipped: str = ""
    # The bin that the value falls in.
    condition: str = ""


MISSING = Working(skipped="missing")


def never_seen(known_values: Iterable[Any]) -> Working:
    return Working(skipped=f"never seen; known values: {listed(known_values) or 'none'}")


def count_text(count: float) -> str:
    return f"{count:.0f}" if count % 1 == 0 and count < 1e15 else f"{count:.6g}"


def fractions(numerators: Floats, denominators: Floats) -> list[str]:
    """Fractions as a textbook prints them, without the vanishing alpha."""
    shown = (np.where(part < 1e-200, 0.0, part).tolist() for part in (numerators, denominators))
    return [f"{count_text(top)}/{count_text(bottom)}" for top, bottom in zip(*shown, strict=True)]


def powers_of_fractions(numerators: Floats, denominators: Floats, powers: Floats) -> list[str]:
    raised = zip(fractions(numerators, denominators), powers.tolist(), strict=True)
    return [fraction if power == 1 else f"({fraction})^{count_text(power)}" for fraction, power in raised]


def shares_of(counts: Floats) -> list[str]:
    """Each class's part of a cell's rows."""
    return [f"{count_text(count)} of {count_text(counts.sum())}" for count in counts]
