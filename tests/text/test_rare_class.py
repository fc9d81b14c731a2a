"""The default smoothing of text, where classes differ much in size."""

import json
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import f1_score

import tallybayes as tb

MODELS = Path(__file__).parents[1] / "models"


def reports(n_classes, size=1500):
    """Long documents of stock phrases, 3% of them in the last class. Each class has some of its own."""
    random = np.random.default_rng(0)
    labels = np.where(np.arange(size) % 33 == 0, n_classes - 1, np.arange(size) % max(1, n_classes - 1))
    phrases = np.array([f"a{number} b{number % 900} c{number % 70}" for number in range(20_000)])
    chosen = random.zipf(1.2, (size, 40)) % len(phrases)
    chosen[:, :5] = 10_000 + 100 * labels[:, None] + random.integers(0, 12, (size, 5))
    return [" ".join(row) for row in phrases[chosen]], labels


@pytest.mark.parametrize("n_classes", [2, 4])
def test_a_rare_class_is_found(n_classes):
    texts, labels = reports(n_classes)

    def f1(family):
        found = tb.NaiveBayes(family).fit(texts[:1000], labels[:1000]).predict(texts[1000:])
        return f1_score(labels[1000:] == n_classes - 1, found == n_classes - 1)

    for family in (None, "text", {"text": "text"}, tb.Text(stop_words=["a1"], binary=False)):
        assert f1(family) > 0.9
    assert f1(tb.Text(model="multinomial")) < 0.1


def test_a_rare_class_is_found_among_words_drawn_at_random():
    """Most of a document's pairs are then new to the rare class, and known to the other."""
    random = np.random.default_rng(0)
    labels, chances = np.arange(2200) % 33 == 0, 1 / np.arange(1, 5001)
    words = random.choice(5000, (2200, 150), p=chances / chances.sum())
    words[labels, :15] = random.integers(2000, 2030, (labels.sum(), 15))
    texts = [" ".join(row) for row in np.char.add("w", words.astype(str)).tolist()]
    assert (
        f1_score(labels[1500:], tb.NaiveBayes().fit(texts[:1500], labels[:1500]).predict(texts[1500:])) > 0.8
    )


@pytest.mark.parametrize("labels", ["aaab", "aabc"])
def test_the_documented_formula_scores_and_is_shown(labels):
    texts = ["x y z", "x x w", "y v", "u x"]
    model = tb.NaiveBayes(tb.Text((1, 1), binary=False), alpha=0.5).fit(texts, list(labels))
    rows = np.array([[text.count(word) for word in "uvwxyz"] for text in texts])
    counts = np.array([rows[np.array(list(labels)) == label].sum(axis=0) for label in model.classes_])
    sizes = counts.sum(axis=1, keepdims=True)
    if len(sizes) == 2:
        pooling = 2.5 / 50 * (1 - sizes.min() / sizes.mean()) ** 2
        smoothed, sign = (
            counts * (sizes.mean() / sizes) ** (1 / 3) + 0.5 * (1 + pooling * counts.sum(axis=0)),
            1,
        )
    else:
        scaled = counts * (sizes.mean() / sizes) ** (2 / 3)
        smoothed, sign = scaled.sum(axis=0) - scaled + 0.5, -1
    expected = sign * rows @ np.log(smoothed / smoothed.sum(axis=1, keepdims=True)).T + np.log(
        model.class_prior_
    )
    np.testing.assert_allclose(model.predict_joint_log_proba(texts), expected)

    explanation = model.explain(["u x y"])
    for item in explanation.worked(0).lines[0].items:
        shown = [step.power * np.log(step.numerator / step.denominator) for step in item.steps]
        np.testing.assert_allclose(shown, item.log_likelihoods)
    assert ("differ in size" if len(sizes) == 2 else "scaled toward") in explanation.to_markdown()


def test_shards_of_a_format_1_model_keep_its_smoothing():
    record = json.loads((MODELS / "v1-text-two-classes.json").read_text(encoding="utf-8"))
    old, rows = tb.load(MODELS / "v1-text-two-classes.tally"), record["rows"]
    old.merge(old.empty_like().partial_fit(rows, record["decisions"]))
    np.testing.assert_allclose(old.predict_proba(rows), record["after_learning"])
