"""EM for documents. It guesses with a model of its own, which drifts less than the plain one."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.special import softmax

from tallybayes.arrays import Floats
from tallybayes.tables.sparse_block import SparseBlock
from tallybayes.unlabelled.shares import Shares, posterior_with_shares

_ALPHA = 0.1
_FEWEST_DOCUMENTS = 3
# With fewer documents than this, a word in two of them is too much to lose.
_FEW_DOCUMENTS = 1000
# The standard deviation that each class's scores are brought to.
_SPREAD = 3
_MOST_SLOPES = 30_000_000


def presence(blocks: Sequence[SparseBlock]) -> sparse.csr_array:
    """A 1 for each word that a row holds."""
    starts = np.append(0, np.concatenate([np.diff(block.starts) for block in blocks]).cumsum())
    entries = [(block, slice(block.starts[0], block.starts[-1])) for block in blocks]
    words = np.concatenate([block.columns[own] for block, own in entries])
    is_present = np.concatenate([block.values[own] > 0 for block, own in entries])
    matrix = sparse.csr_array((is_present, words, starts), (len(starts) - 1, words.max(initial=0) + 1))
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    return matrix


class DocumentGuesser:
    """Complement naive Bayes over words that are weighted by rarity, in documents of unit length."""

    def __init__(self, bags: Sequence[sparse.csr_array], weights: Floats, shares: Shares) -> None:
        self._weights, self._shares = weights, shares
        words = sparse.hstack(bags, format="csr")
        n_holding = np.bincount(words.indices, minlength=words.shape[1])
        fewest = _FEWEST_DOCUMENTS if len(weights) >= _FEW_DOCUMENTS else 2
        if len(n_holding) > (most_words := _MOST_SLOPES // len(shares.seen)):
            fewest = max(fewest, np.sort(n_holding)[-most_words] + 1)
        words = words[:, np.flatnonzero(n_holding >= fewest)].astype(float)
        # Squared, as common words mostly tell of style, which leads the guesses astray.
        rarity = np.log1p(weights.sum() / (weights @ words)) ** 2
        lengths = np.sqrt(words @ rarity**2)
        words.data = rarity[words.indices] / np.repeat(lengths, np.diff(words.indptr))
        self._words, self.has_words = words, lengths > 0

    def guess(self, memberships: Floats, other_evidence: Floats | float) -> Floats:
        """Each row's posterior, after learning each row with these weights in each class."""
        counts = self._words.T @ memberships
        sizes = counts.sum(axis=0)
        counts *= np.divide(sizes.mean(), sizes, out=np.zeros_like(sizes), where=sizes > 0)
        elsewhere = np.maximum(counts.sum(axis=1, keepdims=True) - counts, 0) + _ALPHA
        scores = self._words @ -np.log(elsewhere / elsewhere.sum(axis=0))
        scores -= scores.mean(axis=1, keepdims=True)
        scores -= np.average(scores, axis=0, weights=self._weights)
        deviations = np.sqrt(np.average(scores**2, axis=0, weights=self._weights))
        scores *= _SPREAD / np.maximum(deviations, 1e-6)
        scores += other_evidence
        # A small class stands far above its mean score, so even unshifted it gets few rows.
        unshifted = np.average(softmax(scores, axis=1), axis=0, weights=self._weights)
        return posterior_with_shares(scores, self._weights, self._shares.drawn_toward(unshifted))
