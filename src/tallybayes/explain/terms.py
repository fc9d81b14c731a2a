"""The terms of a model, and what they are called."""

from collections.abc import Iterable
from itertools import count, repeat
from typing import NamedTuple

from tallybayes.arrays import Ints
from tallybayes.core.scorer import Scorer
from tallybayes.families.base import BagEstimate
from tallybayes.scorecard.estimate import ScorecardEstimate


class Term(NamedTuple):
    """`position` is in the table, or past it for a term over several columns. `column` is its number in the
    group, which is that of its column unless the group is a scorecard; None for a bag."""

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


def terms_of(scorer: Scorer, by_column: bool = False) -> list[Term]:
    """In the order of the table's columns. `by_column` puts a scorecard's columns in place of its terms."""
    terms = []
    for index, ((family, positions), estimate) in enumerate(
        zip(scorer.plan.groups, scorer.estimates, strict=True)
    ):
        if isinstance(estimate, BagEstimate):
            name = column_names(scorer, index)[0] if family.reads_documents else family.column_families(1)[0]
            terms.append(Term(positions[0], name, index, None))
        elif isinstance(estimate, ScorecardEstimate) and not by_column:
            for at, name in enumerate(estimate.term_names(column_names(scorer, index))):
                columns = estimate.term_columns(at)
                position = positions[columns[0]] if len(columns) == 1 else len(scorer.plan.columns)
                terms.append(Term(position, name, index, at, is_joint=len(columns) != 1))
        else:
            terms += map(Term, positions, column_names(scorer, index), repeat(index), count())
    return sorted(terms, key=lambda term: term.position)
