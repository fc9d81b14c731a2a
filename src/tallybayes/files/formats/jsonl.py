"""JSON Lines: one object a line, with any of the keys in each."""

import json
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress

import polars as pl

from tallybayes.errors import TallyBayesError
from tallybayes.files.bulk import trimmed
from tallybayes.files.formats.text import TextFile, lines_of
from tallybayes.files.prefetch import prefetch
from tallybayes.files.source import Chunk, NumberTypes, Source, check_width, first_line

_UNREADABLE = pl.exceptions.PolarsError, pl.exceptions.PanicException
_MOST_KEYS_IN_PATTERN = 200


class JsonLinesSource(Source):
    decimal_hint = "."

    def __init__(self, text: TextFile) -> None:
        super().__init__(text.file)
        self._text = text
        # A key may first appear on the last line, so finding the columns takes a pass of its own.
        self._keys: dict[str, None] = {}
        for block, _ in prefetch(text.blocks()):
            self._add_keys(block[: block.find(b"\n") + 1])
            if not _has_only(self._keys, block):
                self._add_keys(block)
            check_width(self.file.name, len(self._keys))
        self.columns = list(self._keys)

    def describe(self) -> str:
        return f"JSON Lines, {self._text.encoding_name}"

    def chunks(self, wanted: Sequence[str], numbers: NumberTypes) -> Iterator[Chunk]:
        row = 0
        for block, done in prefetch(self._text.blocks(len(self.columns))):
            if not block.isspace():
                frame = self._read(block, wanted, numbers)
                self.check_cell_sizes(frame, row)
                row += frame.height
                is_odd = not block.isascii() or b"\\" in block
                yield Chunk(trimmed(frame), done, is_odd, has_question_mark=is_odd or b"?" in block)

    def _add_keys(self, block: bytes) -> None:
        """The last column is the default target, so a key that ends the records stays last."""
        n_keys = None
        with suppress(*_UNREADABLE):
            n_keys = len({*self._keys, *pl.scan_ndjson(block, infer_schema_length=None).collect_schema()})
        for record in self._records(block):
            if len(self._keys) == n_keys:
                break
            last = next(reversed(self._keys), None)
            self._keys |= dict.fromkeys(record)
            if last is not None and last == next(reversed(record), None):
                self._keys[last] = self._keys.pop(last)

    def _read(self, block: bytes, wanted: Sequence[str], numbers: NumberTypes) -> pl.DataFrame:
        as_text: NumberTypes = dict.fromkeys(wanted, pl.String())
        for schema in ({**as_text, **numbers}, as_text):
            with suppress(*_UNREADABLE):
                return pl.read_ndjson(block, schema=schema)
        # Python writes NaN and Infinity, which JSON proper does not have.
        rows = [[_cell(record.get(name)) for name in wanted] for record in self._records(block)]
        return pl.DataFrame(rows, schema=as_text, orient="row")

    def _records(self, block: bytes) -> Iterator[dict[str, object]]:
        for line in filter(str.strip, lines_of(block)):
            try:
                record = json.loads(line)
            except (ValueError, RecursionError) as error:
                raise self._not_an_object(line, first_line(getattr(error, "msg", error))) from None
            if not isinstance(record, dict):
                raise self._not_an_object(line, "it has no braces")
            yield record

    def _not_an_object(self, line: str, reason: str) -> TallyBayesError:
        number = next(number for number, each in enumerate(self._text.lines(), 1) if each == line)
        return TallyBayesError(
            f"{self.file.name}, line {number:,}: {line[:60]!r} is not a JSON object ({reason}). "
            "JSON Lines has one whole object on each line."
        )


def _has_only(keys: Collection[str], block: bytes) -> bool:
    """Whether every string in the block is one of `keys` or a value. Far quicker than parsing it."""
    if not 0 < len(keys) <= _MOST_KEYS_IN_PATTERN:
        return False
    spellings = {json.dumps(key, ensure_ascii=escaped) for key in keys for escaped in (False, True)}
    key, value = "|".join(map(pl.escape_regex, spellings)), r'"(?:[^"\\]|\\.)*"'
    pattern = rf'^(?:[^"]|(?:{key}) *:|{value} *[,\]}}])*$'
    return bool(pl.Series([block.decode()]).str.contains(pattern).item())


def _cell(value: object) -> str | None:
    return value if value is None or isinstance(value, str) else json.dumps(value, ensure_ascii=False)
