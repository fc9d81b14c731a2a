"""Cross-validation and reports: python benchmarks/evaluation.py [NAME...]"""

import numpy as np
import pandas as pd
from harness import duration, once, run, seconds
from sklearn import naive_bayes
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder

import tallybayes as tb

RANDOM = np.random.default_rng(0)


def blobs(n_rows, width, n_classes, spread=0.3):
    y = RANDOM.permutation(np.arange(n_rows) % n_classes)
    return RANDOM.normal(size=(n_rows, width)) + RANDOM.normal(0, spread, (n_classes, width))[y], y


def compare(title, X, y, peer, peer_name, folds=10, **settings):
    """The peer takes seconds, so it runs once. So do the figures and the report, which are cached."""

    def ours():
        return tb.cross_validate(tb.NaiveBayes(**settings), X, y, folds)

    ours().report()  # compiles and imports
    own_time = seconds(ours)
    peer_time = once(lambda: cross_val_predict(peer, X, y, cv=folds, method="predict_proba"))
    ratio = peer_time / own_time
    print(f"| {title} | {duration(own_time)} | {peer_name} | {duration(peer_time)} | {ratio:.1f}x |")
    evaluation = ours()
    print(f"| then all figures | {duration(once(evaluation.to_dict))} | | | |")
    print(f"| then the report | {duration(once(evaluation.report))} | | | |", flush=True)


def gaussian():
    X, y = blobs(1_000_000, 50, 10)
    for numbers in ("auto", "gaussian"):
        compare(
            f"1M x 50, 10 classes, {numbers}", X, y, naive_bayes.GaussianNB(), "GaussianNB", numbers=numbers
        )


def tiny():
    compare("17 x 8, 8 folds", *blobs(17, 8, 2), naive_bayes.GaussianNB(), "GaussianNB", folds=8)


def many_classes():
    compare("20k x 16, 26 classes", *blobs(20_000, 16, 26, 1), naive_bayes.GaussianNB(), "GaussianNB")


def wide():
    compare("5k x 2,000, 5 classes", *blobs(5_000, 2_000, 5, 0.03), naive_bayes.GaussianNB(), "GaussianNB")


def strings():
    y = RANDOM.integers(0, 3, 500_000)
    levels = np.array([f"level {number}" for number in range(12)], object)
    X = pd.DataFrame({name: levels[RANDOM.integers(0, 10, len(y)) + y] for name in "abcdefgh"})
    peer = make_pipeline(OrdinalEncoder(), naive_bayes.CategoricalNB())
    compare("pandas, 500k x 8 strings", X, y, peer, "OrdinalEncoder, CategoricalNB")


def text():
    y = RANDOM.integers(0, 2, 20_000)
    words = RANDOM.zipf(1.2, (len(y), 40)) % 50_000 + y[:, None] * (RANDOM.random((len(y), 40)) < 0.3)
    documents = [" ".join(f"w{word}" for word in row) for row in words.tolist()]
    peer = make_pipeline(CountVectorizer(ngram_range=(1, 2), binary=True), naive_bayes.MultinomialNB())
    compare("20k documents of 40 words", documents, y, peer, "CountVectorizer, MultinomialNB")


if __name__ == "__main__":
    run(gaussian, tiny, many_classes, wide, strings, text)
