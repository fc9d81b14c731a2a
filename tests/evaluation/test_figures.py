"""Figures against scikit-learn's, and against their definitions where it has none."""

import json
import pickle

import numpy as np
import pytest
from sklearn import metrics
from sklearn.calibration import calibration_curve

import tallybayes as tb
from tallybayes.evaluation import holdout


def blobs(n_classes, n_rows=600, seed=0):
    random = np.random.default_rng(seed)
    y = np.minimum(random.integers(0, n_classes + 1, n_rows), n_classes - 1)
    # Rounding makes rows tie.
    return random.normal(y[:, None], 1.5, (n_rows, 2)).round(), y, random.choice([0, 0.5, 1, 4], n_rows)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("held_out", [False, True])
def test_figures_equal_scikit_learns(n_classes, weighted, held_out):
    X, y, weights = blobs(n_classes)
    given = {"sample_weight": weights if weighted else None}
    if held_out:
        model = tb.NaiveBayes().fit(*blobs(n_classes, seed=1)[:2])
        found, chances = tb.evaluate(model, X, y, **given), model.predict_proba(X)
    else:
        found = tb.cross_validate(tb.NaiveBayes(), X, y, **given)
        chances = found.probabilities
    chosen, scores = chances.argmax(axis=1), chances[:, 1] if n_classes == 2 else chances
    expected = {
        "accuracy": metrics.accuracy_score(y, chosen, **given),
        "baseline_accuracy": metrics.accuracy_score(y, np.full_like(y, n_classes - 1), **given),
        "balanced_accuracy": metrics.balanced_accuracy_score(y, chosen, **given),
        "confusion": metrics.confusion_matrix(y, chosen, **given),
        "auc": metrics.roc_auc_score(y, scores, multi_class="ovr", **given),
        "log_loss": metrics.log_loss(y, chances, **given),
        "brier_score": metrics.brier_score_loss(y, scores, **given),
        "mean_loss": metrics.zero_one_loss(y, chosen, **given),
    }
    per_class = metrics.precision_recall_fscore_support(y, chosen, zero_division=0, **given)
    expected |= dict(zip(["precision", "recall", "f1", "support"], per_class, strict=True))
    for name, value in expected.items():
        np.testing.assert_allclose(getattr(found, name), value, rtol=1e-10, err_msg=name)
    all_points = np.stack(
        metrics.roc_curve(y == 1, chances[:, 1], drop_intermediate=False, **given)[:2], axis=1
    )
    for point in np.stack(found.roc[1][:2], axis=1):
        assert np.abs(all_points - point).max(axis=1).min() < 1e-12


def test_certain_mistakes_cost_what_they_do_in_scikit_learn():
    X, y = np.array([[0.0], [0.1], [9.0], [9.1]]), [0, 0, 1, 1]
    model = tb.NaiveBayes().fit(X, y)
    expected = metrics.log_loss([0, 1, 1, 1], model.predict_proba(X))
    assert tb.evaluate(model, X, [0, 1, 1, 1]).log_loss == pytest.approx(expected)


def test_reliability_and_the_spread_over_folds():
    X, y, _ = blobs(4)
    found = tb.cross_validate(tb.NaiveBayes(), X, y, folds=5)
    right, confidence = found.predictions == y, found.probabilities.max(axis=1)
    accuracy, mean_confidence = calibration_curve(right, confidence, n_bins=15)
    np.testing.assert_allclose(found.reliability[:2], [mean_confidence, accuracy])
    gaps = np.abs(accuracy - mean_confidence)
    assert found.calibration_error == pytest.approx(np.average(gaps, weights=found.reliability.rows))
    by_fold = [right[found.folds == fold].mean() for fold in range(5)]
    assert found.accuracy_spread == pytest.approx(np.std(by_fold, ddof=1))


def test_loss_risk_and_rejection():
    X, y, weights = blobs(2)
    loss = np.array([[0, 1], [3, 0]])
    found = tb.cross_validate(tb.NaiveBayes(loss=loss), X, y, sample_weight=weights, reject_cost=0.4)
    risks = found.probabilities @ loss
    losses, decided = loss[y, risks.argmin(axis=1)], risks.min(axis=1) <= 0.4
    assert 0.2 < decided.mean() < 0.9
    expected = {
        "mean_loss": np.average(losses, weights=weights),
        "bayes_risk": np.average(risks.min(axis=1), weights=weights),
        "coverage": np.average(decided, weights=weights),
        "covered_accuracy": np.average(losses == 0, weights=weights * decided),
        "mean_loss_with_rejects": np.average(np.where(decided, losses, 0.4), weights=weights),
    }
    assert {name: getattr(found, name) for name in expected} == pytest.approx(expected)
    for cost, coverage, mean_loss in zip(*found.risk_coverage, strict=True):
        kept = weights * (risks.min(axis=1) <= cost)
        assert (coverage, mean_loss) == pytest.approx(
            (kept.sum() / weights.sum(), np.average(losses, weights=kept))
        )


