"""Drift on DATA/work, and what it costs: python benchmarks/drift.py DATA [alarms|speed|watch]"""

import sys
import warnings
from functools import partial
from pathlib import Path
from timeit import repeat, timeit

import numpy as np
import polars as pl
from evaluation import blobs
from harness import duration, seconds

import tallybayes as tb

DATA = Path(sys.argv[1])


def tables():
    for path in sorted(DATA.glob("work/*.parquet")):
        table = pl.read_parquet(path)
        yield path.stem, table.drop("target", "fold"), table["target"], table["fold"]


def warned(call, rows):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        return call(rows), [str(each.message) for each in caught if each.category is tb.DataWarning]


def alarms():
    """Each third is held out in turn. Then up to eight number columns of one are each multiplied by 100."""
    print("| Table | Model | Past a PSI of 0.25 | Warnings | Rescaled | Named first | `predict` warns |")
    print("|---|---|---|---|---|---|---|")
    for name, X, y, folds in tables():
        for model in (tb.NaiveBayes(), tb.TunedNaiveBayes()):
            n_past, false_alarms = 0, []
            for fold in range(3):
                held_out = X.filter(folds == fold)
                warned(lambda kept: model.fit(X.filter(kept), y.filter(kept)), folds != fold)  # noqa: B023
                table, found = warned(model.drift, held_out)
                n_past = max(n_past, (table["psi"] > 0.25).sum())
                false_alarms += found + warned(model.predict, held_out)[1]
            numbers = [
                column for column in X.columns if X[column].dtype.is_numeric() and column in table["column"]
            ]
            numbers, n_first, n_warned = numbers[:: -(-len(numbers) // 8) or 1], 0, 0
            for column in numbers:
                rescaled = held_out.with_columns(pl.col(column).cast(float) * 100)
                n_first += warned(model.drift, rescaled)[0]["column"][0] == column
                n_warned += any(column in text for text in warned(model.predict, rescaled)[1])
            cells = name, type(model).__name__, n_past, len(false_alarms), len(numbers), n_first, n_warned
            print("| " + " | ".join(map(str, cells)) + " |", *false_alarms, flush=True)


def speed():
    """Both take the same rows."""
    print("| Data | `fit` | `drift` | Ratio |\n|---|---|---|---|")
    reviews = pl.read_parquet(DATA / "text/imdb.parquet")
    X, y = blobs(1_000_000, 40, 8)
    cases = [
        ("1M x 40", X, y),
        ("1M x 40, log-normal", np.exp(X), y),
        ("imdb", reviews["text"], reviews["target"]),
    ]
    warnings.simplefilter("ignore", tb.DataWarning)
    for name, X, y in [*cases, *(table[:3] for table in tables())]:
        model = tb.NaiveBayes().fit(X, y)
        model.drift(X)
        fit, drift = seconds(lambda: tb.NaiveBayes().fit(X, y), 0.3), seconds(lambda: model.drift(X), 0.3)  # noqa: B023
        print(f"| {name} | {duration(fit)} | {duration(drift)} | {drift / fit:.2f} |", flush=True)


def watch():
    """What looking for drift adds to `predict`: in a model's first call, its next few, and a long run."""
    print("| Data | Rows | Without | First call | Next calls | Mean of a run |\n|---|---|---|---|---|---|")
    cases = [("20 numbers", *blobs(n_rows, 20, 3)) for n_rows in (300, 1_000_000)]
    for name, X, y in [*cases, *(table[:3] for table in tables() if table[0] in ("attrition", "flights"))]:
        times = []
        for _ in range(5):
            model = tb.NaiveBayes().fit(X, y)
            predict = partial(model.predict, X)
            model._watches_for_drift = False
            without = min(repeat(predict, number=1, repeat=3))
            model._watches_for_drift = True
            first, *later = repeat(predict, number=1, repeat=10)
            n_calls = int(0.3 / without) + 1
            times.append([without, first, min(later), timeit(predict, number=n_calls) / n_calls])
        print(f"| {name} | {len(y):,} | {' | '.join(map(duration, np.min(times, axis=0)))} |", flush=True)


if __name__ == "__main__":
    for job in (alarms, speed, watch):
        if job.__name__ in (sys.argv[2:] or [job.__name__]):
            job()
