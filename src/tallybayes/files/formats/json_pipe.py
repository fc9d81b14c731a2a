"""JSON Lines on a pipe, read as they arrive."""

import datetime
import re
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import suppress

import polars as pl

from tallybayes.files.formats.json_records import JsonLinesSource
from tallybayes.files.formats.text import TextFile
from tallybayes.files.names import match_names
from tallybayes.files.options import ReadAs
from tallybayes.files.source import WARNING, Chunk, NumberTypes, Request
from tallybayes.language import tr

_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d)?)?")


class JsonPipeSource(JsonLinesSource):
    """The columns are those of the first lines, and those that the caller needs."""

    def __init__(self, text: TextFile, request: Request) -> None:
        self._request = request
        super().__init__(text)

    def _find_columns(self) -> None:
        self._add_keys(next(self._blocks())[0])
        needed, names = self._request.kinds, match_names(list(self._keys), self._request.names)
        self._kinds = {
            key: needed[name] for key, name in zip(self._keys, names, strict=True) if name in needed
        }
        # With none of them, the lines are not meant for this caller, who will say so.
        self._unmet = [name for name in needed if name not in names] if self._kinds else []
        self._kinds |= {name: needed[name] for name in self._unmet}
        self.columns = [*self._keys, *self._unmet]

    def notes(self) -> list[str]:
        return [
            WARNING + tr("no line gave a value for {names}", names=", ".join(map(repr, self._unmet)))
        ] * bool(self._unmet)

    def _blocks(self) -> Iterator[tuple[bytes, float]]:
        return self._text.blocks()

    def _chunk(self, block: bytes, done: float, wanted: Sequence[str], numbers: NumberTypes) -> Chunk:
        chunk = self._lone_line(block, wanted) or super()._chunk(block, done, wanted, numbers)
        self._unmet = [name for name in self._unmet if not chunk.frame[name].count()]
        return chunk

    def _lone_line(self, block: bytes, wanted: Sequence[str]) -> Chunk | None:
        """Typing a chunk takes a millisecond however short it is, and most lines need none of it."""
        if block.count(b"\n") == 1 and not self._request.options.missing:
            (record,) = self._records(block)
            with suppress(ValueError):
                # A column that is only copied may hold what a column of coded categories does.
                row = [_as_it_is(record.get(key), self._kinds.get(key, "category")) for key in wanted]
                return Chunk(pl.DataFrame([row], list(wanted), orient="row"), 1.0, is_final=True)
        return None


def _as_it_is(value: object, kind: ReadAs | None) -> object:
    """The value that a file would give. ValueError if that takes any interpreting."""
    match value, kind:
        case (None, _) | (bool(), "boolean"):
            return value
        case bool(), _:
            pass
        case (int(number), "number" | "level" | "category") | (float(number), "number") if (
            abs(number) < 2**53
        ):
            return number
        case str(text), "text" | "exact" | "category" if text.strip() != "?" and text.encode():
            return unicodedata.normalize("NFC", text.strip()) or None
        case str(text), None if found := _ISO_DATE.fullmatch(text):
            return (datetime.datetime if found[1] else datetime.date).fromisoformat(text)
    raise ValueError
