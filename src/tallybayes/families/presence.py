"""A bag of count columns, read for tuning as a document whose words are the columns above 0."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from tallybayes import checks
from tallybayes.arrays import Array, Ints
from tallybayes.families.counts import COUNTS
from tallybayes.families.text import Text
from tallybayes.kernels.threads import blocks
from tallybayes.stats.words import Words
from tallybayes.tables.batch import Batch
from tallybayes.tables.columns import ObjectColumn
from tallybayes.tables.frame import Frame
from tallybayes.tables.sparse_block import SparseBlock
from tallybayes.text.documents import Documents
from tallybayes.text.ngrams import Cutter, Ngrams


@dataclass(frozen=True)
class Presence(Text):
    name = "presence"

    column_names: tuple[str, ...] = ()

    @property
    def reads_documents(self) -> bool:
        return False

    def column_families(self, width: int) -> list[str]:
        return ["multinomial"] * width

    def remarks(self, stats: Words, width: int) -> list[str]:
        return []

    def check(self, width: int) -> None:
        checks.each(self.column_names, str)
        checks.that(len(self.column_names) == width, "a name for each column")

    def prepare(self, batch: Batch) -> Documents:
        """Each row as the bytes of its columns' numbers."""
        rows: list[bytes] = []
        for start, stop in blocks(0, batch.n_rows, batch.block_rows(dense=False)):
            COUNTS.valid_range.check(batch, start, block := batch.counts(start, stop))
            present = SparseBlock.of(block).summed()
            packed, bounds = present.columns.astype(np.int32).tobytes(), (4 * present.starts).tolist()
            rows += (packed[bounds[row] : bounds[row + 1]] for row in range(stop - start))
        return Documents(Frame(batch.names[:1], batch.n_rows, lambda _: ObjectColumn(rows)))

    @cached_property
    def _words(self) -> tuple[Ngrams, Any]:
        cutter = Cutter()
        return cutter.join([[name if name.strip() else repr(name) for name in self.column_names]]), cutter

    def ngram_reader(self, documents: Batch) -> Callable[[Ints], Ngrams]:
        words = self._words[0]

        def read(rows: Ints) -> Ngrams:
            packed = documents.column(0).values(rows)
            columns: Array = np.frombuffer(b"".join(packed), np.int32)
            bounds = np.cumsum([0, *map(len, packed)]) // 4
            return words._replace(bounds=bounds, keys=words.keys[columns], places=words.places[columns])

        return read
