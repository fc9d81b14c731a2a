"""JSON objects as rows, one to a line or all in an array, with any of the keys in each."""

import codecs
import json
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress

import numpy as np
import polars as pl

from tallybayes.errors import TallyBayesError
from tallybayes.files.bulk import trimmed
from tallybayes.files.formats import text
from tallybayes.files.formats.text import TextFile
from tallybayes.files.prefetch import prefetch
from tallybayes.files.source import Chunk, NumberTypes, Source, check_width, first_line
from tallybayes.language import tr
from tallybayes.limits import MAX_ROW_BYTES

Record = dict[str, object]

_UNREADABLE = pl.exceptions.PolarsError, pl.exceptions.PanicException
_MOST_KEYS_IN_PATTERN = 200
_QUOTE, _COMMA, _OPEN, _CLOSE = b'",{}'


class JsonLinesSource(Source):
    """Polars parses the blocks. Python takes over where it cannot, and names what is wrong."""

    decimal_hint = "."

    def __init__(self, text: TextFile) -> None:
        super().__init__(text.file)
        self._text = text
        self._keys: dict[str, None] = {}
        self._find_columns()

    def describe(self) -> str:
        return f"JSON Lines, {self._text.encoding_name}"

    def _blocks(self) -> Iterator[tuple[bytes, float]]:
        return prefetch(self._text.blocks(len(self.columns)))

    def _find_columns(self) -> None:
        """A key may first appear in the last record, so this takes a pass of its own."""
        for block, done in self._blocks():
            if not self._keys and (first := next(self._records(block), {})):
                self._keys, is_alone = dict.fromkeys(first), done == 1 and b"\n" not in block.strip()
                if is_alone and all(isinstance(value, dict | list) for value in first.values()):
                    raise TallyBayesError(
                        f"{self.file.name} is one JSON object of tables or columns, and rows must be an "
                        "array of objects. pandas writes that with to_json(orient='records')."
                    )
            if not _has_only(self._keys, block):
                self._add_keys(block)
            check_width(self.file.name, len(self._keys))
        self.columns = list(self._keys)

    def _add_keys(self, block: bytes) -> None:
        """The last column is the default target, so a key that ends the records stays last."""
        n_keys = None
        with suppress(*_UNREADABLE):
            n_keys = len({*self._keys, *pl.read_ndjson(block, infer_schema_length=None).columns})
        for record in self._records(block):
            if len(self._keys) == n_keys:
                break
            last = next(reversed(self._keys), None)
            self._keys |= dict.fromkeys(record)
            if last is not None and last == next(reversed(record), None):
                self._keys[last] = self._keys.pop(last)

    def chunks(self, wanted: Sequence[str], numbers: NumberTypes) -> Iterator[Chunk]:
        row = 0
        for block, done in self._blocks():
            if not block.isspace():
                chunk = self._chunk(block, done, wanted, numbers)
                self.check_cell_sizes(chunk.frame, row)
                row += chunk.frame.height
                yield chunk

    def _chunk(self, block: bytes, done: float, wanted: Sequence[str], numbers: NumberTypes) -> Chunk:
        frame, is_odd = trimmed(self._read(block, wanted, numbers)), not block.isascii() or b"\\" in block
        return Chunk(frame, done, is_odd, has_question_mark=is_odd or b"?" in block)

    def _read(self, block: bytes, wanted: Sequence[str], numbers: NumberTypes) -> pl.DataFrame:
        as_text: NumberTypes = dict.fromkeys(wanted, pl.String())
        for schema in ({**as_text, **numbers}, as_text):
            with suppress(*_UNREADABLE):
                return pl.read_ndjson(block, schema=schema)
        # Python writes NaN and Infinity, which JSON proper does not have.
        rows = [[_cell(record.get(name)) for name in wanted] for record in self._records(block)]
        return pl.DataFrame(rows, schema=as_text, orient="row")

    def _records(self, block: bytes) -> Iterator[Record]:
        for line in re.finditer(rb"\S.*", block):
            try:
                record = json.loads(line[0])
            except (ValueError, RecursionError) as error:
                raise self._not_an_object(line[0], first_line(getattr(error, "msg", error))) from None
            if not isinstance(record, dict):
                raise self._not_an_object(line[0], "it has no braces")
            yield record

    def _not_an_object(self, line: bytes, reason: str) -> TallyBayesError:
        shown = line.decode()
        numbers = (number for number, each in enumerate(self._text.lines(), 1) if each.endswith(shown))
        where = "" if self.file.is_live else f", line {next(numbers):,}"
        return TallyBayesError(
            f"{self.file.name}{where}: {shown[:60]!r} is not a JSON object ({reason}). "
            "JSON Lines has one whole object on each line; a JSON file is one array of them."
        )


