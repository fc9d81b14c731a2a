"""One rule says when two values are the same category or class."""

import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import tallybayes as tb

Y = ["a", "b"] * 10
DAYS = [dt.date(2024, 3, 5), dt.date(2024, 3, 6)]
KEYS = [Decimal(123456789012345678), Decimal(123456789012345679)]
LONG_KEYS = [key * 100 + 1 for key in KEYS]


def trained_on(values, family="categorical"):
    return tb.NaiveBayes(family).fit({"c": list(values) * 10}, Y)


def chances(model, value):
    """P(a), by every way of looking a value up."""
    columns = [
        [value],
        [value] * 200,
        pa.array([value] * 200),
        pl.Series([value] * 200),
        pd.Series([value] * 200),
    ]
    found = [model.predict_proba({"c": column})[-1, 0] for column in columns]
    return [*found, model.predict_proba_one({"c": value})["a"]]


@pytest.mark.parametrize(
    ("known", "given"),
    [
        *((["Paris", "Rome"], given) for given in ("paris", "PARIS ", "Ｐａｒｉｓ", "\xa0Paris", b"Paris")),
        (["New York", "York"], "new\u3000 york"),
        (["Straße", "Weg"], "STRASSE"),
        (["true", "false"], True),
        (["No", "Yes"], False),
        ([True, False], "TRUE"),
        (["01234", "5"], 1234),
        (["01234", "5"], "1234"),
        (["1.0", "2.0"], 1),
        ([1, 2], "１"),
        (["0.10", "0.2"], 0.1),
        ([0.1, 0.2], np.float32(0.1)),
        ([1 / 3, 0.2], np.float32(1 / 3)),
        (np.float32([0.1, 0.2]), 0.1),
        (DAYS, "2024-03-05"),
        (DAYS, "2024年3月5日"),
        (["2024/3/5", "2024/3/6"], dt.datetime(2024, 3, 5)),
        (KEYS, KEYS[0]),
        (KEYS, str(KEYS[0])),
        (LONG_KEYS[::-1], LONG_KEYS[1]),
    ],
)
def test_another_spelling_is_the_same_category(known, given):
    assert chances(trained_on(known), given) == pytest.approx([11 / 12] * 6)


@pytest.mark.parametrize(
    ("known", "given"),
    [
        (["Paris", "Rome"], "ＰＡＲＩＳ\xa0"),
        (["true", "false"], True),
        (["01234", "5"], 1234),
        (["1.0", "2.0"], 1),
        ([0.1, 0.2], np.float32(0.1)),
        (DAYS, "2024-03-05"),
        (KEYS, KEYS[0]),
    ],
)
def test_so_it_is_under_the_default_families(known, given):
    assert chances(trained_on(known, None), given) == pytest.approx([11 / 12] * 6)


@pytest.mark.filterwarnings("ignore::tallybayes.DataWarning")
@pytest.mark.parametrize(
    ("known", "given"),
    [
        (["Paris", "PARIS"], "paris"),
        (["01", "001"], 1),
        (["3.1", "4"], "3.10"),
        (["Yes", "No"], 1),
        (["Yes", "No"], "Y"),
        ([2**60, 5], 2**60 + 1),
        (KEYS, float(KEYS[0])),
        ([0.1, 0.2], 0.1001),
        ([dt.datetime(2024, 3, 5, 1, 0, 0, 5), DAYS[1]], dt.datetime(2024, 3, 5, 1)),
    ],
)
def test_a_match_that_would_be_a_guess_is_none(known, given):
    assert chances(trained_on(known), given) == pytest.approx([1 / 2] * 6)


def test_a_few_slips_count_as_the_common_spelling_however_the_rows_arrive():
    cities = np.array(["paris", "PARIS ", "Ｒｏｍｅ", *["Paris"] * 20, *["Rome"] * 20])[:, None]
    y = np.random.default_rng(0).integers(0, 2, len(cities))
    clean = np.array(["Paris", "Paris", "Rome", *cities[3:, 0]])[:, None]
    expected = tb.CategoricalNB().fit(clean, y).predict_joint_log_proba(clean)
    chunked = tb.CategoricalNB().partial_fit(cities[:3], y[:3]).partial_fit(cities[3:], y[3:])
    undone = (
        tb.CategoricalNB()
        .fit([*cities, *[["paris"]] * 30], [*y, *[0] * 30])
        .forget([["paris"]] * 30, [0] * 30)
    )
    for model in (tb.CategoricalNB().fit(cities[::-1], y[::-1]), chunked, undone):
        assert model.categories_[0].tolist() == ["Paris", "Rome"]
        np.testing.assert_allclose(model.predict_joint_log_proba(cities), expected)


