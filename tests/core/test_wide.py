"""Many columns and many classes, which kernels take in tiles and lanes."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse
from sklearn import naive_bayes

import tallybayes as tb
from tallybayes.kernels.jit import always_compile

RANDOM = np.random.default_rng(0)


@pytest.fixture(autouse=True, scope="module")
def _compiled():
    always_compile()


def counts(n_rows, width, filled):
    return RANDOM.integers(1, 6, (n_rows, width)) * (RANDOM.random((n_rows, width)) < filled) * 1.0


@pytest.mark.parametrize("name", ["MultinomialNB", "BernoulliNB"])
@pytest.mark.parametrize("n_classes", [2, 7, 11, 13, 70])
@pytest.mark.parametrize(("width", "filled"), [(3, 1), (1030, 0.02), (1024, 0.9)])
def test_linear_scores_match_scikit_learn(name, n_classes, width, filled):
    X, y = counts(141, width, filled), np.arange(141) % n_classes
    theirs = getattr(naive_bayes, name)().fit(X, y)
    for hold in (np.asarray, np.asfortranarray, scipy.sparse.csr_array, scipy.sparse.csc_array):
        ours = getattr(tb, name)().fit(hold(X), y)
        joint = ours.predict_joint_log_proba(hold(X))
        np.testing.assert_allclose(joint, theirs.predict_joint_log_proba(X))
        np.testing.assert_allclose(ours.predict_proba(hold(X)), theirs.predict_proba(X), atol=1e-10)
        assert (ours.predict(hold(X)) == joint.argmax(axis=1)).all()


@pytest.mark.parametrize("hold", [np.asarray, scipy.sparse.csr_array, scipy.sparse.csc_array])
def test_missing_and_bad_cells_in_a_later_tile(hold):
    X, y, weights = counts(30, 700, 0.1), np.arange(30) % 13, np.arange(30) % 3
    X[7, 650] = X[9, 699] = np.nan
    model = tb.NaiveBayes("poisson").fit(hold(X), y, weights)
    terms = tb.NaiveBayes("poisson").fit(X, y, weights).explain(X).contributions
    assert not terms[7, 1 + 650].any()
    np.testing.assert_allclose(model.predict_joint_log_proba(hold(X)), terms.sum(axis=1))
    X[22, 600] = -1
    for job in (lambda: model.predict(hold(X)), lambda: model.partial_fit(hold(X), y)):
        with pytest.raises(ValueError, match="Column 600, row index 22"):
            job()


DTYPES = ["f8", "f4", "i8", "i4", "i2", "i1", "u4", "u2", "u1"]
NUMBERS = {f"c{at}": RANDOM.integers(0, 9, 100).astype(DTYPES[at % 9]) for at in range(27)}
OTHERS = {
    "word": RANDOM.choice(["a", "b"], 100).tolist(),
    "flag": RANDOM.random(100) < 0.5,
    "gappy": [None, 1, 5, 7] * 25,
}
TABLES = {
    "polars": pl.DataFrame,
    "polars chunks": lambda columns: pl.concat([pl.DataFrame(columns)[:50], pl.DataFrame(columns)[50:]]),
    "arrow": pa.table,
    "arrow batch": pa.record_batch,
    "pandas": pd.DataFrame,
    "pandas nullable": lambda columns: pd.DataFrame(columns).convert_dtypes(),
}


@pytest.mark.parametrize("families", [None, "categorical", {"c3": "ignore", "c5": "categorical"}])
@pytest.mark.parametrize("columns", [NUMBERS, NUMBERS | OTHERS], ids=["numbers", "mixed"])
@pytest.mark.parametrize("form", TABLES)
def test_wide_tables(form, columns, families):
    y, plain = np.arange(93) % 3, {name: values[7:] for name, values in columns.items()}
    table = TABLES[form](columns)[7:]
    expected, model = tb.NaiveBayes(families).fit(plain, y), tb.NaiveBayes(families).fit(table, y)
    assert model.families_ == expected.families_
    np.testing.assert_allclose(model.predict_proba(table), expected.predict_proba(plain))
    assert model.explain(table).top() == expected.explain(plain).top()


def test_arrow_dictionary_of_numbers_in_a_wide_table():
    values, y = np.arange(100) % 3 * 10 + 5, np.arange(100) % 3
    table = pa.table(NUMBERS | {"coded": pa.array(values).dictionary_encode()})
    assert tb.CategoricalNB().fit(table, y).categories_[-1].tolist() == [5, 15, 25]


def test_long_integers_beside_floats_keep_their_digits():
    table = pd.DataFrame({"key": [2**60, 2**60 + 1], "size": [0.5, 0.5]})
    assert tb.CategoricalNB().fit(table, [0, 1]).predict(table).tolist() == [0, 1]


def test_long_integers_in_a_wide_table_keep_their_digits():
    # As floats, these bits are NaNs.
    keys = [-1, 2**63 - 2, 0x7FF0000000000001, -(2**52) + 1]
    table = pl.DataFrame(NUMBERS | {"key": keys * 25})
    assert tb.CategoricalNB().fit(table, np.arange(100) % 2).categories_[-1].tolist() == sorted(keys)


def test_rows_that_begin_with_whole_numbers():
    rows, y = [[1, 2], [1.5, 2], [3, 4.25], [5, 1]], [0, 0, 1, 1]
    assert tb.GaussianNB().fit(rows, y).theta_.tolist() == [[1.25, 2], [4, 2.625]]


@pytest.mark.parametrize("hold", [np.asarray, np.asfortranarray, np.float32])
def test_moments_across_tiles(hold):
    X, y = counts(90, 1029, 1) + 1000, np.arange(90) % 3
    X[::7, 511:514] = X[0, 1028] = np.nan
    model = tb.GaussianNB().fit(hold(X), y)
    np.testing.assert_allclose(model.theta_, [np.nanmean(X[y == label], axis=0) for label in range(3)])
    np.testing.assert_allclose(model.var_, [np.nanvar(X[y == label], axis=0) for label in range(3)])


@pytest.mark.parametrize("last", ["word", None])
def test_arrow_dictionaries_that_cannot_be_unified(last):
    codes, y = pa.array(np.arange(50) % 2, pa.int8()), np.arange(100) % 2
    words = ([*(f"{letter}{at}" for at in range(100)), last] for letter in "ab")
    coded = pa.chunked_array([pa.DictionaryArray.from_arrays(codes, some) for some in words])
    table = pa.table(NUMBERS | {"coded": coded})
    assert tb.CategoricalNB().fit(table, y).categories_[-1].tolist() == ["a0", "a1", "b0", "b1"]


def test_poisson_cell_stored_as_two_entries():
    model = tb.NaiveBayes("poisson").fit(np.array([[1.0], [2], [5], [6]]), [0, 0, 1, 1])
    twice = scipy.sparse.csr_matrix(([2.0, 2.0], [0, 0], [0, 2]), (1, 1))
    np.testing.assert_allclose(model.predict_joint_log_proba(twice), model.predict_joint_log_proba([[4.0]]))


def test_empty_column_of_a_short_unnamed_table_waits():
    model = tb.NaiveBayes().fit(pd.DataFrame({0: np.arange(40), 1: np.nan}), np.arange(40) % 2)
    assert model.partial_fit(pd.DataFrame([[1.0, "a"], [2.0, "b"]]), [0, 1]).families_[1] == "categorical"
