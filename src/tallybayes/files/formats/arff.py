"""Weka's ARFF, dense and sparse."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, takewhile

import polars as pl

from tallybayes.errors import TallyBayesError
from tallybayes.files.bulk import mapped, names_of, trimmed
from tallybayes.files.column_types.dates import date_type, parse_dates
from tallybayes.files.formats.delimited import scan
from tallybayes.files.formats.delimited.dialect import Dialect
from tallybayes.files.formats.delimited.parser import CsvParser
from tallybayes.files.formats.text import TextFile, lines_of
from tallybayes.files.source import Chunk, NumberTypes, Source, check_width
from tallybayes.language import tr

_CHUNK_CELLS = 500_000
_QUOTED = r"""'(?:[^'\\]++|\\.)*+'|"(?:[^"\\]++|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.+)", re.IGNORECASE)
# As in Weka, any spaces and commas set tokens apart.
_TOKEN = re.compile(rf"{_QUOTED}|%.*|[{{}}]|[^\s,{{}}%]+")
# People also leave cells empty, and spaces unquoted.
_VALUE = re.compile(rf"\s*({_QUOTED}|[^,%]*)\s*(,|%.*|$)")
_WEIGHT = r"\{[ \t]*([\d.eE+-]+)[ \t]*\}"
_WEIGHTED = re.compile(_WEIGHT.encode())
_ROW = re.compile(rf"((?:{_QUOTED}|(?!{_WEIGHT}\s*(?:%|$))[^%])*+)(?:{_WEIGHT})?")
_NO_DATA = re.compile(rb"\n(?:%.*)?(?=\n)")
_ESCAPES = {"n": "\n", "r": "\n", "t": "\t"}
_WEIGHT_COLUMN = "instance weight"
# The letters of Java's SimpleDateFormat, the longest run of each first.
_DATE_FIELDS = {
    **{"yyy": "%Y", "yy": "%y", "y": "%Y", "MMM": "%B", "M": "%m", "d": "%d", "D": "%j", "E": "%A"},
    **{"H": "%H", "h": "%I", "m": "%M", "s": "%S", "S": "%3f", "a": "%p", "Z": "%#z", "X": "%#z"},
}
# What Java takes for the fields that a format leaves out.
_EPOCH = {"%Y|%y": ("%Y", "1970"), "%m|%B|%j": ("%m", "1"), "%d|%j": ("%d", "1")}


