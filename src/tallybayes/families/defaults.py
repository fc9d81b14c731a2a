"""The family that a column gets when none is asked for, or the reason why it is left out."""

import math
import re
from dataclasses import replace
from typing import Literal

import numpy as np

from tallybayes.arrays import Flags
from tallybayes.families.base import Family
from tallybayes.families.bernoulli import Bernoulli
from tallybayes.families.categorical import Categorical
from tallybayes.families.date import Date
from tallybayes.families.gaussian import Gaussian
from tallybayes.families.multinomial import Multinomial
from tallybayes.families.numbers import FEW_VALUES, Numbers
from tallybayes.families.text import GIVEN, Text
from tallybayes.language import translatable
from tallybayes.naming import are_nameless, is_key_name
from tallybayes.tables.census import ValueCensus
from tallybayes.tables.dates import date_order
from tallybayes.tables.survey import Survey
from tallybayes.tables.values import MISSING_WORDS
from tallybayes.text.prose import is_prose

Reason = Literal[
    "as asked",
    "identifier",
    "row number",
    "nearly unique",
    "date",
    "no values",
    "spill",
    "no weight",
    "unreadable type",
]
WHY_LEFT_OUT: dict[Reason, str] = {
    "as asked": translatable("as asked"),
    "identifier": translatable("named like a row identifier, and unique"),
    "row number": translatable("whole numbers that never repeat, like a row number"),
    "nearly unique": translatable("nearly every value is unique"),
    "date": translatable("dates, with no sign of whether the day or the month comes first"),
    "no values": translatable("no values so far"),
    "spill": translatable("no name, and nearly empty"),
    "no weight": translatable("tuning found nothing more in it"),
    "unreadable type": translatable("a type that no family reads"),
}
# The reasons that more rows may overturn.
DOUBTFUL = "identifier", "row number", "nearly unique", "date", "spill"

_NEARLY_ALL, _SPILL = 0.9, 0.05
# How unlikely it must be, in nats, that measurements would repeat as little as a row number does.
_UNLIKELY = 7.5
_MOST_LOOKED_AT = 500
_CODE_DIGITS = 4
_CATEGORIES = Categorical(ticks=True)
# Longer runs of digits, and those that begin with 0, are codes.
_NUMBER = re.compile(r"\s*[-+]?((0|[1-9]\d{0,14})(\.\d*)?|\.\d+)([eE][-+]?\d\d?)?\s*", re.ASCII)


def for_plain_numbers(survey: Survey, position: int, numbers: Family) -> Family:
    if survey.type_of(position).kind == "boolean" and not survey.is_sparse:
        return Bernoulli()
    return Multinomial() if survey.is_sparse and isinstance(numbers, Numbers | Gaussian) else numbers


def are_plain_numbers(survey: Survey) -> Flags:
    """The columns of numbers or booleans that need no closer look, which is most of a wide table."""
    census = survey.numbers
    are_numbers = [one.kind in ("number", "boolean") and not one.declared_categorical for one in survey.types]
    if survey.is_sparse:
        return np.ones(len(survey.names), bool)
    with np.errstate(invalid="ignore"):
        n_possible = census.highest - census.lowest + 1
    could_be_serial = (n_possible >= _NEARLY_ALL * census.n_present) & (n_possible < 100 * census.n_present)
    are_odd = could_be_serial | ~(n_possible > 1) | (np.maximum(census.highest, -census.lowest) >= 2**53)
    are_plain = are_numbers & ~are_nameless(survey.names) & (census.has_fraction | ~are_odd)
    if not isinstance(survey.names, range):
        whole = np.flatnonzero(are_plain & ~census.has_fraction).tolist()
        are_plain[[at for at in whole if is_key_name(survey.names[at])]] = False
    return np.asarray(are_plain)


def default_family(survey: Survey, position: int, numbers: Family) -> Family | Reason:
    """`numbers` is the family of plain numbers."""
    held, name = survey.type_of(position), survey.names[position]
    strings = survey.strings.get(position)
    n_present = strings.n_present if strings else survey.numbers.n_present[position]
    was_counted = strings is not None or (
        held.kind in ("number", "boolean") and not held.declared_categorical
    )
    if held.kind == "empty" or (was_counted and not n_present and not survey.numbers.has_fraction[position]):
        return "no values"
    if was_counted and n_present < _SPILL * survey.n_rows and are_nameless((survey.names[0], name))[1]:
        return "spill"
    if held.kind == "tokens":
        return Text(tokenizer=GIVEN) if held.has_word_order else Text((1, 1), tokenizer=GIVEN)
    if held.declared_text:
        return Text()
    if strings and is_key_name(name) and not _is_prose(str(name), _some_values(strings), strings):
        return "identifier" if strings.distinct_share >= _NEARLY_ALL else _CATEGORIES
    if held.declared_categorical:
        return _CATEGORIES
    if strings:
        return _for_strings(str(name), strings, numbers)
    if held.kind in ("date", "other"):
        return Date() if held.kind == "date" else "unreadable type"
    is_whole = not survey.numbers.has_fraction[position]
    return (is_whole and _for_whole_numbers(survey, position)) or for_plain_numbers(survey, position, numbers)


