"""Sex from height, weight and foot size: three Gaussian columns."""

from pathlib import Path

import tallybayes as tb

people = tb.read_table(Path(__file__).with_name("body.csv"))
model = tb.NaiveBayes(ddof=1).fit(people.drop("sex"), people["sex"])
print(model.explain([{"height": 6, "weight": 130, "foot": 8}]))
