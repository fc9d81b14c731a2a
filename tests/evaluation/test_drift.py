"""New rows against a model's own counts, and the warnings of `drift` and `predict`."""

import datetime
import json
import warnings

import numpy as np
import polars as pl
import pytest
from scipy import sparse

import tallybayes as tb

pytestmark = pytest.mark.filterwarnings("error::tallybayes.DataWarning")
MODELS = {
    "default": tb.NaiveBayes(),
    "gaussian": tb.NaiveBayes({"age": "gaussian", "income": "gaussian", "visits": "poisson"}),
    "binned": tb.NaiveBayes({"age": "binned", "income": "binned", "joined": "date"}),
    "tuned": tb.TunedNaiveBayes(),
}


def customers(n, seed, year=2020):
    random = np.random.default_rng(seed)
    y = random.integers(0, 2, n)
    words = (random.zipf(1.3, (n, 12)) + y[:, None]).astype(str)
    shops, days = random.zipf(1.3, n) % 400, random.integers(0, 200, n) + 99 * y
    columns = {
        "age": random.normal(40 + 8 * y, 9),
        "income": pl.Series(random.lognormal(9 + y / 2, 1)).scatter(np.arange(0, n, 10), None),
        "visits": random.poisson(2 + y),
        "town": np.array(["Lyon", "Nice", "Paris"])[random.integers(0, 2, n) + y],
        "shop": [f"s{number}" for number in 2 * shops + (y | (random.random(n) < 0.5))],
        "joined": [datetime.date(year, 1, 1) + datetime.timedelta(day) for day in days.tolist()],
        "notes": [" ".join(row).translate(str.maketrans("0123456789", "aeioustrnl")) for row in words],
    }
    return pl.DataFrame(columns), y


X, Y = customers(1500, 0)
NEW = customers(600, 1, year=2024)[0]


@pytest.fixture(scope="module", params=MODELS)
def model(request):
    return MODELS[request.param].fit(X, Y)


def warned(call, *arguments):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        return call(*arguments), [str(each.message) for each in caught if each.category is tb.DataWarning]


def test_later_rows_of_the_same_kind_have_not_drifted(model):
    table = model.drift(NEW)
    assert table.columns == ["column", "psi", "missing", "unseen"]
    assert table["psi"].is_sorted(descending=True)
    assert table["psi"].max() < 0.25
    assert table.filter(column="income")["missing"].item() == pytest.approx(0.1)
    assert model.drift(X)["psi"].max() < 1e-9
    for n in (1, 8, 40):
        model.drift(NEW.drop("shop").with_columns(shop=X["shop"][:600])[:n])


@pytest.mark.parametrize(("column", "factor"), [("age", 100), ("age", 0.01), ("income", 100)])
def test_a_rescaled_column_comes_first(model, column, factor):
    table, (warning,) = warned(model.drift, NEW.with_columns(pl.col(column) * factor))
    assert table["column"][0] == column
    assert f"{column!r} has shifted" in warning


def test_predict_warns_of_a_gross_shift_and_of_a_blank_column(model):
    model.predict(NEW)
    model.predict(pl.concat([NEW] * 10).sort("age"))
    broken = NEW.with_columns(pl.col("age") * 100, town=None)
    for method in (model.predict, model.predict_proba):
        blank, shifted = sorted(warned(method, broken)[1], reverse=True)
        assert "'town' is blank in every row" in blank
        assert "'age' has shifted" in shifted
    model.predict(pl.concat([NEW[1].with_columns(shop=pl.lit("s3"))] * 20))
    assert warned(model.predict, NEW[:20].with_columns(pl.col("age") * 100))[1]
    # One town's customers are a shift, but no fault in the data.
    model.predict(NEW.filter(town="Nice"))
    assert "'town' has shifted" in warned(model.drift, NEW.filter(town="Nice"))[1][0]
    (unseen,) = warned(model.predict, NEW[:1].with_columns(town=pl.lit("Rome"), shop=pl.lit("s3")))[1]
    assert "100% of column 'town' holds values never seen in training, such as 'Rome'" in unseen


def test_another_language_is_unseen(model):
    table, (warning,) = warned(model.drift, NEW.with_columns(notes=pl.lit("这位顾客很满意")))
    assert table.row(0)[::3] == ("notes", 1)
    assert "nothing seen in training" in warning


def test_psi_is_the_textbooks():
    old, new = np.array([500, 300, 150, 50]), np.array([80, 90, 20, 10])
    values = np.array(["a", "b", "c", None])
    model = tb.NaiveBayes().fit({"v": values.repeat(old)}, np.arange(1000) % 2)
    p, q = old / 1000, new / 200
    expected = "v", pytest.approx(((q - p) * np.log(q / p)).sum()), 0.05, 0
    assert model.drift({"v": values.repeat(new)}).row(0) == expected
    assert model.drift({"v": values}, sample_weight=new).row(0) == expected


@pytest.mark.parametrize("family", [None, "kernel", "gaussian", tb.Binned(100)])
def test_the_psi_of_a_number_is_over_deciles(family):
    random = np.random.default_rng(0)
    old, new = random.normal(0, 1, 20_000), random.normal(0.3, 1.1, 20_000)
    shares = np.bincount(np.quantile(old, np.arange(1, 10) / 10).searchsorted(new)) / len(new)
    found = tb.NaiveBayes(family).fit(old[:, None], old > 0.5).drift(new[:, None])
    assert found["psi"].item() == pytest.approx(((shares - 0.1) * np.log(shares / 0.1)).sum(), rel=0.15)


