import datetime
import pickle
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse

import tallybayes as tb

ROWS = [
    {"size": 1.5, "count": 3, "colour": "青绿", "ripe": True},
    {"size": None, "count": 1, "colour": "a colour with a long name", "ripe": False},
    {"size": 2.5, "count": None, "colour": None, "ripe": True},
    {"size": 4.0, "count": 7, "colour": "青绿", "ripe": None},
    {"size": 6.5, "count": 2, "colour": "乌黑", "ripe": False},
    {"size": 3.0, "count": 4, "colour": "乌黑", "ripe": False},
]
Y = ["a", "a", "a", "b", "b", "b"]
POLARS, ARROW = pl.DataFrame(ROWS), pa.Table.from_pylist(ROWS)

TABLES = {
    "polars": POLARS,
    "polars chunks": pl.concat([POLARS[:1], POLARS[1:4], POLARS[4:]], rechunk=False),
    "polars categorical": POLARS.cast({"colour": pl.Categorical, "size": pl.Float32, "count": pl.UInt8}),
    "polars lazy": POLARS.lazy(),
    "pandas": pd.DataFrame(ROWS),
    "pandas object": pd.DataFrame(ROWS).astype(object),
    "pandas nullable": pd.DataFrame(ROWS).convert_dtypes(),
    "pandas python strings": pd.DataFrame(ROWS).astype({"colour": "string[python]"}),
    "pandas arrow": pd.DataFrame(ROWS).convert_dtypes(dtype_backend="pyarrow"),
    "pandas category": pd.DataFrame(ROWS).astype({"colour": "category"}),
    "arrow": ARROW,
    "arrow slices": pa.concat_tables([ARROW.slice(0, 0), ARROW.slice(0, 3), ARROW.slice(3)]),
    "arrow dictionary": ARROW.set_column(2, "colour", ARROW["colour"].dictionary_encode()),
    "arrow batch": ARROW.to_batches()[0],
    "dict of columns": POLARS.to_dict(as_series=False),
    "rows": [list(row.values()) for row in ROWS],
    "object array": np.array([list(row.values()) for row in ROWS], object),
}


@pytest.mark.parametrize("form", TABLES)
def test_every_kind_of_table(form):
    reference, model = tb.NaiveBayes().fit(ROWS, Y), tb.NaiveBayes().fit(TABLES[form], Y)
    assert list(model.families_.values()) == ["gaussian", "gaussian", "categorical", "bernoulli"]
    assert model.predict_proba(ROWS) == pytest.approx(reference.predict_proba(ROWS))
    assert reference.predict_proba(TABLES[form]) == pytest.approx(reference.predict_proba(ROWS))


LAYOUTS = [
    np.asfortranarray,
    lambda X: np.repeat(X, 2, axis=1)[:, ::2],
    lambda X: X[::-1].copy()[::-1],
    lambda X: np.broadcast_to(X, X.shape),
    scipy.sparse.csr_array,
    scipy.sparse.coo_matrix,
    scipy.sparse.csc_array,
    pd.DataFrame,
    np.ndarray.tolist,
]


@pytest.mark.parametrize("family", ["gaussian", "categorical", "bernoulli", "poisson"])
@pytest.mark.parametrize("dtype", ["f8", "f4", "i8", "i4", "i2", "i1", "u8", "u4", "u2", "u1"])
def test_every_dtype_and_layout(dtype, family):
    random = np.random.default_rng(0)
    lowest, highest = (0, 200) if dtype[0] == "u" else (0 if family == "poisson" else -100, 100)
    X, y = random.integers(lowest, highest, (150, 5)), random.integers(0, 3, 150)
    families = {0: family, 2: family, 3: family, 1: "ignore", 4: "gaussian"}
    expected = tb.NaiveBayes(families).fit(X.astype(float), y).predict_proba(X.astype(float))
    for layout in LAYOUTS:
        data = layout(X.astype(dtype))
        np.testing.assert_allclose(
            tb.NaiveBayes(families).fit(data, y).predict_proba(data), expected, atol=1e-12
        )


def test_many_distinct_categories():
    values = np.arange(60_000) % 30_000
    for column in (values, values.astype(str), values.astype(str).astype(object)):
        model = tb.CategoricalNB().fit(column[:, None], values % 2)
        assert model.n_categories_.tolist() == [30_000]
        assert (model.predict(column[:, None]) == values % 2).all()


def test_numbers_and_their_spellings_are_one_category():
    model = tb.CategoricalNB().fit([[1], [1.0], [2]], [0, 0, 1])
    assert model.predict_proba([[1], [1.0], ["1"], ["1.0"]])[:, 0] == pytest.approx([9 / 11] * 4)


def test_columns_are_matched_by_name():
    model = tb.NaiveBayes().fit(POLARS, Y)
    shuffled = POLARS.select("ripe", pl.lit(0).alias("extra"), "colour", "count", "size")
    assert (model.predict_proba(shuffled) == model.predict_proba(POLARS)).all()
    assert model.predict_one(pd.DataFrame(ROWS).iloc[0]) == model.predict_one(POLARS[0]) == "a"


def test_target_is_left_out_only_if_it_is_the_same_column():
    table = pd.DataFrame([[1.0, 0], [2.0, 0], [5.0, 1], [7.0, 1]])
    model = tb.NaiveBayes().fit(table, table[1])
    assert model.families_ == {0: "gaussian"}
    assert model.predict(table).tolist() == [0, 0, 1, 1]
    assert len(tb.NaiveBayes().fit(table, table[0] > 3).families_) == 2


