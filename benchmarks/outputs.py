"""Evaluation, reports and exports on shapes that nothing was tuned for, worst ratio first.

python benchmarks/outputs.py [WORD...] runs the jobs whose titles hold all the words. The peer is scikit-learn
or skl2onnx where one does the job, and elsewhere one read of the data.
"""

import sys
import time
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
import skl2onnx
from everywhere import READ, SCIKIT
from harness import duration, seconds
from inputs import NUMBER_CONTAINERS, RANDOM, TABLE_CONTAINERS, counts, labels, mixed, words
from mixed_peer import MixedPeer
from sklearn import metrics, naive_bayes
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.impute import SimpleImputer
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline

import tallybayes as tb
from tallybayes.kernels.jit import always_compile

FOLDS, ROWS, SKL2ONNX = 10, 20_000, "skl2onnx"
ARRAYS = "C order", "Fortran order", "float32", "integers", "pandas", "Polars"
GAUSSIAN = tb.GaussianNB(), naive_bayes.GaussianNB()
MULTINOMIAL = tb.MultinomialNB(), naive_bayes.MultinomialNB()
CATEGORICAL = tb.CategoricalNB(), naive_bayes.CategoricalNB(min_categories=6)


class Case(NamedTuple):
    ours: Any
    theirs: Any
    X: Any
    y: Any
    # What makes X a table that scikit-learn reads.
    convert: Callable = lambda X: X


class MixedClassifier(ClassifierMixin, BaseEstimator):
    def fit(self, table, y):
        is_string = table.columns.str.startswith("s")
        peer = MixedPeer(table.columns[~is_string], table.columns[is_string])
        self.classes_, self.peer_ = np.unique(y), peer.fit(table, y)
        return self

    def predict_proba(self, table):
        return self.peer_.predict_proba(table)

    def predict(self, table):  # cross_val_predict demands it, but never calls it
        raise NotImplementedError


def numbers(models=GAUSSIAN, shape=(ROWS, 30), n_classes=5, hold_X=np.asarray, hold_y=np.asarray):
    X, y = counts(*shape, n_classes)
    return Case(*models, hold_X(X), hold_y(y))


def gappy():
    models = tb.GaussianNB(), make_pipeline(SimpleImputer(), naive_bayes.GaussianNB())
    return numbers(models, hold_X=lambda X: np.where(RANDOM.random(X.shape) < 0.3, np.nan, X))


def distinct(n_rows=1_000_000):
    models = tb.CategoricalNB(), naive_bayes.CategoricalNB(min_categories=n_rows)
    return Case(*models, RANDOM.permutation(n_rows)[:, None], labels(n_rows, 2))


def text(n_rows=2000):
    documents = [" ".join(f"w{word}" for word in row) for row in RANDOM.zipf(1.2, (n_rows, 40)) % 50_000]
    theirs = make_pipeline(CountVectorizer(ngram_range=(1, 2), binary=True), naive_bayes.MultinomialNB())
    return Case(tb.NaiveBayes(), theirs, documents, labels(n_rows, 2))


def sparse(form):
    X, y = words(ROWS)
    return Case(*MULTINOMIAL, X.asformat(form), y)


def table(hold, back):
    X, y = mixed(ROWS)
    return Case(tb.NaiveBayes(), MixedClassifier(), hold(X), y, back)


def wide_table():
    X, y = counts(200, 5000)
    X = NUMBER_CONTAINERS["pandas"](X).assign(s=RANDOM.choice(list("abc"), len(y)))
    return Case(tb.NaiveBayes(), MixedClassifier(), X, y)


