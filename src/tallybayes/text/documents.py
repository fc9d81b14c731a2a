"""A column of documents, as UTF-8 spans or as lists of tokens."""

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any

import numpy as np

from tallybayes.arrays import Ints
from tallybayes.errors import CellError
from tallybayes.kernels.strings import fingerprint_spans
from tallybayes.tables.batch import Batch
from tallybayes.tables.frame import Frame
from tallybayes.tables.spans import spans_of
from tallybayes.tables.string_columns import ArrowStringColumn
from tallybayes.tables.values import kind_of, quoted

Tokeniser = Callable[[str], Iterable[str]]

_BLOCK_BYTES = 2**18


class Documents(Frame):
    """A batch of one column whose size is measured in text."""

    def __init__(self, batch: Batch) -> None:
        super().__init__(batch.names, batch.n_rows, batch.column)
        self._column = self.column(0)

    @cached_property
    def _mean_size(self) -> float:
        rows = np.arange(0, self.n_rows, max(1, self.n_rows // 128))
        if isinstance(self._column, ArrowStringColumn):
            return float(self._column.spans(rows)[:, 1].mean()) + 4
        return (
            sum(len(value) for value in self._column.values(rows) if hasattr(value, "__len__")) / len(rows)
            + 4
        )

    @property
    def cells(self) -> int:
        return int(self.n_rows * self._mean_size)

    def block_rows(self, dense: bool = True) -> int:
        return max(1, int(_BLOCK_BYTES / self._mean_size))

    def utf8(self, rows: Ints) -> tuple[Ints, object]:
        """Like `spans_of`; a missing document has no bytes."""
        if isinstance(self._column, ArrowStringColumn):
            return self._column.spans(rows), self._column
        values = self._column.values(rows)
        try:
            return spans_of(list(map(str.encode, values)))
        except TypeError, UnicodeEncodeError:
            texts = (self._as_text(value, row) for value, row in zip(values, rows.tolist(), strict=True))
            return spans_of([text.encode("utf-8", "replace") for text in texts])

    def fingerprints(self, rows: Ints) -> tuple[Ints, Ints]:
        """A hash of each document, and its size."""
        if isinstance(self._column.values(rows[:1])[0], bytes):
            spans, _alive = spans_of([value or b"" for value in self._column.values(rows)])
        elif self._column.kind == "tokens":
            values = self._column.values(rows)
            spans, _alive = spans_of(
                [repr(list(value) if kind_of(value) == "tokens" else value).encode() for value in values]
            )
        else:
            spans, _alive = self.utf8(rows)
        keys, sizes = np.empty(len(rows), np.int64), np.maximum(spans[:, 1], 0)
        fingerprint_spans(spans, keys)
        return keys * (sizes > 0), sizes

    def token_lists(self, rows: Ints, tokeniser: Tokeniser | None) -> list[Iterable[str]]:
        documents: list[Iterable[str]] = []
        for value, row in zip(self._column.values(rows), rows.tolist(), strict=True):
            if value is None or kind_of(value) == "tokens":
                documents.append(() if value is None else value)
            elif tokeniser:
                documents.append(tokeniser(self._as_text(value, row)))
            else:
                remedy = "This model reads lists of tokens: split the text as it was split for training."
                raise CellError(self.place(0), row, f"{quoted(value)} is not a list of strings. {remedy}")
        return documents

    def _as_text(self, value: Any, row: int) -> str:
        if isinstance(value, bytes):
            raise CellError(self.place(0), row, f"{quoted(value)} is bytes. Decode it to text first.")
        if kind_of(value) in ("tokens", "other"):
            raise CellError(
                self.place(0), row, f"{quoted(value)} is not text. This model splits strings itself."
            )
        return "" if value is None else str(value)
