import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import naive_bayes
from sklearn.base import clone
from sklearn.feature_extraction.text import CountVectorizer

import tallybayes as tb

RANDOM = np.random.default_rng(0)
WORDS = [f"w{number}" for number in range(40)]
DOCUMENTS = [" ".join(RANDOM.choice(WORDS, RANDOM.integers(3, 30))) for _ in range(120)]
REVIEWS, STARS = ["很好吃，送得快", "好吃好吃", "太难吃了", "送得太慢，难吃"], ["好", "好", "差", "差"]


@pytest.mark.parametrize("n_classes", [2, 3, 7])
@pytest.mark.parametrize(
    ("model", "peer", "binary", "min_count"),
    [
        ("multinomial", naive_bayes.MultinomialNB, True, 0),
        ("multinomial", naive_bayes.MultinomialNB, False, 0),
        ("multinomial", naive_bayes.MultinomialNB, True, 3),
        ("complement", naive_bayes.ComplementNB, False, 0),
        ("bernoulli", naive_bayes.BernoulliNB, True, 0),
    ],
)
def test_agrees_with_sklearn_on_the_same_tokens(model, peer, binary, min_count, n_classes):
    y, vectoriser = (
        np.arange(100) % n_classes,
        CountVectorizer(ngram_range=(1, 2), binary=binary, min_df=min_count or 1),
    )
    theirs = peer(alpha=0.5, fit_prior=False).fit(vectoriser.fit_transform(DOCUMENTS[:100]), y)
    ours = tb.NaiveBayes(tb.Text(binary=binary, model=model, min_count=min_count), 0.5, "uniform").fit(
        DOCUMENTS[:100], y
    )
    expected = theirs.predict_joint_log_proba(vectoriser.transform(DOCUMENTS[100:]))
    expected -= np.log(n_classes) * (model == "complement")
    np.testing.assert_allclose(ours.predict_joint_log_proba(DOCUMENTS[100:]), expected)


@pytest.mark.parametrize(("n_classes", "model"), [(2, "multinomial"), (3, "complement")])
def test_default_model(n_classes, model):
    y = np.arange(120) % n_classes
    default, named = (
        tb.NaiveBayes(family).fit(DOCUMENTS, y) for family in (None, tb.Text(model=model, balance=True))
    )
    assert (default.predict_joint_log_proba(DOCUMENTS) == named.predict_joint_log_proba(DOCUMENTS)).all()


@pytest.mark.parametrize("form", [list, tuple, np.array, pd.Series, pl.Series, lambda texts: {"text": texts}])
def test_every_kind_of_document_list(form):
    model = tb.NaiveBayes("text").fit(form(REVIEWS), STARS)
    assert model.families_ == {"text": "text"}
    assert model.predict(form(["好吃", "难吃"])).tolist() == ["好", "差"]
    assert model.predict_one("好吃") == "好"


def test_nothing_known_gives_the_prior():
    model = tb.NaiveBayes().fit(DOCUMENTS[:9], [0, 0, 0, 0, 0, 1, 1, 1, 2])
    assert model.predict_proba(["", None, "unheard of", "\ud800"]) == pytest.approx(
        np.tile(model.class_prior_, (4, 1))
    )
    assert tb.NaiveBayes().fit(["", ""], [0, 1]).predict_proba(["a"])[0] == pytest.approx([0.5, 0.5])


def test_text_beside_other_columns():
    table = pl.DataFrame({"评论": REVIEWS, "minutes": [20, 30, 50, 70]})
    model = tb.NaiveBayes().fit(table, STARS)
    assert model.families_ == {"评论": "text", "minutes": "gaussian"}
    assert model.explain(table).terms == ["prior", "评论", "minutes"]


def test_explain_shows_the_deciding_words():
    explanation = tb.NaiveBayes().fit(REVIEWS, STARS).explain(["真好吃"])
    assert {detail.item for detail in explanation.details(0)} == {"好", "吃", "好吃"}
    assert sum(detail.contributions for detail in explanation.details(0)) == pytest.approx(
        explanation.contributions[0, 1]
    )
    assert explanation.top(2) == [["text=好吃"]]
    assert "好吃" in str(explanation)


def test_stop_words():
    model = tb.NaiveBayes(tb.Text(stop_words=["The"])).fit(["eat the cake", "the end"], [0, 1])
    assert {detail.item for detail in model.explain(["eat THE cake"]).details(0)} == {
        "eat",
        "cake",
        "eat cake",
    }


