"""What a column is taken for follows from all of its values, in any order and through any door."""

import pickle
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest

import tallybayes as tb

pytestmark = pytest.mark.filterwarnings("ignore::tallybayes.DataWarning")


def families(columns, y, **parameters):
    noise = np.random.default_rng(0).normal(size=len(y))
    return tb.NaiveBayes(**parameters).fit({**columns, "noise": noise}, y).families_


@pytest.mark.parametrize("name", ["No", "S.No", "番号"])
@pytest.mark.parametrize("n_rows", [12, 214, 30_000])
def test_a_row_number_is_known_by_its_values(name, n_rows):
    y = np.arange(n_rows) * 2 // n_rows
    assert families({name: np.arange(1, n_rows + 1)}, y)[name] == "ignore"


def test_a_row_number_stays_out_of_a_split_an_array_and_strings():
    numbers = np.random.default_rng(0).permutation(3000)[:1000] + 10_000
    y = numbers > 11_500
    assert families({"n": numbers}, y)["n"] == families({"n": numbers.astype(str)}, y)["n"] == "ignore"
    array = np.column_stack([numbers, numbers % 7 / 3])
    assert tb.NaiveBayes().fit(array, y).families_[0] == "ignore"


def test_whole_measurements_are_kept_though_none_repeats():
    random = np.random.default_rng(0)
    columns = {"salary": random.choice(10**6, 300, replace=False), "age": random.integers(18, 90, 300)}
    assert "ignore" not in families(columns, np.arange(300) % 2).values()
    assert (
        tb.NaiveBayes().fit(np.arange(40)[:, None], np.arange(40) > 19).score([[3], [35]], [False, True]) == 1
    )


@pytest.mark.parametrize("name", ["store_id", "id", "客户编号"])
@pytest.mark.parametrize("spell", [int, "S{}".format])
def test_a_column_whose_values_recur_is_kept_whatever_its_name(name, spell):
    stores = np.arange(180).repeat(550)
    assert families({name: list(map(spell, stores.tolist()))}, stores % 2)[name] == "categorical"


def test_payees_are_read_by_their_words():
    random = np.random.default_rng(0)
    y = random.integers(0, 3, 3000)
    shops = np.array([["PETROX", "FUELUP"], ["GROCO", "FRESHWAY"], ["CINEMAX", "BOWLO"]])[y, y.cumsum() % 2]
    X = pd.DataFrame({"payee": [f"CARD PAYMENT {shop} {random.integers(9999)}" for shop in shops]})
    assert tb.NaiveBayes().fit(X[:2000], y[:2000]).score(X[2000:], y[2000:]) > 0.95


def test_short_phrases_that_never_repeat_are_text():
    phrases = ["See you", "Who are you", "Good night", "What is this", "Bye for now", "Where am I"]
    assert families({"utterance": phrases}, [0, 1] * 3)["utterance"] == "text"


@pytest.mark.parametrize("container", [pd.DataFrame, lambda columns: np.column_stack(list(columns.values()))])
def test_numbers_held_as_strings_are_numbers(container):
    random = np.random.default_rng(0)
    y = random.integers(0, 2, 400)
    numbers = {"amount": np.round(random.normal(50 + 5 * y, 4), 2), "age": np.rint(random.normal(40 + y, 9))}
    strings = container({name: np.array([f"{x:g}" for x in column]) for name, column in numbers.items()})
    expected = tb.NaiveBayes().fit(numbers, y).predict_proba(numbers)
    assert tb.NaiveBayes().fit(strings, y).predict_proba(strings) == pytest.approx(expected)


def test_codes_with_leading_zeros_stay_categories():
    codes = [f"{code:05}" for code in np.arange(600) % 40]
    assert families({"postcode": codes}, np.arange(600) % 2)["postcode"] == "categorical"


@pytest.mark.parametrize("tick", ["t", True, 1, -1])
def test_a_tick_or_nothing_is_evidence(tick):
    X, y = {"milk": [tick, None] * 20, "bread": [None, None, tick, tick] * 10}, [0, 1] * 20
    assert tb.NaiveBayes().fit(X, y).score(X, y) == 1


@pytest.mark.parametrize("ticks", [["t"] * 20, ["Yes"] * 18 + ["yes", "Yes "], [1] * 20])
def test_a_tick_is_known_however_it_is_spelled_and_however_late_its_blanks_come(ticks):
    X, y, model = [{"milk": tick} for tick in ticks + [None] * 20], [0] * 20 + [1] * 20, tb.NaiveBayes()
    for row, label in zip(X, y, strict=True):
        model.partial_fit([row], [label])
    assert model.predict_proba(X)[np.arange(40), y] == pytest.approx(21 / 22)


@pytest.mark.parametrize("n_rows", [300, 12_000])
@pytest.mark.parametrize("stray", ["unknown", "0000-00-00", "待定"])
def test_a_word_among_dates_is_a_missing_date(n_rows, stray):
    days = np.datetime64("1990-01-01") + np.arange(n_rows)
    X, y = {"day": [stray, *days[1:].astype(str).tolist()]}, np.is_busday(days)
    assert tb.NaiveBayes().fit(X, y).score(X, y) > 0.99


@pytest.mark.parametrize("spell", [int, str])
def test_many_codes_in_digits_are_categories(spell):
    labels = np.random.default_rng(0).integers(0, 2, 6000)
    codes = list(map(spell, range(100_000, 106_000))) * 5
    assert families({"product": codes}, np.tile(labels, 5))["product"] == "categorical"


