"""Noticing columns whose values the model has never met, which often means a change of spelling."""

from collections import Counter
from typing import Any

import polars as pl

from tallybayes.cli.rows import as_model_batch, file_names
from tallybayes.core.scorer import Scorer
from tallybayes.tables.values import listed

_SAMPLED_CELLS = 8_000
_NOTABLE_SHARE = 0.05


class UnseenValues:
    """Looks at a sample of each batch."""

    def __init__(self, scorer: Scorer) -> None:
        self._scorer = scorer
        self._n_rows = 0
        self._counts: Counter[int] = Counter()
        self._examples: dict[int, dict[Any, None]] = {}

    def look_at(self, frame: pl.DataFrame) -> None:
        plan = self._scorer.plan
        sample = frame.gather_every(max(1, frame.height // max(100, _SAMPLED_CELLS // frame.width)))
        self._n_rows += sample.height
        unseen: dict[int, list[Any]] = {}
        for group, estimate, part in zip(
            plan.groups, self._scorer.estimates, plan.bind(as_model_batch(sample, plan)), strict=True
        ):
            unseen |= {group.positions[column]: values for column, values in estimate.unseen(part).items()}
        for position, values in unseen.items():
            self._counts[position] += len(values)
            self._examples.setdefault(position, dict.fromkeys(values))

    def notes(self) -> list[str]:
        names = file_names(self._scorer.plan)
        return [
            f"warning: about {number / self._n_rows:.0%} of column {names[position]!r} "
            "holds values never seen in "
            f"training, such as {listed(list(self._examples[position])[:3])}. They count as no evidence."
            for position, number in self._counts.most_common(10)
            if number >= _NOTABLE_SHARE * self._n_rows
        ]