@pytest.mark.parametrize(
    ("y", "dtype"),
    [
        (np.int8([0, 0, 0, 1, 1, 1]), np.int8),
        (np.float32([0, 0, 0, 1, 1, 1]), np.float32),
        ([False] * 3 + [True] * 3, bool),
        (Y, "U1"),
        (pd.Series(Y, dtype="category"), object),
        (pl.Series([7, 7, 7, 9, 9, 9]), np.int64),
        (pa.array(Y), object),
        ([datetime.date(2020, 1, 1)] * 3 + [datetime.date(2021, 1, 1)] * 3, object),
    ],
)
def test_labels_come_back_in_their_type(y, dtype, tmp_path):
    tb.NaiveBayes().fit(ROWS, y).save(tmp_path / "model")
    predicted = tb.load(tmp_path / "model").predict(ROWS)
    assert predicted.dtype == dtype
    assert predicted[0] == np.asarray(y)[0]


def test_identifiers_dates_and_text_are_recognised():
    numbers = np.arange(60)
    table = {
        "编号": numbers % 17,
        "PassengerId": numbers,
        "customerID": [f"C-{number}" for number in numbers],
        "Unnamed: 0": numbers,
        "name": [f"Smith{number}, Mr. John Paul" for number in numbers],
        "姓名": [f"王{chr(0x4E00 + number)}明" for number in numbers],
        "born": [datetime.date(2000, 1, 1 + number % 9) for number in numbers],
        "seen": [f"2021-03-{1 + number % 9:02}" for number in numbers],
        "Unnamed: 8": ["ran over", *[None] * 59],
        "salary": numbers * 1000,
        "paid": numbers,
        "store_id": numbers % 3,
        "payment": ["Bank transfer (automatic)", "Mailed check"] * 30,
        "remark": [f"the parcel came {number} days late" for number in numbers],
        "意见": [f"送餐太慢了，等了{number}分钟" for number in numbers],
    }
    used = {
        name: family
        for name, family in tb.NaiveBayes().fit(table, numbers % 2).families_.items()
        if family != "ignore"
    }
    assert used == {
        "salary": "gaussian",
        **dict.fromkeys(["born", "seen"], "date"),
        **dict.fromkeys(["编号", "store_id", "payment"], "categorical"),
        **dict.fromkeys(["remark", "意见"], "text"),
    }


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_large_arrays_are_not_copied(order, dtype):
    X = np.random.default_rng(0).random((600_000, 50), dtype=dtype)
    X, y, model = np.asarray(X, order=order), np.arange(len(X)) % 3, tb.NaiveBayes(n_jobs=2)
    model.fit(X, y).predict_proba(X[:1000])
    tracemalloc.start()
    posterior = model.fit(X, y).predict_proba(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak - posterior.nbytes < 20e6 < X.nbytes / 5


@pytest.mark.parametrize(
    "values", [["ab", "cd", "a\0b"], ["ab", None, 2.5], [-1.0, -2.0, "ab"], [2**70, 1000, 0.5]]
)
def test_equal_values_in_separate_objects(values):
    rows = [[pickle.loads(pickle.dumps(values[row % 3]))] for row in range(600)]
    model = tb.NaiveBayes(tb.Categorical("category")).fit(rows, np.arange(600) % 3)
    assert model.score(rows, np.arange(600) % 3) == 1


def test_ranges_from_pandas_cut(tmp_path):
    table = pd.DataFrame({"size": pd.qcut(np.arange(8.0), 2)})
    model = tb.NaiveBayes().fit(table, pd.cut(np.arange(8.0), [-1, 3, 9]))
    model.save(tmp_path / "model")
    assert tb.load(tmp_path / "model").predict(table[3:5]).tolist() == ["(-1, 3]", "(3, 9]"]


def test_numbered_columns_in_another_order():
    table = pd.DataFrame([[1.0, 9], [2, 8], [5, 1], [7, 2]])
    model = tb.NaiveBayes().fit(table, [0, 0, 1, 1])
    assert (model.predict_proba(table[[1, 0]]) == model.predict_proba(table)).all()


def test_blank_pandas_column_waits_for_its_type():
    model = tb.NaiveBayes().partial_fit(pd.DataFrame({"a": [np.nan] * 2, "b": [1.0, 2]}), [0, 1])
    assert model.partial_fit({"a": ["u", "v"], "b": [1, 2]}, [0, 1]).families_["a"] == "categorical"


def test_unusual_columns_and_labels():
    table = {"tokens": [["x", "y"], ["z"]], "huge": pl.Series([1, 2**100], dtype=pl.Int128)}
    model = tb.NaiveBayes().partial_fit(table, np.int8([0, 1]), [0, 1, 300], np.float32([1, 2]))
    assert model.classes_.tolist() == [0, 1, 300]


def test_a_stream_of_arrow_batches():
    table, y = pa.table({"x": [1.5, 2.5, 7.5, 9.5], "c": list("aabb")}), [0, 0, 1, 1]
    model = tb.NaiveBayes().fit(table.to_reader(max_chunksize=3), y)
    assert (
        model.predict_proba(table.to_reader()) == tb.NaiveBayes().fit(table, y).predict_proba(table)
    ).all()


@pytest.mark.parametrize("gap", ["nan", " ", "", "NA"])
@pytest.mark.parametrize("holder", [list, np.array, pd.Series, pl.Series, pa.array, pd.Categorical])
def test_a_number_family_reads_numbers_held_as_strings(holder, gap):
    numbers, y = np.random.default_rng(0).normal(50, 9, 200).round(2), np.arange(200) % 2
    strings = [gap, *map(str, numbers[1:])]
    numbers[0] = np.nan
    model = tb.GaussianNB().fit({"x": holder(strings)}, y)
    assert (model.theta_ == tb.GaussianNB().fit({"x": numbers}, y).theta_).all()
    with pytest.raises(tb.TallyBayesError, match="row index 200: 'many' is not a number"):
        model.predict({"x": holder([*strings, "many"])})
