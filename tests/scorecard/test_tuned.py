import json

import numpy as np
import polars as pl
import pytest
import scipy.sparse
from sklearn.metrics import log_loss

import tallybayes as tb
from tallybayes.core import sample


def make_table(n_rows, seed=0):
    """The label follows an exclusive or of two columns, a bell-shaped one and a word."""
    random = np.random.default_rng(seed)
    left, right, size = (
        random.normal(size=n_rows),
        random.choice(["甲", "乙"], n_rows),
        random.normal(size=n_rows),
    )
    word = random.choice(["tasty", "bland", "fine"], n_rows)
    odds = 4 * ((left > 0) != (right == "甲")) - 2 + size + 1.5 * (word == "tasty") - 1.5 * (word == "bland")
    table = pl.DataFrame(
        {
            "left": left,
            "right": right,
            "size": np.where(random.random(n_rows) < 0.1, np.nan, size),
            "review": [f"the meal was {one} on day {random.integers(30)}" for one in word],
        }
    )
    return table, np.where(random.random(n_rows) < 1 / (1 + np.exp(-odds)), "yes", "no")


TABLE, Y = make_table(1500)
QUERIES, TRUTH = make_table(3000, seed=1)


@pytest.fixture(scope="module")
def model():
    return tb.TunedNaiveBayes().fit(TABLE, Y)


def test_beats_the_plain_model_and_is_calibrated(model):
    assert model.families_ == {"left": "binned", "right": "categorical", "size": "binned", "review": "text"}
    assert model.score(QUERIES, TRUTH) > tb.NaiveBayes().fit(TABLE, Y).score(QUERIES, TRUTH) + 0.1
    confidence = model.predict_proba(QUERIES).max(axis=1).mean()
    assert confidence == pytest.approx(model.score(QUERIES, TRUTH), abs=0.04)


def test_order_threads_and_weights_change_nothing():
    random = np.random.default_rng(0)
    weights = random.integers(0, 3, len(Y))
    rows = random.permutation(np.repeat(np.arange(len(Y)), weights))
    weighted = tb.TunedNaiveBayes(n_jobs=1).fit(TABLE, Y, weights)
    repeated = tb.TunedNaiveBayes(n_jobs=3).fit(TABLE[rows], Y[rows])
    np.testing.assert_allclose(weighted.predict_proba(QUERIES), repeated.predict_proba(QUERIES), atol=1e-12)


@pytest.mark.parametrize("weight", [1e-3, 50])
def test_scale_of_the_weights_does_not_matter(model, weight):
    weighted = tb.TunedNaiveBayes().fit(TABLE, Y, np.full(len(Y), weight))
    assert np.abs(weighted.predict_proba(QUERIES) - model.predict_proba(QUERIES)).mean() < 0.02


def test_aggregated_counts_are_believed():
    rows = [[a, b] for a in "xy" for b in "xy"]
    model = tb.TunedNaiveBayes().fit(rows, [a == b for a, b in rows], [250] * 4)
    assert model.predict_proba(rows).max(axis=1).min() > 0.95


def test_copies_constants_and_identifiers_get_no_weight(model):
    def padded(table):
        copies = {f"copy {number}": pl.col("size") for number in range(5)}
        return table.with_columns(**copies, same=1.0, empty=None, code=pl.int_range(pl.len()).cast(pl.String))

    wide = tb.TunedNaiveBayes({"code": "categorical"}).fit(padded(TABLE), Y)
    assert {name for name, family in wide.families_.items() if family != "ignore"} == set(TABLE.columns)
    loss = log_loss(TRUTH, model.predict_proba(QUERIES))
    assert log_loss(TRUTH, wide.predict_proba(padded(QUERIES))) == pytest.approx(loss, abs=0.015)


def test_noisy_copies_are_not_counted_twice(model):
    def padded(table):
        random = np.random.default_rng(len(table))
        return table.with_columns(
            **{f"c{at}": pl.col("size") + random.normal(0, 0.01, len(table)) for at in range(5)}
        )

    wide = tb.TunedNaiveBayes().fit(padded(TABLE), Y)
    losses = (
        log_loss(TRUTH, wide.predict_proba(padded(QUERIES))),
        log_loss(TRUTH, model.predict_proba(QUERIES)),
    )
    assert losses[0] < losses[1] + 0.03


