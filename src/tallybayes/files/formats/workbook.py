"""One sheet of an xlsx, xls, xlsb or ods workbook."""

import datetime
import io
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import Any

import polars as pl
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    MergedCellsNotLoaded,
    MergedCellsNotSupported,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from tallybayes.errors import TallyBayesError
from tallybayes.files.bulk import mapped, names_of, trimmed
from tallybayes.files.column_types.spelling import as_text
from tallybayes.files.formats.layout import find_layout, without_totals
from tallybayes.files.formats.sheet_checks import check_sheet
from tallybayes.files.inputs import ZIP, Input
from tallybayes.files.source import Chunk, NumberTypes, Request, Source, first_line
from tallybayes.language import tr

_CHUNK_CELLS = 500_000
_SAMPLE_ROWS = 200


class WorkbookSource(Source):
    """Cells go through the same reading as a CSV file's, as numbers are often stored as text."""

    def __init__(self, file: Input, request: Request) -> None:
        super().__init__(file)
        self._mark = request.options.decimal or "."
        try:
            content = file.head(-1)
            self._archive = zipfile.ZipFile(io.BytesIO(content)) if content.startswith(ZIP) else None
            with CalamineWorkbook.from_filelike(io.BytesIO(content)) as book:
                self._sheet = self._choose_sheet(book, request.options.sheet)
        except (CalamineError, zipfile.BadZipFile, zlib.error) as error:
            raise TallyBayesError(
                f"{file.name} cannot be read as a workbook ({first_line(error)}). "
                "If it has a password, save it without one."
            ) from None
        sample = [[_cell(value, self._mark) for value in row] for row in islice(self._rows(), _SAMPLE_ROWS)]
        self._layout = find_layout(sample, file.name, request)
        self._layout.settle_columns(self)

    def _choose_sheet(self, book: CalamineWorkbook, wanted: str | int | None) -> CalamineSheet:
        names = book.sheet_names
        if wanted is not None:
            numbered = {str(number): name for number, name in enumerate(names, 1)}
            choices = numbered | {name.casefold(): name for name in names}
            if (name := choices.get(str(wanted).casefold())) is None:
                remedy = f"Give --sheet one of {names}."
                raise TallyBayesError(f"{self.file.name} has no sheet {wanted!r}. {remedy}")
            return self._load(book, name)
        sheets = [
            sheet
            for entry in book.sheets_metadata
            if entry.visible == SheetVisibleEnum.Visible and entry.typ == SheetTypeEnum.WorkSheet
            if (sheet := self._load(book, entry.name)).height
        ]
        if not sheets:
            raise TallyBayesError(f"{self.file.name} is empty.")
        # The first sheet, unless it is a cover or a page of notes.
        tables = [sheet for sheet in sheets if min(sheet.height, sheet.width) > 1] or sheets
        most = max(sheet.height * sheet.width for sheet in tables)
        chosen = next(sheet for sheet in tables if sheet.height * sheet.width >= min(most / 5, 50))
        if others := [repr(sheet.name) for sheet in sheets if sheet is not chosen]:
            self.remarks.append(tr("sheets not read (choose with --sheet): {names}", names=", ".join(others)))
        return chosen

    def _load(self, book: CalamineWorkbook, name: str) -> CalamineSheet:
        if self._archive:
            check_sheet(self._archive, name, self.file.name)
        try:
            return book.get_sheet_by_name(name, load_merged_cells=True)
        except MergedCellsNotSupported:
            return book.get_sheet_by_name(name, load_merged_cells=False)

    def describe(self) -> str:
        return tr("workbook, sheet {name!r}", name=self._sheet.name)

    def _rows(self) -> Iterator[list[Any]]:
        width = self._sheet.width
        return (row[-width:] for row in (self._sheet.iter_rows() if self._sheet.height else ()))

    def _data_rows(self) -> Iterator[list[Any]]:
        """A cell that is merged down several rows holds for each of them."""
        top, left = self._sheet.start or (0, 0)
        merged = defaultdict(list)
        with suppress(MergedCellsNotLoaded, MergedCellsNotSupported):
            for (first, column), (last, _) in self._sheet.merged_cell_ranges:
                if first >= self._layout.first_row and 0 <= column - left < self._sheet.width:
                    for number in range(first + 1, min(last + 1, top + self._sheet.height)):
                        merged[number].append(column - left)
        above: list[Any] = []
        for number, row in islice(enumerate(self._rows()), self._layout.first_row, None):
            for column in merged.get(number, ()):
                row[column] = above[column]
            above = row
            yield row

    def chunks(self, wanted: Sequence[str], numbers: NumberTypes) -> Iterator[Chunk]:
        self.counts.clear()
        rows, done = self._data_rows(), 0
        names = self._layout.names
        height = (self._sheet.end or (0, 0))[0] + 1
        while some := list(islice(rows, max(1, _CHUNK_CELLS // len(names)))):
            done += len(some)
            frame = self._layout.data_rows(self, trimmed(_as_text(names, some, self._mark)))
            if self._layout.first_row + done >= height:
                frame = without_totals(self, frame)
            yield Chunk(frame[list(wanted)], (self._layout.first_row + done) / height)


def _as_text(names: Sequence[str], rows: Sequence[Sequence[object]], mark: str) -> pl.DataFrame:
    """Columns that are all text or all numbers skip the spelling of each cell."""
    columns = []
    for name, values in zip(names, zip(*rows, strict=True), strict=True):
        types = set(map(type, values))
        is_uniform = types == {str} or (mark == "." and types == {float})
        columns.append(pl.Series(name, values if is_uniform else [_cell(value, mark) for value in values]))
    frame = pl.DataFrame(columns)
    frame = mapped(frame, names_of(frame, pl.String), lambda text: text.str.replace_all("\r\n", "\n"))
    return mapped(frame, names_of(frame, pl.Float64), partial(as_text, dtype=pl.Float64()))


def _cell(value: object, mark: str) -> str:
    if isinstance(value, str):
        return value.strip().replace("\r\n", "\n")
    if isinstance(value, float):
        return repr(value).removesuffix(".0").replace(".", mark)
    if isinstance(value, bool):
        return str(value).upper()
    return value.isoformat(" ") if isinstance(value, datetime.datetime) else str(value)
