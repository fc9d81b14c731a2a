"""Detecting one class, against scikit-learn and SciPy; and the verdicts on a model."""

import json
import pickle

import numpy as np
import polars as pl
import pytest
from scipy import stats
from sklearn import metrics

import tallybayes as tb
from tallybayes.evaluation import holdout


def rare(n_rows=3000, share=0.05, shift=1.0, width=2, seed=0):
    random = np.random.default_rng(seed)
    y = (random.random(n_rows) < share).astype(int)
    return random.normal(shift * y[:, None], 1, (n_rows, width)), y


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("positive", [None, "common"])
@pytest.mark.parametrize("kind", ["smooth", "tied", "saturated", "backwards"])
def test_figures_equal_scikit_learns_and_scipys(kind, positive, weighted):
    X, y = rare()
    X = {"tied": X.round(), "saturated": np.tile(X, 20)}.get(kind, X)
    labels, copies = (
        np.array(["common", "a rare one"])[y],
        np.arange(len(y)) % 3 if weighted else np.ones_like(y),
    )
    model = tb.NaiveBayes().fit(-X if kind == "backwards" else X, labels)
    found = tb.evaluate(model, X, labels, positive=positive, sample_weight=copies)
    assert found.positive == (positive or "a rare one")
    scores = model.predict_proba(X)[:, int(positive is not None)].repeat(copies)
    truth = (labels == found.positive).repeat(copies)
    assert found.average_precision == pytest.approx(metrics.average_precision_score(truth, scores), rel=1e-10)
    assert found.ks == pytest.approx(stats.ks_2samp(scores[truth], scores[~truth], method="asymp").statistic)
    assert found.thresholds.columns == ["threshold", "share", "precision", "recall", "lift"]
    assert found.thresholds["threshold"].is_sorted(descending=True)
    assert found.thresholds["share"][-1] == 1
    for threshold, *figures in found.thresholds.rows():
        flagged = scores >= threshold
        precision = truth[flagged].mean()
        assert figures == pytest.approx(
            [flagged.mean(), precision, flagged[truth].mean(), precision / truth.mean()]
        )


def test_of_more_classes_one_must_be_named():
    X, y = rare()
    y[:900] = 2
    found = tb.cross_validate(tb.NaiveBayes(), X, y)
    assert (found.positive, found.average_precision, found.ks, found.thresholds) == (None,) * 4
    named = tb.cross_validate(tb.NaiveBayes(), X, y, positive=1)
    expected = metrics.average_precision_score(y == 1, named.probabilities[:, 1])
    assert named.average_precision == pytest.approx(expected)
    with pytest.raises(tb.TallyBayesError, match="'1' is not among the classes"):
        tb.cross_validate(tb.NaiveBayes(), X, y, positive="1")


@pytest.mark.parametrize("positive", [0, 1])
def test_a_long_stream_comes_close(monkeypatch, positive):
    X, y = rare(30_000)
    model = tb.NaiveBayes().fit(X, y)
    exact = tb.evaluate(model, X, y, positive=positive)
    monkeypatch.setattr(holdout, "EXACT_NUMBERS", 7_000)
    monkeypatch.setattr(holdout, "MOST_SUSPECTS", 50)
    rounded = tb.evaluate(model, X, y, positive=positive)
    assert (rounded.average_precision, rounded.ks) == pytest.approx(
        (exact.average_precision, exact.ks), abs=1e-3
    )
    assert rounded.rare_calibration[:3] == pytest.approx(exact.rare_calibration[:3], abs=5e-3)
    assert rounded.suspects(50).equals(exact.suspects(50))
    with pytest.raises(tb.TallyBayesError, match="at most 50 suspects"):
        rounded.suspects(51)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_calibration_is_judged_on_a_rare_class(n_classes):
    X, y = rare(20_000, 0.01, 0.7, 1)
    y[(y == 0) & (np.arange(len(y)) % 2 == 0)] = 2 * (n_classes == 3)
    assert not tb.cross_validate(tb.NaiveBayes(), X, y).is_badly_calibrated
    found = tb.cross_validate(tb.NaiveBayes(), np.tile(X, 2), y)
    assert found.calibration_error < 0.02
    assert found.is_badly_calibrated
    threshold, predicted, actual, *_ = found.rare_calibration
    flagged = found.probabilities[:, 1] >= threshold
    assert (predicted, actual) == pytest.approx(
        (found.probabilities[flagged, 1].mean(), (y[flagged] == 1).mean())
    )
    assert f"expects {predicted:.1%} to be 1, and {actual:.1%} are" in repr(found)


