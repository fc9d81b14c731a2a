"""Noticing columns whose values the model has never met, which often means a change of spelling."""

from collections import Counter
from typing import Any

import polars as pl

from tallybayes.cli.columns import as_model_batch
from tallybayes.core.scorer import Scorer
from tallybayes.files import spread_rows
from tallybayes.tables.values import listed

_SAMPLED_CELLS = 8_000
_NOTABLE_SHARE = 0.05


class UnseenValues:
    """Looks at a sample of each batch."""

    def __init__(self, scorer: Scorer) -> None:
        self._scorer = scorer
        self._n_rows = 0
        self._counts: Counter[int] = Counter()
        self._examples: dict[int, list[Any]] = {}

    def look_at(self, frame: pl.DataFrame) -> None:
        plan = self._scorer.plan
        sample = spread_rows(frame, max(100, _SAMPLED_CELLS // max(1, frame.width)))
        self._n_rows += sample.height
        parts, unseen = plan.bind(as_model_batch(sample, plan)), dict[int, list[Any]]()
        for group, estimate, part in zip(plan.groups, self._scorer.estimates, parts, strict=True):
            unseen |= {group.positions[column]: values for column, values in estimate.unseen(part).items()}
        for position, values in unseen.items():
            self._counts[position] += len(values)
            self._examples.setdefault(position, list(dict.fromkeys(values))[:3])

    def notes(self) -> list[str]:
        shares = ((position, number / self._n_rows) for position, number in self._counts.most_common(10))
        return [self._note(position, share) for position, share in shares if share >= _NOTABLE_SHARE]

    def _note(self, position: int, share: float) -> str:
        name, examples = self._scorer.plan.flat_names[position], listed(self._examples[position])
        return (
            f"warning: about {share:.0%} of column {name!r} holds values never seen in training, "
            f"such as {examples}. They count as no evidence."
        )
