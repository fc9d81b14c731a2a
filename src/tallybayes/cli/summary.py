"""A model in a few lines, as `fit` and `inspect` print it."""

from collections import Counter

from tallybayes.core.decision import Decision
from tallybayes.core.model import Model
from tallybayes.explain.render import Sheet, loss_sheet
from tallybayes.explain.wording import family_text, printable, value_text
from tallybayes.families.defaults import WHY_LEFT_OUT
from tallybayes.language import tr, tr_n
from tallybayes.report.wording import rows_and_classes

_MOST_COLUMNS, _MOST_CLASSES, _MOST_LOSS_CLASSES = 60, 12, 8


def headline(model: Model) -> str:
    tally = model.tally
    weights = zip(tally.classes[:_MOST_CLASSES], tally.class_weights, strict=False)
    classes = [f"{printable(value_text(label), 30)} ({weight:,.10g})" for label, weight in weights]
    classes += ["..."] * (len(tally.classes) > _MOST_CLASSES)
    sizes = rows_and_classes(float(tally.class_weights.sum()), len(tally.classes))
    return tr("{sizes}: {classes}", sizes=sizes, classes=tr(", ").join(classes))


def column_sheet(model: Model) -> Sheet:
    """What was decided for each column. Of a wide table, the columns left out come first."""
    plan, tally = model.tally.resolved(model.plan)
    remarks = {position: tr(WHY_LEFT_OUT[reason]) for position, reason in plan.left_out.items()}
    for group, stats in tally.stats.items():
        said = group.family.remarks(stats, len(group.positions))
        for position, remark in zip(group.positions, said, strict=False):
            remarks.setdefault(position, remark)
    families, names = list(plan.family_names().values()), plan.flat_names
    order = sorted(range(len(names)), key=lambda position: position not in plan.left_out)
    shown = sorted(order[:_MOST_COLUMNS])
    rows = [[printable(names[at], 40), family_text(families[at]), remarks.get(at, "")] for at in shown]
    rest = Counter(families[at] for at in order[_MOST_COLUMNS:])
    notes = [
        tr_n(
            "... and {n:,} more {family} column", "... and {n:,} more {family} columns", n, family=tr(family)
        )
        for family, n in rest.items()
    ]
    return Sheet("", [tr("column"), tr("family"), ""], [rows], notes)


def loss_sheets(model: Model) -> list[Sheet]:
    if model.settings.loss is None or len(model.tally.classes) > _MOST_LOSS_CLASSES:
        return []
    decision = Decision(model.classes().loss(model.settings.loss))
    assert decision.loss is not None
    names, notes = [value_text(label) for label in model.tally.classes], []
    if (threshold := decision.threshold()) is not None:
        text = tr(
            "Threshold: {second} is predicted when P({second}) > {high:.6g}, "
            "that is, when P({first}) < {low:.6g}."
        )
        notes.append(text.format(first=names[0], second=names[1], high=threshold, low=1 - threshold))
    return [loss_sheet(names, decision.loss.tolist())._replace(notes=notes)]
