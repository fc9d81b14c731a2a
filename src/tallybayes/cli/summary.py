"""A model in a few lines, as `fit` and `inspect` print it."""

from collections import Counter

from tallybayes.cli.console import counted
from tallybayes.core.decision import Decision
from tallybayes.core.model import Model
from tallybayes.explain.render import Sheet, loss_sheet
from tallybayes.explain.wording import printable, value_text
from tallybayes.families.defaults import WHY_LEFT_OUT

_MOST_COLUMNS, _MOST_CLASSES, _MOST_LOSS_CLASSES = 60, 12, 8


def headline(model: Model) -> str:
    tally = model.tally
    weights = zip(tally.classes[:_MOST_CLASSES], tally.class_weights, strict=False)
    classes = ", ".join(f"{printable(value_text(label), 30)} ({weight:,.10g})" for label, weight in weights)
    more = ", ..." * (len(tally.classes) > _MOST_CLASSES)
    rows = counted(tally.class_weights.sum(), "row")
    return f"{rows}, {counted(len(tally.classes), 'class')}: {classes}{more}"


def column_sheet(model: Model) -> Sheet:
    """What was decided for each column. Of a wide table, the columns left out come first."""
    plan, tally = model.tally.resolved(model.plan)
    remarks = {position: WHY_LEFT_OUT[reason] for position, reason in plan.left_out.items()}
    for group, stats in tally.stats.items():
        said = group.family.remarks(stats, len(group.positions))
        for position, remark in zip(group.positions, said, strict=False):
            remarks.setdefault(position, remark)
    families, names = list(plan.family_names().values()), plan.flat_names
    order = sorted(range(len(names)), key=lambda position: position not in plan.left_out)
    shown = sorted(order[:_MOST_COLUMNS])
    rows = [[printable(names[at], 40), families[at], remarks.get(at, "")] for at in shown]
    rest = Counter(families[at] for at in order[_MOST_COLUMNS:])
    notes = [f"... and {counted(number, f'more {family} column')}" for family, number in rest.items()]
    return Sheet("", ["column", "family", ""], [rows], notes)


def loss_sheets(model: Model) -> list[Sheet]:
    if model.settings.loss is None or len(model.tally.classes) > _MOST_LOSS_CLASSES:
        return []
    decision = Decision(model.classes().loss(model.settings.loss))
    assert decision.loss is not None
    names, notes = [value_text(label) for label in model.tally.classes], []
    if (threshold := decision.threshold()) is not None:
        notes.append(
            f"Threshold: {names[1]} is predicted when P({names[1]}) > {threshold:.6g}, "
            f"that is, when P({names[0]}) < {1 - threshold:.6g}."
        )
    return [loss_sheet(names, decision.loss.tolist())._replace(notes=notes)]
