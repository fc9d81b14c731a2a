"""Folds by splitter, by group and by time, against refitting."""

import datetime
import json
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import metrics
from sklearn import model_selection as selection
from sklearn.base import clone

import tallybayes as tb

N = 120
RANDOM = np.random.default_rng(0)
Y, GROUPS, TIMES = RANDOM.integers(0, 2, N), RANDOM.integers(0, 12, N), RANDOM.integers(0, 30, N)
X = pd.DataFrame({"size": RANDOM.normal(Y, 1), "town": [f"t{at}" for at in RANDOM.integers(0, 4, N) + Y]})
SPLITS = {
    "k-fold": selection.KFold(4, shuffle=True, random_state=0),
    "stratified groups": selection.StratifiedGroupKFold(3),
    "each group": selection.LeaveOneGroupOut(),
    "time series": selection.TimeSeriesSplit(4),
    "sliding, with a gap": selection.TimeSeriesSplit(4, max_train_size=35, test_size=15, gap=7),
    "some never tested": selection.PredefinedSplit(GROUPS % 4 - 1),
    "one split": selection.ShuffleSplit(1, train_size=0.5, test_size=0.2, random_state=0),
    "scattered training": [(np.flatnonzero(RANDOM.random(100) < 0.5), [100 + fold]) for fold in range(8)],
}


def assert_equals_refitting(found, model, splits):
    expected, folds = np.full((N, 2), np.nan), np.full(N, -1)
    for fold, (training, test) in enumerate(splits):
        expected[test] = clone(model).fit(X.iloc[training], Y[training]).predict_proba(X.iloc[test])
        folds[test] = fold
    tested = folds >= 0
    np.testing.assert_allclose(found.probabilities, expected, atol=1e-10)
    assert found.folds.tolist() == folds.tolist()
    assert found.rows == tested.sum()
    assert found.log_loss == pytest.approx(metrics.log_loss(Y[tested], expected[tested]))
    assert [label is None for label in found.predictions] == (~tested).tolist()
    assert tested[[mistake.row for mistake in found.mistakes]].all()
    assert tested[found.suspects()["row"]].all()


@pytest.mark.filterwarnings("ignore:The groups parameter is ignored")
@pytest.mark.parametrize("families", [None, {"size": "binned"}])
@pytest.mark.parametrize("name", SPLITS)
def test_a_splitter_equals_refitting(name, families):
    model, splitter = tb.NaiveBayes(families), SPLITS[name]
    is_listed = isinstance(splitter, list)
    found = tb.cross_validate(model, X, Y, splitter, groups=None if is_listed else GROUPS)
    assert_equals_refitting(found, model, splitter if is_listed else splitter.split(X, Y, GROUPS))


@pytest.mark.parametrize("groups", [GROUPS, [f"g{group}" for group in GROUPS]], ids=["numbers", "text"])
def test_a_group_stays_in_one_fold(groups):
    found = tb.cross_validate(tb.NaiveBayes(), X, Y, 4, groups=groups)
    assert len(set(zip(GROUPS, found.folds, strict=True))) == 12
    assert_equals_refitting(found, tb.NaiveBayes(), selection.PredefinedSplit(found.folds).split())
    assert "4-fold cross-validation by group" in repr(found)


def test_the_groups_of_a_rare_class_are_spread_over_the_folds():
    y = GROUPS < 3
    assert set(tb.cross_validate(tb.NaiveBayes(), X, y, 3, groups=GROUPS).folds[y]) == {0, 1, 2}


DAYS = [datetime.date(2024, 12, 20) + datetime.timedelta(int(day)) for day in TIMES]
SPELLED = [f"{day.day}/{day.month}/{day.year}" for day in DAYS]


@pytest.mark.parametrize("times", [TIMES, DAYS, pl.Series(DAYS), list(map(str, DAYS)), SPELLED], ids=type)
def test_a_fold_is_later_than_all_that_it_learns(times):
    found = tb.cross_validate(tb.NaiveBayes(), X, Y, 4, times=times)
    tests = [np.flatnonzero(found.folds == fold) for fold in range(4)]
    splits = [(np.flatnonzero(TIMES[test].min() > TIMES), test) for test in tests]
    assert [len(training) for training, _ in splits] == np.bincount(found.folds + 1).cumsum()[:-1].tolist()
    assert_equals_refitting(found, tb.NaiveBayes(), splits)
    assert pickle.loads(pickle.dumps(found)).to_dict() == found.to_dict()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"folds": selection.RepeatedKFold(random_state=0)}, "test sets overlap"),
        ({"folds": [(np.arange(60), np.arange(50, N))]}, "rows that it is trained on"),
        ({"folds": [([0, 0, 1], [2])]}, "each once at most"),
        ({"folds": [([0, 1], [N])]}, "row numbers from 0 to 119"),
        ({"folds": [([], [1])]}, "at least two folds"),
        ({"folds": iter([])}, "at least two folds"),
        ({"groups": np.zeros(N)}, "at least two folds"),
        ({"times": np.zeros(N)}, "at least two folds"),
        ({"groups": GROUPS[:5]}, "one group for each of the 120 rows"),
        ({"groups": [None, *GROUPS[1:]]}, "row index 0: the group is missing"),
        ({"times": ["May", "June"] * 60}, "'May' is neither a number nor a date"),
        ({"groups": [1, DAYS[0]] * 60}, "cannot be put in order"),
        ({"groups": GROUPS, "times": TIMES}, "not both"),
    ],
)
def test_bad_folds_are_named(arguments, message):
    with pytest.raises(tb.TallyBayesError, match=message):
        tb.cross_validate(tb.NaiveBayes(), X, Y, **arguments)


@pytest.mark.parametrize("like", [False, True])
@pytest.mark.parametrize(("option", "name"), [("--group", "groups"), ("--time", "times")])
def test_the_command_takes_a_column(command, option, name, like):
    X.assign(day=SPELLED, y=Y).to_csv("all.csv", index=False)
    plan = "--family", "day=ignore"
    if like:
        command("fit", "all.csv", "-o", "m.tally", *plan)
        plan = "--like", "m.tally"
    found = json.loads(command("evaluate", "all.csv", option, "day", "--folds", 3, "--json", *plan)[0])
    values = DAYS
    expected = tb.cross_validate(tb.NaiveBayes(), X, Y, 3, **{name: values})
    assert (found["rows"], found["method"]) == (expected.rows, expected.method)
    if name == "times":
        assert found["log_loss"] == pytest.approx(expected.log_loss)
    assert "but the columns are" in command("evaluate", "all.csv", option, "absent", fails=True)[1]
