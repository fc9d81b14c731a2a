"""Moments and a histogram of the same number columns, which leave every way of reading them open."""

from dataclasses import dataclass
from typing import Any, Self

from tallybayes.arrays import Ints
from tallybayes.stats.base import Stats
from tallybayes.stats.histogram import Histogram
from tallybayes.stats.moments import Moments
from tallybayes.stats.windows import HistogramCounter
from tallybayes.tables.batch import Batch
from tallybayes.tables.labels import SpanLabels


@dataclass
class Distribution(Stats):
    moments: Moments
    histogram: Histogram

    @classmethod
    def of(cls, batch: Batch, labels: SpanLabels) -> Self:
        counter = HistogramCounter(batch, labels)
        return cls(Moments.of(batch, labels, counter.add), counter.finished())

    def check(self, n_classes: int, width: int) -> None:
        self.moments.check(n_classes, width)
        self.histogram.check(n_classes, width)

    def size_with(self, other: Self) -> int:
        return self.moments.size_with(other.moments) + self.histogram.size_with(other.histogram)

    def regrouped(self, sources: Ints) -> Self:
        return type(self)(self.moments.regrouped(sources), self.histogram.regrouped(sources))

    def add(self, other: Self, classes: Ints) -> None:
        self.moments.add(other.moments, classes)
        self.histogram.add(other.histogram, classes)

    def without(self, other: Self, classes: Ints) -> Self:
        return type(self)(
            self.moments.without(other.moments, classes), self.histogram.without(other.histogram, classes)
        )

    def state(self) -> dict[str, Any]:
        return {"moments": self.moments.state(), "histogram": self.histogram.state()}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        return cls(Moments.from_state(state["moments"]), Histogram.from_state(state["histogram"]))
