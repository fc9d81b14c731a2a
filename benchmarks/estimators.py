"""The estimators beside scikit-learn, mlpack and ONNX Runtime: python benchmarks/estimators.py [NAME...]"""

from functools import partial

import mlpack
import numpy as np
import onnxruntime
import pandas as pd
import scipy.sparse
from harness import Peer, race, run
from mixed_peer import MixedPeer
from skl2onnx import to_onnx
from sklearn import naive_bayes

import tallybayes as tb

RANDOM = np.random.default_rng(0)


def blobs(n_rows, width, n_classes):
    y = RANDOM.integers(0, n_classes, n_rows)
    return RANDOM.normal(size=(n_rows, width)) + RANDOM.normal(0, 0.3, (n_classes, width))[y], y


def onnx_session(model, X):
    """ONNX Runtime at its fastest: float32, and an array out instead of a list of dicts."""
    graph = to_onnx(model, X[:1].astype(np.float32), options={"zipmap": False})
    return onnxruntime.InferenceSession(graph.SerializeToString())


def against_sklearn(title, name, X, y):
    ours, theirs = getattr(tb, name)(), getattr(naive_bayes, name)()
    race(f"{title}: fit", lambda: ours.fit(X, y), Peer("scikit-learn", lambda: theirs.fit(X, y)))
    peer = Peer("scikit-learn", lambda: theirs.predict_proba(X))
    race(f"{title}: predict_proba", lambda: ours.predict_proba(X), peer)
    np.testing.assert_allclose(ours.predict_proba(X[:1000]), theirs.predict_proba(X[:1000]), atol=1e-6)


def gaussian():
    against_sklearn("Gaussian 1M x 50, 10 classes", "GaussianNB", *blobs(1_000_000, 50, 10))


def gaussian_other_peers():
    X, y = blobs(1_000_000, 50, 10)
    ours, title = tb.GaussianNB(), "Gaussian 1M x 50, 10 classes"
    race(f"{title}: fit", lambda: ours.fit(X, y), Peer("mlpack", lambda: mlpack.nbc(training=X, labels=y)))
    session, singles = onnx_session(naive_bayes.GaussianNB().fit(X, y), X), X.astype(np.float32)
    peer = Peer("ONNX Runtime", lambda: session.run(["probabilities"], {"X": singles}))
    race(f"{title}: predict_proba", lambda: ours.predict_proba(X), peer)


def automatic():
    X, y = blobs(1_000_000, 40, 8)
    for shape, data in (("normal", X), ("log-normal", np.exp(X))):
        ours, theirs, title = (
            tb.NaiveBayes(),
            naive_bayes.GaussianNB(),
            f"NaiveBayes, {shape} 1M x 40, 8 classes",
        )
        for method, arguments in (("fit", (data, y)), ("predict_proba", (data,))):
            peer = Peer("scikit-learn", partial(getattr(theirs, method), *arguments))
            race(f"{title}: {method}", partial(getattr(ours, method), *arguments), peer)


def automatic_on_few_rows():
    def fit_and_predict(make, X, y):
        return make().fit(X, y).predict_proba(X)

    for n_rows, width, n_classes in ((1000, 10, 2), (20_000, 30, 2), (100_000, 20, 2), (500, 2000, 5)):
        data = blobs(n_rows, width, n_classes)
        peer = Peer("scikit-learn", partial(fit_and_predict, naive_bayes.GaussianNB, *data))
        for numbers in ("auto", "gaussian"):
            ours = partial(fit_and_predict, partial(tb.NaiveBayes, numbers=numbers), *data)
            race(f"NaiveBayes, {n_rows:,} x {width:,}, {numbers}: fit and predict_proba", ours, peer)


def narrow():
    against_sklearn("Gaussian 2M x 10, 2 classes", "GaussianNB", *blobs(2_000_000, 10, 2))


