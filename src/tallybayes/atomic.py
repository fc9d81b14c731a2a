"""Files that appear whole or not at all."""

import errno
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

_IN_USE = "it is open in another program, such as Excel. Close it, or choose another name"


def check_replaceable(path: Path) -> None:
    """Raise now the error that writing `path` would end in."""
    if not path.parent.is_dir():
        reason = f"No such file can be made, as there is no folder {path.parent}. Create it first"
        raise FileNotFoundError(errno.ENOENT, reason, str(path))
    if path.is_file():
        with _blaming_other_programs(path), path.open("r+b"):
            pass


@contextmanager
def _blaming_other_programs(path: Path) -> Iterator[None]:
    """Windows denies access to a file that another program holds, though its permissions allow it."""
    try:
        yield
    except PermissionError as error:
        if error.errno == errno.EACCES and os.access(path, os.W_OK):
            raise PermissionError(errno.EACCES, _IN_USE, str(path)) from None
        raise


def _copy_access(source: Path, draft: Path) -> None:
    """Only root may give a file away, but anyone may keep a group that they belong to."""
    if sys.platform != "win32":
        found = source.stat()
        for owner in (-1, found.st_uid):
            with suppress(OSError):
                os.chown(draft, owner, found.st_gid)
    shutil.copymode(source, draft)


@contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Yield a file that takes the place of `path` only if the block ends without an error."""
    given = Path(path)
    if given.exists() and not given.is_file():
        # A device or a pipe must be written to, never replaced.
        with given.open("wb") as stream:
            yield stream
        return
    target = given.resolve()
    draft = target.with_name(f".tallybayes-{os.urandom(6).hex()}.tmp")
    try:
        with draft.open("xb") as stream:
            if target.exists():
                _copy_access(target, draft)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        with _blaming_other_programs(given):
            draft.replace(target)
    except OSError as error:
        if error.filename in (None, str(draft)):
            error.filename = str(given)
        raise
    finally:
        draft.unlink(missing_ok=True)
