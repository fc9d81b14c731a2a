"""The Gregorian calendar as arithmetic on whole numbers, and the digits of dates that are written out.

Years are counted from March, which puts the leap day last. The exports trace `part_of`, so it may use
nothing but `+`, `*`, `//` and `%` with a constant on the right.
"""

from typing import Any

import numpy as np

from tallybayes.arrays import Floats, Ints
from tallybayes.kernels.contracts import In1D, In2D, Out1D, Out2D
from tallybayes.kernels.jit import helper, kernel
from tallybayes.kernels.primitives import item, peek, put

DAY_SECONDS = 86_400
TIME, MONTH, DAY, WEEKDAY, HOUR = range(5)
# From the year to the minutes of a time zone.
MOST_NUMBERS = 9

_MARCH_OF_YEAR_0 = -719_468
_DAYS_IN_400_YEARS, _DAYS_IN_4_YEARS, _DAYS_IN_5_MONTHS = 146_097, 1461, 153
_FNV_PRIME = np.int64(0x100000001B3)


@helper
def part_of(seconds: Any, part: int) -> Any:
    """Of whole seconds since 1970. Months, days and weekdays count from 1, and a week begins on Monday."""
    if part == TIME:
        return seconds
    if part == HOUR:
        return seconds // 3600 % 24
    days = seconds // DAY_SECONDS
    if part == WEEKDAY:
        return (days + 3) % 7 + 1
    in_century = (days * 4 + (3 - 4 * _MARCH_OF_YEAR_0)) % _DAYS_IN_400_YEARS // 4
    in_year = (in_century * 4 + 3) % _DAYS_IN_4_YEARS // 4
    if part == MONTH:
        return ((in_year * 5 + 2) // _DAYS_IN_5_MONTHS + 2) % 12 + 1
    return (in_year * 5 + 2) % _DAYS_IN_5_MONTHS // 5 + 1


def days_since_1970(year: Any, month: Any, day: Any) -> Any:
    year, month = year - (month < 3), (month + 9) % 12
    leap_days = year // 4 - year // 100 + year // 400
    return _MARCH_OF_YEAR_0 + 365 * year + leap_days + (_DAYS_IN_5_MONTHS * month + 2) // 5 + day - 1


def _parts_in_numpy(seconds: Floats, columns: Ints, parts: Ints, values: Floats) -> None:
    whole = np.nan_to_num(seconds).astype(np.int64)
    for at, (column, part) in enumerate(zip(columns, parts, strict=True)):
        values[:, at] = np.where(np.isnan(seconds[:, column]), np.nan, part_of(whole[:, column], part))


@kernel(microseconds=lambda values: 30 * values.shape[1] + values.size / 20, in_numpy=_parts_in_numpy)
def find_parts(
    seconds: In2D[np.float64], columns: In1D[np.int64], parts: In1D[np.int64], values: Out2D[np.float64]
) -> None:
    """Column `n` of `values` gets the part `parts[n]` of column `columns[n]`; NaN stays NaN."""
    for at in range(len(parts)):
        for row in range(len(values)):
            moment = item(seconds, row * seconds.shape[1] + columns[at])
            value = np.float64(part_of(np.int64(moment), parts[at])) if moment == moment else np.nan
            put(values, row * len(parts) + at, value)


@kernel(microseconds=lambda spans: 80 * len(spans))
def split_numbers(spans: In2D[np.int64], patterns: Out1D[np.int64], numbers: Out2D[np.int64]) -> None:
    """For each string, a hash of it with all digits alike, and in a column of zeros its runs of digits."""
    for row in range(len(spans)):
        pattern, number, run, is_in_run = np.int64(1), np.int64(0), 0, False
        for offset in range(spans[row, 1]):
            digit = np.int64(peek(spans[row, 0] + offset, np.uint8)) - ord("0")
            is_digit = bool(0 <= digit <= 9)
            pattern = (pattern ^ (0 if is_digit else digit)) * _FNV_PRIME
            run += is_in_run and not is_digit
            number, is_in_run = (number * 10 + digit) * is_digit, is_digit
            if is_digit and run < len(numbers):
                put(numbers, run * len(spans) + row, number)
        patterns[row] = pattern << 1 | 1
