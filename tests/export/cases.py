"""Models, and awkward rows to score with them, that every export must agree with."""

import datetime
import functools

import numpy as np
import polars as pl
import pytest

import tallybayes as tb

CITY, NOTE, AGE = "城 市", 'it\'s "a" `note`; --', "select"
CITIES = [
    "北京",
    "上海",
    "O'Hare",
    "back\\slash\\",
    "${env:HOME}",
    "'); DROP TABLE t; --",
    "a\nb",
    "%s {0} ?",
    "上海 ",
]
CLASSES = ["好", 'it\'s "bad"', "so so"]


def people(n_rows, seed):
    """A table with gaps in every column, whose classes hang on pairs of columns too."""
    random = np.random.default_rng(seed)
    city, grade = random.integers(len(CITIES), size=n_rows), random.integers(4, size=n_rows)
    age, spend = random.normal(40, 10, n_rows), random.lognormal(3, 1, n_rows).round(1)
    member = random.random(n_rows) < 0.4
    label = ((age > 40) ^ (city % 2 == 0)) + ((spend > 20) & member).astype(int)
    label = np.where(random.random(n_rows) < 0.1, grade % 3, label)
    table = pl.DataFrame(
        {
            CITY: np.array(CITIES)[city],
            NOTE: np.array(["x", "X", ""])[(label + random.integers(2, size=n_rows)) % 3],
            AGE: age,
            "spend": spend,
            "member": member,
            "grade": grade,
            "dose": grade / 10,
            "visits": random.poisson(1 + label),
            "calls": random.poisson(3 - label),
            "flat": np.ones(n_rows),
        }
    )
    gaps = {name: pl.Series(random.random(n_rows) > 0.08) for name in table.columns}
    table = table.select(pl.when(gaps[name]).then(pl.col(name)).alias(name) for name in table.columns)
    return table, np.array(CLASSES)[label]


@functools.cache
def queries():
    """New rows, numbered, and then some with unseen, missing and extreme values."""
    table = people(300, seed=1)[0]
    (binned,) = (family for family, _ in model("families")._fitted().plan.groups if family.name == "binned")
    odd = [
        {},
        {CITY: "深圳", NOTE: "new", "grade": 99, "dose": 0.25},
        {CITY: "", NOTE: "", AGE: float("nan"), "dose": float("nan")},
        {AGE: 1e4, "visits": 5000},
        {AGE: -1e200, "flat": 1e300},
        {AGE: 1e-300, "spend": 5e-324},
        *({"spend": cut} for cut in binned.cuts[0]),
    ]
    return (
        pl.concat([table, pl.DataFrame(odd, schema=table.schema)])
        .with_row_index("row")
        .cast({"row": pl.Int64})
    )


_FAMILIES = {
    CITY: tb.Categorical(missing="category"),
    NOTE: "categorical",
    AGE: "gaussian",
    "spend": tb.Binned(8),
    "grade": "categorical",
    "dose": "categorical",
    "visits": "poisson",
    "calls": tb.Bernoulli(binarize=2),
}
_LOSS = {CLASSES[0]: {CLASSES[1]: 9, CLASSES[2]: 4}}
_DAYS = [datetime.date(2024, 1, day) for day in (1, 2, 3)]


def _only(**families):
    return dict.fromkeys(people(1, 0)[0].columns, "ignore") | families


# Each is a model, and what to call the three classes.
_MODELS = {
    "plain": (tb.NaiveBayes(), CLASSES),
    "families": (tb.NaiveBayes(_FAMILIES, loss=_LOSS), CLASSES),
    "bags": (
        tb.NaiveBayes(_only(visits="multinomial", calls="multinomial", member="categorical")),
        [3, -1, 2**40],
    ),
    "complement": (tb.NaiveBayes(_only(visits="complement", calls="complement")), [True, False, True]),
    "unsmoothed": (tb.NaiveBayes(alpha=0, priors=[0, 0.4, 0.6]), [1.0, 2.0, 3.0]),
    "tied": (tb.NaiveBayes(_only(flat="gaussian"), priors="uniform"), _DAYS),
    "one class": (tb.NaiveBayes(), ["only"] * 3),
    "tuned": (tb.TunedNaiveBayes({"grade": "categorical"}, loss=_LOSS, max_pairs=24, trees=True), CLASSES),
}
NAMES = list(_MODELS)


