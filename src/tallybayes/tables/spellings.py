"""The one rule for when two values that are not equal are the same category or class.

Texts are the same if they differ only in letter case, width or spaces. Values of two types are the same if
they mean the same number, truth or moment. A value matches a known one only if no other fits as well.
"""

import datetime
import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np

from tallybayes.arrays import Floats, Ints
from tallybayes.tables.dates import seconds_of

_TRUTHS = {"true": 1, "false": 0}
# These stand for a truth, but not for a number or for each other.
_ANSWERS = {"yes": 1, "no": 0, "y": 1, "n": 0, "t": 1, "f": 0, "是": 1, "否": 0}
_WHOLE_NUMBER = re.compile(r"([+-]?[0-9]{1,99})(?:\.0*)?")
_NUMBER = re.compile(r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[+-][0-9]+)?")
_MOMENT = re.compile(r"\d{4}(?:[-/.]\d\d?[-/.]|年\d\d?月)\d|\d\d?:\d\d")
_INVISIBLE = "\u200b\ufeff"
# What `split` would change within a text, after NFKC.
_SPACINGS = "  ", *"\t\n\v\f\r\x1c\x1d\x1e\x1f\x85\u1680\u2028\u2029"
_LARGEST_SINGLE = float(np.finfo(np.float32).max)
# A spelling is a slip if the commonest has at least this many times its rows.
_SLIP_RATIO = 3 * (1 - 1e-9)


def folded(texts: Sequence[str]) -> list[str]:
    """Without differences of case, width and spacing. They are joined, as that is five times as fast."""
    joined = "\0".join(texts)
    if joined.count("\0") >= len(texts):
        joined = "\0".join(text.replace("\0", "\1") for text in texts)
    for mark in _INVISIBLE:
        joined = joined.replace(mark, "")
    joined = unicodedata.normalize("NFKC", joined).casefold()
    if any(space in joined for space in _SPACINGS):
        joined = " ".join(joined.split())
    return joined.strip().replace(" \0", "\0").replace("\0 ", "\0").split("\0")[: len(texts)]


def in_single_precision(number: float) -> float:
    return float(np.float32(number)) if abs(number) < _LARGEST_SINGLE else number


def meaning_of(value: Any) -> Any:
    """The number, truth or moment that a value or a `folded` text stands for; None if there is none."""
    if not isinstance(value, str):
        return ("moment", seconds_of(value)) if isinstance(value, datetime.date | datetime.time) else value
    if value[:1] not in "+-.0123456789":
        return _TRUTHS.get(value, _ANSWERS.get(value))
    if _NUMBER.fullmatch(value):
        whole = _WHOLE_NUMBER.fullmatch(value)
        return int(whole[1]) if whole else number if math.isfinite(number := float(value)) else None
    if _MOMENT.match(value):
        with suppress(ValueError):
            return "moment", seconds_of(value)
    return None


def _rounded(meaning: Any) -> Any:
    """Meanings that may be the same are equal after this."""
    if isinstance(meaning, float) and not meaning.is_integer():
        return in_single_precision(meaning)
    return float(meaning) if isinstance(meaning, int) and abs(meaning) < 1e300 else meaning


def _mean_the_same(first: Any, second: Any) -> bool:
    """Of two values or folded texts whose meanings round alike."""
    meanings = meaning_of(first), meaning_of(second)
    if first in _ANSWERS or second in _ANSWERS:
        return any(isinstance(value, bool) or value in _TRUTHS for value in (first, second))
    if isinstance(first, str) and isinstance(second, str):
        # A spreadsheet turns 01234 into 1234, but the versions 3.1 and 3.10 differ.
        return meanings[0] == meanings[1] and not isinstance(meanings[0], float)
    if isinstance(meanings[0], tuple):
        return isinstance(first, str) or isinstance(second, str)
    is_rounded = (isinstance(meaning, float) and meaning == _rounded(meaning) for meaning in meanings)
    return meanings[0] == meanings[1] or any(is_rounded)


def _as_compared(values: Iterable[Any]) -> list[Any]:
    """With each text folded."""
    if set(map(type, values := list(values))) == {str}:
        return folded(values)
    values = [value.decode(errors="replace") if isinstance(value, bytes) else value for value in values]
    texts = iter(folded([value for value in values if isinstance(value, str)]))
    return [next(texts) if isinstance(value, str) else value for value in values]


