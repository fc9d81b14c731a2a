"""Made-up customers whose columns overlap, as those of real tables do."""

import numpy as np
import polars as pl

CONTRACTS = np.array(["monthly", "yearly", "two years"])


def customers(n_rows, seed=0):
    random = np.random.default_rng(seed)
    contract = random.choice(3, n_rows, p=[0.55, 0.2, 0.25])
    tenure = np.ceil(random.gamma(1 + 2 * contract, 9)).clip(1, 72)
    has_fibre = random.random(n_rows) < 0.45
    charges = (45 + 40 * has_fibre + random.normal(0, 12, n_rows)).round(2)
    is_senior = random.random(n_rows) < 0.2
    odds = 0.3 - 0.7 * contract - 0.55 * np.log(tenure) + 0.015 * charges - 0.5
    odds += 0.5 * has_fibre + 2 * is_senior * (has_fibre - 0.45)
    table = pl.DataFrame(
        {
            "contract": CONTRACTS[contract],
            "tenure": tenure,
            "internet": np.where(has_fibre, "fibre", "copper"),
            "charges": charges,
            "senior": np.where(is_senior, "yes", "no"),
            "noise": random.normal(size=n_rows),
        }
    )
    return table, np.where(random.random(n_rows) < 1 / (1 + np.exp(-odds)), "left", "kept")


def tangled(n_rows, seed=0):
    """Rows whose class needs three columns at once, which no pair can hold."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(n_rows, 4)).round(2)
    odds = 5 * np.sign(X[:, 0] * X[:, 1]) * (X[:, 2] > -0.3) - 3 * np.sign(X[:, 0] * X[:, 1]) + X[:, 2]
    odds += np.sin(3 * X[:, 3]) * (1 + (X[:, 0] > 0))
    return pl.DataFrame(X, list("abcd")), random.random(n_rows) < 1 / (1 + np.exp(-odds))
