"""The separator of a text table, and whether its quotation marks enclose cells."""

import re
from collections import Counter
from dataclasses import dataclass

from tallybayes.files.layout import USUAL_NAMES, folded
from tallybayes.files.source import Request
from tallybayes.files.spelling import is_plain_number

ONE_COLUMN = "\x1f"  # a separator that no line holds
NAMES = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars", " ": "spaces", ONE_COLUMN: "one column"}


@dataclass(frozen=True)
class Dialect:
    separator: str
    quoted: bool

    def cell_pattern(self) -> str:
        """A cell at its start: group 1 is what quotes properly enclose, group 2 any other cell."""
        end = re.escape(self.separator) + r"\n"
        enclosed = rf' *"((?:[^"]++|"")*+)" *(?=[{end}])' if self.quoted else "(?!)()"
        return rf"{enclosed}|([^{end}]*+)"

    def split(self, text: str, limit: int) -> list[tuple[list[str], int]]:
        """Up to `limit` rows of trimmed cells, each with the position in `text` where it ends."""
        rows, row = [], []
        for cell in re.finditer(rf"(?:{self.cell_pattern()})(.|\n)", text):
            row.append(cell[2].strip() if cell[1] is None else cell[1].replace('""', '"').strip())
            if cell[3] == "\n":
                rows.append((row, cell.end()))
                row = []
                if len(rows) == limit:
                    break
        return rows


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
    scores = {}
    for separator in "\t;|,":
        if separator in sample:
            rows = [row for row, _ in Dialect(separator, quoted).split(sample, 100) if any(row)]
            widths = Counter(len(row) for row in rows if len(row) > 1)
            if widths:
                width, count = max(widths.items(), key=lambda item: item[::-1])
                above = next(index for index, row in enumerate(rows) if len(row) > 1)
                # Lines above the table do not count against it, but a lone heading over ragged text does.
                if not above or (count >= 0.8 * (len(rows) - above) and count >= min(above, 10)):
                    # The wrong separator leaves quotation marks at the edges of cells.
                    split_quotes = any(cell.startswith('"') for row in rows for cell in row)
                    scores[separator] = (count / len(rows), not split_quotes, width)
    if not scores:
        return " " if _is_spaced_numbers(sample) else ONE_COLUMN
    best = max(scores, key=lambda separator: scores[separator][:2])
    # Commas that only stand between digits are decimal commas.
    if best in ";|" and scores.get(",", (0, False, 0)) > scores[best] and re.search(r"\D,|,\D", sample):
        return ","
    return best


def _is_spaced_numbers(sample: str) -> bool:
    rows = [line.split() for line in sample.split("\n", 100)[:100] if line.strip()]
    cells = [cell for row in rows[1:] for cell in row]
    is_even = len({len(row) for row in rows}) == 1 and len(rows[0]) > 1
    return is_even and sum(map(is_plain_number, cells)) > len(cells) / 2
