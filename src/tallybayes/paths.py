"""Paths as a Unix shell would have passed them. Those of Windows expand nothing."""

import glob
import os
from collections.abc import Iterable
from pathlib import Path

from tallybayes.errors import TallyBayesError

PathLike = str | os.PathLike[str]
Paths = PathLike | Iterable[PathLike]


def expanded(paths: Paths) -> list[str]:
    """With `~`, `*` and `?` replaced, unless a file has that very name."""
    given = [paths] if isinstance(paths, str | os.PathLike) else paths
    return [match for path in given for match in _matches(os.fspath(path))]


def _matches(path: str) -> list[str]:
    if os.path.lexists(path):
        return [path]
    path = os.path.expanduser(path)  # noqa: PTH111
    if "*" not in path and "?" not in path:
        return [path]
    # Brackets are common in names, and no wildcard on Windows.
    found = glob.glob(path.replace("[", "[[]"))  # noqa: PTH207
    # Office keeps a hidden ~$book.xlsx beside each file that it has open.
    if matches := sorted(match for match in found if not Path(match).name.startswith("~$")):
        return matches
    raise TallyBayesError(f"{path}: there is no such file.")
