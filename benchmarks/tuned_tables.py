"""TunedNaiveBayes beside LightGBM on real tables: python benchmarks/tuned_tables.py DATA_FOLDER [NAME...]

Each table is a Parquet file with a `target` and a `fold` column. Scores pool the folds.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import polars as pl

import tallybayes as tb


def lightgbm():
    from lightgbm import LGBMClassifier

    return LGBMClassifier(reg_lambda=1, verbose=-1)


def out_of_fold(make_model, table):
    """Accuracy, log loss, and the seconds that fitting and predicting took."""
    classes, y = np.unique(table["target"].to_numpy(), return_inverse=True)
    X = table.drop("target", "fold").to_pandas()
    X = X.astype(dict.fromkeys(X.select_dtypes(exclude=["number", "bool"]), "category"))
    X.columns = [f"c{position}" for position in range(X.shape[1])]  # LightGBM refuses some characters
    probabilities, seconds = np.zeros((len(y), len(classes))), 0.0
    for fold in table["fold"].unique():
        held = (table["fold"] == fold).to_numpy()
        train, test = X[~held], X[held]
        started = time.perf_counter()
        model = make_model().fit(train, y[~held])
        predicted = model.predict_proba(test)
        seconds += time.perf_counter() - started
        probabilities[np.ix_(held, model.classes_)] = predicted
    own = np.maximum(probabilities[np.arange(len(y)), y], 1e-15)
    return 100 * (probabilities.argmax(axis=1) == y).mean(), -np.log(own).mean(), seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--alone", action="store_true", help="leave LightGBM out")
    options = parser.parse_args()
    models = {"tuned": tb.TunedNaiveBayes} | ({} if options.alone else {"LightGBM": lightgbm})
    paths = [
        path
        for path in sorted(options.folder.glob("tables/*.parquet"))
        if path.stem in (options.names or [path.stem])
    ]
    for make_model in models.values():
        out_of_fold(make_model, pl.read_parquet(paths[0]).head(3000))  # compiles
    print("| Table | " + " | ".join(f"{name}: accuracy | log loss | seconds" for name in models) + " |")
    print("|---" * (1 + 3 * len(models)) + "|")

    def report(name, scores):
        print(
            f"| {name} | " + " | ".join("{:.2f} | {:.3f} | {:.2f}".format(*one) for one in scores) + " |",
            flush=True,
        )

    results = []
    for path in paths:
        results.append([out_of_fold(make_model, pl.read_parquet(path)) for make_model in models.values()])
        report(path.stem, results[-1])
    report("mean, and total time", np.mean(results, axis=0) * [1, 1, len(results)])


if __name__ == "__main__":
    main()
