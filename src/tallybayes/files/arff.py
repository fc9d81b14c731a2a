"""Weka's ARFF, dense and sparse."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

import polars as pl

from tallybayes.errors import TallyBayesError
from tallybayes.files.layout import check_width
from tallybayes.files.source import Chunk, NumberTypes, Source, trimmed
from tallybayes.files.text import TextFile

_CHUNK_CELLS = 500_000
_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.+)", re.IGNORECASE)
_VALUE = re.compile(rf"\s*({_QUOTED}|[^,%]*)\s*(,|%.*|$)")
_SPARSE_VALUE = re.compile(rf"(\d+)\s+({_QUOTED}|[^,}}]*)")
_ESCAPES = {"n": "\n", "r": "\n", "t": "\t"}


class ArffSource(Source):
    decimal_hint = "."

    def __init__(self, file: TextFile) -> None:
        super().__init__(file.file)
        self._text = file
        self._zeros: list[str] = []  # what a sparse row means by leaving a value out
        for number, line, _ in self._lines():
            if line.lower().startswith("@data"):
                self._data_line = number
                break
            if attribute := _ATTRIBUTE.match(line):
                self._declare(_unquoted(attribute[1]), attribute[2], number)
        else:
            raise TallyBayesError(f"{self.file.name} is an ARFF file with no @data line.")
        check_width(self.file.name, len(self.columns))

    def _declare(self, name: str, declared: str, line: int) -> None:
        if declared.lower().startswith("relational") or name in self.columns:
            problem = "is declared twice" if name in self.columns else "is relational, which is not supported"
            raise TallyBayesError(f"{self.file.name}, line {line}: the attribute {name!r} {problem}.")
        self.columns.append(name)
        is_nominal = declared.startswith("{")
        self._zeros.append(_values(declared[1:].rpartition("}")[0])[0] if is_nominal else "0")
        if is_nominal or declared.lower().startswith("string"):
            self.text_columns.add(name)

    def describe(self) -> str:
        return f"ARFF, {self._text.encoding_name}"

    def chunks(self, wanted: Sequence[str], numbers: NumberTypes) -> Iterator[Chunk]:
        lines = (entry for entry in self._lines() if entry[0] > self._data_line)
        schema, row = dict.fromkeys(self.columns, pl.String), 0
        while some := list(islice(lines, max(1, _CHUNK_CELLS // len(schema)))):
            frame = pl.DataFrame([self._row(line, number) for number, line, _ in some], schema, orient="row")
            self.check_cell_sizes(frame, row)
            row += frame.height
            yield Chunk(trimmed(frame[list(wanted)]), some[-1][2])

    def _lines(self) -> Iterator[tuple[int, str, float]]:
        lines = (
            (line, done) for block, done in self._text.blocks() for line in block.decode().split("\n")[:-1]
        )
        for number, (line, done) in enumerate(lines, 1):
            if (line := line.strip()) and not line.startswith("%"):
                yield number, line, done

    def _row(self, line: str, number: int) -> list[str]:
        width = len(self.columns)
        if line.startswith("{"):
            given = {int(index): _unquoted(value) for index, value in _SPARSE_VALUE.findall(line)}
            size = max(width, max(given, default=0) + 1)
            row = [given.get(index, zero) for index, zero in enumerate(self._zeros)]
        else:
            row = _values(line)
            size = len(row) - (len(row) == width + 1 and not row[-1])
        if size != width:
            raise TallyBayesError(
                f"{self.file.name}, line {number:,}: the row has {size:,} values, but the header declares "
                f"{width:,} attributes. Correct the row."
            )
        return row[:width]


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
