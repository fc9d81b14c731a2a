"""Several files of any format as one table, in batches that share their types."""

import warnings
from bisect import bisect_right
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, replace

import polars as pl

from tallybayes.errors import TallyBayesError
from tallybayes.files.column_types.column_type import ColumnType
from tallybayes.files.column_types.converter import Converter
from tallybayes.files.formats.sources import open_sources
from tallybayes.files.inputs import find_inputs, live_input
from tallybayes.files.names import match_names
from tallybayes.files.options import ReadAs, ReadOptions
from tallybayes.files.prefetch import prefetch
from tallybayes.files.source import WARNING, Chunk, Request, Source
from tallybayes.files.verbatim import VerbatimCopier, kept_name
from tallybayes.naming import is_named_as_table
from tallybayes.paths import Paths, expanded

# Enough that reading goes on while the first batch waits for the kernels to load.
_BATCHES_AHEAD = 3


class Retyped(Exception):
    """Later rows changed a column's type. Discard the batches so far and call `batches` again."""


def until_typed[Result](whole_pass: Callable[[], Result]) -> Result:
    """Make a pass over a table, again from the start if late rows change a column's type."""
    while True:
        with suppress(Retyped):
            return whole_pass()


@dataclass(frozen=True)
class _Batch:
    frame: pl.DataFrame
    types: list[ColumnType]  # as they stood when the frame was made, if the converter made it
    done: float


