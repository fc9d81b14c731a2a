"""What has been seen of a column, and the type that follows from it."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

import polars as pl

from tallybayes.files.column_types import spelling
from tallybayes.files.column_types.column_type import EMPTY, TEXT, ColumnType
from tallybayes.files.column_types.dates import date_readings, date_type, order_of
from tallybayes.files.column_types.spelling import NUMBER_LOOKS, Look
from tallybayes.files.options import ReadAs
from tallybayes.files.source import WARNING
from tallybayes.language import translatable
from tallybayes.naming import is_key_name

_REMEMBERED = 200  # distinct values of each look
_MANY_NUMBERS = 20  # more distinct numbers than a scale of grades would have
_STRAY_SHARE = 0.05


class DoubtfulCellError(Exception):
    """One of `cells` keeps a column from having a type. Whoever knows the rows says which."""

    def __init__(self, cells: Iterable[str], problem: str, key: str = "") -> None:
        self.key = key  # of the column
        self.cells = list(cells)
        self.problem = problem


@dataclass
class ColumnProfile:
    name: str
    kind: ReadAs | None = None
    is_label: bool = False
    filled: int = 0  # cells with a value, whether looked at one by one or not
    counts: Counter[Look] = field(default_factory=Counter)
    examples: dict[Look, dict[str, None]] = field(default_factory=dict)
    dtypes: list[pl.DataType] = field(default_factory=list)  # of files that type the column themselves
    dressed: bool = False
    remark: str | None = None
    is_category: bool = False
    is_needed: bool = False  # by a model, so that nothing may be guessed
    date_order: str | None = None  # for dates that leave it in doubt

    def see(self, cells: Iterable[str]) -> None:
        for cell, count in Counter(cells).items():
            look = spelling.look_of(cell)
            if look in NUMBER_LOOKS and self.is_category and re.search(spelling.CODE, cell):
                look = Look.PADDED
            elif look in NUMBER_LOOKS and not spelling.is_plain_number(cell.replace(",", ".", 1)):
                look = Look.WORD if self.is_label else look
                self.dressed = True
            elif self.kind is None and look in self._looks_taken_as_written():
                look = Look.WORD
            self.counts[look] += count
            known = self.examples.setdefault(look, {})
            # A day that is no month may come after any number of others, so every date counts.
            if len(known) < _REMEMBERED or look is Look.DATE:
                known[cell] = None

    def forget_cells(self) -> None:
        self.counts, self.examples, self.dressed = Counter(), {}, False

    def is_mixed(self) -> bool:
        """Whether numbers and other things have both been seen."""
        looks = self.counts.keys() - {Look.MARKER}
        return bool(looks & NUMBER_LOOKS and looks - NUMBER_LOOKS)

    def _looks_taken_as_written(self) -> tuple[Look, ...]:
        if self.is_label:
            return Look.MARKER, Look.DATE
        return (Look.DATE,) if self.is_category else ()

    def proven_mark(self) -> str | None:
        """The decimal mark of most of the numbers that leave no doubt."""
        points, commas = self.counts[Look.POINT], self.counts[Look.COMMA]
        return None if not points + commas else "." if points >= commas else ","

    def decide(self, given_mark: str | None, likely_mark: str | None) -> ColumnType:
        """The type that fits everything seen. The marks are the user's, and that of the other columns."""
        self.remark = None
        if self.kind == "text":
            return TEXT
        if self.kind == "boolean":
            return self._forced_boolean()
        looks = set(self.counts) - {Look.MARKER}
        if self.kind or looks & NUMBER_LOOKS:
            found = self._among_numbers(given_mark, likely_mark)
        elif not looks:
            found = ColumnType(pl.String(), is_open=True) if self.counts else EMPTY
        elif looks == {Look.DATE}:
            found = self._dates()
        else:
            found = ColumnType(pl.Boolean()) if looks == {Look.BOOLEAN} else TEXT
        return found if self.kind else self._with_typed_files(found)

    def _with_typed_files(self, found: ColumnType) -> ColumnType:
        dtypes = self.dtypes + ([] if found.is_open else [found.dtype])
        if not self.dtypes or (not found.is_open and all(dtype == found.dtype for dtype in dtypes)):
            return found
        if all(dtype == dtypes[0] for dtype in dtypes):
            return ColumnType(dtypes[0])
        if all(dtype.is_numeric() for dtype in dtypes):
            return ColumnType(pl.Float64(), found.mark, found.dressed)
        if all(dtype in (pl.Date, pl.Datetime) for dtype in dtypes):
            return ColumnType(pl.Datetime("us"), date_formats=found.date_formats)
        return TEXT

    def _cells(self, looks: Iterable[Look]) -> list[str]:
        return [cell for look in looks for cell in self.examples.get(look, ())]

    def _forced_boolean(self) -> ColumnType:
        allowed = spelling.TRUE_WORDS + spelling.FALSE_WORDS
        strays = [cell for cell in self._cells(set(Look) - {Look.MARKER}) if cell.lower() not in allowed]
        if strays:
            raise DoubtfulCellError(strays, "is not true or false. Correct it, or pass it to --missing.")
        return ColumnType(pl.Boolean())

    def _dates(self) -> ColumnType:
        readings = date_readings(self.examples[Look.DATE])
        if not readings:
            return TEXT
        readings = [formats for formats in readings if order_of(formats) == self.date_order] or readings
        if len(readings) > 1 and self.is_needed:
            problem = "could have its day or its month first. Give --date-order dmy or --date-order mdy."
            raise DoubtfulCellError(self.examples[Look.DATE], problem)
        if len(readings) > 1:
            self.remark = WARNING + translatable(
                "day and month could be swapped, so read as text (see --date-order)"
            )
            return ColumnType(pl.String(), is_open=True)
        return ColumnType(date_type(readings[0]), date_formats=readings[0])

    def _among_numbers(self, given_mark: str | None, likely_mark: str | None) -> ColumnType:
        mark = given_mark or self.proven_mark()
        other_mark = Look.POINT if mark == "," else Look.COMMA
        looks = set(self.counts) - {Look.MARKER}
        strays = looks & {Look.WORD, Look.DATE, Look.BOOLEAN, other_mark}
        if self.kind is None and (Look.PADDED in looks or looks - {Look.WHOLE} == {Look.HUGE}):
            self.remark = None if strays else translatable("codes read as text, for their zeros or length")
            return TEXT
        if strays == {other_mark} and self.kind != "level" and not self.is_label:
            problem = f"does not use the column's decimal mark, {mark!r}. Correct it, or see --decimal."
            raise DoubtfulCellError(self._cells(strays), problem)
        if strays and self.kind != "level":
            if self.kind or self._are_strays(strays):
                raise DoubtfulCellError(self._cells(strays), self._stray_problem())
            return TEXT
        if self.kind is None and looks == {Look.WHOLE}:
            return ColumnType(pl.Int64())
        mark = given_mark or self._unstated_mark(likely_mark)
        grouped = (Look.POINT_OR_GROUP if mark == "," else Look.COMMA_OR_GROUP) in looks
        self.remark = (
            translatable("decimal commas")
            if mark == ","
            else translatable("commas read as thousands")
            if grouped
            else None
        )
        dtype = pl.String() if self.kind == "level" else pl.Float64()
        return ColumnType(dtype, mark, self.dressed or grouped)

    def _unstated_mark(self, likely_mark: str | None) -> str | None:
        """The decimal mark, unless cells such as 1,234 leave it in doubt."""
        commas, points = self.counts[Look.COMMA_OR_GROUP], self.counts[Look.POINT_OR_GROUP]
        if mark := self.proven_mark():
            # One slip such as 1,5 must not turn a column of 1.234 into thousands.
            in_doubt = mark == "," and points > commas + self.counts[Look.COMMA]
        elif commas or points:
            mark = likely_mark or "."
            in_doubt = bool(commas and (points or not likely_mark)) or bool(points and mark == ",")
        else:
            return None
        if in_doubt:
            raise DoubtfulCellError(
                self._cells([Look.POINT_OR_GROUP if points else Look.COMMA_OR_GROUP]),
                "could hold decimals or thousands. Give the decimal mark: --decimal '.' or --decimal ','.",
            )
        return mark

    def _are_strays(self, stray_looks: set[Look]) -> bool:
        """Whether the words are slips in a column of measurements, rather than codes or grades."""
        if self.is_label or self.is_category:
            return False
        if is_key_name(self.name) and not self.proven_mark():
            return False
        words = sum(self.counts[look] for look in stray_looks)
        numbers = self.filled - words - self.counts[Look.MARKER]
        distinct = len(self._cells(NUMBER_LOOKS - stray_looks))
        if distinct > _MANY_NUMBERS and len(self._cells(stray_looks)) <= 3:
            return True
        is_measured = distinct > _MANY_NUMBERS or distinct > max(4, numbers / 3)
        return is_measured and words <= min(max(2, _STRAY_SHARE * numbers), numbers / 5)

    def _stray_problem(self) -> str:
        if self.kind:
            return "is not a number. Correct it, or pass it to --missing."
        return (
            "is not a number like the rest of the column. Correct it, pass it to --missing, "
            f"or read the column as categories with --family {self.name + '=categorical'!r}."
        )
