import importlib.util
import json

import numpy as np
import onnx
import polars as pl
import pytest
from export import cases

import tallybayes as tb


def session_of(content):
    onnxruntime = pytest.importorskip("onnxruntime")
    onnx.checker.check_model(content, full_check=True)
    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 4, 1
    return onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])


def run(session, table):
    feed = {}
    for given in session.get_inputs():
        column = table[given.name]
        typed = column.fill_null("") if given.type == "tensor(string)" else column.cast(pl.Float64)
        feed[given.name] = typed.to_numpy()[:, None]
    return session.run(["label", "probabilities"], feed)


@pytest.mark.parametrize("name", cases.NAMES)
def test_the_runtime_agrees_with_the_model(name):
    model, table = cases.model(name), cases.queries()
    session = session_of(model.to_onnx())
    labels, probabilities = run(session, table)
    np.testing.assert_allclose(probabilities, model.predict_proba(table), rtol=0, atol=1e-9)
    expected = model.predict(table).tolist()
    assert list(map(str, labels.tolist())) == list(map(str, expected))
    assert labels.dtype.kind == model.classes_.dtype.kind.replace("U", "O")
    classes = json.loads(session.get_modelmeta().custom_metadata_map["classes"])
    assert list(map(str, classes)) == list(map(str, model.classes_.tolist()))
    assert run(session, table.head(0))[1].shape == (0, len(classes))


def test_every_default_reading_of_a_number():
    model, *tables = cases.measured()
    session = session_of(model.to_onnx())
    for table in tables:
        found = run(session, table.with_columns(pl.col("day").str.to_date().dt.epoch("s")))[1]
        np.testing.assert_allclose(found, model.predict_proba(table), rtol=0, atol=1e-9)


def test_a_default_model_of_an_array_takes_one_float32_matrix():
    X = cases.measured()[1].select("row", "bell", "skewed", "few", "code", "one").to_numpy()
    model = tb.NaiveBayes().fit(np.repeat(X, 3, axis=0), np.repeat(X[:, 2] > 1, 3))
    assert {"kernel", "categorical"} <= set(model.families_.values())
    _, probabilities = session_of(model.to_onnx()).run(None, {"X": X.astype(np.float32)})
    np.testing.assert_allclose(probabilities, model.predict_proba(X), rtol=0, atol=1e-6)


def test_an_ignored_column_keeps_its_place_in_the_matrix():
    X = np.array([[7, 0.5], [8, 1.5], [9, 4.0], [5, 6.5]], object)
    model = tb.NaiveBayes({0: "ignore"}).fit(X, [0, 0, 1, 1])
    assert session_of(model.to_onnx()).run(None, {"X": X.astype(np.float32)})[0].tolist() == [0, 0, 1, 1]


def test_dates_are_fed_as_seconds():
    model, table = cases.dated()
    session, milliseconds = session_of(model.to_onnx()), table.cast({"when": pl.Float64})
    found = run(session, milliseconds.with_columns(pl.col("when") / 1000))[1]
    np.testing.assert_allclose(found, model.predict_proba(table), rtol=0, atol=1e-9)
    with pytest.raises(Exception, match="outside the range"):
        run(session, milliseconds)
    with pytest.raises(tb.TallyBayesError, match="float64"):
        model.to_onnx(dtype="float32")


@pytest.mark.parametrize(
    "kind",
    [tb.GaussianNB, tb.MultinomialNB, tb.BernoulliNB, tb.CategoricalNB, tb.ComplementNB, tb.NaiveBayes],
)
def test_an_array_model_takes_one_float32_matrix(kind):
    y = np.arange(200) % 5
    X = np.random.default_rng(0).poisson(1 + y[:, None] / 9, (200, 70))
    model = kind().fit(X, y)
    labels, probabilities = session_of(model.to_onnx()).run(None, {"X": X.astype(np.float32)})
    assert (labels.dtype, probabilities.dtype) == (np.int64, np.float32)
    np.testing.assert_allclose(probabilities, model.predict_proba(X), rtol=0, atol=1e-6)
    assert (labels == model.predict(X)).all()


