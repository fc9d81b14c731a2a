"""Whether one plan serves all folds. Families are guessed from values, so held-out rows could sway them."""

from typing import Any

from tallybayes.arrays import Ints
from tallybayes.core.inference import draw_plan
from tallybayes.core.plan import Plan
from tallybayes.core.recipe import Recipe
from tallybayes.evaluation.folds import Folds
from tallybayes.tables.batch import Batch, Frame
from tallybayes.tables.columns import CodedColumn, Column


def suits_every_fold(plan: Plan, recipe: Recipe, batch: Batch, folds: Folds) -> bool:
    if recipe.template:
        return not plan.undecided
    if batch.uniform_kind and not any(isinstance(name, str) for name in batch.names[:1]):
        return True
    for fold in range(len(folds)):
        rows = folds.others(fold)
        columns = [_Training(batch.column(position), rows) for position in range(len(batch.names))]
        drawn = draw_plan(Frame(batch.names, len(rows), columns.__getitem__), recipe.families)
        if (drawn.groups, drawn.left_out) != (plan.groups, plan.left_out):
            return False
        if not any(column.was_read for column in columns):
            break  # the columns' types alone decided
    return True


class _Training(CodedColumn):
    """Some rows of a column. A guess reads only a sample of them, so `take` would copy the rest in vain."""

    was_read = False

    def __init__(self, whole: Column, rows: Ints) -> None:
        super().__init__(rows, whole)
        self.declared_categorical, self.declared_text = whole.declared_categorical, whole.declared_text

    def values(self, rows: Ints) -> list[Any]:
        self.was_read = True
        return self.dictionary.values(self.array[rows])
