"""Curves as inline SVG, drawn by Matplotlib. It is given numbers and fixed words, never users' text."""

import functools
import io
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import matplotlib.style
import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Polygon
from matplotlib.ticker import MaxNLocator

from tallybayes.arrays import Floats
from tallybayes.kernels.jit import state_lock
from tallybayes.report.parts import GREY, MUTED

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


class Curve(NamedTuple):
    x: Floats
    y: Floats
    colour: str


@contextmanager
def own_style() -> Iterator[None]:
    """Matplotlib's settings are global: set the user's aside, one thread at a time."""
    with state_lock, matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        # Its own font has no Chinese, but the browser's will draw the words.
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        yield


def new_axes(height: float, margins: tuple[float, float, float, float]) -> Axes:
    return Figure((3.7, height)).add_axes(margins)


def as_svg(axes: Axes) -> Markup:
    text, no_metadata = io.StringIO(), dict.fromkeys(["Creator", "Date", "Format", "Type"])
    # Not `savefig`, which would lay the figure out twice.
    canvas: Any = FigureCanvasSVG(axes.get_figure(root=True))
    canvas.print_svg(text, metadata=no_metadata)
    compact = _PATH.sub(lambda path: _SPARE_DIGITS.sub("", path[0]), _STANDALONE.sub("", text.getvalue()))
    return Markup(re.sub(r"\s+", " ", compact))


@functools.cache
def _density_axes() -> Axes:
    """Making axes and their ticks costs more than drawing on them, so all the densities share these."""
    axes = new_axes(1.7, (0.07, 0.16, 0.86, 0.82))
    axes.yaxis.set_visible(False)
    axes.spines["left"].set_visible(False)
    return axes


@own_style()
def density_chart(lines: Sequence[Curve], is_discrete: bool) -> Markup:
    axes = _density_axes()
    for earlier in [*axes.lines, *axes.patches]:
        earlier.remove()
    for x, y, colour in lines:
        # `plot` and `fill` would spend longer on finding limits than drawing takes.
        marker = "o" if is_discrete and len(x) < 40 else ""
        axes.add_artist(Line2D(x, y, color=colour, marker=marker, markersize=3))
        outline = np.column_stack([[x[0], *x, x[-1]], [0, *y, 0]])
        axes.add_artist(Polygon(outline, color=colour, alpha=0.12, linewidth=0))
    lowest, highest = min(line.x[0] for line in lines), max(line.x[-1] for line in lines)
    margin = (highest - lowest) / 100 + abs(highest) * 1e-14
    axes.set(xlim=(lowest - margin, highest + margin), ylim=(0, 1.05 * max(line.y.max() for line in lines)))
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], integer=is_discrete))
    return as_svg(axes)


@functools.cache
def _step_axes() -> Axes:
    axes = new_axes(1.9, (0.15, 0.14, 0.82, 0.83))
    axes.grid(axis="y")
    axes.set_axisbelow(True)
    return axes


@own_style()
def step_chart(lines: Sequence[Curve], ticks: dict[float, str], colour_below: str) -> Markup:
    """Logarithms of factors, each from one `x` to the next. With a `colour_below` 0, the area is filled."""
    axes = _step_axes()
    for earlier in [*axes.lines, *axes.patches]:
        earlier.remove()
    for edges, logs, colour in lines:
        x, y = np.repeat(edges, 2), np.concatenate([[0], np.repeat(logs, 2), [0]])
        axes.add_artist(Line2D(x[1:-1], y[1:-1], color=MUTED if colour_below else colour, linewidth=1.2))
        for part, fill in ((y.clip(0), colour), (y.clip(None, 0), colour_below)) if colour_below else ():
            axes.add_artist(Polygon(np.column_stack([x, part]), color=fill, alpha=0.8, linewidth=0))
    axes.add_artist(Line2D([0, 1], [0, 0], color=GREY, linewidth=0.8))
    lowest, highest = min(0, *(line.y.min() for line in lines)), max(0, *(line.y.max() for line in lines))
    reach = min(highest - lowest, 600) or 1
    step = next(
        (np.log(base) for base in (1.02, 1.05, 1.1, 1.25, 1.5, 2, 3, 10) if np.log(base) * 6 > reach), None
    )
    step = step or np.log(10) * np.ceil(reach / 5 / np.log(10))
    levels = step * np.arange(np.ceil(max(lowest, -600) / step), np.floor(min(highest, 600) / step) + 1)
    axes.set_yticks(levels, [f"×{np.exp(level):.3g}" for level in levels])
    axes.set_xticks(list(ticks), list(ticks.values()))
    axes.set(xlim=(0, 1), ylim=(lowest - reach / 20, highest + reach / 20))
    return as_svg(axes)