class Spellings:
    """Finds the known values that others are spellings of. Known values that share a code count as one."""

    def __init__(self, known: Sequence[Any], codes: Iterable[int]) -> None:
        self._are_integers = set(map(type, known)) <= {int, type(None)}
        self._known, self._codes = known if self._are_integers else _as_compared(known), list(codes)

    def find(self, values: Iterable[Any], otherwise: int) -> list[int]:
        """The code of each value, none of which equals a known one."""
        return [
            otherwise if (code := self._code_of(value)) is None else code for value in _as_compared(values)
        ]

    def _code_of(self, value: Any) -> int | None:
        if isinstance(value, str) and value in self._by_text:
            return self._by_text[value]
        if (self._are_integers and type(value) is int) or (meaning := meaning_of(value)) is None:
            return None
        near = self._by_meaning.get(_rounded(meaning), ())
        codes = {code for known, code in near if _mean_the_same(value, known)}
        return codes.pop() if len(codes) == 1 else None

    @cached_property
    def _by_text(self) -> dict[Any, int | None]:
        codes: dict[Any, int | None] = {}
        for known, code in zip(self._known, self._codes, strict=True):
            codes[known] = code if codes.get(known, code) == code else None
        return codes

    @cached_property
    def _by_meaning(self) -> dict[Any, list[tuple[Any, int]]]:
        found = defaultdict(list)
        for known, code in zip(self._known, self._codes, strict=True):
            found[_rounded(meaning_of(known))].append((known, code))
        return found


def positions_among(known: Sequence[Any], values: Collection[Any]) -> list[int]:
    """Where each value, or else the one that it is a spelling of, stands among the `known`; or -1."""
    positions = {value: at for at, value in enumerate(known)}
    if strangers := [value for value in values if value not in positions]:
        positions |= zip(strangers, Spellings(known, range(len(known))).find(strangers, -1), strict=True)
    return [positions[value] for value in values]


def main_spellings(columns: Ints, values: list[Any], weights: Floats) -> Ints:
    """For each of the distinct values of some columns, the index of the one that it counts as.

    That depends on their `weights` alone, so it is the same however the rows were ordered or divided.
    """
    mains, types = np.arange(len(values)), set(map(type, values))
    if types <= {int, bool, type(None)}:
        return mains
    compared = _as_compared(values)
    if types <= {str, type(None)} and len(set(compared)) == len(values):
        return mains
    rounded = [*map(_rounded, compared)] if float in types else compared
    keys = np.fromiter(map(hash, rounded), np.int64, len(values)) + columns * 0x9E3779B97F4A7C1
    order = keys.argsort()
    repeats = np.flatnonzero(keys[order[1:]] == keys[order[:-1]])
    alike = defaultdict(list)
    for at in np.union1d(order[repeats], order[repeats + 1]).tolist():
        alike[columns[at], rounded[at]].append(at)
    for (_, key), group in alike.items():
        if isinstance(key, str):
            _merge_slips(group, values, weights, mains)
        elif len(group) == 2 and _mean_the_same(*(values[at] for at in group)):
            mains[group] = max(group, key=lambda at: values[at] != key)
    if str in types and len(types) > 1:
        is_text = np.fromiter((isinstance(value, str) for value in values), bool, len(values))
        is_typed = ~is_text & np.fromiter((value is not None for value in values), bool, len(values))
        for column in np.intersect1d(columns[is_text], columns[is_typed]):
            texts, typed = (np.flatnonzero(some & (columns == column)) for some in (is_text, is_typed))
            _merge_types(texts, typed, values, mains)
    return mains


def _merge_slips(group: list[int], values: list[Any], weights: Floats, mains: Ints) -> None:
    """A few `paris` count as the many `Paris`. Case always matters in one letter: A and a, AA and Aa."""
    by_case = defaultdict(list)
    for at in group:
        letters = "".join(filter(str.isalpha, unicodedata.normalize("NFKC", str(values[at]))))
        by_case[letters if len(set(letters.casefold())) == 1 else ""].append(at)
    for same in by_case.values():
        common = [at for at in same if weights[at] * _SLIP_RATIO > weights[same].max()]
        if len(common) == 1:
            mains[same] = common[0]


def _merge_types(texts: Ints, typed: Ints, values: list[Any], mains: Ints) -> None:
    """The text "1" counts as the number 1, unless "01" is there too."""
    spellings = Spellings([values[at] for at in typed], mains[typed].tolist())
    texts_of = defaultdict(list)
    for at, found in zip(texts, spellings.find([values[at] for at in texts], -1), strict=True):
        texts_of[found].append(at)
    for found, same in texts_of.items():
        if found >= 0 and len(set(mains[same])) == 1:
            mains[same] = found
