"""Why a row has one class and not another: the columns and words that tell the two apart."""

from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from tallybayes.arrays import Array, Floats, Ints
from tallybayes.explain.evidence import Evidence
from tallybayes.explain.phrases import Tokens
from tallybayes.explain.terms import Term, item_names
from tallybayes.explain.wording import value_text
from tallybayes.kernels.ranking import pick_strongest
from tallybayes.kernels.threads import blocks, in_order
from tallybayes.scorecard.estimate import ScorecardEstimate
from tallybayes.tables.batch import BLOCK_CELLS

# A smaller margin is rounding.
_LEAST_MARGIN = 1e-12

# Pairs of "column=value" and the log odds that it adds.
Worded = list[tuple[str, float]]


class Reason(NamedTuple):
    """`size` is what it adds to the log odds of the favoured class over its rival."""

    reason: str
    size: float


class Contest(NamedTuple):
    """For each row, the positions of a class to favour and of its rival."""

    favoured: Ints
    rival: Ints


class _Margins(NamedTuple):
    """What each of some entries adds to the log odds of a contest; row `i` has those from `starts[i]` on.

    An entry is a column, or one of the `items` of a bag; `terms` index `Evidence.sources`. A phrase has
    its first token for an item, and the negative of its size for a count.
    """

    starts: Ints
    margins: Floats
    terms: Ints
    items: Ints
    counts: Floats

    def rows(self) -> Ints:
        return np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))

    def strongest(self, most: int) -> _Margins:
        """Each row's highest margins in favour, in order."""
        chosen = np.full((len(self.starts) - 1, min(most, int(np.diff(self.starts).max()))), -1)
        if chosen.size:
            pick_strongest(self.starts, np.ascontiguousarray(self.margins), _LEAST_MARGIN, chosen)
        entries, starts = chosen[chosen >= 0], np.append(0, np.count_nonzero(chosen >= 0, axis=1).cumsum())
        return _Margins(starts, *(array[entries] for array in self[1:]))


def top_reasons(evidence: Evidence, contest: Contest, most: int, with_sizes: bool) -> list[list[Any]]:
    """Each row's strongest reasons for the favoured class."""

    def strongest_columns(start: int, stop: int) -> tuple[Ints, _Margins]:
        found = _column_margins(evidence, contest, start, stop).strongest(most)
        return found.rows() + start, found

    found = list(in_order(strongest_columns, evidence.spans, evidence.n_jobs))
    for bag in _bag_margins(evidence, contest, evidence.n_rows):
        found.append(((best := bag.strongest(most)).rows(), best))
    best = _joined(found, evidence.n_rows).strongest(most)
    texts: list[Any] = _texts(evidence, best.rows(), best)
    if with_sizes:
        texts = list(map(Reason._make, zip(texts, best.margins.tolist(), strict=True)))
    return [texts[start:stop] for start, stop in pairwise(best.starts.tolist())]


def extreme_margins(evidence: Evidence, favoured: int, rival: int, most: int) -> tuple[Worded, Worded, int]:
    """The first row's strongest margins for a class and against it, and how many it has in all."""
    contest = Contest(np.array([favoured]), np.array([rival]))
    found = [_column_margins(evidence, contest, 0, 1), *_bag_margins(evidence, contest, 1)]
    every = _joined([(part.rows(), part) for part in found], 1)

    def worded(sign: int) -> Worded:
        best = every._replace(margins=sign * every.margins).strongest(most)
        return list(zip(_texts(evidence, best.rows(), best), (sign * best.margins).tolist(), strict=True))

    return worded(1), worded(-1), int(np.count_nonzero(np.abs(every.margins) > _LEAST_MARGIN))


def _column_margins(evidence: Evidence, contest: Contest, start: int, stop: int) -> _Margins:
    terms, rows = evidence.contributions[start:stop, 1:], np.arange(stop - start)
    favoured, rival = (side[start:stop] for side in contest)
    with np.errstate(invalid="ignore"):
        margins = terms[rows, :, favoured] - terms[rows, :, rival]
    singles = np.flatnonzero([source.column is not None for source in evidence.sources])
    groups = np.array([evidence.sources[at].group for at in singles])
    by_column = np.empty((len(rows), len(singles)))
    for group in np.unique(groups).tolist():
        estimate, own = evidence.scorer.estimates[group], margins[:, evidence.members[group]]
        if isinstance(estimate, ScorecardEstimate):
            own = estimate.margins_by_column(evidence.blocks[group][start:stop], own, favoured, rival)
        by_column[:, groups == group] = own
    size = len(rows) * len(singles)
    return _Margins(
        np.arange(len(rows) + 1) * len(singles),
        by_column.ravel(),
        np.tile(singles, len(rows)),
        np.broadcast_to(0, size),
        np.broadcast_to(0.0, size),
    )


