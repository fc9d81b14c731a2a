"""JSON Lines: one object a line, with any of the keys in each."""

import json
from collections.abc import Iterator, Sequence

import polars as pl

from tallybayes.errors import TallyBayesError
from tallybayes.files.layout import check_width
from tallybayes.files.source import Chunk, NumberTypes, Source, first_line, trimmed
from tallybayes.files.text import TextFile


class JsonLinesSource(Source):
    decimal_hint = "."

    def __init__(self, file: TextFile) -> None:
        super().__init__(file.file)
        self._text = file
        # A key may first appear on the last line, so finding the columns takes a pass of its own.
        names: dict[str, None] = {}
        for block, _ in self._text.blocks():
            try:
                if block.strip():
                    names |= dict.fromkeys(pl.scan_ndjson(block, infer_schema_length=None).collect_schema())
            except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
                names |= dict.fromkeys(key for record in self._records(block) for key in record)
            check_width(self.file.name, len(names))
        self.columns = list(names)

    def describe(self) -> str:
        return f"JSON Lines, {self._text.encoding_name}"

    def chunks(self, wanted: Sequence[str], numbers: NumberTypes) -> Iterator[Chunk]:
        schema, row = dict.fromkeys(wanted, pl.String), 0
        for block, done in self._text.blocks():
            if not block.strip():
                continue
            try:
                frame = pl.read_ndjson(block, schema=schema)
            except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
                # Python writes NaN and Infinity, which JSON proper does not have.
                rows = [[_cell(record.get(name)) for name in wanted] for record in self._records(block)]
                frame = pl.DataFrame(rows, schema=schema, orient="row")
            self.check_cell_sizes(frame, row)
            row += frame.height
            yield Chunk(trimmed(frame), done)

    def _records(self, block: bytes) -> Iterator[dict[str, object]]:
        for line in filter(bytes.strip, block.split(b"\n")):
            try:
                record = json.loads(line)
            except (ValueError, RecursionError) as error:
                raise self._not_an_object(line, first_line(getattr(error, "msg", error))) from None
            if not isinstance(record, dict):
                raise self._not_an_object(line, "it has no braces")
            yield record

    def _not_an_object(self, line: bytes, reason: str) -> TallyBayesError:
        lines = (each for block, _ in self._text.blocks() for each in block.split(b"\n")[:-1])
        number = next(number for number, each in enumerate(lines, 1) if each == line)
        return TallyBayesError(
            f"{self.file.name}, line {number:,}: {line.decode()[:60]!r} is not a JSON object ({reason}). "
            "JSON Lines has one whole object on each line."
        )


def _cell(value: object) -> str | None:
    return value if value is None or isinstance(value, str) else json.dumps(value, ensure_ascii=False)
