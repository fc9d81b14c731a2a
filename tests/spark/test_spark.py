import datetime
import importlib.util
import sys
from decimal import Decimal

import numpy as np
import polars as pl
import pytest
from export import cases

import tallybayes as tb
import tallybayes.spark

TARGET = "类.别"


def labelled(n_rows):
    table, labels = cases.people(n_rows, seed=2)
    weights = np.random.default_rng(0).integers(0, 4, n_rows) / 2
    return table.with_columns(pl.Series(TARGET, labels), pl.Series("w", weights))


def reviews(n_rows):
    random = np.random.default_rng(0)
    y = random.integers(2, size=n_rows)
    words = random.integers(300, size=(n_rows, 8)) + 40 * y[:, None]
    texts = [" ".join(f"w{word}" for word in row) + "很好吃" * (row[0] > 200) for row in words.tolist()]
    return pl.DataFrame({"review": texts, "stars": random.poisson(2 + y), TARGET: y})


def locally(model, table, weight=None):
    features = table.drop(TARGET, *[weight] * bool(weight))
    return model.fit(features, table[TARGET], weight and table[weight])


def assert_same(model, expected, rows):
    assert model.families_ == expected.families_
    np.testing.assert_array_equal(model.classes_, expected.classes_, strict=True)
    np.testing.assert_allclose(model.class_count_, expected.class_count_, rtol=1e-12)
    np.testing.assert_allclose(model.predict_proba(rows), expected.predict_proba(rows), rtol=0, atol=1e-9)


def test_there_are_two_executors_and_neither_loads_scikit_learn(spark, distributed):
    def report(batches):
        import pyarrow as pa

        list(batches)
        yield pa.record_batch({"loaded": ["sklearn" in sys.modules]})

    frame = distributed(pl.DataFrame({"x": range(100), "y": [0, 1] * 50})).repartition(4)
    scored = tb.spark.predict(tb.spark.fit(tb.NaiveBayes(), frame, "y"), frame)
    seen = scored.mapInArrow(report, "loaded boolean").collect()
    assert len(spark.sparkContext.statusTracker().getExecutorInfos()) == 3  # with the driver
    assert [row.loaded for row in seen] == [False] * 4


def test_a_mixed_table_in_lopsided_partitions(distributed, tmp_path):
    table = labelled(900).with_columns(
        price=pl.Series([Decimal(row % 17) / 4 for row in range(900)]), day=datetime.date(2024, 1, 1)
    )
    frame = distributed(table.clear(), *table.partition_by(TARGET))
    model = tb.spark.fit(tb.NaiveBayes({"visits": "poisson", "spend": "binned"}), frame, TARGET, "w")
    expected = locally(tb.NaiveBayes({"visits": "poisson", "spend": "binned"}), table, "w")
    assert_same(model, expected, table)
    model.save(tmp_path / "model.tally")
    assert_same(tb.load(tmp_path / "model.tally").merge(expected), expected.merge(expected), table)


def test_tuning_learns_the_plan_of_one_machine(distributed):
    table = labelled(5500)
    frame = distributed(*table.sort(TARGET).iter_slices(3000))
    model = tb.spark.fit(tb.TunedNaiveBayes(max_pairs=3), frame, TARGET, "w")
    assert_same(model, locally(tb.TunedNaiveBayes(max_pairs=3), table, "w"), table)


