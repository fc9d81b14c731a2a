import datetime
import sqlite3
import tomllib
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from export import cases, engines
from packaging.requirements import Requirement

import tallybayes as tb
from tallybayes.export.sql import limits


@pytest.mark.parametrize("name", cases.NAMES)
def test_the_database_agrees_with_the_model(engine, name):
    cases.check_sql(engine, cases.model(name), cases.queries())


def test_every_default_reading_of_a_number(engine):
    cases.check_measured(engine)


def test_a_tuned_bag(engine):
    cases.check_sql(engine, *cases.tuned_bag())


def test_the_tuned_case_has_pairs_and_deep_trees():
    (estimate,) = cases.model("tuned")._scorer().estimates
    assert estimate.layout.pairs
    assert max(map(len, estimate.layout.trees)) > 50


def test_a_bad_cell_gives_null(engine):
    cases.check_bad_cells(engine)


def test_dates_of_every_type_in_any_time_zone(engine):
    if engine.dialect != "sqlite":
        engine.connection.execute("SET TimeZone = 'America/New_York'")
    cases.check_dates(engine)


def test_the_result_can_be_filtered(engine):
    cases.check_filtering(engine)


def numbered(columns):
    return pl.DataFrame(columns).with_row_index("row").cast({"row": pl.Int64})


def test_more_columns_than_sqlite_nests(engine):
    values = np.random.default_rng(0).poisson(2, (20, 1050))
    table = numbered({f"c{at}": column for at, column in enumerate(values.T.astype(np.int16))})
    cases.check_sql(engine, tb.MultinomialNB(alpha=50).fit(table.drop("row"), np.arange(20) % 2), table)


def test_more_classes_than_sqlite_takes_arguments(engine):
    table = numbered({"x": np.random.default_rng(0).normal(size=483)})
    cases.check_sql(engine, tb.GaussianNB().fit(table.drop("row"), np.arange(483) % 161), table)


def test_categories_of_other_types(engine):
    days = [datetime.date(2024, 5, day) for day in (1, 1, 2, 3)]
    table = numbered({"day": days, "key": [2**60, 2**60 + 1, 2**60, None], "code": [1, 2, 2, 1]})
    spelled = table.drop("row").cast({"code": pl.String}).with_columns(none=pl.lit(None, pl.String))
    model = tb.NaiveBayes("categorical").fit(spelled, [0, 1, 1, 1])
    cases.check_sql(engine, model, table.with_columns(none=pl.lit("word")))


@pytest.mark.parametrize("case", cases.RETYPED, ids=lambda case: f"{case[0][0]} as {case[1]}")
def test_categories_in_a_column_of_another_type(engine, case):
    if engine.dialect == "sqlite" and case[0][0] == "A1":
        pytest.skip("SQLite folds only ASCII.")
    cases.check_retyped(engine, *case)


def test_duckdb_imports_a_csv_in_types_of_its_own(tmp_path):
    table = numbered({"yes": ["Yes", "No"] * 5, "price": ["1.50", "2.00"] * 5, "at": ["09:30", "10:00"] * 5})
    model, engine = tb.NaiveBayes("categorical").fit(table.drop("row"), [0, 1] * 5), engines.DuckDB()
    table.write_csv(tmp_path / "t.csv")
    engine.connection.read_csv(str(tmp_path / "t.csv")).create("t")
    assert "VARCHAR" not in [row[1] for row in engine.run("DESCRIBE t")[1]]
    found = np.array(engine.run(model.to_sql("t"))[1])[:, 1:]
    np.testing.assert_allclose(found, model.predict_proba(table), rtol=0, atol=1e-9)


def test_slips_and_doubtful_spellings(engine):
    cities = ["Paris"] * 9 + ["Ｐａｒｉｓ", "A", "A", "a"]
    model = tb.NaiveBayes("categorical").fit({"c": cities}, [0] * 9 + [1, 1, 1, 0])
    cases.check_sql(engine, model, numbered({"c": [*cities[8:], "PARIS", "a ", "Rome"]}))


def test_float_categories_stay_numbers_beside_a_vast_one(engine):
    table = numbered({"code": [1.0, 2.0, 1e20, 1e20, 1.0]})
    cases.check_sql(engine, tb.NaiveBayes("categorical").fit(table.drop("row"), [0, 1, 1, 1, 0]), table)


def test_an_array_has_the_columns_of_a_file_with_no_header(engine):
    values = np.random.default_rng(0).normal(size=(30, 2))
    model = tb.GaussianNB().fit(values, np.arange(30) % 2)
    engine.load("t", pl.DataFrame(values, schema=["column_1", "column_2"]))
    _, rows = engine.run(model.to_sql("t", engine.dialect))
    np.testing.assert_allclose(np.array(rows)[:, 1:], model.predict_proba(values), rtol=0, atol=1e-9)


def test_a_value_next_to_the_mean_does_not_underflow(engine):
    model = tb.GaussianNB().fit(pl.DataFrame({"x": [-1.0, 1, -3, 3]}), [0, 0, 1, 1])
    cases.check_sql(engine, model, numbered({"x": [1e-200, 0.0, 1e3]}))


