"""Whether one plan serves all folds. Families are guessed from values, so held-out rows could sway them."""

from typing import Any

import numpy as np

from tallybayes.arrays import Floats, Ints
from tallybayes.core.inference import draw_plan, guess_family
from tallybayes.core.plan import Plan
from tallybayes.core.recipe import Recipe
from tallybayes.evaluation.folds import Folds
from tallybayes.tables.batch import Batch
from tallybayes.tables.columns import CodedColumn, Column
from tallybayes.tables.frame import Frame


def suits_every_fold(plan: Plan, recipe: Recipe, batch: Batch, folds: Folds) -> bool:
    if recipe.template:
        return not plan.undecided
    draw_plan(watched := _Watched(batch), recipe.families)
    positions = watched.sampled()
    guesses = [guess_family(batch, position) for position in positions]

    def is_agreed(rows: Ints) -> bool:
        training = Frame(batch.names, len(rows), lambda position: _View(batch.column(position), rows))
        return [guess_family(training, position) for position in positions] == guesses

    return not positions or all(is_agreed(folds.training_rows(fold)) for fold in range(len(folds)))


class _View(CodedColumn):
    """Some rows of a column. A guess reads only a sample of them, so `take` would copy the rest in vain."""

    was_sampled = False

    def __init__(self, whole: Column, rows: Ints) -> None:
        super().__init__(rows, whole)
        self.declared_categorical, self.declared_text = whole.declared_categorical, whole.declared_text

    def values(self, rows: Ints) -> list[Any]:
        self.was_sampled = True
        return self.dictionary.values(self.array[rows])


class _Watched(Frame):
    """A batch that tells which columns a plan took values from, as their types did not decide."""

    def __init__(self, batch: Batch) -> None:
        rows = np.arange(batch.n_rows)
        super().__init__(batch.names, batch.n_rows, lambda position: _View(batch.column(position), rows))
        self._batch, self.uniform_kind = batch, batch.uniform_kind

    def numbers(self, start: int, stop: int) -> Floats:
        return self._batch.numbers(start, stop)

    def sampled(self) -> list[int]:
        return [at for at, view in self._columns.items() if isinstance(view, _View) and view.was_sampled]