def suited(family: Family, survey: Survey, position: int) -> Family:
    """A family that was asked for, with the options that follow from the column."""
    if isinstance(family, Text) and not family.reads_tokens and survey.type_of(position).kind == "tokens":
        return replace(family, tokenizer=GIVEN)
    if family == Date() and position in survey.strings:
        return Date(date_order(_some_values(survey.strings[position])) or "ymd")
    return family


def needs_values(family: Family) -> bool:
    """Whether `suited` looks at them."""
    return family == Date()


def _for_whole_numbers(survey: Survey, position: int) -> Family | Reason | None:
    census, held = survey.numbers, survey.type_of(position)
    lowest, highest, n_present = census.lowest[position], census.highest[position], census.n_present[position]
    if held.kind == "boolean":
        return _CATEGORIES if lowest == highest and n_present < survey.n_rows else None
    if not math.isfinite(highest - lowest):
        return None
    n_sampled, distinct_share = census.sample_of(position)
    if is_key_name(survey.names[position]):
        return "identifier" if distinct_share >= _NEARLY_ALL else _CATEGORIES
    if _are_serial(n_present / (highest - lowest + 1), n_sampled, distinct_share):
        return "row number"
    # As floats, such keys would run together.
    are_long = max(highest, -lowest) >= 2**53 and not held.is_float
    return _CATEGORIES if are_long and distinct_share < _NEARLY_ALL else None


def _are_serial(density: float, n_sampled: int, distinct_share: float) -> bool:
    """Whether whole numbers that fill this share of their range repeat far less than chance would have it."""
    # The birthday problem: the nats of surprise, for each row, if none repeats. Uneven chances add to it.
    surprise = 1 + (1 - density) / density * math.log1p(-density) if density < 1 else 1.0
    # Among a few rows, Stirling's formula has a further term that matters.
    in_all = surprise * n_sampled - density * math.log(2 * math.pi * max(n_sampled, 1)) / 2
    # Some rows may have been entered twice.
    return 8 * (1 - distinct_share) * n_sampled <= in_all - _UNLIKELY


def _some_values(census: ValueCensus) -> list[str]:
    return sorted(census.counts)[:: 1 + len(census.counts) // _MOST_LOOKED_AT]


def _is_prose(name: str, values: list[str], census: ValueCensus) -> bool:
    return is_prose(name, values, list(census.counts.values()))


def _for_strings(name: str, census: ValueCensus, numbers: Family) -> Family | Reason:
    values = _some_values(census)
    if choice := _for_numerals(census, numbers):
        return choice
    if order := date_order(values):
        return Date(order)
    if date_order([*values, "31/12/2000"]) and date_order([*values, "12/31/2000"]) and values[0].strip():
        return "date"
    if _is_prose(name, values, census):
        return Text()
    return "nearly unique" if census.distinct_share >= _NEARLY_ALL + 2 / census.n_present else _CATEGORIES


def _for_numerals(census: ValueCensus, numbers: Family) -> Family | Reason | None:
    """Numbers held as strings are numbers, unless they are few, or recur at the even length of codes."""
    if not all(_NUMBER.fullmatch(value) or value.strip().lower() in MISSING_WORDS for value in census.counts):
        return None
    values = np.array(list(filter(_NUMBER.fullmatch, census.counts)), float)
    is_whole = bool((values == np.floor(values)).all())
    if len(values) <= FEW_VALUES and (is_whole or census.distinct_share <= 0.5):
        return None
    lengths = {len(value) for value in census.counts if value.isdecimal()}
    if is_whole and census.distinct_share <= 0.5 and len(lengths) == 1 and min(lengths) >= _CODE_DIGITS:
        return None
    density = census.n_present / (np.ptp(values) + 1)
    return "row number" if is_whole and _are_serial(density, len(values), census.distinct_share) else numbers
