"""What every format gives the table: named columns, in chunks of rows."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import polars as pl

from tallybayes.errors import TallyBayesError
from tallybayes.files.inputs import Input
from tallybayes.files.options import ReadAs, ReadOptions
from tallybayes.language import tr
from tallybayes.limits import MAX_CELL_BYTES, MAX_COLUMNS

NumberTypes = Mapping[str, pl.DataType]

WARNING = "warning: "  # starts the notes that a user should check


def translated(note: str) -> str:
    """A `translatable` note, which keeps its WARNING."""
    return WARNING * note.startswith(WARNING) + tr(note.removeprefix(WARNING))


FILE, TEXT, LABEL = "file", "text", "label"  # the columns of a corpus


@dataclass(frozen=True)
class Request:
    """What is known of a file before it is opened."""

    options: ReadOptions
    names: Collection[str] = ()  # of columns that it should hold
    kinds: Mapping[str, ReadAs | None] = field(default_factory=dict)  # of those that the caller needs
    text_column: str | None = None  # for documents, where the caller wants nothing else
    target: str | None = None

    @property
    def corpus_columns(self) -> tuple[str, str]:
        """What the caller calls documents and their classes."""
        text = self.text_column or TEXT
        label = next(name for name in (self.target, LABEL, "class") if name and name not in (FILE, text))
        return text, label


@dataclass(frozen=True)
class Chunk:
    """Rows of one file. Cells that the format does not type are trimmed strings, null where blank."""

    frame: pl.DataFrame
    done: float
    # What the cells may hold. A source that can rule these out saves the converter a search.
    has_odd_characters: bool = True
    has_padded_number: bool = True
    has_question_mark: bool = True
    is_final: bool = False  # whether the cells are already the values that were asked for


class Source(ABC):
    """One open file."""

    decimal_hint: str | None = None  # the decimal mark that the format makes likely
    is_typed = False  # whether strings are exact values, rather than cells to interpret
    identifier: str | None = None  # a column that names the rows, and is no evidence
    weight: str | None = None  # a column that the file says is the rows' weights

    def __init__(self, file: Input) -> None:
        self.file = file
        self.columns: list[str] = []
        self.text_columns: set[str] = set()  # declared so by the file, whatever they look like
        self.remarks: list[str] = []
        self.counts: Counter[str] = Counter()  # of what the latest pass skipped or put right

    @abstractmethod
    def describe(self) -> str:
        """The format, in a few words."""

    @abstractmethod
    def chunks(self, wanted: Sequence[str], numbers: NumberTypes) -> Iterator[Chunk]:
        """The `wanted` columns from the first row on.

        `numbers` holds the columns that a source may parse itself, as far as it can do so exactly.
        It is looked up afresh for each chunk.
        """

    def notes(self) -> list[str]:
        return [
            *self.remarks,
            *(f"{translated(what)}: {count:,}" for what, count in self.counts.copy().items() if count),
        ]

    def place(self, row: int) -> str:
        return tr("{file}, row {row}", file=self.file.name, row=row + 1)

    def check_cell_sizes(self, frame: pl.DataFrame, first_row: int) -> None:
        for column in frame:
            if column.estimated_size() > MAX_CELL_BYTES and column.dtype == pl.String:
                rows = (column.str.len_bytes() > MAX_CELL_BYTES).arg_true()
                if len(rows):
                    place = f"{self.place(first_row + rows[0])}, column {column.name!r}"
                    limit = f"{MAX_CELL_BYTES >> 20} MB"
                    raise TallyBayesError(f"{place}: the cell is larger than the limit of {limit}.")


def check_width(file_name: str, width: int) -> None:
    if width > MAX_COLUMNS:
        raise TallyBayesError(f"{file_name} has {width:,} columns, more than the limit of {MAX_COLUMNS:,}.")


def first_line(error: object) -> str:
    """A library's reason, without the advice for programmers that follows it."""
    return str(error).strip().partition("\n")[0][:200]
