"""Telling free text from categories, keys and people's names."""

import re
from collections.abc import Sequence

import numpy as np

from tallybayes.arrays import Array
from tallybayes.text.letters import is_unspaced

_TEXT_NAME = re.compile(
    r"(text|message|review|comment|sentence|body|headline|tweet|feedback|评论|評論|内容|內容|文本|正文|短信|留言)s?$",
    re.IGNORECASE,
)
# Letters and any digits after them, from a space up to the next space or sign. An address is no word.
_WORD = re.compile(r"(?<!\S)(?!\S*(?:@|://))[^\w\s]*([^\W\d_][^\s!-/:-@]*)")
_DIGIT = re.compile(r"\d")
# How the commonest Chinese and Japanese surnames begin.
_SURNAMES = tuple("王李张張刘劉陈陳杨楊黄黃赵趙吴吳周徐孙孫马朱胡郭何林高罗郑梁佐鈴田渡伊山中")

_FEW_VALUES, _MOST_VALUES, _MOST_LETTERS = 20, 200, 120
# In a script without spaces.
_WORDS_PER_LETTER = 0.6
# Lengths in words.
_PHRASE, _CLAUSE, _SENTENCE = 1.5, 4, 8


def is_prose(name: str, values: Sequence[str], counts: Sequence[float] | Array) -> bool:
    """Whether a column is best read word by word, given some of its distinct `values` and their rows.

    Categories recur whole. Keys do not recur, and differ only in their codes. Prose seldom recurs and
    differs in its words; so do people's names, which are told by their look.
    """
    sample = sorted(value[:_MOST_LETTERS] for value in values if value.strip())
    if not (sample := sample[:: 1 + len(sample) // _MOST_VALUES]):
        return False
    # A few values are enough to show long sentences.
    if _words_in(sample[:: 1 + len(sample) // _FEW_VALUES])[2] >= 1.25 * _SENTENCE:
        return True
    spaced, unspaced, n_words = _words_in(sample)
    if n_words >= (_PHRASE if _TEXT_NAME.search(name.strip()) else _SENTENCE):
        return True

    wordings = ["".join(words) + letters for words, letters in zip(spaced, unspaced, strict=True)]
    n_parts = sum(len(value.split()) for value in sample) / len(sample)
    return (
        max(n_words, n_parts) >= _PHRASE
        and _is_often_new(np.asarray(counts))
        and (len(set(wordings)) > 1 or n_words >= _CLAUSE)
        and sum(map(len, wordings)) >= max(2.5 * len(sample), sum(map(len, sample)) / 4)
        and not _are_names(sample, spaced, n_words)
    )


def _words_in(sample: list[str]) -> tuple[list[list[str]], list[str], float]:
    """Each value's words, its letters of scripts without spaces, and the mean length in words."""
    spaced = [[word for word in _WORD.findall(value) if not is_unspaced(word[0])] for value in sample]
    # A word with a digit is a code, unless values are made of several such words.
    without_codes = [
        [word for word in words if word.isalpha() or not _DIGIT.search(word)] for words in spaced
    ]
    if sum(map(len, spaced)) - sum(map(len, without_codes)) < 2 * len(sample):
        spaced = without_codes
    unspaced = ["" if value.isascii() else "".join(filter(is_unspaced, value)) for value in sample]
    n_words = sum(map(len, spaced)) + _WORDS_PER_LETTER * sum(map(len, unspaced))
    return spaced, unspaced, n_words / len(sample)


def _is_often_new(counts: Array) -> bool:
    """Whether later rows will often hold new values, as those met just once suggest (Good and Turing)."""
    n_once, n_rows = np.count_nonzero(counts <= 1), counts.sum()
    # The last holds where a few stock phrases fill most of the rows.
    return bool(n_once >= min(n_rows / 2, 20 + 0.03 * n_rows, max(20, 0.75 * len(counts))))


def _are_names(sample: list[str], spaced: list[list[str]], n_words: float) -> bool:
    if np.mean([bool(_DIGIT.search(value)) for value in sample]) > 0.25:
        return False
    if np.mean([value.startswith(_SURNAMES) for value in sample]) > 0.3:
        return n_words <= 5 * _WORDS_PER_LETTER
    words = [word for words in spaced for word in words]
    # Capitals throughout say less of a name than initial capitals do.
    longest = 3.5 if sum(map(str.isupper, words)) > len(words) / 2 else 5
    return n_words < longest and sum(word[0].isupper() for word in words) > 0.8 * len(words)
