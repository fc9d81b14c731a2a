"""Chunks of cells to typed frames, widening a column's type when its cells demand it."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TypeVar

import polars as pl

from tallybayes.errors import TallyBayesError
from tallybayes.files import spelling
from tallybayes.files.column_type import EMPTY, TEXT, ColumnType, DoubtfulCellError, Evidence
from tallybayes.files.options import Kind, ReadOptions
from tallybayes.files.source import Chunk

_SAMPLE_CELLS = 10_000  # looked at one by one for a first guess, which Polars then tests on the rest
_COMBINING = r"[\u0300-\u036f\u1160-\u11ff\u3099\u309a]"

Key = TypeVar("Key")


def grouped(names: Iterable[str], key: Callable[[str], Key]) -> dict[Key, list[str]]:
    """Columns that can share one expression, which is what keeps wide tables fast."""
    groups = defaultdict(list)
    for name in names:
        groups[key(name)].append(name)
    return groups


def columns(names: Iterable[str]) -> pl.Expr:
    """Columns by name. `pl.col` would take a name such as "*" for a pattern."""
    return pl.selectors.by_name(list(names)).as_expr()


class Converter:
    """Holds the types of a table's columns. Columns are known here by position, as "0", "1" and so on."""

    def __init__(
        self, names: Sequence[str], kinds: Mapping[str, Kind], target: str | None, options: ReadOptions
    ) -> None:
        self._options = options
        self._evidence = {
            str(index): Evidence.none_yet(name, kinds.get(name), name == target)
            for index, name in enumerate(names)
        }
        self._names = list(names)
        self.types: dict[str, ColumnType] = {}
        self.begin_file(set(), False, ".")

    def begin_file(self, text_columns: set[str], is_typed: bool, decimal_hint: str | None) -> None:
        """Take note of what a file's format says about the chunks to come."""
        self._text_columns = text_columns
        self._is_typed = is_typed
        self._decimal_hint = decimal_hint

    def remarks(self) -> list[str]:
        names = grouped(self._evidence, lambda key: self._evidence[key].remark)
        return [f"{remark}: {self._listed(keys)}" for remark, keys in names.items() if remark]

    def _listed(self, keys: Sequence[str]) -> str:
        return ", ".join(repr(self._evidence[key].name) for key in keys[:5]) + ", ..." * (len(keys) > 5)

    def plain_numbers(self) -> dict[str, pl.DataType]:
        """The columns that a CSV parser can read as numbers by itself."""
        if any(spelling.is_plain_number(marker) for marker in self._options.missing):
            return {}
        return {
            self._evidence[key].name: found.dtype
            for key, found in self.types.items()
            if found.dtype in (pl.Int64, pl.Float64) and found.mark != "," and not found.dressed
        }

    def convert(self, chunk: Chunk, place: Callable[[int], str]) -> pl.DataFrame:
        """The chunk in the types that fit it and all before it. `place` names a row of the chunk."""
        cells = self._blanked(chunk)
        try:
            values = self._typed(cells)
        except DoubtfulCellError as doubt:
            column = cells[doubt.key].cast(pl.String)
            row = column.is_in(doubt.cells).arg_max() or 0
            shown = column[row] if column[row] in doubt.cells else doubt.cells[0]
            where = place(row) if column[row] in doubt.cells else f"{place(0)} or before"
            name = self._evidence[doubt.key].name
            raise TallyBayesError(f"{where}, column {name!r}: {shown[:60]!r} {doubt.problem}") from None
        values.columns = self._names
        return values

    def _blanked(self, chunk: Chunk) -> pl.DataFrame:
        """The chunk with every spelling of a missing value that holds for text too made null."""
        frame = chunk.frame.clone()
        frame.columns = list(self._evidence)
        steps = []
        for dtype, keys in grouped(frame.columns, frame.schema.__getitem__).items():
            cells, markers = columns(keys), list(self._options.missing)
            if dtype == pl.String and not self._is_typed and chunk.has_question_mark:
                markers.append("?")
            if dtype.is_float():
                cells = cells.fill_nan(None)
            if markers and not dtype.is_nested():
                cells = pl.when(~spelling.as_text(cells, dtype).is_in(markers)).then(cells)
            if markers or dtype.is_float():
                steps.append(cells.name.keep())
        frame = frame.with_columns(steps) if steps else frame
        if chunk.has_odd_characters and not self._is_typed:
            # macOS writes accents as separate characters.
            keys = _true_columns(frame.select(pl.col(pl.String).str.contains(_COMBINING).any()))
            frame = frame.with_columns(columns(keys).str.normalize("NFC")) if keys else frame
        return frame

    def _typed(self, cells: pl.DataFrame) -> pl.DataFrame:
        cells = self._learn_dtypes(cells)
        if not self.types:
            self._guess(cells)
        pending = cells
        parsed: dict[str, pl.Series] = {}
        while pending.width:
            values = self._parse(pending)
            misfits = self._misfits(pending, values)
            if not misfits and not parsed:
                return values
            parsed |= values.to_dict()
            before = {key: self.types[key] for key in misfits}
            for key, misfit in misfits.items():
                self._evidence[key].see(misfit)
            self._decide(misfits)
            for key, misfit in misfits.items():
                if self.types[key] == before[key] and not (before[key].is_open or self._is_level(key)):
                    raise DoubtfulCellError(misfit, "cannot be read. Pass it to --missing.", key)
            pending = cells.select(columns(key for key in misfits if self.types[key] != before[key]))
        return pl.DataFrame(parsed)

    def _is_level(self, key: str) -> bool:
        return self._evidence[key].kind == "level"

    def _learn_dtypes(self, cells: pl.DataFrame) -> pl.DataFrame:
        """Take note of the columns that the file types itself."""
        if self._is_typed:
            cells = self._widened(cells)
        changed, as_text = [], []
        for (key, dtype), nulls in zip(cells.schema.items(), cells.null_count().row(0), strict=True):
            seen = self._evidence[key]
            seen.filled += cells.height - nulls
            if dtype == pl.String and seen.name not in self._text_columns:
                continue
            if seen.kind is None:
                is_known = dtype in seen.dtypes or dtype == self.types.get(key, EMPTY).dtype
                if nulls < cells.height and not (is_known and not self.types.get(key, EMPTY).is_open):
                    seen.dtypes.append(dtype)
                    changed.append(key)
            elif not (seen.kind == "number" and (dtype.is_numeric() or dtype == pl.Boolean)):
                as_text.append(spelling.as_text(pl.col(key), dtype))
        if self.types:
            self._decide(changed)
        return cells.with_columns(as_text) if as_text else cells

    def _widened(self, cells: pl.DataFrame) -> pl.DataFrame:
        """Numbers of every width as Int64 or Float64, but for those that are to be spelled out."""
        by_name, by_dtype = pl.selectors.by_name, pl.selectors.by_dtype
        free = by_name([key for key, seen in self._evidence.items() if seen.kind in (None, "number")])
        return cells.with_columns(
            (free & pl.selectors.integer() - by_dtype(pl.UInt64, pl.Int128)).cast(pl.Int64),
            (free & (pl.selectors.float() | pl.selectors.decimal())).cast(pl.Float64),
        )

    def _guess(self, cells: pl.DataFrame) -> None:
        size = max(20, _SAMPLE_CELLS // cells.width)
        for column in cells:
            seen = self._evidence[column.name]
            is_declared = seen.kind == "text" or (seen.kind is None and seen.name in self._text_columns)
            if column.dtype == pl.String and not is_declared:
                filled = column.drop_nulls() if column.has_nulls() else column
                seen.see(filled.gather_every(max(1, len(filled) // size)).to_list())
        likely_mark = self._likely_mark()
        for key, seen in self._evidence.items():
            try:
                self.types[key] = seen.decide(self._options.decimal, likely_mark)
            except DoubtfulCellError:
                # Only all of the column can tell: under the empty type, every cell gets looked at.
                self._evidence[key] = Evidence(
                    seen.name, seen.kind, seen.is_label, seen.filled, is_category=seen.is_category
                )
                self.types[key] = EMPTY

    def _likely_mark(self) -> str | None:
        numbers = (seen for seen in self._evidence.values() if not seen.counts[spelling.Look.WORD])
        marks = {seen.proven_mark() for seen in numbers} - {None}
        return marks.pop() if len(marks) == 1 else self._decimal_hint

    def _decide(self, keys: Iterable[str]) -> None:
        likely_mark = self._likely_mark() if keys else None
        for key in keys:
            try:
                self.types[key] = self._evidence[key].decide(self._options.decimal, likely_mark)
            except DoubtfulCellError as doubt:
                doubt.key = key
                raise

    def _parse(self, cells: pl.DataFrame) -> pl.DataFrame:
        schema, steps = cells.schema, []
        forms = grouped(cells.columns, lambda key: (schema[key], self.types[key], self._evidence[key].kind))
        for (dtype, found, kind), keys in forms.items():
            if found == EMPTY:
                cells = cells.with_columns(pl.Series(key).extend_constant(None, cells.height) for key in keys)
            elif dtype == pl.String and (found.dtype != pl.String or kind == "level"):
                steps.append(found.parse(columns(keys), kind).name.keep())
            elif dtype != found.dtype:
                values = columns(keys)
                steps.append(spelling.as_text(values, dtype) if found == TEXT else values.cast(found.dtype))
        return cells.with_columns(steps) if steps else cells

    def _misfits(self, cells: pl.DataFrame, values: pl.DataFrame) -> dict[str, list[str]]:
        """The cells that their column's type does not account for."""
        tests, numbers = [], []
        nulls = zip(cells.null_count().row(0), values.null_count().row(0), strict=True)
        for (key, dtype), (before, after) in zip(cells.schema.items(), nulls, strict=True):
            found, seen = self.types[key], self._evidence[key]
            if dtype != pl.String:
                continue
            if found.is_open and before < cells.height:
                tests.append(cells[key].drop_nulls())
            elif seen.kind == "level":
                tests.append(cells[key].filter(cells[key].str.contains(",", literal=True)))
            elif after > before:
                lost = cells[key].filter(values[key].is_null()).drop_nulls()
                is_label = seen.is_label and seen.kind is None
                tests.append(lost if is_label else lost.filter(~lost.is_in(spelling.MARKERS)))
            if found.dtype.is_numeric() and seen.kind is None:
                numbers.append(key)
        misfits = {test.name: test.to_list() for test in tests if len(test)}
        if numbers:
            for key in _true_columns(cells.select(columns(numbers).str.contains(spelling.PADDED).any())):
                padded = cells[key].filter(cells[key].str.contains(spelling.PADDED))
                misfits.setdefault(key, []).append(padded[0])
        return misfits


def _true_columns(flags: pl.DataFrame) -> list[str]:
    return (
        [name for name, flag in zip(flags.columns, flags.row(0), strict=True) if flag] if flags.width else []
    )
