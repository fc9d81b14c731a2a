"""What each Unicode character means to the tokeniser, looked up in `unicodedata` when it is first met."""

import sys
import unicodedata
from collections.abc import Iterable
from functools import cache

import numpy as np

from tallybayes.kernels.tokens import FOLDED_SHIFT, IGNORED, KNOWN, MARK, SINGLE, SPACE, TANGLED, WORD

# How the names of letters begin in scripts that are written without spaces.
_UNSPACED_SCRIPTS = (
    *("CJK", "IDEOGRAPHIC", "HIRAGANA", "KATAKANA", "BOPOMOFO", "YI ", "NUSHU", "THAI", "LAO ", "KHMER"),
    *("MYANMAR", "TIBETAN", "TAI LE", "TAI THAM", "TAI VIET", "NEW TAI LUE", "JAVANESE", "BALINESE"),
)
_ZERO_WIDTH_SPACE = "\u200b"

LETTERS = np.zeros(sys.maxunicode + 1, np.int32)


def fold(text: str, keeps_dot: bool = False) -> str:
    """The form in which text is compared: NFKC, without case.

    Unicode folds the Turkish İ to an i with a second dot, which is dropped unless `keeps_dot`.
    """
    folded = unicodedata.normalize("NFKC", text).casefold()
    return unicodedata.normalize("NFKC", folded if keeps_dot else folded.replace("i\u0307", "i"))


@cache
def is_unspaced(letter: str) -> bool:
    return unicodedata.name(letter, "").startswith(_UNSPACED_SCRIPTS)


def role_of(letter: str) -> int:
    category = unicodedata.category(letter)
    if category[0] == "Z" or category == "Cc" or letter == _ZERO_WIDTH_SPACE:
        return SPACE
    if category == "Cf" or "VARIATION SELECTOR" in unicodedata.name(letter, ""):
        return IGNORED
    if category[0] == "M":
        return MARK
    return WORD if category[0] in "LN" and not is_unspaced(letter) else SINGLE


def _joins_backward(letter: str) -> bool:
    name = unicodedata.name(letter, "")
    return role_of(letter) == MARK or name.startswith(("HANGUL JUNGSEONG", "HANGUL JONGSEONG"))


def learn_letters(points: Iterable[int]) -> None:
    for point in points:
        letter = chr(point)
        folded = fold(letter, keeps_dot=True)
        if len(folded) > 1 or _joins_backward(folded) or _joins_backward(letter):
            LETTERS[point] = point << FOLDED_SHIFT | KNOWN | TANGLED | role_of(letter)
        else:
            LETTERS[point] = ord(folded) << FOLDED_SHIFT | KNOWN | role_of(folded)


learn_letters(range(128))