def _bag_margins(evidence: Evidence, contest: Contest, n_rows: int) -> list[_Margins]:
    """Of the first rows."""
    found = []
    for index, term in enumerate(evidence.sources):
        if term.column is None:
            shape, block = evidence.bag(term.group)
            starts = block.starts[: n_rows + 1]
            items, counts = block.columns[: starts[-1]], block.values[: starts[-1]]
            favoured, rival = (np.repeat(side[:n_rows], np.diff(starts)) for side in contest)
            gaps = np.empty(len(items))
            for first, last in blocks(0, len(items), max(1, BLOCK_CELLS // len(evidence.scorer.labels))):
                slopes, lines = shape.slopes(items[first:last]), np.arange(last - first)
                gaps[first:last] = slopes[lines, favoured[first:last]] - slopes[lines, rival[first:last]]
            bag = _Margins(starts, gaps * counts, np.broadcast_to(index, len(items)), items, counts)
            tokens = evidence.tokens(term.group)
            found.append(_with_phrases(bag, index, tokens) if tokens else bag)
    return found


def _with_phrases(bag: _Margins, term: int, tokens: Tokens) -> _Margins:
    rows, (phrase_rows, margins, firsts, sizes) = bag.rows(), tokens.phrases(bag.margins)
    stays = ~tokens.has_phrases[rows]
    words = _Margins._make([bag.starts, *(array[stays] for array in bag[1:])])
    phrases = _Margins(bag.starts, margins, np.full(len(margins), term), firsts, -sizes.astype(float))
    return _joined([(rows[stays], words), (phrase_rows, phrases)], len(bag.starts) - 1)


def _joined(parts: list[tuple[Ints, _Margins]], n_rows: int) -> _Margins:
    """The entries of several parts, each with the rows of its entries, row by row."""
    rows = np.concatenate([rows for rows, _ in parts])
    order, starts = rows.argsort(kind="stable"), np.append(0, np.bincount(rows, minlength=n_rows).cumsum())
    fields = zip(*(part[1:] for _, part in parts), strict=True)
    return _Margins(starts, *(np.concatenate(arrays)[order] for arrays in fields))


def _texts(evidence: Evidence, rows: Ints, entries: _Margins) -> list[str]:
    """Each entry as "column=value"."""
    texts, order = np.empty(len(rows), object), entries.terms.argsort(kind="stable")
    for run in np.split(order, np.flatnonzero(np.diff(entries.terms[order])) + 1) if len(rows) else ():
        term = evidence.sources[entries.terms[run[0]]]
        if term.column is None:
            words, phrases = run[entries.counts[run] >= 0], run[entries.counts[run] < 0]
            if len(words):
                texts[words] = _item_texts(evidence, term, entries.items[words], entries.counts[words])
            if tokens := evidence.tokens(term.group):
                names = tokens.names(entries.items[phrases], -entries.counts[phrases].astype(int))
                texts[phrases] = [f"{term.name}={name}" for name in names]
        else:
            texts[run] = _cell_texts(evidence, term.group, term.column, term.name, rows[run])
    return list(texts.tolist())


def _cell_texts(evidence: Evidence, group: int, column: int, name: str, rows: Ints) -> list[str]:
    values = evidence.parts[group].values(rows, np.full(len(rows), column))
    if evidence.scorer.plan.groups[group].family.reads_numbers:
        return [f"{name}={value_text(value)}" for value in values]
    return list(map(lru_cache(None, typed=True)(lambda value: f"{name}={value_text(value)}"), values))


def _item_texts(evidence: Evidence, term: Term, items: Ints, counts: Floats) -> Array | list[str]:
    distinct, places = np.unique(items, return_inverse=True)
    names = item_names(evidence.scorer, term.group, distinct)
    family = evidence.scorer.plan.groups[term.group].family
    if family.reads_numbers:
        return [
            f"{names[at]}={value_text(count)}"
            for at, count in zip(places.tolist(), counts.tolist(), strict=True)
        ]
    texts = [f"{term.name}={name}" if family.reads_documents else f"{name}=present" for name in names]
    return np.array(texts, object)[places]
