"""A model's tables as the page draws them: the very entries that score."""

from typing import Any

import numpy as np

from tallybayes.arrays import Floats
from tallybayes.explain.overview import TermView
from tallybayes.explain.wording import exp_text
from tallybayes.families.base import Profile
from tallybayes.families.binned import cut_text
from tallybayes.kernels.dates import TIME
from tallybayes.language import tr, tr_n
from tallybayes.report.charts import Curve, step_chart
from tallybayes.report.parts import BLUE, ORANGE, Bars, Cell, Heatmap, Key, Palette
from tallybayes.report.wording import short
from tallybayes.scorecard.estimate import ScorecardEstimate, TableView
from tallybayes.tables.grid import MISSING_BIN, DateCuts

# More ranges than this are drawn as a curve.
MOST_BARS = 8
_MOST_ROWS, _MOST_COLUMNS = 24, 34
# Bars span at least these log odds, so that a weak table looks weak.
_LEAST_SPAN = 1.5


def table_fields(term: TermView, palette: Palette) -> dict[str, Any]:
    """The fields of the term's `Card`."""
    estimate, number = term.scorecard or (None, 0)
    assert estimate is not None
    view = estimate.view(number)
    if len(view.sides) == 1 and _is_curve(estimate, view) and palette.is_distinct:
        return _curves(estimate, view, palette)
    if len(view.sides) == 2 and len(palette.labels) == 2 and view.places.min() >= 0:
        return _crossing(estimate, view, term.name, palette)
    return _listed(term, palette)


def _is_curve(estimate: ScorecardEstimate, view: TableView) -> bool:
    binning = estimate.grid.binnings[view.sides[0].axis]
    is_cycle = isinstance(binning, DateCuts) and binning.part != TIME
    return view.sides[0].is_ordered and not is_cycle and len(view.entries) > MOST_BARS


def _factor_text(logarithm: float) -> str:
    return exp_text(logarithm, 3)


def _shaded(logarithm: float, largest: float, is_bare: bool = False) -> Cell:
    text = " " if is_bare else exp_text(logarithm, 2 if logarithm < 4.6 else 3)
    return Cell(
        text,
        min(abs(logarithm) / (largest or 1), 1),
        ORANGE if logarithm > 0 else BLUE,
        _factor_text(logarithm),
    )


def _omitted_note(n_omitted: int) -> str:
    if not n_omitted:
        return ""
    return tr_n("{n:,} weaker cell is not shown.", "{n:,} weaker cells are not shown.", n_omitted)


def _listed(term: TermView, palette: Palette) -> dict[str, Any]:
    labels, note = [short(label, 200) for label in term.profile.labels], _omitted_note(term.omitted)
    logs = np.log(np.maximum(term.profile.numbers[:, palette.shown], 1e-300))
    if len(palette.labels) == 2:
        margins = logs[:, 1] - logs[:, 0]
        texts = [f"×{_factor_text(margin)}" for margin in margins.tolist()]
        colours = [palette.colours[margin > 0] for margin in margins.tolist()]
        return {"bars": Bars.between(labels, texts, colours, 0 * margins, margins, _LEAST_SPAN), "note": note}
    rows = [[_shaded(log, min(np.abs(logs).max(), 3)) for log in row] for row in logs.tolist()]
    return {"heatmap": Heatmap(palette.names, list(zip(labels, rows, strict=True))), "note": note}


def range_curves(profile: Profile, palette: Palette) -> dict[str, Any]:
    """The fields of the `Card` of a plain model's column in many ranges."""
    shares, cuts = profile.numbers @ palette.shares, profile.cuts
    # At an alpha of 0, an empty range would leave no room for the others.
    logs = np.log((profile.numbers / shares[:, None].clip(1e-300)).clip(1e-4))
    note = tr("How likely each range is in each class, against all the rows.")
    if len(palette.labels) == 2:
        note = tr("The factor on the odds of {label}.", label=palette.names[1])
    texts = [cut_text(cuts, at) for at in range(len(shares) - 1)]
    return {**_steps(logs, shares, texts, palette), "note": note}


