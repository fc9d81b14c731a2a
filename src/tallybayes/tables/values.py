"""Single cells as plain Python values."""

import datetime
import math
import numbers
from decimal import Decimal
from typing import Any, Literal

import numpy as np

from tallybayes.errors import TallyBayesError

Name = str | int

# "other" is anything that no family reads, such as a dict.
Kind = Literal["number", "boolean", "text", "tokens", "date", "empty", "other"]

# What pandas cuts numbers and dates into.
_SPELLED_TYPES = {"Interval", "Period"}
_MISSING_TYPES = {"NoneType", "NAType", "NaTType", "MaskedConstant"}
# Among categories they are values: Namibia is NA.
MISSING_WORDS = "", "na", "n/a", "nan", "nat", "null", "none", "-", "?"
_WORDS_AMONG_NUMBERS = dict.fromkeys(MISSING_WORDS, math.nan) | {"true": 1, "false": 0}


def plain(value: Any) -> Any:
    """`value` without NumPy's wrapping, or None for a missing cell. A duration is its seconds."""
    kind = type(value)
    if kind is str or kind is int or (kind is float and value == value):
        return value
    if isinstance(value, np.generic):
        # Python has no nanoseconds, and NumPy would hand over a bare integer instead.
        value = (value.astype(value.dtype.kind + "8[us]") if value.dtype.kind in "mM" else value).item()
    if isinstance(value, datetime.timedelta):
        return value.total_seconds()
    if isinstance(value, Decimal) and value.is_finite() and abs(value) >= 2**53 and value == int(value):
        return int(value)  # a key, whose last digits a float would lose
    if isinstance(value, float | Decimal):
        return None if math.isnan(value) else float(value)
    if kind.__name__ in _SPELLED_TYPES:
        return str(value)
    return None if kind.__name__ in _MISSING_TYPES else value


def kind_of(value: Any) -> Kind:
    """The kind of a plain value."""
    if value is None:
        return "empty"
    if isinstance(value, bool):
        return "boolean"
    if isinstance(value, str | bytes):
        return "text"
    if isinstance(value, numbers.Real):
        return "number"
    if isinstance(value, list | tuple | np.ndarray) and all(isinstance(token, str) for token in value):
        return "tokens"
    return "date" if isinstance(value, datetime.date | datetime.time) else "other"


def as_number(value: Any) -> float:
    """A cell as a float; NaN if it is missing or blank. Raises as `float` does."""
    value = plain(value)
    if isinstance(value, str):
        return float(_WORDS_AMONG_NUMBERS.get(value.strip().lower(), value))
    return math.nan if value is None else float(value)


def category(value: Any) -> Any:
    """A plain value as a category: 1.0 is 1, an empty string is missing, and a moment is in UTC."""
    if type(value) is float:
        if math.isinf(value):
            raise TallyBayesError(
                f"{value} is not allowed. An infinite value must be corrected or left blank."
            )
        return int(value) if value.is_integer() and abs(value) < 2**53 else value
    if isinstance(value, str):
        return value or None
    is_zoned = isinstance(value, datetime.datetime) and value.tzinfo is not None
    return value.astimezone(datetime.UTC).replace(tzinfo=None) if is_zoned else value


def category_key(value: Any) -> Any:
    """What a `category` is matched by. pandas holds a day as its midnight, and Polars as a date."""
    return value.date() if isinstance(value, datetime.datetime) and value.time() == datetime.time() else value


def quoted(value: Any) -> str:
    """A value as an error message shows it."""
    shown = repr(value)
    return shown if len(shown) <= 60 else shown[:57] + "..."


def listed(values: Any, most: int = 8) -> str:
    """Some values as an error message shows them."""
    values = list(values)
    rest = f" and {len(values) - most:,} more" if len(values) > most else ""
    return ", ".join(map(quoted, values[:most])) + rest