def test_counts_merge_forget_and_save(model, tmp_path):
    expected = model.predict_proba(QUERIES)
    shard = model.empty_like().fit(TABLE[:700], Y[:700])
    shard.save(tmp_path / "shard")
    whole = model.empty_like().partial_fit(TABLE[700:], Y[700:]).merge(tb.load(tmp_path / "shard"))
    np.testing.assert_allclose(whole.predict_proba(QUERIES), expected, atol=1e-9)
    whole.partial_fit(QUERIES[:1], ["new"])
    assert whole.predict_proba(QUERIES).shape[1] == 3
    np.testing.assert_allclose(whole.forget(QUERIES[:1], ["new"]).predict_proba(QUERIES), expected, atol=1e-9)
    with pytest.raises(tb.TallyBayesError, match="empty_like"):
        whole.merge(tb.TunedNaiveBayes().fit(QUERIES[:200], TRUTH[:200]))


def test_every_term_is_readable(model):
    explanation = model.explain(QUERIES[:20])
    np.testing.assert_allclose(
        explanation.contributions.sum(axis=1), model.predict_joint_log_proba(QUERIES[:20])
    )
    assert explanation.terms[:5] == ["prior", *TABLE.columns]
    assert all(reason.split("=")[0] in TABLE.columns for reasons in explanation.top(3) for reason in reasons)
    assert any("left=" in reason for reasons in explanation.top(1) for reason in reasons)
    for row, expected in zip(
        QUERIES[:20].iter_rows(named=True), model.predict_proba(QUERIES[:20]), strict=True
    ):
        assert list(model.predict_proba_one(row).values()) == expected.tolist()


def test_no_pairs():
    model = tb.TunedNaiveBayes(max_pairs=0).fit(TABLE, Y)
    assert set(model.explain(QUERIES[:1]).terms) <= {"prior", *TABLE.columns}


def test_sample_does_not_depend_on_order_or_batches(monkeypatch, command):
    monkeypatch.setattr(sample, "MOST_ROWS", 1000)
    table, y = make_table(9000)
    table, order = table.with_columns(pl.col("size").fill_nan(None), y=y), np.argsort(y)
    table[order[:4000]].write_parquet("first.parquet")
    table[order[4000:]].write_parquet("second.parquet")
    command("fit", "first.parquet", "second.parquet", "--tune", "-o", "model")
    loaded, library = tb.load("model"), tb.TunedNaiveBayes().fit(table, table["y"])
    assert (type(loaded), loaded.class_count_.sum()) == (tb.TunedNaiveBayes, 9000)
    np.testing.assert_allclose(loaded.predict_proba(QUERIES), library.predict_proba(QUERIES), atol=1e-12)
    terms = json.loads(command("inspect", "model", "--json")[0])["terms"]
    assert {term["name"] for term in terms} >= {"right & left", "size", "review"}


def test_given_priors_shift_the_odds(model):
    shifted = tb.TunedNaiveBayes(priors={"no": 0.9, "yes": 0.1}).fit(TABLE, Y)
    odds = [np.diff(one.predict_log_proba(QUERIES[:5]) - one.class_log_prior_) for one in (model, shifted)]
    np.testing.assert_allclose(*odds)


def test_category_with_many_levels():
    random = np.random.default_rng(0)
    codes = random.integers(0, 1500, 30_000)
    y = (random.random(1500) < 0.5)[codes]
    assert tb.TunedNaiveBayes("categorical").fit(codes[:, None], y).score(codes[:, None], y) > 0.99


def test_wide_sparse_matrix():
    X = scipy.sparse.random(600, 3000, density=0.01, format="lil", rng=0)
    y = np.arange(600) % 3
    X[np.arange(600), y] = 2
    model = tb.TunedNaiveBayes().fit(X[:500], y[:500])
    assert model.score(X[500:], y[500:]) > 0.95
    assert model.explain(X[500:501]).top(1)[0][0].startswith("x2=")


