"""Rewriting a model file while other processes may want to."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from tallybayes.atomic import check_replaceable


@contextmanager
def locked(path: str) -> Iterator[None]:
    """Hold a model file from before it is read until after it is written."""
    target = Path(path).resolve()
    check_replaceable(Path(path))  # FileLock would create a misspelt folder
    lock = target.with_name(f".{target.name}.lock")
    with FileLock(lock):
        try:
            yield
        finally:
            # While it is held, so that a waiting FileLock sees that its file has gone and makes another.
            with suppress(OSError):
                lock.unlink()
