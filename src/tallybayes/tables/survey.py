"""What a table holds, over all of its rows: all that a plan is drawn from."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from tallybayes.arrays import Flags
from tallybayes.kernels.threads import for_each
from tallybayes.naming import are_nameless
from tallybayes.tables.batch import Batch
from tallybayes.tables.census import NumberCensus, ValueCensus
from tallybayes.tables.columns import Column
from tallybayes.tables.sparse import Sparse
from tallybayes.tables.values import Kind, Name

_THREADED_ROWS = 2**15


@dataclass(frozen=True)
class ColumnType:
    """What a column's storage says of it. See `Column`."""

    kind: Kind
    declared_categorical: bool = False
    declared_text: bool = False
    has_word_order: bool = True
    is_float: bool = False

    @classmethod
    def of(cls, column: Column) -> Self:
        declared = column.declared_categorical, column.declared_text, column.has_word_order
        return cls(column.kind, *declared, is_float=column.dtype.kind == "f")

    def joined(self, other: Self) -> Self:
        if "empty" in (self.kind, other.kind):
            return other if self.kind == "empty" else self
        return replace(self, is_float=self.is_float or other.is_float)


@dataclass
class Survey:
    names: Sequence[Name]
    n_rows: int
    # One entry stands for all.
    types: list[ColumnType]
    is_sparse: bool
    numbers: NumberCensus
    strings: dict[int, ValueCensus]

    @classmethod
    def of(
        cls, batch: Batch, are_wanted: Flags, unread: Collection[int] = (), n_jobs: int | None = None
    ) -> Self:
        """The values of the columns that `are_wanted`, and the types of all but the `unread`."""
        names = batch.names if isinstance(batch.names, range) else tuple(batch.names)
        is_sparse = isinstance(batch, Sparse)
        if uniform := batch.uniform_kind:
            types = [ColumnType(uniform, is_float=is_sparse or batch.column(0).dtype.kind == "f")]
        else:
            types = [
                ColumnType("other") if at in unread else ColumnType.of(batch.column(at))
                for at in range(len(names))
            ]
        are_numbers = [one.kind in ("number", "boolean") and not one.declared_categorical for one in types]
        are_strings = [one.kind == "text" and not one.declared_text for one in types]
        are_wanted = are_wanted & (not is_sparse)
        numbers = NumberCensus.of(batch, np.flatnonzero(are_wanted & are_numbers), are_nameless(names))
        # A declared category that is named like a key may be one.
        are_coded = [one.declared_categorical and one.kind == "number" for one in types]
        positions = np.flatnonzero(are_wanted & np.logical_or(are_strings, are_coded)).tolist()
        columns = [batch.select([position]) for position in positions]
        threads = n_jobs if batch.n_rows > _THREADED_ROWS else 1
        censuses = (
            for_each(lambda index: ValueCensus.of(columns[index]), len(columns), threads) if columns else ()
        )
        return cls(
            names, batch.n_rows, types, is_sparse, numbers, dict(zip(positions, censuses, strict=True))
        )

    def type_of(self, position: int) -> ColumnType:
        return self.types[position if len(self.types) > 1 else 0]

    def telling_columns(self, n_held_out: int) -> list[int]:
        """Those whose values, and not just their types, may give another plan with so many rows held out."""
        numbers = self.numbers
        are_whole = (numbers.n_present > 0) & ~numbers.has_fraction
        with np.errstate(invalid="ignore"):
            must_recur = 2 * (numbers.highest - numbers.lowest + 1) < self.n_rows - n_held_out
        are_settled = must_recur & (numbers.n_present == self.n_rows)
        return sorted({*self.strings, *np.flatnonzero(are_whole & ~are_settled).tolist()})

    def add(self, other: Self) -> None:
        self.n_rows += other.n_rows
        if self.types != other.types:
            self.types = [self.type_of(at).joined(other.type_of(at)) for at in range(len(self.names))]
        self.numbers.add(other.numbers)
        for position, census in other.strings.items():
            self.strings.setdefault(position, ValueCensus()).add(census)

    def copy(self) -> Self:
        strings = {at: replace(census, counts=census.counts.copy()) for at, census in self.strings.items()}
        return replace(self, numbers=replace(self.numbers, hashes=dict(self.numbers.hashes)), strings=strings)
