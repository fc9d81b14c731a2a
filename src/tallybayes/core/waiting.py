"""The cells of columns that are left out for now. If more rows overturn that, none of them is lost."""

import math
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from tallybayes import checks
from tallybayes.core.plan import Group, Plan
from tallybayes.core.tally import Tally
from tallybayes.families import Family
from tallybayes.families.defaults import Reason, default_family
from tallybayes.tables.batch import Batch
from tallybayes.tables.columns import ObjectColumn
from tallybayes.tables.frame import Frame
from tallybayes.tables.labels import Labels
from tallybayes.tables.survey import Survey
from tallybayes.tables.values import Kind, Name, kind_of

# A column that this many rows have not cleared stays out.
MOST_WAITING = 200_000
# A column is judged again whenever its rows have grown by this factor, so that all its trials cost little.
_GROWTH = 1.05


@dataclass
class WaitingCells:
    """The values present in one column, with their rows' labels and weights."""

    values: list[Any] = field(default_factory=list)
    labels: list[Any] = field(default_factory=list)
    weights: list[float] = field(default_factory=list)

    @classmethod
    def of(cls, batch: Batch, position: int, labels: Labels) -> Self:
        if batch.column(position).kind == "empty":
            return cls()
        span = labels.span(0, batch.n_rows)
        rows = np.flatnonzero(span.codes >= 0)
        cells = zip(
            batch.column(position).values(rows),
            span.codes[rows].tolist(),
            span.weights[rows].tolist(),
            strict=True,
        )
        present = [
            (value, span.classes[code], weight)
            for value, code, weight in cells
            if not (value is None or (isinstance(value, str) and not value))
        ]
        return cls(*map(list, zip(*present, strict=True)))

    def __len__(self) -> int:
        return len(self.values)

    def __add__(self, other: Self) -> Self:
        return type(self)(
            self.values + other.values, self.labels + other.labels, self.weights + other.weights
        )

    def extend(self, other: Self) -> None:
        for name, cells in vars(other).items():
            getattr(self, name).extend(cells)

    def check(self, classes: list[Any]) -> None:
        checks.each(vars(self).values(), list)
        checks.that(set(map(kind_of, self.values)) <= {"number", "boolean", "text", "date"}, "plain cells")
        checks.counts(np.array(self.weights), len(self))
        checks.that(
            len(self.labels) == len(self) and set(self.labels) <= set(classes), "a class for each cell"
        )

    def is_due_after(self, added: Self) -> bool:
        return not self or int(math.log(len(self), _GROWTH)) != int(math.log(len(self) + len(added), _GROWTH))

    def _batch(self, name: Name) -> Batch:
        column = ObjectColumn(self.values)
        return Frame([name], len(self), lambda _: column)

    def judged(self, plan: Plan, position: int) -> tuple[Family | Reason, Kind]:
        survey = Survey.of(batch := self._batch(plan.columns[position]), np.ones(1, bool))
        choice = default_family(survey, 0, plan.numbers)
        if isinstance(choice, Family) and choice.needs_sample:
            choice = choice.fitted_to(batch.numbers(0, len(self)), np.array(self.weights))
        return choice, survey.types[0].kind

    def tally(self, plan: Plan, group: Group) -> Tally:
        """Their counts, for a group of their column alone. The rows themselves were counted before."""
        span = Labels(self.labels, self.weights, len(self)).span(0, len(self))
        batch = group.family.prepare(self._batch(plan.columns[group.positions[0]]))
        return Tally(span.classes, np.zeros(len(span.classes)), {group: group.family.count(batch, span)})


Waiting = dict[int, WaitingCells]


def reconsidered(plan: Plan, held: Waiting, added: Waiting) -> tuple[Plan, list[Tally]]:
    """The plan once more cells have come, and the counts of the cells whose columns it now reads."""
    tallies = []
    for position in sorted({*held, *added}):
        earlier, later = held.get(position, WaitingCells()), added.get(position, WaitingCells())
        if position in plan.undecided and later and earlier.is_due_after(later):
            cells = earlier + later
            choice, kind = cells.judged(plan, position)
            if isinstance(choice, Family):
                plan = plan.with_column(choice, position, kind)
            else:
                plan = plan.leaving_out(position, choice, for_now=len(cells) < MOST_WAITING)
        if position not in plan.left_out and (earlier or later):
            group = next(group for group in plan.groups if position in group.positions)
            tallies.append((earlier + later).tally(plan, group))
    return plan, tallies
