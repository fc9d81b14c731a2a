"""What a family is: a way to count columns, and a way to estimate likelihoods from the counts."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from tallybayes.arrays import Floats, Ints
from tallybayes.shapes import Shape
from tallybayes.stats.base import Stats
from tallybayes.tables.batch import Batch
from tallybayes.tables.labels import SpanLabels

# Stands in for alpha = 0: what was never seen is as good as impossible, yet no logarithm is infinite.
VANISHING_ALPHA = 1e-300


@dataclass(frozen=True)
class Smoothing:
    """The choices that turn counts into estimates. Changing them needs no new counting."""

    alpha: float | Floats = 1.0  # one for all columns, or one each
    ddof: float = 0
    var_smoothing: float | None = None
    normalise_complement: bool = False
    min_categories: int | Ints | None = None

    @property
    def positive_alpha(self) -> float | Floats:
        return np.maximum(self.alpha, VANISHING_ALPHA)


class Working(NamedTuple):
    """How one cell's likelihood comes about: a line of arithmetic per class, or why it is skipped."""

    steps: Sequence[str] = ()
    skipped: str = ""


MISSING = Working(skipped="missing")


class Profile(NamedTuple):
    """What a model holds about one column: a row of per-class `numbers` for each of its `labels`."""

    labels: Sequence[Any]
    numbers: Floats


class Estimate(ABC):
    """A family's likelihoods for its columns, at one moment. Further learning leaves it as it is."""

    shape: Shape

    @abstractmethod
    def reader(self, batch: Batch) -> Callable[[int, int], Any]:
        """A function, for one thread, from a range of rows to the block that the shape takes."""

    def read_row(self, values: Sequence[Any]) -> Any:
        """One row's block, in a hurry. On any error the caller turns to `reader`, which names the fault."""
        return np.array([values], np.float64)

    @abstractmethod
    def working(self, column: int, value: Any) -> Working: ...

    @abstractmethod
    def profile(self, column: int) -> Profile: ...


@dataclass(frozen=True)
class Family(ABC):
    """A family's fields are the options that affect counting."""

    name: ClassVar[str]
    stats_type: ClassVar[type[Stats]]
    # Whether it reads sparse rows as they are, or needs their zeros spelled out.
    reads_sparse: ClassVar[bool] = False
    reads_numbers: ClassVar[bool] = True

    def prepare(self, batch: Batch) -> Batch:
        """The batch as `count` and `Estimate.reader` want it."""
        return batch

    @abstractmethod
    def count(self, batch: Batch, labels: SpanLabels) -> Stats:
        """The statistics of the rows that `labels` covers."""

    @abstractmethod
    def estimate(self, stats: Any, width: int, smoothing: Smoothing) -> Estimate: ...


def count_text(count: float) -> str:
    return f"{count:.0f}" if count == round(count) and count < 1e15 else f"{count:.6g}"


def fractions(numerators: Floats, denominators: Floats) -> list[str]:
    """Fractions as a textbook prints them, without the vanishing alpha."""
    shown = (np.where(part < 1e-200, 0.0, part).tolist() for part in (numerators, denominators))
    return [f"{count_text(top)}/{count_text(bottom)}" for top, bottom in zip(*shown, strict=True)]
