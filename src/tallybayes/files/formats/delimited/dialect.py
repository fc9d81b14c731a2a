"""The separator of a text table, and whether its quotation marks enclose cells."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from tallybayes.files.column_types.spelling import Look, is_plain_number, look_of
from tallybayes.files.names import USUAL_NAMES, folded
from tallybayes.files.source import Request
from tallybayes.language import translatable

ONE_COLUMN = "\x1f"  # a separator that no line holds
SEPARATOR_NAMES = {
    ",": translatable("commas"),
    ";": translatable("semicolons"),
    "\t": translatable("tabs"),
    "|": translatable("bars"),
    " ": translatable("spaces"),
    ONE_COLUMN: translatable("one column"),
}


@dataclass(frozen=True)
class Dialect:
    separator: str
    quoted: bool
    quotes_all_text: bool = False  # as R does, so that a bare NA can only be a missing value

    def cell_pattern(self) -> str:
        """A cell at its start: group 1 is what quotes properly enclose, group 2 any other cell."""
        end = re.escape(self.separator) + r"\n"
        return rf' *"((?:[^"]++|"")*+)" *(?=[{end}])|([^{end}]*+)'

    def split(self, text: str, limit: int) -> tuple[list[list[str]], list[int]]:
        """Up to `limit` rows of trimmed cells, and the position in `text` where each ends."""
        rows: list[list[str]] = []
        ends, start = [], 0
        while len(rows) < limit and (end := text.find("\n", start) + 1):
            if self.quoted and '"' in text[start:end]:
                cells, end = self._quoted_row(text, start)
            else:
                cells = text[start:end].split(self.separator)
            rows.append(list(map(str.strip, cells)))
            ends.append(start := end)
        return rows, ends

    def _quoted_row(self, text: str, start: int) -> tuple[list[str], int]:
        cells = []
        for cell in re.compile(rf"(?:{self.cell_pattern()})(.|\n)").finditer(text, start):
            cells.append(cell[2] if cell[1] is None else cell[1].replace('""', '"'))
            if cell[3] == "\n":
                break
        return cells, cell.end()


def find_dialect(sample: str, request: Request) -> Dialect:
    """The dialect under which the rows of `sample` agree best on their number of cells."""
    options, heading = request.options, folded(sample.partition("\n")[0].strip('"'))
    separator = options.separator or _find_separator(sample, options.quotes is not False)
    # A lone name of a column is no title, however many commas the sentences below it hold.
    if not options.separator and separator in ", " and heading in {*USUAL_NAMES, *map(folded, request.names)}:
        separator = ONE_COLUMN
    quoted = options.quotes
    if quoted is None:
        quoted = separator != "\t" or not _has_raw_quotes(sample)
    return Dialect(separator, quoted)


def quotes_all_text(table: str, dialect: Dialect) -> bool:
    """Whether a table's first rows have no word outside quotation marks, even where none are needed."""
    if not dialect.quoted or '"' not in table:
        return False
    pieces, ends = table.split('"'), re.compile(rf"[{re.escape(dialect.separator)}\n]")
    bare = {cell.strip() for cell in ends.split("".join(pieces[::2]))} - {""}
    is_needless = any(quoted and not ends.search(quoted) for quoted in pieces[1::2])
    return is_needless and not any(look_of(cell) is Look.WORD for cell in bare)


def _has_raw_quotes(sample: str) -> bool:
    """Whether a tab-separated sample was written with no quoting at all, as many corpora are."""
    lines = sample.split("\n")
    # A first line with no tab is a title.
    widths = {line.count("\t") for line in lines["\t" not in lines[0] :] if line.strip()}
    if '"' not in sample or len(widths) != 1:
        return False
    cells = (cell.strip() for line in lines if '"' in line for cell in line.split("\t") if '"' in cell)
    enclosed = Counter(re.fullmatch(r'"(?:[^"]++|"")*+"', cell) is not None for cell in cells)
    return enclosed[False] > enclosed[True] / 10


def _find_separator(sample: str, quoted: bool) -> str:
    fits = {mark: _fit(sample, Dialect(mark, quoted)) for mark in "\t;|," if mark in sample}
    scores = {separator: fit for separator, fit in fits.items() if fit}
    if not scores:
        return " " if _is_spaced_numbers(sample) else ONE_COLUMN
    best = max(scores, key=lambda separator: (scores[separator].agreement, scores[separator].keeps_quotes))
    # Commas that only stand between digits are decimal commas.
    if best in ";|" and scores.get(",", ()) > scores[best] and re.search(r"\D,|,\D", sample):
        return ","
    return best


class _Fit(NamedTuple):
    agreement: float  # the share of rows that have the usual width
    keeps_quotes: bool  # the wrong separator leaves quotation marks at the edges of cells
    width: int


def _fit(sample: str, dialect: Dialect) -> _Fit | None:
    rows = [row for row in dialect.split(sample, 100)[0] if any(row)]
    widths = Counter(len(row) for row in rows if len(row) > 1)
    if not widths:
        return None
    width, count = max(widths.items(), key=lambda item: item[::-1])
    above = next(index for index, row in enumerate(rows) if len(row) > 1)
    # Lines above the table do not count against it, but a lone heading over ragged text does.
    if above and count < max(0.8 * (len(rows) - above), min(above, 10)):
        return None
    splits_quotes = '"' in sample and any(cell.startswith('"') for row in rows for cell in row)
    return _Fit(count / len(rows), not splits_quotes, width)


def _is_spaced_numbers(sample: str) -> bool:
    rows = [line.split() for line in sample.split("\n", 100)[:100] if line.strip()]
    cells = [cell for row in rows[1:] for cell in row]
    is_even = len({len(row) for row in rows}) == 1 and len(rows[0]) > 1
    return is_even and sum(map(is_plain_number, cells)) > len(cells) / 2
