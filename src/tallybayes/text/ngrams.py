"""Cutting documents into n-grams, a block at a time."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from tallybayes.arrays import Array, Ints, address_of
from tallybayes.kernels.tokens import (
    JOINER,
    cut_characters,
    cut_tokens,
    drop_tokens,
    key_tokens,
    list_ngrams,
    locate_ngrams,
    survey,
)
from tallybayes.tables.spans import decode_spans, spans_of
from tallybayes.text.letters import LETTERS, fold, is_unspaced, learn_letters
from tallybayes.text.stop_words import StopWords

_JOINER = chr(JOINER)


class Ngrams(NamedTuple):
    """Document `i` has the keys from `bounds[i]` to `bounds[i + 1]`. Valid until the next cut."""

    bounds: Ints
    keys: Ints
    places: Ints
    address: int
    starts: Ints

    def positions(self) -> tuple[Ints, Ints]:
        """Each n-gram's first token, and its size."""
        places = self.places[: len(self.keys)]
        return places >> 4, places & 15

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


def readable_characters(ngram: str) -> str:
    return ngram.replace(_JOINER, "").replace(" ", "␣")


@dataclass(eq=False)
class Cutter:
    """Holds the buffers of one thread."""

    ngrams: tuple[int, int] = (1, 1)
    once_each: bool = False
    stop_words: StopWords | None = None
    by_character: bool = False
    keeps_dot: bool = False

    def __post_init__(self) -> None:
        self._buffers: dict[str, Array] = {}
        self._unknown = np.empty(4096, np.int32)

    def _room(self, name: str, size: int, dtype: Any) -> Array:
        if name not in self._buffers or len(self._buffers[name]) < size:
            self._buffers[name] = np.empty(2 * size, dtype)
        return self._buffers[name][:size]

    def cut(self, spans: Ints) -> Ngrams:
        """The n-grams of UTF-8 documents."""
        tangled = self._survey(spans)
        if tangled.any():
            spans = spans.copy()
            folded = [fold(text, self.keeps_dot).encode() for text in decode_spans(spans[tangled])]
            spans[tangled], _alive = spans_of(folded)
            self._survey(spans[tangled])
        size = int(spans[:, 1].sum()) + len(spans) + 1
        # Each character may gain a joiner, and two bytes may fold to three.
        text, starts = self._room("text", 2 * size, np.uint8), self._room("starts", size, np.int64)
        firsts = np.empty(len(spans) + 1, np.int64)
        (cut_characters if self.by_character else cut_tokens)(spans, tangled, LETTERS, text, starts, firsts)
        return self._ngrams(text, starts, firsts)

    def cut_strings(self, documents: Iterable[str]) -> Ngrams:
        spans, _alive = spans_of([document.encode("utf-8", "replace") for document in documents])
        return self.cut(spans)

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
        if self.stop_words:
            drop_tokens(text, starts, firsts, token_keys, self.stop_words.among(token_keys, firsts))
        shortest, longest = self.ngrams
        most = int(firsts[-1]) * (longest - shortest + 1)
        keys, places = self._room("keys", most, np.int64), self._room("places", most, np.int64)
        seen = self._room("seen", self.once_each * (4 * most + 16), np.int64)
        bounds = np.empty(len(firsts), np.int64)
        list_ngrams(token_keys, firsts, shortest, longest, seen, keys, places, bounds)
        return Ngrams(bounds, keys[: bounds[-1]], places, address, starts)


def given_stop_words(tokens: Sequence[str]) -> StopWords:
    """Tokens to drop from lists of tokens."""
    keys = Cutter().join([tokens]).keys
    return StopWords(keys, keys)


def cut_stop_words(words: Sequence[str], keeps_dot: bool = False) -> StopWords:
    """Words to drop from text, however many tokens they make, and with either apostrophe."""
    longer = [word for word in words if len(word) > 1]
    words = [*words, *(word.replace(*swap) for word in longer for swap in (("'", "’"), ("’", "'")))]
    most_tokens = int(np.diff(Cutter(keeps_dot=keeps_dot).cut_strings(words).bounds).max())
    bounds, keys, *_ = Cutter((1, max(1, most_tokens)), keeps_dot=keeps_dot).cut_strings(words)
    # A document's longest n-gram is its last.
    return StopWords(keys[bounds[1:][np.diff(bounds) > 0] - 1], keys)
