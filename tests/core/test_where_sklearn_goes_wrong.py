import numpy as np
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import tallybayes as tb

G, Y = np.array([[0.0], [2], [4], [6]]), [0, 0, 1, 1]
RIGHT = 0.982014
M = [[2, 0], [1, 1]]


def beside(column):
    return np.column_stack([G, column])


@pytest.mark.parametrize(
    ("model", "X", "y", "query", "right"),
    [
        (tb.GaussianNB(), [[1], [1], [1]], [0, 1, 1], [1], 1 / 3),
        (tb.GaussianNB(), beside([-1e6, 1e6, -1e6, 1e6]), Y, [2, 0], RIGHT),
        (tb.GaussianNB(), beside([0, 0, 0, 0]), Y, [2, 1e5], RIGHT),
        (tb.GaussianNB(var_smoothing=1e-9), beside([0, 0, 0, 0]), Y, [2, 1e5], RIGHT),
        (tb.GaussianNB(), beside([0, 0, 0, 1]), Y, [0, 1], 0.999954),
        (tb.GaussianNB(), beside([-1, 1, -1, 1]), Y, [2, np.nan], RIGHT),
        (tb.GaussianNB(), beside([-1, 1, -1, 1]), Y, [2, 1e9], RIGHT),
        (tb.GaussianNB(), beside([0.3, 0.1 + 0.2, 0.3, 0.3]), Y, [2, 0.4], RIGHT),
        (tb.GaussianNB(), beside([np.nan, np.nan, 1, 5]), Y, [2, 4], RIGHT),
        (tb.GaussianNB(), scipy.sparse.csr_matrix(G), Y, [2], RIGHT),
        (tb.CategoricalNB(), [[0], [0], [1]], [0, 0, 1], [2], 2 / 3),
        (tb.CategoricalNB(), [["青绿"], ["青绿"], ["乌黑"]], [0, 0, 1], ["青绿"], 9 / 11),
        (tb.CategoricalNB(), [[0], [0], [1000000]], [0, 0, 1], [0], 9 / 11),
        (tb.CategoricalNB(), np.array([[2**62], [2**62], [2**62 + 1]]), [0, 0, 1], [2**62], 9 / 11),
        (tb.MultinomialNB(alpha=0), M, [0, 1], [1, 0], 2 / 3),
        (tb.CategoricalNB(alpha=0), [[0, 0], [2, 0], [1, 1]], [0, 0, 1], [0, 1], 1 / 3),
    ],
)
def test_right_answers(model, X, y, query, right):
    model.fit(X, y)
    assert model.predict_proba([query])[0, 0] == pytest.approx(right, abs=1e-6)
    assert model.predict_proba_one(query)[0] == pytest.approx(right, abs=1e-6)


def test_row_of_no_weight():
    model = tb.GaussianNB().fit([*G, [1e6]], [*Y, 0], sample_weight=[1, 1, 1, 1, 0])
    assert model.predict_proba([[2]])[0, 0] == pytest.approx(RIGHT, abs=1e-6)


def test_light_outlier_in_the_first_row():
    model = tb.GaussianNB().fit([[1e9], *G], [0, *Y], sample_weight=[1e-30, 1, 1, 1, 1])
    assert model.var_.ravel() == pytest.approx([1, 1])


def test_float32_far_from_zero():
    X = np.tile(beside([-1, 1, -1, 1]) + np.array([10000, 0]), (25000, 1)).astype(np.float32)
    model = tb.GaussianNB().fit(X, Y * 25000)
    assert model.predict_proba(np.float32([[10002, 0]]))[0, 0] == pytest.approx(RIGHT, abs=1e-6)


@pytest.mark.parametrize(
    "name", ["GaussianNB", "MultinomialNB", "BernoulliNB", "CategoricalNB", "ComplementNB"]
)
def test_one_row_at_a_time(name):
    random = np.random.default_rng(0)
    X, y = random.integers(0, 4, (30, 3)), random.integers(0, 3, 30)
    model = getattr(tb, name)()
    for row in range(30):
        assert np.isfinite(model.partial_fit(X[row : row + 1], y[row : row + 1]).predict_proba(X)).all()
    assert model.predict_proba(X) == pytest.approx(getattr(tb, name)().fit(X, y).predict_proba(X), abs=1e-12)


