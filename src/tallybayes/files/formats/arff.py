"""Weka's ARFF, dense and sparse."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

import polars as pl

from tallybayes.errors import TallyBayesError
from tallybayes.files.bulk import trimmed
from tallybayes.files.formats.delimited import scan
from tallybayes.files.formats.delimited.dialect import Dialect
from tallybayes.files.formats.delimited.parser import CsvParser
from tallybayes.files.formats.text import TextFile, lines_of
from tallybayes.files.source import Chunk, NumberTypes, Source, check_width

_CHUNK_CELLS = 500_000
_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.+)", re.IGNORECASE)
_VALUE = re.compile(rf"\s*({_QUOTED}|[^,%]*)\s*(,|%.*|$)")
_SPARSE_VALUE = re.compile(rf"(\d+)\s+({_QUOTED}|[^,}}]*)")
_NO_DATA = re.compile(rb"\n(?:%.*)?(?=\n)")
_ESCAPES = {"n": "\n", "r": "\n", "t": "\t"}


class ArffSource(Source):
    decimal_hint = "."

    def __init__(self, text: TextFile) -> None:
        super().__init__(text.file)
        self._text = text
        self._zeros: dict[str, str] = {}  # what a sparse row means by leaving each attribute out
        for number, line in _with_content(text.lines(), 1):
            if line.lower().startswith("@data"):
                self._data_line = number
                break
            if attribute := _ATTRIBUTE.match(line):
                self._declare(_unquoted(attribute[1]), attribute[2], number)
        else:
            raise TallyBayesError(f"{self.file.name} is an ARFF file with no @data line.")
        self.columns = list(self._zeros)
        check_width(self.file.name, len(self.columns))
        self._parser = CsvParser(Dialect(",", quoted=True), self.columns)

    def _declare(self, name: str, declared: str, line: int) -> None:
        if declared.lower().startswith("relational") or name in self._zeros:
            problem = "is declared twice" if name in self._zeros else "is relational, which is not supported"
            raise TallyBayesError(f"{self.file.name}, line {line}: the attribute {name!r} {problem}.")
        is_nominal = declared.startswith("{")
        self._zeros[name] = _values(declared[1:].rpartition("}")[0])[0] if is_nominal else "0"
        if is_nominal or declared.lower().startswith("string"):
            self.text_columns.add(name)

    def describe(self) -> str:
        return f"ARFF, {self._text.encoding_name}"

    def chunks(self, wanted: Sequence[str], numbers: NumberTypes) -> Iterator[Chunk]:
        first_line, row = self._data_line + 1, 0
        for data, done in self._text.blocks(len(self.columns), skip_lines=self._data_line):
            frame = self._as_csv(data, wanted, numbers)
            for part in self._line_by_line(data, first_line) if frame is None else [frame]:
                self.check_cell_sizes(part, row)
                row += part.height
                yield Chunk(part[list(wanted)], done)
            first_line += scan.count(data, ord("\n"))

    def _as_csv(self, data: bytes, wanted: Sequence[str], numbers: NumberTypes) -> pl.DataFrame | None:
        """The quick way, for dense rows that are CSV but for their single quotes."""
        data = _NO_DATA.sub(b"", b"\n" + data)[1:]
        if not data or len(self.columns) == 1 or any(byte in data for byte in b'"%{\\'):
            return None
        data = data.replace(b"'", b'"')
        if scan.well_quoted_rows(data, ord(",")) != (len(data), False):
            return None
        return self._parser.full_rows(self._parser.block(data, 0), wanted, numbers)

    def _line_by_line(self, data: bytes, first_line: int) -> Iterator[pl.DataFrame]:
        lines, schema = _with_content(lines_of(data), first_line), dict.fromkeys(self.columns, pl.String)
        # A short sparse row stands for many cells.
        while some := list(islice(lines, max(1, _CHUNK_CELLS // len(schema)))):
            yield trimmed(
                pl.DataFrame([self._row(line, number) for number, line in some], schema, orient="row")
            )

    def _row(self, line: str, number: int) -> list[str]:
        width = len(self.columns)
        if line.startswith("{"):
            given = {int(index): _unquoted(value) for index, value in _SPARSE_VALUE.findall(line)}
            size = max(width, max(given, default=0) + 1)
            row = [given.get(index, zero) for index, zero in enumerate(self._zeros.values())]
        else:
            row = _values(line)
            size = len(row) - (len(row) == width + 1 and not row[-1])
        if size != width:
            problem = f"the row has {size:,} values, but the header declares {width:,} attributes"
            raise TallyBayesError(f"{self.file.name}, line {number:,}: {problem}. Correct the row.")
        return row[:width]


def _with_content(lines: Iterable[str], first_number: int) -> Iterator[tuple[int, str]]:
    numbered = enumerate(map(str.strip, lines), first_number)
    return ((number, line) for number, line in numbered if line and not line.startswith("%"))


def _values(line: str) -> list[str]:
    if not re.search("['\"%]", line):
        return line.split(",")
    values = []
    for value, end in _VALUE.findall(line):
        values.append(_unquoted(value))
        if end != ",":
            break
    return values


def _unquoted(value: str) -> str:
    value = value.strip()
    if len(value) < 2 or value[0] not in "'\"" or value[-1] != value[0]:
        return value
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), value[1:-1])
