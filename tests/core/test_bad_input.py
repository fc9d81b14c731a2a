import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse

import tallybayes as tb

TABLE = pl.DataFrame({"size": [1.0, 2, 5, 7], "colour": ["a", "b", "b", "c"]})
Y = ["no", "no", "yes", "yes"]


@pytest.mark.parametrize("method", ["partial_fit", "forget"])
@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        (TABLE.drop("size"), Y, "needs the column 'size'"),
        (np.ones((4, 3)), Y, "X has 3 features"),
        (
            TABLE.with_columns(size=pl.Series(["1", "2", "big", "7"])),
            Y,
            "'size', row index 2: 'big' is not a number",
        ),
        (TABLE.clear(), [], "no rows"),
        (TABLE, ["no", None, "yes", "yes"], "row index 1: the label is missing"),
        (TABLE, np.array([0, 1, np.nan, 1]), "row index 2: the label is missing"),
        (TABLE, [0.5, 1, 1, 1], "looks continuous"),
        (TABLE, Y[:3], "4 rows but y has 3"),
        (TABLE, [1, 1, "yes", "yes"], "mix types"),
        ([[1.0, "a"]] * 3 + [[2.0]], Y, "Row index 3"),
        (pd.DataFrame([[1, 2]] * 4, columns=["size", "size"]), Y, "more than one column named 'size'"),
    ],
)
def test_model_is_left_as_it_was(method, X, y, message):
    model = tb.NaiveBayes().fit(TABLE, Y)
    before = model.predict_joint_log_proba(TABLE)
    with pytest.raises(tb.TallyBayesError, match=message):
        getattr(model, method)(X, y)
    assert (model.predict_joint_log_proba(TABLE) == before).all()


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"loss": {"maybe": {"no": 3}}}, "'maybe', which is not a class"),
        ({"loss": {"no": {"maybe": 3}}}, "'maybe', which is not a class"),
        ({"loss": np.ones((3, 3))}, "number of classes"),
        ({"loss": [[0, np.nan], [1, 0]]}, "finite"),
        ({"priors": {"no": 1.0}}, "lack the class 'yes'"),
        ({"priors": [0.2, 0.2]}, "sum of the priors"),
        ({"priors": "equal"}, "'uniform'"),
        ({"alpha": -1}, "'alpha'"),
        ({"ddof": None}, "'ddof'"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"families": "gauss"}, "no family 'gauss'"),
        ({"families": {"weight": "gaussian"}}, "'weight', which is not a column"),
        ({"families": {"colour": "gaussian"}}, "'a' is not a number"),
        ({"families": "ignore"}, "No column is left"),
    ],
)
def test_failed_refit_keeps_the_old_model(parameters, message):
    model = tb.NaiveBayes().fit(TABLE, Y)
    before = model.predict_proba(TABLE)
    with pytest.raises(tb.TallyBayesError, match=message):
        model.set_params(**parameters).fit(TABLE, Y)
    assert (model.set_params(n_jobs=None).predict_proba(TABLE) == before).all()


def test_stray_word_among_numbers():
    with pytest.raises(tb.TallyBayesError, match="row index 2: 'big' is not a number"):
        tb.NaiveBayes().fit([{"size": size} for size in (1.0, 2.0, "big", 7.0)], Y)


@pytest.mark.parametrize(
    ("row", "label"), [([1.0, "z"], "no"), ([1.0, "c"], "no"), ([1.0, "a"], "new"), ([90.0, "a"], "no")]
)
def test_forgetting_rows_that_were_never_learned(row, label):
    model = tb.NaiveBayes().fit(TABLE, Y)
    with pytest.raises(tb.TallyBayesError, match="Cannot forget"):
        model.forget([row], [label])
    assert model.class_count_.tolist() == [2, 2]


def test_merging_different_plans():
    other = tb.NaiveBayes({"size": "categorical"}).fit(TABLE, Y)
    with pytest.raises(tb.TallyBayesError, match=r"'size' is auto in one.*empty_like"):
        tb.NaiveBayes().fit(TABLE, Y).merge(other)


def test_limits_are_refused():
    with pytest.raises(tb.TallyBayesError, match="more than 20,000 classes"):
        tb.NaiveBayes().fit(np.zeros((30_000, 1)), np.arange(30_000))
    with pytest.raises(tb.TallyBayesError, match="the limit is 500,000,000"):
        tb.NaiveBayes().fit(scipy.sparse.eye(1000, 10**7, format="csr"), np.arange(1000))
    with pytest.raises(tb.TallyBayesError, match="beyond 1e150"):
        tb.GaussianNB().fit([[1e200], [0.0]], [0, 0])


def test_malformed_sparse_matrix():
    X = scipy.sparse.csr_matrix(([1.0, 1.0], [0, 7], [0, 1, 2]), shape=(2, 3))
    with pytest.raises(tb.TallyBayesError, match="malformed"):
        tb.MultinomialNB().fit(X, [0, 1])
    with pytest.raises(tb.TallyBayesError, match="malformed"):
        tb.MultinomialNB().fit(np.eye(3), [0, 1, 1]).predict(X)