# Every job runs on these.
SHAPES = {
    "100 rows": partial(numbers, GAUSSIAN, (100, 10)),
    "100 rows of counts": partial(numbers, MULTINOMIAL, (100, 10)),
    "100 rows of categories": partial(numbers, CATEGORICAL, (100, 10)),
    "20,000 columns": partial(numbers, GAUSSIAN, (200, 20_000)),
    "20,000 columns of counts": partial(numbers, MULTINOMIAL, (200, 20_000)),
    "2 classes": partial(numbers, n_classes=2),
    "1,000 classes": partial(numbers, MULTINOMIAL, (10_000, 6), 1000),
    "string labels": partial(numbers, CATEGORICAL, hold_y=lambda y: y.astype(str)),
    "sorted labels": partial(numbers, hold_y=np.sort),
    "30% missing": gappy,
    "a million categories": distinct,
    "text": text,
}
# Only cross-validation runs on these. Counts are its hardest case, as the peer needs just matrix products.
CONTAINERS = {
    **{f"counts, {name}": partial(numbers, MULTINOMIAL, hold_X=NUMBER_CONTAINERS[name]) for name in ARRAYS},
    **{f"counts, {form.upper()}": partial(sparse, form) for form in ("csr", "csc")},
    **{f"mixed, {name}": partial(table, *ways) for name, ways in TABLE_CONTAINERS.items()},
    "mixed, pandas of 5,000 columns": wide_table,
}


def read(X):
    return "".join(X) if isinstance(X, list) else X.sum()


def cross_validate(case):
    def theirs():
        cross_val_predict(case.theirs, case.convert(case.X), case.y, cv=FOLDS, method="predict_proba")

    return lambda: tb.cross_validate(case.ours, case.X, case.y, FOLDS), SCIKIT, theirs


def evaluate(case):
    X, y = case.X, case.y
    ours, peer = clone(case.ours).fit(X, y), clone(case.theirs).fit(X, y)

    def theirs():
        chances = peer.predict_proba(X)
        metrics.confusion_matrix(y, peer.classes_[chances.argmax(axis=1)]), metrics.log_loss(y, chances)
        metrics.roc_auc_score(y, chances[:, 1] if chances.shape[1] == 2 else chances, multi_class="ovr")

    return lambda: tb.evaluate(ours, X, y).to_dict(), SCIKIT, theirs


def model_report(case):
    return clone(case.ours).fit(case.X, case.y).report, READ, lambda: read(case.X)


def cross_validate_and_report(case):
    return lambda: tb.cross_validate(case.ours, case.X, case.y, FOLDS).report(), READ, lambda: read(case.X)


def to_sql(case):
    return partial(clone(case.ours).fit(case.X, case.y).to_sql, "data"), READ, lambda: read(case.X)


def to_onnx(case):
    ours = clone(case.ours).fit(case.X, case.y).to_onnx
    if isinstance(case.X, list):  # text, which is refused
        return ours, READ, lambda: read(case.X)
    peer = clone(case.theirs).fit(case.X, case.y)
    return ours, SKL2ONNX, lambda: skl2onnx.to_onnx(peer, case.X[:1]).SerializeToString()


def own_time(job):
    """How long the job takes, and whether that is to refuse."""
    answers = []

    def attempt():
        with suppress(tb.TallyBayesError):
            answers[:] = [job()]

    attempt()  # compiles
    time.sleep(0.1)  # the last peer's BLAS threads spin for a while after it returns
    return seconds(attempt, 0.04), not answers


def main(*wanted):
    warnings.simplefilter("ignore")
    always_compile()
    jobs = [cross_validate, evaluate, model_report, cross_validate_and_report, to_sql, to_onnx]
    results = []
    for name, make_case in (SHAPES | CONTAINERS).items():
        make_case = cache(make_case)
        for job in jobs if name in SHAPES else [cross_validate]:
            title = f"{job.__name__}: {name}"
            if all(word in title for word in wanted):
                ours, peer, theirs = job(make_case())
                own, is_refused = own_time(ours)
                results.append((seconds(theirs, 0.04) / own, title + " (refused)" * is_refused, own, peer))
    print("| Job | tallybayes | Peer | Times faster |\n|---|---|---|---|")
    for ratio, title, own, peer in sorted(results, key=lambda result: (result[-1] == READ, result)):
        print(f"| {title} | {duration(own)} | {peer} | {ratio:{'.2g' if ratio < 10 else '.0f'}} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
