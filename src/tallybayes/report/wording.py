"""Shares, counts and labels as summaries and pages show them."""

from typing import Any

import numpy as np

from tallybayes.arrays import Floats, Ints
from tallybayes.explain.wording import printable, value_text
from tallybayes.language import tr, tr_n


def percent(share: float) -> str:
    """To a tenth, without rounding to all or nothing what is neither."""
    if 0 < share < 0.0005 or 0.9995 <= share < 1 - 1e-12:
        return "<0.1%" if share < 0.5 else ">99.9%"
    return f"{share:.1%}"


def amount(rows: float) -> str:
    return f"{rows:,.0f}" if rows >= 1000 or float(rows).is_integer() else f"{rows:.4g}"


def cost_text(cost: float) -> str:
    return f"{cost:.3f}" if 0.01 <= abs(cost) < 1e6 else f"{cost:.3g}"


def short(label: Any, most: int = 30) -> str:
    return printable(value_text(label), most)


def row_count(rows: float) -> str:
    return tr_n("{amount} row", "{amount} rows", rows, amount=amount(rows))


def rows_and_classes(rows: float, n_classes: int) -> str:
    return tr(", ").join([row_count(rows), tr_n("{n:,} class", "{n:,} classes", n_classes)])


def commonest(sizes: Floats, most: int) -> tuple[Ints, str]:
    """The numbers of the largest classes, in their own order, and a note if that leaves any out."""
    note = tr("The {n} commonest of {total:,} classes are shown.", n=most, total=len(sizes))
    return np.sort(np.argsort(-sizes, kind="stable")[:most]), note if len(sizes) > most else ""
