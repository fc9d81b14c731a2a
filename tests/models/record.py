"""Writes the fixtures that the current format version lacks. Those that exist never change."""

import datetime
import json
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

import tallybayes as tb
from tallybayes.cli import main
from tallybayes.core.modelfile import VERSION

random = np.random.default_rng(0)
labels = random.choice(["甲", "b", "c"], 90).tolist()
rows = [
    {
        "id": number,
        "size": float(random.normal(ord(label) % 3)),
        "colour": str(random.choice(["青绿", "pale", label])),
        "flag": bool(random.random() < 0.3),
        "note": f"a remarkably long word 好吃 {random.choice(['or not', label])}",
        **{name: int(random.poisson(2)) for name in ("red", "blue", "heads", "tails", "calls", "age")},
    }
    for number, label in enumerate(labels)
]
bags = {"red": "multinomial", "blue": "multinomial", "heads": "complement", "tails": "complement"}
families = bags | {
    "calls": "poisson",
    "age": tb.Binned(3),
    "note": "text",
    "colour": tb.Categorical("category"),
}

WORDS = ["we", "don't", "我们", "İyi", "ıslak", "good", "bad", "好吃", "太慢", "price", "late", "fresh"]
WORDS += ["cold", ",", "!"]
# The classes are of unequal size, so that the smoothing shows.
topics = random.choice(["甲", "b", "c"], 90, p=[0.7, 0.2, 0.1]).tolist()
two_topics = ["b" if topic == "c" else topic for topic in topics]
documents = [" ".join(random.choice([*WORDS, topic, topic], 7)) for topic in topics]
bag_rows = [
    [int(random.random() < 0.02 + 0.4 * (column == ord(label) % 3)) for column in range(210)]
    for label in labels
]
office_rows = [
    {
        "id": row["id"],
        "opened": str(datetime.date(2020, 1, 1) + datetime.timedelta(3 * row["id"])),
        "code": f"K{random.integers(10**8)}",
        "blank": None,
        "note": document,
        **{name: row[name] for name in ("size", "colour", "flag", "calls")},
    }
    for row, document in zip(rows, documents, strict=True)
]


def fitted_by_command(*options):
    def fit(path):
        with tempfile.TemporaryDirectory() as folder:
            pl.DataFrame(office_rows).with_columns(label=pl.Series(labels)).write_csv(f"{folder}/rows.csv")
            assert not main(["fit", f"{folder}/rows.csv", "-o", str(path), *options])
        return office_rows

    return fit


def fitted(model, X, y, form=list):
    def fit(path):
        model.fit(form(X), y).save(path)
        return X

    return fit


def with_dates(X):
    return pl.DataFrame(X).with_columns(pl.col("opened").str.to_date())


cities = [{"city": city} for city in ["paris", 1, "1", "Paris ", "Rome", *["Paris"] * 85]]
stopped = tb.Text(stop_words=["我们", "don't", "İyi", "good"], min_count=2, binary=False)
# Enough rows for a histogram to drop bits, and for pairs and trees to be worth fitting.
skewed = random.lognormal(size=(5000, 3))
parities = ((skewed > 1).sum(axis=1) % 2 + (skewed[:, 0] > 2) + (skewed[:, 1] > skewed[:, 2])) // 2
MODELS = {
    "plain": fitted(tb.NaiveBayes(families, alpha=0.5, ddof=1, loss={"b": {"c": 4}}), rows, labels),
    "tuned": fitted(tb.TunedNaiveBayes({"note": "ignore"}, max_pairs=6), rows, labels),
    "text-two-classes": fitted(tb.NaiveBayes(), documents, two_topics),
    "text-three-classes": fitted(tb.NaiveBayes(), documents, topics),
    "text-stop-words": fitted(tb.NaiveBayes(stopped), documents, topics),
    "tuned-text": fitted(tb.TunedNaiveBayes(), documents, topics),
    "tuned-bag": fitted(tb.TunedNaiveBayes("multinomial"), bag_rows, labels),
    "left-out": fitted(tb.NaiveBayes(), office_rows, labels, with_dates),
    "spellings": fitted(tb.NaiveBayes("categorical"), cities, labels),
    "kernel": fitted(tb.NaiveBayes(), skewed.tolist(), parities),
    "trees": fitted(tb.TunedNaiveBayes(trees=True, max_pairs=8), skewed.tolist(), parities),
    "characters": fitted(tb.NaiveBayes(tb.Text(analyzer="char")), documents, topics),
    "command": fitted_by_command("--alpha", "0.5"),
    "command-tuned": fitted_by_command("--tune"),
}

for name, fit in MODELS.items():
    path = Path(__file__).with_name(f"v{VERSION}-{name}.tally")
    if path.exists():
        continue
    some, model = fit(path)[:6], tb.load(path)
    decisions = model.predict(some).tolist()
    record = {"rows": some, "decisions": decisions, "probabilities": model.predict_proba(some).tolist()}
    record["after_learning"] = model.partial_fit(some, decisions).predict_proba(some).tolist()
    path.with_suffix(".json").write_text(json.dumps(record, ensure_ascii=False) + "\n", encoding="utf-8")
