import random
import uuid
from collections import Counter

import pytest

from tallybayes.text.prose import is_prose

draw = random.Random(0)
SENTENCE = "the parcel came late and wet but we liked it so much that a second one is on order"
WORDS = SENTENCE.split()
FIRST, LAST = (
    ["Ann", "Bob", "Cyd", "Dee", "Eve", "Flo", "Gus", "Hal", "Ivy", "Jo"],
    [f"Mc{a}{b}n" for a in "BDGKLM" for b in "aeiou"],
)


def made(*parts, n=1000, joiner=" "):
    """Each part is fixed, or a list or range to draw from."""
    return [
        joiner.join(part if isinstance(part, str) else str(draw.choice(part)) for part in parts)
        for _ in range(n)
    ]


NUMBER, SHOPS = range(1000, 9999), ["PETROX", "GROCO", "CINEMAX"]
PROSE = {
    "payees": made("CARD PAYMENT", SHOPS, NUMBER),
    "payees that often recur": made("CARD PAYMENT", SHOPS, range(500), n=2500),
    "bare payees": made(SHOPS, NUMBER),
    "payees in title case": made("Card Payment", ["Petrox", "Groco"], NUMBER),
    "Chinese payees": made("消费", ["中石化", "永辉超市", "万达影城"], NUMBER, joiner=""),
    "Russian payees": made("ОПЛАТА", ["ЛУКОЙЛ", "МАГНИТ"], NUMBER),
    "phrases": ["See you", "Who are you", "Hello", "Good morning", "Thanks a lot"],
    "German phrases": ["Bis später", "Wer bist du", "Guten Morgen", "Wie geht's"],
    "Chinese phrases": ["再见", "你是谁", "早上好", "谢谢你", "你好吗"],
    "Korean phrases": ["또 만나요", "너는 누구니", "좋은 아침"],
    "Hindi phrases": ["फिर मिलेंगे", "तुम कौन हो", "शुभ प्रभात"],
    "a stock phrase in half": ["no comment"] * 1000 + made(WORDS, WORDS, WORDS, WORDS),
    "a stock phrase in most": ["no comment"] * 10000 + made(WORDS, WORDS, WORDS, WORDS, n=50),
    "numbered words": made(*[[f"w{number}" for number in range(99)]] * 4),
    "copies of sentences": made(*[WORDS] * 12, n=100) * 5,
}
OTHER = {
    "nothing": ["", " "],
    "UUIDs": [str(uuid.UUID(int=draw.getrandbits(128))) for _ in range(500)],
    "keys": made("ORD", ["US", "EU"], NUMBER, joiner="-"),
    "keys with a word": made("Order no.", NUMBER),
    "Chinese keys": made("订单编号", NUMBER, joiner=""),
    "e-mail addresses": made(FIRST, ".", LAST, "@example.com", joiner=""),
    "links": made("https://example.com", WORDS, WORDS, WORDS, joiner="/"),
    "accounts": made("GB29", ["NWBK", "BARC"], NUMBER, NUMBER, NUMBER, "19"),
    "postcodes": made(NUMBER, ["AB", "CD", "EF"]),
    "telephones": made("+44", NUMBER, NUMBER),
    "people": made(FIRST, LAST, n=100),
    "people with titles": made(LAST, [", Mr.", ", Mrs."], FIRST, FIRST),
    "people in capitals": [name.upper() for name in made(FIRST, LAST, n=100)],
    "Chinese people": made(list("王李张欧冯"), list("伟芳娜敏静强磊"), list("军洋勇艳杰涛"), n=80, joiner=""),
    "wordy categories": made(["bank transfer (automatic)", "mailed check", "no internet service"]),
    "a long tail": [f"kind of {a} {b}" for a in WORDS for b in WORDS[:9]] * 30 + made(WORDS, "x"),
    "Chinese categories": made(["非常满意", "比较满意", "不太满意"], n=12),
}


@pytest.mark.parametrize("case", PROSE | OTHER)
def test_prose_is_told_from_the_rest(case):
    counts = Counter((PROSE | OTHER)[case])
    assert is_prose("x", list(counts), list(counts.values())) == (case in PROSE)


@pytest.mark.parametrize(("name", "expected"), [("Review", True), ("评论", True), ("review_state", False)])
def test_a_name_speaks_for_phrases_that_recur(name, expected):
    assert is_prose(name, ["very good", "not good"], [10, 10]) == expected
    assert not is_prose(name, ["good", "bad"], [10, 10])
