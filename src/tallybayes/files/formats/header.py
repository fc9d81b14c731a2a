"""Which of a file's first rows are titles, a header or units, and not data."""

import re
import statistics
from collections import Counter
from collections.abc import Collection, Sequence
from typing import Literal

from tallybayes.files.column_types.spelling import NUMBER_LOOKS, Look, look_of
from tallybayes.files.names import USUAL_NAMES, folded
from tallybayes.naming import POSITIONAL_NAME

Row = Sequence[str]
# "value" is a cell that recurs below, or could; "new" a word above a few others that all recur.
Vote = Literal["name", "new", "number", "value", "unknown"]

_MAX_TITLE_ROWS = 50
_VOTING_COLUMNS = 100  # at each end of a wide table
_LONGEST_CHANCE_RUN = 5  # of a row that counts 0, 1, 2 and on
_UNIT = re.compile(r"[(\[（]\D.{0,15}[)\]）]|[-%$€£¥]")
_ORANGE_TYPES = {"continuous", "c", "discrete", "d", "string", "s", "text", "time", "t"}
_ORANGE_ROLES = {"class", "c", "meta", "m", "ignore", "i", "weight", "w"}


def count_titles(rows: Sequence[Row], filled: list[int], known: set[str]) -> int:
    """How many of the rows with content are titles and notes: those far emptier than the table's."""
    sizes = [sum(map(bool, rows[index])) for index in filled]
    usual_size = statistics.median_high(sizes[len(sizes) // 2 :])
    usual_width = statistics.mode(len(rows[index]) for index in reversed(filled))
    candidates = list(enumerate(filled[:_MAX_TITLE_ROWS]))
    gaps = [count for count, index in candidates if count and not any(rows[index - 1])]
    for count, index in candidates:
        row = rows[index]
        is_short = len(row) < usual_width
        # A header whose index column has no name is half empty too, if there is only one other column.
        is_sparse = sizes[count] <= usual_size / 2 and (bool(row[0]) or len(row) > 2)
        is_apart = bool(gaps) and count < gaps[0] and sizes[count] < min(usual_size, sizes[gaps[0]])
        is_comment = row[0].startswith("#") and len(row) != usual_width
        if not (is_sparse or is_apart or is_comment):
            break
        if not is_short and len(known & set(map(folded, row))) > len(known) / 2:
            break
    else:
        return 0
    if not count:
        return 0
    body = [rows[below] for below in filled[count + 1 :]]
    first_column = [below[0] for below in body if below[0]]

    def could_be_data(above: Row) -> bool:
        is_foreign = bool(above[0]) and _vote(above[0], first_column) in ("name", "new")
        return len(above) == usual_width and not is_foreign

    # Without a header below it, a row of several cells is data with gaps or a header with too few names.
    doubtful = [above for above in range(count) if could_be_data(rows[filled[above]])]
    if sizes[count - 1] > 1 and count not in gaps and not rows[filled[count - 1]][0].startswith("#"):
        doubtful.append(count - 1)
    return doubtful[0] if doubtful and not is_header(row, body, (), known) else count


def is_orange_header(types: Row, roles: Row, is_likely: bool) -> bool:
    """Whether the two rows below the names give each column's type and role, as in Orange's .tab files."""
    is_known = [cell in _ORANGE_TYPES for cell in types if cell]
    words = " ".join(roles).split()
    return (
        (is_likely or any(len(word) > 1 for word in words))
        and (any(is_known) or "class" in words)
        # A type may be a list of values.
        and all(cell in _ORANGE_TYPES or " " in cell for cell in types if cell)
        and all(word in _ORANGE_ROLES or (is_likely and "=" in word) for word in words)
    )


def is_units(row: Row, body: Sequence[Row]) -> bool:
    """Whether a row holds nothing but the likes of (kg), $ and [-], each above a column of numbers."""
    cells = {index: cell for index, cell in enumerate(row) if cell}
    below = [other[index] for other in body[:5] for index in cells if index < len(other) and other[index]]
    if not below or not all(_UNIT.fullmatch(cell) for cell in cells.values()):
        return False
    return all(look_of(cell) in NUMBER_LOOKS for cell in below)


def is_header(first: Row, body: Sequence[Row], names: Collection[str], known: set[str]) -> bool | None:
    """None if there is no telling."""
    named = {folded(cell): cell for cell in first if folded(cell) in known} if known else {}
    if len(named) > 1 or any(look_of(cell) not in NUMBER_LOOKS for cell in named.values()):
        return True
    # Files joined end to end repeat their header, with its byte-order mark.
    some = body[: max(20, 5000 // len(first))]
    body = [row for row in some if [row[0].lstrip("\ufeff"), *row[1:]] != first]
    votes = Counter(
        _vote(cell, [row[index] for row in body if index < len(row) and row[index]])
        for index, cell in enumerate(first)
        if cell and min(index, len(first) - index) <= _VOTING_COLUMNS
    )
    numbers = [cell for cell in first if look_of(cell) in NUMBER_LOOKS]
    # pandas numbers the columns that have no name.
    counts_up = len(numbers) > 1 and numbers == list(map(str, range(len(numbers)))) and not votes["value"]
    if counts_up and _has_few_whole_numbers(first, body):
        return True
    if names and all(map(POSITIONAL_NAME.fullmatch, names)):
        if counts_up and body:
            if votes["name"] or len(numbers) > _LONGEST_CHANCE_RUN:
                return True
            if len(numbers) > 2 or not first[0]:
                return None
        return votes["name"] > votes["value"] + votes["number"]
    if counts_up and len(numbers) > 2:
        return True
    # Years and wavelengths make names too, but never the same one twice.
    could_be_names = len(set(numbers)) == len(numbers)
    if votes["name"] + votes["new"] > votes["value"] and could_be_names:
        return votes["name"] > 0 or all(look_of(cell) is Look.WHOLE for cell in numbers)
    return votes["name"] >= votes["value"] + votes["number"]


def _has_few_whole_numbers(first: Row, body: Sequence[Row]) -> bool:
    """Below those of the first row."""
    pairs = (pair for row in body[:20] for pair in zip(first[:_VOTING_COLUMNS], row, strict=False))
    are_whole = [look_of(cell) is Look.WHOLE for above, cell in pairs if above.isdecimal() and cell]
    return sum(are_whole) < len(are_whole) / 2


def _vote(cell: str, below: list[str]) -> Vote:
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
