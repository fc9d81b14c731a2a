"""A category is the same one in whatever container it is learned, merged, forgotten or looked up."""

import datetime
import pickle
from collections import Counter

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import naive_bayes

import tallybayes as tb
from tallybayes.kernels.gather import cell_hash
from tallybayes.kernels.jit import always_compile
from tallybayes.limits import MAX_COLUMNS

HOLDERS = {
    "objects": lambda values: {"c": list(values)},
    "polars": lambda values: pl.DataFrame({"c": values}),
    "pandas": lambda values: pd.DataFrame({"c": values}),
    "pandas category": lambda values: pd.DataFrame({"c": values}, dtype="category"),
}
COLUMNS = st.one_of(
    st.lists(st.sampled_from(values), min_size=1, max_size=30)
    for values in (
        ["", None, "a", "b\0c", "青绿", "a string too long to lie inline"],
        [None, 0.0, -0.0, 0.5, 1.0, -3.0, 1e300, 2.0**60],
        [0, -1, -2, 2**62, 2**62 + 1, -(2**63)],
        [None, True, False],
        [None, datetime.date(2020, 1, 1), datetime.date(2021, 1, 1)],
    )
)


@pytest.fixture(autouse=True, scope="module")
def _compiled():
    always_compile()


def counted(model):
    return dict(zip(model.categories_[0].tolist(), model.category_count_[0].sum(axis=0), strict=True))


@given(COLUMNS, st.permutations(list(HOLDERS.values())), st.sampled_from([1, 40]))
def test_containers_agree(values, holders, copies):
    values *= copies
    y, (first, second, third, fourth) = np.arange(len(values)) % 2, (hold(values) for hold in holders)
    expected = Counter(value for value in values if value not in (None, ""))
    alone = tb.CategoricalNB().fit(first, y)
    assert counted(alone) == expected
    model = pickle.loads(pickle.dumps(alone)).partial_fit(second, y).merge(alone.empty_like().fit(third, y))
    assert counted(model) == {value: 3 * count for value, count in expected.items()}
    model.forget(fourth, y).forget(first, y)
    for table in (first, second, third, fourth):
        np.testing.assert_allclose(model.predict_proba(table), alone.predict_proba({"c": values}))


def test_blanks_and_nulls_are_one_missing_category():
    table, y = pl.DataFrame({"c": ["", None, "a", "a"] * 50}), [0, 0, 1, 1] * 50
    model = tb.NaiveBayes(tb.Categorical("category")).fit(table, y)
    assert model.predict_proba(table[:2])[:, 0] == pytest.approx([101 / 102] * 2)


def test_shards_that_met_dates_in_another_order():
    days = [[datetime.date(2020, 1, day)] for day in (1, 2, 2)]
    model = tb.CategoricalNB().fit(days, [0, 1, 1]).merge(tb.CategoricalNB().fit(days[::-1], [1, 1, 0]))
    assert model.category_count_[0].tolist() == [[2, 0], [0, 4]]


@pytest.mark.parametrize(("learned", "asked"), [(int, str), (str, int)])
def test_another_spelling_in_a_long_column(learned, asked):
    values = np.arange(500) % 5
    model = tb.CategoricalNB().fit(pl.DataFrame({"c": values.astype(learned)}), values)
    assert (model.predict(pl.DataFrame({"c": values.astype(asked)})) == values).all()


def test_infinity_in_a_long_column_is_named():
    X, y = np.arange(1000.0).reshape(500, 2) % 7, np.arange(500) % 2
    model = tb.CategoricalNB().fit(X, y)
    X[321, 1] = -np.inf
    for job in (lambda: model.predict(X), lambda: model.partial_fit(X, y)):
        with pytest.raises(ValueError, match="Column 1, row index 321: -inf"):
            job()


@pytest.mark.parametrize("shape", [(60_000, 3, 20_000), (70, 1024, 4)])
def test_many_levels_or_columns_match_scikit_learn(shape):
    n_rows, width, levels = shape
    random = np.random.default_rng(0)
    X = random.permuted(np.tile(np.arange(n_rows)[:, None] % levels, width), axis=0)
    y = random.integers(0, 3, n_rows)
    expected = naive_bayes.CategoricalNB().fit(X, y).predict_joint_log_proba(X)
    model = tb.CategoricalNB().fit(X[::2], y[::2])
    model.predict(X)
    model.partial_fit(np.asfortranarray(X[1::2], float), y[1::2])
    np.testing.assert_allclose(model.predict_joint_log_proba(X.astype(np.int32)), expected)


def test_small_whole_numbers_of_two_columns_never_share_a_hash():
    step = int(cell_hash(np.array([1]), np.array([0]))[0])
    offsets = cell_hash(0, np.arange(MAX_COLUMNS)).view(np.uint64)
    # The key whose hash in column 0 is each column's offset, with the low bit set or not.
    keys = np.concatenate([offsets, offsets - 1]) * np.uint64(pow(step, -1, 2**64))
    assert np.diff(np.sort(keys)).min() > 2**24


def test_a_moment_is_one_category_in_any_time_zone():
    moments = [
        datetime.datetime(2020, 1, day, tzinfo=datetime.timezone(datetime.timedelta(hours=8)))
        for day in (1, 2)
    ]
    model = tb.CategoricalNB().fit(pl.DataFrame({"at": moments}), [0, 1])
    assert [model.predict_one({"at": moment}) for moment in moments] == [0, 1]


@pytest.mark.parametrize("rivals", [("", 0), (2**61, 1), (0.5, 2**60), (-1, -2)])
def test_objects_that_python_hashes_alike(rivals):
    column = [*rivals, *(int(text) for text in ["1000", "2000"] * 99)]
    y = [0, 1, *[2] * 198]
    model = tb.NaiveBayes("categorical", priors="uniform").fit({"a": column}, y)
    alone = [model.predict_proba({"a": [value]})[0] for value in rivals]
    np.testing.assert_allclose(model.predict_proba({"a": column})[:2], alone)
    assert alone[1].argmax() == 1


def test_long_integer_is_the_float_that_equals_it():
    always_compile()
    model = tb.NaiveBayes("categorical").fit({"a": np.array([2**63, 5] * 20, "u8")}, np.arange(40) % 2)
    assert model.predict_proba({"a": np.array([2.0**63])})[0, 0] > 0.9
