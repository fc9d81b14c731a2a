"""JSON objects as rows, one to a line or all in an array, with any of the keys in each."""

import json
import re
from abc import abstractmethod
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from itertools import islice

import polars as pl

from tallybayes.errors import TallyBayesError
from tallybayes.files.bulk import trimmed
from tallybayes.files.formats.text import BLOCK_BYTES, TextFile
from tallybayes.files.prefetch import prefetch
from tallybayes.files.source import Chunk, NumberTypes, Source, check_width, first_line
from tallybayes.language import tr
from tallybayes.limits import MAX_JSON_ARRAY_BYTES

Record = dict[str, object]

_UNREADABLE = pl.exceptions.PolarsError, pl.exceptions.PanicException
_MOST_KEYS_IN_PATTERN = 200
_NEXT_RECORD = re.compile(r"\s*(?:(?P<end>\[?\s*\]\s*\Z)|[\[,]\s*)")


class _JsonSource(Source):
    """Polars parses the blocks. Python takes over where it cannot, and names what is wrong."""

    decimal_hint = "."

    def __init__(self, text: TextFile) -> None:
        super().__init__(text.file)
        self._text = text
        self._keys: dict[str, None] = {}

    @abstractmethod
    def _blocks(self) -> Iterator[tuple[bytes, float]]: ...

    @abstractmethod
    def _parse(self, block: bytes, schema: NumberTypes | None) -> pl.DataFrame: ...

    @abstractmethod
    def _records(self, block: bytes) -> Iterator[Record]: ...

    def _find_columns(self) -> None:
        """A key may first appear in the last record, so this takes a pass of its own."""
        for block, _ in self._blocks():
            self._keys = self._keys or dict.fromkeys(next(self._records(block), {}))
            if not _has_only(self._keys, block):
                self._add_keys(block)
            check_width(self.file.name, len(self._keys))
        self.columns = list(self._keys)

    def _add_keys(self, block: bytes) -> None:
        """The last column is the default target, so a key that ends the records stays last."""
        n_keys = None
        with suppress(*_UNREADABLE):
            n_keys = len({*self._keys, *self._parse(block, None).columns})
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
                return self._parse(block, schema)
        # Python writes NaN and Infinity, which JSON proper does not have.
        rows = [[_cell(record.get(name)) for name in wanted] for record in self._records(block)]
        return pl.DataFrame(rows, schema=as_text, orient="row")


class JsonLinesSource(_JsonSource):
    def __init__(self, text: TextFile) -> None:
        super().__init__(text)
        self._find_columns()
        if not text.file.is_live and len(lines := list(islice(filter(str.strip, text.lines()), 2))) == 1:
            (record,) = self._records(lines[0].encode())
            if record and all(isinstance(value, dict | list) for value in record.values()):
                raise TallyBayesError(
                    f"{self.file.name} is one JSON object of tables or columns, and rows must be an array of "
                    "objects. pandas writes that with to_json(orient='records')."
                )

    def describe(self) -> str:
        return f"JSON Lines, {self._text.encoding_name}"

    def _blocks(self) -> Iterator[tuple[bytes, float]]:
        return prefetch(self._text.blocks(len(self.columns)))

    def _parse(self, block: bytes, schema: NumberTypes | None) -> pl.DataFrame:
        return pl.read_ndjson(block, schema=schema, infer_schema_length=None)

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


class JsonArraySource(_JsonSource):
    def __init__(self, text: TextFile) -> None:
        super().__init__(text)
        content = bytearray()
        for piece, _ in text.pieces(BLOCK_BYTES):
            content += piece
            if max(len(content), text.file.size) > MAX_JSON_ARRAY_BYTES:
                raise TallyBayesError(
                    f"{self.file.name} is a JSON array over the limit of {MAX_JSON_ARRAY_BYTES >> 20} MB. "
                    "Save it as JSON Lines, which may be of any size."
                )
        self._content = bytes(content)
        self._find_columns()

    def describe(self) -> str:
        return tr("JSON array, {encoding}", encoding=self._text.encoding_name)

    def _blocks(self) -> Iterator[tuple[bytes, float]]:
        yield self._content, 1.0

    def _parse(self, block: bytes, schema: NumberTypes | None) -> pl.DataFrame:
        return pl.read_json(block, schema=schema, infer_schema_length=None)

    def _records(self, block: bytes) -> Iterator[Record]:
        """One at a time, as the first few usually show all the keys."""
        text, position, decoder = block.decode(), 0, json.JSONDecoder()
        try:
            while (gap := _NEXT_RECORD.match(text, position)) and not gap["end"]:
                record, position = decoder.raw_decode(text, gap.end())
                if not isinstance(record, dict):
                    raise json.JSONDecodeError("Expecting an object", text, gap.end())
                yield record
            if gap is None:
                raise json.JSONDecodeError(
                    "Expecting ',' or ']'" if position else "Expecting '['", text, position
                )
        except (ValueError, RecursionError) as error:
            raise TallyBayesError(
                f"{self.file.name} is not a JSON array of objects ({first_line(error)})."
            ) from None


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
