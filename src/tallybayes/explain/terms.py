"""The terms of a model, and what they are called."""

from typing import NamedTuple

from tallybayes.arrays import Ints
from tallybayes.core.scorer import Scorer
from tallybayes.families.base import BagEstimate


class Term(NamedTuple):
    """`position` is in the table, or past it for a joint term. `column` is in the group; None for a bag."""

    position: int
    name: str
    group: int
    column: int | None
    is_joint: bool = False


def column_name(scorer: Scorer, group: int, column: int) -> str:
    plan = scorer.plan
    name = plan.columns[plan.groups[group].positions[column]]
    return str(name) if plan.named else f"x{name}"


def column_names(scorer: Scorer, group: int) -> list[str]:
    return [column_name(scorer, group, column) for column in range(len(scorer.plan.groups[group].positions))]


def item_names(scorer: Scorer, group: int, items: Ints) -> list[str]:
    """The words or columns of a bag."""
    estimate = scorer.estimates[group]
    assert isinstance(estimate, BagEstimate)
    return estimate.item_names(items) or [column_name(scorer, group, item) for item in items.tolist()]


def terms_of(scorer: Scorer) -> list[Term]:
    """The terms, in the order of the table's columns."""
    terms = []
    for index, ((family, positions), estimate) in enumerate(
        zip(scorer.plan.groups, scorer.estimates, strict=True)
    ):
        if isinstance(estimate, BagEstimate):
            name = column_name(scorer, index, 0) if family.reads_documents else family.column_families(1)[0]
            terms.append(Term(positions[0], name, index, None))
        else:
            terms += [
                Term(at, column_name(scorer, index, column), index, column)
                for column, at in enumerate(positions)
            ]
            joint = estimate.joint_terms(column_names(scorer, index))
            terms += [
                Term(len(scorer.plan.columns), name, index, at, is_joint=True)
                for at, name in enumerate(joint, len(positions))
            ]
    return sorted(terms, key=lambda term: term.position)
