"""Curves as inline SVG, drawn by Matplotlib. It is given numbers and fixed words, never users' text."""

import functools
import io
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import matplotlib.style
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from tallybayes.arrays import Floats
from tallybayes.evaluation.figures import Reliability
from tallybayes.evaluation.ranking import RiskCoverage
from tallybayes.kernels.jit import state_lock
from tallybayes.report.parts import BLUE, GREY, INK, MUTED, VERMILION

# A share of fewer rows is mostly chance, so no line leads to it.
_FEW_ROWS = 10
_STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "tallybayes",  # the same model gives the same bytes
    "font.size": 8.5,
    "text.hinting": "none",
    "axes.edgecolor": GREY,
    "axes.labelcolor": MUTED,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.limits": (-4, 7),
    "grid.color": "#e9edf1",
    "xtick.color": GREY,
    "ytick.color": GREY,
    "xtick.labelcolor": MUTED,
    "ytick.labelcolor": MUTED,
    "lines.linewidth": 1.7,
}
# What a page of its own would need, and one of many in a web page must not have.
_STANDALONE = re.compile(
    r'<\?xml.*?(?=<svg)|<style.*?</style>| xmlns(:\w+)?="[^"]*"|(?<=<g) id="[^"]*"|font-family: [^;"]*;? ?',
    re.DOTALL,
)
_PATH, _SPARE_DIGITS = re.compile(r' d="[^"]*"'), re.compile(r"(?<=\.\d)\d+")


class Line(NamedTuple):
    x: Floats
    y: Floats
    colour: str


@contextmanager
def own_style() -> Iterator[None]:
    """Matplotlib's settings are global: set the user's aside, one thread at a time."""
    with state_lock, matplotlib.style.context(["default", _STYLE]):
        yield


def _axes(height: float, margins: tuple[float, float, float, float]) -> Axes:
    figure = Figure((3.7, height))
    FigureCanvasSVG(figure)
    return figure.add_axes(margins)


def _framed_axes(across: str, up: str) -> Axes:
    axes = _axes(3.1, (0.17, 0.15, 0.77, 0.82))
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


def _svg(axes: Axes) -> Markup:
    text, canvas = io.StringIO(), axes.figure.canvas
    assert isinstance(canvas, FigureCanvasSVG)
    # Not `savefig`, which would lay the figure out twice.
    canvas.print_svg(text, metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))  # type: ignore[no-untyped-call]
    compact = _PATH.sub(lambda path: _SPARE_DIGITS.sub("", path[0]), _STANDALONE.sub("", text.getvalue()))
    return Markup(re.sub(r"\s+", " ", compact))


def roc_chart(lines: Sequence[Line]) -> Markup:
    axes = _square_axes("false positive rate", "true positive rate")
    for x, y, colour in lines:
        axes.plot(x, y, color=colour, linewidth=0.6 if colour == GREY else None, clip_on=False)
    return _svg(axes)


def reliability_chart(reliability: Reliability) -> Markup:
    axes = _square_axes("probability of the likeliest class", "how often it was right")
    confidence, accuracy, rows = reliability
    axes.plot(confidence[rows >= _FEW_ROWS], accuracy[rows >= _FEW_ROWS], color=BLUE, linewidth=1)
    sizes = 14 + 150 * rows / rows.max()
    axes.scatter(
        confidence, accuracy, sizes, BLUE, edgecolors="white", linewidths=0.6, zorder=3, clip_on=False
    )
    return _svg(axes)


def risk_coverage_chart(curve: RiskCoverage, has_loss: bool, chosen: tuple[float, float] | None) -> Markup:
    """`chosen` is the coverage and the mean loss at the reject cost in force."""
    axes = _framed_axes("rows decided, surest first", "mean loss" if has_loss else "error rate")
    # The first few rows swing from all right to all wrong, and would dwarf the rest.
    steady = curve.coverage >= 0.02
    marker = "o" if steady.sum() == 1 else None
    axes.plot(curve.coverage[steady], curve.mean_loss[steady], color=BLUE, marker=marker, clip_on=False)
    if chosen:
        axes.plot(
            *chosen, marker="D", color=VERMILION, markeredgecolor=INK, markeredgewidth=0.5, clip_on=False
        )
    if curve.mean_loss.min() >= 0:
        axes.set_ylim(0, None if curve.mean_loss.any() else 1)
    if not has_loss:
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    return _svg(axes)


@functools.cache
def _density_axes() -> Axes:
    """Making axes and their ticks costs more than drawing on them, so all the densities share these."""
    axes = _axes(1.7, (0.07, 0.16, 0.86, 0.82))
    axes.yaxis.set_visible(False)
    axes.spines["left"].set_visible(False)
    return axes


def density_chart(lines: Sequence[Line], is_discrete: bool) -> Markup:
    axes = _density_axes()
    for earlier in [*axes.lines, *axes.patches]:
        earlier.remove()
    for x, y, colour in lines:
        axes.plot(x, y, color=colour, marker="o" if is_discrete and len(x) < 40 else None, markersize=3)
        axes.fill([x[0], *x, x[-1]], [0, *y, 0], color=colour, alpha=0.12, linewidth=0)
    lowest, highest = min(line.x[0] for line in lines), max(line.x[-1] for line in lines)
    margin = (highest - lowest) / 100 + abs(highest) * 1e-14
    axes.set(xlim=(lowest - margin, highest + margin), ylim=(0, 1.05 * max(line.y.max() for line in lines)))
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], integer=is_discrete))
    return _svg(axes)
