"""Under one plan, every route to the same rows gives the same model, for every family."""

import numpy as np
import polars as pl
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone

import tallybayes as tb

FAMILIES = {
    "size": "gaussian",
    "grade": "gaussian",
    "colour": "categorical",
    "code": tb.Categorical(missing="category"),
    "age": tb.Binned(3),
    "when": "date",
    "debt": "kernel",
    "rooms": "auto",
    "price": "auto",
    "flag": "bernoulli",
    "red": "multinomial",
    "blue": "multinomial",
    "heads": "complement",
    "tails": "complement",
    "calls": "poisson",
    "note": "text",
    "reply": tb.Text(binary=False, model="multinomial", min_count=2),
    "title": tb.Text(ngrams=(1, 1), model="bernoulli"),
}


def make_table(seed, n_rows):
    random = np.random.default_rng(seed)
    words = ["good", "bad", "好", "吃", "!", "naïve", ""]
    columns = {
        name: random.poisson(2, n_rows)
        for name in ("grade", "age", "rooms", "code", "red", "blue", "heads", "tails", "calls")
    }
    columns |= {"size": random.normal(50, 3, n_rows), "flag": random.random(n_rows) < 0.4}
    columns |= {name: random.lognormal(0, 3, n_rows) for name in ("debt", "price")}
    columns["colour"] = random.choice(["青绿", "乌黑", "a rather long level", "x"], n_rows)
    for name in ("note", "reply", "title"):
        columns[name] = [" ".join(chosen) for chosen in random.choice(words, (n_rows, 3)).tolist()]
    labels = random.integers(0, 5, n_rows)
    hours = 24 * (labels + 7 * random.integers(-40, 40, n_rows)) + labels % 2 * random.integers(0, 2, n_rows)
    columns["when"] = hours.astype("M8[h]").astype("M8[ms]")
    gaps = (
        pl.when(pl.Series(random.random(n_rows) > 0.2)).then(pl.col(name)).alias(name) for name in columns
    )
    return pl.DataFrame(columns).with_columns(gaps), np.array(list("abcde"))[labels]


@st.composite
def cases(draw):
    table, y = make_table(draw(st.integers(0, 10**6)), draw(st.integers(2, 40)))
    model = tb.NaiveBayes(
        FAMILIES, alpha=draw(st.sampled_from([0, 0.5, 1])), ddof=draw(st.sampled_from([0, 1]))
    )
    return model.fit(table, y), table, y, draw(st.integers(1, len(y) - 1))


# Every other date is later than any in training.
QUERIES = make_table(0, 20)[0].with_columns(pl.col("when") + pl.duration(weeks=pl.int_range(20) % 2 * 500))


def assert_same(first, second):
    assert first.classes_.tolist() == second.classes_.tolist()
    np.testing.assert_allclose(first.class_count_, second.class_count_)
    joints = first.predict_joint_log_proba(QUERIES), second.predict_joint_log_proba(QUERIES)
    np.testing.assert_allclose(*joints, rtol=1e-6, atol=1e-7)


@given(cases())
def test_chunks_equal_one_fit(case):
    whole, table, y, step = case
    model = whole.empty_like()
    for start in range(0, len(y), step):
        model.partial_fit(table[start : start + step], y[start : start + step])
    assert_same(model, whole)


@given(cases())
def test_shuffled_rows_give_the_same_model(case):
    whole, table, y, seed = case
    order = np.random.default_rng(seed).permutation(len(y))
    assert_same(clone(whole).fit(table[order], y[order]), whole)
    assert_same(tb.NaiveBayes().fit(table[order], y[order]), tb.NaiveBayes().fit(table, y))


@given(cases())
def test_merges_equal_one_fit(case):
    whole, table, y, cut = case
    first, second = whole.empty_like().fit(table[cut:], y[cut:]), whole.empty_like().fit(table[:cut], y[:cut])
    untouched = second.predict_proba(QUERIES)
    assert_same(first.merge(second).merge(whole.empty_like()), whole)
    assert_same(whole.empty_like().merge(first), whole)
    assert (second.predict_proba(QUERIES) == untouched).all()


