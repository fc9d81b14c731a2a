import numpy as np
import pandas as pd
import pytest
import scipy.stats

import tallybayes as tb

X, Y = np.array([[0.0], [2], [4], [6], [8], [10]]), ["a", "a", "b", "b", "c", "c"]
QUERIES = np.linspace(0, 10, 41)[:, None]
LOSS = np.array([[0, 1, 1], [20, 0, 1], [1, 0.5, 0]])


@pytest.mark.parametrize(
    "loss",
    [LOSS, {"b": {"a": 20}, "c": {"b": 0.5}}, pd.DataFrame(LOSS, list("abc"), list("abc")).iloc[::-1, ::-1]],
)
def test_least_risk(loss):
    plain, model = tb.NaiveBayes().fit(X, Y), tb.NaiveBayes(loss=loss).fit(X, Y)
    risks = plain.predict_proba(QUERIES) @ LOSS
    assert model.predict_risk(QUERIES) == pytest.approx(risks)
    assert (model.predict(QUERIES) == model.classes_[risks.argmin(axis=1)]).all()
    assert (plain.decide(QUERIES, loss) == model.predict(QUERIES)).all()
    assert (model.decide(QUERIES, 1 - np.eye(3)) == plain.predict(QUERIES)).all()
    assert (model.predict(QUERIES) != plain.predict(QUERIES)).any()


def test_reject_option():
    model = tb.NaiveBayes().fit(X, Y)
    assert model.decide([[0], [3], [10]], reject_cost=0.1).tolist() == ["a", None, "c"]
    with pytest.raises(ValueError, match="reject cost"):
        model.decide(X, reject_cost=np.nan)


def test_loss_set_after_fitting_is_used_and_saved(tmp_path):
    model = tb.NaiveBayes().fit(X, Y).set_params(loss=LOSS)
    model.save(tmp_path / "model")
    assert tb.load(tmp_path / "model").predict([[2.9]]).tolist() == model.predict([[2.9]]).tolist() == ["b"]


@pytest.mark.parametrize(
    ("priors", "expected"),
    [
        ("uniform", [1 / 3] * 3),
        ([0.5, 0.5, 0], [0.5, 0.5, 0]),
        ({"c": 0.7, "a": 0.1, "b": 0.2}, [0.1, 0.2, 0.7]),
        (pd.Series({"c": 0.7, "a": 0.1, "b": 0.2}), [0.1, 0.2, 0.7]),
    ],
)
def test_given_priors(priors, expected):
    assert tb.NaiveBayes(priors=priors).fit(X[1:], Y[1:]).predict_proba([[np.nan]])[0] == pytest.approx(
        expected
    )


def test_loss_and_priors_outlive_a_class():
    model = tb.NaiveBayes(priors=[0.1, 0.3, 0.6], loss=LOSS).fit(X, Y).forget(X[4:], Y[4:])
    assert model.classes_.tolist() == ["a", "b"]
    assert model.predict_risk([[np.nan]])[0] == pytest.approx([0.75 * 20, 0.25])
    assert model.empty_like().fit(X[:2], Y[:2]).predict(X[:1]).tolist() == ["a"]
    assert model.partial_fit(X[4:], Y[4:]).class_prior_ == pytest.approx([0.1, 0.3, 0.6])


def test_declared_class_waits_for_its_rows():
    model = tb.GaussianNB().partial_fit(X[:4], Y[:4], classes=["a", "b", "c"])
    assert model.predict_proba([[100.0]])[0, 2] == 0


def test_poisson_likelihood():
    counts = np.array([[1], [3], [10], [14]])
    joint = tb.NaiveBayes("poisson", alpha=0).fit(counts, [0, 0, 1, 1]).predict_joint_log_proba([[5]])
    assert joint[0] == pytest.approx(np.log(0.5) + scipy.stats.poisson.logpmf(5, [2, 12]))


def test_missing_as_a_category():
    rows, y = [["x"], ["z"], [None], [None]], [0, 0, 1, 1]
    assert tb.NaiveBayes().fit(rows, y).predict_proba([[None]])[0, 1] == pytest.approx(0.5)
    assert tb.NaiveBayes(tb.Categorical("category")).fit(rows, y).predict_proba([[None]])[
        0, 1
    ] == pytest.approx(0.75)


def test_priors_by_position_never_slide_to_other_classes():
    model = (
        tb.NaiveBayes(priors=[0.2, 0.3, 0.5]).fit(X, Y).forget(X[:2], Y[:2]).partial_fit(X[:2], ["z", "z"])
    )
    with pytest.raises(ValueError, match="number of classes"):
        model.predict(X)


def test_a_loss_changed_in_place_is_heeded():
    loss = {0: {1: 1}}
    model = tb.NaiveBayes("categorical", loss=loss).fit([["a"], ["b"], ["b"]], [0, 1, 1])
    assert model.predict_one(["b"]) == 1
    loss[0][1] = 100
    assert model.predict_one(["b"]) == 0


def test_equal_rows_get_equal_risks_wherever_they_stand():
    model = tb.NaiveBayes().fit(np.random.default_rng(0).normal(size=(200, 3)), np.arange(200) % 50)
    risks = model.predict_risk(np.full((30_001, 3), np.nan), 1 - np.eye(50))
    assert (risks == risks[0]).all()


@pytest.mark.parametrize("cost", [pd.NA, np.ones(2), 10**400])
def test_bad_cost_after_a_good_one(cost):
    model = tb.NaiveBayes().fit(X, Y)
    model.decide(X, {"a": {"b": 2}})
    with pytest.raises(tb.TallyBayesError, match="must hold"):
        model.decide(X, {"a": {"b": cost}})
