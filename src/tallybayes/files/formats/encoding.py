"""Which encoding some bytes are in: one call of chardet, on one sample."""

import re
from collections.abc import Iterable

# Left to choose among all that it knows, chardet mistakes short files for rare encodings.
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("gb18030", "big5", "cp932", "euc-jp", "cp949", "cp1250", "cp1251", "cp1252", "cp1254", "latin-1"),
)
# chardet names an encoding that decodes all it has seen. A damaged byte past these is an error instead.
_SAMPLE_BYTES = 2**12
_WINDOW_BYTES = 2**18
_NOT_ASCII = re.compile(rb"[\x80-\xff]")
_CELL_END = re.compile(rb'[\t\n\r",;]')  # none of them is ever part of a character in those encodings
_CURRENCY_SIGN = re.compile(rb"[\x80\xa3](?= ?[0-9])|(?<=[0-9]) ?\x80")  # Windows' € and £


def encoding_of(sample: bytes) -> str | None:
    """None if the sample is not text."""
    import chardet

    found = chardet.detect(
        sample,
        max_bytes=_SAMPLE_BYTES,
        include_encodings=_ENCODINGS,
        prefer_superset=True,
        empty_input_encoding="cp1252",  # the sample of a table with only currency signs outside ASCII
    )
    return found["encoding"]


def is_ascii(data: bytes) -> bool:
    """`isascii` alone would pass English in UTF-16."""
    return data.isascii() and b"\0" not in data[:64]


def table_encoding(pieces: Iterable[bytes]) -> str | None:
    """The encoding of a table that begins with `pieces`, each of them whole lines."""
    piece = next((piece for piece in pieces if not is_ascii(piece)), None)
    return "utf-8" if piece is None else encoding_of(piece if b"\0" in piece[:64] else _words(piece))


def _words(piece: bytes) -> bytes:
    """The distinct cells that tell a language. chardet expects prose, and takes 男,女,男 for Latin text."""
    start = max(0, next(_NOT_ASCII.finditer(piece)).start() - 200)
    cells = dict.fromkeys(_CELL_END.split(piece[start : start + _WINDOW_BYTES]))
    return b"\n".join(
        cell for cell in cells if not (cell.isascii() or _CURRENCY_SIGN.sub(b"", cell).isascii())
    )
