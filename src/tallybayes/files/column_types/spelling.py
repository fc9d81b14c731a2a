"""How values are spelled in cells: what one cell looks like, and how a column of them is parsed."""

import functools
import re
import unicodedata
from collections.abc import Iterable
from enum import IntEnum, auto

import polars as pl

# Missing among numbers, booleans and dates. Among text they are values: Namibia is NA.
MARKERS = frozenset(
    spelling
    for marker in (
        *("?", "NA", "N/A", "NaN", "-NaN", "NaT", "<NA>", "Null", "None", "\\N", "-", "--", "—", ".", "？"),
        *("#N/A", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!", "#NAME?", "#NULL!"),
    )
    for spelling in (marker, marker.lower(), marker.upper())
)
TRUE_WORDS = ("true", "t", "yes", "y", "1", "1.0", "是")
FALSE_WORDS = ("false", "f", "no", "n", "0", "0.0", "否")

# These patterns are read by both Python and Polars.
PADDED = r"^0[0-9]"
# Codes that a number would not tell apart from others: 007, version 3.10, part 12E3.
CODE = PADDED + r"|[.,][0-9]*[1-9]0+$|[0-9][eE]"
_CURRENCY = r"^([+-]?)[$€£¥] ?| ?[$€£¥]$"
_MINUS = "\N{MINUS SIGN}"


def _number_pattern(mark: str) -> str:
    group = "[, ']" if mark == "." else "[. ']"
    whole = rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:{group}[0-9]{{3}})+)"
    return rf"^[+-]?(?:{whole}(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:[eE][+-]?[0-9]+)?(?: ?%)?$"


_WHOLE = re.compile(r"[+-]?[0-9]+")
_COMMON_DECIMAL = re.compile(r"-?(?:0\.[0-9]+|[1-9][0-9]*\.(?:[0-9]{1,2}|[0-9]{4,}))")
_PLAIN = re.compile(r"[+-]?(?:(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[+-]?[0-9]+)?|inf|infinity)", re.IGNORECASE)
_WITH_POINT, _WITH_COMMA = re.compile(_number_pattern(".")), re.compile(_number_pattern(","))
_PLAIN_LINES = re.compile(r"(?:-?(?:0|[1-9][0-9]{0,17})(?:\.[0-9]+(?:[eE][+-]?[0-9]+)?)?\n)++")
_CURRENCY_SIGN = re.compile(_CURRENCY)
_DATE = re.compile(
    r"(?:\d{4}[-/.年]\d\d?[-/.月]\d\d?日?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d"
    r"|\d\d?[- ][A-Za-z]{3,9}[- ]\d{2,4}|[A-Za-z]{3,9} \d\d?, \d{4})(?:[T ]\d\d?:\d\d.{0,20})?"
)


class Look(IntEnum):
    """What a cell could be. Integers hash faster than plain members do."""

    MARKER = auto()
    WHOLE = auto()
    PADDED = auto()  # 007
    HUGE = auto()  # digits that overflow a 64-bit integer
    POINT = auto()  # 1.5
    COMMA = auto()  # 1,5
    POINT_OR_GROUP = auto()  # 1.234
    COMMA_OR_GROUP = auto()  # 1,234
    EITHER_MARK = auto()  # 12%
    BOOLEAN = auto()
    DATE = auto()
    WORD = auto()


NUMBER_LOOKS = frozenset(Look) - {Look.MARKER, Look.BOOLEAN, Look.DATE, Look.WORD}


def is_plain_number(cell: str) -> bool:
    """Whether Polars can cast the cell as it stands."""
    return _PLAIN.fullmatch(cell) is not None


def look_of(cell: str) -> Look:
    if _WHOLE.fullmatch(cell):
        if cell[0] == "0" and len(cell) > 1:
            return Look.PADDED
        return Look.WHOLE if len(cell) < 21 and -(2**63) <= int(cell) < 2**63 else Look.HUGE
    if _COMMON_DECIMAL.fullmatch(cell):
        return Look.POINT
    if cell in MARKERS:
        return Look.MARKER
    if len(cell) > 400:
        return Look.WORD
    bare = _CURRENCY_SIGN.sub(r"\1", unicodedata.normalize("NFKC", cell).replace(_MINUS, "-"))
    point, comma = _WITH_POINT.match(bare) or is_plain_number(cell), _WITH_COMMA.match(bare)
    if (point or comma) and re.match(PADDED, cell):
        return Look.PADDED
    if point and comma:
        if "." in bare:
            return Look.POINT_OR_GROUP
        return Look.COMMA_OR_GROUP if "," in bare else Look.EITHER_MARK
    if point or comma:
        return Look.POINT if point else Look.COMMA
    if cell.lower() in ("true", "false"):
        return Look.BOOLEAN
    return Look.DATE if _DATE.fullmatch(cell) else Look.WORD


def representatives(cells: list[str]) -> list[str]:
    """The cells, less all but one of the numbers if they are plain and that one shows their type."""
    numbers = [cell for cell in cells if cell not in MARKERS]
    lines = "\n".join(numbers) + "\n"
    if _PLAIN_LINES.fullmatch(lines):
        for number in numbers:
            if "." not in lines or look_of(number) is Look.POINT:
                return [number, *MARKERS.intersection(cells)]
    return cells


def first_present(choices: Iterable[pl.Expr]) -> pl.Expr:
    """Column by column; `pl.coalesce` would pour all the columns that its arguments select into one."""
    return functools.reduce(pl.Expr.fill_null, choices)


def dressed_number(cells: pl.Expr, mark: str) -> pl.Expr:
    """Numbers with grouped digits, a decimal comma, a currency or percent sign, or full-width digits."""
    bare = cells.str.normalize("NFKC").str.replace(_MINUS, "-", literal=True).str.replace(_CURRENCY, "${1}")
    swaps = {" ": "", "'": "", "%": "e-2"} | ({",": ""} if mark == "." else {".": "", ",": "."})
    digits = bare.str.extract(_number_pattern(mark), 0).str.replace_many(swaps)
    infinite = pl.when(cells.str.ends_with("f") | cells.str.ends_with("y")).then(cells)
    return digits.fill_null(infinite).cast(pl.Float64, strict=False)


def comma_number(cells: pl.Expr) -> pl.Expr:
    """Numbers that are plain but for a decimal comma."""
    swapped = cells.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    return pl.when(~cells.str.contains(".", literal=True)).then(swapped)


def as_text(values: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    """Typed values as a person would write them: 1.0 is "1"."""
    if dtype.is_float():
        return values.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if dtype == pl.Datetime:
        return values.dt.to_string("%Y-%m-%d %H:%M:%S%.f")
    if dtype.is_nested() or dtype in (pl.Binary, pl.Duration):
        return values.map_batches(_printed, pl.String)
    return values.cast(pl.String)


def text_of(values: pl.Series) -> pl.Series:
    if values.dtype == pl.String:
        return values
    return values.to_frame().select(as_text(pl.first(), values.dtype)).to_series()


def _printed(values: pl.Series) -> pl.Series:
    return pl.Series([None if value is None else str(value) for value in values.to_list()], dtype=pl.String)


def as_level(cells: pl.Expr, number: pl.Expr) -> pl.Expr:
    """One spelling for each number, exact for long integers. Words stay; markers are missing."""
    word = pl.when(~cells.is_in(MARKERS)).then(cells)
    return first_present(
        [cells.cast(pl.Int64, strict=False).cast(pl.String), as_text(number, pl.Float64()), word]
    )
