"""Dicts that lack keys: records with gaps, and bags that hold only the words present."""

from collections import Counter

import numpy as np
import pytest
from sklearn import naive_bayes
from sklearn.feature_extraction import DictVectorizer

import tallybayes as tb

TEXTS = ["good good fine text", "fine and good", "bad bad text", "awful and bad", "good", "awful"]
Y = [1, 1, 0, 0, 1, 0]
BAGS = {
    "ticks": lambda text: dict.fromkeys(text.split(), True),
    "counts": lambda text: dict(Counter(text.split())),
    "counters": lambda text: Counter(text.split()),
}


@pytest.mark.parametrize("bag", BAGS.values(), ids=BAGS)
@pytest.mark.parametrize("kind", [tb.NaiveBayes, tb.TunedNaiveBayes, tb.MultinomialNB, tb.BernoulliNB])
def test_one_bag_is_scored_as_in_a_list(kind, bag, tmp_path):
    kind().fit(list(map(bag, TEXTS * 5)), Y * 5).save(tmp_path / "model")
    model, rows = tb.load(tmp_path / "model"), list(map(bag, [*TEXTS, "new good", "text", ""]))
    for row, expected in zip(rows, model.predict_proba(rows), strict=True):
        assert list(model.predict_proba_one(row).values()) == pytest.approx(expected)
        assert model.predict_proba([dict(reversed(row.items()))])[0] == pytest.approx(expected)
    assert model.predict(rows[:7]).tolist() == [*Y, 1]


@pytest.mark.parametrize("name", ["MultinomialNB", "BernoulliNB", "ComplementNB"])
def test_an_absent_word_is_zero_as_in_scikit_learn(name):
    rows = list(map(BAGS["counts"], TEXTS))
    matrix, model = DictVectorizer().fit_transform(rows), getattr(tb, name)().fit(rows, Y)
    expected = getattr(naive_bayes, name)().fit(matrix, Y).predict_proba(matrix)
    np.testing.assert_allclose([model.predict_proba([row])[0] for row in rows], expected)
    with pytest.raises(tb.TallyBayesError, match=r"'new'.*NaiveBayes"):
        model.partial_fit([{"new": 1}], [0])


@pytest.mark.parametrize("bag", [BAGS["ticks"], BAGS["counters"]])
def test_bags_that_come_one_by_one_bring_new_words(bag):
    rows, model = list(map(bag, TEXTS)), tb.NaiveBayes()
    for row, label in zip(rows, Y, strict=True):
        model.partial_fit([row], [label])
    np.testing.assert_allclose(model.predict_proba(rows), tb.NaiveBayes().fit(rows, Y).predict_proba(rows))


def test_a_key_that_a_record_lacks_is_missing():
    rows = [{"age": 30, "city": "a"}, {"age": 41}, {"city": "b"}, {"age": 52, "city": "b"}]
    filled = [{"age": None, "city": None} | row for row in rows]
    model, strict = (tb.NaiveBayes().fit(X, [0, 0, 1, 1]) for X in (rows, filled))
    for row, expected in zip(rows, strict.predict_proba(filled), strict=True):
        assert list(model.predict_proba_one(row).values()) == pytest.approx(expected)
    with pytest.raises(tb.TallyBayesError, match="needs the column 'city'"):
        strict.predict_one(rows[1])


@pytest.mark.parametrize("count", [0.5, -1, "many", 10**12])
def test_a_bag_with_something_else_than_a_count(count):
    model = tb.NaiveBayes().fit(list(map(BAGS["ticks"], TEXTS)), Y)
    with pytest.raises(tb.TallyBayesError, match=f"row index 2: '?{count}'? is not a"):
        model.predict([{"good": 1}, {}, {"bad": count}])
