"""Made-up data in many shapes, and the containers that users hold it in."""

import functools

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import scipy.sparse

RANDOM = np.random.default_rng(0)


def labels(n_rows, n_classes=5):
    return RANDOM.permutation(np.arange(n_rows) % n_classes)


def counts(n_rows, width, n_classes=5, levels=6, filled=1.0):
    """Whole numbers below `levels`, and labels. The first row holds the highest, as scikit-learn needs."""
    X = RANDOM.integers(0, levels, (n_rows, width)) * (RANDOM.random((n_rows, width)) < filled)
    X[0] = levels - 1
    return X.astype(float), labels(n_rows, n_classes)


def words(n_rows, n_classes=5, width=30_000):
    """A sparse matrix of 40 words a row, the common ones first."""
    columns = (RANDOM.pareto(0.4, n_rows * 40) % width).astype(int)
    cells = np.ones(len(columns), int), (np.arange(len(columns)) // 40, columns)
    return scipy.sparse.csr_matrix(cells, (n_rows, width)), labels(n_rows, n_classes)


def mixed(n_rows):
    """A pandas table of four columns of numbers, then four of strings."""
    levels = np.array([f"level {index}" for index in range(30)], object)
    numbers = {f"n{index}": RANDOM.normal(size=n_rows) for index in range(4)}
    strings = {f"s{index}": RANDOM.choice(levels, n_rows) for index in range(4)}
    return pd.DataFrame(numbers | strings), labels(n_rows)


def _named(X):
    return pd.DataFrame(X).add_prefix("c")


def _with_strings(dtype, table):
    return table.astype(dict.fromkeys(table.columns[4:], dtype))


# Each takes a float64 array.
NUMBER_CONTAINERS = {
    "C order": np.ascontiguousarray,
    "Fortran order": np.asfortranarray,
    "float32": lambda X: X.astype(np.float32),
    "integers": lambda X: X.astype(np.int64),
    "list of rows": np.ndarray.tolist,
    "pandas": _named,
    "pandas nullable": lambda X: _named(X).astype("Int64"),
    "Polars": lambda X: pl.DataFrame(X, orient="row"),
    "Arrow": lambda X: pa.table(_named(X)),
}

# Each takes a pandas table, and comes with the way back to one, which scikit-learn needs.
TABLE_CONTAINERS = {
    "pandas object": (functools.partial(_with_strings, object), pd.DataFrame),
    "pandas string": (functools.partial(_with_strings, "str"), pd.DataFrame),
    "pandas category": (functools.partial(_with_strings, "category"), pd.DataFrame),
    "pandas nullable": (pd.DataFrame.convert_dtypes, pd.DataFrame),
    "Polars": (pl.from_pandas, pl.DataFrame.to_pandas),
    "Arrow": (pa.table, pa.Table.to_pandas),
    "list of dicts": (lambda table: table.to_dict("records"), pd.DataFrame),
}

LABEL_CONTAINERS = {
    "string labels": lambda y: y.astype(str),
    "list of labels": np.ndarray.tolist,
    "sorted labels": np.sort,
}