@functools.cache
def model(name):
    estimator, classes = _MODELS[name]
    table, labels = people(1500, seed=0)
    return estimator.fit(table, [classes[CLASSES.index(label)] for label in labels])


@functools.cache
def tuned_bag():
    """A bag wide enough to be tuned as words, and rows with a gap and with a column that was never used."""
    y = np.arange(400) % 3
    X = np.random.default_rng(0).poisson(0.05 + 0.1 * (np.arange(210) % 3 == y[:, None])).astype(float)
    rows, X[:, 5] = X[:40].copy(), 0
    rows[:9, 5], rows[:20, 6], rows[39] = 1, np.nan, 0
    names = [f"word {at}" for at in range(210)]
    fitted = tb.TunedNaiveBayes("multinomial").fit(pl.DataFrame(X, names, orient="row"), y)
    assert fitted._fitted().plan.groups[0].family.name == "tuned text"
    return fitted, pl.DataFrame(rows, names, orient="row").with_columns(row=pl.int_range(40))


def check_sql(engine, fitted, table):
    """Run a model's query on an engine, and compare with the model itself."""
    engine.load("顾客 'a'", table)
    names, rows = engine.run(fitted.to_sql("顾客 'a'", engine.dialect, keep=["row"]))
    spelled = [f"{label:g}" if isinstance(label, float) else label for label in fitted.classes_.tolist()]
    assert names == ["row", "prediction", *(f"p_{label}" for label in spelled)]
    if engine.dialect == "postgres":  # it stores a short row wherever there is room
        rows.sort()
    assert [row[0] for row in rows] == table["row"].to_list()
    found = np.array([row[2:] for row in rows], float)
    np.testing.assert_allclose(found, fitted.predict_proba(table), rtol=0, atol=1e-9)
    expected = fitted.predict(table).tolist()
    if engine.dialect == "sqlite":  # it has neither dates nor booleans
        expected = [
            {datetime.date: str, bool: int}.get(type(label), type(label))(label) for label in expected
        ]
    assert [(type(row[1]), row[1]) for row in rows] == [(type(label), label) for label in expected]


@functools.cache
def dated():
    """A model in which every part of a date counts, and rows from long before to long after its own."""
    random = np.random.default_rng(0)
    seconds = random.integers(-(10**8), 10**8, 8000)
    when = pl.Series("when", seconds * 1000).cast(pl.Datetime("ms")).dt
    signs = when.weekday() > 5, when.month() > 9, when.day() < 9, when.hour() < 9, when.year() > 1970
    fitted = tb.NaiveBayes("date").fit({"when": when.replace_time_zone(None)}, np.sum(signs, axis=0) > 1)
    assert len(fitted._scorer().estimates[0].shape.binning.binnings) == 5
    moments = pl.Series([None, *(random.integers(-2 * 10**9, 5 * 10**9, 99) * 1000 + 250).tolist()])
    return fitted, pl.DataFrame({"row": range(100), "when": moments.cast(pl.Datetime("ms"))})


def check_dates(engine):
    fitted, table = dated()
    when = pl.col("when").dt
    texts = (
        when.to_string("%Y-%m-%dT%H:%M:%S+08:00"),
        when.to_string("%Y/%m/%d %H:%M:%S"),
        when.to_string("%H:%M:%S"),
    )
    zoned = when.replace_time_zone("UTC").dt.convert_time_zone("Asia/Tokyo")
    for column in (pl.col("when"), when.date(), zoned, when.to_string("%Y年%m月%d日"), *texts):
        check_sql(engine, fitted, table.with_columns(column))
    engine.load("odd", pl.DataFrame({"when": ["03/05/2024", "soon"]}))
    assert engine.run(fitted.to_sql("odd", engine.dialect))[1] == [(None, None, None)] * 2