class ArffSource(Source):
    decimal_hint = "."

    def __init__(self, text: TextFile) -> None:
        super().__init__(text.file)
        self._text = text
        self._zeros: dict[str, str] = {}  # what a sparse row means by leaving each attribute out
        self._date_formats: dict[str, str] = {}
        for number, line in _with_content(text.lines(), 1):
            if line.lower().startswith("@data"):
                self._data_line = number
                break
            if attribute := _ATTRIBUTE.match(line):
                self._declare(_unquoted(attribute[1]), _tokens(attribute[2]), number)
        else:
            raise TallyBayesError(f"{self.file.name} is an ARFF file with no @data line.")
        check_width(self.file.name, len(self._zeros))
        self._parser = CsvParser(Dialect(",", quoted=True), list(self._zeros))
        self.weight = _WEIGHT_COLUMN if self._has_weights() else None
        self.columns = [*filter(None, [self.weight]), *self._zeros]

    def _declare(self, name: str, declared: list[str], line: int) -> None:
        kind, *rest = declared or [""]
        if kind.lower() == "relational" or name in self._zeros:
            problem = "is declared twice" if name in self._zeros else "is relational, which is not supported"
            raise TallyBayesError(f"{self.file.name}, line {line}: the attribute {name!r} {problem}.")
        self._zeros[name] = _unquoted(rest[0]) if kind == "{" and rest else "0"
        if kind.lower() in ("{", "string"):
            self.text_columns.add(name)
        elif kind.lower() == "date":
            self._zeros[name] = "?"
            self._date_formats |= {name: _unquoted(" ".join(rest))} if rest else {}

    def _has_weights(self) -> bool:
        """Any row may have one, so this takes a pass of its own."""
        blocks = (data for data, _ in self._blocks() if b"{" in data and _WEIGHTED.search(data))
        return any(_parts(line)[1] for data in blocks for line in lines_of(data))

    def _blocks(self) -> Iterator[tuple[bytes, float]]:
        return self._text.blocks(len(self._zeros), skip_lines=self._data_line)

    def describe(self) -> str:
        return f"ARFF, {self._text.encoding_name}" + tr(", with instance weights") * bool(self.weight)

    def chunks(self, wanted: Sequence[str], numbers: NumberTypes) -> Iterator[Chunk]:
        first_line, row = self._data_line + 1, 0
        for data, done in self._blocks():
            frame = self._as_csv(data, wanted, numbers)
            for part in self._line_by_line(data, first_line) if frame is None else [frame]:
                self.check_cell_sizes(part, row)
                yield Chunk(self._as_declared(part[list(wanted)], row), done)
                row += part.height
            first_line += scan.count(data, ord("\n"))

    def _as_declared(self, frame: pl.DataFrame, first_row: int) -> pl.DataFrame:
        """Dates parsed, and numbers without the zeros that would make codes of them."""
        others = self.text_columns | self._date_formats.keys()
        numeric = [name for name in names_of(frame, pl.String) if name not in others]
        frame = mapped(frame, numeric, lambda cells: cells.str.replace(r"^0+([0-9][0-9.]*)$", "${1}"))
        for name in self._date_formats.keys() & frame.columns:
            cells, declared = frame[name].replace("?", None), self._date_formats[name]
            dates = _dates(cells, declared)
            if len(failed := (dates.is_null() & cells.is_not_null()).arg_true()):
                place = f"{self.place(first_row + failed[0])}, column {name!r}"
                raise TallyBayesError(f"{place}: {cells[failed[0]]!r} is not a date of the form {declared}.")
            frame = frame.with_columns(dates)
        return frame

    def _as_csv(self, data: bytes, wanted: Sequence[str], numbers: NumberTypes) -> pl.DataFrame | None:
        """The quick way, for dense rows that are CSV but for their single quotes."""
        data = _NO_DATA.sub(b"", b"\n" + data)[1:]
        if not data or self.weight or len(self.columns) == 1 or any(byte in data for byte in b'"%{\\'):
            return None
        data = data.replace(b"'", b'"')
        if scan.well_quoted_rows(data, ord(",")) != (len(data), False):
            return None
        return self._parser.full_rows(self._parser.block(data, 0), wanted, numbers)

    def _line_by_line(self, data: bytes, first_line: int) -> Iterator[pl.DataFrame]:
        lines, schema = _with_content(lines_of(data), first_line), dict.fromkeys(self.columns, pl.String)
        # A short sparse row stands for many cells.
        while some := list(islice(lines, max(1, _CHUNK_CELLS // len(schema)))):
            rows = [self._row(line, number) for number, line in some]
            yield trimmed(pl.DataFrame(rows, schema, orient="row"))

    def _row(self, line: str, number: int) -> list[str]:
        width, (line, weight) = len(self._zeros), _parts(line)
        if line.startswith("{"):
            tokens = _TOKEN.findall(line)[1:]
            try:
                tokens.remove("}")
                given = dict(zip(map(int, tokens[::2]), map(_unquoted, tokens[1::2]), strict=True))
            except ValueError:
                raise self._bad_row(
                    number, "a sparse row is pairs of an index and a value, in braces"
                ) from None
            size = max(width, max(given, default=0) + 1)
            row = [given.get(index, zero) for index, zero in enumerate(self._zeros.values())]
        else:
            row = _values(line)
            size = len(row) - (len(row) == width + 1 and not row[-1])
            if (size != width or not row[width - 1]) and len(tokens := _tokens(line)) == width:
                row, size = list(map(_unquoted, tokens)), width
        if size != width:
            problem = f"the row has {size:,} values, but the header declares {width:,} attributes"
            raise self._bad_row(number, problem)
        return [weight or "1", *row[:width]] if self.weight else row[:width]

    def _bad_row(self, line: int, problem: str) -> TallyBayesError:
        return TallyBayesError(f"{self.file.name}, line {line:,}: {problem}. Correct the row.")


def _with_content(lines: Iterable[str], first_number: int) -> Iterator[tuple[int, str]]:
    numbered = enumerate(map(str.strip, lines), first_number)
    return ((number, line) for number, line in numbered if line and not line.startswith("%"))


def _parts(line: str) -> tuple[str, str | None]:
    """A row's values without the comment after them, and its weight."""
    found = _ROW.match(line) if "%" in line or _WEIGHTED.search(line.encode()) else None
    return (found[1].strip(), found[3]) if found else (line, None)


def _tokens(line: str) -> list[str]:
    return list(takewhile(lambda token: not token.startswith("%"), _TOKEN.findall(line)))


def _values(line: str) -> list[str]:
    if not re.search("['\"]", line):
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


def _dates(cells: pl.Series, declared: str) -> pl.Series:
    """Null where a cell does not have the declared form."""

    def field(found: re.Match[str]) -> str:
        known = (code for letters, code in _DATE_FIELDS.items() if found[0].startswith(letters))
        return next(known, found[0].strip("'"))

    form, padded = re.sub(r"'[^']*'|([A-Za-z])\1*", field, declared.replace("%", "%%")), pl.first()
    fields = _EPOCH | ({"%M": ("%M", "0")} if re.search("%H|%I", form) else {})
    for given, (code, value) in fields.items():
        if not re.search(given, form):
            form, padded = f"{form}|{code}", padded + f"|{value}"
    try:
        return cells.to_frame().select(parse_dates(padded, (form,))).to_series()
    except pl.exceptions.PolarsError:
        return cells.clear(len(cells)).cast(date_type((form,)))
