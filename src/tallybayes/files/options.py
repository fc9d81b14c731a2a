"""What a user may say about a file, where the reader should not decide."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from tallybayes.errors import TallyBayesError

ReadAs = Literal["number", "boolean", "text", "exact", "level", "category"]
"""A type forced on a column. None but "category" ever restarts a read.

"number" is Float64, "boolean" Boolean and "text" String, as is "exact", in which ? is a value.
"level" is for numbers that stand for categories: String, with one spelling for each number
(1, 1.0 and "01" are "1") and words as they are.
"category" is read as an unforced column is, but words among its numbers make it text, not an error,
and so does a code such as 3.10, which is not the category 3.1.
"""

_SEPARATOR_NAMES = {"comma": ",", "semicolon": ";", "tab": "\t", "\\t": "\t", "bar": "|", "space": " "}


@dataclass(frozen=True)
class ReadOptions:
    """Each option left at its default is worked out from the file."""

    encoding: str | None = None
    separator: str | None = None
    header: bool | None = None
    sheet: str | int | None = None  # a name, or a number from 1
    missing: Sequence[str] = ()  # more spellings of a missing value
    decimal: str | None = None  # the decimal mark, "." or ","
    quotes: bool | None = None  # whether quotation marks enclose cells
    lines: bool = False  # whether each line is a document
    documents: bool = False  # whether each file is a document, whatever it looks like
    label: str | None = None  # the class of every document
    date_order: str | None = None  # "dmy" or "mdy", where the file leaves it in doubt
    expects_decimal_commas: bool = False  # where the file leaves it in doubt

    @property
    def is_corpus(self) -> bool:
        return self.lines or self.documents

    def __post_init__(self) -> None:
        markers = [self.missing] if isinstance(self.missing, str) else self.missing or ()
        object.__setattr__(self, "missing", tuple(str(marker).strip() for marker in markers))
        if self.separator is not None:
            object.__setattr__(self, "separator", _one_character(self.separator))
        if self.lines and self.documents:
            raise TallyBayesError("A document is a line (--lines) or a file (--documents). Leave one out.")
        if self.decimal not in (None, ".", ","):
            raise TallyBayesError(f"--decimal takes '.' or ',', not {self.decimal!r}.")
        if self.date_order not in (None, "dmy", "mdy"):
            raise TallyBayesError(f"--date-order takes dmy or mdy, not {self.date_order!r}.")
        if self.encoding is not None:
            try:
                "".encode(self.encoding)
            except LookupError:
                raise TallyBayesError(
                    f"--encoding {self.encoding!r} is not known. Try utf-8, gb18030, big5 or cp1252."
                ) from None


def _one_character(given: str) -> str:
    separator = _SEPARATOR_NAMES.get(given.lower(), given.strip(" ") or given[:1])
    if len(separator) != 1 or not separator.isascii() or separator in '"\r\n':
        raise TallyBayesError(
            f"--separator takes one ASCII character, or comma, semicolon, tab, bar or space, not {given!r}."
        )
    return separator
