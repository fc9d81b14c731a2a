"""Cutting UTF-8 documents into tokens and n-grams.

Tokens are written to one buffer, each after a JOINER byte, so an n-gram is a span of that buffer.
`letters[code point]` packs a character's role, whether it is TANGLED, and its folded code point.
"""

from typing import Any

import numpy as np

from tallybayes.arrays import Array, Ints
from tallybayes.kernels.contracts import In1D, In2D, Out1D, Out2D
from tallybayes.kernels.hashing import holds_other
from tallybayes.kernels.jit import helper, kernel
from tallybayes.kernels.primitives import fold_product, item, peek, put
from tallybayes.kernels.strings import fingerprint

JOINER, _BLANK = 0x1F, 0x20

# Roles: ends a token; runs on with its like; is a token; joins the token before it; is not there.
SPACE, WORD, SINGLE, MARK, IGNORED = range(5)
ROLE_BITS = 7
# A character whose normal form depends on its neighbours, or is several characters.
TANGLED = 8
KNOWN = 16
FOLDED_SHIFT = 5

_NGRAM_MULTIPLIER = np.int64(0x2D358DCCAA6C78A5)
_HIGH_BITS = np.int64(-0x7F7F7F7F7F7F7F80)


@helper
def _byte(address: int) -> Any:
    return np.int64(peek(address, np.uint8))


@helper
def _decode(address: int) -> tuple[Any, int]:
    """The code point of a character of two to four bytes, and their number."""
    first, second = _byte(address), _byte(address + 1) & 63
    if first < 0xE0:
        return (first & 31) << 6 | second, 2
    third = _byte(address + 2) & 63
    if first < 0xF0:
        return (first & 15) << 12 | second << 6 | third, 3
    return min((first & 7) << 18 | second << 12 | third << 6 | _byte(address + 3) & 63, 0x10FFFF), 4


@helper
def _encode(point: int, text: Array, end: int) -> int:
    """Write a code point as UTF-8, and return the new end."""
    if point < 0x80:
        put(text, end, point)
        return end + 1
    following = 1 if point < 0x800 else 2 if point < 0x10000 else 3
    put(text, end, (0xFF80 >> following & 0xFF) | point >> 6 * following)
    for index in range(1, following + 1):
        put(text, end + index, 0x80 | point >> 6 * (following - index) & 63)
    return end + following + 1


@helper
def _opens_token(role: int, previous: int) -> int:
    return int((role == SINGLE) | ((role == WORD) & (previous != WORD)))


@helper
def _extended(key: Any, token_key: Any) -> Any:
    """The key of an n-gram with one more token."""
    return (fold_product(key, _NGRAM_MULTIPLIER) ^ token_key) | 1


@kernel(microseconds=lambda spans: spans[:, 1].sum())
def survey(
    spans: In2D[np.int64], letters: In1D[np.int32], unknown: Out1D[np.int32], tangled: Out1D[np.bool_]
) -> int:
    """Flag the documents with a TANGLED character. Lists the code points that `letters` lacks, and
    returns how many, stopping when `unknown` is full."""
    n_unknown = 0
    for document in range(len(spans)):
        address = spans[document, 0]
        stop = address + spans[document, 1]
        while address < stop:
            if address + 8 <= stop and peek(address, np.int64) & _HIGH_BITS == 0:
                address += 8
            elif _byte(address) < 0x80:
                address += 1
            else:
                point, size = _decode(address)
                address += size
                if item(letters, point) & TANGLED:
                    tangled[document] = True
                elif item(letters, point) == 0:
                    unknown[n_unknown] = point
                    n_unknown += 1
                    if n_unknown == len(unknown):
                        return n_unknown
    return n_unknown