def test_character_ngrams_agree_with_sklearn(tmp_path):
    y, vectoriser = np.arange(100) % 3, CountVectorizer(analyzer="char", ngram_range=(2, 4))
    theirs = naive_bayes.MultinomialNB(fit_prior=False).fit(vectoriser.fit_transform(DOCUMENTS[:100]), y)
    family = tb.Text((2, 4), binary=False, model="multinomial", analyzer="char")
    tb.NaiveBayes(family, priors="uniform").fit(DOCUMENTS[:100], y).save(tmp_path / "model")
    ours, expected = tb.load(tmp_path / "model"), theirs.predict_proba(vectoriser.transform(DOCUMENTS[100:]))
    np.testing.assert_allclose(ours.predict_proba(DOCUMENTS[100:]), expected)
    np.testing.assert_allclose(list(ours.predict_proba_one(DOCUMENTS[100]).values()), expected[0])
    assert {detail.item for detail in ours.explain([" 1\n W "]).details(0)} == {"1␣", "␣w", "1␣w"}


@pytest.mark.parametrize(
    "tags",
    [
        *[[["a", "b"], ["a"]], [["a", "b"], ["a", "c"]], [{"a"}, {"b"}], [frozenset("a"), frozenset("b")]],
        *[["a", ["a", "b"]], pd.Series([["a"], []]), pl.Series([["a"], ["a", "b"]]), np.eye(2)],
    ],
)
def test_tags_are_not_labels(tags):
    with pytest.raises(tb.TallyBayesError, match="OneVsRestClassifier"):
        tb.NaiveBayes().fit(DOCUMENTS[:2], tags)


def test_own_tokeniser(tmp_path):
    texts = ["很/好吃", "好吃/极了/New York", "难吃"]
    lists = [text.split("/") for text in texts]
    model = clone(tb.NaiveBayes(tb.Text(tokenizer=lambda text: text.split("/")))).fit(texts, [0, 0, 1])
    expected = model.predict_proba(texts)
    assert {detail.item for detail in model.explain(["New York/难吃"]).details(0)} == {"New York", "难吃"}
    for given in (lists, pl.Series(lists), pd.DataFrame({"text": lists})):
        assert (tb.NaiveBayes().fit(given, [0, 0, 1]).predict_proba(lists) == expected).all()
    model.save(tmp_path / "model")
    loaded = tb.load(tmp_path / "model")
    assert loaded.predict_proba_one(lists[2])[1] == expected[2, 1]
    with pytest.raises(ValueError, match="lists of tokens"):
        loaded.predict(texts)


@pytest.mark.parametrize(
    ("options", "family"),
    [
        ("--ngrams 2-4 --analyzer char", tb.Text((2, 4), analyzer="char")),
        ("--text-model complement --no-binary", tb.Text(binary=False, model="complement")),
        ("--no-balance --min-count 2 --max-words 900", tb.Text(min_count=2, max_words=900, balance=False)),
        ("--stop-words gbk --stop-words utf-16 --stop-word w3", tb.Text(stop_words=["我们", "w1", "w3"])),
        ("--family text=text:ngrams=1 --stop-word w3", tb.Text((1, 1), stop_words=["w3"])),
        ("--family text=text:balance=false --ngrams 1", tb.Text((1, 1), balance=False)),
    ],
)
def test_options_on_the_command_line(options, family, command, tmp_path):
    for encoding in ("gbk", "utf-16"):
        (tmp_path / encoding).write_bytes("我们\r\n\r\nw1\r\n".encode(encoding))
    y = ["a", "a", "b"] * 40
    pl.DataFrame({"text": DOCUMENTS, "label": y}).write_csv("rows.csv")
    command("fit", "rows.csv", "-o", "model", *options.split())
    model, expected = tb.load("model"), tb.NaiveBayes(family).fit(DOCUMENTS, y)
    assert model.families == {"text": family}
    np.testing.assert_allclose(model.predict_log_proba(DOCUMENTS), expected.predict_log_proba(DOCUMENTS))


def test_cap_bounds_an_endless_stream():
    model = tb.NaiveBayes(tb.Text(ngrams=(1, 1), max_words=50))
    for step in range(100):
        model.partial_fit([f"good a{step} b{step}", f"bad c{step}"], [1, 0])
    everything = " ".join(f"{letter}{step}" for letter in "abc" for step in range(100))
    assert len(model.explain([everything]).details(0)) <= 48
    assert model.forget(["good a0 b0"], [1]).predict(["good", "bad"]).tolist() == [1, 0]


def test_many_classes_take_little_room(tmp_path):
    documents = [f"common word{number} other{number}" for number in range(10_000)]
    model = tb.NaiveBayes().fit(documents, range(10_000))
    model.save(tmp_path / "model")
    assert (tmp_path / "model").stat().st_size < 4_000_000
    assert model.predict(documents[::1000]).tolist() == list(range(0, 10_000, 1000))


@pytest.mark.parametrize(
    "options",
    [
        *[{"ngrams": (2, 1)}, {"ngrams": 2}, {"model": "x"}, {"stop_words": "english"}, {"balance": "no"}],
        *[{"analyzer": "char_wb"}, {"analyzer": "char", "stop_words": ["a"]}],
    ],
)
def test_bad_options(options):
    with pytest.raises(tb.TallyBayesError, match=next(iter(options))):
        tb.Text(**options)