def test_large_code_takes_a_few_bytes(tmp_path):
    tb.CategoricalNB().fit([[0], [0], [1000000]], [0, 0, 1]).save(tmp_path / "model")
    assert (tmp_path / "model").stat().st_size < 2000


def test_min_categories_declares_levels():
    model = tb.CategoricalNB(min_categories=3).fit([[0], [0], [1]], [0, 0, 1])
    assert model.predict_proba([[2]])[0, 0] == pytest.approx((2 / 3 / 5) / (2 / 3 / 5 + 1 / 3 / 4))


def test_label_outside_the_declared_classes():
    model = tb.MultinomialNB().partial_fit(M, [0, 1], classes=[0, 1])
    with pytest.raises(ValueError, match="label 7"):
        model.partial_fit([[1, 1]], [7])
    assert model.class_count_.tolist() == [1, 1]


@pytest.mark.parametrize("form", [np.array, scipy.sparse.csr_matrix])
@pytest.mark.parametrize(
    "family", ["gaussian", "bernoulli", "multinomial", "complement", "poisson", "categorical"]
)
def test_infinite_and_negative_values(family, form):
    model = tb.NaiveBayes(family).fit(form(M), [0, 1])
    for bad in [np.inf, -np.inf] + [-1] * (family in ("multinomial", "complement", "poisson")):
        X = form([[1.0, 1], [1, bad]])
        for call in (model.predict, model.predict_proba, model.explain, lambda X: model.fit(X, [0, 1])):
            with pytest.raises(ValueError, match="Column 1, row index 1"):
                call(X)
        with pytest.raises(ValueError, match="Column 1"):
            model.predict_one(np.array([1, bad]))


def test_negative_weight_or_prior():
    with pytest.raises(ValueError, match="row index 1"):
        tb.GaussianNB().fit(G, Y, sample_weight=[1, -1, 1, 1])
    for model in (
        tb.GaussianNB(priors=[2, -1]),
        tb.MultinomialNB(class_prior=[2, -1]),
        tb.NaiveBayes(priors=[2, -1]),
    ):
        with pytest.raises(ValueError, match="non-negative"):
            model.fit(G, Y)


def test_one_character_word():
    assert tb.NaiveBayes().fit(["西瓜好", "西瓜差"], [0, 1]).predict_proba(["好"])[0, 0] > 0.5


@pytest.mark.parametrize("outlier", [10.0**power - 1 for power in range(1, 20)])
@pytest.mark.parametrize("rest", [(0, 2), (-1, 1), (1e9, 1e9 + 2)])
def test_forgetting_an_outlier_is_right_or_refused(rest, outlier):
    model = tb.GaussianNB().fit([[rest[0]], [rest[1]], [outlier], [4], [8]], [0, 0, 0, 1, 1])
    before = model.var_
    try:
        model.forget([[outlier]], [0])
    except ValueError:
        assert outlier > 1e4 or rest[0] > 1e4
        assert (model.var_ == before).all()
    else:
        assert model.var_[0, 0] == pytest.approx(1, rel=1e-4)


@pytest.mark.parametrize("value", [0.0, 5.0, 0.1, -273.15])
def test_forgetting_down_to_a_constant_column(value):
    X = np.column_stack([[1, *G.ravel()], [7.7, value, value, value, value]])
    model = tb.GaussianNB().fit(X, [0, *Y]).forget(X[:1], [0])
    assert model.theta_[:, 1].tolist() == [value, value]
    assert model.predict_proba([[2, 1e5]])[0, 0] == pytest.approx(RIGHT, abs=1e-6)


@given(
    arrays(float, (6, 2), elements=st.floats(-1e150, 1e150)),
    arrays(float, (5, 2), elements=st.floats(allow_nan=False, allow_infinity=False)),
    st.sampled_from(["gaussian", "bernoulli", "multinomial", "complement", "poisson"]),
    st.sampled_from([0, 1]),
)
def test_probabilities_are_finite(X, queries, family, alpha):
    if family != "gaussian":
        X, queries = abs(X), abs(queries)
    posterior = tb.NaiveBayes(family, alpha).fit(X, [0, 0, 1, 1, 1, 2]).predict_proba(queries)
    assert posterior.sum(axis=1) == pytest.approx(1)
