"""TunedNaiveBayes beside LightGBM on real tables: python benchmarks/tuned_tables.py DATA_FOLDER [NAME...]

Each table is a Parquet file in `work/` or `tables/`, with a `target` and a `fold` column. Scores pool the
folds, but for a table in `work/` of over 5,000 rows, whose fold 0 is the test set. Both libraries get a
pandas frame whose strings are categories. LightGBM also gets dates as parts and free text as 30 TF-IDF
components, which are made before its clock starts. Probabilities are timed on a model's first call, which for
ours also lays out its tables and looks for drift, and with two classes on the best of its later calls.
"""

import argparse
import functools
import timeit
from pathlib import Path
from time import perf_counter
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

import tallybayes as tb


class Result(NamedTuple):
    accuracy: float
    log_loss: float
    skill: float
    auc: float
    fitting: float
    scoring: float
    rescoring: float


def lightgbm():
    from lightgbm import LGBMClassifier

    return LGBMClassifier(reg_lambda=1, verbose=-1)


MODELS = {
    "trees=False": functools.partial(tb.TunedNaiveBayes, trees=False),
    "default": tb.TunedNaiveBayes,
    "LightGBM": lightgbm,
}


def read(path):
    table = pd.read_parquet(path)
    X = table.drop(columns=["target", "fold"])
    strings = X.select_dtypes(exclude=["number", "bool", "datetime"])
    for name, column in strings.items():
        if hasattr(column.dropna().iloc[0] if column.notna().any() else None, "year"):
            X[name] = pd.to_datetime(column)
        elif column.nunique() < len(X) / 2:
            X[name] = column.astype("category")
    folds = [0] if path.parent.name == "work" and len(X) > 5000 else [0, 1, 2]
    y = np.unique(table["target"], return_inverse=True)[1]
    return X, y, [(table["fold"] == fold).to_numpy() for fold in folds]


def as_numbers(X):
    from sklearn.decomposition import TruncatedSVD
    from sklearn.feature_extraction.text import TfidfVectorizer

    columns = []
    for _, column in X.items():
        if column.dtype.kind == "M":
            columns += [column.astype("int64"), column.dt.month, column.dt.day_of_week, column.dt.hour]
        elif column.dtype.kind in "biuf" or column.dtype == "category":
            columns.append(column)
        else:
            words = TfidfVectorizer(min_df=2).fit_transform(column.fillna(""))
            columns += map(pd.Series, TruncatedSVD(30, random_state=0).fit_transform(words).T)
    # LightGBM refuses some characters in names.
    return pd.DataFrame({f"c{position}": column for position, column in enumerate(columns)})


def best_later_call(model, X):
    times = []
    while len(times) < 15 and sum(times) < 0.2:
        times += timeit.repeat(lambda: model.predict_proba(X), number=1, repeat=1)
    return min(times)


def out_of_fold(make_model, X, y, tests):
    probabilities, fitting, scoring, rescoring = np.zeros((len(y), y.max() + 1)), 0.0, 0.0, 0.0
    for held in tests:
        train, test = X[~held], X[held]
        started = perf_counter()
        model = make_model().fit(train, y[~held])
        fitted = perf_counter()
        predicted = model.predict_proba(test)
        fitting, scoring = fitting + fitted - started, scoring + perf_counter() - fitted
        rescoring += best_later_call(model, test) if y.max() == 1 else 0
        probabilities[np.ix_(held, model.classes_)] = predicted
    tested = np.any(tests, axis=0)
    probabilities, y = probabilities[tested], y[tested]
    labels, sizes = np.unique(y, return_counts=True)
    shares = sizes / len(y)
    loss = -np.log(np.maximum(probabilities[np.arange(len(y)), y], 1e-15)).mean()
    auc = shares @ [roc_auc_score(y == label, probabilities[:, label]) for label in labels]
    accuracy = 100 * (probabilities.argmax(axis=1) == y).mean()
    return Result(accuracy, loss, 1 + loss / (shares @ np.log(shares)), auc, fitting, scoring, rescoring)


def row(*cells):
    print("| " + " | ".join(cells) + " |", flush=True)


def figures(result, folder):
    if folder == "work":
        return f"{result.skill:.3f}, {result.auc:.3f}"
    return f"{result.accuracy:.1f}, {result.log_loss:.3f}"


def summary(results, names, two_class_tables):
    row(
        "",
        "work: skill, AUC",
        "tables: accuracy, log loss",
        "Fit",
        "Probabilities: first call",
        "Later calls",
    )
    row(*["---"] * 6)
    for name in names:
        cells = []
        for folder in ("work", "tables"):
            own = [found[name] for path, found in results.items() if path.parent.name == folder]
            cells.append(figures(Result(*np.mean(own, axis=0)), folder) if own else "")
        if "LightGBM" in names and two_class_tables:
            ours, theirs = (
                np.array([results[path][model][-3:] for path in two_class_tables])
                for model in (name, "LightGBM")
            )
            means, totals = np.exp(np.log(theirs / ours).mean(axis=0)), theirs.sum(axis=0) / ours.sum(axis=0)
            cells += [f"{mean:.1f}x ({total:.1f}x)" for mean, total in zip(means, totals, strict=True)]
        row(name, *cells)
    print("\nSpeed is beside LightGBM on tables of two classes: the geometric mean (and by total time).")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", help="tables, or work or tables for a whole folder")
    parser.add_argument("--only", action="append", choices=MODELS, help="run just this model")
    parser.add_argument("--two-classes", action="store_true", help="pass over the other tables")
    options = parser.parse_args()
    names = options.only or list(MODELS)
    paths = [
        path for folder in ("work", "tables") for path in sorted(options.folder.glob(f"{folder}/*.parquet"))
    ]
    row("Table", *(f"{name} | fit, scoring (ms)" for name in names))
    row(*["---"] * (1 + 2 * len(names)))
    results, two_class_tables = {}, []
    for path in paths:
        if options.names and not {path.stem, path.parent.name} & {*options.names}:
            continue
        X, y, tests = read(path)
        if options.two_classes and y.max() > 1:
            continue
        two_class_tables += [path] * int(y.max() == 1)
        results[path], cells = {}, []
        for name in names:
            given, some = as_numbers(X) if name == "LightGBM" else X, slice(None, None, 1 + len(y) // 600)
            MODELS[name]().fit(given[some], y[some]).predict_proba(given[some])  # loads the code it needs
            results[path][name] = found = out_of_fold(MODELS[name], given, y, tests)
            cells += [
                figures(found, path.parent.name),
                f"{found.fitting * 1e3:.0f}, {found.scoring * 1e3:.1f}",
            ]
        row(path.stem, *cells)
    print()
    summary(results, names, two_class_tables)


if __name__ == "__main__":
    main()
