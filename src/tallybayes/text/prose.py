"""Telling free text from names, codes and categories."""

import re

from tallybayes.text.letters import is_unspaced

_TEXT_NAME = re.compile(
    r"text|message|review|comment|sentence|body|content|description|title|headline|tweet|question|feedback"
    r"|评论|評論|评价|内容|內容|文本|正文|标题|標題|短信|描述|留言",
    re.IGNORECASE,
)
_SAMPLE = 100
_LETTERS_LOOKED_AT = 60


def is_prose(name: str, values: list[str]) -> bool:
    """Whether a column's name and a sample of its values suggest sentences."""
    if not values:
        return False
    # Many distinct values, or nearly all of a few; a category repeats, however wordy its levels.
    varies = len(set(values)) > min(0.6 * len(values), 100)
    sample = [value[:_LETTERS_LOOKED_AT] for value in values[:: max(1, len(values) // _SAMPLE)]]
    words = [word for value in sample for word in value.split() if word.isascii() or not is_unspaced(word[0])]
    unspaced = sum(sum(map(is_unspaced, value)) for value in sample if not value.isascii())
    # Personal names run to four words, or four Chinese characters.
    length = (sum(any(map(str.isalpha, word)) for word in words) + unspaced) / len(sample)
    if _TEXT_NAME.search(name):
        return length >= (1.5 if varies else 3)
    is_lower_case = sum(word[0].islower() for word in words) > len(words) / 2
    return length >= 8 or (varies and length >= (2.5 if is_lower_case else 5))
