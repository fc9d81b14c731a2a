"""NaiveBayes on real tables, as they are: python benchmarks/plain_tables.py DATA_FOLDER [NAME...]

The tables and their folds are those of tuned_tables.py. The default stands beside `numbers="gaussian"`.
"""

import argparse
import functools
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from tuned_tables import out_of_fold, read, row

import tallybayes as tb


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*")
    options = parser.parse_args()
    warnings.simplefilter("ignore", tb.DataWarning)
    choices = "auto", "gaussian"
    row("Table", *(f"{numbers}: accuracy, AUC, log loss" for numbers in choices))
    row(*["---"] * (1 + len(choices)))

    def report(name, scores):
        row(name, *("{:.1f}, {:.3f}, {:.3f}".format(*one) for one in scores))

    for folder in ("work", "tables"):
        scores = []
        for path in sorted((options.folder / folder).glob("*.parquet")):
            if path.stem in (options.names or [path.stem]):
                _, y, tests = read(path)
                X = pd.read_parquet(path).drop(columns=["target", "fold"])
                models = (functools.partial(tb.NaiveBayes, numbers=numbers) for numbers in choices)
                results = [out_of_fold(model, X, y, tests) for model in models]
                scores.append([(result.accuracy, result.auc, result.log_loss) for result in results])
                report(path.stem, scores[-1])
        if scores:
            report(f"mean over {folder}", np.mean(scores, axis=0))


if __name__ == "__main__":
    main()
