"""Where a table starts in a grid of cells, whether it has a header, and what its columns are called."""

import re
import statistics
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import polars as pl

from tallybayes.errors import TallyBayesError
from tallybayes.files.source import WARNING, Request, Source
from tallybayes.files.spelling import NUMBER_LOOKS, Look, look_of
from tallybayes.limits import MAX_COLUMNS

Row = Sequence[str]

_MAX_TITLE_ROWS = 50
_VOTING_COLUMNS = 100  # at each end of a wide table
_TOTALS = ("total", "totals", "grand total", "sum", "合计", "总计", "合計", "總計")
_INDEX_NAME = "Unnamed: 0"  # what pandas calls the index column that it saved without a name
_NUMBERED = re.compile(r"column_\d+")
_UNIT = re.compile(r"[(\[（]\D.{0,15}[)\]）]|-")
USUAL_NAMES = frozenset(
    (
        "text",
        "message",
        "review",
        "sentence",
        "content",
        "label",
        "class",
        "target",
        "id",
        "文本",
        "内容",
        "标签",
    )
)


def folded(name: str) -> str:
    """A name without its case, spaces and underscores, for matching one file's header to another's."""
    return re.sub(r"[\s_]+", "", unicodedata.normalize("NFKC", name)).casefold()


def match_names(found: Sequence[str], known: Collection[str]) -> list[str]:
    """`found`, respelled as in `known` wherever only one name on each side can be meant."""
    exact = set(found) & set(known)
    if len(exact) in (len(found), len(known)):
        return list(found)
    candidates: dict[str, list[str]] = {}
    for name in set(known) - exact:
        candidates.setdefault(folded(name), []).append(name)
    keys = {name: folded(name) for name in found if name not in exact}
    uses = Counter(keys.values())
    matches = {name: candidates.get(key, []) for name, key in keys.items() if uses[key] == 1}
    return [matches[name][0] if len(matches.get(name, ())) == 1 else name for name in found]


def check_width(file_name: str, width: int) -> None:
    if width > MAX_COLUMNS:
        raise TallyBayesError(f"{file_name} has {width:,} columns, more than the limit of {MAX_COLUMNS:,}.")


@dataclass(frozen=True)
class Layout:
    """The shape of the table in a CSV file or a sheet."""

    first_row: int  # of the data, counting every row above it
    header: Row | None
    names: list[str]  # of every position
    unnamed: list[str]  # those that the header leaves blank
    remarks: list[str]
    expected: Collection[str]  # names that the caller counts on, however empty their columns

    @property
    def least_width(self) -> int:
        """How many cells a row must have: it may stop short of unnamed columns at the end."""
        unnamed = set(self.unnamed)
        return max((index + 1 for index, name in enumerate(self.names) if name not in unnamed), default=1)

    def settle_columns(self, source: Source, first: pl.DataFrame) -> None:
        """Give `source` its columns, less those that have neither a name nor a value in `first`."""
        spare = set(self.unnamed).difference(self.expected)
        empty = {name for name in spare if first[name].null_count() == first.height}
        source.columns = [name for name in self.names if name not in empty]
        source.remarks += self.remarks + ([f"empty columns dropped: {len(empty):,}"] if empty else [])

    def data_rows(self, source: Source, frame: pl.DataFrame) -> pl.DataFrame:
        """`frame` without blank rows, and without the headers that joining files end to end leaves."""
        if min(frame.null_count().row(0)):
            rows = frame.filter(pl.any_horizontal(pl.all().is_not_null()))
            source.tallies.add("blank rows skipped", frame.height - rows.height)
            frame = rows
        if self.header and frame.width > 1 and all(dtype == pl.String for dtype in frame.dtypes):
            header = dict(zip(self.names, self.header, strict=False))
            named = [name for name in frame.columns[:20] if header.get(name)]
            if len(named) > 1 and (frame[named[1]] == header[named[1]]).any():
                tests = (frame[name].str.strip_prefix("\ufeff") == header[name] for name in named)
                rows = frame.filter(~pl.all_horizontal(tests).fill_null(False))
                source.tallies.add("repeated headers skipped", frame.height - rows.height)
                frame = rows
        return frame


def without_totals(source: Source, frame: pl.DataFrame) -> pl.DataFrame:
    """The last rows of a file, with all its columns, less a final row of totals."""
    if frame.height < 3 or frame.dtypes[0] != pl.String:
        return frame
    heading, *others = frame.row(-1)
    is_totals = heading and heading.rstrip(":：").lower() in _TOTALS and None in others
    if not is_totals or (frame.to_series() == heading).sum() > 1:
        return frame
    source.tallies.add(f"{WARNING}rows of totals skipped", 1)
    return frame.head(-1)


def find_layout(rows: Sequence[Row], file_name: str, request: Request) -> Layout:
    """The layout that the first `rows` of a file show. Their cells are trimmed."""
    filled = [index for index, row in enumerate(rows) if any(row)]
    if not filled:
        raise TallyBayesError(f"{file_name} is empty.")
    check_width(file_name, max(map(len, rows)))
    known = {folded(name) for name in request.names}
    titles = _count_titles(rows, filled, known)
    start = filled[titles]
    first, body = rows[start], [rows[index] for index in filled[titles + 1 :]]
    remarks = [f"lines above the table skipped: {titles}"] if titles else []
    header = request.options.header
    if header is None:
        header = _is_header(first, body, request.names, known)
    if header:
        names = _distinct([cell or _blank_name(index) for index, cell in enumerate(first)], remarks)
        unnamed = [name for name, cell in zip(names, first, strict=True) if not cell]
        if body and _is_units(body[0], body[1:]):
            start = filled[titles + 1]
            remarks.append("a row of units below the header skipped")
        return Layout(start + 1, first, names, unnamed, remarks, request.names)
    width = statistics.mode(map(len, [first, *body]))
    names = [f"column_{number}" for number in range(1, width + 1)]
    used = max(index + 1 for row in [first, *body] for index, cell in enumerate(row) if cell)
    if request.options.header is None:
        remarks.append("no header (if the first row is one, pass --header)")
    return Layout(start, None, names, names[used:], remarks, request.names)


