"""Reasons as whole phrases, in scripts without spaces, whose n-grams are overlapping runs of characters.

Each n-gram's margin is shared among its tokens, so the phrases of a row add up to what its n-grams did.
"""

from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from tallybayes.arrays import Flags, Floats, Ints
from tallybayes.families.base import Estimate
from tallybayes.families.text import WordEstimate
from tallybayes.kernels.threads import blocks
from tallybayes.tables.batch import Batch
from tallybayes.tables.key_table import KeyTable
from tallybayes.tables.spans import decode_spans
from tallybayes.tables.sparse_block import SparseBlock
from tallybayes.text.documents import Documents
from tallybayes.text.letters import is_unspaced
from tallybayes.text.ngrams import readable, readable_characters

# A phrase ends where the evidence falls below this share of its neighbour's.
_WEAKEST_LINK = 0.4
# A phrase is made of one kind of token.
_SIGN, _WORD, _UNSPACED = range(3)
# How UTF-8 begins the letters of all those scripts.
_THREE_BYTES = 0xE0
_KEY_MULTIPLIER = 0x2D358DCCAA6C78A5


class Phrases(NamedTuple):
    """Runs of tokens, row by row."""

    rows: Ints
    margins: Floats
    firsts: Ints
    sizes: Ints


class Tokens:
    """Where a bag's n-grams lie in their documents. *Link* `t` joins token `t` to the next."""

    def __init__(self, estimate: WordEstimate, documents: Documents, bag: SparseBlock) -> None:
        family, self._spelled_out = estimate.family, readable
        if family.analyzer == "char":
            self._spelled_out = readable_characters
        # It owns the text, and so is kept.
        self._cutter = replace(family.cutter(), ngrams=(1, family.ngrams[1]), once_each=False)
        spans, _alive = documents.utf8(np.arange(documents.n_rows))
        self._ngrams = ngrams = self._cutter.cut(spans)
        rows = np.repeat(np.arange(documents.n_rows), np.diff(ngrams.bounds))
        firsts, sizes = ngrams.positions()

        tokens = np.flatnonzero(sizes == 1)
        self._rows, self._keys = rows[tokens], ngrams.keys[tokens]
        numbers, fresh = KeyTable().enter(self._keys)
        kinds = np.array([_kind(token[0]) for token in decode_spans(ngrams.spans(tokens[fresh]))])[numbers]
        self.has_phrases: Flags = np.bincount(self._rows, kinds == _UNSPACED, documents.n_rows) > 0
        self._may_link = np.append(kinds[1:] == kinds[:-1], False)

        items, is_known = estimate.vocabulary.find_each(ngrams.keys)
        is_wanted = self.has_phrases[rows[is_known]]
        items, known = items[is_wanted], np.flatnonzero(is_known)[is_wanted]
        self._firsts, self._sizes, n_items = firsts[known], sizes[known], len(estimate.vocabulary)
        # Each occurrence's entry in the bag.
        self._entries = (bag.rows() * n_items + bag.columns).searchsorted(rows[known] * n_items + items)
        self._commonness = np.zeros(len(tokens))
        self._commonness[self._firsts[self._sizes == 2]] = estimate.totals[items[self._sizes == 2]]

    @classmethod
    def of(cls, estimate: Estimate, part: Batch, bag: SparseBlock) -> Self | None:
        """None unless some of the bag's n-grams may be runs of characters that we cut ourselves."""
        if not (isinstance(estimate, WordEstimate) and isinstance(part, Documents)):
            return None
        family = estimate.family
        if family.reads_tokens or not family.reads_documents or family.ngrams[1] == 1:
            return None
        candidates = bag.columns[estimate.vocabulary.first_bytes(bag.columns) >= _THREE_BYTES]
        for start, stop in blocks(0, len(candidates), 1024):
            if any(_kind(word[0]) == _UNSPACED for word in estimate.vocabulary.words(candidates[start:stop])):
                return cls(estimate, part, bag)
        return None

    def phrases(self, margins: Floats) -> Phrases:
        """Those of the rows that have any, given the margin of each of the bag's first entries."""
        n_tokens, is_given = len(self._keys), self._entries < len(margins)
        entries, firsts, sizes = self._entries[is_given], self._firsts[is_given], self._sizes[is_given]
        whole = margins[entries]
        shares = whole / (np.bincount(entries)[entries] * sizes)
        by_token, by_link = np.zeros(n_tokens), np.zeros(n_tokens)
        for offset in range(sizes.max(initial=0)):
            by_token += np.bincount((firsts + offset)[sizes > offset], shares[sizes > offset], n_tokens)
            by_link += np.bincount((firsts + offset)[sizes > offset + 1], whole[sizes > offset + 1], n_tokens)

        is_linked = _links(by_link * self._may_link, self._commonness * self._may_link)
        firsts = np.flatnonzero(~np.roll(is_linked, 1))
        sizes, sums = np.diff(firsts, append=n_tokens), np.add.reduceat(by_token, firsts)
        # A phrase that a row holds twice is one reason.
        places = np.arange(n_tokens) - np.repeat(firsts, sizes)
        keys = np.add.reduceat(self._keys * (2 * places + 1), firsts) + self._rows[firsts] * _KEY_MULTIPLIER
        numbers, fresh = KeyTable().enter(2 * keys + 1)
        sums = np.bincount(numbers, sums).astype(float)
        found = Phrases(self._rows[firsts[fresh]], sums, firsts[fresh], sizes[fresh])
        return Phrases._make(array[sums != 0] for array in found)

    def names(self, firsts: Ints, sizes: Ints) -> list[str]:
        starts = self._ngrams.starts
        spans = np.stack(
            [self._ngrams.address + starts[firsts], starts[firsts + sizes] - starts[firsts] - 1], 1
        )
        spellings = decode_spans(spans)
        names = {spelling: self._spelled_out(spelling) for spelling in set(spellings)}
        return [names[spelling] for spelling in spellings]


def _kind(letter: str) -> int:
    return _SIGN if not letter.isalnum() else _UNSPACED if is_unspaced(letter) else _WORD


def _links(margins: Floats, commonness: Floats) -> Flags:
    """Which links hold. The last token of a row has a link of no margin, so nothing joins two rows."""
    strengths, is_strong = np.abs(margins), margins != 0
    for side in (1, -1):
        beside = np.roll(margins, side)
        is_strong &= strengths >= np.abs(beside) * np.where(beside * margins < 0, 1 + 1e-9, _WEAKEST_LINK)
    # A phrase is not ended inside a word: a pair that is commoner than the phrase's last is taken for one.
    is_linked = is_strong.copy()
    for side in (1, -1):
        is_word = (commonness > np.roll(commonness, side)) & (commonness > np.roll(commonness, -side))
        is_linked |= (
            is_word
            & np.roll(is_strong, side)
            & (np.roll(margins, side) * np.roll(margins * is_strong, -side) >= 0)
        )
    return np.asarray(is_linked)
