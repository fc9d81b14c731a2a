"""Rewriting a model file while other processes may want to."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def locked(path: str) -> Iterator[None]:
    """Hold a model file from before it is read until after it is written."""
    from filelock import FileLock

    target = Path(path).resolve()
    target.parent.stat()  # FileLock would create a misspelt folder
    with FileLock(target.with_name(f".{target.name}.lock")):
        yield