def test_long_keys_of_either_sign_are_told_apart():
    X, y = {"key": [-(10**17), -(10**17) - 1] * 10}, [0, 1] * 10
    assert tb.NaiveBayes().fit(X, y).predict_proba(X)[0, 0] == pytest.approx(11 / 12)


def test_dates_are_read_and_ambiguous_ones_are_left_out_with_the_reason():
    days, y = np.datetime64("2024-01-01") + np.arange(60) % 12, np.arange(60) % 2
    swappable = [f"{day.day:02}/{day.month:02}/{day.year}" for day in days.tolist()]
    with pytest.warns(tb.DataWarning, match="'either'.*day or the month"):
        found = families({"day": days, "iso": days.astype(str), "either": swappable}, y)
    assert [found[name] for name in ("day", "iso", "either")] == ["date", "date", "ignore"]


def test_leaving_out_by_values_warns_and_keeps_no_value(tmp_path):
    X = {"ticket": [f"secret-{row:04}" for row in range(50)], "size": np.arange(50) % 3}
    with pytest.warns(tb.DataWarning, match="'ticket'.*unique"):
        model = tb.NaiveBayes().fit(X, np.arange(50) % 2)
    model.save(tmp_path / "model")
    assert b"secret" not in (tmp_path / "model").read_bytes() + pickle.dumps(model)
    with warnings.catch_warnings(action="error"):
        tb.NaiveBayes({"ticket": "ignore"}).fit(X, np.arange(50) % 2)
        tb.NaiveBayes().fit({"id": X["ticket"], "size": X["size"]}, np.arange(50) % 2)


def products(n_rows, name="product"):
    random = np.random.default_rng(0)
    codes = random.integers(0, 3000, n_rows)
    return pl.DataFrame(
        {name: [f"P{code}" for code in codes], "noise": random.normal(size=n_rows)}
    ), codes % 2


@pytest.mark.parametrize("name", ["product", "product_id"])
def test_a_small_first_batch_loses_no_column(name, tmp_path):
    X, y = products(20_032, name)
    tb.NaiveBayes().partial_fit(X[:32], y[:32]).save(tmp_path / "model")
    model = tb.load(tmp_path / "model")
    assert model.families_[name] == "ignore"
    model.partial_fit(X[32:], y[32:])
    assert model.predict_proba(X) == pytest.approx(tb.NaiveBayes().fit(X, y).predict_proba(X))


def test_a_stream_of_small_batches_and_merged_shards_lose_no_column():
    X, y = products(4000)
    expected, streamed = tb.NaiveBayes().fit(X, y).predict_proba(X), tb.NaiveBayes()
    shards = []
    for start in range(0, len(y), 50):
        streamed.partial_fit(X[start : start + 50], y[start : start + 50])
        shards.append(tb.NaiveBayes().partial_fit(X[start : start + 50], y[start : start + 50]))
    for shard in shards[1:]:
        if shard.families_ == shards[0].families_ or shard.families_["product"] == "ignore":
            shards[0].merge(shard)
    assert streamed.predict_proba(X) == pytest.approx(expected)
    assert shards[0].families_["product"] == "categorical"


def test_a_late_column_is_binned_by_its_first_values():
    model = tb.NaiveBayes(numbers=tb.Binned(2)).partial_fit({"c": ["a", "a"], "x": [None, None]}, [0, 1])
    model.partial_fit({"c": ["a"] * 4, "x": [0.5, 1.5, 7.5, 8.5]}, [0, 0, 1, 1])
    assert model.predict_proba_one({"c": "a", "x": 2.0})[0] == pytest.approx(3 / 4)


def test_a_streamed_identifier_stays_out_and_is_at_last_let_go(monkeypatch):
    monkeypatch.setattr("tallybayes.core.waiting.MOST_WAITING", 500)
    model = tb.NaiveBayes()
    for start in range(0, 1000, 100):
        rows = np.arange(start, start + 100)
        model.partial_fit({"n": rows, "key": [f"secret{row}" for row in rows], "x": rows % 3}, rows > 500)
    assert model.families_ == {"n": "ignore", "key": "ignore", "x": "categorical"}
    assert b"secret" not in pickle.dumps(model)


def test_forgetting_leaves_no_waiting_value():
    X, y = products(40)
    model = tb.NaiveBayes().partial_fit(X, y).forget(X[:1], y[:1])
    assert X["product"][0].encode() not in pickle.dumps(model)


def test_rows_of_no_weight_have_no_say():
    X, y = {"key": [f"k{row}" for row in range(40)] + ["k0"] * 40, "x": np.arange(80) / 7}, np.arange(80) % 2
    assert tb.NaiveBayes().fit(X, y, np.arange(80) < 40).families_["key"] == "ignore"


def test_cross_validation_plans_each_fold_from_its_own_rows():
    keys = [f"k{row % 70}" for row in range(80)]  # nearly unique in some folds and not in others
    X, y = pl.DataFrame({"key": keys, "x": np.arange(80) / 7}), np.arange(80) % 2
    evaluation, plans = tb.cross_validate(tb.NaiveBayes(), X, y, 4), set()
    for fold in range(4):
        held = evaluation.folds == fold
        model = tb.NaiveBayes().fit(X.filter(~held), y[~held])
        plans.add(model.families_["key"])
        assert evaluation.probabilities[held] == pytest.approx(model.predict_proba(X.filter(held)))
    assert plans == {"ignore", "categorical"}