@pytest.mark.parametrize(("asked", "dtype"), [(None, np.float64), ("float32", np.float32), (np.float32,) * 2])
def test_values_at_the_cuts_fall_as_in_the_model(asked, dtype):
    X = np.random.default_rng(0).normal(size=(600, 3))
    model = tb.TunedNaiveBayes(max_pairs=6).fit(X, X[:, 0] * X[:, 1] + X[:, 2] > 0)
    cuts = np.concatenate(model._scorer().estimates[0].grid.binnings)
    rows = np.repeat(np.concatenate([cuts, np.nextafter(cuts, np.inf)])[:, None], 3, axis=1).astype(dtype)
    _, probabilities = session_of(model.to_onnx(asked)).run(None, {"X": rows})
    np.testing.assert_allclose(probabilities, model.predict_proba(rows), rtol=0, atol=1e-6)


def test_a_tuned_bag():
    model, table = cases.tuned_bag()
    _, probabilities = run(session_of(model.to_onnx()), table)
    np.testing.assert_allclose(probabilities, model.predict_proba(table), rtol=0, atol=1e-9)


def test_categories_that_float32_would_change():
    model = tb.CategoricalNB().fit(np.array([[0.1], [0.2]]), [0, 1])
    assert session_of(model.to_onnx()).run(None, {"X": np.array([[0.2]])})[0] == [1]
    assert session_of(model.to_onnx("float32")).run(None, {"X": np.float32([[0.2]])})[0] == [1]
    with pytest.raises(tb.TallyBayesError, match=r"column_1.*float64"):
        tb.CategoricalNB().fit(np.array([[2**24 + 1], [5]]), [0, 1]).to_onnx("float32")
    with pytest.raises(tb.TallyBayesError, match="dtype must be"):
        model.to_onnx("int8")


@pytest.mark.parametrize("cell", [{cases.AGE: float("inf")}, {"spend": float("-inf")}, {"visits": -1}])
def test_a_bad_cell_is_an_error(cell):
    session = session_of(cases.model("families").to_onnx())
    with pytest.raises(Exception, match="tallybayes: an input is infinite"):
        run(session, pl.DataFrame([{}, cell], schema=cases.queries().schema))


def test_columns_named_like_the_graphs_own_values():
    table = pl.DataFrame({"label": [1.0, 2, 5, 7], "t1": ["a", "a", "b", "a"], "label_": [3.0, 1, 2, 2.5]})
    model = tb.NaiveBayes().fit(table, [0, 0, 1, 1])
    _, probabilities = run(session_of(model.to_onnx()), table.rename({"label": "label__"}))
    np.testing.assert_allclose(probabilities, model.predict_proba(table), rtol=0, atol=1e-9)


def test_the_missing_extra_is_named(monkeypatch):
    model = cases.model("plain")
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.raises(tb.TallyBayesError, match=r'pip install "\.\[onnx\]"'):
        model.to_onnx()


@pytest.mark.parametrize(
    ("model", "values"),
    [
        (tb.GaussianNB(), 1.7e9 + np.arange(40.0)),
        (tb.GaussianNB(), 1e60 * np.arange(40.0)),
        (tb.BernoulliNB(binarize=0.1), np.repeat([0.1, 0.2], 20)),
        (tb.NaiveBayes("kernel"), 1.7e9 + np.arange(40.0)),
        (tb.NaiveBayes(), np.repeat([0.1, 0.1 + 1e-12], 20)),
    ],
    ids=["timestamps", "vast", "at the threshold", "kernel", "few values"],
)
def test_the_default_input_is_precise_enough_for_the_model(model, values):
    X = values[:, None]
    session = session_of(model.fit(X, np.arange(40) // 20).to_onnx())
    dtype = {"tensor(float)": np.float32, "tensor(double)": np.float64}[session.get_inputs()[0].type]
    _, probabilities = session.run(None, {"X": X.astype(dtype)})
    np.testing.assert_allclose(probabilities, model.predict_proba(X), rtol=0, atol=1e-6)
