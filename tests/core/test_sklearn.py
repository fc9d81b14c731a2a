import doctest
import pickle
from copy import deepcopy

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from sklearn import naive_bayes
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import tallybayes as tb

RANDOM = np.random.default_rng(0)
X, Y, WEIGHTS = RANDOM.integers(0, 5, (200, 7)), RANDOM.choice(list("abcde"), 200), RANDOM.random(200)
PRIORS = [0.1, 0.2, 0.3, 0.25, 0.15]


@pytest.mark.parametrize("name", [name for name in tb.__all__ if name.endswith(("NB", "NaiveBayes"))])
def test_check_estimator(name):
    results = check_estimator(getattr(tb, name)(), on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 50


@pytest.mark.parametrize("weights", [None, WEIGHTS])
@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("GaussianNB", {"var_smoothing": 0}),
        ("GaussianNB", {"var_smoothing": 1e-9, "priors": PRIORS}),
        ("MultinomialNB", {}),
        ("MultinomialNB", {"alpha": np.linspace(0.1, 2, 7), "fit_prior": False}),
        ("ComplementNB", {"alpha": 0.3}),
        ("ComplementNB", {"norm": True, "class_prior": PRIORS}),
        ("BernoulliNB", {}),
        ("BernoulliNB", {"binarize": 2, "alpha": 0.5, "class_prior": [1, 2, 3, 4, 5]}),
        ("CategoricalNB", {}),
        ("CategoricalNB", {"min_categories": [6, 5, 9, 1, 5, 5, 7], "alpha": 2}),
    ],
)
def test_same_numbers(name, parameters, weights):
    ours = getattr(tb, name)(**parameters).fit(X, Y, weights)
    theirs = getattr(naive_bayes, name)(**parameters).fit(X, Y, weights)
    assert ours.get_params().keys() == theirs.get_params().keys()
    assert ours.classes_.tolist() == theirs.classes_.tolist()
    for attribute in [key for key in vars(theirs) if key.endswith("_") and key != "classes_"]:
        own, expected = getattr(ours, attribute), getattr(theirs, attribute)
        for pair in zip(own, expected, strict=True) if isinstance(expected, list) else [(own, expected)]:
            np.testing.assert_allclose(*pair, atol=1e-8, err_msg=attribute)
    for form in (np.array, scipy.sparse.csc_array):
        for method in ("predict_proba", "predict_log_proba", "predict_joint_log_proba"):
            np.testing.assert_allclose(getattr(ours, method)(form(X)), getattr(theirs, method)(X), atol=1e-7)
    assert ours.predict(X).dtype == theirs.predict(X).dtype
    assert ours.score(X, Y, WEIGHTS) == pytest.approx(theirs.score(X, Y, WEIGHTS))


def test_grid_search_over_var_smoothing():
    grid = {"gaussiannb__var_smoothing": [1e-9, 0.1, 10]}
    scores = [
        GridSearchCV(make_pipeline(StandardScaler(), library.GaussianNB()), grid, scoring="neg_log_loss")
        .fit(X, Y)
        .cv_results_["mean_test_score"]
        for library in (tb, naive_bayes)
    ]
    np.testing.assert_allclose(*scores)


def test_fractions_without_binarize():
    ours, theirs = (library.BernoulliNB(binarize=None).fit(X / 4, Y) for library in (tb, naive_bayes))
    np.testing.assert_allclose(ours.predict_proba(X / 4), theirs.predict_proba(X / 4))


def test_replacements_leave_no_column_out():
    table = pd.DataFrame({"id": range(200), "x": X[:, 0]})
    model = tb.GaussianNB().fit(table, Y)
    assert model.families_ == {"id": "gaussian", "x": "gaussian"}
    assert model.feature_names_in_.tolist() == ["id", "x"]


@pytest.mark.parametrize("kind", [tb.NaiveBayes, tb.GaussianNB])
def test_what_shaps_kernel_explainer_does(kind):
    table = pd.DataFrame(X[:, :2], columns=["a", "b"])
    model = kind().fit(table, Y)
    predict = deepcopy(model.predict_proba)
    predict.__self__.feature_names_in_ = None
    assert (predict(table.to_numpy()) == model.predict_proba(table)).all()
    assert predict.__self__.feature_names_in_ is None
    assert predict.__self__.fit(table, Y).feature_names_in_.tolist() == ["a", "b"]


def test_pickled_model_goes_on_learning(melons):
    model = tb.NaiveBayes().fit(melons[:12], melons["好瓜"][:12])
    model.predict(melons)
    copy = pickle.loads(pickle.dumps(model)).partial_fit(melons[12:], melons["好瓜"][12:])
    assert copy.predict_proba(melons) == pytest.approx(
        tb.NaiveBayes().fit(melons, melons["好瓜"]).predict_proba(melons)
    )
    assert model.class_count_.sum() == 12


def test_docstring_example():
    (example,) = doctest.DocTestFinder().find(tb.NaiveBayes, globs={"NaiveBayes": tb.NaiveBayes})[:1]
    assert doctest.DocTestRunner().run(example) == (0, 4)