def _curves(estimate: ScorecardEstimate, view: TableView, palette: Palette) -> dict[str, Any]:
    (side,), (places,) = view.sides, view.places
    is_range, binning = places != MISSING_BIN, estimate.grid.binnings[side.axis]
    texts = [
        str(np.datetime64(int(binning.cuts[at] // 1) + 1, "s")).removesuffix("T00:00:00")
        if isinstance(binning, DateCuts)
        else cut_text(binning, at)
        for at in (side.firsts[place] - 2 for place in places[is_range][1:].tolist())
    ]
    missing = _contrasted(view.entries[~is_range]).ravel().tolist()
    factors = ", ".join(f"×{_factor_text(log)}" for log in missing)
    fields = _steps(view.entries[is_range], view.counts[is_range].sum(axis=1), texts, palette)
    return {**fields, "note": factors and tr("Missing: {factors}", factors=factors)}


def _contrasted(logs: Floats) -> Floats:
    """Two classes have one curve: that of the second's odds."""
    return logs[:, 1:] - logs[:, :1] if logs.shape[1] == 2 else logs


def _steps(logs: Floats, rows: Floats, cuts: list[str], palette: Palette) -> dict[str, Any]:
    """`logs[range, class]` as curves. Each range is as wide as its share of the rows, or a little wider."""
    edges = np.append(0, (rows / (rows.sum() or 1) + 0.2 / len(rows)).cumsum())
    edges /= edges[-1]
    is_binary = len(palette.labels) == 2
    colours = palette.colours[is_binary:]
    lines = [Curve(edges, own, colour) for own, colour in zip(_contrasted(logs).T, colours, strict=True)]
    chart = step_chart(lines, _ticks(cuts, edges), palette.colours[0] * is_binary)
    return {"chart": chart, "keys": [] if is_binary else list(map(Key, palette.names, colours, strict=True))}


def _ticks(cuts: list[str], edges: Floats) -> dict[float, str]:
    """At some of the cuts, far enough apart to be read."""
    ticks, free = {}, 0.0
    for text, edge in zip(cuts, edges[1:-1].tolist(), strict=True):
        reach = 0.014 * len(text) + 0.02
        if free <= edge - reach + 0.04 and edge + reach < 1.07:
            ticks[edge], free = text, edge + reach + 0.04
    return ticks


def _crossing(estimate: ScorecardEstimate, view: TableView, name: str, palette: Palette) -> dict[str, Any]:
    """The longer side runs down, unless both are long."""
    margins, rows = np.zeros((2, *(len(side.firsts) for side in view.sides)))
    margins[tuple(view.places)] = view.entries[:, 1] - view.entries[:, 0]
    rows[tuple(view.places)] = view.counts.sum(axis=1)
    sides, names = view.sides, name.split(" & ", 1)
    if margins.shape[0] < margins.shape[1] <= _MOST_ROWS:
        margins, rows, sides, names = margins.T, rows.T, sides[::-1], names[::-1]
    down, across = (
        np.sort(
            np.argsort(-sizes, kind="stable")[: min(np.count_nonzero(sizes), most + 10 * side.is_ordered)]
        )
        for sizes, most, side in zip(
            (rows.sum(axis=1), rows.sum(axis=0)), (_MOST_ROWS, _MOST_COLUMNS), sides, strict=True
        )
    )
    shown = margins[np.ix_(down, across)]
    cells = [[_shaded(log, np.abs(shown).max(), len(across) > 20) for log in row] for row in shown.tolist()]
    down_texts, across_texts = (
        [short(estimate.place_text(side, place), 40) for place in places.tolist()]
        for side, places in zip(sides, (down, across), strict=True)
    )
    note = tr("Down: {down}. Across: {across}.", down=short(names[0], 60), across=short(names[1], 60))
    if (n_rare := int(np.count_nonzero(rows.sum(axis=1))) - len(down)) > 0:
        note += " " + tr_n("{n:,} rarer value is not shown.", "{n:,} rarer values are not shown.", n_rare)
    return {"heatmap": Heatmap(across_texts, list(zip(down_texts, cells, strict=True))), "note": note}
