"""Every feature through every interface, on shapes that nothing was tuned for, worst ratio first.

python benchmarks/everywhere.py [PATTERN] runs the cases whose titles match a regular expression. The peer is
scikit-learn where it does the job. Elsewhere it is one read of the data, or a copy of the model's numbers,
which no job can be expected to beat.
"""

import pickle
import re
import sys
import tempfile
import time
import warnings
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import polars as pl
from harness import duration, seconds
from inputs import LABEL_CONTAINERS, NUMBER_CONTAINERS, RANDOM, TABLE_CONTAINERS, counts, labels, mixed, words
from mixed_peer import MixedPeer
from sklearn import naive_bayes
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder

import tallybayes as tb
from tallybayes.kernels.jit import always_compile

SCIKIT, READ = "scikit-learn", "one read"
ALL_METHODS = "predict", "predict_proba", "predict_log_proba", "predict_joint_log_proba"
DENSE_ESTIMATORS = "GaussianNB", "MultinomialNB", "BernoulliNB", "CategoricalNB"
SPARSE_ESTIMATORS = "MultinomialNB", "ComplementNB", "BernoulliNB"

# These go through every container.
COMMON_SHAPES = {
    "100 rows": partial(counts, 100, 10),
    "100,000 rows": partial(counts, 100_000, 30),
    "20,000 columns": partial(counts, 100, 20_000),
}
OTHER_SHAPES = {
    "3,000 rows": partial(counts, 3000, 20),
    "2 classes": partial(counts, 100_000, 30, 2),
    "1,000 classes": partial(counts, 5000, 30, 1000),
    "500 columns and 100 classes": partial(counts, 2000, 500, 100),
    "5,000 columns, 98% zeros": partial(counts, 1000, 5000, 20, filled=0.02),
    "10,000 levels": partial(counts, 200_000, 5, levels=10_000),
}
SPARSE_SHAPES = {
    "100 rows": partial(words, 100, width=1000),
    "40,000 rows": partial(words, 40_000),
    "2 classes": partial(words, 40_000, 2),
    "1,000 classes": partial(words, 5000, 1000, width=3000),
}


def versus(ours, theirs, X, y, methods=("predict_proba",), back=lambda X: X):
    """Jobs as (title, ours, peer's name, peer's job). Our first prediction works the estimates out."""
    yield "fit", lambda: ours.fit(X, y), SCIKIT, lambda: theirs.fit(back(X), y)
    for method in methods:
        own, peer = getattr(ours, method), getattr(theirs, method)
        yield method, partial(own, X), SCIKIT, lambda peer=peer: peer(back(X))
    if len(methods) > 1:
        yield "score", lambda: ours.score(X, y), SCIKIT, lambda: theirs.score(X, y)
        both = [lambda model=model: model.fit(X, y).predict_proba(X) for model in (ours, theirs)]
        yield "fit, then predict_proba", both[0], SCIKIT, both[1]


def replacement(name, make, hold_X=np.asarray, hold_y=np.asarray, methods=("predict_proba",)):
    X, y = make()
    return versus(getattr(tb, name)(), getattr(naive_bayes, name)(), hold_X(X), hold_y(y), methods)


def partial_fit(name, make, hold=lambda X: X):
    X, y = make()
    X = hold(X)
    ours, theirs = (getattr(library, name)().partial_fit(X, y, np.arange(5)) for library in (tb, naive_bayes))
    yield "partial_fit", lambda: ours.partial_fit(X, y), SCIKIT, lambda: theirs.partial_fit(X, y)


def mixed_peer():
    return MixedPeer([f"n{index}" for index in range(4)], [f"s{index}" for index in range(4)])


def mixed_table(n_rows, hold, back):
    table, y = mixed(n_rows)
    return versus(tb.NaiveBayes(), mixed_peer(), hold(table), y, back=back)


def million_codes():
    X, y = RANDOM.permutation(1_000_000)[:, None], labels(1_000_000, 2)
    return versus(tb.CategoricalNB(), naive_bayes.CategoricalNB(), X, y, ALL_METHODS[:2])


def million_strings():
    X, y = pl.DataFrame({"key": RANDOM.permutation(1_000_000).astype(str)}), labels(1_000_000, 2)
    return versus(tb.CategoricalNB(), make_pipeline(OrdinalEncoder(), naive_bayes.CategoricalNB()), X, y)


def one_case():
    table, y = mixed(1000)
    ours, theirs, row = tb.NaiveBayes().fit(table, y), mixed_peer().fit(table, y), table[:1]
    case, peer = row.to_dict("records")[0], partial(theirs.predict_proba, row)
    yield "predict_one", lambda: ours.predict_one(case), SCIKIT, peer
    yield "predict_proba of a pandas row", lambda: ours.predict_proba(row), SCIKIT, peer


