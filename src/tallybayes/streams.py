"""Standard output and error in one encoding, on systems whose own is a code page."""

import codecs
import io
import os
import stat
import sys
from contextlib import suppress
from typing import TextIO


def switch_to_utf8(stream: TextIO, is_ascii: bool = False) -> None:
    """Make a redirected stream UTF-8, with a byte-order mark if its reader would assume a code page.

    Excel does, and so does PowerShell, which redirects through a pipe. A pipe that begins in ASCII gets no
    mark, as a program may be reading it.
    """
    if stream.isatty() or not isinstance(stream, io.TextIOWrapper):
        return
    has_code_page = codecs.lookup(stream.encoding).name != "utf-8"
    if has_code_page:
        stream.reconfigure(encoding="utf-8", errors=stream.errors)
    stream.flush()
    size = file_size(stream)
    # Python's UTF-8 mode, the default from 3.15, hides Windows' code page, but not from Excel or PowerShell.
    if sys.platform == "win32" and stream in (sys.__stdout__, sys.__stderr__):
        has_code_page |= size is not None or os.environ.get("PYTHONUTF8") != "1"
    if has_code_page and (size == 0 or (size is None and not is_ascii)):
        stream.buffer.write(codecs.BOM_UTF8)
        stream.buffer.flush()


def file_size(stream: TextIO) -> int | None:
    """None unless the stream is redirected to a file, or from one."""
    with suppress(OSError, ValueError):
        found = os.fstat(stream.fileno())
        return found.st_size if stat.S_ISREG(found.st_mode) else None
    return None
