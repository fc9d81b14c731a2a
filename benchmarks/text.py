"""Text beside scikit-learn's pipelines: python benchmarks/text.py DATA_FOLDER [NAME...]

Each corpus is a Parquet file with `text`, `target` and `split` columns. Chinese ones begin with zh_.
"""

import logging
import multiprocessing
import re
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import jieba
import numpy as np
import polars as pl
from harness import Peer, duration, once, race, run, seconds
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.metrics import f1_score
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import tallybayes as tb
from tallybayes.core import modelfile

FOLDER = Path(sys.argv[1]) / "text"
jieba.setLogLevel(logging.ERROR)


def corpus(name, split):
    part = pl.read_parquet(FOLDER / f"{name}.parquet").filter(split=split)
    return part["text"].to_list(), part["target"].to_numpy()


def tokens_for(name):
    if not name.startswith("zh_"):
        return {}
    jieba.initialize()
    return {"tokenizer": jieba.lcut, "token_pattern": None}


def against_pipeline(name, ngrams):
    (train, y), (test, _) = corpus(name, "train"), corpus(name, "test")
    ours = tb.NaiveBayes(tb.Text(ngrams))
    theirs = make_pipeline(CountVectorizer(ngram_range=ngrams, **tokens_for(name)), MultinomialNB())
    title = f"{name}, n-grams {ngrams}"
    race(
        f"{title}: fit",
        lambda: ours.fit(train, y),
        Peer("scikit-learn", lambda: theirs.fit(train, y)),
    )
    peer = Peer("scikit-learn", lambda: theirs.predict_proba(test))
    race(f"{title}: predict_proba", lambda: ours.predict_proba(test), peer)


def unigrams():
    against_pipeline("imdb", (1, 1))


def bigrams():
    against_pipeline("imdb", (1, 2))


def chinese():
    against_pipeline("zh_shopping", (1, 2))


def rare_class():
    """Long documents, of which 3% are in the class. It needs Weka's ReutersCorn files in DATA_FOLDER/raw."""
    train, test = (
        tb.read_table(FOLDER.parent / "raw" / f"ReutersCorn-{part}.arff") for part in ("train", "test")
    )
    (text, label), pipeline = train.columns, make_pipeline(CountVectorizer(), MultinomialNB())
    truth = test[label].cast(str).to_numpy() == "1"
    models = {"default": tb.NaiveBayes(), "textbook": tb.NaiveBayes(tb.Text(balance=False)), "peer": pipeline}
    for name, model in models.items():
        found = model.fit(train[text], train[label].cast(str)).predict(test[text]) == "1"
        print(
            f"Reuters corn, {name}: {(found & truth).sum()} of {truth.sum()}, F1 {f1_score(truth, found):.2f}"
        )


def peak_growth(name):
    """The megabytes by which a warm process grows to fit and predict on IMDB. Needs Linux."""
    documents, y = corpus("imdb", "train")
    pipeline = make_pipeline(CountVectorizer(ngram_range=(1, 2)), MultinomialNB())
    model = tb.NaiveBayes() if name == "tallybayes" else pipeline
    model.fit(documents[::50], y[::50]).predict(documents[:500])

    def megabytes(field):
        return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024

    time.sleep(1)  # Polars gives memory back in the background
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = megabytes("VmRSS")
    model.fit(documents, y).predict_proba(documents)
    return megabytes("VmHWM") - before


def loading():
    documents, y = corpus("imdb", "train")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model")
        tb.NaiveBayes().fit(documents[::36], y[::36]).save(path)
        n_words = len(modelfile.load(path).model.scorer.estimates[0].vocabulary)
        alone, in_use = seconds(lambda: tb.load(path)), seconds(lambda: tb.load(path).predict_one("good"))
    print(
        f"A model of {n_words:,} words: load {duration(alone)}, with its first prediction {duration(in_use)}"
    )


def memory():
    for name in ("tallybayes", "scikit-learn"):
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            print(
                f"imdb, bigrams, {name}: the peak is {pool.apply(peak_growth, [name]):.0f} MB above the data"
            )


def calibration_error(posterior, is_right):
    confidence = posterior.max(axis=1)
    bins = np.minimum(confidence * 15, 14).astype(int)
    return np.abs(np.bincount(bins, is_right - confidence)).sum() / len(bins)


def accuracy():
    """Both of ours on every corpus; the tuned one beside TF-IDF and a linear SVM."""
    print("\n| Corpus | Plain | Tuned | Calibration error | Seconds | SVM | Seconds |\n" + "|---" * 7 + "|")
    tb.TunedNaiveBayes().fit(["compiles the", "kernels"] * 3, [0, 1] * 3)
    results = []
    for name in sorted(path.stem for path in FOLDER.glob("*.parquet")):
        train, test = corpus(name, "train"), corpus(name, "test")
        tuned = tb.TunedNaiveBayes()
        svm = make_pipeline(
            TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True, **tokens_for(name)), LinearSVC()
        )
        own_seconds, peer_seconds = (
            once(partial(tuned.fit, *train)),
            once(partial(svm.fit, *train)),
        )
        is_right = tuned.predict(test[0]) == test[1]
        own = 100 * tb.NaiveBayes().fit(*train).score(*test), 100 * is_right.mean()
        error = calibration_error(tuned.predict_proba(test[0]), is_right)
        results.append([*own, error, own_seconds, 100 * svm.score(*test), peer_seconds])
        print_scores(name, results[-1])
    print_scores("mean", np.mean(results, axis=0))


def print_scores(name, scores):
    print("| {} | {:.2f} | {:.2f} | {:.3f} | {:.3f} | {:.2f} | {:.3f} |".format(name, *scores), flush=True)


if __name__ == "__main__":
    run(unigrams, bigrams, chinese, rare_class, loading, memory, accuracy, names=sys.argv[2:])
