"""A term's arithmetic as data, which can write itself as a textbook would: in plain text or in LaTeX."""

import math
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from tallybayes.arrays import Floats
from tallybayes.language import tr, translatable
from tallybayes.tables.values import listed


class Step(ABC):
    """How one factor comes about, in one class."""

    @property
    def is_zero(self) -> bool:
        """Whether the factor is 0 by the counts, though the vanishing alpha keeps its logarithm finite."""
        return False

    @abstractmethod
    def __str__(self) -> str: ...

    def latex(self) -> str:
        """A formula whose value is the factor, if there is one."""
        return ""


@dataclass(frozen=True)
class Ratio(Step):
    """A fraction of counts, to some power. `correction` is what smoothing has added above and below."""

    numerator: float
    denominator: float
    correction: tuple[float, float] = (0, 0)
    power: float = 1

    @property
    def is_zero(self) -> bool:
        return self.numerator == 0 < self.denominator and self.power > 0

    def __str__(self) -> str:
        fraction = f"{count_text(self.numerator)}/{count_text(self.denominator)}"
        return fraction if self.power == 1 else f"({fraction})^{count_text(self.power)}"

    def latex(self) -> str:
        top, bottom = (
            f"{count_text(round(total - added, 9))}+{count_text(added)}" if added else count_text(total)
            for total, added in zip((self.numerator, self.denominator), self.correction, strict=True)
        )
        fraction = rf"\frac{{{latex_numbers(top)}}}{{{latex_numbers(bottom)}}}"
        power = latex_numbers(count_text(self.power))
        return fraction if self.power == 1 else rf"\left({fraction}\right)^{{{power}}}"


@dataclass(frozen=True)
class Product(Step):
    factors: Sequence[Step]

    @property
    def is_zero(self) -> bool:
        return any(factor.is_zero for factor in self.factors)

    def __str__(self) -> str:
        return " ".join(map(str, self.factors))

    def latex(self) -> str:
        return " ".join(factor.latex() for factor in self.factors)


class SmoothedRatio(Ratio):
    """A class's rows in a range once a kernel has spread them, over all its rows."""


class Odds(Ratio):
    """Of a word's presence against its absence."""

    def __str__(self) -> str:
        return tr("odds {fraction}", fraction=super().__str__())


@dataclass(frozen=True)
class NormalDensity(Step):
    at: float
    mean: float
    deviation: float
    # Whether the deviation is the whole column's, as the class has none.
    is_borrowed: bool = False

    def _mean_text(self) -> str:
        """With the digits that matter beside the deviation."""
        ratio = min(max(abs(self.mean) / self.deviation, 10), 1e12)
        return f"{self.mean:.{3 + int(math.log10(ratio))}g}"

    def __str__(self) -> str:
        curve = tr("N({mean}, overall sd {sd:.4g})") if self.is_borrowed else tr("N({mean}, sd {sd:.4g})")
        return curve.format(mean=self._mean_text(), sd=self.deviation)

    def latex(self) -> str:
        gap = latex_numbers(f"{self.at:.15g}-{self._mean_text()}".replace("--", "+"))
        sd = latex_numbers(f"{self.deviation:.4g}")
        base = f"({sd})" if "^" in sd else sd
        return (
            rf"\frac{{1}}{{\sqrt{{2\pi}}\cdot {sd}}}\exp\left(-\frac{{({gap})^2}}{{2\cdot {base}^2}}\right)"
        )


@dataclass(frozen=True)
class PoissonMass(Step):
    at: float
    rate: Ratio

    @property
    def is_zero(self) -> bool:
        return self.rate.is_zero and self.at > 0

    def __str__(self) -> str:
        return f"Poisson({self.rate})"

    def latex(self) -> str:
        at, rate = latex_numbers(count_text(self.at)), self.rate.latex()
        return rf"\frac{{1}}{{{at}!}}\left({rate}\right)^{{{at}}}\exp\left(-{rate}\right)"


class Working(NamedTuple):
    """How one cell's likelihood comes about: a step per class, or why it is skipped.

    A step with no structure may be a string. `skipped` is `translatable`.
    """

    steps: Sequence[Step | str] = ()
    skipped: str = ""
    # The bin that the value falls in.
    condition: str = ""
    # The values that would not have been skipped.
    known: str = ""
    # What a reader must know to follow the steps; `translatable`.
    note: str = ""


MISSING = Working(skipped=translatable("missing"))


def never_seen(known_values: Iterable[Any]) -> Working:
    return Working(skipped=translatable("never seen"), known=listed(known_values))


def count_text(count: float) -> str:
    return f"{count:.0f}" if count % 1 == 0 and count < 1e15 else f"{count:.6g}"


def latex_numbers(text: str) -> str:
    """Arithmetic with its exponents as powers of ten."""
    return re.sub(r"e\+?(-?)0*(\d+)", r"\\times 10^{\1\2}", text).replace("inf", r"\infty")


def without_vanishing(counts: Any) -> Floats:
    """Smoothed counts as a textbook has them at alpha = 0."""
    return np.where(np.asarray(counts) < 1e-200, 0.0, counts)


def fractions(numerators: Floats, denominators: Floats, correction: Any = (0, 0)) -> list[Ratio]:
    """One for each class, from counts that include the `correction`."""
    tops, bottoms, added = (
        without_vanishing(part).tolist() for part in (numerators, denominators, correction)
    )
    return [Ratio(top, bottom, tuple(added)) for top, bottom in zip(tops, bottoms, strict=True)]


def powers_of_fractions(
    numerators: Floats, denominators: Floats, powers: Floats, correction: Any = (0, 0)
) -> list[Ratio]:
    raised = zip(fractions(numerators, denominators, correction), powers.tolist(), strict=True)
    return [replace(fraction, power=power) for fraction, power in raised]