def test_a_bell_curve_that_changes_its_shape_alone_has_drifted():
    random = np.random.default_rng(0)
    model = tb.NaiveBayes().fit({"v": random.normal(0, 1, 2000)}, np.arange(2000) % 2)
    assert model.families_ == {"v": "gaussian"}
    two_humps = random.choice([-1, 1], 500) + random.normal(0, 0.1, 500)
    assert "'v' has shifted" in warned(model.drift, {"v": two_humps})[1][0]


def test_numbers_beyond_the_training_range_have_bins_of_their_own():
    columns = [
        np.arange(100.0),
        np.full(100, 7.0),
        np.zeros(100),
        np.full(100, np.nan),
        np.arange(100) * 1e306,
    ]
    X = np.column_stack(columns)
    model = tb.NaiveBayes("kernel").fit(X, np.arange(100) % 2)
    assert model.drift(X)["psi"].max() == 0
    table, found = warned(model.drift, X + np.array([200, -1, 1, 0, 0]))
    assert set(table.filter(pl.col("psi") > 5)["column"]) == {"x0", "x1", "x2"}
    assert "'> 99.5' makes up 100.0% of it, against 0.0% in training" in "".join(found)


def test_a_misspelt_category_is_the_category():
    model = tb.NaiveBayes().fit({"town": ["Paris"] * 60 + ["paris"] + ["Lyon"] * 39}, np.arange(100) % 2)
    assert model.drift({"town": ["paris"] * 61 + ["Lyon"] * 39})["psi"].item() == 0


@pytest.mark.parametrize("family", [None, "gaussian", "binned"])
def test_noise_in_few_rows_of_many_columns_is_no_warning(family):
    rows = np.random.default_rng(0).standard_t(5, (150, 500))
    model = tb.NaiveBayes(family).fit(rows[:110], np.arange(110) % 3)
    assert (model.drift(rows[110:])["psi"] > 0.25).sum() > 20
    rows[:, 7] *= 100
    table, found = warned(model.drift, rows[110:])
    assert (table["column"][0], len(found)) == ("x7", 1)


def test_a_change_of_time_zone_is_drift():
    times = np.datetime64("2024-01-01T09").astype(int) + np.arange(400) // 8 * 24 + np.arange(400) % 8
    model = tb.NaiveBayes("date").fit({"at": times.astype("M8[h]")}, np.arange(400) % 2)
    assert model.drift({"at": (times + 24 * 500).astype("M8[h]")})["psi"].item() == 0
    assert "'at' has shifted" in warned(model.drift, {"at": (times + 8).astype("M8[h]")})[1][0]


def test_rare_categories():
    random, y = np.random.default_rng(0), np.arange(3000) % 2
    old, new = ({"code": random.integers(0, 2500, n)} for n in (3000, 1000))
    model = tb.NaiveBayes("categorical").fit(old, y)
    assert model.drift(new)["unseen"].item() == pytest.approx(1 - np.isin(new["code"], old["code"]).mean())
    assert warned(model.drift, {"code": new["code"] + 1500})[1]
    assert warned(model.drift, {"code": old["code"][:1].repeat(200)})[1]


@pytest.mark.parametrize("kind", [tb.MultinomialNB, tb.BernoulliNB])
def test_sparse_counts(kind):
    counts = np.random.default_rng(0).poisson(0.1, (1000, 30))
    model = kind().fit(sparse.csr_array(counts[:600]), np.arange(600) % 2)
    counts[:, 4] += 1
    table, found = warned(model.drift, sparse.csr_array(counts[600:]))
    assert (table["column"][0], len(found)) == ("x4", 1)
    model.predict(counts)  # as scikit-learn's, in silence


def test_the_commands(command, tmp_path):
    X.with_columns(y=Y).write_csv("old.csv")
    broken = NEW.with_columns(pl.col("age") * 100, town=None)
    for name, table in (("a", broken[:200]), ("b", broken[200:]), ("same", NEW), ("empty", NEW[:0])):
        table.write_csv(f"{name}.csv")
    command("fit", "old.csv", "--target", "y", "-o", "m.tally")
    out, err = command("drift", "m.tally", "same.csv")
    assert "No column has drifted" in out
    assert "warning" not in err + command("predict", "m.tally", "same.csv")[1]
    for name in ("drift", "predict"):
        err = command(name, "m.tally", "a.csv", "b.csv")[1]
        assert "'age' has shifted" in err
        assert "'town' is blank" in err
    options = "--json", "-o", "table.csv", "--report", "drift.html", "--lang", "zh"
    found = json.loads(command("drift", "m.tally", "a.csv", "b.csv", *options)[0])
    expected = warned(tb.load("m.tally").drift, broken)[0]
    assert found["columns"] == [pytest.approx(row) for row in expected.to_dicts()]
    assert pl.read_csv("table.csv")["column"].equals(expected["column"])
    assert "全部缺失" in (tmp_path / "drift.html").read_text(encoding="utf-8")
    assert "no rows" in command("drift", "m.tally", "empty.csv", fails=True)[1]
    command("drift", "m.tally", "a.csv", "-o", "old.csv", fails=True)


def test_users_text_stays_text_in_the_report(tmp_path):
    model = tb.NaiveBayes().fit({"<b>": ["<i>", "<u>"] * 20}, [0, 1] * 20)
    warned(lambda: model.drift({"<b>": ["<i>", "<s>"] * 20}, report=tmp_path / "drift.html"))
    page = (tmp_path / "drift.html").read_text(encoding="utf-8")
    assert [tag for tag in "bius" if f"<{tag}>" in page or f"&lt;{tag}&gt;" not in page] == []