@kernel(microseconds=lambda spans: 6 * spans[:, 1].sum())
def cut_tokens(
    spans: In2D[np.int64],
    folded: In1D[np.bool_],
    letters: In1D[np.int32],
    text: Out1D[np.uint8],
    starts: Out1D[np.int64],
    firsts: Out1D[np.int64],
) -> None:
    """Write the tokens to `text`, where each `starts`, and each document's first token to `firsts`;
    both get a closing entry. Documents that are `folded` already are only cut."""
    end = n_tokens = 0
    for document in range(len(spans)):
        firsts[document] = n_tokens
        address, previous = spans[document, 0], SPACE
        stop = address + spans[document, 1]
        while address < stop:
            # Word ends cannot be predicted, so ASCII is cut without a branch.
            while address < stop and _byte(address) < 0x80:
                letter = int(item(letters, _byte(address)))
                role = letter & ROLE_BITS
                opens = _opens_token(role, previous)
                put(text, end, JOINER)
                end += opens
                put(starts, n_tokens, end)
                n_tokens += opens
                put(text, end, letter >> FOLDED_SHIFT)
                end += role != SPACE
                address, previous = address + 1, role
            if address >= stop:
                break
            point, size = _decode(address)
            letter = int(item(letters, point))
            address, role = address + size, letter & ROLE_BITS
            if role == MARK:
                role = WORD if previous == SPACE else previous
                opens = int(previous == SPACE)
            elif role == IGNORED:
                continue
            else:
                opens = _opens_token(role, previous)
            if opens:
                put(text, end, JOINER)
                end += 1
                put(starts, n_tokens, end)
                n_tokens += 1
            if role != SPACE:
                end = _encode(point if folded[document] else letter >> FOLDED_SHIFT, text, end)
            previous = role
    firsts[len(spans)] = n_tokens
    starts[n_tokens] = end + 1


@kernel(microseconds=lambda spans: 6 * spans[:, 1].sum())
def cut_characters(
    spans: In2D[np.int64],
    folded: In1D[np.bool_],
    letters: In1D[np.int32],
    text: Out1D[np.uint8],
    starts: Out1D[np.int64],
    firsts: Out1D[np.int64],
) -> None:
    """Like `cut_tokens`, with a token for each character and its marks, and one for each gap between."""
    end = n_tokens = 0
    for document in range(len(spans)):
        firsts[document] = n_tokens
        address, after_gap = spans[document, 0], False
        stop = address + spans[document, 1]
        while address < stop:
            point, size = (_byte(address), 1) if _byte(address) < 0x80 else _decode(address)
            letter = int(item(letters, point))
            address, role = address + size, letter & ROLE_BITS
            is_first = n_tokens == firsts[document]
            if role == SPACE:
                after_gap = not is_first
            elif role != IGNORED:
                if after_gap:
                    put(text, end, JOINER)
                    put(text, end + 1, _BLANK)
                    put(starts, n_tokens, end + 1)
                    end, n_tokens = end + 2, n_tokens + 1
                if role != MARK or after_gap or is_first:
                    put(text, end, JOINER)
                    put(starts, n_tokens, end + 1)
                    end, n_tokens = end + 1, n_tokens + 1
                end = _encode(point if folded[document] else letter >> FOLDED_SHIFT, text, end)
                after_gap = False
    firsts[len(spans)] = n_tokens
    starts[n_tokens] = end + 1


@kernel(microseconds=lambda keys: 10 * len(keys))
def key_tokens(address: int, starts: In1D[np.int64], keys: Out1D[np.int64]) -> None:
    """Fingerprint the tokens of the text at `address`. Model files hold these keys, so they are fixed."""
    for token in range(len(keys)):
        start = item(starts, token)
        put(keys, token, fingerprint(address + start, item(starts, token + 1) - start - 1) | 1)


