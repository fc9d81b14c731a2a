"""Which encoding some bytes are in: one call of chardet, on one sample."""

import re
from collections.abc import Iterable
from functools import lru_cache

import chardet

# Left to choose among all that it knows, chardet mistakes short files for rare encodings.
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("gb18030", "big5", "cp932", "euc-jp", "cp949", "latin-1", "koi8-r", "cp866"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256"),
)
# chardet names an encoding that decodes all it has seen. A damaged byte past these is an error instead.
_SAMPLE_BYTES = 2**12
_WINDOW_BYTES = 2**18
_TELLING_BYTE = re.compile(rb"[\0\x80-\xff]")
_CELL_END = re.compile(rb'[\t\n\r",;]')  # none of them is ever part of a character in those encodings
_SIGN_OF_NUMBER = re.compile(rb"[\x80\xa3](?= ?[0-9])|(?<=[0-9]) ?[\x80\xb0]")  # Windows' €, £ and °


def encoding_of(pieces: Iterable[bytes]) -> str | None:
    """That of a file which begins with `pieces`, each of them whole lines. None if it is not text."""
    piece = next(filter(_is_telling, pieces), b"")
    return _detected(_sample(piece), "cp1252" if piece else "utf-8")


@lru_cache(maxsize=256)  # most documents of an English corpus have the same, empty sample
def _detected(sample: bytes, if_empty: str) -> str | None:
    found = chardet.detect(
        sample,
        max_bytes=_SAMPLE_BYTES,
        include_encodings=_ENCODINGS,
        prefer_superset=True,
        empty_input_encoding=if_empty,
    )
    return found["encoding"]


def _is_telling(data: bytes) -> bool:
    """ASCII reads the same in them all, but for the NUL bytes that UTF-16 gives it."""
    return not data.isascii() or b"\0" in data


def _sample(piece: bytes) -> bytes:
    """The distinct cells that tell a language. chardet expects prose, and takes 男,女,男 for Latin text."""
    start = max(0, first.start() - 200) if (first := _TELLING_BYTE.search(piece)) else 0
    cells = filter(_is_telling, dict.fromkeys(_CELL_END.split(piece[start : start + _WINDOW_BYTES])))
    return b"\n".join(cell for cell in cells if _is_telling(_SIGN_OF_NUMBER.sub(b"", cell[:_SAMPLE_BYTES])))
