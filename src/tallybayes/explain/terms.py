"""The terms of a model, and what they are called."""

from collections.abc import Iterable
from itertools import count, repeat
from typing import NamedTuple

from tallybayes.arrays import Ints
from tallybayes.core.scorer import Scorer
from tallybayes.families.base import BagEstimate, JointEstimate


class Term(NamedTuple):
    """`position` is in the table, or past it for a joint term. `column` is in the group; None for a bag."""

    position: int
    name: str
    group: int
    column: int | None
    is_joint: bool = False


def column_names(scorer: Scorer, group: int, columns: Iterable[int] | None = None) -> list[str]:
    """The names of a group's columns, or of some of them."""
    plan, positions = scorer.plan, scorer.plan.groups[group].positions
    return list(map(plan.term_name, positions if columns is None else map(positions.__getitem__, columns)))


def item_names(scorer: Scorer, group: int, items: Ints) -> list[str]:
    """The words or columns of a bag."""
    estimate = scorer.estimates[group]
    assert isinstance(estimate, BagEstimate)
    return estimate.item_names(items) or column_names(scorer, group, items.tolist())


def terms_of(scorer: Scorer) -> list[Term]:
    """The terms, in the order of the table's columns."""
    terms = []
    for index, ((family, positions), estimate) in enumerate(
        zip(scorer.plan.groups, scorer.estimates, strict=True)
    ):
        if isinstance(estimate, BagEstimate):
            name = column_names(scorer, index)[0] if family.reads_documents else family.column_families(1)[0]
            terms.append(Term(positions[0], name, index, None))
        else:
            terms += map(Term, positions, column_names(scorer, index), repeat(index), count())
        if isinstance(estimate, JointEstimate):
            joint = estimate.joint_terms(column_names(scorer, index))
            terms += [
                Term(len(scorer.plan.columns), name, index, at, is_joint=True)
                for at, name in enumerate(joint, len(positions))
            ]
    return sorted(terms, key=lambda term: term.position)
