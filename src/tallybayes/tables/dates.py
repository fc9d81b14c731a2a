"""Dates and times, however they are held or written, as whole seconds since 1970.

A moment with a time zone is taken in UTC, and one without as it stands. A bare time falls on 1970-01-01.
"""

import datetime
import functools
import math
import re
from collections.abc import Collection
from contextlib import suppress
from typing import Any, Literal, NamedTuple

import numpy as np

from tallybayes.arrays import Floats, Ints
from tallybayes.errors import CellError
from tallybayes.kernels import jit
from tallybayes.kernels.dates import DAY, DAY_SECONDS, MOST_NUMBERS, days_since_1970, part_of, split_numbers
from tallybayes.tables.batch import Batch
from tallybayes.tables.columns import DateColumn
from tallybayes.tables.key_table import KeyTable
from tallybayes.tables.spans import decode_spans, spans_of_strings
from tallybayes.tables.string_columns import ArrowStringColumn
from tallybayes.tables.values import MISSING_WORDS, plain, quoted

# How to read 03/05/2024, which "ymd" refuses. Any other form means the same under all three.
DateOrder = Literal["ymd", "mdy", "dmy"]

MONTHS = "January February March April May June July August September October November December".split()  # noqa: SIM905

_NAME = rf"(?P<name>{'|'.join(f'{month}|{month[:3]}' for month in MONTHS)}|Sept)\.?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_CALENDAR = (
    r"(?P<year>\d{4})(?P<mark>[-/.])(?P<month>\d\d?)(?P=mark)(?P<day>\d\d?)",
    r"(?P<year>\d{4}) ?[年년] ?(?P<month>\d\d?) ?[月월](?: ?(?P<day>\d\d?) ?[日号일])?",
    r"(?P<year>\d{4})-(?P<month>\d\d)$",
    r"(?P<digits>\d{8})",
    r"(?P<day>\d\d?)\.(?P<month>\d\d?)\.(?P<year>\d{4})",
    r"(?P<first>\d\d?)/(?P<next>\d\d?)/(?P<year>\d{4}|\d\d)",
    r"(?P<first>\d\d?)-(?P<next>\d\d?)-(?P<year>\d{4})",
    rf"{_DAY}[- ]?{_NAME}[-,]? ?(?P<year>\d{{4}}|\d\d)",
    rf"{_NAME} {_DAY},? (?P<year>\d{{4}})",
    r"(?=\D*\d\d?[:时])",
)
_CLOCK = (
    r"(?P<half>上午|下午)? ?(?<!\d)(?P<hour>\d\d?)[:时](?P<minute>\d\d)"
    r"(?:[:分](?P<second>\d\d)(?:[.,]\d+)?秒?|分)? ?(?P<meridiem>[AP]M)? ?(?:Z|UTC|GMT)?"
    r"(?:(?P<sign>[+-])(?:(?P<zone_digits>\d{4})|(?P<zone_hour>\d\d)(?::(?P<zone_minute>\d\d))?))?"
)
_WEEKDAY = r"(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*,? )?"
_DIGITS = re.compile("[0-9]+")
_ALL_ZEROS = str.maketrans("123456789", "0" * 9)
_EPOCH_DAY = datetime.date(1970, 1, 1).toordinal()