def test_true_probabilities_are_seldom_called_bad():
    model = tb.NaiveBayes().fit(*rare(100_000, 0.02))
    results = [
        tb.evaluate(model, *rare(n_rows, 0.02, seed=seed)) for seed in range(20) for n_rows in (300, 5000)
    ]
    assert sum(found.is_badly_calibrated for found in results) <= 1


def test_the_figures_of_a_rare_class_lead():
    uneven, even = (
        repr(tb.cross_validate(tb.NaiveBayes(), *rare(share=share, shift=3))) for share in (0.05, 0.5)
    )
    assert uneven.index("average precision") < uneven.index("│ accuracy")
    assert even.index("average precision") > even.index("│ accuracy")
    assert "guessing" not in uneven + even


def test_bad_news_comes_first(command):
    X, y = rare(share=0.01, shift=0.3)
    found = tb.cross_validate(tb.NaiveBayes(), X, y)
    assert found.accuracy > 0.98
    assert repr(found).splitlines()[0].startswith("The model is no better than guessing")
    assert repr(found).splitlines()[1].startswith("The model never predicts the class 1.")
    page = found.report().html.partition("<main>")[2]
    assert page.index("no better than guessing") < page.index("<dl")
    pl.DataFrame(X).with_columns(y=y).write_csv("all.csv")
    assert command("evaluate", "all.csv")[0].startswith("The model is no better than guessing")
    assert command("evaluate", "all.csv", "--lang", "zh")[0].startswith("模型并不优于盲目猜测")
    assert (
        "guessing" in json.loads(command("evaluate", "all.csv", "--json", "--lang", "zh")[0])["warnings"][0]
    )


def test_a_lucky_lead_does_not_beat_guessing():
    results = [tb.cross_validate(tb.NaiveBayes(), *rare(200, 0.5, 0, seed=seed)) for seed in range(20)]
    assert any(found.accuracy > found.baseline_accuracy for found in results)
    assert not any(found.beats_guessing for found in results)


def test_a_model_with_a_loss_is_judged_by_it():
    found = tb.cross_validate(tb.NaiveBayes(loss=[[0, 1], [20, 0]]), *rare())
    assert found.accuracy < found.baseline_accuracy
    assert found.beats_guessing


@pytest.mark.parametrize("share", [0.5, 0.02])
@pytest.mark.parametrize("kind", ["category", "number"])
@pytest.mark.parametrize("model", [tb.NaiveBayes(), tb.TunedNaiveBayes()], ids=type)
def test_a_leak_is_named(model, kind, share):
    X, y = rare(2000, share)
    leaked = np.array(["open", "closed"])[y] if kind == "category" else y * 50 + X[::-1, 0]
    table = pl.DataFrame(X).with_columns(status=leaked)
    for found in (tb.cross_validate(model, table, y, 2), tb.evaluate(model.fit(table, y), table, y)):
        assert repr(pickle.loads(pickle.dumps(found))).startswith("The column 'status' looks like a leak")


def test_a_class_of_two_rows_does_not_hide_a_leak():
    random, y = np.random.default_rng(0), np.append(np.arange(400) % 2, [2, 2])
    X = {"noise": random.normal(size=402), "refund": 10 * y + random.exponential(size=402)}
    assert tb.cross_validate(tb.NaiveBayes("kernel"), X, y, 2).leak.column == "refund"


