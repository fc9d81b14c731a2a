"""Is the first melon good? Categories and measurements in one table, and a decision under a loss."""

from pathlib import Path

import tallybayes as tb

melons = tb.read_table(Path(__file__).with_name("watermelon.csv"))
X, y = melons.drop("好瓜"), melons["好瓜"]

print("Maximum likelihood, as a textbook works it:")
print(tb.NaiveBayes(alpha=0, ddof=1).fit(X, y).explain(X.head(1)))

print("\nWith the Laplace correction, when selling a bad melon as good costs 500:")
print(tb.NaiveBayes(loss={"否": {"是": 500}}).fit(X, y).explain(X.head(1)))
