"""How to make a model from rows: what the estimators' parameters and the command line's options come to."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

from tallybayes.core.inference import draw_plan
from tallybayes.core.model import Model
from tallybayes.core.plan import Group, Plan
from tallybayes.core.sample import Sample, SampledTable
from tallybayes.core.settings import Settings
from tallybayes.errors import TallyBayesError
from tallybayes.families import Binned
from tallybayes.tables.batch import Batch
from tallybayes.tables.labels import Labels


class Tuning(Protocol):
    @property
    def seed(self) -> int: ...

    def drafted(self, plan: Plan, batch: Batch) -> Plan: ...

    def tuned(self, draft: Plan, sample: SampledTable, n_jobs: int | None) -> Plan: ...


@dataclass(frozen=True)
class Recipe:
    families: Any
    # Some settings have an entry per column, so they are checked against the plan's width.
    settings: Callable[[int], Settings]
    tuning: Tuning | None = None
    # A model whose plan is kept, in place of `families` and `tuning`.
    template: Model | None = None

    @property
    def learns_from_values(self) -> bool:
        """Whether the plan holds more than the columns' types: bins, trees or weights."""
        asked = self.families.values() if isinstance(self.families, Mapping) else [self.families]
        is_binned = any(isinstance(family, Binned) or str(family).lower() == Binned.name for family in asked)
        return self.template is None and (self.tuning is not None or is_binned)

    def draft(self, batch: Batch, labels: Labels) -> Model:
        """An empty model with a family for each column. If it `learns_from_values`, it must be finished."""
        if self.template:
            model = self.template.empty_like()
        else:
            plan = draw_plan(without_target(batch, labels), self.families)
            model = Model(
                self.tuning.drafted(plan, batch) if self.tuning else plan, Settings(), target=labels.name
            )
        model.configure(self.settings(len(model.plan.columns)))
        return model

    def sample_for(self, draft: Model) -> Sample:
        """An empty sample, to be shown all the rows."""
        groups = enumerate(draft.plan.groups)
        wanted = [index for index, (family, _) in groups if self.tuning or isinstance(family, Binned)]
        return Sample(draft.plan, wanted, self.tuning.seed if self.tuning else 0)

    def finished(self, draft: Model, sample: Sample, n_jobs: int | None = None) -> Model:
        table, plan = sample.finished(), draft.plan
        if self.tuning:
            return replace(draft, plan=self.tuning.tuned(plan, table, n_jobs))
        groups = tuple(
            Group(family.cut_for(table.keys[index].view(np.float64), table.weights), positions)
            if isinstance(family, Binned)
            else Group(family, positions)
            for index, (family, positions) in enumerate(plan.groups)
        )
        return replace(draft, plan=replace(plan, groups=groups))

    def start(self, batch: Batch, labels: Labels, n_jobs: int | None = None) -> Model:
        """An empty model whose plan suits these rows."""
        draft = self.draft(batch, labels)
        if not self.learns_from_values:
            return draft
        sample = self.sample_for(draft)
        sample.add(batch, labels)
        return self.finished(draft, sample, n_jobs)

    def fit(
        self, batch: Batch, labels: Labels, n_jobs: int | None = None, declared: Sequence[Any] | None = None
    ) -> Model:
        model = self.start(batch, labels, n_jobs)
        model.learn(batch, labels, n_jobs, declared)
        return model


def without_target(batch: Batch, labels: Labels) -> Batch:
    """The batch, less a column that is the labels themselves."""
    target = labels.position_in(batch)
    if target is None:
        return batch
    if len(batch.names) == 1:
        raise TallyBayesError(f"The data holds only the target {labels.name!r}, and no column to learn from.")
    return batch.select([position for position in range(len(batch.names)) if position != target])
