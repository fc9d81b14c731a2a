"""The curves of an evaluation, as inline SVG."""

from collections.abc import Sequence

import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from tallybayes.evaluation.one_class import Reliability, Thresholds
from tallybayes.evaluation.ranking import RiskCoverage
from tallybayes.language import tr
from tallybayes.report.charts import Curve, as_svg, new_axes, own_style
from tallybayes.report.parts import BLUE, GREY, INK, VERMILION

# A share of fewer rows is mostly chance, so no line leads to it.
_FEW_ROWS = 10


@own_style()
def roc_chart(lines: Sequence[Curve]) -> Markup:
    axes = _square_axes(tr("false positive rate"), tr("true positive rate"))
    for x, y, colour in lines:
        axes.plot(x, y, color=colour, linewidth=0.6 if colour == GREY else None, clip_on=False)
    return as_svg(axes)


@own_style()
def precision_recall_chart(thresholds: Thresholds) -> Markup:
    axes = _framed_axes(tr("recall"), tr("precision"))
    recall, precision = (
        np.append(0, thresholds.recall),
        np.append(thresholds.precision[0], thresholds.precision),
    )
    # In steps, as average precision adds it up.
    axes.plot(recall, precision, color=BLUE, drawstyle="steps-pre", clip_on=False)
    axes.axhline(precision[-1], color=GREY, linestyle="--", linewidth=0.9)
    axes.set_ylim(0, 1.02)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    return as_svg(axes)


@own_style()
def gains_chart(thresholds: Thresholds) -> Markup:
    axes = _square_axes(tr("rows flagged, likeliest first"), tr("recall"))
    axes.plot(np.append(0, thresholds.share), np.append(0, thresholds.recall), color=BLUE, clip_on=False)
    return as_svg(axes)


@own_style()
def reliability_chart(reliability: Reliability, is_of_rare_class: bool) -> Markup:
    if is_of_rare_class:
        axes = _square_axes(tr("probability of the rare class"), tr("how often it was right"))
        # Roots spread out the small probabilities that nearly all rows have.
        for axis, set_scale in ((axes.xaxis, axes.set_xscale), (axes.yaxis, axes.set_yscale)):
            set_scale("function", functions=(lambda share: np.abs(share) ** 0.5, np.square))
            axis.set_ticks([0, 0.01, 0.05, 0.2, 0.5, 1])
            axis.set_major_formatter(PercentFormatter(1, 0))
    else:
        axes = _square_axes(tr("probability of the likeliest class"), tr("how often it was right"))
    confidence, accuracy, rows = reliability
    axes.plot(confidence[rows >= _FEW_ROWS], accuracy[rows >= _FEW_ROWS], color=BLUE, linewidth=1)
    sizes = 14 + 150 * rows / rows.max()
    axes.scatter(confidence, accuracy, sizes, BLUE, edgecolors="white", lw=0.6, zorder=3, clip_on=False)
    return as_svg(axes)


@own_style()
def risk_coverage_chart(curve: RiskCoverage, has_loss: bool, chosen: tuple[float, float] | None) -> Markup:
    """`chosen` is the coverage and the mean loss at the reject cost in force."""
    axes = _framed_axes(tr("rows decided, surest first"), tr("mean loss") if has_loss else tr("error rate"))
    # The first few rows swing from all right to all wrong, and would dwarf the rest.
    steady = curve.coverage >= 0.02
    marker = "o" if steady.sum() == 1 else None
    axes.plot(curve.coverage[steady], curve.mean_loss[steady], color=BLUE, marker=marker, clip_on=False)
    if chosen:
        axes.plot(*chosen, "D", color=VERMILION, markeredgecolor=INK, markeredgewidth=0.5, clip_on=False)
    if curve.mean_loss.min() >= 0:
        axes.set_ylim(0, None if curve.mean_loss.any() else 1)
    if not has_loss:
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    return as_svg(axes)


def _framed_axes(across: str, up: str) -> Axes:
    axes = new_axes(3.1, (0.185, 0.15, 0.755, 0.82))
    axes.set(xlabel=across, ylabel=up, xlim=(0, 1.01), axisbelow=True)
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.grid()
    return axes


def _square_axes(across: str, up: str) -> Axes:
    axes = _framed_axes(across, up)
    axes.set_ylim(0, 1.02)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.plot([0, 1], [0, 1], color=GREY, linestyle="--", linewidth=0.9)
    return axes
