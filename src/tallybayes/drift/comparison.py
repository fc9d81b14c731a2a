"""New rows beside the training rows, column by column, and what is worth a warning."""

from collections.abc import Sequence
from functools import cached_property
from statistics import NormalDist
from typing import Any

import numpy as np

from tallybayes.arrays import Flags, Floats
from tallybayes.drift.gauges import FIRST_VALUE, LAST_RANGE, MISSING, UNSEEN, Gauge, Reading
from tallybayes.drift.stability import log_ratios, shares
from tallybayes.language import tr
from tallybayes.report.wording import percent, short
from tallybayes.tables.values import listed, quoted

# The usual mark of a major shift.
MAJOR_PSI = 0.25
# The divergence, in nats, of rows that have crowded into what held 30% of the training rows.
_GROSS_DIVERGENCE = 1.2
# The chance that any column of a table is said to have shifted when none has.
_FALSE_ALARMS = 0.001
_FEWEST_ROWS = 5
# Fewer rows may well be one customer's, and alike.
_FEWEST_VARIED_ROWS = 50


class Comparison:
    """Of one gauge's columns. `n_tested` counts those of all the gauges."""

    def __init__(self, gauge: Gauge, reading: Reading, names: Sequence[str], n_tested: int) -> None:
        self.names, self._gauge, self._reading = names, gauge, reading
        self.is_estimated = gauge.is_estimated
        self._z = NormalDist().inv_cdf(1 - _FALSE_ALARMS / n_tested)
        self._new = gauge.binned(reading.sums)
        self._old, self._rows = gauge.expected(self._new), self._new.sum(axis=1)
        self._before, self._after = shares(self._old), shares(self._new)
        self._log_ratios = log_ratios(self._before, self._after, self._old.sum(axis=1), self._rows)
        self.psi: Floats = np.abs((self._after - self._before) * self._log_ratios).sum(axis=1)
        self.missing = self._after[:, MISSING]
        # A tuned model counts its rarest values along with those never seen.
        self.unseen = (self._after[:, UNSEEN] - shares(gauge.trained)[:, UNSEEN]).clip(0)

    @cached_property
    def _differs(self) -> Flags:
        differs = self._gauge.differs(self._reading.sums, self._old, self._new, self._z)
        return np.asarray(differs & (self._rows >= _FEWEST_ROWS))

    @cached_property
    def are_blank(self) -> Flags:
        """Wholly, where the training rows make that unlikely."""
        if not (are_empty := self.missing > 1 - 1e-9).any():
            return are_empty
        is_unlikely = self._before[:, MISSING] ** self._rows < _FALSE_ALARMS / 10
        return np.asarray(are_empty & is_unlikely & (self._rows >= _FEWEST_ROWS))

    def are_unseen(self, least: float) -> Flags:
        """At least so many, and more than the rare values in training would lead one to expect."""
        if not (are_many := self.unseen >= least).any():
            return are_many
        expected, sizes = self._before[:, UNSEEN], (self._rows, self._old.sum(axis=1))
        error = np.sqrt(expected * (1 - expected).clip(0) * sum(1 / size.clip(1e-9) for size in sizes))
        return np.asarray(are_many & (self._after[:, UNSEEN] - expected >= 0.05 + 3 * error))

    def are_shifted(self, grossly: bool) -> Flags:
        """A batch for one shop or one country is no gross shift: of categories, only the unseen count."""
        if grossly:
            gains = self._after * self._log_ratios
            between_ends = gains[:, FIRST_VALUE + 1 : LAST_RANGE].sum(axis=1)
            of_values = gains[:, FIRST_VALUE:].sum(axis=1) - between_ends * (self._rows < _FEWEST_VARIED_ROWS)
            divergence = gains[:, :FIRST_VALUE].sum(axis=1) + of_values * self._gauge.are_numbers
        is_far = divergence >= _GROSS_DIVERGENCE if grossly else self.psi > MAJOR_PSI
        return is_far & self._differs if is_far.any() else is_far

    def blank_text(self, column: int) -> str:
        return tr(
            "The column {column} is blank in every row, against {share} in training.",
            column=quoted(self.names[column]),
            share=percent(self._before[column, MISSING]),
        )

    def unseen_text(self, column: int) -> str:
        fields: dict[str, Any] = {"column": quoted(self.names[column]), "share": self.unseen[column]}
        if not (examples := self._reading.examples.get(column)):
            return tr("About {share:.0%} of column {column} holds nothing seen in training.", **fields)
        return tr(
            "About {share:.0%} of column {column} holds values never seen in training, such as {examples}. "
            "They count as no evidence.",
            examples=listed(examples),
            **fields,
        )

    def shift_text(self, column: int) -> str:
        if not (contrast := self._gauge.contrast(self._reading.sums, column)):
            label, before, after = max(self.bins(column), key=lambda entry: abs(entry[2] - entry[1]))
            contrast = tr(
                "{value} makes up {share} of it, against {old_share} in training",
                value=quoted(short(label, 60)),
                share=percent(after),
                old_share=percent(before),
            )
        return tr(
            "The column {column} has shifted (PSI {psi:.2f}): {contrast}.",
            column=quoted(self.names[column]),
            psi=self.psi[column],
            contrast=contrast,
        )

    def bins(self, column: int) -> list[tuple[str, float, float]]:
        """What each bin holds, and its share of the training rows and of the new ones."""
        labels = self._gauge.labels(column) | {UNSEEN: tr("(never seen)"), MISSING: tr("(missing)")}
        both = np.stack([shares(self._gauge.trained[[column]])[0], self._after[column]])
        found: dict[tuple[str, bool], Any] = {}
        for at, label in labels.items():
            if at < both.shape[1] and both[:, at].max() > 1e-9:
                key = label, at >= FIRST_VALUE
                found[key] = found.get(key, 0) + both[:, at]
        return [(label, float(before), float(after)) for (label, _), (before, after) in found.items()]
