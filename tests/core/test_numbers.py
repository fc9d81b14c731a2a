"""numbers="auto", the kernel family, and the histogram that they rest on."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import tallybayes as tb
from tallybayes.families.kernel import Kernel
from tallybayes.kernels.jit import always_compile
from tallybayes.stats.histogram import Histogram
from tallybayes.tables.convert import as_batch
from tallybayes.tables.labels import Labels


def shapes(seed, n_rows):
    random = np.random.default_rng(seed)
    y = random.integers(0, 3, n_rows)
    columns = {
        "bell": random.normal(y, 1),
        "skewed": np.exp(random.normal(y, 1.5)),
        "flag": (random.random(n_rows) < 0.1 + 0.2 * y).astype(int),
        "code": 3 * random.integers(0, 40, n_rows) + y + 70_000,
        "refund": np.where(random.random(n_rows) < 0.7, 0, -random.exponential(50 + 50 * y)),
        "latitude": np.where(random.random(n_rows) < 0.1, np.nan, 40.7 + random.uniform(y, 4) / 100),
    }
    return pl.DataFrame(columns), y


def test_each_column_is_read_as_its_values_suggest():
    assert tb.NaiveBayes().fit(*shapes(0, 3000)).families_ == {
        **dict.fromkeys(["skewed", "refund", "latitude"], "kernel"),
        **dict.fromkeys(["flag", "code"], "categorical"),
        "bell": "gaussian",
    }


@pytest.mark.parametrize("numbers", ["gaussian", "kernel", tb.Binned(4)])
def test_numbers_names_the_family_of_columns_that_have_none(numbers):
    families = tb.NaiveBayes({"flag": "bernoulli"}, numbers=numbers).fit(*shapes(0, 200)).families_
    assert families.pop("flag") == "bernoulli"
    assert set(families.values()) == {getattr(numbers, "name", numbers)}


@pytest.mark.parametrize("numbers", ["text", "ignore", "normal", 3])
def test_numbers_refuses_what_reads_none(numbers):
    with pytest.raises(tb.TallyBayesError, match="numbers"):
        tb.NaiveBayes(numbers=numbers).fit(*shapes(0, 20))


def test_auto_scores_as_the_families_that_it_names():
    X, y = shapes(1, 600)
    model = tb.NaiveBayes().fit(X, y)
    named = tb.NaiveBayes(model.families_).fit(X, y)
    np.testing.assert_allclose(model.predict_joint_log_proba(X), named.predict_joint_log_proba(X))


def test_columns_that_share_a_histograms_keys_score_nearly_as_they_do_apart():
    X, y = shapes(1, 20_000)
    model = tb.NaiveBayes().fit(X, y)
    named = tb.NaiveBayes(model.families_).fit(X, y)
    assert np.abs(model.predict_proba(X) - named.predict_proba(X)).mean() < 0.002


@pytest.mark.parametrize(("alpha", "joints"), [(0, [1 / 15, 1 / 45]), (1, [28 / 459, 5 / 153])])
def test_li_hangs_example(alpha, joints):
    X = {"X1": [1] * 5 + [2] * 5 + [3] * 5, "X2": list("SMMSSSMMLLLMMLL")}
    model = tb.NaiveBayes(alpha=alpha).fit(X, [-1, -1, 1, 1, -1, -1, -1, 1, 1, 1, 1, 1, 1, 1, -1])
    assert np.exp(model.predict_joint_log_proba([{"X1": 2, "X2": "S"}]))[0] == pytest.approx(joints)


def test_a_rare_flag_is_counted():
    X = np.array([1] + [0] * 99 + [1] * 10 + [0] * 90)[:, None]
    assert tb.NaiveBayes().fit(X, ["a"] * 100 + ["b"] * 100).predict_proba([[1]])[0, 0] == pytest.approx(
        2 / 13
    )


def test_counts_with_long_tails_do_no_worse_than_the_commonest_class():
    random = np.random.default_rng(0)
    y = random.random(12_000) < 0.2
    is_on = random.random((len(y), 20)) < 0.08 + 0.02 * y[:, None]
    X = is_on * np.ceil(random.pareto(1.2, is_on.shape))
    assert tb.NaiveBayes().fit(X[:6000], y[:6000]).score(X[6000:], y[6000:]) > 0.785


def test_several_columns_of_codes_are_not_taken_for_copied_rows():
    random = np.random.default_rng(0)
    X = random.integers(0, 200, (8000, 2))
    y = random.normal(size=200)[X[:, 0]] + random.normal(size=200)[X[:, 1]] > 0
    assert tb.NaiveBayes().fit(X, y).families_ == {0: "categorical", 1: "categorical"}


def test_stray_values_do_not_blur_a_dense_cluster():
    random = np.random.default_rng(0)
    y = random.random(20_000) < 0.5
    latitudes = np.append(random.uniform(-90, 90, 400), random.normal(40.7 + 0.06 * y[400:], 0.02))[:, None]
    assert tb.NaiveBayes().fit(latitudes, y).score(latitudes, y) > 0.9


def test_heavy_weights_do_not_turn_measurements_into_codes():
    random = np.random.default_rng(0)
    y = random.integers(0, 2, 800)
    X = np.rint(random.normal(1000 + 40 * y[:, None], [50, 100, 200], (800, 3)))
    for weights in (25, random.lognormal(6, 0.5, 800)):
        assert set(tb.NaiveBayes().fit(X, y, weights).families_.values()) == {"gaussian"}


def test_kernel_comes_near_the_true_posterior():
    random = np.random.default_rng(0)
    y = random.integers(0, 2, 20_000)
    x = np.exp(np.where(y, random.normal(0, 0.5, len(y)), random.normal(0.5, 2, len(y))))
    queries = np.exp(np.linspace(-3, 4, 50))
    densities = stats.norm.pdf(np.log(queries)[:, None], [0.5, 0], [2, 0.5])
    found = tb.NaiveBayes("kernel").fit(x[:, None], y).predict_proba(queries[:, None])
    assert np.abs(found - densities / densities.sum(axis=1, keepdims=True)).mean() < 0.02


def test_kernel_takes_any_finite_number_and_no_other():
    X = np.array([[-1.7e308, np.nan], [5e-324, np.nan], [0, np.nan], [1.7e308, np.nan]] * 5)
    model = tb.NaiveBayes("kernel").fit(X, [0, 0, 1, 1] * 5)
    assert model.predict([[-1e308, 1.0], [1e308, np.nan]]).tolist() == [0, 1]
    with pytest.raises(tb.TallyBayesError, match="infinite"):
        model.partial_fit([[np.inf, 0.0]], [0])


@pytest.mark.parametrize("numbers", ["auto", "kernel"])
def test_laws_hold_once_the_histogram_is_coarse(numbers, tmp_path):
    (X, y), queries = shapes(2, 40_000), shapes(3, 500)[0]

    def fit(rows):
        return tb.NaiveBayes(numbers=numbers).fit(X[rows], y[rows])

    whole, streamed = fit(slice(None)), tb.NaiveBayes(numbers=numbers)
    by_size = np.argsort(X["skewed"].to_numpy())
    for rows in np.array_split(by_size, 7):
        streamed.partial_fit(X[rows], y[rows])
    whole.save(tmp_path / "model")
    merged = fit(slice(100)).merge(fit(slice(100, None)))
    expected = whole.predict_joint_log_proba(queries)
    for same in (fit(by_size), streamed, merged, tb.load(tmp_path / "model")):
        np.testing.assert_allclose(same.predict_joint_log_proba(queries), expected, rtol=1e-9)
    left = whole.forget(X[:20_000], y[:20_000]).predict_joint_log_proba(queries)
    np.testing.assert_allclose(left, fit(slice(20_000, None)).predict_joint_log_proba(queries), rtol=1e-6)


def test_forgetting_a_number_that_was_never_learned_is_refused():
    model = tb.NaiveBayes("kernel").fit([[1.5], [2.5], [3.5]], [0, 1, 1])
    with pytest.raises(tb.TallyBayesError, match="Cannot forget"):
        model.forget([[9.0]], [1])


@given(st.integers(0, 10**6), st.sampled_from([50, 3000, 36_000]), st.booleans())
def test_windows_count_as_sorting_does(seed, n_rows, is_sorted):
    always_compile()
    random = np.random.default_rng(seed)
    scale = 10.0 ** random.integers(-3, 6)
    X = np.column_stack(
        [
            random.standard_cauchy(n_rows) * scale,
            np.rint(random.normal(0, scale, n_rows)),
            np.round(random.normal(0, 1, n_rows), 1),
            np.round(random.normal(5, 0.1, n_rows), 2) + 1e-16 * random.integers(0, 9, n_rows),
            random.choice([0.0, -0.0, np.nan, -(2.0**53), 2.0**52, 7, 1e300], n_rows),
            np.where(np.arange(n_rows) == n_rows - 1, 0.5, random.integers(0, 900, n_rows)),
        ]
    )
    X = np.sort(X, axis=0) if is_sorted else X
    labels = Labels(random.integers(0, 3, n_rows), random.integers(0, 3, n_rows), n_rows).span(0, n_rows)
    counted = Kernel().count(as_batch(X), labels).bars()
    expected = Histogram.of(X, labels.codes, labels.weights, len(labels.classes)).bars()
    for name in ("shifts", "columns", "keys", "counts"):
        assert np.array_equal(getattr(counted, name), getattr(expected, name))
    for column, values in enumerate(X[labels.codes >= 0].T):
        values, bars = values[values == values], counted.columns == column
        places = counted.highest[bars].searchsorted(values)
        assert (values >= counted.lowest[bars][places]).all()
        assert len(np.unique(places)) == bars.sum() <= 2**16
