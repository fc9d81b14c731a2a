"""Models fitted in Python, and the files that pandas saves, on the command line."""

import datetime
import io
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

import tallybayes as tb
from tallybayes.core import modelfile

RANDOM = np.random.default_rng(0)
Y = np.arange(60) % 2
FLOATS = RANDOM.normal(size=(60, 3)) + Y[:, None]
WHOLES = RANDOM.integers(3, 9, (60, 3)) + Y[:, None]


def chances(printed):
    return pl.read_csv(io.StringIO(printed))["p_1"].to_numpy()


def saved(X, model=None):
    model = (model or tb.NaiveBayes()).fit(X, Y)
    model.save("model")
    return model.predict_proba(X)[:, 1]


@pytest.mark.parametrize("X", [FLOATS, FLOATS[:, :2], np.tile(WHOLES, 2)], ids=["floats", "two", "wholes"])
@pytest.mark.parametrize(
    "write",
    [pd.DataFrame.to_csv, lambda table, path: table.to_csv(path, index=False), pd.DataFrame.to_parquet],
    ids=["index", "csv", "parquet"],
)
def test_columns_that_pandas_numbered(command, X, write):
    expected = saved(pd.DataFrame(X))
    write(pd.DataFrame(X), "rows")
    assert chances(command("predict", "model", "rows")[0]) == pytest.approx(expected)


def test_a_first_row_that_counts_up_needs_an_answer(command):
    expected = saved(WHOLES)
    pd.DataFrame(WHOLES).to_csv("rows", index=False)
    assert "--header or --no-header" in command("predict", "model", "rows", fails=True)[1]
    assert chances(command("predict", "model", "rows", "--header")[0]) == pytest.approx(expected)
    assert len(chances(command("predict", "model", "rows", "--no-header")[0])) == 61


def test_numbered_header_is_not_learned(command):
    saved(FLOATS)
    pd.DataFrame(FLOATS).assign(**{"3": Y}).to_csv("rows", index=False)
    assert "Learned 60 rows" in command("update", "model", "rows")[1]


def test_spare_columns_beside_those_of_an_array(command):
    expected = saved(FLOATS)
    np.savetxt("labelled", np.c_[FLOATS, Y], delimiter=",")
    out, err = command("predict", "model", "labelled")
    assert chances(out) == pytest.approx(expected)
    assert "taken for the label" in err
    np.savetxt("wide", np.c_[FLOATS, Y, Y], delimiter=",")
    assert "more columns than the 3" in command("predict", "model", "wide", fails=True)[1]
    assert chances(command("predict", "model", "wide", "--keep", "column_5")[0]) == pytest.approx(expected)


@pytest.mark.parametrize("kind", [tb.NaiveBayes, tb.TunedNaiveBayes])
@pytest.mark.parametrize("hold", [pl.DataFrame.clone, pl.DataFrame.to_pandas])
def test_dates_as_categories(command, kind, hold):
    days = pl.DataFrame({"day": [datetime.date(2024, 1, 20 + label) for label in Y.tolist()]})
    expected = saved(hold(days), kind({"day": "categorical"}))
    assert expected[1] > 0.9
    days.write_csv("rows.csv")
    days.to_pandas().to_parquet("rows.parquet")
    for rows in ("rows.csv", "rows.parquet"):
        assert chances(command("predict", "model", rows)[0]) == pytest.approx(expected)


def test_pandas_index_is_not_the_target(command):
    pd.DataFrame({"size": FLOATS[:, 0], "label": Y}).sample(frac=1, random_state=0).to_parquet("rows")
    assert "Target: label" in command("fit", "rows", "-o", "model")[1]
    assert "class of its own" in command("fit", "rows", "-o", "model", "--target", "__index_level_0__")[1]


def test_target_named_by_a_number(command):
    tb.NaiveBayes().fit({"size": FLOATS[:, 0]}, pd.Series(Y, name=0)).save("model")
    assert command("predict", "model", "--value", "size=2", "--labels-only")[0].split() == ["0", "1"]


def test_family_of_a_later_release(command, monkeypatch):
    saved(WHOLES, tb.NaiveBayes("poisson"))
    monkeypatch.delitem(modelfile.STORED_FAMILIES, "poisson")
    assert "lacks the model's family 'poisson'" in command("inspect", Path("model"), fails=True)[1]


def test_columns_that_a_file_cannot_tell_apart(command):
    saved(pd.DataFrame({1: FLOATS[:, 0], "1": FLOATS[:, 1]}))
    assert "would collide" in command("predict", "model", "--value", "1=3", fails=True)[1]