def test_only_bad_calibration_points_to_tuning():
    X, y, _ = blobs(2, 3000)
    copied = np.tile(X, 6)
    assert "--tune" not in repr(tb.cross_validate(tb.NaiveBayes(), X, y))
    assert "--tune" in repr(tb.cross_validate(tb.NaiveBayes(), copied, y))
    assert not tb.cross_validate(tb.TunedNaiveBayes(), copied, y, folds=2).is_badly_calibrated


@pytest.mark.filterwarnings("ignore:y_pred contains classes not in y_true")
def test_labels_that_the_model_has_never_seen_count_as_wrong():
    X, y, _ = blobs(4)
    model = tb.NaiveBayes().fit(X[y < 2], y[y < 2])
    found, chosen = tb.evaluate(model, X, y), model.predict(X)
    assert found.unseen_labels == {2: (y == 2).sum(), 3: (y == 3).sum()}
    assert (found.rows, found.baseline_class) == (600, 3)
    assert found.accuracy == pytest.approx(metrics.accuracy_score(y, chosen))
    assert found.balanced_accuracy == pytest.approx(metrics.balanced_accuracy_score(y, chosen))
    np.testing.assert_allclose(
        found.precision, metrics.precision_score(y, chosen, labels=[0, 1], average=None)
    )
    assert "never seen the labels 2, 3" in repr(found)


def test_a_long_stream_rounds_its_scores_and_nothing_else(monkeypatch):
    random = np.random.default_rng(0)
    y = random.integers(0, 3, 30_000)
    X = random.normal(y[:, None], 1, (len(y), 1)).repeat(4, axis=1)
    model = tb.NaiveBayes().fit(X, y)
    exact = tb.evaluate(model, X, y)
    monkeypatch.setattr(holdout, "EXACT_NUMBERS", 7_000)
    rounded = tb.evaluate(model, X, y)
    assert (exact.auc_is_exact, rounded.auc_is_exact) == (True, False)
    assert rounded.auc == pytest.approx(exact.auc, abs=1e-5)
    assert (rounded.log_loss, rounded.accuracy) == pytest.approx((exact.log_loss, exact.accuracy), rel=1e-12)
    coverages = np.linspace(0.2, 1, 9)
    curves = [np.interp(coverages, *found.risk_coverage[1:]) for found in (exact, rounded)]
    np.testing.assert_allclose(*curves, atol=1e-3)
    assert rounded.mistakes == exact.mistakes


@pytest.mark.parametrize(
    "y", [["a"] * 6, [True, False] * 3, list("abcdef")], ids=["one class", "two", "all unique"]
)
@pytest.mark.parametrize("reject_cost", [None, 0, float("inf")])
def test_degenerate_tables_give_strict_json_and_text(y, reject_cost):
    found = tb.cross_validate(tb.NaiveBayes(), np.arange(6.0)[:, None], y, reject_cost=reject_cost)
    assert json.loads(json.dumps(found.to_dict(), allow_nan=False))["rows"] == 6
    assert "accuracy" in repr(found)


def test_a_notebook_shows_labels_as_text():
    X, y, _ = blobs(2)
    shown = tb.cross_validate(tb.NaiveBayes(), X, np.array(["<b>", "$x$"])[y])._repr_html_()
    assert "&lt;b&gt;" in shown
    assert "mathjax_ignore" in shown


def test_a_holdout_keeps_the_model_that_it_scored_and_survives_pickling():
    X, y, _ = blobs(2)
    model = tb.NaiveBayes().fit(X, y)
    expected, found = tb.evaluate(model, X, y).report().html, tb.evaluate(model, X, y)
    model.partial_fit(X + 9, 1 - y)
    assert pickle.loads(pickle.dumps(found)).report().html == found.report().html == expected


@pytest.mark.parametrize("weighted", [False, True])
def test_the_points_of_a_roc_curve_enclose_its_area(weighted):
    X, y, weights = blobs(2, 5000)
    X += np.random.default_rng(0).random(X.shape) * (X > 0)  # some rows still tie
    found = tb.evaluate(tb.NaiveBayes().fit(X, y), X, y, sample_weight=weights if weighted else None)
    alarms, hits, area = found.roc[1]
    assert (alarms[0], hits[0], alarms[-1], hits[-1]) == (0, 0, 1, 1)
    assert np.trapezoid(hits, alarms) == pytest.approx(area, abs=2e-4)


def test_mistakes_outlast_a_change_to_the_table():
    table, y = {"size": np.array([1.0, 2, 3, 11, 12, 13])}, [0, 0, 0, 1, 1, 1]
    result = tb.evaluate(tb.NaiveBayes().fit(table, y), table, [1, *y[1:]])
    table["size"][0] = 99
    assert [step.name for step in result.mistakes[0].steps] == ["prior", "size=1"]