@functools.cache
def measured():
    """A default model of every way to read a number, and new rows: as they are, and in single precision."""
    random = np.random.default_rng(0)
    y = random.integers(2, size=1300)
    amounts = random.lognormal(y).round(2).astype(str)
    is_ticked = pl.Series(random.random(len(y)) < 0.2 + y / 2)
    table = pl.DataFrame(
        {
            "bell": random.normal(y),
            "skewed": random.lognormal(y, 2),
            "few": random.binomial(3, 0.3 + y / 3) / 10,
            "code": 2 * random.integers(20, size=len(y)) + (y ^ (random.random(len(y)) < 0.2)),
            "spelled": np.where(
                random.random(len(y)) < 0.1, random.choice(["", "NA", "null"], len(y)), amounts
            ),
            "day": (np.datetime64("2024-01-01") + 7 * random.integers(50, size=len(y)) + 3 * y).astype(str),
        }
    ).with_columns(tick=pl.when(is_ticked).then(pl.lit("t")), one=pl.when(is_ticked.shuffle(0)).then(1.0))
    fitted = tb.NaiveBayes().fit(table[100:], y[100:])
    assert list(fitted.families_.values()) == [
        *("gaussian", "kernel", "categorical", "categorical", "kernel", "date", "categorical", "categorical")
    ]
    rows = pl.concat([table[:99], table.clear(1)]).with_columns(row=pl.int_range(100))
    return fitted, rows, rows.cast({pl.Float64: pl.Float32}).cast({"code": pl.Float32})


def check_measured(engine):
    fitted, *tables = measured()
    for table in tables:
        check_sql(engine, fitted, table)


# What a model learned, and the same categories as a column of some type holds them.
RETYPED = [
    (["Yes", "No"], "BOOLEAN", ["'true'", "'false'"], [True, False]),
    (["ab", "cd"], "CHAR(8)", ["'ab'", "'cd'"], ["ab      ", "cd      "]),
    (["ab      ", "cd      "], "CHAR(8)", ["'ab'", "'cd'"], ["ab", "cd"]),
    ([0.1, 1 / 3], "REAL", ["0.1", "0.3333333333333333"], np.float32([0.1, 1 / 3])),
    (np.float32([0.1, 0.7]), "DECIMAL(5,2)", ["0.1", "0.7"], [0.1, 0.7]),
    (["01234", "1.0"], "INT", ["1234", "1"], [1234, 1]),
    (["1.50", "2"], "DECIMAL(5,2)", ["1.5", "2"], [1.5, 2]),
    ([2**60, 2**60 + 1], "DECIMAL(20,0)", [2**60, 2**60 + 1], [2**60, 2**60 + 1]),
    (["2024/3/5", "2024/3/6"], "DATE", ["'2024-03-05'", "'2024-03-06'"], ["2024-03-05", "2024-03-06"]),
    (_DAYS[:2], "TIMESTAMP", ["'2024-01-01'", "'2024-01-02'"], _DAYS[:2]),
    (["Paris", "New York"], "VARCHAR(20)", ["' PARIS'", "'new\xa0york'"], [" PARIS", "new\xa0york"]),
    (["A1", "Évry"], "VARCHAR(20)", ["'Ａ１'", "'ÉVRY'"], ["Ａ１", "ÉVRY"]),
]


def check_retyped(engine, known, column_type, literals, as_read):
    fitted = tb.NaiveBayes("categorical").fit({"c": list(known) * 10}, [0, 1] * 10)
    assert fitted.predict_proba({"c": as_read})[:, 0] == pytest.approx([11 / 12, 1 / 12])
    column_type = column_type if engine.dialect != "sqlite" or "'" not in str(literals[0]) else "TEXT"
    rows = " UNION ALL ".join(
        f"SELECT {row} AS n, CAST({literal} AS {column_type}) AS c" for row, literal in enumerate(literals)
    )
    query = fitted.to_sql("retyped", engine.dialect, keep=["n"])
    found = sorted(engine.run(f"WITH retyped AS ({rows}) SELECT * FROM ({query}) AS scored")[1])
    assert [row[2] for row in found] == pytest.approx([11 / 12, 1 / 12])


def check_bad_cells(engine):
    """A row that tallybayes would refuse gets NULL, and the others are scored."""
    odd = [{AGE: float("inf")}, {"spend": float("-inf")}, {"visits": -1}, {"visits": 1}]
    engine.load("odd", pl.DataFrame(odd, schema=queries().schema))
    _, rows = engine.run(model("families").to_sql("odd", engine.dialect))
    assert [set(row) for row in rows[:3]] == [{None}] * 3
    assert None not in rows[3]


def check_filtering(engine):
    """Planners copy a step's expressions into a WHERE; through a tree's levels that would never end."""
    fitted, table = model("tuned"), queries()
    engine.load("step_1", table)
    query = fitted.to_sql("step_1", engine.dialect)
    _, rows = engine.run(f"SELECT COUNT(*) FROM ({query}) AS scored WHERE prediction = 'so so'")
    assert rows[0][0] == (fitted.predict(table) == "so so").sum()
