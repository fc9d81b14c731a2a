"""Finding the formats in which a column's dates are written."""

import re
from collections.abc import Collection

import polars as pl

from tallybayes.files.column_types.spelling import first_present

# Where two formats fit the same shape, the first that parses every value wins.
_DAYS = {
    r"\d{4}-\d": ("%Y-%m-%d",),
    r"\d{4}/": ("%Y/%m/%d",),
    r"\d{4}\.": ("%Y.%m.%d",),
    r"\d{4}年": ("%Y年%m月%d日",),
    r"\d+/\d+/\d{4}": ("%m/%d/%Y", "%d/%m/%Y"),
    r"\d+/\d+/": ("%m/%d/%y", "%d/%m/%y"),
    r"\d+-\d": ("%d-%m-%Y", "%m-%d-%Y"),
    r"\d+\.": ("%d.%m.%Y", "%m.%d.%Y"),
    r"\d+-\w+-\d{4}": ("%d-%b-%Y",),
    r"\d+-": ("%d-%b-%y",),
    r"\d+ ": ("%d %B %Y",),
    r"\w+ ": ("%B %d, %Y",),
}
_TIMES = (
    *("", " %H:%M:%S%.f", "T%H:%M:%S%.f", " %H:%M", "T%H:%M", " %I:%M:%S %p", " %I:%M %p"),
    *("T%H:%M:%S%.f%#z", " %H:%M:%S%.f%#z"),
)


def date_readings(cells: Collection[str]) -> list[tuple[str, ...]]:
    """Each set of formats that parses all the cells. Two sets mean that day and month could be swapped."""
    shapes = {next((shape for shape in _DAYS if re.match(shape, cell)), None) for cell in cells}
    readings = []
    for choice in (0, -1):
        days = [choices[choice] for shape, choices in _DAYS.items() if shape in shapes]
        left, used = pl.DataFrame({"cell": list(cells)}), []
        for form in (day + time for time in _TIMES for day in days):
            rest = left.filter(parse_dates(pl.col("cell"), (form,)).is_null())
            if rest.height < left.height:
                left = rest
                used.append(form)
            if left.is_empty():
                readings.append(tuple(used))
                break
    return list(dict.fromkeys(readings))


def order_of(formats: tuple[str, ...]) -> str | None:
    """Whether the day or the month comes first. None if neither could be taken for the other."""
    orders = ("dmy" if form[1] == "d" else "mdy" for form in formats if re.match("%[dm].%[dm]", form))
    return next(orders, None)


def date_type(formats: tuple[str, ...]) -> pl.DataType:
    return pl.Datetime("us") if any("%M" in form for form in formats) else pl.Date()


def parse_dates(cells: pl.Expr, formats: tuple[str, ...]) -> pl.Expr:
    """Times with an offset come out in UTC."""
    if date_type(formats) == pl.Date:
        return first_present(cells.str.to_date(form, strict=False) for form in formats)
    return first_present(
        cells.str.to_datetime(form, time_unit="us", strict=False).dt.replace_time_zone(None)
        for form in formats
    )
