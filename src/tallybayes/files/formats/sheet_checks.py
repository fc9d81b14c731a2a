"""What calamine does not tell of an xlsx sheet: that its formulas have no values, or that it is too sparse.

calamine fills the whole rectangle around a sheet's values, at 32 bytes a cell.
"""

import posixpath
import re
import zipfile
from collections.abc import Iterator
from string import ascii_uppercase, digits
from xml.etree import ElementTree

import polars as pl

from tallybayes.errors import TallyBayesError

_PIECE_BYTES = 2**21
_HARMLESS_CELLS = 2_000_000
_CELL = r'<(?:\w+:)?c\s[^>]*?\br="([A-Z]{1,3})([0-9]{1,9})"[^>]*'
_WITH_VALUE = rf"{_CELL}>\s*<(?:\w+:)?(?:v|is|f)[\s>]"
_FORMULA = rf"{_CELL}>\s*<(?:\w+:)?f\b[^>]*(?:/>|>[^<]*</[^>]+>)\s*(?:<(?:\w+:)?v>([^<]*))?"
_CELL_END = re.compile(rb"(?s:.*)</(?:\w+:)?c>")


def check_sheet(book: zipfile.ZipFile, sheet_name: str, file_name: str) -> None:
    if (part := _part_of(book, sheet_name)) is None:
        return
    rows, columns, formulas = [], [], []
    may_be_sparse = not _is_large_and_dense(book, part)
    for piece in _pieces(book, part):
        if may_be_sparse:
            places = _found(_WITH_VALUE, piece).str.extract(r'\br="(\w+)"')
            rows.append(places.str.strip_chars_start(ascii_uppercase).cast(pl.Int64))
            columns.append(places.str.strip_chars_end(digits).unique())
        if b"f>" in piece:
            formulas.append(_found(_FORMULA, piece))
    place = f"{file_name}, sheet {sheet_name!r}"
    if rows and (problem := _sparseness(pl.concat(rows), pl.concat(columns).unique())):
        raise TallyBayesError(
            f"{place}: {problem}. Delete the rows and columns beyond the table, or save it as CSV."
        )
    if formulas and (cell := _uncalculated(pl.concat(formulas), book)):
        raise TallyBayesError(
            f"{place}: the formula in {cell} was never calculated, so the file holds no value for it. "
            "Open the workbook in Excel or LibreOffice, recalculate it and save it."
        )


def _part_of(book: zipfile.ZipFile, sheet_name: str) -> str | None:
    """The member of the archive that holds a sheet. None for other formats than xlsx."""
    try:
        sheets = ElementTree.fromstring(book.read("xl/workbook.xml")).iterfind(".//{*}sheet")
        links = ElementTree.fromstring(book.read("xl/_rels/workbook.xml.rels"))
    except KeyError, ElementTree.ParseError:
        return None
    own = (
        value
        for sheet in sheets
        if sheet.get("name") == sheet_name
        for key, value in sheet.items()
        if key.endswith("}id")
    )
    target = {link.get("Id"): link.get("Target", "") for link in links}.get(next(own, ""), "")
    part = posixpath.join("xl", target).lstrip("/").lower()
    return next((name for name in book.namelist() if name.lower() == part), None)


def _is_large_and_dense(book: zipfile.ZipFile, part: str) -> bool:
    """By the range that the sheet declares, which spares a look at each cell."""
    size = book.getinfo(part).file_size
    with book.open(part) as stream:
        corner = re.search(r'dimension ref="\w+:([A-Z]+)([0-9]+)"', stream.read(2**12).decode("latin-1"))
    return corner is not None and size > max(_PIECE_BYTES, 4 * _column_number(corner[1]) * int(corner[2]))


def _column_number(letters: str) -> int:
    return sum(26**place * (ord(letter) - 64) for place, letter in enumerate(reversed(letters)))


def _found(pattern: str, xml: bytes) -> pl.Series:
    return pl.Series([xml.decode("latin-1")]).str.extract_all(pattern).explode().drop_nulls()


def _pieces(book: zipfile.ZipFile, part: str) -> Iterator[bytes]:
    """The XML, cut between cells."""
    rest = b""
    with book.open(part) as stream:
        while piece := stream.read(_PIECE_BYTES):
            rest += piece
            end = whole.end() if (whole := _CELL_END.match(rest)) else max(0, rest.rfind(b"<row"))
            yield rest[:end]
            rest = rest[end:]


def _sparseness(rows: pl.Series, columns: pl.Series) -> str | None:
    """`rows` has an entry for each value; `columns` has the letters of those in use."""
    if rows.is_empty():
        return None
    numbers = {_column_number(letters): letters for letters in columns}
    first, last = rows.sort()[[0, -1]]
    area = (last - first + 1) * (max(numbers) - min(numbers) + 1)
    if area <= max(_HARMLESS_CELLS, min(4 * rows.n_unique() * len(numbers), 1000 * len(rows))):
        return None
    return (
        f"its {len(rows):,} values are scattered over {area:,} cells, as far as column "
        f"{numbers[max(numbers)]} and row {last}, where a stray space may stand"
    )


def _uncalculated(formulas: pl.Series, book: zipfile.ZipFile) -> str | None:
    """The first such cell. openpyxl stores no value; XlsxWriter stores 0 and asks for a calculation."""
    cells = formulas.str.extract_groups(_FORMULA).struct.unnest()
    values = cells.to_series(2).fill_null("")
    is_blank = (values == "") & ~formulas.str.contains(r'^[^>]*\bt="str"')
    if (
        len(values)
        and (values == "0").all()
        and re.search(rb'fullCalcOnLoad="(1|true)"', book.read("xl/workbook.xml"))
    ):
        is_blank = values == "0"
    return next((column + row for column, row, _ in cells.filter(is_blank).head(1).iter_rows()), None)
