"""The statistics of every group, class by class. All training is this one path."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from tallybayes.arrays import Floats, Ints
from tallybayes.core.plan import Group, Plan
from tallybayes.errors import TallyBayesError
from tallybayes.kernels.threads import Span, in_order, split
from tallybayes.limits import MAX_MODEL_CELLS
from tallybayes.stats.base import NotLearnedError, Stats, remainder, take_classes
from tallybayes.tables.batch import Batch
from tallybayes.tables.labels import Labels, sorted_classes
from tallybayes.tables.sparse import Sparse
from tallybayes.tables.spellings import positions_among
from tallybayes.tables.values import listed
from tallybayes.text.documents import Documents

# Work that is worth a second thread, and the work of one span in a large batch.
_SPLIT_CELLS = 2**18
_SPAN_CELLS = 2**22
# Bounds the memory that a span's labels and weights take.
_SPAN_ROWS = 2**17


@dataclass
class Tally:
    """`classes` are sorted. A group that has met no rows has no `stats` yet."""

    classes: list[Any] = field(default_factory=list)
    class_weights: Floats = field(default_factory=lambda: np.zeros(0))
    stats: dict[Group, Stats] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._numbers = {label: number for number, label in enumerate(self.classes)}

    @classmethod
    def of(
        cls, plan: Plan, batch: Batch, labels: Labels, n_jobs: int | None, is_one_of_many: bool = False
    ) -> Tally:
        """Count a batch. The spans depend on the data alone, so any number of threads gives the same bits.

        A batch that `is_one_of_many` counted side by side is not split just to keep a second thread busy.
        """
        parts = plan.bind(batch)

        def count(start: int, stop: int) -> Tally:
            span = labels.span(start, stop)
            if not span.classes:
                return cls()
            _check_size(len(batch.names), len(span.classes))
            stats = {
                group: group.family.count(part, span) for group, part in zip(plan.groups, parts, strict=True)
            }
            return cls(span.classes, span.class_weights, stats)

        spans, total = _spans(plan, batch, parts, labels, is_one_of_many), cls()
        if len(spans) == 1:
            return count(*spans[0])  # a few rows' statistics may list only what they touch
        for tally in in_order(count, spans, n_jobs):
            total = total.plus(tally, consume=True)
        return total

    @property
    def has_counted(self) -> bool:
        """Whether any row was ever added."""
        return bool(self.stats) or bool(self.class_weights.any())

    def over(self, classes: Sequence[Any]) -> Tally:
        """A copy with exactly these classes."""
        if not (self.classes and classes):
            return Tally(list(classes), np.zeros(len(classes)))
        sources = self._sources_of(classes)
        stats = {group: stats.regrouped(sources) for group, stats in self.stats.items()}
        return Tally(list(classes), take_classes(self.class_weights, sources), stats)

    def without_empty_classes(self) -> Tally:
        if self.class_weights.all():
            return self
        return self.over(
            [label for label, weight in zip(self.classes, self.class_weights, strict=True) if weight]
        )

    def typed_like(self, classes: Sequence[Any]) -> Tally:
        """With labels of another type as these classes have them, so that "1" adds to the class 1."""
        if not (classes and self.classes) or isinstance(classes[0], str) == isinstance(self.classes[0], str):
            return self
        positions = positions_among(classes, self.classes)
        if min(positions) < 0 or len(set(positions)) < len(positions):
            return self
        ordered = self.over([label for _, label in sorted(zip(positions, self.classes, strict=True))])
        return Tally([classes[at] for at in sorted(positions)], ordered.class_weights, ordered.stats)

    def resolved(self, plan: Plan) -> tuple[Plan, Tally]:
        """The plan and the tally that score: some families choose only now how each column is read."""
        stats: dict[Group, Stats] = {}
        for group in plan.groups:
            family, positions = group
            if group not in self.stats:
                return plan, self
            for reading in family.readings(self.stats[group], len(positions), self.class_weights):
                chosen = (
                    positions if reading.columns is None else np.asarray(positions)[reading.columns].tolist()
                )
                stats[Group.of(reading.family, chosen)] = reading.stats
        if all(stats.get(group) is held for group, held in self.stats.items()):
            return plan, self
        return replace(plan, groups=tuple(stats)), Tally(self.classes, self.class_weights, stats)

    def unknown(self, labels: Sequence[Any]) -> list[Any]:
        return [label for label in labels if label not in self._numbers]

    def plus(self, other: Tally, consume: bool = False) -> Tally:
        """The sum. It may be this tally, updated in place; an error leaves it as it was.

        With `consume`, it may take over the arrays of the other.
        """
        new = self.unknown(other.classes)
        for group, stats in other.stats.items():
            _check_size(self.stats.get(group, stats).size_with(stats), len(self.classes) + len(new))
        total = self.over(sorted_classes([*self.classes, *new])) if new else self
        classes = total._sources_of(other.classes)
        total.class_weights[classes] += other.class_weights
        for group, stats in other.stats.items():
            if group in total.stats:
                total.stats[group].add(stats, classes)
            elif consume and total.classes == other.classes and stats.is_whole:
                total.stats[group] = stats
            else:
                total.stats[group] = stats.regrouped(other._sources_of(total.classes))
        return total

    def minus(self, other: Tally) -> Tally:
        """The difference, as a new tally with the same classes."""
        other = other.without_empty_classes()
        if unknown := self.unknown(other.classes):
            raise NotLearnedError(f"the model has no class {listed(unknown)}")
        if not other.classes:
            return self
        classes = self._sources_of(other.classes)
        weights = self.class_weights.copy()
        weights[classes] = remainder(weights[classes], other.class_weights)
        if other.stats.keys() - self.stats.keys():
            raise NotLearnedError("they have values in a column that has had none")
        stats = {group: stats.without(other.stats[group], classes) for group, stats in self.stats.items()}
        return Tally(self.classes, weights, stats)

    def _sources_of(self, labels: Sequence[Any]) -> Ints:
        return np.array([self._numbers.get(label, -1) for label in labels], np.int64)


def _check_size(per_class: int, n_classes: int) -> None:
    if per_class * n_classes > MAX_MODEL_CELLS:
        raise TallyBayesError(
            f"The model would hold {per_class:,} numbers for each of {n_classes:,} classes; the limit is "
            f"{MAX_MODEL_CELLS:,} in all. Use fewer columns, categories or classes."
        )


def _spans(plan: Plan, batch: Batch, parts: list[Batch], labels: Labels, is_one_of_many: bool) -> list[Span]:
    cells = plan.effort(parts) + 2 * batch.n_rows
    if cells < _SPLIT_CELLS:
        return [(0, batch.n_rows)]
    # Each span builds and merges a tally of its own, which must stay cheap beside its counting.
    tally_cost = len(set(map(str, labels.column.sample(256)))) * len(batch.names)
    tally_cost *= 1 if isinstance(batch, Sparse) else 50
    tally_cost += sum(family.span_cost(len(positions)) for family, positions in plan.groups)
    # Vocabularies are dear to merge.
    span_cells = _SPAN_CELLS * (4 if any(isinstance(part, Documents) for part in parts) else 1)
    wanted = max(2, cells // span_cells, batch.n_rows // _SPAN_ROWS)
    affordable = max(cells // (8 * tally_cost + 1), 2 if cells > tally_cost and not is_one_of_many else 1)
    pieces = min(wanted, affordable)
    return split(batch.n_rows, pieces + pieces % 2 if pieces > 1 else 1)
