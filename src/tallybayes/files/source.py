"""What every format gives the table: named columns, in chunks of rows."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import polars as pl

from tallybayes.errors import TallyBayesError
from tallybayes.files.inputs import Input
from tallybayes.files.options import ReadOptions
from tallybayes.limits import MAX_CELL_BYTES

NumberTypes = Mapping[str, pl.DataType]

WARNING = "warning: "  # starts the notes that a user should check


@dataclass(frozen=True)
class Request:
    """What is known of a file before it is opened."""

    options: ReadOptions
    names: Collection[str] = ()  # of columns that it should hold


@dataclass(frozen=True)
class Chunk:
    """Rows of one file. Cells that the format does not type are trimmed strings, null where blank."""

    frame: pl.DataFrame
    done: float
    has_odd_characters: bool = True  # these two let the common chunk skip work
    has_question_mark: bool = True


@dataclass
class Tallies:
    """What a pass over a file skipped or put right, to be told to the user."""

    counts: Counter[str] = field(default_factory=Counter)

    def add(self, what: str, count: int) -> None:
        if count:
            self.counts[what] += count

    def notes(self) -> list[str]:
        return [f"{what}: {count:,}" for what, count in list(self.counts.items())]


class Source(ABC):
    """One open file."""

    decimal_hint: str | None = None  # the decimal mark that the format makes likely
    is_typed = False  # whether strings are exact values, rather than cells to interpret

    def __init__(self, file: Input) -> None:
        self.file = file
        self.columns: list[str] = []
        self.text_columns: set[str] = set()  # declared so by the file, whatever they look like
        self.remarks: list[str] = []
        self.tallies = Tallies()

    @abstractmethod
    def describe(self) -> str:
        """The format, in a few words."""

    @abstractmethod
    def chunks(self, wanted: Sequence[str], numbers: NumberTypes) -> Iterator[Chunk]:
        """The `wanted` columns from the first row on.

        `numbers` holds the columns that a source may parse itself, as far as it can do so exactly.
        It is looked up afresh for each chunk.
        """

    def place(self, row: int) -> str:
        return f"{self.file.name}, row {row + 1}"

    def check_cell_sizes(self, frame: pl.DataFrame, first_row: int) -> None:
        too_long = frame.select((pl.col(pl.String).str.len_bytes() > MAX_CELL_BYTES).arg_true().first())
        for name, row in zip(too_long.columns, too_long.row(0) if too_long.width else (), strict=True):
            if row is not None:
                raise TallyBayesError(
                    f"{self.place(first_row + row)}, column {name!r}: "
                    f"the cell is larger than the limit of {MAX_CELL_BYTES >> 20} MB."
                )


def trimmed(frame: pl.DataFrame) -> pl.DataFrame:
    """Strings without the spaces around them, and null where nothing is left."""
    text = pl.col(pl.String).str.strip_chars()
    return frame.with_columns(pl.when(text != "").then(text).name.keep())


def first_line(error: object) -> str:
    """A library's reason, without the advice for programmers that follows it."""
    return str(error).strip().partition("\n")[0][:200]
