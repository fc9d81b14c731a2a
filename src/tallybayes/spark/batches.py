"""Arrow batches from Spark as batches for a plan."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager

import pyarrow as pa

from tallybayes.core.plan import Plan
from tallybayes.errors import CellError, TallyBayesError
from tallybayes.tables.batch import Batch
from tallybayes.tables.columns import Column, ObjectColumn
from tallybayes.tables.frame import Frame
from tallybayes.tables.series import as_column
from tallybayes.tables.values import Name

# Spark's batches are joined, without a copy, until they are worth the cost of a call.
_JOINED_ROWS, _JOINED_BYTES = 2**17, 2**25


def sources_of(plan: Plan, names: Sequence[str]) -> dict[int, int]:
    """For the position of each column that the plan reads, its place among `names`."""
    places = {name: place for place, name in enumerate(names)}
    found: Sequence[int | None] = [places.get(name) for name in plan.flat_names]
    if None in found:
        heading = Frame(names, 0, lambda _: ObjectColumn([]))
        found = plan.locate(heading)
        plan.refuse_absent(found, heading)
    used = sorted({position for _, positions in plan.groups for position in positions}.union(plan.undecided))
    return {position: place for position in used if (place := found[position]) is not None}


def batch_for(names: Sequence[Name], table: pa.Table, sources: Mapping[int, int]) -> Batch:
    def convert(position: int) -> Column:
        if position in sources:
            return as_column(table.column(sources[position]))
        return ObjectColumn([None] * table.num_rows)

    return Frame(names, table.num_rows, convert)


def joined(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
    held, n_rows, n_bytes = [], 0, 0
    for batch in batches:
        held.append(batch)
        n_rows, n_bytes = n_rows + batch.num_rows, n_bytes + batch.get_total_buffer_size()
        if n_rows >= _JOINED_ROWS or n_bytes >= _JOINED_BYTES:
            yield pa.Table.from_batches(held)
            held, n_rows, n_bytes = [], 0, 0
    if n_rows:
        yield pa.Table.from_batches(held)


@contextmanager
def without_row_numbers() -> Iterator[None]:
    """A row's place in a batch means nothing to the owner of a DataFrame."""
    try:
        yield
    except CellError as error:
        raise TallyBayesError(f"{error.place}: {error.problem}") from None
