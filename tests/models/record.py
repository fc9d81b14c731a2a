"""Writes the fixtures of the current format version. Run once per new version; old files never change."""

import json
from pathlib import Path

import numpy as np

import tallybayes as tb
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
models = {"plain": tb.NaiveBayes(families, alpha=0.5, ddof=1, loss={"b": {"c": 4}})}
models["tuned"] = tb.TunedNaiveBayes({"note": "ignore"}, max_pairs=6)

for name, model in models.items():
    stem = Path(__file__).with_name(f"v{VERSION}-{name}")
    model.fit(rows, labels).save(stem.with_suffix(".tally"))
    decisions = model.predict(rows[:6]).tolist()
    record = {
        "rows": rows[:6],
        "decisions": decisions,
        "probabilities": model.predict_proba(rows[:6]).tolist(),
    }
    record["after_learning"] = model.partial_fit(rows[:6], decisions).predict_proba(rows[:6]).tolist()
    stem.with_suffix(".json").write_text(json.dumps(record, ensure_ascii=False) + "\n", encoding="utf-8")