def test_bins_are_cut_from_all_the_rows(distributed):
    table = pl.DataFrame({"x": np.arange(20_000.0), TARGET: np.arange(20_000) // 15_000})
    model = tb.spark.fit(tb.NaiveBayes(tb.Binned(4)), distributed(*table.iter_slices(10_000)), TARGET)
    assert model._fitted().plan.groups[0].family.cuts == ((4999.5, 9999.5, 14_999.5),)
    assert_same(model, locally(tb.NaiveBayes(tb.Binned(4)), table), table)


@pytest.fixture
def arrivals(monkeypatch):
    """For each pass over the rows, the parcels that reached the driver."""
    from tallybayes.spark import training

    counts = []

    def added(total, batches):
        counts.append(sum(map(len, batches)))
        add(total, batches)

    add = training.Total.add_parcels
    monkeypatch.setattr(training.Total, "add_parcels", added)
    return counts


@pytest.mark.parametrize("kind", [tb.NaiveBayes, tb.TunedNaiveBayes])
def test_text_is_merged_in_a_second_stage(distributed, monkeypatch, arrivals, kind):
    monkeypatch.setattr("tallybayes.spark.training._SMALL_PARCEL", 10_000)
    table = reviews(1500)
    model = tb.spark.fit(kind({"review": "text"}), distributed(*table.iter_slices(750)), TARGET, mergers=1)
    assert set(arrivals) == {1}
    assert_same(model, locally(kind({"review": "text"}), table), table)


def test_a_tokeniser_of_the_users_own(distributed):
    table, families = reviews(200), {"review": tb.Text(tokenizer=lambda text: text.split("w1"))}
    model = tb.spark.fit(tb.NaiveBayes(families), distributed(*table.iter_slices(100)), TARGET)
    assert_same(model, locally(tb.NaiveBayes(families), table), table)


def test_columns_that_the_first_rows_misjudge(distributed):
    rows = pl.int_range(12_000)
    is_late, spelled = rows >= 6000, rows.cast(pl.String)
    table = pl.select(
        late=pl.when(is_late).then(rows % 7),
        shop="s" + (rows % 5000).cast(pl.String),
        key=pl.when(is_late).then("k" + spelled).otherwise(pl.lit("")),
        never=pl.lit(None, pl.String),
        notes=pl.when(is_late).then(pl.lit(reviews(12_000)["review"])).otherwise(pl.lit("nothing to say")),
        size=pl.when(is_late).then(pl.lit("large")).otherwise((rows % 90 / 4).cast(pl.String)),
        **{TARGET: rows % 2},
    )
    expected = locally(tb.NaiveBayes(), table.sample(fraction=1, shuffle=True, seed=0))
    assert list(expected.families_.values()) == [
        *("categorical", "categorical", "ignore", "ignore", "text", "categorical")
    ]
    assert_same(tb.spark.fit(tb.NaiveBayes(), distributed(*table.iter_slices(6000)), TARGET), expected, table)


def test_a_partition_unlike_the_whole_costs_no_second_pass(distributed, arrivals):
    table = labelled(1000).drop("w")
    odd = table.head(40).with_columns(pl.lit(None, pl.Float64).alias("spend"), pl.lit("x").alias(cases.NOTE))
    model = tb.spark.fit(tb.NaiveBayes(), distributed(table, odd), TARGET)
    assert arrivals == [2]
    assert_same(model, locally(tb.NaiveBayes(), pl.concat([odd, table])), table)


def test_the_sessions_settings_are_left_as_they_were(spark):
    from tallybayes.spark.frames import _BATCH_BYTES, unmeasured_batches

    for own, row_bytes, meanwhile in (None, 100, "2147483647"), ("1m", 100, "1m"), (None, 10**5, None):
        if own:
            spark.conf.set(_BATCH_BYTES, own)
        with unmeasured_batches(spark, row_bytes):
            assert spark.conf.get(_BATCH_BYTES, None) == meanwhile
        assert spark.conf.get(_BATCH_BYTES, None) == own
        spark.conf.unset(_BATCH_BYTES)


def test_a_retried_task_counts_once(distributed, tmp_path):
    def fail_once(batches):
        from pyspark import TaskContext

        task = TaskContext.get()
        yield from batches
        if task.partitionId() == 1 and task.attemptNumber() == 0:
            (tmp_path / "failed").touch()
            raise RuntimeError("the executor stumbles")

    table = labelled(400).select("spend", "member", "visits", y=TARGET)
    frame, expected = distributed(*table.iter_slices(200)), tb.NaiveBayes().fit(table, table["y"])
    model = tb.spark.fit(expected.empty_like(), frame.mapInArrow(fail_once, frame.schema), "y")
    assert (tmp_path / "failed").exists()
    assert_same(model, expected, table)


def test_rows_with_no_label_are_counted_and_skipped(distributed):
    table = pl.DataFrame(
        {"x": [1.0, 2, 3, 5, 8, 9, 4], TARGET: [0, 0, None, 1, 1, float("nan"), None]}, strict=False
    )
    with pytest.warns(UserWarning, match="Skipped 3 rows with no label"):
        model = tb.spark.fit(tb.GaussianNB(), distributed(table[:5], table[5:]), TARGET)
    assert_same(model, locally(tb.GaussianNB(), table.drop_nulls().drop_nans()), table)


def test_an_executors_bad_cell_is_a_plain_error(distributed):
    table = pl.DataFrame({"x": np.append(np.arange(6000.0), np.inf), TARGET: np.arange(6001) % 2})
    model = tb.NaiveBayes()
    with pytest.raises(tb.TallyBayesError, match=r"^Column 'x': inf is not allowed"):
        tb.spark.fit(model, distributed(table), TARGET)
    assert not hasattr(model, "classes_")


def test_mistakes_in_the_call(distributed):
    table = labelled(20)
    frame, fitted = distributed(table), cases.model("plain")
    for call, message in [
        (lambda: tb.spark.fit(tb.NaiveBayes(), frame, "label"), "no column 'label' to be the target"),
        (lambda: tb.spark.fit(tb.NaiveBayes(), frame, TARGET, TARGET), "both the target and the weight"),
        (lambda: tb.spark.fit(tb.NaiveBayes(), frame.limit(0), TARGET), "nothing to learn from"),
        (
            lambda: tb.spark.fit(tb.NaiveBayes(), frame.select("w", "w"), "w"),
            "more than one column named 'w'",
        ),
        (lambda: tb.spark.fit(tb.NaiveBayes(), table, TARGET), "Expected a Spark DataFrame"),
        (lambda: tb.spark.fit(tb.NaiveBayes, frame, TARGET), "The model must be"),
        (lambda: tb.spark.predict(fitted, frame.drop("spend")), "needs the column 'spend'"),
        (lambda: tb.spark.predict(fitted, frame.withColumnRenamed("w", "Prediction")), "would collide"),
    ]:
        with pytest.raises(tb.TallyBayesError, match=message):
            call()


@pytest.mark.parametrize("name", ["tuned", "bags"])
def test_predict_keeps_the_columns(distributed, name):
    model, table = cases.model(name), cases.queries().with_columns(pl.concat_list("grade").alias("a.b"))
    frame = distributed(table.clear(), *table.iter_slices(200))
    scored = pl.DataFrame(tb.spark.predict(model, frame).toArrow()).sort("row")
    assert scored.columns == [*table.columns, "prediction", *(f"p_{label}" for label in model.classes_)]
    assert scored[table.columns].equals(table)
    assert scored["prediction"].to_list() == model.predict(table).tolist()
    np.testing.assert_allclose(scored[:, -3:].to_numpy(), model.predict_proba(table), rtol=0, atol=1e-12)


def test_predict_with_an_array_model_and_a_reject_cost(distributed):
    X = np.array([[0.0], [2], [4], [6]])
    model, frame = tb.GaussianNB().fit(X, [0, 0, 1, 1]), distributed(pl.DataFrame({"x": [0.0, 3, 6]}))
    assert [row.prediction for row in tb.spark.predict(model, frame, reject_cost=0.1).collect()] == [
        0,
        None,
        1,
    ]


def test_the_missing_extra_is_named(monkeypatch):
    model = tb.NaiveBayes()
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.raises(tb.TallyBayesError, match=r'pip install "\.\[spark\]"'):
        tb.spark.fit(model, None, "label")


def test_decimal_keys_keep_their_digits_and_intervals_pass(spark):
    frame = spark.range(20, numPartitions=2).selectExpr(
        "CAST(123456789012345678 + id % 2 AS DECIMAL(20,0)) AS short",
        "CAST(12345678901234567890 + id % 2 AS DECIMAL(20,0)) AS long",
        "MAKE_YM_INTERVAL(0, CAST(id % 2 AS INT)) AS months",
        "MAKE_YM_INTERVAL(1) AS years",
        "MAKE_INTERVAL(0, 1, 0, 2) AS mixed",
        "id % 2 AS y",
    )
    model = tb.spark.fit(tb.NaiveBayes({"years": "ignore", "mixed": "ignore"}), frame, "y")
    scored = tb.spark.predict(model, frame)
    assert scored.schema.fields[:6] == frame.schema.fields
    # Each of the three columns that are read gives odds of 11 to 1.
    chances = [row[f"p_{row.y}"] for row in scored.select("y", "p_0", "p_1").collect()]
    assert chances == pytest.approx([11**3 / (11**3 + 1)] * 20, abs=1e-9)