def test_a_label_that_is_second_best_is_less_suspect_than_one_ruled_out():
    y = np.arange(300) % 3
    X = np.array([0.0, 4, 30])[y, None] + np.random.default_rng(0).normal(size=(300, 1))
    model = tb.NaiveBayes("gaussian").fit(X, y)
    assert tb.evaluate(model, [[-3.0], [2.0]], [1, 2]).suspects()["row"].to_list() == [1, 0]


def test_an_easy_problem_is_no_leak():
    X, y = rare(500, 0.5, 8, 3)
    assert tb.cross_validate(tb.NaiveBayes(), X, y).leak is None
    table = {
        "noise": X[::-1, 0],
        "text": [f"this one was {word} indeed {at}" for at, word in enumerate(np.array(["bad", "good"])[y])],
    }
    found = tb.cross_validate(tb.NaiveBayes({"text": "text"}), table, y)
    assert (found.accuracy, found.leak) == (1, None)


def test_a_column_that_only_remembers_its_rows_is_no_leak():
    X, y = rare(1000, 0.5, 1.2)
    table = pl.DataFrame(X).with_columns(ticket=np.arange(1000))
    found = tb.cross_validate(tb.NaiveBayes({"ticket": "categorical"}), table, y)
    assert found.auc > 0.85
    assert found.leak is None


def test_a_long_document_is_no_suspect_for_its_length():
    y = np.arange(400) % 2
    counts = np.array([[20, 2], [2, 20]])[y]
    counts[0], counts[2] = (100, 160), (0, 30)
    model = tb.MultinomialNB().fit(counts, y)
    for found in (tb.cross_validate(model, counts, y), tb.evaluate(model, counts, y)):
        assert pickle.loads(pickle.dumps(found)).suspects()["row"].to_list() == [2, 0]


def test_flipped_labels_are_the_suspects():
    random = np.random.default_rng(0)
    y = random.integers(0, 3, 3000)
    words = np.where(random.random((3000, 20)) < 0.3, 100 * (1 + y[:, None]), 0) + random.integers(
        0, 100, (3000, 20)
    )
    documents, flipped = [" ".join(f"w{word}" for word in row) for row in words], random.random(3000) < 0.05
    labels = np.array(["a", "b", "c"])[(y + flipped) % 3]
    found = tb.cross_validate(tb.NaiveBayes(), documents, labels)
    suspects = found.suspects(100)
    assert suspects.columns == ["row", "label", "prediction", "probability"]
    rows = suspects["row"].to_numpy()
    assert flipped[rows].sum() >= 90
    assert suspects["label"].to_list() == labels[rows].tolist()
    assert suspects["prediction"].to_list() == found.predictions[rows].tolist()
    assert suspects["probability"].to_list() == found.probabilities[rows].max(axis=1).tolist()
    assert (len(found.suspects(0)), len(found.suspects(10**6))) == (0, (found.predictions != labels).sum())


@pytest.mark.parametrize("method", [["--model", "m.tally"], ["--folds", 5]])
def test_the_command_writes_suspects_and_thresholds(command, method):
    X, y = rare(300, 0.3, 6)
    labels = np.array(["no", "yes"], object)[y]
    labels[[0, 1, 40]], labels[200] = None, "no" if y[200] else "yes"
    pl.DataFrame(X).with_columns(label=pl.Series(labels.tolist())).write_csv("all.csv")
    command("fit", "all.csv", "-o", "m.tally")
    files = "--suspects", "s.csv", "--top", 1, "--thresholds", "t.parquet"
    out, _ = command("evaluate", "all.csv", *method, *files, "--positive", "no", "--json")
    assert pl.read_csv("s.csv").select("row", "label").rows() == [(201, labels[200])]
    assert json.loads(out)["positive"] == "no"
    assert pl.read_parquet("t.parquet").to_dicts() == json.loads(out)["thresholds"]
    assert "would change the input" in command("evaluate", "all.csv", "--suspects", "all.csv", fails=True)[1]
