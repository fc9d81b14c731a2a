"""The default smoothing of text, where classes differ much in size."""

import json
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import f1_score

import tallybayes as tb
from tallybayes.families.text import _BALANCING_POWER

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
        assert f1(family) > 0.7
    assert f1(tb.Text(model="multinomial")) < 0.1


@pytest.mark.parametrize("labels", ["aaab", "aabc"])
def test_balancing_is_a_weight_on_each_class_and_is_what_is_shown(labels):
    texts, labels = ["x y z", "x x w", "y v", "u x"], list(labels)
    model = tb.NaiveBayes(tb.Text((1, 1), binary=False), priors="uniform").fit(texts, labels)
    sizes = {
        label: sum(len(t.split()) for t, own in zip(texts, labels, strict=True) if own == label)
        for label in labels
    }
    weights = [(10 / len(sizes) / sizes[label]) ** _BALANCING_POWER for label in labels]
    textbook = tb.NaiveBayes(tb.Text((1, 1), binary=False, balance=False), priors="uniform")
    np.testing.assert_allclose(
        model.predict_proba(texts), textbook.fit(texts, labels, weights).predict_proba(texts)
    )

    explanation = model.explain(["u x y"])
    for item in explanation.worked(0).lines[0].items:
        shown = [step.power * np.log(step.numerator / step.denominator) for step in item.steps]
        np.testing.assert_allclose(shown, item.log_likelihoods)
    assert ("smoothed less" if len(sizes) == 2 else "scaled toward") in explanation.to_markdown()


def test_shards_of_a_format_1_model_keep_its_smoothing():
    record = json.loads((MODELS / "v1-text-two-classes.json").read_text(encoding="utf-8"))
    old, rows = tb.load(MODELS / "v1-text-two-classes.tally"), record["rows"]
    old.merge(old.empty_like().partial_fit(rows, record["decisions"]))
    np.testing.assert_allclose(old.predict_proba(rows), record["after_learning"])
