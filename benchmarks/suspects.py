"""Finding flipped labels in DATA/text: python benchmarks/suspects.py DATA"""

import sys
from pathlib import Path

import numpy as np
import polars as pl

import tallybayes as tb

print("| Corpus | Rows | Accuracy before | Flipped, of the top 100 |\n|---|---|---|---|")
for path in sorted(Path(sys.argv[1]).glob("text/*.parquet")):
    corpus, random = pl.read_parquet(path), np.random.default_rng(0)
    classes, truth = np.unique(corpus["target"].to_numpy(), return_inverse=True)
    is_flipped = random.random(len(truth)) < 0.05
    labels = (truth + is_flipped * random.integers(1, len(classes), len(truth))) % len(classes)
    accuracy = tb.cross_validate(tb.NaiveBayes(), corpus["text"], truth).accuracy
    suspects = tb.cross_validate(tb.NaiveBayes(), corpus["text"], labels).suspects(100)
    print(
        f"| {path.stem} | {len(truth):,} | {accuracy:.1%} | {is_flipped[suspects['row']].sum()} |", flush=True
    )