@pytest.mark.parametrize("encoding", ["UTF-8", "UTF-16"])
def test_sqlite_reads_text_as_a_csv_import_leaves_it(encoding):
    training = pl.DataFrame({"x": [1.0, 2, 4, 7], "on": [True, True, False, True], "c": ["a", "b", "b", "b"]})
    model, engine = tb.NaiveBayes().fit(training, [0, 0, 1, 1]), engines.SQLite()
    engine.connection.execute(f"PRAGMA encoding = '{encoding}'")
    engine.load(
        "t", pl.DataFrame({"x": ["2.5", "", "many"], "on": ["True", "false", ""], "c": ["a", "b", ""]})
    )
    _, rows = engine.run(model.to_sql("t", "sqlite"))
    expected = model.predict_proba([[2.5, True, "a"], [None, False, "b"]])
    np.testing.assert_allclose(np.array(rows[:2])[:, 1:], expected, rtol=0, atol=1e-9)
    assert rows[2] == (None, None, None)


def test_no_sqlglot_is_allowed_that_gives_sqlite_an_offset_with_no_limit():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text("utf-8"))["project"]
    (allowed,) = (
        need.specifier for need in map(Requirement, project["dependencies"]) if need.name == "sqlglot"
    )
    assert "30.8" not in allowed
    query = cases.model("plain").to_sql("t", "sqlite")
    assert query.count("LIMIT") == query.count("OFFSET") > 0


def test_an_absent_column_is_an_error_in_sqlite():
    engine = engines.SQLite()
    engine.load("t", cases.queries().drop("spend"))
    with pytest.raises(sqlite3.OperationalError, match="spend"):
        engine.run(cases.model("plain").to_sql("t", "sqlite"))


@pytest.mark.parametrize(("given", "name"), [("main.t", "t"), (["a.b"], "a.b"), ('t"; DROP', 't"; DROP')])
def test_table_names(given, name):
    engine = engines.DuckDB()
    engine.load(name, cases.queries())
    names, rows = engine.run(cases.model("tied").to_sql(given, "DuckDB"))
    assert (names[0], len(rows)) == ("prediction", cases.queries().height)


def small(classes=("a", "b"), columns=("x",), values=(1.0, 2.0)):
    return tb.NaiveBayes("categorical").fit({name: list(values) for name in columns}, list(classes))


@pytest.mark.parametrize(
    ("model", "arguments", "message"),
    [
        (small(["Yes", "yes"]), ("t", "duckdb"), "'p_Yes' and 'p_yes' would collide"),
        (small(["É", "é"]), ("t", "spark"), "would collide"),
        (small(["好" * 21 + "a", "好" * 21 + "b"]), ("t", "postgres"), "would collide"),
        (small(columns="xX"), ("t", "sqlite"), "'x' and 'X' would collide"),
        (small(), ("t", "sqlite", ["Prediction"]), "Do not keep"),
        (small(columns=["${env:HOME}"]), ("t", "spark"), "as a variable"),
        (small(values=["a\0", "b"]), ("t", "postgres"), "NUL"),
        (small("aab", values=[1, "01", "1"]), ("t", "postgres"), "'x' has a category both"),
        (small(values=[datetime.time(1), datetime.time(2)]), ("t", "duckdb"), "'x' has the category"),
        (small(columns=map(str, range(1700))), ("t", "postgres"), "allows 1,664"),
        (small(), ("t", "oracle"), "Choose from duckdb, sqlite, postgres, spark"),
        (small(), ("", "duckdb"), "empty"),
        (small(), (None, "duckdb"), "must be a name"),
    ],
)
def test_refusals(model, arguments, message):
    with pytest.raises(tb.TallyBayesError, match=message):
        model.to_sql(*arguments)


def test_postgresql_tells_cases_apart(postgresql):
    cases.check_sql(postgresql, small(["Yes", "yes"]), numbered({"x": [1.0, 2.0]}))


@pytest.mark.parametrize(
    ("limit", "remedy"),
    [("MOST_TERMS", "max_pairs"), ("MOST_NUMBERS", "max_pairs"), ("MOST_CATEGORIES", "ONNX")],
)
def test_limits_name_a_remedy(monkeypatch, limit, remedy):
    monkeypatch.setattr(limits, limit, 5)
    with pytest.raises(tb.TallyBayesError, match=f"limit .*{remedy}"):
        cases.model("tuned").to_sql("t", "duckdb")


def test_postgresql_is_not_tempted_to_compile(postgresql):
    postgresql.load("few", cases.queries())
    postgresql.connection.execute("CREATE TABLE many AS SELECT few.* FROM few, generate_series(1, 400)")
    postgresql.connection.execute("ANALYZE many")
    query = cases.model("tuned").to_sql("many", "postgres")
    [([explained],)] = postgresql.run(f"EXPLAIN (FORMAT JSON) {query}")[1]
    assert explained["Plan"]["Total Cost"] < 100_000  # jit_above_cost
    assert explained["Plan"]["Plan Rows"] == pytest.approx(400 * cases.queries().height, rel=0.1)
