"""How to make a model from rows: what the estimators' parameters and the command line's options come to."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from tallybayes.core.inference import draw_plan
from tallybayes.core.model import Model
from tallybayes.core.settings import Settings
from tallybayes.errors import TallyBayesError
from tallybayes.tables.batch import Batch
from tallybayes.tables.labels import Labels


@dataclass(frozen=True)
class Recipe:
    families: Any
    # Some settings have an entry per column, so they are checked against the plan's width.
    settings: Callable[[int], Settings]
    tuning: Any = None
    # A model whose plan is kept, in place of `families` and `tuning`.
    template: Model | None = None

    @property
    def learns_from_values(self) -> bool:
        """Whether the plan holds more than the columns' types: bins, pairs or weights."""
        return False

    def start(self, batch: Batch, labels: Labels, n_jobs: int | None = None) -> Model:
        """An empty model whose plan suits these rows."""
        if self.template:
            model = self.template.empty_like()
        else:
            model = Model(
                draw_plan(without_target(batch, labels), self.families), Settings(), target=labels.name
            )
        model.configure(self.settings(len(model.plan.columns)))
        return model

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