def test_text_alone_follows_corrections():
    model = tb.TunedNaiveBayes().fit(TABLE["review"].to_list(), Y)
    assert model.predict_one("tasty") == "yes"
    before = model.predict_proba_one("awful")["no"]
    assert model.partial_fit(["awful"], ["no"]).predict_proba_one("awful")["no"] > before


RANDOM = np.random.default_rng(0)


@pytest.mark.parametrize(
    ("X", "y"),
    [
        (RANDOM.normal(size=(60, 2000)), np.arange(60) % 2),
        (RANDOM.normal(size=(500, 4)), np.arange(500) % 100),
        (RANDOM.normal(size=(30, 2)), [0] * 29 + [1]),
        (RANDOM.normal(size=(30, 2)) * 1e300, np.arange(30) % 2),
        (np.full((30, 2), np.nan), np.arange(30) % 2),
        ([[1.0]], ["only"]),
        (["西瓜好", "西瓜差"], [0, 1]),
        (["", ""], [0, 1]),
    ],
)
def test_awkward_data(X, y):
    model = tb.TunedNaiveBayes().fit(X, y)
    assert model.predict_proba(X).sum(axis=1) == pytest.approx(1)
    assert "Decision" in str(model.explain(X[:1]))
    assert len(model.explain(X).top()) == len(y)


def test_watermelon(melons):
    assert tb.TunedNaiveBayes().fit(melons, melons["好瓜"]).score(melons, melons["好瓜"]) > 0.7


def test_binned_family():
    X, y = np.arange(12.0)[:, None], [0] * 3 + [1] * 6 + [0] * 3
    model = tb.NaiveBayes(tb.Binned(4)).fit(X, y)
    assert model.predict_proba([[-9], [4], [np.nan], [99]])[:, 0] == pytest.approx([0.8, 0.2, 0.5, 0.8])
    assert "4 in (2.5, 5.5]" in str(model.explain([[4]]))
    with pytest.raises(tb.TallyBayesError, match="infinite"):
        model.predict([[np.inf]])


def test_rare_and_missing_categories_are_explained():
    values = [*["a"] * 60, *["b"] * 60, *[None] * 30, *(f"once {number}" for number in range(30))]
    y = [0] * 60 + [1] * 60 + [0] * 30 + [1] * 30
    model = tb.TunedNaiveBayes("categorical").fit([[value] for value in values], y)
    text = str(model.explain([["a"], ["new"], [None]]))
    assert all(shown in text for shown in ("new (never seen)", "(missing)"))
    assert model.predict([["new"], [None]]).tolist() == [1, 0]


def test_wide_counts_with_few_zeros():
    random, y = np.random.default_rng(0), np.arange(600) % 2
    X = scipy.sparse.csr_matrix(random.poisson((random.random((2, 300)) * 4 + 8)[y]))
    assert tb.TunedNaiveBayes().fit(X[:200], y[:200]).score(X[200:], y[200:]) > 0.9


def test_first_batch_of_one_class():
    model = tb.TunedNaiveBayes().partial_fit(TABLE[:20], ["no"] * 20)
    with pytest.raises(tb.TallyBayesError, match="tuned on the one class"):
        model.partial_fit(TABLE, Y)


@pytest.mark.parametrize("seed", [np.random.RandomState(0), np.random.default_rng(0)])
def test_seed_from_a_generator(seed, tmp_path):
    model = tb.TunedNaiveBayes(random_state=seed).fit(TABLE[:200], Y[:200])
    model.save(tmp_path / "model")
    assert (tb.load(tmp_path / "model").predict(TABLE) == model.predict(TABLE)).all()


def test_numbers_of_which_only_categories_are_kept():
    codes = np.arange(90) % 3
    X = np.c_[codes, np.zeros(90)]
    assert tb.TunedNaiveBayes(families="categorical").fit(X, codes).score(X, codes) == 1
