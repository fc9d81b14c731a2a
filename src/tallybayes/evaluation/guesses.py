"""Whether one plan serves all folds. Families are guessed from values, so held-out rows could sway them."""

from typing import Any

import numpy as np

from tallybayes.arrays import Ints
from tallybayes.core.inference import draw_plan, guess_family
from tallybayes.core.plan import Plan
from tallybayes.core.recipe import Recipe
from tallybayes.evaluation.folds import Folds
from tallybayes.tables.batch import Batch, Frame
from tallybayes.tables.columns import CodedColumn, Column


def suits_every_fold(plan: Plan, recipe: Recipe, batch: Batch, folds: Folds) -> bool:
    if recipe.template:
        return not plan.undecided
    if batch.uniform_kind and not plan.named:
        return True
    positions = _guessed_from_values(batch, recipe.families)
    guesses = [guess_family(batch, position) for position in positions]
    trainings = (_viewed(batch, folds.others(fold)) for fold in range(len(folds)) if positions)
    return all([guess_family(training, at) for at in positions] == guesses for training in trainings)


def _guessed_from_values(batch: Batch, families: Any) -> list[int]:
    """The columns that are neither given a family nor settled by their type."""
    rows = np.arange(batch.n_rows)
    views = [_View(batch.column(position), rows) for position in range(len(batch.names))]
    draw_plan(Frame(batch.names, batch.n_rows, views.__getitem__), families)
    return [position for position, view in enumerate(views) if view.was_read]


def _viewed(batch: Batch, rows: Ints) -> Batch:
    return Frame(batch.names, len(rows), lambda position: _View(batch.column(position), rows))


class _View(CodedColumn):
    """Some rows of a column. A guess reads only a sample of them, so `take` would copy the rest in vain."""

    was_read = False

    def __init__(self, whole: Column, rows: Ints) -> None:
        super().__init__(rows, whole)
        self.declared_categorical, self.declared_text = whole.declared_categorical, whole.declared_text

    def values(self, rows: Ints) -> list[Any]:
        self.was_read = True
        return self.dictionary.values(self.array[rows])