class Table:
    """An open table. `open_table` makes one, and describes the arguments."""

    def __init__(self, sources: Sequence[Source], request: Request) -> None:
        self._options, self._sources = request.options, sources
        self.columns = match_names(sources[0].columns, request.names)
        """Every column of the files, spelled as the caller spells those that it named."""
        self.identifier = sources[0].identifier
        """The column that names a corpus's files. Batches hold it only if it is asked for by name."""
        self.weight = sources[0].weight
        """The column that the file declares to be the rows' weights."""
        self.is_live = sources[0].file.is_live
        """Whether the rows come from a pipe as they arrive, and can be read only once."""
        self._own_names = [self._names_in(source) for source in self._sources]
        self._running: Generator[_Batch] | None = None
        self._starts: list[int] = []
        self.progress = 0.0
        """The fraction of the input that the batches so far have covered."""

    def select(
        self,
        columns: Iterable[str] | None = None,
        *,
        kinds: Mapping[str, ReadAs | None] | None = None,
        target: str | None = None,
        keep: Iterable[str] = (),
        typed_keep: bool = False,
    ) -> None:
        """Choose what the batches hold. A caller that had to see `columns` first may choose again."""
        self.close()
        present = set(self.columns)
        wanted = present - {self.identifier} if columns is None else set(columns)
        self._wanted = [name for name in self.columns if name in wanted]
        self._kept = [name for name in dict.fromkeys(keep) if name in present]
        self._converter = Converter(self._wanted, kinds or {}, target, self._options)
        self._copier = VerbatimCopier(typed_keep)
        self._target = target

    def _names_in(self, source: Source) -> dict[str, str]:
        """What one file calls each column of the table."""
        names = dict(zip(match_names(source.columns, self.columns), source.columns, strict=True))
        if not names:
            raise TallyBayesError(f"{source.file.name} has no columns.")
        first, remedy = self._sources[0].file.name, "Files read together need the same columns."
        if not is_named_as_table(source.file.name):
            remedy += " If each line is a document, pass --lines."
        if lacks := [name for name in self.columns if name not in names]:
            raise TallyBayesError(f"{source.file.name} lacks the column {lacks[0]!r} of {first}. {remedy}")
        if extra := sorted(names.keys() - self.columns):
            raise TallyBayesError(
                f"{source.file.name} has a column {extra[0]!r} that {first} lacks. {remedy}"
            )
        return names

    @property
    def notes(self) -> list[str]:
        """Short facts on how the files were read. They are complete once the last batch has been."""
        notes = []
        for source in self._sources:
            notes.append(source.describe() + ", gzip" * source.file.compressed)
            prefix = f"{source.file.name}: " * (len(self._sources) > 1)
            notes += [prefix + note for note in source.notes()]
        return list(dict.fromkeys(notes + self._converter.remarks()))

    @property
    def has_decimal_commas(self) -> bool:
        return any(found.mark == "," for found in self._converter.types.values())

    @property
    def date_order(self) -> str | None:
        """That of dates such as 01/02/2024, if the columns agree."""
        orders = {found.date_order for found in self._converter.types.values()} - {None}
        orders = orders or {self._options.date_order}
        return orders.pop() if len(orders) == 1 else None

    def locate(self, row_index: int) -> str:
        """The file and data row, from 1, of a row that has been read, such as "a.csv, row 12"."""
        starts = self._starts or [0]
        index = bisect_right(starts, row_index) - 1
        return self._sources[index].place(row_index - starts[index])

    def batches(self, *, widen_integers: bool = False) -> Iterator[pl.DataFrame]:
        """The rows from the start, in frames with one schema. A table with no rows gives one empty frame.

        If later rows contradict a type, the rest is read to settle all the types and `Retyped` is raised.
        With `widen_integers`, an Int64 column other than the target turns Float64 in mid-stream instead.
        """
        self.close()
        self.progress = 0.0
        if self.is_live:
            # A thread that waited on the pipe could not be stopped, and rows once answered stand.
            yield from (batch.frame for batch in self._frames())
            return
        self._running = running = prefetch(self._frames(), _BATCHES_AHEAD)
        earlier, is_retyped = None, False
        with closing(running):
            for batch in running:
                self.progress = batch.done
                is_retyped = is_retyped or not self._follows(batch, earlier or batch, widen_integers)
                earlier = batch
                if not is_retyped:
                    yield batch.frame
        if is_retyped:
            raise Retyped
        self.progress = 1.0
        if earlier is None:
            empty = pl.DataFrame(schema=dict.fromkeys(self.columns, pl.String))
            yield self._typed(Chunk(empty, 1.0), self._sources[0], 0)

    def whole(self) -> pl.DataFrame:
        return until_typed(lambda: pl.concat(self.batches(widen_integers=True), how="vertical_relaxed"))

    def close(self) -> None:
        """Stop the reading that goes on ahead of an unfinished `batches`."""
        if self._running is not None:
            self._running.close()

    def _follows(self, batch: _Batch, earlier: _Batch, widen_integers: bool) -> bool:
        """Whether the rows given out so far still stand."""
        widening = (pl.Int64(), pl.Float64())
        for name, before, now in zip(self._wanted, earlier.types, batch.types, strict=False):
            widens = widen_integers and name != self._target and (before.dtype, now.dtype) == widening
            if now is not before and not (now.agrees_with(before) and (now.dtype == before.dtype or widens)):
                return False
        copies = slice(len(self._wanted), None)
        return batch.frame.dtypes[copies] == earlier.frame.dtypes[copies]

    def _frames(self) -> Iterator[_Batch]:
        sizes = [source.file.size for source in self._sources]
        needed = list(dict.fromkeys(self._wanted + self._kept)) or self.columns[:1]
        self._starts, row = [], 0
        for index, (source, names) in enumerate(zip(self._sources, self._own_names, strict=True)):
            self._starts.append(row)
            numbers: dict[str, pl.DataType] = {}
            self._converter.begin_file(
                {name for name in needed if names[name] in source.text_columns},
                source.is_typed,
                source.decimal_hint,
            )
            for chunk in source.chunks([names[name] for name in needed], numbers):
                if chunk.frame.is_empty():
                    continue
                chunk.frame.columns = needed
                frame = self._typed(chunk, source, row - self._starts[-1])
                plain = self._converter.plain_numbers()
                numbers.clear()
                numbers.update((names[name], plain[name]) for name in plain.keys() - self._kept)
                row += frame.height
                done = (sum(sizes[:index]) + sizes[index] * chunk.done) / sum(sizes)
                yield _Batch(frame, list(self._converter.types.values()), done)

    def _typed(self, chunk: Chunk, source: Source, first_row: int) -> pl.DataFrame:
        if chunk.is_final:
            return chunk.frame.hstack([chunk.frame[name].alias(kept_name(name)) for name in self._kept])
        copies = [self._copier.copy(chunk.frame[name], source.is_typed) for name in self._kept]
        if not self._wanted:
            return pl.DataFrame(copies) if copies else pl.DataFrame(height=chunk.frame.height)
        if chunk.frame.columns != self._wanted:
            chunk = replace(chunk, frame=chunk.frame[self._wanted])
        return self._converter.convert(chunk, lambda row: source.place(first_row + row)).hstack(copies)


