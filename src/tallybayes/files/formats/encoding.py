"""Which encoding some bytes are in: one call of chardet, on one sample."""

import re
from collections.abc import Iterable
from functools import lru_cache

import chardet

# Left to choose among all that it knows, chardet mistakes short files for rare encodings.
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("gb18030", "big5", "cp932", "euc-jp", "cp949", "latin-1", "koi8-r", "cp866"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256"),
)
# chardet names an encoding that decodes all it has seen. A damaged byte past these is an error instead.
_SAMPLE_BYTES = 2**12
_WINDOW_BYTES = 2**18
_CELL_END = re.compile(rb'[\t\n\r",;]')  # none of them is ever part of a character in those encodings
_UNIT = re.compile(rb"(?<![\x80-\xff])[\x80\xa3](?= ?[0-9])|(?<=[0-9 ])[\x80\xb0](?=[CF]?(?:[ \n]|\Z))")


def encoding_of(pieces: Iterable[bytes]) -> str | None:
    """That of a file which begins with `pieces`, each of them whole lines. None if it is not text."""
    return _detected(_sample(next(filter(_is_telling, pieces), b"")))


@lru_cache(maxsize=256)  # most documents of an English corpus have the same, empty sample
def _detected(sample: bytes) -> str | None:
    found = chardet.detect(
        sample, max_bytes=_SAMPLE_BYTES, include_encodings=_ENCODINGS, prefer_superset=True
    )
    return found["encoding"]


def _is_telling(data: bytes) -> bool:
    """ASCII reads the same in them all, but for the NUL bytes that UTF-16 gives it."""
    return not data.isascii() or b"\0" in data


def _sample(piece: bytes) -> bytes:
    """The distinct cells that tell a language, less the units of their numbers.

    chardet expects prose: it takes 男,女,男 for Latin text, and £2 or 25°C for words.
    """
    start = max(0, first.start() - 200) if (first := re.search(rb"[\0\x80-\xff]", piece)) else 0
    cells = dict.fromkeys(_CELL_END.split(piece[start : start + _WINDOW_BYTES]))
    telling = b"\n".join(cell for cell in cells if _is_telling(cell))
    return _UNIT.sub(b" ", telling[: _SAMPLE_BYTES + 1])