@given(cases())
def test_weights_equal_repeats(case):
    whole, table, y, cut = case
    weights = (np.arange(len(y)) * cut + 1) % 4
    rows = np.repeat(np.arange(len(y)), weights)
    assert_same(whole.empty_like().fit(table, y, weights), whole.empty_like().fit(table[rows], y[rows]))


@given(cases(), st.booleans())
def test_forget_undoes(case, fractional):
    whole, table, y, cut = case
    weights = np.linspace(1.1, 2.3, len(y)) if fractional else np.ones(len(y))
    model = whole.empty_like().fit(table, y, weights).forget(table[:cut], y[:cut], weights[:cut])
    assert_same(model, whole.empty_like().fit(table[cut:], y[cut:], weights[cut:]))


@given(cases())
def test_save_and_load_change_nothing(tmp_path, case):
    whole, table, y, _ = case
    whole.save(tmp_path / "model")
    loaded = tb.load(tmp_path / "model")
    assert loaded.get_params() == whole.get_params()
    assert (loaded.predict_proba(QUERIES) == whole.predict_proba(QUERIES)).all()
    assert_same(loaded.partial_fit(table, y), whole.merge(whole))


@given(cases())
def test_every_way_of_scoring_agrees(case):
    model = case[0]
    joint, posterior = model.predict_joint_log_proba(QUERIES), model.predict_proba(QUERIES)
    np.testing.assert_allclose(model.explain(QUERIES).contributions.sum(axis=1), joint, atol=1e-9)
    np.testing.assert_allclose(np.exp(model.predict_log_proba(QUERIES)), posterior, atol=1e-12)
    np.testing.assert_allclose(
        np.exp(joint - np.logaddexp.reduce(joint, axis=1)[:, None]), posterior, atol=1e-7
    )
    for row, expected in zip(QUERIES.iter_rows(named=True), posterior, strict=True):
        assert list(model.predict_proba_one(row).values()) == expected.tolist()


def test_every_family_is_drawn(tmp_path):
    table, y = make_table(2, 300)
    tb.NaiveBayes(FAMILIES).fit(table, y).report(tmp_path / "model.html")
    page = (tmp_path / "model.html").read_text(encoding="utf-8")
    assert all(name in page for name in (*FAMILIES, "Monday"))


def test_threads_give_the_same_bits():
    table, y = make_table(1, 40_000)
    one, many = (tb.NaiveBayes(FAMILIES, n_jobs=n_jobs).fit(table, y) for n_jobs in (1, 3))
    assert (one.predict_proba(table) == many.predict_proba(table)).all()
    chunked = one.empty_like()
    for start in range(0, len(y), 2000):
        chunked.partial_fit(table[start : start + 2000], y[start : start + 2000])
    assert_same(chunked, many)


def test_column_that_starts_with_no_values():
    rows = [
        {"a": None, "b": None, "c": None},
        {"a": 1.0, "b": "x", "c": True},
        {"a": 3.0, "b": "y", "c": False},
    ] * 2
    y, model = [0, 0, 0, 1, 1, 0], tb.NaiveBayes()
    for row, label in zip(rows, y, strict=True):
        model.partial_fit([row], [label])
    assert model.predict_proba(rows) == pytest.approx(tb.NaiveBayes().fit(rows, y).predict_proba(rows))
    model.forget(rows[:1], y[:1])
    assert model.predict_proba(rows) == pytest.approx(
        tb.NaiveBayes().fit(rows[1:], y[1:]).predict_proba(rows)
    )


def test_single_sparse_rows():
    X, y = scipy.sparse.random(12, 500, density=0.02, format="csr", rng=0), np.arange(12) % 3
    for estimator in (tb.MultinomialNB, tb.BernoulliNB):
        model = estimator()
        for row in range(12):
            model.partial_fit(X[row], y[row : row + 1])
        model.forget(X[0], y[:1])
        assert model.predict_proba(X) == pytest.approx(estimator().fit(X[1:], y[1:]).predict_proba(X))