def _blank_name(index: int) -> str:
    return f"column_{index + 1}" if index else _INDEX_NAME


def _distinct(names: list[str], remarks: list[str]) -> list[str]:
    taken = set(names)
    result: dict[str, None] = {}
    for name in names:
        unique, copy = name, 1
        while unique in result or (copy > 1 and unique in taken):
            copy += 1
            unique = f"{name}_{copy}"
        if copy > 1:
            remarks.append(f"a second column {name!r} is called {unique!r}")
        result[unique] = None
    return list(result)


def _count_titles(rows: Sequence[Row], filled: list[int], known: set[str]) -> int:
    """How many of the rows with content are titles and notes: those far emptier than the table's."""
    sizes = [sum(map(bool, rows[index])) for index in filled]
    usual_size = statistics.median_high(sizes[len(sizes) // 2 :])
    usual_width = statistics.mode(len(rows[index]) for index in reversed(filled))
    gaps = [
        count for count, index in enumerate(filled[:_MAX_TITLE_ROWS]) if count and not any(rows[index - 1])
    ]
    for count, index in enumerate(filled[:_MAX_TITLE_ROWS]):
        row = rows[index]
        is_short = len(row) < usual_width
        # A header whose index column has no name is half empty too, if there is only one other column.
        is_sparse = sizes[count] <= usual_size / 2 and (bool(row[0]) or len(row) > 2)
        is_apart = bool(gaps) and count < gaps[0] and sizes[count] < min(usual_size, sizes[gaps[0]])
        is_comment = row[0].startswith("#") and len(row) != usual_width
        names_columns = len(known & set(map(folded, row))) > len(known) / 2 and not is_short
        if names_columns or not (is_sparse or is_apart or is_comment):
            break
    else:
        return 0
    body = [rows[below] for below in filled[count + 1 :]]
    first_column = [below[0] for below in body if below[0]]

    def could_be_data(above: Row) -> bool:
        is_foreign = bool(above[0]) and _vote(above[0], first_column) in ("name", "new")
        return len(above) == usual_width and not is_foreign

    # Without a header below it, a row of several cells is data with gaps or a header with too few names.
    doubtful = [above for above in range(count) if could_be_data(rows[filled[above]])]
    if (
        count
        and sizes[count - 1] > 1
        and count not in gaps
        and not rows[filled[count - 1]][0].startswith("#")
    ):
        doubtful.append(count - 1)
    return doubtful[0] if doubtful and not _is_header(row, body, (), known) else count


def _is_units(row: Row, body: Sequence[Row]) -> bool:
    """Whether a row holds nothing but the likes of (kg) and [-], each above a column of numbers."""
    cells = {index: cell for index, cell in enumerate(row) if cell}
    below = [other[index] for other in body[:5] for index in cells if index < len(other) and other[index]]
    if not below or not all(_UNIT.fullmatch(cell) for cell in cells.values()):
        return False
    return all(look_of(cell) in NUMBER_LOOKS for cell in below)


def _is_header(first: Row, body: Sequence[Row], names: Collection[str], known: set[str]) -> bool:
    named = len(known & set(map(folded, first)))
    if named and (
        named > 1 or not any(look_of(cell) in NUMBER_LOOKS for cell in first if folded(cell) in known)
    ):
        return True
    body = [
        row for row in body[: max(20, 5000 // len(first))] if [row[0].lstrip("\ufeff"), *row[1:]] != first
    ]
    votes = Counter(
        _vote(cell, [row[index] for row in body if index < len(row) and row[index]])
        for index, cell in enumerate(first)
        if cell and min(index, len(first) - index) <= _VOTING_COLUMNS
    )
    if names and all(_NUMBERED.fullmatch(name) for name in names):
        return votes["name"] > votes["value"] + votes["number"]
    numbers = [cell for cell in first if look_of(cell) in NUMBER_LOOKS]
    if len(numbers) > 2 and numbers == [str(index) for index in range(len(numbers))] and not votes["value"]:
        return True  # pandas numbers the columns that have no name
    # Years and wavelengths make names too, but never the same one twice.
    could_be_names = len(set(numbers)) == len(numbers)
    if votes["name"] + votes["new"] > votes["value"] and could_be_names:
        return votes["name"] > 0 or all(look_of(cell) is Look.WHOLE for cell in numbers)
    return votes["name"] >= votes["value"] + votes["number"]


def _vote(cell: str, below: list[str]) -> str:
    """What a cell of the first row seems to be, beside the cells below it."""
    look = look_of(cell)
    if look in NUMBER_LOOKS or look is Look.DATE:
        return "number"
    if look is not Look.WORD:
        return "value" if look is Look.BOOLEAN or cell == "?" or cell in below else "unknown"
    counts = Counter(below)
    if cell in counts:
        return "value"
    words = sum(count for value, count in counts.items() if look_of(value) is Look.WORD)
    if words < len(below) / 5 or cell.lower() in USUAL_NAMES:
        return "name"
    return "new" if len(below) >= 10 and min(counts.values()) > 1 else "unknown"
