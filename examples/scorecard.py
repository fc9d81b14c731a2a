"""A scorecard for made-up loans. `model.report().save("loans.html")` would draw its tables."""

import numpy as np
import polars as pl

import tallybayes as tb

random, n_rows = np.random.default_rng(0), 20_000
age = random.integers(19, 76, n_rows)
home = random.choice(3, n_rows, p=[0.4, 0.35, 0.25])
debt_ratio = random.beta(2, 5, n_rows).round(2)
late_payments = random.poisson(0.5, n_rows).clip(0, 3)
log_odds = np.array([0.5, -0.1, -0.6])[home] + 3 * debt_ratio + 0.6 * late_payments + ((age - 52) / 28) ** 2
defaults = random.random(n_rows) < 1 / (1 + np.exp(3.2 - log_odds))
loans = pl.DataFrame(
    {
        "age": age,
        "home": np.array(["rented", "mortgaged", "owned"])[home],
        "debt ratio": debt_ratio,
        "late payments": late_payments,
    }
)

model = tb.TunedNaiveBayes(trees=False, monotone={"debt ratio": 1})
model.fit(loans, pl.Series("loan", np.where(defaults, "default", "cleared")))
print(model.explain(loans.head(1)))
print(model.scorecard("cleared").filter(term="home").select("value", "points", "weight_of_evidence"))