def categorical():
    X, y = RANDOM.integers(0, 12, (1_000_000, 30)), RANDOM.integers(0, 5, 1_000_000)
    against_sklearn("Categorical 1M x 30, 12 levels, 5 classes", "CategoricalNB", X, y)


def multinomial():
    n_rows, width, per_row = 300_000, 100_000, 50
    counts = RANDOM.integers(1, 4, n_rows * per_row).astype(float)
    columns, starts = RANDOM.integers(0, width, len(counts)), np.arange(0, len(counts) + 1, per_row)
    X = scipy.sparse.csr_matrix((counts, columns, starts), (n_rows, width))
    X.sum_duplicates()
    title = "Multinomial CSR 300k x 100k, 50 entries a row, 20 classes"
    against_sklearn(title, "MultinomialNB", X, RANDOM.integers(0, 20, n_rows))


def bernoulli():
    X, y = (RANDOM.random((200_000, 300)) < 0.3).astype(float), RANDOM.integers(0, 10, 200_000)
    against_sklearn("Bernoulli 200k x 300, 10 classes", "BernoulliNB", X, y)


def one_row():
    X, y = blobs(10_000, 50, 10)
    ours, theirs, row = tb.GaussianNB().fit(X, y), naive_bayes.GaussianNB().fit(X, y), X[:1]
    session, feed = onnx_session(theirs, X), {"X": row.astype(np.float32)}
    race(
        "One row of 50, 10 classes: predict_proba",
        lambda: ours.predict_proba(row),
        Peer("scikit-learn", lambda: theirs.predict_proba(row)),
        Peer("ONNX Runtime", lambda: session.run(["probabilities"], feed)),
    )


def mixed_table():
    X, y = blobs(1_000_000, 8, 3)
    numbers = {f"number {index}": X[:, index] for index in range(8)}
    words = np.array([f"level {index}" for index in range(20)], object)
    strings = {f"string {index}": words[RANDOM.integers(0, 18, len(y)) + y] for index in range(8)}
    table, ours, theirs = (
        pd.DataFrame(numbers | strings),
        tb.NaiveBayes(),
        MixedPeer(list(numbers), list(strings)),
    )
    title, name = "pandas, 1M x (8 numbers + 8 strings), 3 classes", "scikit-learn"
    race(f"{title}: fit", lambda: ours.fit(table, y), Peer(name, lambda: theirs.fit(table, y)))
    peer = Peer(name, lambda: theirs.predict_proba(table))
    race(f"{title}: predict_proba", lambda: ours.predict_proba(table), peer)


def dates():
    """The peer is handed the parts, as a user of scikit-learn would make them."""
    moments = pd.Series(RANDOM.integers(16 * 10**8, 17 * 10**8, 1_000_000).astype("M8[s]"))
    y = RANDOM.random(len(moments)) < 0.2 + 0.2 * (moments.dt.day_of_week > 4) + 0.2 * (moments.dt.hour < 6)

    def parts(table):
        when = pd.to_datetime(table["when"]).dt
        return np.column_stack([when.year - 2020, when.month, when.day, when.day_of_week, when.hour])

    def races(title, table):
        ours, theirs, name = tb.NaiveBayes("date"), naive_bayes.CategoricalNB(), "pandas + scikit-learn"
        race(f"{title}: fit", lambda: ours.fit(table, y), Peer(name, lambda: theirs.fit(parts(table), y)))
        peer = Peer(name, lambda: theirs.predict_proba(parts(table)))
        race(f"{title}: predict_proba", lambda: ours.predict_proba(table), peer)

    races("pandas, 1M timestamps", pd.DataFrame({"when": moments}))
    races("pandas, 1M timestamps as strings", pd.DataFrame({"when": moments.astype(str)}))


if __name__ == "__main__":
    run(
        gaussian,
        gaussian_other_peers,
        automatic,
        automatic_on_few_rows,
        narrow,
        categorical,
        multinomial,
        bernoulli,
        one_row,
        mixed_table,
        dates,
    )
