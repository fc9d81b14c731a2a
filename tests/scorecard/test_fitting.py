"""What tuning makes of raw tables, and the limits that users set."""

import numpy as np
import polars as pl
import pytest
from scorecard.customers import customers, tangled
from sklearn.metrics import log_loss

import tallybayes as tb

TANGLED, TRUTH = tangled(3000)
pytestmark = pytest.mark.filterwarnings("ignore::tallybayes.DataWarning")


def terms_of(model, X):
    return model.explain(X[:1]).terms[1:]


def test_trees_are_added_only_where_they_pay():
    queries, truth = tangled(3000, seed=1)
    models = [tb.TunedNaiveBayes(trees=trees).fit(TANGLED, TRUTH) for trees in ("auto", False)]
    assert ["trees" in terms_of(model, queries) for model in models] == [True, False]
    with_trees, without = (log_loss(truth, model.predict_proba(queries)) for model in models)
    assert with_trees < without - 0.05
    table, y = customers(3000)
    assert "trees" not in terms_of(tb.TunedNaiveBayes().fit(table, y), table)
    assert "trees" in terms_of(tb.TunedNaiveBayes(trees=True).fit(table, y), table)


@pytest.mark.parametrize("most", [0, 1, 9])
def test_max_pairs_counts_trees_too(most):
    card = tb.TunedNaiveBayes(max_pairs=most, trees=True).fit(TANGLED, TRUTH).scorecard()
    n_trees = card.filter(term="trees")["value"].str.split(":").list.first().n_unique()
    assert most // 2 <= n_trees + sum(" & " in term for term in card["term"].unique()) <= most


@pytest.mark.parametrize("trees", [False, True])
@pytest.mark.parametrize("monotone", [{"a": 1}, {"d": -1}, {"a": -1, "b": 1, "c": 1}])
def test_monotone_holds_through_pairs_trees_gaps_and_more_rows(monotone, trees):
    random = np.random.default_rng(0)
    gappy = TANGLED.with_columns(pl.when(pl.Series(random.random(3000) > 0.1)).then("b"))
    model = tb.TunedNaiveBayes(trees=trees, monotone=monotone).fit(
        gappy, TRUTH | (gappy["a"] * gappy["c"] > 1).to_numpy()
    )
    model.partial_fit(gappy[:20], ~TRUTH[:20])
    assert any(" & " in term for term in terms_of(model, gappy))
    rows, steps = np.where(random.random((100, 4)) < 0.15, np.nan, TANGLED[:100]), np.linspace(-4, 4, 401)
    for name, direction in monotone.items():
        queries = pl.DataFrame(rows.repeat(len(steps), 0), TANGLED.columns)
        chances = model.predict_proba(queries.with_columns(**{name: np.tile(steps, 100)}))[:, 1]
        assert (direction * np.diff(chances.reshape(100, -1))).min() > -1e-12


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"monotone": {"tenur": 1}}, "the columns are"),
        ({"monotone": {"contract": 1}}, "has no order"),
        ({"monotone": {"tenure": "up"}}, "1 or -1"),
        ({"trees": "no"}, "True or False"),
        ({"max_bins": 1}, "at least 2"),
    ],
)
def test_bad_parameters(parameters, message):
    with pytest.raises(tb.TallyBayesError, match=message):
        tb.TunedNaiveBayes(**parameters).fit(*customers(50))


def test_monotone_needs_two_classes():
    with pytest.raises(tb.TallyBayesError, match="two classes"):
        tb.TunedNaiveBayes(monotone={"a": 1}).fit(TANGLED, np.arange(3000) % 3)


def test_coarse_bins_are_cut_where_it_matters():
    random = np.random.default_rng(0)
    X = random.uniform(0, 100, (4000, 2))
    y = random.random(4000) < 0.1 + 0.7 * (X[:, 0] > 85) + 0.002 * X[:, 1]
    card = tb.TunedNaiveBayes({1: tb.Binned(3)}, trees=False, max_bins=2).fit(X, y).scorecard()
    low, _ = card.filter(term="x0")["value"]
    assert float(low[2:]) == pytest.approx(85, abs=1)
    assert 2 <= card.filter(term="x1").height <= 3


def test_dates_are_read_through_their_parts_and_a_trend():
    random = np.random.default_rng(0)
    hours = random.integers(3 * 365 * 24, size=9000)
    table = pl.DataFrame({"at": np.datetime64("2021-01-01", "ms") + hours * np.timedelta64(1, "h")})
    moment = table["at"].dt
    seasons = np.c_[moment.weekday() > 5, moment.hour() < 6, moment.month() == 8]
    odds = seasons @ [2, 2, -2] + hours / 9000 - 2
    y = random.random(9000) < 1 / (1 + np.exp(-odds))
    model = tb.TunedNaiveBayes(max_pairs=0).fit(table, y)
    assert {"at (trend)", "at (month)", "at (weekday)", "at (hour)"} <= set(terms_of(model, table))
    assert np.abs(np.diff(model.predict_log_proba(table))[:, 0] - odds).mean() < 0.2


def test_whole_numbers_that_are_codes():
    random = np.random.default_rng(0)
    shop, age = random.integers(400, size=12_000), random.integers(18, 80, 12_000)
    y = random.random(12_000) < 1 / (1 + np.exp(-random.normal(0, 2, 400)[shop] - (age - 50) / 20))
    table = pl.DataFrame({"shop": 1000 + 3 * shop, "age": age})
    model = tb.TunedNaiveBayes().fit(table, y)
    assert model.families_ == {"shop": "categorical", "age": "binned"}
    assert model.predict_proba_one({"shop": 1001, "age": None})[True] == pytest.approx(y.mean(), abs=0.03)


def test_a_pair_of_many_valued_columns():
    random = np.random.default_rng(0)
    team, tool = random.integers(200, size=(2, 600))
    rows = random.integers(600, size=8000)
    X, y = np.c_[team, tool][rows], (random.random(600) < 0.5)[rows]
    model = tb.TunedNaiveBayes("categorical", trees=False).fit(X[:6000], y[:6000])
    assert model.score(X[6000:], y[6000:]) > 0.97
    assert model.scorecard().filter(term="x0 & x1").height <= 600


def test_more_weak_columns_than_rows():
    y = np.arange(1060) % 2
    X = np.random.default_rng(0).normal(0.3 * y[:, None], size=(1060, 500))
    plain, tuned = (
        model.fit(X[:60], y[:60]).score(X[60:], y[60:]) for model in (tb.GaussianNB(), tb.TunedNaiveBayes())
    )
    assert tuned > plain - 0.01


def test_stray_spellings_are_one_category():
    X = [["Paris"]] * 30 + [["paris"]] * 2 + [["Rome"]] * 30
    card = tb.TunedNaiveBayes("categorical").fit(X, [0] * 32 + [1] * 30).scorecard()
    assert card.select("value", "n_0").rows()[1:] == [("Paris", 32), ("Rome", 0)]
