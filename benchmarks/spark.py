"""Fitting on Spark beside MLlib, from the same Parquet files on two executors of one core each.

python benchmarks/spark.py mixed
python benchmarks/spark.py text CORPUS.parquet   (with the columns `text` and `target`)
"""

import argparse
import statistics
import sys
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
import polars as pl
from harness import duration, once
from pyspark.ml import Pipeline
from pyspark.ml.classification import NaiveBayes
from pyspark.ml.feature import CountVectorizer, StringIndexer, Tokenizer, VectorAssembler

import tallybayes as tb
from tallybayes.spark.tallies import PARCEL, Total

sys.path.append(str(Path(__file__).parents[1] / "tests" / "spark"))
from cluster import local_cluster

NUMBERS, CATEGORIES = [f"x{at}" for at in range(8)], [f"c{at}" for at in range(4)]
PARTITIONS, RUNS = 2, 3
# A run of more seconds is not repeated.
LONG_RUN = 15


def mixed_rows(n_rows, seed):
    random = np.random.default_rng(seed)
    y = random.integers(3, size=n_rows)
    words = pl.Series([f"value {at}" for at in range(50)])
    columns = {name: random.normal(y / 4) for name in NUMBERS}
    columns |= {name: words.gather(random.binomial(49, 0.4 + y / 50)) for name in CATEGORIES}
    return pl.DataFrame(columns | {"target": pl.Series(["low", "middle", "high"]).gather(y)})


def mllib_for_mixed():
    codes = [f"{name}_code" for name in CATEGORIES]
    indexer = StringIndexer(inputCols=[*CATEGORIES, "target"], outputCols=[*codes, "label"])
    assembler = VectorAssembler(inputCols=[*NUMBERS, *codes], outputCol="features")
    return Pipeline(stages=[indexer, assembler, NaiveBayes(modelType="gaussian")])


def mllib_for_text():
    indexer = StringIndexer(inputCol="target", outputCol="label")
    tokeniser = Tokenizer(inputCol="text", outputCol="words")
    vectoriser = CountVectorizer(inputCol="words", outputCol="features")
    return Pipeline(stages=[indexer, tokeniser, vectoriser, NaiveBayes()])


def median_seconds(fit, rows):
    """A run takes too long to repeat as `harness.seconds` does, so a part of the rows warms it up."""
    fit(rows.sample(0.1, seed=0))
    if (first := once(lambda: fit(rows))) > LONG_RUN:
        return first
    return statistics.median([first, *(once(lambda: fit(rows)) for _ in range(RUNS - 1))])


def largest_parcel(model, rows):
    with mock.patch.object(Total, "add_parcels", autospec=True, side_effect=Total.add_parcels) as add:
        tb.spark.fit(model, rows, "target")
    return max(len(parcel.as_buffer()) for batch in add.call_args.args[1] for parcel in batch[PARCEL])


def compare(partitions, make_pipeline, models):
    with tempfile.TemporaryDirectory() as folder, local_cluster() as spark:
        for number, table in enumerate(partitions):
            table.write_parquet(Path(folder, f"{number}.parquet"))
        rows = spark.read.parquet(folder)
        print(f"{rows.count():,} rows, {sum(table.estimated_size() for table in partitions) / 1e6:,.0f} MB")
        peer_time = median_seconds(make_pipeline().fit, rows)
        print("| Model | tallybayes | MLlib | Ratio | Bytes sent by a partition |\n|---|---|---|---|---|")
        for name, model in models.items():
            own_time = median_seconds(lambda some, model=model: tb.spark.fit(model, some, "target"), rows)
            sent = largest_parcel(model, spark.read.parquet(str(Path(folder, "0.parquet"))))
            cells = name, duration(own_time), duration(peer_time), f"{peer_time / own_time:.2f}x", f"{sent:,}"
            print("| " + " | ".join(cells) + " |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=["mixed", "text"])
    parser.add_argument("corpus", nargs="?")
    options = parser.parse_args()
    if options.job == "mixed":
        partitions = [mixed_rows(5_000_000 // PARTITIONS, seed) for seed in range(PARTITIONS)]
        compare(partitions, mllib_for_mixed, {"defaults": tb.NaiveBayes()})
    else:
        corpus = pl.read_parquet(options.corpus or parser.error("name a corpus"), columns=["text", "target"])
        partitions = list(corpus.iter_slices(-(-corpus.height // PARTITIONS)))
        words = tb.NaiveBayes(tb.Text(ngrams=(1, 1), binary=False))
        compare(partitions, mllib_for_text, {"words, as MLlib": words, "defaults": tb.NaiveBayes()})


if __name__ == "__main__":
    main()
