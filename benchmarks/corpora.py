"""Text as people have it, as whole processes: python benchmarks/corpora.py DATA_FOLDER [NAME...]

The corpora are those of text.py. `fasttext` needs that package.
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import polars as pl
from command_line import OURS, write_table
from harness import Peer, duration, race, run, run_process

import tallybayes as tb

FOLDER = Path(sys.argv[1]) / "text"
PEER_SCRIPT = """
import pickle, sys
from sklearn.datasets import load_files
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

files = load_files(sys.argv[1], encoding="utf-8")
words = {"token_pattern": "[a-z0-9]+|[^ ]"} if sys.argv[3].startswith("zh") else {}  # each character
counter = CountVectorizer(ngram_range=(1, 2), **words)
model = make_pipeline(counter, MultinomialNB()).fit(files.data, files.target)
with open(sys.argv[2], "wb") as stream:
    pickle.dump(model, stream)
"""


def corpus(name):
    return pl.read_parquet(FOLDER / f"{name}.parquet").filter(split="train")["text", "target"]


def from_files(name, *options):
    """From 25,000 files to a saved model, with words and pairs of words on both sides."""
    with tempfile.TemporaryDirectory() as folder:
        root, model = Path(folder, name), Path(folder, "model")
        for number, (text, label) in enumerate(corpus(name).sample(25_000, seed=0).iter_rows()):
            (root / str(label)).mkdir(parents=True, exist_ok=True)
            (root / str(label) / f"{number}.txt").write_text(text, encoding="utf-8")
        script = [sys.executable, "-c", PEER_SCRIPT, root, model, name]
        race(
            " ".join([f"{name}, 25,000 files: fit", *options]),
            lambda: run_process(*OURS, "fit", root, "-o", f"{model}.tally", *options),
            Peer("scikit-learn", lambda: run_process(*script)),
        )


def folders():
    from_files("imdb")


def chinese_folders():
    from_files("zh_shopping")
    from_files("zh_shopping", "--encoding", "utf-8")


def answer_times(model, lines, *options):
    """The seconds from writing each line to reading its answer, once a hundred have gone before it."""
    command = [*OURS, "predict", model, "-", *options]
    times = []
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        for line in lines:
            started = time.perf_counter()
            process.stdin.write(line.encode() + b"\n")
            process.stdin.flush()
            for _ in range(1 if times else 2):  # the header comes with the first answer
                process.stdout.readline()
            times.append(time.perf_counter() - started)
    return times[100:]


def latency():
    with tempfile.TemporaryDirectory() as folder:
        texts, table = Path(folder, "texts"), Path(folder, "table")
        reviews = corpus("imdb")
        tb.NaiveBayes().fit(reviews["text"].to_list(), reviews["target"]).save(texts)
        write_table(data := Path(folder, "data.csv"), 10_000)
        run_process(*OURS, "fit", data, "-o", table)
        documents, rows = reviews["text"][:2100], pl.read_csv(data)[:2100].iter_rows(named=True)
        jobs = {
            "imdb, --lines": answer_times(texts, documents, "--lines"),
            "imdb, JSON Lines": answer_times(texts, [json.dumps({"text": text}) for text in documents]),
            "8 numbers + 8 strings, JSON Lines": answer_times(table, list(map(json.dumps, rows))),
        }
    for title, times in jobs.items():
        median, slow = statistics.median(times), statistics.quantiles(times, n=100)[-1]
        print(f"{title}: a line is answered in {duration(median)}, and 99 in 100 within {duration(slow)}")


def fasttext():
    """From one file of __label__ lines to a model in memory. fastText has pairs of words, and both cores."""
    from fasttext import train_supervised

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "train.txt")
        lines = (f"__label__{label} {' '.join(text.split())}\n" for text, label in corpus("imdb").iter_rows())
        path.write_text("".join(lines), encoding="utf-8")

        def ours():
            table = tb.read_table(path)
            tb.NaiveBayes().fit(table["text"], table["label"])

        peer = Peer(
            "fastText, 5 epochs", lambda: train_supervised(str(path), wordNgrams=2, thread=2, verbose=0)
        )
        race("imdb, __label__ lines: fit", ours, peer)


if __name__ == "__main__":
    run(folders, chinese_folders, latency, fasttext, names=sys.argv[2:])