def own_features():
    X, y = RANDOM.normal(size=(200_000, 30)), labels(200_000)
    gappy, model = np.where(RANDOM.random(X.shape) < 0.3, np.nan, X), tb.NaiveBayes().fit(X, y)
    jobs = {
        "fit, 30% missing": lambda: tb.NaiveBayes().fit(gappy, y),
        "predict_proba, 30% missing": lambda: model.predict_proba(gappy),
        "decide with a loss": lambda: model.decide(X, 2 - 2 * np.eye(5), 0.9),
        "explain": lambda: model.explain(X),
        "explain, top 3": lambda: model.explain(X).top(3),
        "partial_fit and forget": lambda: model.partial_fit(X, y).forget(X, y),
    }
    return ((title, job, READ, X.sum) for title, job in jobs.items())


def whole_model():
    X, y = words(40_000, 20)
    ours, theirs = tb.MultinomialNB().fit(X, y), naive_bayes.MultinomialNB().fit(X, y)
    with tempfile.TemporaryDirectory() as folder:
        path, pickled = Path(folder, "model"), Path(folder, "pickle")
        yield "save", lambda: ours.save(path), "pickle", lambda: pickled.write_bytes(pickle.dumps(theirs))
        yield "load", lambda: tb.load(path), "pickle", lambda: pickle.loads(pickled.read_bytes())
    yield "merge", lambda: ours.merge(ours), READ, theirs.feature_count_.copy


def cases():
    """Titles, and functions that list their jobs, so that only the data that is wanted gets made."""
    for name in DENSE_ESTIMATORS:
        for shape, make in (COMMON_SHAPES | OTHER_SHAPES).items():
            methods = ALL_METHODS if shape == "100,000 rows" else ALL_METHODS[:2]
            yield f"{name}, {shape}, C order", partial(replacement, name, make, methods=methods)
        for (shape, make), (held, hold) in product(COMMON_SHAPES.items(), NUMBER_CONTAINERS.items()):
            if held != "C order":
                yield f"{name}, {shape}, {held}", partial(replacement, name, make, hold)
        for held, hold in LABEL_CONTAINERS.items():
            yield f"{name}, {held}", partial(replacement, name, COMMON_SHAPES["100,000 rows"], hold_y=hold)
        for size, held in product((1, 1000), ("C order", "pandas")):
            jobs = partial(partial_fit, name, partial(counts, size, 30), NUMBER_CONTAINERS[held])
            yield f"{name}, batches of {size:,}, {held}", jobs
    for name in SPARSE_ESTIMATORS:
        for (shape, make), form in product(SPARSE_SHAPES.items(), ("CSR", "CSC")):
            jobs = partial(replacement, name, make, lambda X, form=form: X.asformat(form.lower()))
            yield f"{name}, {shape}, {form}", partial(jobs, methods=ALL_METHODS[:2])
        for size in (1, 1000):
            yield f"{name}, batches of {size:,}, CSR", partial(partial_fit, name, partial(words, size))
    for n_rows, (held, ways) in product((100, 100_000), TABLE_CONTAINERS.items()):
        yield f"NaiveBayes, {n_rows:,} mixed rows, {held}", partial(mixed_table, n_rows, *ways)
    yield "CategoricalNB, a million integer categories", million_codes
    yield "CategoricalNB, a million string categories", million_strings
    yield "NaiveBayes, one mixed row", one_case
    yield "NaiveBayes, 200,000 x 30", own_features
    yield "MultinomialNB, 30,000 columns and 20 classes", whole_model


def main(pattern=""):
    warnings.simplefilter("ignore")
    always_compile()
    results = []
    for case, list_jobs in cases():
        for title, ours, peer, theirs in list_jobs() if re.search(pattern, case) else ():
            ours()  # compiles
            time.sleep(0.2)  # the peer's BLAS threads spin for a while after it returns
            own, other = seconds(ours, 0.15), seconds(theirs, 0.1)
            results.append((peer != SCIKIT, other / own, f"{case}: {title}", own, peer, other))
    print("| Job | tallybayes | Peer | Its time | Times faster |\n" + "|---" * 5 + "|")
    for _, ratio, title, own, peer, other in sorted(results):
        shown = f"{ratio:.2g}" if ratio < 10 else f"{ratio:.0f}"
        print(f"| {title} | {duration(own)} | {peer} | {duration(other)} | {shown} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
