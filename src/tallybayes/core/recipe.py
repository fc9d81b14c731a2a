"""How to make a model from rows: one way for Python, the command line, cross-validation and Spark.

The plan depends on all the rows. So that one pass is mostly enough, they are counted under the plan of the
first batch while they are surveyed, and counted again only if the survey ends in another.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Protocol, Self

import numpy as np

from tallybayes.core.model import Model
from tallybayes.core.plan import Group, Plan
from tallybayes.core.planning import Planner, refuse_if_nothing_is_read
from tallybayes.core.sample import Sample, SampledTable
from tallybayes.core.settings import Settings
from tallybayes.errors import TallyBayesError
from tallybayes.tables.batch import Batch
from tallybayes.tables.labels import Labels
from tallybayes.tables.survey import Survey
from tallybayes.tables.values import Name

_MANY_VALUES = 1000


class Collector(Protocol):
    """Something that rows add up to, however they are split."""

    def learn(self, batch: Batch, labels: Labels, n_jobs: int | None = None) -> None: ...

    def merge(self, other: Self) -> None: ...

    def empty_like(self) -> Self: ...


class Source(Protocol):
    """Labelled rows that can be read more than once."""

    def gather[Collected: Collector](self, collector: Collected, plan: Plan | None) -> Collected:
        """An empty collector, or its like, once it has learned every row of the columns of any `plan`."""


@dataclass
class OneBatch:
    batch: Batch
    labels: Labels
    n_jobs: int | None = None

    def gather[Collected: Collector](self, collector: Collected, plan: Plan | None) -> Collected:
        collector.learn(self.batch, self.labels, self.n_jobs)
        return collector


class Tuning(Protocol):
    def drafted(self, plan: Plan, batch: Batch) -> Plan: ...

    def tuned(self, draft: Plan, sample: SampledTable, n_jobs: int | None) -> Plan: ...


@dataclass(frozen=True)
class Recipe:
    planner: Planner
    # Some settings have an entry per column, so they are checked against the plan's width.
    settings: Callable[[int], Settings]
    tuning: Tuning | None = None
    # A model whose plan is kept, in place of `planner` and `tuning`.
    template: Model | None = None

    def fit(self, source: Source, n_jobs: int | None = None, expects_more: bool = False) -> Model:
        """With `expects_more`, the columns that further rows might clear of suspicion are kept waiting."""
        if self.template:
            model = source.gather(self.empty(self.template.plan), self.template.plan)
        else:
            first = source.gather(_FirstPass(self, expects_more), None)
            plan = first.plan_of_all()
            refuse_if_nothing_is_read(plan)
            if first.collected is None or plan != first.plan:
                first = source.gather(_FirstPass(self, expects_more, plan, is_final=True), plan)
            assert first.collected is not None
            if isinstance(first.collected, Sample):
                plan = self._finished(first.collected, n_jobs)
                model = source.gather(self.empty(plan), plan)
            else:
                model = first.collected
            model.target = first.target
        if not expects_more:
            model.stop_waiting()
        return model

    def empty(self, plan: Plan) -> Model:
        model = self.template.empty_like() if self.template else Model(plan, Settings())
        model.configure(self.settings(len(plan.columns)))
        return model

    def sampled_groups(self, plan: Plan) -> list[int]:
        """Those whose part of the plan is learned from a sample of the rows."""
        return [index for index, (family, _) in enumerate(plan.groups) if self.tuning or family.needs_sample]

    def _finished(self, sample: Sample, n_jobs: int | None) -> Plan:
        table, draft = sample.finished(), sample.plan
        if self.tuning:
            return self.tuning.tuned(draft, table, n_jobs)
        groups = tuple(
            Group(family.fitted_to(table.keys[index].view(np.float64), table.weights), positions)
            if family.needs_sample
            else Group(family, positions)
            for index, (family, positions) in enumerate(draft.groups)
        )
        return replace(draft, groups=groups)


@dataclass
class _FirstPass:
    """Surveys the rows, and meanwhile counts or samples them under a draft of the `plan`."""

    recipe: Recipe
    expects_more: bool
    plan: Plan | None = None
    is_final: bool = False
    survey: Survey | None = None
    collected: Model | Sample | None = None
    has_begun: bool = False
    target: Name | None = None
    # What the survey gives, until it grows.
    planned: Plan | None = None

    def plan_of_all(self) -> Plan:
        assert self.survey is not None
        plan = self.planned = self.planned or self.recipe.planner.plan(self.survey)
        return plan.with_doubts() if self.expects_more and not self.recipe.tuning else plan

    def learn(self, batch: Batch, labels: Labels, n_jobs: int | None = None) -> None:
        batch, self.target = without_target(batch, labels), labels.name
        if not self.is_final:
            self._add(self.recipe.planner.survey(weighted_rows(batch, labels), n_jobs))
            if self.plan is None:
                self.plan = self.plan_of_all()
            elif self.collected is not None and self._has_outgrown(self.plan):
                self.collected = None
        if not self.has_begun:
            self.collected, self.has_begun = self._collector(batch), True
        try:
            if self.collected is not None:
                self.collected.learn(batch, labels, n_jobs)
        except TallyBayesError:
            if self.is_final or self.plan_of_all() == self.plan:
                raise
            self.collected = None

    def _has_outgrown(self, draft: Plan) -> bool:
        """Whether a column that is waiting, or whose many values would fill the memory, now reads otherwise.

        Other differences are let be, as a part of sorted rows often differs where the whole does not.
        """
        assert self.survey is not None
        crowded = [at for at, census in self.survey.strings.items() if len(census.counts) > _MANY_VALUES]
        if not (watched := [*draft.undecided, *crowded]):
            return False
        plan = self.plan_of_all()
        drafted, current = draft.family_names(), plan.family_names()
        return any(
            drafted[plan.columns[at]] != current[plan.columns[at]]
            or draft.left_out.get(at) != plan.left_out.get(at)
            for at in watched
        )

    def _collector(self, batch: Batch) -> Model | Sample | None:
        plan, recipe = self.plan, self.recipe
        assert plan is not None
        empty = recipe.empty(plan)  # which checks the settings before any long work
        if not (groups := recipe.sampled_groups(plan)) and not recipe.tuning:
            return empty
        return Sample(recipe.tuning.drafted(plan, batch) if recipe.tuning else plan, groups)

    def _add(self, survey: Survey | None) -> None:
        self.planned = None
        if self.survey is None or survey is None:
            self.survey = self.survey or survey
        else:
            self.survey.add(survey)

    def merge(self, other: Self) -> None:
        self._add(other.survey)
        if self.collected is None or other.collected is None:
            self.collected = None
        else:
            self.collected.merge(other.collected)  # type: ignore[arg-type]

    def empty_like(self) -> Self:
        return replace(self, survey=None, collected=self.collected and self.collected.empty_like())


def weighted_rows(batch: Batch, labels: Labels) -> Batch:
    """A row of no weight leaves no trace."""
    weights = labels.weights
    return (
        batch
        if weights is None or weights.all() or not weights.any()
        else batch.take(np.flatnonzero(weights))
    )


def without_target(batch: Batch, labels: Labels) -> Batch:
    """The batch, less a column that is the labels themselves."""
    target = labels.position_in(batch)
    if target is None:
        return batch
    if len(batch.names) == 1:
        raise TallyBayesError(f"The data holds only the target {labels.name!r}, and no column to learn from.")
    return batch.select([position for position in range(len(batch.names)) if position != target])
