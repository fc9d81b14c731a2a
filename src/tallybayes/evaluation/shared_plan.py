"""Whether one plan serves all folds. Families follow from values, so held-out rows could sway them."""

from tallybayes.core.plan import Plan
from tallybayes.core.planning import Planner, refuse_if_nothing_is_read
from tallybayes.core.recipe import Recipe, weighted_rows
from tallybayes.evaluation.folds import Folds
from tallybayes.tables.batch import Batch
from tallybayes.tables.labels import Labels
from tallybayes.tables.survey import Survey


def shared_plan(
    recipe: Recipe, batch: Batch, labels: Labels, folds: Folds, n_jobs: int | None
) -> Plan | None:
    """The plan of all the rows, if the rows that each fold learns would lead to it too."""
    if recipe.template:
        return None if recipe.template.plan.undecided else recipe.template.plan
    if recipe.tuning:
        return None
    survey = recipe.planner.survey(weighted_rows(batch, labels), n_jobs)
    plan = recipe.planner.plan(survey)
    refuse_if_nothing_is_read(plan)
    if recipe.sampled_groups(plan):
        return None
    if not (positions := survey.telling_columns(folds.most_held_out)):
        return plan

    planner, telling = Planner(numbers=recipe.planner.numbers), batch.select(positions)
    surveys = [
        planner.survey(weighted_rows(telling.take(rows), labels.take(rows)), n_jobs) for rows in folds.blocks
    ]

    def plus(start: Survey | None, blocks: list[int], in_place: bool) -> Survey | None:
        total = start if in_place or start is None else start.copy()
        for block in blocks:
            if total is None:
                total = surveys[block].copy()
            else:
                total.add(surveys[block])
        return total

    def choices(some: Survey | None) -> object:
        drawn = some and planner.plan(some)
        return drawn and (drawn.groups, drawn.left_out.keys())

    of_all = choices(plus(None, list(range(len(surveys))), False))
    is_shared = all(
        choices(learned) == of_all for _, learned in folds.learned_sums(range(len(folds)), None, plus)
    )
    return plan if is_shared else None
