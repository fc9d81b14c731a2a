"""The slowest of 1,000 single predictions in a new process: python benchmarks/serving.py"""

import pickle
import statistics
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from harness import duration, once, run_process

import tallybayes as tb

RANDOM = np.random.default_rng(0)
CALLS = 1000


def small():
    rows = [{"size": RANDOM.normal(), "city": f"city {at % 9}"} for at in range(CALLS)]
    model = tb.NaiveBayes().fit(rows[:200], np.arange(200) % 2)
    rows[500], rows[600] = {"size": None, "city": "never seen"}, {"size": "", "city": None}
    return model, rows


def text():
    words = [f"word{at}" for at in range(20_000)]
    documents = [" ".join(words[at] for at in RANDOM.integers(0, len(words), 40)) for _ in range(CALLS)]
    model = tb.NaiveBayes().fit(documents, np.arange(CALLS) % 3)
    documents[500], documents[600] = "ﬁne ｗｉｄｅ 好吃 " * 10, ""
    return model, documents


def wide():
    counts = RANDOM.poisson(1, (CALLS, 2000))
    return tb.MultinomialNB().fit(counts, np.arange(CALLS) % 500), list(counts)


def serve(folder):
    model, rows = tb.load(Path(folder, "model")), pickle.loads(Path(folder, "rows").read_bytes())
    first, *later = (once(partial(model.predict_one, row)) for row in rows)
    print(" | ".join(map(duration, (first, statistics.median(later), max(later)))))


def main():
    print("| Model | Numba's cache | First call | Median | Slowest after the first |\n|---|---|---|---|---|")
    for title, make in (("Small table", small), ("Text", text), ("2,000 columns, 500 classes", wide)):
        with tempfile.TemporaryDirectory() as folder:
            model, rows = make()
            model.save(Path(folder, "model"))
            Path(folder, "rows").write_bytes(pickle.dumps(rows))
            for cache in ("empty", "warm"):
                times = run_process(sys.executable, __file__, folder, NUMBA_CACHE_DIR=f"{folder}/cache")
                print(f"| {title} | {cache} | {times.decode().strip()} |", flush=True)


if __name__ == "__main__":
    serve(sys.argv[1]) if sys.argv[1:] else main()
