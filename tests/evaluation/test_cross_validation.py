"""Cross-validation must give what refitting on each fold gives."""

import gc
import pickle
import subprocess
import sys
import weakref

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from sklearn.base import clone
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline

import tallybayes as tb
from tallybayes.kernels.jit import always_compile

N = 150
RANDOM = np.random.default_rng(0)
Y = RANDOM.integers(0, 3, N)
FOLDS = RANDOM.integers(0, 5, N)
WEIGHTS = RANDOM.choice([0, 0.5, 1, 3], N)
NUMBERS = RANDOM.normal(Y[:, None], 2, (N, 4))
COUNTS = RANDOM.poisson(1 + (Y[:, None] == np.arange(5)), (N, 5))
DOCUMENTS = [" ".join(f"w{word}" for word in RANDOM.zipf(1.5, 8) * 3 + label // 2) for label in Y]
TABLE = pd.DataFrame(
    {
        "size": np.where(RANDOM.random(N) < 0.2, np.nan, NUMBERS[:, 0]),
        # Many of its values occur in one fold only.
        "town": [f"镇{value}" for value in RANDOM.zipf(1.7, N) + Y],
        "flag": NUMBERS[:, 1] > 1,
        "visits": COUNTS[:, 0],
        "review": DOCUMENTS,
    }
)

CASES = {
    "gaussian": (tb.NaiveBayes(ddof=1), NUMBERS),
    "fortran float32": (tb.NaiveBayes(), np.asfortranarray(NUMBERS, np.float32)),
    "number frame": (tb.NaiveBayes(), pd.DataFrame(NUMBERS).add_prefix("x")),
    "wide polars": (tb.NaiveBayes({"id": "ignore"}), pl.DataFrame(np.tile(NUMBERS, 9)).with_row_index("id")),
    "categorical": (tb.NaiveBayes("categorical", alpha=0.5), COUNTS),
    "missing category": (tb.NaiveBayes(tb.Categorical(missing="category")), TABLE[["size"]].round()),
    "bernoulli": (tb.NaiveBayes("bernoulli"), COUNTS),
    "multinomial": (tb.NaiveBayes(), scipy.sparse.csr_matrix(COUNTS)),
    "complement": (tb.NaiveBayes("complement"), COUNTS),
    "poisson": (tb.NaiveBayes("poisson"), COUNTS),
    "binned": (tb.NaiveBayes(tb.Binned(bins=5)), NUMBERS),
    "text": (tb.NaiveBayes(), DOCUMENTS),
    "bernoulli text": (tb.NaiveBayes(tb.Text(model="bernoulli", min_count=2)), DOCUMENTS),
    "mixed": (tb.NaiveBayes({"visits": "poisson"}, priors={0: 0.2, 1: 0.3, 2: 0.5}), TABLE),
    "mixed polars": (tb.NaiveBayes({"size": "binned"}), pl.from_pandas(TABLE)),
    "tuned": (tb.TunedNaiveBayes(), TABLE),
    "tuned text": (tb.TunedNaiveBayes(), DOCUMENTS),
    "GaussianNB": (tb.GaussianNB(var_smoothing=0.01), NUMBERS),
    "MultinomialNB": (tb.MultinomialNB(), COUNTS),
    "BernoulliNB": (tb.BernoulliNB(binarize=1), scipy.sparse.csr_matrix(COUNTS)),
    "CategoricalNB": (tb.CategoricalNB(), COUNTS),
    "ComplementNB": (tb.ComplementNB(norm=True), COUNTS),
}


def refitted(model, X, y, folds, method="predict_proba", **params):
    return cross_val_predict(model, X, y, cv=PredefinedSplit(folds), method=method, params=params)


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
@pytest.mark.parametrize("case", CASES)
def test_equals_cross_val_predict(case, weights):
    model, X = CASES[case]
    found = tb.cross_validate(model, X, Y, FOLDS, sample_weight=weights).probabilities
    np.testing.assert_allclose(found, refitted(model, X, Y, FOLDS, sample_weight=weights), atol=1e-10)


@pytest.mark.parametrize("case", ["binned", "tuned"])
def test_a_plan_from_empty_like_is_kept(case):
    first = clone(CASES[case][0]).fit(NUMBERS[:90], Y[:90]).empty_like()
    found, held_out = tb.cross_validate(first, NUMBERS, Y, FOLDS).probabilities, FOLDS == 2
    model = pickle.loads(pickle.dumps(first)).fit(NUMBERS[~held_out], Y[~held_out])
    np.testing.assert_allclose(found[held_out], model.predict_proba(NUMBERS[held_out]), atol=1e-10)


def test_families_are_guessed_without_the_held_out_rows():
    # Unique without fold 0, and so left out; with it, a column of categories.
    codes = [
        f"c{label}" if fold == 0 else f"u{row}"
        for row, (label, fold) in enumerate(zip(Y, FOLDS, strict=True))
    ]
    codes[int(np.argmax(FOLDS == 1))] = "c0"
    X = pd.DataFrame({"code": codes, "size": NUMBERS[:, 0]})
    assert tb.NaiveBayes().fit(X, Y).families_["code"] == "categorical"
    assert tb.NaiveBayes().fit(X[FOLDS != 0], Y[FOLDS != 0]).families_["code"] == "ignore"
    found = tb.cross_validate(tb.NaiveBayes(), X, Y, FOLDS).probabilities
    np.testing.assert_allclose(found, refitted(tb.NaiveBayes(), X, Y, FOLDS), atol=1e-10)


def test_a_held_out_outlier_leaves_no_trace_in_a_variance():
    X = NUMBERS.copy()
    X[0] = 1e15
    rows = np.flatnonzero(FOLDS[0] == FOLDS)[1:]
    found = tb.cross_validate(tb.GaussianNB(), X, Y, FOLDS).probabilities
    np.testing.assert_allclose(found[rows], refitted(tb.GaussianNB(), X, Y, FOLDS)[rows], atol=1e-12)


@pytest.mark.filterwarnings("ignore:Number of classes in training fold")
@pytest.mark.parametrize("model", [tb.NaiveBayes(), tb.NaiveBayes("binned"), tb.TunedNaiveBayes()])
def test_a_class_of_one_row_is_unknown_to_its_own_fold(model):
    y = np.where(np.arange(N) == 7, -1, Y)
    found = tb.cross_validate(model, NUMBERS, y, FOLDS)
    assert found.classes.tolist() == [-1, 0, 1, 2]
    assert not found.probabilities[FOLDS[7] == FOLDS, 0].any()
    np.testing.assert_allclose(found.probabilities, refitted(model, NUMBERS, y, FOLDS), atol=1e-10)
    assert 7 not in [mistake.row for mistake in found.mistakes]


@pytest.mark.parametrize("kind", [tb.NaiveBayes, tb.TunedNaiveBayes])
def test_priors_and_loss_may_name_a_class_that_a_fold_lacks_but_it_is_never_chosen_there(kind):
    y = np.where(np.arange(N) == 7, 3, Y)
    free_to_choose = {label: {3: 0} for label in range(3)}
    model = kind(priors={0: 0.3, 1: 0.3, 2: 0.3, 3: 0.1}, loss=free_to_choose)
    chosen = tb.cross_validate(model, NUMBERS, y, FOLDS).predictions
    np.testing.assert_array_equal(chosen == 3, FOLDS[7] != FOLDS)


def test_predictions_follow_the_loss_and_the_reject_cost():
    model = tb.NaiveBayes(loss={0: {1: 4, 2: 4}})
    plain = tb.cross_validate(model, NUMBERS, Y, FOLDS).predictions
    np.testing.assert_array_equal(plain, refitted(model, NUMBERS, Y, FOLDS, "predict"))
    held_out = FOLDS == 1
    expected = clone(model).fit(NUMBERS[~held_out], Y[~held_out]).decide(NUMBERS[held_out], reject_cost=0.5)
    found = tb.cross_validate(model, NUMBERS, Y, FOLDS, reject_cost=0.5).predictions
    assert None in expected
    assert found[held_out].tolist() == expected.tolist()


def test_a_count_deals_stratified_folds_by_the_seed():
    def folds(seed):
        return tb.cross_validate(tb.NaiveBayes(), NUMBERS, Y, folds=7, seed=seed).folds

    assert np.ptp(np.bincount(folds(0))) <= 1
    assert all(np.ptp(np.bincount(folds(0)[label == Y], minlength=7)) <= 1 for label in range(3))
    assert folds(0).tolist() == folds(0).tolist() != folds(1).tolist()


def test_more_folds_than_rows_leave_one_out(melons):
    X, y = melons.drop("好瓜"), melons["好瓜"]
    found = tb.cross_validate(tb.NaiveBayes(), melons, y, folds=100)
    assert sorted(found.folds) == list(range(17))
    assert found.classes.tolist() == ["否", "是"]
    np.testing.assert_allclose(found.probabilities, refitted(tb.NaiveBayes(), X, y.to_numpy(), np.arange(17)))


@pytest.mark.parametrize(
    "named",
    [FOLDS * 10 - 20, FOLDS / 4, [f"第{fold}折" for fold in FOLDS], pd.Series(FOLDS), pl.Series(FOLDS)],
)
def test_fold_numbers_may_be_any_values(named):
    np.testing.assert_array_equal(tb.cross_validate(tb.NaiveBayes(), NUMBERS, Y, named).folds, FOLDS)


@pytest.mark.parametrize("layout", [np.ascontiguousarray, pd.DataFrame])
def test_threads_change_no_bit_of_a_large_table(layout):
    y = RANDOM.integers(0, 4, 40_000)
    X = layout(RANDOM.normal(y[:, None], 3, (len(y), 20)))
    one, three = (tb.cross_validate(tb.NaiveBayes(n_jobs=n_jobs), X, y, 3) for n_jobs in (1, 3))
    np.testing.assert_array_equal(one.probabilities, three.probabilities)
    assert (one.auc, one.mistakes) == (three.auc, three.mistakes)
    np.testing.assert_allclose(one.probabilities, refitted(tb.NaiveBayes(), X, y, one.folds), atol=1e-10)


def test_the_model_is_left_as_it_was_and_lends_none_of_its_counts():
    model = tb.NaiveBayes().fit(NUMBERS[:30], Y[:30])
    before = model.predict_proba(NUMBERS)
    found = tb.cross_validate(model, NUMBERS, Y)
    assert found.log_loss == tb.cross_validate(tb.NaiveBayes(), NUMBERS, Y).log_loss
    np.testing.assert_array_equal(model.predict_proba(NUMBERS), before)


@pytest.mark.parametrize("case", ["mixed", "tuned", "tuned text", "multinomial", "bernoulli text"])
def test_mistakes_are_the_most_confident_and_their_steps_sum_to_the_log_odds(case):
    found = tb.cross_validate(*CASES[case], Y, FOLDS)
    wrong = np.flatnonzero(found.predictions != Y)
    worst = wrong[np.argsort(found.probabilities[wrong, Y[wrong]], kind="stable")[:6]]
    assert [mistake.row for mistake in found.mistakes] == worst.tolist()
    for mistake in found.mistakes:
        log_odds = np.log(mistake.predicted_probability / mistake.true_probability)
        assert sum(step.evidence for step in mistake.steps) == pytest.approx(log_odds)


def test_an_evaluation_survives_pickling_without_its_table():
    found = tb.cross_validate(tb.NaiveBayes(), pl.from_pandas(TABLE), Y)
    copy = pickle.loads(pickle.dumps(found))
    assert (copy.to_dict(), copy.mistakes) == (found.to_dict(), found.mistakes)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"folds": 1}, "at least 2 folds"),
        ({"folds": 2.5}, "must be a count"),
        ({"folds": dict(enumerate(FOLDS))}, "must be a count"),
        ({"folds": FOLDS[:9]}, "150 rows, not 9 values"),
        ({"folds": np.zeros(N)}, "at least two folds"),
        ({"folds": np.where(np.arange(N) == 4, np.nan, FOLDS)}, "row index 4: the fold is missing"),
        ({"seed": -1}, "seed must be"),
        ({"sample_weight": np.zeros(N)}, "rows that have weight"),
        ({"loss": {9: {0: 1}}}, "names 9, which is not a class"),
        ({"reject_cost": -1}, "reject cost must be"),
        ({"model": make_pipeline(tb.NaiveBayes())}, "not a Pipeline"),
        ({"model": tb.NaiveBayes(priors={0: 0.5, 9: 0.5})}, "names 9"),
        ({"X": np.where(np.arange(N)[:, None] == 77, np.inf, NUMBERS)}, "row index 77"),
        ({"X": pd.DataFrame({"a": [*range(77), "seven", *range(72)], "b": TABLE["town"]})}, "row index 77"),
        ({"X": [[1.0]], "y": [0]}, "at least two folds"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(tb.TallyBayesError, match=message):
        tb.cross_validate(**{"model": tb.NaiveBayes(), "X": NUMBERS, "y": Y, **arguments})


@pytest.mark.parametrize("call", ["tb.cross_validate(model, X, y)", "tb.evaluate(model, X, y)"])
def test_many_labels_are_not_read_by_interpreted_kernels(call):
    script = (
        "import numpy as np, tallybayes as tb;"
        "X, y = np.arange(1e5)[:, None], np.arange(10**5) % 2; model = tb.NaiveBayes().fit(X[:4], y[:4]);"
        "import sys; sys.setprofile(lambda frame, *_: frame.f_code.co_name == 'peek' and sys.exit(1));" + call
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_a_small_table_is_evaluated_without_the_slow_imports(examples):
    script = (
        "import sys; from tallybayes.cli import main; assert not main(['evaluate', sys.argv[1]]);"
        "assert not {'sklearn', 'numba', 'matplotlib'} & set(sys.modules)"
    )
    finished = subprocess.run(
        [sys.executable, "-c", script, examples / "watermelon.csv"], capture_output=True
    )
    assert finished.returncode == 0, finished.stderr


@pytest.mark.parametrize("families", ["gaussian", "categorical", {1: "ignore", 2: "categorical"}])
def test_long_folds_of_an_array(families):
    random = np.random.default_rng(0)
    X, y, folds = random.integers(0, 5, (6000, 200)), random.integers(0, 3, 6000), np.arange(6000) % 2
    expected = tb.NaiveBayes(families).fit(X[1::2], y[1::2]).predict_proba(X[::2])
    np.testing.assert_allclose(
        tb.cross_validate(tb.NaiveBayes(families), X, y, folds).probabilities[::2], expected
    )


def test_a_result_that_is_dropped_frees_its_memory_at_once():
    X, y = np.random.default_rng(0).normal(size=(60, 2)), np.arange(60) % 2
    always_compile()
    tb.cross_validate(tb.NaiveBayes(), X, y)  # compiling leaves tracebacks, which hold their callers
    gc.disable()
    try:
        probabilities = weakref.ref(tb.cross_validate(tb.NaiveBayes(), X, y).probabilities)
        assert probabilities() is None
    finally:
        gc.enable()
