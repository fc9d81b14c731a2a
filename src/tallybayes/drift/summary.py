"""Drift as a table for a terminal, and as a page."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tallybayes import __version__
from tallybayes.drift import Drift, Finding, warnings_of
from tallybayes.drift.comparison import MAJOR_PSI, Comparison
from tallybayes.explain.render import Sheet
from tallybayes.explain.wording import printable
from tallybayes.language import tr, tr_n, translatable
from tallybayes.report.parts import BLUE, GREY, Cell, Heatmap
from tallybayes.report.wording import percent, row_count, short

_MOST_COLUMNS, _MOST_CARDS, _MOST_BINS = 40, 12, 14
_VERDICTS = {
    "blank": translatable("all blank"),
    "unseen": translatable("unseen values"),
    "shifted": translatable("shifted"),
}


class Summary:
    def __init__(self, drift: Drift, comparisons: Sequence[Comparison], findings: Sequence[Finding]) -> None:
        self._findings, self._kinds = (
            findings,
            {(found.comparison, found.column): found.kind for found in findings},
        )
        self._headline = tr(
            "{rows} against {trained} in training",
            rows=row_count(drift.rows),
            trained=row_count(drift.trained_rows),
        )
        columns = [(compared, at) for compared in comparisons for at in range(len(compared.names))]
        self._columns = sorted(columns, key=lambda entry: -entry[0].psi[entry[1]])

    def _worst(self, most: int) -> list[tuple[Comparison, int]]:
        """In order of PSI, and those with a warning are the last to be left out."""
        kept = set(sorted(self._columns, key=lambda entry: entry not in self._kinds)[:most])
        return [entry for entry in self._columns if entry in kept]

    def _verdict(self, compared: Comparison, column: int) -> str:
        if kind := self._kinds.get((compared, column)):
            return tr(_VERDICTS[kind])
        return tr("could be chance") if compared.psi[column] > MAJOR_PSI else ""

    def _conclusion(self) -> str:
        if not self._findings:
            return tr("No column has drifted.")
        n, total = len(self._findings), len(self._columns)
        return tr_n(
            "{n:,} column of {total:,} has drifted.",
            "{n:,} columns of {total:,} have drifted.",
            n,
            total=total,
        )

    def sheet(self) -> Sheet:
        rows = [
            [
                short(compared.names[at], 40),
                f"{compared.psi[at]:.3f}",
                percent(compared.missing[at]),
                percent(compared.unseen[at]),
                self._verdict(compared, at),
            ]
            for compared, at in self._worst(_MOST_COLUMNS)
        ]
        shown = tr("The first {n} of {total:,} are shown. ", n=len(rows), total=len(self._columns))
        notes = [shown * (len(rows) < len(self._columns)) + self._conclusion()]
        return Sheet(
            self._headline, [tr("column"), "PSI", tr("missing"), tr("never seen"), ""], [rows], notes
        )

    def page(self) -> str:
        from tallybayes.report.page import template  # Jinja and Matplotlib are slow to load

        return template("tallybayes.drift", "drift.html").render(
            version=__version__,
            target="",
            sheet=self.sheet(),
            warnings=[printable(text) for text in warnings_of(self._findings)],
            cards=[self._card(*entry) for entry in self._worst(_MOST_CARDS)],
        )

    def _card(self, compared: Comparison, column: int) -> dict[str, Any]:
        bins = compared.bins(column)
        sizes = np.array([max(before, after) for _, before, after in bins])
        changes = np.array([abs(after**0.5 - before**0.5) for _, before, after in bins])
        shown = np.sort(np.argsort(-changes, kind="stable")[:_MOST_BINS])
        rows = [
            (
                short(label, 200),
                [
                    Cell(percent(share), share / sizes.max(), colour)
                    for share, colour in zip(pair, (GREY, BLUE), strict=True)
                ],
            )
            for label, *pair in (bins[at] for at in shown)
        ]
        notes = [tr("The {n} that changed most, of {total:,}, are shown.", n=len(rows), total=len(bins))]
        return {
            "name": short(compared.names[column], 80),
            "remark": tr(", ").join(
                filter(None, [f"PSI {compared.psi[column]:.3f}", self._verdict(compared, column)])
            ),
            "shares": Heatmap([tr("training"), tr("new")], rows, as_bars=True),
            "note": " ".join(
                notes * (len(rows) < len(bins))
                + [tr("Estimated from the sums that the model keeps.")] * compared.is_estimated
            ),
        }