class _Form(NamedTuple):
    """One way to write a date: which run of digits holds each field, and what its words say."""

    runs: dict[str, int]
    month: int
    has_short_year: bool
    is_afternoon: bool | None
    zone_sign: int

    def read(self, numbers: Any, order: DateOrder) -> tuple[Any, Any]:
        """The seconds, and whether there is such a moment. The `numbers` are integers or arrays of them."""
        field = {name: numbers[run] for name, run in self.runs.items()}.get
        year, month, day = field("year", 1970), field("month", self.month), field("day", 1)
        if (digits := field("digits")) is not None:
            year, month, day = digits // 10_000, digits // 100 % 100, digits % 100
        elif "first" in self.runs:
            first, following = field("first", 0), field("next", 0)
            month, day = (first, following) if order == "mdy" else (following, first * (order == "dmy"))
        if self.has_short_year:
            year = year + 1900 + 100 * (year < 69)
        hour, minute, second = field("hour", 0), field("minute", 0), field("second", 0)
        midnight = days_since_1970(year, month, day) * DAY_SECONDS
        exists = (year > 0) & (month > 0) & (month <= 12) & (part_of(midnight, DAY) == day)
        exists &= (hour < 24) & (minute < 60) & (second <= 60)
        if self.is_afternoon is not None:
            hour = hour % 12 + 12 * self.is_afternoon
        zone = field("zone_digits", 0) + 100 * field("zone_hour", 0) + field("zone_minute", 0)
        minute = minute - self.zone_sign * (zone // 100 * 60 + zone % 100)
        return midnight + hour * 3600 + minute * 60 + second, exists


@functools.lru_cache(1024)
def _form_of(pattern: str) -> _Form | None:
    """`pattern` is a text whose digits are all 0."""
    text = " ".join(pattern.split())
    forms = (rf"{_WEEKDAY}{day}(?:(?:T|,? )?{_CLOCK})?" for day in _CALENDAR if len(text) < 60)
    found = next(filter(None, (re.fullmatch(form, text, re.ASCII | re.IGNORECASE) for form in forms)), None)
    if found is None:
        return None
    starts = [run.start() for run in _DIGITS.finditer(text)]
    parts = {name: part.lower() for name, part in found.groupdict("").items()}
    half = parts["half"] or parts["meridiem"]
    return _Form(
        {name: starts.index(found.start(name)) for name, part in parts.items() if part.isdigit()},
        1 + [month[:3].lower() for month in MONTHS].index(parts.get("name", "jan")[:3]),
        len(parts.get("year", "")) == 2,
        half in ("pm", "下午") if half else None,
        -1 if parts["sign"] == "-" else 1,
    )


def seconds_of(value: Any, order: DateOrder = "ymd") -> float:
    """One cell; NaN if it is missing. Raises ValueError if it is no date."""
    value = plain(value)
    if isinstance(value, datetime.date | datetime.time):
        seconds = (value.toordinal() - _EPOCH_DAY) * DAY_SECONDS if isinstance(value, datetime.date) else 0
        if isinstance(value, datetime.datetime | datetime.time):
            offset = value.utcoffset()
            seconds += value.hour * 3600 + value.minute * 60 + value.second
            return seconds - offset.total_seconds() // 1 if offset else float(seconds)
        return float(seconds)
    text = f"{value:.15g}" if isinstance(value, float) else str(value)
    if form := _form_of(text[:100].translate(_ALL_ZEROS)):
        seconds, exists = form.read(list(map(int, _DIGITS.findall(text))), order)
        if exists:
            return float(seconds)
    if _is_no_date(text):
        return math.nan
    raise ValueError("no date")


def _is_no_date(text: str) -> bool:
    """Whether it stands for a date that is not known, as `unknown` and `0000-00-00` do."""
    return not any(map(int, _DIGITS.findall(text[:100])))


def date_order(strings: Collection[str]) -> DateOrder | None:
    """The order under which these distinct strings are dates or times, but for a few words; or else None.

    It is None too if day and month could be swapped in all, and for bare digits, which may be codes.
    """
    if any(string.strip().isdigit() for string in strings):
        return None
    fitting: list[DateOrder] = []
    order: DateOrder
    for order in ("ymd", "mdy", "dmy"):
        with suppress(ValueError):
            n_dates = np.count_nonzero(~np.isnan([seconds_of(string, order) for string in strings]))
            if n_dates and n_dates >= 0.9 * sum(
                string.strip().lower() not in MISSING_WORDS for string in strings
            ):
                fitting.append(order)
        if fitting == ["ymd"]:
            break
    return fitting[0] if len(fitting) == 1 else None


def seconds_in(batch: Batch, position: int, start: int, stop: int, order: DateOrder = "ymd") -> Floats:
    """Some rows of a column, with NaN for missing cells."""
    column, rows = batch.column(position), np.arange(start, stop)
    if isinstance(column, DateColumn):
        return column.seconds(start, stop)
    seconds, unread = np.full(len(rows), np.nan), np.ones(len(rows), bool)
    if column.kind == "text" and len(rows) > 16 and jit.is_worth_compiling(split_numbers, 2 * len(rows)):
        if isinstance(column, ArrowStringColumn):
            _read_spans(column.spans(rows), order, seconds, unread)
        else:
            spans, _alive = spans_of_strings(list(map(str, column.values(rows))))
            _read_spans(spans, order, seconds, unread)
    rows, read = rows[unread], []
    read_one = functools.cache(functools.partial(seconds_of, order=order))
    for row, value in zip(rows.tolist(), column.values(rows), strict=True):
        try:
            read.append(read_one(value))
        except ValueError, TypeError:
            raise CellError(batch.place(position), row, _problem_with(value, order)) from None
    seconds[unread] = read
    return seconds


def _read_spans(spans: Ints, order: DateOrder, seconds: Floats, unread: Any) -> None:
    """Python looks at one string of each form, and NumPy reads all that share it."""
    patterns, numbers = np.empty(len(spans), np.int64), np.zeros((MOST_NUMBERS, len(spans)), np.int64)
    split_numbers(spans, patterns, numbers)
    codes, firsts = KeyTable().enter(patterns)
    for code, example in enumerate(decode_spans(spans[firsts])):
        rows: Any = slice(None) if len(firsts) == 1 else np.flatnonzero(codes == code)
        if form := _form_of((example or "")[:100].translate(_ALL_ZEROS)):
            seconds[rows], exists = form.read(numbers[:, rows], order)
            unread[rows] = ~exists
        elif not _DIGITS.search(example or ""):
            unread[rows] = False
        else:
            return


def _problem_with(value: Any, order: DateOrder) -> str:
    form = _form_of(str(value)[:100].translate(_ALL_ZEROS))
    if form and "first" in form.runs and order == "ymd":
        return (
            f"{quoted(value)} may have its day or its month first. Write it like 2024-03-05, or give the "
            "column the family Date(order='dmy') or Date(order='mdy')."
        )
    return f"{quoted(value)} is not a date. Write it like 2024-03-05 or 2024-03-05 14:30, or leave it blank."
