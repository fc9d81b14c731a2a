"""The pieces that the page is laid out from.

Whatever holds users' text is plain HTML, so that the browser's own fonts show it and nothing parses it.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from tallybayes.arrays import Floats
from tallybayes.core.model import Model
from tallybayes.report.wording import commonest, short

# Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
BLUE, ORANGE, GREEN, PURPLE, SKY, VERMILION = "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00"
COLOURS = BLUE, ORANGE, GREEN, PURPLE, SKY, VERMILION
GREY, MUTED, INK = "#9aa5b1", "#52606d", "#1f2933"

_MOST_CLASSES = 30


class Palette:
    """The classes that the page shows, and their colours. Too many to tell apart by colour share one."""

    def __init__(self, model: Model) -> None:
        self.labels = labels = model.tally.classes
        self.shown, self.note = commonest(model.tally.class_weights, _MOST_CLASSES)
        self.shares = model.tally.class_weights / model.tally.class_weights.sum()
        self.is_distinct = len(labels) <= len(COLOURS)
        self.names = [short(labels[at], 40) for at in self.shown]
        self.colours = [self.colour(labels[at]) for at in self.shown]

    def colour(self, label: Any) -> str:
        return COLOURS[self.labels.index(label)] if self.is_distinct else BLUE


class Key(NamedTuple):
    """An entry of a legend."""

    name: str
    colour: str


class Bar(NamedTuple):
    """`left` and `width` are percentages of the track."""

    name: str
    text: str
    colour: str
    left: float
    width: float


class Bars(NamedTuple):
    bars: list[Bar]
    # Where to rule a line, as a percentage, if anywhere.
    origin: float | None = None

    @classmethod
    def between(
        cls,
        names: Sequence[str],
        texts: Sequence[str],
        colours: Sequence[str],
        starts: Floats,
        ends: Floats,
        least_span: float = 0,
    ) -> Bars:
        """On a scale that just holds them all, unless that would span less than `least_span`."""
        lows, highs = np.minimum(starts, ends), np.maximum(starts, ends)
        spare = max(least_span - (highs.max() - lows.min()), 0)
        lowest, reach = lows.min() - spare / 2, (highs.max() - lows.min() + spare) / 100 or 1
        places = np.stack([lows - lowest, highs - lows], axis=1) / reach
        rows = zip(names, texts, colours, places.round(1).tolist(), strict=True)
        bars = [Bar(name, text, colour, *place) for name, text, colour, place in rows]
        return cls(bars, origin=round(float(-lowest / reach), 1))

    @classmethod
    def up_to(cls, names: Sequence[str], texts: Sequence[str], colours: Sequence[str], sizes: Floats) -> Bars:
        return cls(cls.between(names, texts, colours, np.zeros(len(sizes)), sizes).bars)


class Cell(NamedTuple):
    """`strength` runs from 0 to 1."""

    text: str
    strength: float
    colour: str = BLUE
    hint: str = ""


class Heatmap(NamedTuple):
    """A table whose cells are shaded, or with `as_bars` partly filled, by their strength."""

    columns: list[str]
    rows: list[tuple[str, list[Cell]]]
    as_bars: bool = False

    @property
    def is_dense(self) -> bool:
        return len(self.columns) > len(COLOURS)

    @property
    def has_long_headings(self) -> bool:
        return self.is_dense and len(self.columns) * max(len(name.encode()) for name in self.columns) > 110
