"""What unlabelled rows gain: python benchmarks/few_labels.py DATA_FOLDER [text] [tables] [speed]

Each accuracy is the mean over three draws of 100 labelled rows and up to 5,000 unlabelled ones.
"""

import sys
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from harness import Peer, race, run
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.semi_supervised import SelfTrainingClassifier

import tallybayes as tb

FOLDER = Path(sys.argv[1])
N_LABELLED, N_UNLABELLED, N_TESTED, N_DRAWS = 100, 5000, 5000, 3
warnings.simplefilter("ignore", tb.DataWarning)


def accuracies(train, test, seed):
    train = train.sample(fraction=1, shuffle=True, seed=seed).head(N_LABELLED + N_UNLABELLED)
    test = test.sample(min(N_TESTED, len(test)), seed=seed)
    X, y = train.drop("target", "split", "fold", strict=False), train["target"].head(N_LABELLED)
    models = [model.fit(X.head(N_LABELLED), y) for model in (tb.NaiveBayes(), tb.TunedNaiveBayes())]
    models.append(tb.SemiSupervisedNaiveBayes().fit(X, y.extend_constant(None, len(X) - len(y))))
    return [100 * model.score(test, test["target"]) for model in models]


def compare(kind, is_test):
    print(
        "| Data | Plain | Tuned | Semi-supervised | Over plain | Over the better |\n|---|---|---|---|---|---|"
    )
    rows = []

    def show(name, figures):
        cells = [*(f"{value:.1f}" for value in figures[:3]), *(f"{value:+.1f}" for value in figures[3:])]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)

    for path in sorted((FOLDER / kind).glob("*.parquet")):
        table = pl.read_parquet(path)
        draws = [accuracies(table.filter(~is_test), table.filter(is_test), seed) for seed in range(N_DRAWS)]
        plain, tuned, semi = np.mean(draws, axis=0)
        rows.append([plain, tuned, semi, semi - plain, semi - max(plain, tuned)])
        show(path.stem, rows[-1])
    show("Mean", np.mean(rows, axis=0))


def text():
    compare("text", pl.col("split") == "test")


def tables():
    compare("tables", pl.col("fold") == 0)


def speed():
    for name, size in (("sms_spam", 1000), ("ag_news_test", 5100), ("imdb", 5100)):
        table = pl.read_parquet(FOLDER / "text" / f"{name}.parquet").sample(size, shuffle=True, seed=0)
        texts, codes = table["text"].to_list(), table["target"].rank("dense").to_numpy().astype(int)
        ours, theirs = (np.where(np.arange(size) < N_LABELLED, codes, blank) for blank in (np.nan, -1))
        peer = make_pipeline(CountVectorizer(ngram_range=(1, 2)), SelfTrainingClassifier(MultinomialNB()))
        race(
            f"{name}, {size:,} documents",
            partial(tb.SemiSupervisedNaiveBayes().fit, texts, ours),
            Peer("SelfTrainingClassifier", partial(peer.fit, texts, theirs)),
        )


if __name__ == "__main__":
    wanted = sys.argv[2:] or ["text", "tables", "speed"]
    for comparison in (text, tables):
        if comparison.__name__ in wanted:
            comparison()
    if "speed" in wanted:
        run(speed, names=[])
