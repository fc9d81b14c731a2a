"""Values and numbers as explanations show them."""

import math
import unicodedata
from typing import Any

from tallybayes.language import tr


def value_text(value: Any) -> str:
    if value is None:
        return tr("(missing)")
    return f"{value:.15g}" if isinstance(value, float) else str(value)


def family_text(name: str) -> str:
    """A family's name as users type it, with its meaning if that needs translating."""
    return name if tr(name) == name else f"{tr(name)} ({name})"


def printable(text: str, most: int | None = None) -> str:
    """Users' text with control characters spelled out, so that it cannot steer a terminal."""
    if most is not None and len(text) > most:
        text = text[: most - 1] + "…"
    if text.isprintable():
        return text
    return "".join(ascii(letter)[1:-1] if _is_control(letter) else letter for letter in text)


def _is_control(letter: str) -> bool:
    steers = unicodedata.bidirectional(letter) in (
        "LRE",
        "RLE",
        "LRO",
        "RLO",
        "PDF",
        "LRI",
        "RLI",
        "FSI",
        "PDI",
    )
    return steers or unicodedata.category(letter) in ("Cc", "Cs", "Zl", "Zp")


def exp_text(logarithm: float, digits: int = 4) -> str:
    """exp(logarithm), even where a float cannot hold it."""
    if abs(logarithm) < 700 or math.isinf(logarithm):
        return f"{math.exp(logarithm):.{digits}g}"
    if abs(logarithm) > 1e9:
        return f"exp({logarithm:.{digits}g})"
    exponent, fraction = divmod(logarithm / math.log(10), 1)
    return f"{10**fraction:.{digits}g}e{int(exponent):+d}"