@contextmanager
def open_table(
    paths: Paths,
    options: ReadOptions | None = None,
    *,
    kinds: Mapping[str, ReadAs | None] | None = None,
    target: str | None = None,
    columns: Iterable[str] | None = None,
    keep: Iterable[str] = (),
    typed_keep: bool = False,
    text_column: str | None = None,
    live: bool = False,
) -> Iterator[Table]:
    """Open files as one table. "-" is standard input.

    `kinds` forces types, `target` names the column of labels, and `columns` limits what is parsed.
    Each column in `keep` is also given as it was written, under `kept_name(column)`: as text, or with
    `typed_keep` as numbers where that loses nothing. Headers are matched to all these names whatever their
    case and spaces. A name that the files lack is passed over: check `Table.columns`.

    `text_column` tells that documents are all that is wanted, and under what name. With `live`, lines of
    text or JSON on standard input are read as they arrive.
    """
    paths = expanded(paths)
    columns, keep = None if columns is None else list(columns), list(keep)
    known = {*(kinds or ()), *(columns or ()), *keep, *([] if target is None else [target])}
    request = Request(options or ReadOptions(), known, kinds or {}, text_column, target)
    with ExitStack() as cleanup:
        is_live = live and paths == ["-"] and not request.options.documents
        inputs = [live_input(request.options.lines, cleanup)] if is_live else find_inputs(paths, cleanup)
        table = Table(open_sources(inputs, request, cleanup), request)
        cleanup.callback(table.close)
        if columns is not None and table.identifier:
            keep.append(table.identifier)
        if columns is not None and target is not None and table.weight:
            columns.append(table.weight)
        table.select(columns, kinds=kinds, target=target, keep=keep, typed_keep=typed_keep)
        yield table


def read_table(
    paths: Paths,
    *,
    encoding: str | None = None,
    separator: str | None = None,
    header: bool | None = None,
    sheet: str | int | None = None,
    missing: Sequence[str] = (),
    decimal: str | None = None,
    date_order: str | None = None,
    quotes: bool | None = None,
    lines: bool = False,
    documents: bool = False,
    label: str | None = None,
    kinds: Mapping[str, ReadAs] | None = None,
    target: str | None = None,
) -> pl.DataFrame:
    """Read a file, a folder of documents, or several as one table, the way the command line does.

    The keywords are the command line's options. `kinds` forces the type of a column, as in
    `{"zip": "text"}`, and `target` names a column of labels, in which NA is a value even among numbers.
    """
    options = ReadOptions(
        encoding, separator, header, sheet, missing, decimal, quotes, lines, documents, label, date_order
    )
    with open_table(paths, options, kinds=kinds, target=target) as table:
        present = {*table.columns, None}
        if absent := [name for name in (*(kinds or ()), target) if name not in present]:
            raise TallyBayesError(f"There is no column {absent[0]!r}. The columns are {table.columns[:20]}.")
        table.select(table.columns, kinds=kinds, target=target)
        frame = table.whole()
        for note in table.notes:
            if WARNING in note:
                warnings.warn(note.replace(WARNING, "", 1), stacklevel=2)
        return frame