@pytest.mark.parametrize(
    "values", [["A"] * 30 + ["a"], ["AA"] * 30 + ["Aa"], ["MW", "mW"] * 9, ["3.1"] * 30 + ["3.10"]]
)
def test_codes_that_differ_stay_apart(values):
    model = tb.CategoricalNB().fit({"c": values}, np.arange(len(values)) % 2)
    assert model.n_categories_.tolist() == [2]


def test_spellings_can_be_kept_apart():
    rows, y = {"c": ["Paris"] * 30 + ["paris"] * 5}, [0] * 30 + [1] * 5
    assert tb.NaiveBayes(tb.Categorical(spellings="keep")).fit(rows, y).predict_one({"c": "paris"}) == 1
    assert tb.NaiveBayes("categorical").fit(rows, y).predict_one({"c": "paris"}) == 0


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ([1, 2], ["1", "2"]),
        (["true", "false"], [True, False]),
        ([0.1, 0.2], np.float32([0.1, 0.2])),
        (DAYS, map(str, DAYS)),
    ],
)
def test_shards_of_different_types_add_up(first, second):
    second = list(second)
    model = trained_on(first).merge(trained_on(second))
    assert chances(model, first[0]) == chances(model, second[0]) == pytest.approx([21 / 22] * 6)
    model.forget({"c": first * 10}, Y).forget({"c": first * 5}, Y[:10])
    assert chances(model, first[0]) == pytest.approx([6 / 7] * 6)


@pytest.mark.parametrize(
    ("classes", "given"),
    [([2, 10], ["2", "10"]), (["0", "1"], [0.0, 1.0]), ([False, True], ["false", "true"])],
)
def test_labels_of_another_type(classes, given):
    X = [["x"], ["y"], ["y"]]
    model, y = tb.NaiveBayes("categorical").fit(X[:2], classes), [*given, given[1]]
    assert model.score(X, y) == tb.evaluate(model, X, y).accuracy == 1
    model.partial_fit(X, y).merge(model.empty_like().fit(X, y)).forget(X, y)
    assert (model.classes_.tolist(), model.class_count_.tolist()) == (classes, [2, 3])
    assert model.predict(X[:2]).tolist() == classes


def test_labels_in_another_case_are_scored_and_strange_ones_are_warned_of():
    X = [["x"], ["y"]]
    model = tb.NaiveBayes().fit(X, ["Spam", "Ham"])
    assert model.score(X, ["spam", "HAM "]) == 1
    with pytest.warns(tb.DataWarning, match="None of the labels"):
        assert model.score(X, [0, 1]) == 0
    with pytest.warns(tb.DataWarning, match="'spam' differs from 'Spam'"):
        model.partial_fit(X, ["spam", "Ham"])


def test_the_summary_names_a_slip(command, tmp_path):
    rows = ["Paris,a"] * 20 + ["Rome,b"] * 20 + ["paris,a", "ROME,b"]
    (tmp_path / "t.csv").write_text("\n".join(["city,label", *rows]))
    assert "2 values; 'ROME' counts as 'Rome', and 1 more" in "".join(
        command("fit", "t.csv", "-o", "m.tally")
    )


def test_columns_keep_their_own_way_with_spellings():
    cities = ["Paris"] * 30 + ["paris", "Rome"]
    families = {"a": tb.Categorical(spellings="keep"), "b": tb.Categorical()}
    model = tb.NaiveBayes(families).fit({"a": cities, "b": cities}, [0] * 30 + [1, 1])
    assert model.predict_proba_one({"a": "paris", "b": None})[1] > 0.5
    assert model.predict_proba_one({"a": None, "b": "paris"})[1] < 0.5
