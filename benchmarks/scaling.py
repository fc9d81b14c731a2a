"""What ten times the input costs: python benchmarks/scaling.py

One row's `partial_fit` should cost the same in a model ten times the size.
"""

import tracemalloc

import numpy as np
import polars as pl
import scipy.sparse
from harness import duration, seconds

import tallybayes as tb
from tallybayes.kernels.jit import always_compile

RANDOM = np.random.default_rng(0)


def labels(n_rows):
    return np.arange(n_rows) % 5


def numbers(size):
    return RANDOM.normal(size=(size, 20)) + labels(size)[:, None] / 9


def columns(size):
    return RANDOM.normal(size=(200, size // 100))


def categories(size):
    return pl.DataFrame({"key": np.arange(size).astype(str)})


def documents(size):
    return [" ".join(map(str, words)) for words in RANDOM.zipf(1.3, (size // 10, 20)).tolist()]


def counts(size):
    return scipy.sparse.csr_matrix(
        (np.ones(1000), (np.arange(1000), RANDOM.integers(0, size, 1000))), (1000, size)
    )


def jobs(make, size):
    X = make(size)
    y, families = labels(np.shape(X)[0]), "categorical" if make is categories else None
    model, row = tb.NaiveBayes(families).fit(X, y), X[:1]
    yield "fit", lambda: tb.NaiveBayes(families).fit(X, y)
    yield "predict_proba", lambda: model.predict_proba(X)
    if make in (numbers, columns):
        yield "report", model.report
        yield "to_onnx", model.to_onnx
    if make is numbers:
        yield "to_sql", lambda: model.to_sql("rows", "duckdb")
        yield "tuned fit", lambda: tb.TunedNaiveBayes().fit(X[: size // 10], y[: size // 10])
    if make is not columns:
        yield "partial_fit of one row", lambda: model.partial_fit(row, y[:1])


def cost(job):
    job()
    time_taken = seconds(job, 0.15)
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return time_taken, peak


if __name__ == "__main__":
    always_compile()
    print("| Ten times the | Job | Smaller | Larger | Time grows | Memory grows |\n" + "|---" * 6 + "|")
    for make in (numbers, columns, categories, documents, counts):
        for (title, small), (_, large) in zip(jobs(make, 50_000), jobs(make, 500_000), strict=True):
            (before, held), (after, peak) = cost(small), cost(large)
            growth = f"{after / before:.1f}x | {peak / held:.1f}x"
            print(
                f"| {make.__name__} | {title} | {duration(before)} | {duration(after)} | {growth} |",
                flush=True,
            )
