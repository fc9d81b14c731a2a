"""A tuned model's reasons, how fast and how steady: python benchmarks/reasons.py DATA_FOLDER [NAME...]

Steadiness is the share of the fifth of the rows likeliest to be in the rarer class that keep their three
reasons under another seed. The tables are those of `tuned_tables.py`.
"""

import sys
import timeit
from pathlib import Path

import numpy as np
import polars as pl

import tallybayes as tb

TABLES = "telco-churn", "credit-g", "adult", "flights", "electricity"


def microseconds(work, n_rows):
    return f"{1e6 * min(timeit.repeat(work, number=1, repeat=5)) / n_rows:.1f}"


def measured(table):
    X, y = table.drop("target", "fold"), table["target"]
    model, other = (tb.TunedNaiveBayes(random_state=seed).fit(X, y) for seed in (0, 1))
    X, rarer = X.head(20_000), model.class_count_.argmin()
    riskiest = X[np.argsort(-model.predict_proba(X)[:, rarer])[: len(X) // 5]]
    reasons = (map(set, one.explain(riskiest).top(3, model.classes_[rarer])) for one in (model, other))
    steadiness = np.mean([first == second for first, second in zip(*reasons, strict=True)])
    explanation = model.explain(X)
    times = (microseconds(work, len(X)) for work in (lambda: model.explain(X), lambda: explanation.top(3)))
    n_with_trees = sum("trees" in one.explain(X.head(1)).terms for one in (model, other))
    return ("no", "under one seed", "yes")[n_with_trees], *times, f"{steadiness:.0%}"


print("| Table | Trees | `explain`, µs a row | `top(3)`, µs a row | Steady |\n" + "|---" * 5 + "|")
for name in sys.argv[2:] or TABLES:
    (path,) = Path(sys.argv[1]).glob(f"*/{name}.parquet")
    print("|", " | ".join([name, *measured(pl.read_parquet(path))]), "|")
