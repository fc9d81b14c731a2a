"""What a family is: a way to count columns, and a way to estimate likelihoods from the counts."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from typing import Any, ClassVar, Literal, NamedTuple, Self

import numpy as np

from tallybayes.arrays import Flags, Floats, Ints
from tallybayes.families.information import telling_items
from tallybayes.families.working import Working, without_vanishing
from tallybayes.shapes import BagShape, RootBag, Shape
from tallybayes.stats.base import Stats
from tallybayes.tables.batch import Batch
from tallybayes.tables.labels import SpanLabels
from tallybayes.tables.valid_range import FINITE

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
    unit: float = 1.0  # see `Plan.unit`

    @property
    def positive_alpha(self) -> float | Floats:
        return np.maximum(self.alpha, VANISHING_ALPHA)


class Profile(NamedTuple):
    """What a model holds about one column: a row of per-class `numbers` for each of its `labels`."""

    labels: Sequence[Any]
    numbers: Floats
    # How a report draws them: as probabilities, a mean and a deviation, the rate of some event, or factors
    # of which 1 is no evidence.
    kind: Literal["chances", "bell", "rate", "factors"] = "chances"
    # If the numbers are fractions of counts: their numerators, and each class's denominator.
    counts: tuple[Floats, Floats] | None = None
    # If the labels are ranges of a number, in order: the cuts between them.
    cuts: Floats | None = None

    @classmethod
    def of_counts(cls, labels: Sequence[Any], numerators: Floats, denominators: Floats) -> Profile:
        counts = without_vanishing(numerators), without_vanishing(denominators)
        numbers = np.where(counts[1] > 0, counts[0], numerators) / denominators
        return cls(labels, numbers, counts=counts)


class Estimate(ABC):
    """A family's likelihoods for its columns, at one moment. Further learning leaves it as it is."""

    shape: Shape

    @abstractmethod
    def reader(self, batch: Batch) -> Callable[[int, int], Any]:
        """A function, for one thread, from a range of rows to the block that the shape takes."""

    def read_row(self, values: Sequence[Any]) -> Any:
        """One row's block, in a hurry. On any error the caller turns to `reader`, which names the fault."""
        return np.array([values], np.float64)

    def over_columns(self, width: int) -> Shape | RootBag:
        """The shape as exports write it, with nothing left to `reader`. Documents have none."""
        return self.shape

    @abstractmethod
    def working(self, column: int, value: Any, cell: Any) -> Working:
        """`value` is as the user gave it, and `cell` as the shape got it: a code, a number or None."""

    @abstractmethod
    def information(self, prior: Floats, classes: Ints) -> Floats:
        """For each term, the nats that it alone tells about which of these `classes` a row has."""


class ColumnEstimate(Estimate):
    """An estimate with a term for each column."""

    @abstractmethod
    def profile(self, column: int) -> Profile: ...


class BagEstimate(Estimate):
    """An estimate whose columns or words, its *items*, make one term. `working` takes an item and a count."""

    shape: BagShape

    def item_names(self, items: Ints) -> list[str] | None:
        """What the items are called, unless they are the group's columns."""
        return None

    @abstractmethod
    def pairs(self) -> tuple[Ints, Ints, Floats]:
        """The items, classes and counts of the pairs seen in training."""

    @abstractmethod
    def mean_size(self) -> float:
        """How many items a row holds."""

    def information(self, prior: Floats, classes: Ints) -> Floats:
        """That of one item times the items in a row, which may overstate it, up to all there is to know."""
        _, _, joint, log_lift = telling_items(*self.pairs(), prior, classes)
        return np.array([min((joint * log_lift).sum() * self.mean_size(), -(prior * np.log(prior)).sum())])


class Reading(NamedTuple):
    """Some of a group's `columns`, or else all, with the family that estimates them from these `stats`."""

    family: Family
    stats: Stats
    columns: Flags | None = None


@dataclass(frozen=True)
class Family(ABC):
    """A family's fields are the options that affect counting."""

    name: ClassVar[str]
    stats_type: ClassVar[type[Stats]]
    # Whether it reads sparse rows as they are, or needs their zeros spelled out.
    reads_sparse: ClassVar[bool] = False
    reads_numbers: ClassVar[bool] = True
    # Whether it must be `fitted_to` a sample of the rows before it can count.
    needs_sample: ClassVar[bool] = False

    def __deepcopy__(self, memo: Any) -> Self:
        return self  # it cannot change, and a user's tokeniser may not survive copying

    def __getstate__(self) -> dict[str, Any]:
        """The fields, without what is cached beside them."""
        return {option.name: getattr(self, option.name) for option in fields(self)}

    @property
    def reads_documents(self) -> bool:
        """Whether it reads text, and so one column at a time."""
        return False

    @property
    def reads_tokens(self) -> bool:
        return False

    def options(self) -> dict[str, Any]:
        """The fields as a model file holds them."""
        return self.__getstate__()

    def fitted_to(self, numbers: Floats, weights: Floats) -> Self:
        """With its part of the plan, as a sample of its columns suggests it."""
        return self

    def sampled(self, batch: Batch, start: int, stop: int) -> Floats | None:
        """Some rows as the numbers that a sample keeps of them; None if it keeps them as categories."""
        if not self.reads_numbers:
            return None
        FINITE.check(batch, start, numbers := batch.numbers(start, stop))
        return numbers

    def readings(self, stats: Any, width: int, class_weights: Floats) -> list[Reading]:
        """How its columns are scored, given all that has been counted."""
        return [Reading(self, stats)]

    def column_families(self, width: int) -> list[str]:
        """The family that users are told each column has."""
        return [self.name] * width

    def check(self, width: int) -> None:  # noqa: B027 (most families learn nothing of their own)
        """Hold what was learned for the plan, as a file gives it, to the rules in `tallybayes.checks`."""

    def check_stats(self, stats: Any, n_classes: int, width: int) -> None:
        """Likewise the statistics, once the family has passed."""
        stats.check(n_classes, width)

    def remarks(self, stats: Any, width: int) -> list[str]:
        """A few words on what each column held, if there is anything to say."""
        return []

    def columns_with(self, stats: Any, text: str) -> list[int]:
        """Those that have this category."""
        return []

    def block_rows(self, batch: Batch) -> int:
        """The rows of a prepared batch to read at a time."""
        return batch.block_rows(dense=not self.reads_sparse)

    def span_cost(self, width: int) -> int:
        """What it costs to start counting a span, in cells."""
        return 0

    def effort(self, batch: Batch) -> int:
        """The work of reading a prepared batch, in cells."""
        return batch.cells

    def prepare(self, batch: Batch) -> Batch:
        """The batch as `count` and `Estimate.reader` want it."""
        return batch

    @abstractmethod
    def count(self, batch: Batch, labels: SpanLabels) -> Stats:
        """The statistics of the rows that `labels` covers."""

    @abstractmethod
    def estimate(self, stats: Any, width: int, smoothing: Smoothing, classes: Sequence[Any]) -> Estimate: ...
