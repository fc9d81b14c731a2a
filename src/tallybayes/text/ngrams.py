"""Cutting documents into n-grams, a block at a time."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from tallybayes.arrays import Array, Ints, address_of
from tallybayes.kernels.tokens import (
    JOINER,
    cut_tokens,
    drop_tokens,
    key_tokens,
    list_ngrams,
    locate_ngrams,
    survey,
)
from tallybayes.tables.spans import decode_spans, spans_of
from tallybayes.text.letters import LETTERS, fold, is_unspaced, learn_letters

_JOINER = chr(JOINER)


class Ngrams(NamedTuple):
    """Document `i` has the keys from `bounds[i]` to `bounds[i + 1]`. Valid until the next cut."""

    bounds: Ints
    keys: Ints
    places: Ints
    address: int
    starts: Ints

    def spans(self, indices: Ints) -> Ints:
        """Where some of the n-grams are spelled."""
        spans = np.empty((len(indices), 2), np.int64)
        locate_ngrams(self.address, self.starts, self.places[indices], spans)
        return spans


def readable(ngram: str) -> str:
    """An n-gram with spaces between its tokens, except in scripts that have none."""
    tokens = list(filter(None, ngram.split(_JOINER))) or [""]
    gaps = ("" if is_unspaced(left[0]) and is_unspaced(right[0]) else " " for left, right in pairwise(tokens))
    return tokens[0] + "".join(gap + token for gap, token in zip(gaps, tokens[1:], strict=True))


class Cutter:
    """Holds the buffers of one thread."""

    def __init__(self, ngrams: tuple[int, int], once_each: bool, stop_words: Sequence[str]) -> None:
        self._shortest, self._longest = ngrams
        self._once_each = once_each
        self._buffers: dict[str, Array] = {}
        self._unknown = np.empty(4096, np.int32)
        self._unwanted = None
        if stop_words:
            self._unwanted = Cutter((1, 1), False, ()).join([stop_words]).keys.copy()

    def _room(self, name: str, size: int, dtype: Any) -> Array:
        if name not in self._buffers or len(self._buffers[name]) < size:
            self._buffers[name] = np.empty(2 * size, dtype)
        return self._buffers[name][:size]

    def cut(self, spans: Ints) -> Ngrams:
        """The n-grams of UTF-8 documents."""
        tangled = self._survey(spans)
        if tangled.any():
            spans = spans.copy()
            spans[tangled], _alive = spans_of([fold(text).encode() for text in decode_spans(spans[tangled])])
            self._survey(spans[tangled])
        size = int(spans[:, 1].sum()) + len(spans) + 1
        # Each character may gain a joiner, and two bytes may fold to three.
        text, starts = self._room("text", 2 * size, np.uint8), self._room("starts", size, np.int64)
        firsts = np.empty(len(spans) + 1, np.int64)
        cut_tokens(spans, tangled, LETTERS, text, starts, firsts)
        return self._ngrams(text, starts, firsts)

    def join(self, documents: Iterable[Iterable[str]]) -> Ngrams:
        """The n-grams of documents that are lists of tokens. Tokens of white space are dropped."""
        lists = [[token.replace(_JOINER, " ") for token in tokens if token.strip()] for tokens in documents]
        joined = "".join(_JOINER + _JOINER.join(tokens) for tokens in lists if tokens) + _JOINER
        text = self._buffers["joined"] = np.frombuffer(bytearray(joined.encode("utf-8", "replace")), np.uint8)
        return self._ngrams(text, np.flatnonzero(text == JOINER) + 1, np.cumsum([0, *map(len, lists)]))

    def _survey(self, spans: Ints) -> Array:
        """Which documents only Python can normalise."""
        tangled = np.zeros(len(spans), bool)
        while n_unknown := survey(spans, LETTERS, self._unknown, tangled):
            learn_letters(set(self._unknown[:n_unknown].tolist()))
        return tangled

    def _ngrams(self, text: Array, starts: Ints, firsts: Ints) -> Ngrams:
        address, token_keys = address_of(text), self._room("token keys", int(firsts[-1]), np.int64)
        key_tokens(address, starts, token_keys)
        if self._unwanted is not None:
            drop_tokens(text, starts, firsts, token_keys, np.isin(token_keys, self._unwanted))
        most = int(firsts[-1]) * (self._longest - self._shortest + 1)
        keys, places = self._room("keys", most, np.int64), self._room("places", most, np.int64)
        seen = self._room("seen", self._once_each * (4 * most + 16), np.int64)
        bounds = np.empty(len(firsts), np.int64)
        list_ngrams(token_keys, firsts, self._shortest, self._longest, seen, keys, places, bounds)
        return Ngrams(bounds, keys[: bounds[-1]], places, address, starts)