@kernel(microseconds=lambda token_keys: 3 * len(token_keys))
def mark_stop_words(
    token_keys: In1D[np.int64],
    firsts: In1D[np.int64],
    known: In1D[np.int64],
    is_whole: In1D[np.bool_],
    found: Out1D[np.bool_],
) -> None:
    """Flag the tokens of each n-gram whose slot in the hash set `known` `is_whole`."""
    mask = len(known) - 1
    for document in range(len(firsts) - 1):
        stop = firsts[document + 1]
        for first in range(firsts[document], stop):
            key = item(token_keys, first)
            for last in range(first, stop):
                if last > first:
                    key = _extended(key, item(token_keys, last))
                slot = key >> 1 & mask
                while holds_other(item(known, slot), key):
                    slot = (slot + 1) & mask
                if item(known, slot) == 0:
                    break
                if is_whole[slot]:
                    for token in range(first, last + 1):
                        found[token] = True


@kernel(microseconds=lambda keys: 8 * len(keys))
def drop_tokens(
    text: Out1D[np.uint8],
    starts: Out1D[np.int64],
    firsts: Out1D[np.int64],
    keys: Out1D[np.int64],
    unwanted: In1D[np.bool_],
) -> None:
    """Close up the tokens that `unwanted` marks."""
    end, n_kept, first = 1, 0, firsts[0]
    for document in range(len(firsts) - 1):
        firsts[document] = n_kept
        for token in range(first, firsts[document + 1]):
            if not unwanted[token]:
                start, size = starts[token], starts[token + 1] - starts[token]
                starts[n_kept], keys[n_kept] = end, keys[token]
                for offset in range(-1, size - 1):
                    put(text, end + offset, item(text, start + offset))
                end, n_kept = end + size, n_kept + 1
        first = firsts[document + 1]
    firsts[len(firsts) - 1] = n_kept
    starts[n_kept] = end


@kernel(microseconds=lambda keys: 6 * len(keys))
def list_ngrams(
    token_keys: In1D[np.int64],
    firsts: In1D[np.int64],
    shortest: int,
    longest: int,
    seen: Out1D[np.int64],
    keys: Out1D[np.int64],
    places: Out1D[np.int64],
    bounds: Out1D[np.int64],
) -> None:
    """Write each n-gram's key and place (first token times 16, plus size), and where each document's
    begin to `bounds`. Unless `seen` is empty, it is room for a hash set that leaves out repeats."""
    n_grams = 0
    for document in range(len(firsts) - 1):
        bounds[document] = first_gram = n_grams
        first, stop = firsts[document], firsts[document + 1]
        for size in range(shortest, longest + 1):
            count = max(0, stop - first - size + 1)
            for gram in range(count):
                put(keys, n_grams + gram, item(token_keys, first + gram))
                put(places, n_grams + gram, (first + gram) * 16 + size)
            for later in range(first + 1, first + size):
                for gram in range(count):
                    key = _extended(item(keys, n_grams + gram), item(token_keys, later + gram))
                    put(keys, n_grams + gram, key)
            n_grams += count
        if len(seen):
            n_grams = _without_repeats(seen, keys, places, first_gram, n_grams)
    bounds[len(firsts) - 1] = n_grams


@helper
def _without_repeats(seen: Ints, keys: Ints, places: Ints, first: int, stop: int) -> int:
    mask = 15
    while mask < 6 * (stop - first) and 2 * mask < len(seen):
        mask = 2 * mask + 1
    for slot in range(mask + 1):
        put(seen, slot, 0)
    end = first
    for gram in range(first, stop):
        key = item(keys, gram)
        slot = key >> 1 & mask
        while holds_other(item(seen, slot), key):
            slot = (slot + 1) & mask
        put(keys, end, key)
        put(places, end, item(places, gram))
        end += 1 - (item(seen, slot) & 1)
        put(seen, slot, key)
    return end


@kernel(microseconds=lambda places: 2 * len(places))
def locate_ngrams(
    address: int, starts: In1D[np.int64], places: In1D[np.int64], spans: Out2D[np.int64]
) -> None:
    for gram in range(len(places)):
        token, size = item(places, gram) >> 4, item(places, gram) & 15
        put(spans, 2 * gram, address + item(starts, token))
        put(spans, 2 * gram + 1, item(starts, token + size) - item(starts, token) - 1)
