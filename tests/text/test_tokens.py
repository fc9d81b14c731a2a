import re
import unicodedata
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tallybayes.kernels.tokens import IGNORED, MARK, SINGLE, SPACE, WORD
from tallybayes.tables.spans import decode_spans, spans_of
from tallybayes.text.letters import role_of
from tallybayes.text.ngrams import Cutter, cut_stop_words

CODES = {SPACE: " ", WORD: "w", SINGLE: "s", MARK: "m"}


def reference_tokens(text, pattern="sm*|[wm]+"):
    folded = unicodedata.normalize("NFKC", text).casefold().replace("i\u0307", "i")
    folded = unicodedata.normalize("NFKC", folded)
    letters = "".join(letter for letter in folded if role_of(letter) != IGNORED)
    roles = "".join(CODES[role_of(letter)] for letter in letters)
    return [letters[match.start() : match.end()] for match in re.finditer(pattern, roles)]


def cut(documents, ngrams=(1, 1), once_each=False, stop_words=(), by_character=False):
    spans, _alive = spans_of([document.encode() for document in documents])
    cutter = Cutter(ngrams, once_each, cut_stop_words(stop_words) if stop_words else None, by_character)
    found = cutter.cut(spans)
    words = [word.replace("\x1f", " ") for word in decode_spans(found.spans(np.arange(len(found.keys))))]
    assert (
        len(set(found.keys.tolist()))
        == len(set(words))
        == len(set(zip(found.keys.tolist(), words, strict=True)))
    )
    return [words[found.bounds[row] : found.bounds[row + 1]] for row in range(len(documents))]


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("Don't STOP, 2day!", "don ' t stop , 2day !"),
        ("iPhone很好用，５星", "iphone 很 好 用 , 5 星"),
        ("Cafe\u0301 café Straße ﬁn", "café café strasse fin"),
        ("İyi İYİ iyi I\u0307yi", "iyi iyi iyi iyi"),
        ("ｶﾞムすき 한국어 단어", "ガ ム す き 한국어 단어"),
        ("ที่นี่ हिन्दी", "ที่ นี่ हिन्दी"),
        ("ok👍❤\ufe0f soft\u00adware", "ok 👍 ❤ software"),
    ],
)
def test_tokens(text, tokens):
    assert cut([text]) == [tokens.split()]


TRICKY = st.sampled_from("aAb ,\n好e\u0301\u0323\u0345ᄀ\u1161\u11a8가ẞİΣ…\u200d\ufe0fｶﾞ\u09c7\u09be\x1f")
TEXTS = st.lists(st.text(st.characters(exclude_categories=["Cs"]) | TRICKY), min_size=1, max_size=5)


@settings(max_examples=300)
@given(TEXTS, st.integers(1, 2), st.integers(0, 2), st.booleans(), st.sampled_from([(), ("a", "好", ",")]))
def test_agrees_with_plain_python(documents, shortest, extra, once_each, stop_words):
    found = cut(documents, (shortest, shortest + extra), once_each, stop_words)
    for document, ngrams in zip(documents, found, strict=True):
        tokens = [token for token in reference_tokens(document) if token not in stop_words]
        sizes = range(shortest, shortest + extra + 1)
        expected = [
            " ".join(tokens[at : at + size]) for size in sizes for at in range(len(tokens) - size + 1)
        ]
        assert Counter(ngrams) == Counter(set(expected) if once_each else expected)


@settings(max_examples=100)
@given(TEXTS)
def test_characters_agree_with_plain_python(documents):
    for document, found in zip(documents, cut(documents, by_character=True), strict=True):
        tokens = reference_tokens(document, "[swm]m*|(?<=[swm]) +(?=[swm])")
        assert found == [" " if role_of(token[0]) == SPACE else token for token in tokens]


@pytest.mark.parametrize(
    ("stop_words", "text", "tokens"),
    [
        (["我们", "don't"], "我们 DON'T 我 们们 don’t don", "们 don"),
        (["我们"], "我爱你们", "我 爱 你 们"),
        (["a b c", "b"], "a b a b c c", "a c"),
        (["为什么", "什么样"], "为什么样子", "子"),
        (["İyi", " e-mail\n", ""], "iyi e-mail e mail", "e mail"),
        ([" "], "a b", "a b"),
    ],
)
def test_stop_words_of_several_tokens(stop_words, text, tokens):
    assert cut([text, "我", "们"], stop_words=stop_words) == [tokens.split(), ["我"], ["们"]]


def test_assigned_characters():
    # Ideographs and Hangul syllables are most of them, and are alike within their blocks.
    alike = range(0x3400, 0xA000), range(0xAC00, 0xD7A4), range(0x17000, 0x18800), range(0x20000, 0x2EC00)
    skipped = {point for block in (*alike, range(0x30000, 0x34000)) for point in block if point % 64}
    letters = (chr(point) for point in range(0x110000) if point not in skipped)
    documents = [
        f"a{letter}b" for letter in letters if unicodedata.category(letter) not in ("Cs", "Cn", "Co")
    ]
    assert cut(documents) == [reference_tokens(document) for document in documents]
