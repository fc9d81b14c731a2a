"""Where a table lies in a grid of cells, what its columns are called, and which rows are not data."""

import statistics
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

import polars as pl

from tallybayes.errors import TallyBayesError
from tallybayes.files.formats.header import Row, count_titles, is_header, is_orange_header, is_units
from tallybayes.files.names import folded, names_from
from tallybayes.files.source import WARNING, Request, Source, check_width
from tallybayes.language import tr, translatable
from tallybayes.naming import positional_name

_TOTALS = ("total", "totals", "grand total", "sum", "合计", "总计", "合計", "總計")


@dataclass(frozen=True)
class Layout:
    """The shape of the table in a CSV file or a sheet."""

    top_row: int  # of the table, header included, counting every row above it
    first_row: int  # of the data, likewise
    header: Row | None
    names: list[str]  # of every position
    unnamed: list[str]  # those that the header leaves blank
    remarks: list[str]
    expected: Collection[str]  # names that the caller counts on, however empty their columns
    # What an Orange file says: the columns that are not numbers, and the initials of each column's roles.
    text_columns: Collection[str] = ()
    roles: Mapping[str, set[str]] = field(default_factory=dict)

    @property
    def least_width(self) -> int:
        """How many cells a row must have: it may stop short of unnamed columns at the end."""
        unnamed = set(self.unnamed)
        return max((index + 1 for index, name in enumerate(self.names) if name not in unnamed), default=1)

    def settle_columns(self, source: Source) -> None:
        """Give `source` its columns, less those that have neither a name nor a value."""
        empty = set(self.unnamed).difference(self.expected)
        for chunk in source.chunks(sorted(empty), {}) if empty else ():
            if not (empty := {name for name in empty if not chunk.frame[name].count()}):
                break
        source.columns = [name for name in self.names if name not in empty]
        source.remarks += self.remarks + ([tr("empty columns dropped: {n:,}", n=len(empty))] if empty else [])
        if self.roles or self.text_columns:
            ignored = [
                name for name, roles in self.roles.items() if "i" in roles and name not in self.expected
            ]
            source.remarks += [
                tr("columns that the file says to ignore: {names}", names=", ".join(ignored))
            ] * bool(ignored)
            kept = [name for name in source.columns if name not in ignored]
            source.columns = sorted(kept, key=lambda name: "c" in self.roles.get(name, ()))
            source.weight = next((name for name in kept if "w" in self.roles.get(name, ())), None)
            source.text_columns = set(self.text_columns)

    def data_rows(self, source: Source, frame: pl.DataFrame) -> pl.DataFrame:
        """`frame` without blank rows, and without the headers that joining files end to end leaves."""
        if min(frame.null_count().row(0)):
            rows = frame.filter(pl.any_horizontal(pl.all().is_not_null()))
            source.counts[translatable("blank rows skipped")] += frame.height - rows.height
            frame = rows
        if self.header and frame.width > 1 and all(dtype == pl.String for dtype in frame.dtypes):
            header = dict(zip(self.names, self.header, strict=False))
            named = [name for name in frame.columns[:20] if header.get(name)]
            if len(named) > 1 and (frame[named[1]] == header[named[1]]).any():
                tests = (frame[name].str.strip_prefix("\ufeff") == header[name] for name in named)
                rows = frame.filter(~pl.all_horizontal(tests).fill_null(False))
                source.counts[translatable("repeated headers skipped")] += frame.height - rows.height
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
    source.counts[WARNING + translatable("rows of totals skipped")] += 1
    return frame.head(-1)


def find_layout(rows: Sequence[Row], file_name: str, request: Request) -> Layout:
    """The layout that the first `rows` of a file show. Their cells are trimmed."""
    filled = [index for index, row in enumerate(rows) if any(row)]
    if not filled:
        raise TallyBayesError(f"{file_name} is empty.")
    check_width(file_name, max(map(len, rows)))
    known = {folded(name) for name in request.names}
    titles = count_titles(rows, filled, known)
    start = filled[titles]
    first, body = rows[start], [rows[index] for index in filled[titles + 1 :]]
    remarks = [tr("lines above the table skipped: {n}", n=titles)] if titles else []
    header = request.options.header
    if header is None:
        is_orange = len(body) > 1 and is_orange_header(body[0], body[1], is_likely=False)
        header = is_orange or is_header(first, body, request.names, known)
    if header is None:
        raise TallyBayesError(
            f"{file_name} begins with {','.join(first)}, which could be data or pandas' column numbers. "
            "Pass --header or --no-header."
        )
    if header:
        names, repeats = names_from(first)
        remarks += repeats
        unnamed = [name for name, cell in zip(names, first, strict=True) if not cell]
        if body and is_units(body[0], body[1:]):
            start = filled[titles + 1]
            remarks.append(tr("a row of units below the header skipped"))
        layout = Layout(filled[titles], start + 1, first, names, unnamed, remarks, request.names)
        return _with_orange_rows(layout, rows, filled[titles + 1 :], file_name)
    width = statistics.mode(map(len, [first, *body]))
    names = list(map(positional_name, range(width)))
    used = max(index + 1 for row in [first, *body] for index, cell in enumerate(row) if cell)
    if request.options.header is None:
        remarks.append(tr("no header (if the first row is one, pass --header)"))
    return Layout(start, start, None, names, names[used:], remarks, request.names)


def _with_orange_rows(layout: Layout, rows: Sequence[Row], below: list[int], file_name: str) -> Layout:
    """`layout` with what Orange's rows of types and roles say, if those are the rows `below` the header."""
    is_likely = file_name.lower().removesuffix(".gz").endswith(".tab")
    # The row of roles may be blank.
    for index in [*below[1:2], *(index + 1 for index in below[:1])]:
        if index < len(rows) and is_orange_header(rows[below[0]], rows[index], is_likely):
            types = zip(layout.names, rows[below[0]], strict=False)
            roles = zip(layout.names, rows[index], strict=False)
            return replace(
                layout,
                first_row=index + 1,
                remarks=[*layout.remarks, tr("Orange's rows of types and roles")],
                text_columns=[
                    name for name, kind in types if kind not in ("", "c", "continuous", "t", "time")
                ],
                roles={name: {word[0] for word in cell.split() if "=" not in word} for name, cell in roles},
            )
    return layout
