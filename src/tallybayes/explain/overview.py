"""What a model has learned, term by term, most important first."""

from typing import Any, NamedTuple

import numpy as np

from tallybayes.arrays import Floats, Ints
from tallybayes.core.scorer import Scorer
from tallybayes.explain.terms import Term, item_names, terms_of
from tallybayes.families.base import BagEstimate, ColumnEstimate, Profile
from tallybayes.families.binned import range_texts
from tallybayes.families.information import telling_items
from tallybayes.scorecard.estimate import ScorecardEstimate

# Importance is worked out among the commonest classes.
_MOST_CLASSES = 64


class TermView(NamedTuple):
    """`importance` is in bits. `omitted` counts the values or words that the profile leaves out.

    A bag's profile holds its `telling` items, and how often each occurs in a row of each class.
    """

    name: str
    family: str
    importance: float
    profile: Profile
    omitted: int = 0
    # For a bag, each class's most telling items, by its position among the classes.
    telling: dict[int, list[str]] | None = None
    # For a term of a scorecard, that and its number there.
    scorecard: tuple[ScorecardEstimate, int] | None = None


def overview(scorer: Scorer, most_terms: int | None, most_lines: int) -> list[TermView]:
    classes = np.sort(np.argsort(-scorer.class_weights * (scorer.prior > 0), kind="stable")[:_MOST_CLASSES])
    classes = classes[scorer.prior[classes] > 0]
    prior = scorer.prior[classes] / scorer.prior[classes].sum()
    bits = [np.maximum(estimate.information(prior, classes), 0) / np.log(2) for estimate in scorer.estimates]
    if (record := scorer.plan.tuning) and record.n_trees and record.losses:
        # Trees stand in for a part of the tables and remember their own rows, so their size says little.
        bits[0][-1] = max(record.losses[0] - record.losses[1], 0) / np.log(2)
    ranked = [(float(bits[term.group][term.column or 0]), term) for term in terms_of(scorer)]
    ranked.sort(key=lambda entry: -entry[0])
    families, views = dict(enumerate(scorer.plan.family_names().values())), []
    for importance, term in ranked[:most_terms]:
        estimate, family = scorer.estimates[term.group], families.get(term.position, "")
        if term.column is None:
            shown: Any = _bag(scorer, term, prior, classes, most_lines)
        elif isinstance(estimate, ScorecardEstimate):
            shown = *estimate.strongest_cells(term.column, most_lines), None, (estimate, term.column)
            family = estimate.family_name(term.column)
        else:
            assert isinstance(estimate, ColumnEstimate)
            profile = estimate.profile(term.column)
            shown = _commonest(profile, most_lines) if profile.cuts is None else (profile,)
        views.append(TermView(term.name, family, importance, *shown))
    return views


def in_fewer_ranges(profile: Profile, most: int) -> Profile:
    """Neighbouring ranges joined, if there are too many. Their chances add up."""
    if profile.cuts is None or len(profile.labels) <= most:
        return profile
    firsts = np.arange(most) * len(profile.labels) // most
    cuts = profile.cuts[firsts[1:] - 1]
    counts = profile.counts and (np.add.reduceat(profile.counts[0], firsts), profile.counts[1])
    return Profile(range_texts(cuts), np.add.reduceat(profile.numbers, firsts), profile.kind, counts, cuts)


def _commonest(profile: Profile, most: int) -> tuple[Profile, int]:
    sizes = (
        np.ptp(np.log(profile.numbers), axis=1) if profile.kind == "factors" else profile.numbers.sum(axis=1)
    )
    kept = np.sort(np.argsort(-sizes, kind="stable")[:most])
    omitted = len(profile.labels) - len(kept)
    counts = profile.counts and (profile.counts[0][kept], profile.counts[1])
    return Profile([profile.labels[at] for at in kept], profile.numbers[kept], profile.kind, counts), omitted


def _bag(
    scorer: Scorer, term: Term, prior: Floats, classes: Ints, most: int
) -> tuple[Profile, int, dict[int, list[str]]]:
    estimate = scorer.estimates[term.group]
    assert isinstance(estimate, BagEstimate)
    all_items, all_classes, counts = estimate.pairs()
    items, positions, joint, log_lift = telling_items(all_items, all_classes, counts, prior, classes)
    # The lift counts twice: common words that lean a little carry information, but tell a reader nothing.
    gains = joint * log_lift * np.abs(log_lift)
    per_class = min(most, 20)
    chosen: dict[int, Ints] = {}
    for position, label in enumerate(classes.tolist()):
        own = np.flatnonzero((positions == position) & (gains > 0))
        own = own[np.argpartition(-gains[own], per_class)[:per_class]] if len(own) > per_class else own
        chosen[label] = items[own[np.argsort(-gains[own], kind="stable")]]
    turns = [found[rank] for rank in range(per_class) for found in chosen.values() if rank < len(found)]
    shown = np.array(list(dict.fromkeys(turns))[:most], np.int64)
    rates = np.zeros((len(shown), len(scorer.labels)))
    for line, item in enumerate(shown.tolist()):
        pairs = slice(*all_items.searchsorted(np.array([item, item + 1], all_items.dtype)))
        rates[line, all_classes[pairs]] = counts[pairs] / scorer.class_weights[all_classes[pairs]]
    telling = {label: item_names(scorer, term.group, found) for label, found in chosen.items()}
    n_items = int(np.count_nonzero(np.diff(all_items, prepend=-1)))
    return Profile(item_names(scorer, term.group, shown), rates), n_items - len(shown), telling
