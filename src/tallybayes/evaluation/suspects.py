"""The rows likeliest to be mislabelled: those whose label a model that never met them most surely denies."""

from collections.abc import Callable
from numbers import Integral
from typing import TYPE_CHECKING

import numpy as np

from tallybayes.arrays import Array, Flags, Floats, Ints
from tallybayes.core.scorer import Scorer
from tallybayes.errors import TallyBayesError
from tallybayes.evaluation.totals import Scored, likeliest
from tallybayes.families.base import BagEstimate
from tallybayes.tables.batch import Batch
from tallybayes.tables.sparse_block import SparseBlock
from tallybayes.tables.values import quoted

if TYPE_CHECKING:
    import polars as pl

# What a stream keeps.
MOST_SUSPECTS = 100_000
# Evidence grows with a document's length: as its root if words were independent, in step if they repeated.
_LENGTH_POWER = 0.75

_RECORD = np.dtype(
    [("row", "i8"), ("label", "i4"), ("prediction", "i4"), ("probability", "f8"), ("denial", "f8")]
)


def bag_sizes(scorer: Scorer, batch: Batch, rows: Ints) -> Floats:
    """How many pieces of evidence each of these rows holds: its known words, its counts and other columns."""
    if not (len(rows) and any(isinstance(estimate, BagEstimate) for estimate in scorer.estimates)):
        return np.ones(len(rows))
    sizes, batch = np.zeros(len(rows)), batch.take(rows)
    for estimate, part in zip(scorer.estimates, scorer.plan.bind(batch), strict=True):
        if isinstance(estimate, BagEstimate):
            block = SparseBlock.of(estimate.reader(part)(0, batch.n_rows))
            sizes += 1 + np.bincount(block.rows(), np.nan_to_num(block.values), batch.n_rows)
        else:
            sizes += len(part.names)
    return np.maximum(sizes, 1)


class Suspects:
    """Gathers them batch by batch. It can name the first `most`."""

    def __init__(self, most: int) -> None:
        self._most, self._found = most, [np.empty(0, _RECORD)]
        self._is_whole = True

    def add(self, scored: Scored, rows: Ints, is_known: Flags, sizes: Callable[[Ints], Floats]) -> None:
        """`rows` are the numbers of the scored rows. A model says nothing of a label that it has not met.

        `sizes` gives the `bag_sizes` of some of the scored rows.
        """
        predictions = likeliest(scored.probabilities)
        wrong = np.flatnonzero(is_known & (predictions != scored.truth) & (scored.weights > 0))
        found = np.empty(len(wrong), _RECORD)
        found["row"], found["label"] = rows[wrong], scored.truth[wrong]
        found["prediction"] = predictions[wrong]
        found["probability"] = scored.probabilities[wrong, found["prediction"]]
        surprise = -np.log(scored.probabilities[wrong, found["label"]] + 1e-320)
        found["denial"] = surprise / sizes(wrong) ** _LENGTH_POWER
        self._found.append(found)
        if sum(map(len, self._found)) > 4 * self._most:
            self._found, self._is_whole = [self._worst(self._most)], False

    def table(self, n: int, classes: Array) -> pl.DataFrame:
        import polars as pl

        if not (isinstance(n, Integral) and n >= 0):
            raise TallyBayesError(f"The number of suspects must be whole and at least 0, not {quoted(n)}.")
        if n > self._most and not self._is_whole:
            raise TallyBayesError(f"Of so many test rows, at most {self._most:,} suspects are kept.")
        worst, labels = self._worst(n), pl.Series(classes.tolist(), strict=False)
        return pl.DataFrame(
            {
                "row": worst["row"].copy(),
                "label": labels.gather(worst["label"].copy()),
                "prediction": labels.gather(worst["prediction"].copy()),
                "probability": worst["probability"].copy(),
            }
        )

    def _worst(self, n: int) -> Array:
        found = np.concatenate(self._found)
        if n < len(found):
            found = found[found["denial"] >= -np.partition(-found["denial"], n)[n]]
        return found[np.lexsort((found["row"], -found["denial"]))[:n]]
