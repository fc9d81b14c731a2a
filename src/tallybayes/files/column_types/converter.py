"""Chunks of cells to typed frames, widening a column's type when its cells demand it."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import partial

import polars as pl

from tallybayes.errors import TallyBayesError
from tallybayes.files.bulk import mapped, names_of, names_where, spread_rows
from tallybayes.files.column_types import spelling
from tallybayes.files.column_types.column_type import EMPTY, TEXT, ColumnType
from tallybayes.files.column_types.profile import ColumnProfile, DoubtfulCellError
from tallybayes.files.options import ReadAs, ReadOptions
from tallybayes.files.source import Chunk, translated

# A first guess comes from a glance at so many cells, and Polars tests it on the rest.
_GLANCE_CELLS, _LEAST_GLANCE_ROWS = 10_000, 20
_CLOSER_LOOK_CELLS = 600  # of a column that the glance does not settle
_FORCED_AS: dict[ReadAs | None, ReadAs | None] = {"category": None, "exact": "text"}
_COMBINING = r"[\u0300-\u036f\u1160-\u11ff\u3099\u309a]"


class Converter:
    """Holds the types of a table's columns. Columns are known here by position, as "0", "1" and so on."""

    def __init__(
        self,
        names: Sequence[str],
        kinds: Mapping[str, ReadAs | None],
        target: str | None,
        options: ReadOptions,
    ) -> None:
        self._options = options
        self._profiles = {
            str(index): ColumnProfile(
                name,
                _FORCED_AS.get(kinds.get(name), kinds.get(name)),
                is_label=name == target,
                is_category=kinds.get(name) == "category",
                is_needed=name in kinds,
                date_order=options.date_order,
            )
            for index, name in enumerate(names)
        }
        self._names = list(names)
        self._exact = {key for key, seen in self._profiles.items() if kinds.get(seen.name) == "exact"}
        self.types: dict[str, ColumnType] = {}
        self._first_cells: dict[str, pl.Series] = {}  # of the columns that have had only a glance
        self.begin_file(set(), is_typed=False, decimal_hint=None)

    def begin_file(self, text_columns: set[str], is_typed: bool, decimal_hint: str | None) -> None:
        """Take note of what a file's format says about the chunks to come."""
        self._text_columns = text_columns
        self._is_typed = is_typed
        self._decimal_hint = decimal_hint

    def remarks(self) -> list[str]:
        names = _grouped(self._profiles, lambda key: self._profiles[key].remark)
        return [f"{translated(remark)}: {self._listed(keys)}" for remark, keys in names.items() if remark]

    def _listed(self, keys: Sequence[str]) -> str:
        return ", ".join(repr(self._profiles[key].name) for key in keys[:5]) + ", ..." * (len(keys) > 5)

    def plain_numbers(self) -> dict[str, pl.DataType]:
        """The columns that a parser can read as numbers by itself."""
        if any(spelling.is_plain_number(marker) for marker in self._options.missing):
            return {}
        return {
            self._profiles[key].name: found.dtype
            for key, found in self.types.items()
            if found.dtype in (pl.Int64, pl.Float64) and found.mark != "," and not found.dressed
            if not self._profiles[key].is_category
        }

    def convert(self, chunk: Chunk, place: Callable[[int], str]) -> pl.DataFrame:
        """The chunk in the types that fit it and all before it. `place` names a row of the chunk."""
        cells = self._blanked(chunk)
        try:
            values = self._typed(cells, chunk.has_padded_number)
        except DoubtfulCellError as doubt:
            column = cells[doubt.key].cast(pl.String)
            row = column.is_in(doubt.cells).arg_max() or 0
            is_here = column[row] in doubt.cells
            where, shown = (place(row), column[row]) if is_here else (f"{place(0)} or before", doubt.cells[0])
            name = self._profiles[doubt.key].name
            raise TallyBayesError(f"{where}, column {name!r}: {shown[:60]!r} {doubt.problem}") from None
        values.columns = self._names
        return values

    def _blanked(self, chunk: Chunk) -> pl.DataFrame:
        """The chunk with every spelling of a missing value that holds for text too made null."""
        frame = chunk.frame.clone()
        frame.columns = list(self._profiles)
        schema = frame.schema
        for (dtype, is_exact), keys in _grouped(
            schema, lambda key: (schema[key], key in self._exact)
        ).items():
            markers = list(self._options.missing)
            if dtype == pl.String and not (self._is_typed or is_exact) and chunk.has_question_mark:
                markers.append("?")
            if dtype.is_float():
                frame = mapped(frame, names_where(frame, keys, pl.Expr.is_nan), _without_nan)
            if markers and not dtype.is_nested():
                frame = mapped(frame, keys, partial(_without_markers, dtype=dtype, markers=markers))
        if chunk.has_odd_characters and not self._is_typed:
            # macOS writes accents as separate characters.
            keys = names_where(frame, names_of(frame, pl.String), lambda text: text.str.contains(_COMBINING))
            frame = mapped(frame, keys, lambda text: text.str.normalize("NFC"))
        return frame

    def _typed(self, cells: pl.DataFrame, may_be_padded: bool) -> pl.DataFrame:
        cells = self._learn_dtypes(cells)
        if not self.types:
            self._guess(cells)
        pending = cells
        parsed: dict[str, pl.Series] = {}
        while pending.width:
            values = self._parse(pending)
            misfits = self._misfits(pending, values, may_be_padded)
            if not misfits and not parsed:
                return values
            parsed |= values.to_dict()
            before = {key: self.types[key] for key in misfits}
            for key, misfit in misfits.items():
                self._look_closer(key)
                self._profiles[key].see(misfit)
            self._decide(misfits)
            for key, misfit in misfits.items():
                takes_anything = before[key].is_open or self._profiles[key].kind == "level"
                if self.types[key] == before[key] and not takes_anything:
                    raise DoubtfulCellError(misfit, "cannot be read. Pass it to --missing.", key)
            pending = pl.DataFrame([cells[key] for key in misfits if self.types[key] != before[key]])
        return pl.DataFrame(parsed)

    def _learn_dtypes(self, cells: pl.DataFrame) -> pl.DataFrame:
        """Take note of the columns that the file types itself."""
        if self._is_typed:
            cells = self._widened(cells)
        changed, to_spell, schema = [], [], cells.schema
        for (key, dtype), nulls in zip(schema.items(), cells.null_count().row(0), strict=True):
            seen, found = self._profiles[key], self.types.get(key, EMPTY)
            seen.filled += cells.height - nulls
            if dtype == pl.String and seen.name not in self._text_columns:
                continue
            if seen.kind is None:
                is_known = not found.is_open and (dtype == found.dtype or dtype in seen.dtypes)
                if nulls < cells.height and not is_known:
                    seen.dtypes.append(dtype)
                    changed.append(key)
            elif not (seen.kind == "number" and (dtype.is_numeric() or dtype == pl.Boolean)):
                to_spell.append(key)
        if self.types:
            self._decide(changed)
        for dtype, keys in _grouped(to_spell, schema.__getitem__).items():
            cells = mapped(cells, keys, partial(spelling.as_text, dtype=dtype))
        return cells

    def _widened(self, cells: pl.DataFrame) -> pl.DataFrame:
        """Numbers of every width as Int64 or Float64, but for those that are to be spelled out."""
        free = [key for key, seen in self._profiles.items() if seen.kind in (None, "number")]
        for dtype, keys in _grouped(free, cells.schema.__getitem__).items():
            if dtype.is_numeric() and dtype not in (pl.Int64, pl.Float64, pl.UInt64, pl.Int128):
                wide = pl.Int64 if dtype.is_integer() else pl.Float64
                cells = mapped(cells, keys, partial(pl.Expr.cast, dtype=wide))
        return cells

    def _guess(self, cells: pl.DataFrame) -> None:
        glance = spread_rows(cells, max(_LEAST_GLANCE_ROWS, _GLANCE_CELLS // cells.width))
        for key in names_of(cells, pl.String):
            seen = self._profiles[key]
            if seen.kind == "text" or (seen.kind is None and seen.name in self._text_columns):
                continue
            self._first_cells[key] = cells.get_column(key)
            filled = [cell for cell in glance.get_column(key).to_list() if cell is not None]
            seen.see(spelling.representatives(filled))
            if seen.is_mixed() or len(filled) < min(seen.filled, _LEAST_GLANCE_ROWS // 4):
                self._look_closer(key)
        shown_mark = self._shown_mark()
        for key, seen in self._profiles.items():
            try:
                self.types[key] = self._type_of(seen, shown_mark)
            except DoubtfulCellError:
                # Only all of the column can tell: under the empty type, every cell gets looked at.
                seen.forget_cells()
                self._first_cells.pop(key, None)
                self.types[key] = EMPTY

    def _look_closer(self, key: str) -> None:
        """Telling a slip among measurements from a scale of grades takes more cells than a glance has."""
        if (cells := self._first_cells.pop(key, None)) is not None:
            size = max(_CLOSER_LOOK_CELLS, _GLANCE_CELLS // len(self._names))
            sample = spread_rows(cells.drop_nulls().to_frame(), size)
            self._profiles[key].forget_cells()
            self._profiles[key].see(sample.to_series().to_list())

    def _shown_mark(self) -> str | None:
        """The decimal mark of the columns that leave no doubt, if they agree."""
        numbers = (seen for seen in self._profiles.values() if not seen.counts[spelling.Look.WORD])
        marks = {seen.proven_mark() for seen in numbers} - {None}
        return marks.pop() if len(marks) == 1 else None

    def _type_of(self, seen: ColumnProfile, shown_mark: str | None) -> ColumnType:
        mark = shown_mark or self._decimal_hint
        if self._options.expects_decimal_commas and seen.counts[spelling.Look.COMMA_OR_GROUP]:
            mark = None if shown_mark == "." else ","
        elif self._options.expects_decimal_commas:
            mark = mark or ","
        return seen.decide(self._options.decimal, mark)

    def _decide(self, keys: Iterable[str]) -> None:
        shown_mark = self._shown_mark() if keys else None
        for key in keys:
            try:
                self.types[key] = self._type_of(self._profiles[key], shown_mark)
            except DoubtfulCellError as doubt:
                doubt.key = key
                raise

    def _parse(self, cells: pl.DataFrame) -> pl.DataFrame:
        schema = cells.schema
        forms = _grouped(cells.columns, lambda key: (schema[key], self.types[key], self._profiles[key].kind))
        for (dtype, found, kind), keys in forms.items():
            if found == EMPTY:
                blanks = pl.Series().extend_constant(None, cells.height)
                cells = cells.with_columns(blanks.alias(key) for key in keys)
            elif dtype == pl.String and (found.dtype != pl.String or kind == "level"):
                cells = mapped(cells, keys, partial(found.parse, kind=kind))
            elif dtype != found.dtype and found == TEXT:
                cells = mapped(cells, keys, partial(spelling.as_text, dtype=dtype))
            elif dtype != found.dtype:
                cells = mapped(cells, keys, partial(pl.Expr.cast, dtype=found.dtype))
        return cells

    def _misfits(
        self, cells: pl.DataFrame, values: pl.DataFrame, may_be_padded: bool
    ) -> dict[str, list[str]]:
        """The cells that their column's type does not account for."""
        misfits: dict[str, list[str]] = {}
        levels, lossy, numbers, categories = [], [], [], []
        for key in names_of(cells, pl.String):
            found, seen, column = self.types[key], self._profiles[key], cells.get_column(key)
            if found.is_open and column.count():
                misfits[key] = column.drop_nulls().to_list()
            elif seen.kind == "level":
                levels.append(key)
            elif values.get_column(key).null_count() > column.null_count():
                lossy.append(key)
            if seen.is_category and found.dtype.is_numeric():
                categories.append(key)
            elif may_be_padded and seen.kind is None and found.dtype.is_numeric():
                numbers.append(key)
        marked = [key for key in lossy if not self._takes_markers_as_values(key)]
        unmarked = mapped(
            cells, marked, partial(_without_markers, dtype=pl.String(), markers=spelling.MARKERS)
        )
        for key in lossy:
            if values.get_column(key).null_count() > unmarked.get_column(key).null_count():
                misfits[key] = unmarked[key].filter(values[key].is_null()).drop_nulls().to_list()
        for keys, pattern in ((levels, ","), (numbers, spelling.PADDED), (categories, spelling.CODE)):
            for key in names_where(cells, keys, partial(_matches, pattern=pattern)):
                misfits.setdefault(key, []).extend(cells[key].filter(cells[key].str.contains(pattern)))
        return {key: misfit for key, misfit in misfits.items() if misfit}

    def _takes_markers_as_values(self, key: str) -> bool:
        return self._profiles[key].is_label and self._profiles[key].kind is None


def _grouped[Key](names: Iterable[str], key: Callable[[str], Key]) -> dict[Key, list[str]]:
    """Columns that can share one expression."""
    groups = defaultdict(list)
    for name in names:
        groups[key(name)].append(name)
    return groups


def _matches(cells: pl.Expr, pattern: str) -> pl.Expr:
    return cells.str.contains(pattern)


def _without_nan(numbers: pl.Expr) -> pl.Expr:
    return numbers.fill_nan(None)


def _without_markers(values: pl.Expr, dtype: pl.DataType, markers: Collection[str]) -> pl.Expr:
    return pl.when(~spelling.as_text(values, dtype).is_in(markers)).then(values)