class JsonArraySource(JsonLinesSource):
    """Rewritten as JSON Lines on the way, which Polars reads faster and in batches."""

    def describe(self) -> str:
        return tr("JSON array, {encoding}", encoding=self._text.encoding_name)

    def _blocks(self) -> Iterator[tuple[bytes, float]]:
        return prefetch(self._lines())

    def _lines(self) -> Iterator[tuple[bytes, float]]:
        rest, has_begun = b"", False
        for piece, done in self._text.pieces(text.BLOCK_BYTES):
            rest += piece.replace(b"\n", b" ").replace(b"\r", b" ")
            if not has_begun and (rest := rest.lstrip()):
                if not rest.startswith(b"["):
                    raise self._not_an_object(rest, "something stands before the [")
                rest, has_begun = rest[1:], True
            lines, rest = _whole_records(rest)
            if len(rest) > MAX_ROW_BYTES:
                raise self._not_an_object(rest, f"it does not end within {MAX_ROW_BYTES >> 20} MB")
            if lines:
                yield lines, done
        if not (rest := rest.strip()).endswith(b"]"):
            raise self._not_an_object(rest, "the array does not end in ]")
        yield rest[:-1] + b"\n", 1.0

    def _not_an_object(self, line: bytes, reason: str) -> TallyBayesError:
        shown = " ".join(codecs.utf_8_decode(line[:1000])[0].split())[:60]
        return TallyBayesError(f"{self.file.name} is not a JSON array of objects: at {shown!r}, {reason}.")


def _whole_records(block: bytes) -> tuple[bytes, bytes]:
    """Those that a comma follows, with a line feed in its place, and the rest of the block."""
    unescaped = block.replace(b"\\\\", b"  ").replace(b'\\"', b"  ") if b"\\" in block else block
    data = np.frombuffer(unescaped, np.uint8)
    braces = np.flatnonzero((data == _OPEN) | (data == _CLOSE))
    braces = braces[np.flatnonzero(data == _QUOTE).searchsorted(braces) & 1 == 0]
    ends = braces[np.where(data[braces] == _OPEN, 1, -1).cumsum() == 0]
    commas = np.flatnonzero(data == _COMMA)
    following = commas.searchsorted(ends)
    cuts = commas[following[following < len(commas)]]
    lines = np.frombuffer(block, np.uint8, cuts[-1] + 1 if len(cuts) else 0).copy()
    lines[cuts] = ord("\n")
    return lines.tobytes(), block[len(lines) :]


def _has_only(keys: Collection[str], block: bytes) -> bool:
    """Whether every string in the block is one of `keys` or a value. Far quicker than parsing it."""
    if not 0 < len(keys) <= _MOST_KEYS_IN_PATTERN:
        return False
    spellings = {json.dumps(key, ensure_ascii=escaped) for key in keys for escaped in (False, True)}
    key, value = "|".join(map(pl.escape_regex, spellings)), r'"(?:[^"\\]|\\.)*"'
    pattern = rf'^(?:[^"]|(?:{key})\s*:|{value}\s*[,\]}}])*$'
    return bool(pl.Series([block.decode()]).str.contains(pattern).item())


def _cell(value: object) -> str | None:
    text = value if value is None or isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text and text.encode(errors="replace").decode()  # an escape can spell half a character
