"""Every feature through every interface, on shapes that nothing was tuned for, worst ratio first.

python benchmarks/everywhere.py [WORD...] runs the cases whose titles hold one of the words. The peer is
scikit-learn where it does the job. Elsewhere it is one read of the data, or a copy of the model's numbers,
which no job can be expected to beat.
"""

import functools
import pickle
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import scipy.sparse
from harness import duration, seconds
from mixed_peer import MixedPeer
from sklearn import naive_bayes
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder

import tallybayes as tb

RANDOM = np.random.default_rng(0)
SCIKIT, READ = "scikit-learn", "one read"
METHODS = "predict", "predict_proba", "predict_log_proba", "predict_joint_log_proba"


def labels(n_rows, n_classes=5):
    return RANDOM.permutation(np.arange(n_rows) % n_classes)


def counts(n_rows, width):
    return RANDOM.integers(0, 6, (n_rows, width))


def sparse(n_rows=40_000, width=30_000):
    columns = (RANDOM.pareto(0.4, n_rows * 40) % width).astype(int)
    return scipy.sparse.csr_matrix(
        (np.ones(len(columns), int), (np.arange(len(columns)) // 40, columns)), (n_rows, width)
    )


def mixed(n_rows=100_000):
    words = np.array([f"level {index}" for index in range(30)], object)
    columns = {f"n{index}": RANDOM.normal(size=n_rows) for index in range(4)}
    return pd.DataFrame(columns | {f"s{index}": RANDOM.choice(words, n_rows) for index in range(4)})


def with_strings(table, dtype):
    return table.astype(dict.fromkeys(table.columns[4:], dtype))


def encoded_categorical():
    return make_pipeline(OrdinalEncoder(), naive_bayes.CategoricalNB())


def mixed_peer():
    return MixedPeer([f"n{index}" for index in range(4)], [f"s{index}" for index in range(4)])


def fit_and_predict(title, ours, theirs, X, y, methods=("predict_proba",), peer_input=lambda X: X):
    yield f"{title}: fit", lambda: ours.fit(X, y), SCIKIT, lambda: theirs.fit(peer_input(X), y)
    for method in methods:
        ours.fit(X, y), theirs.fit(peer_input(X), y)
        own, peer = getattr(ours, method), getattr(theirs, method)
        yield f"{title}: {method}", functools.partial(own, X), SCIKIT, lambda peer=peer: peer(peer_input(X))


def replacement(title, name, X, y=None, methods=("predict_proba",)):
    y = labels(np.shape(X)[0]) if y is None else y
    return fit_and_predict(
        f"{name}, {title}", getattr(tb, name)(), getattr(naive_bayes, name)(), X, y, methods
    )


def batches_of(size, name):
    X, y = (sparse(size), labels(size)) if name == "MultinomialNB" else (counts(size, 30), labels(size))
    ours, theirs = (getattr(library, name)().partial_fit(X, y, np.arange(5)) for library in (tb, naive_bayes))
    yield (
        f"{name}: partial_fit of {size}",
        lambda: ours.partial_fit(X, y),
        SCIKIT,
        lambda: theirs.partial_fit(X, y),
    )


def score():
    X, y = counts(100_000, 30) * 1.0, labels(100_000)
    ours, theirs = tb.MultinomialNB().fit(X, y), naive_bayes.MultinomialNB().fit(X, y)
    yield "MultinomialNB: score", lambda: ours.score(X, y), SCIKIT, lambda: theirs.score(X, y)


def own_features():
    X, y = RANDOM.normal(size=(200_000, 30)), labels(200_000)
    gappy, model = np.where(RANDOM.random(X.shape) < 0.3, np.nan, X), tb.NaiveBayes().fit(X, y)
    jobs = {
        "30% missing: fit": lambda: tb.NaiveBayes().fit(gappy, y),
        "30% missing: predict_proba": lambda: model.predict_proba(gappy),
        "decide with a loss": lambda: model.decide(X, 2 - 2 * np.eye(5), 0.9),
        "explain": lambda: model.explain(X),
        "explain, top 3": lambda: model.explain(X).top(3),
        "partial_fit and forget": lambda: model.partial_fit(X, y).forget(X, y),
        "cross_validate": lambda: tb.cross_validate(model, X, y).accuracy,
    }
    for title, job in jobs.items():
        yield f"NaiveBayes, 200k x 30, {title}", job, READ, X.sum


def model_features():
    X, y = sparse(), labels(40_000, 20)
    ours, theirs = tb.MultinomialNB().fit(X, y), naive_bayes.MultinomialNB().fit(X, y)
    with tempfile.TemporaryDirectory() as folder:
        path, pickled = Path(folder, "model"), Path(folder, "pickle")
        ours.save(path), pickled.write_bytes(pickle.dumps(theirs))
        yield (
            "MultinomialNB: save",
            lambda: ours.save(path),
            "pickle",
            lambda: pickled.write_bytes(pickle.dumps(theirs)),
        )
        yield (
            "MultinomialNB: load",
            lambda: tb.load(path),
            "pickle",
            lambda: pickle.loads(pickled.read_bytes()),
        )
    yield "MultinomialNB: merge", lambda: ours.merge(ours), READ, theirs.feature_count_.copy


def one_case():
    table, y = mixed(1000), labels(1000)
    ours, theirs, row = tb.NaiveBayes().fit(table, y), mixed_peer().fit(table, y), table[:1]
    case = row.to_dict("records")[0]
    yield "mixed: predict_one", lambda: ours.predict_one(case), SCIKIT, lambda: theirs.predict_proba(row)
    yield (
        "mixed: one row of pandas",
        lambda: ours.predict_proba(row),
        SCIKIT,
        lambda: theirs.predict_proba(row),
    )


def mixed_through(title, convert, back=lambda X: X):
    return fit_and_predict(
        f"mixed, {title}", tb.NaiveBayes(), mixed_peer(), convert(mixed()), labels(100_000), peer_input=back
    )


def cases():
    """Pairs of a name and a function, so that only the data that is wanted gets made."""
    make = functools.partial
    arrays = {
        "C order": lambda: counts(100_000, 30) * 1.0,
        "Fortran order": lambda: np.asfortranarray(counts(100_000, 30) * 1.0),
        "float32": lambda: counts(100_000, 30).astype(np.float32),
        "integers": lambda: counts(100_000, 30),
        "100 rows": lambda: counts(100, 10) * 1.0,
        "3,000 rows": lambda: counts(3000, 20) * 1.0,
        "20,000 columns": lambda: counts(200, 20_000) * 1.0,
        "list of rows": lambda: (counts(20_000, 30) * 1.0).tolist(),
        "pandas": lambda: pd.DataFrame(counts(100_000, 30) * 1.0).add_prefix("c"),
        "pandas, 100 rows": lambda: pd.DataFrame(counts(100, 10) * 1.0).add_prefix("c"),
        "Polars, 2,000 columns": lambda: pl.DataFrame(counts(1000, 2000) * 1.0),
    }
    targets = {
        "2 classes": lambda: labels(100_000, 2),
        "1,000 classes": lambda: labels(10_000, 1000),
        "string labels": lambda: labels(100_000).astype(str),
        "list of labels": lambda: labels(100_000).tolist(),
        "sorted labels": lambda: np.sort(labels(100_000)),
    }
    for name in ("GaussianNB", "MultinomialNB", "BernoulliNB", "CategoricalNB"):
        for title, X in arrays.items():
            methods = METHODS if title == "C order" else ("predict_proba",)
            yield (
                f"{name}, {title}",
                make(lambda t, n, X, m: replacement(t, n, X(), None, m), title, name, X, methods),
            )
        for title, y in targets.items():
            yield (
                f"{name}, {title}",
                make(lambda t, n, y: replacement(t, n, counts(len(y), 30) * 1.0, y), title, name, y()),
            )
        for size in (1, 1000):
            yield f"{name}: partial_fit of {size}", make(batches_of, size, name)
    for name in ("MultinomialNB", "ComplementNB", "BernoulliNB"):
        for form in ("csr", "csc"):
            yield (
                f"{name}, {form}",
                make(lambda n, f: replacement(f, n, sparse().asformat(f), methods=METHODS[:2]), name, form),
            )
    for title, dtype in {"object": object, "string": "str", "category": "category"}.items():
        yield (
            f"mixed, pandas {title}",
            make(mixed_through, f"pandas {title}", make(with_strings, dtype=dtype)),
        )
    yield "mixed, pandas nullable", make(mixed_through, "pandas nullable", pd.DataFrame.convert_dtypes)
    yield "mixed, Polars", make(mixed_through, "Polars", pl.from_pandas, pl.DataFrame.to_pandas)
    yield "mixed, Arrow", make(mixed_through, "Arrow", pa.table, pa.Table.to_pandas)
    yield (
        "mixed, dicts",
        make(mixed_through, "list of dicts", make(pd.DataFrame.to_dict, orient="records"), pd.DataFrame),
    )

    def distinct():
        X = pl.DataFrame({"key": RANDOM.permutation(1_000_000).astype(str)})
        return fit_and_predict(
            "a million categories", tb.CategoricalNB(), encoded_categorical(), X, labels(len(X), 2)
        )

    yield "a million categories", distinct
    yield from ((group.__name__, group) for group in (score, own_features, model_features, one_case))


def main():
    warnings.simplefilter("ignore")
    results = []
    for name, make_case in cases():
        if any(word in name for word in sys.argv[1:] or [""]):
            for title, ours, peer, theirs in make_case():
                for _ in range(2):
                    ours()  # compiles
                time.sleep(0.12)  # the peer's BLAS threads spin for a while after it returns
                own = seconds(ours, 0.06)
                results.append((peer, seconds(theirs, 0.03) / own, title, own))
    print("| Job | tallybayes | Peer | Times faster |\n|---|---|---|---|")
    for peer, ratio, title, own in sorted(results, key=lambda result: (result[0] != SCIKIT, result[1])):
        print(f"| {title} | {duration(own)} | {peer} | {ratio:.2g} |")


if __name__ == "__main__":
    from tallybayes.kernels.jit import always_compile

    always_compile()
    main()
