"""Turning the contents of older model files into those of the current format."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

# What `modelfile._contents` lists, with each family still a `StoredFamily` and each statistic a dict.
Contents = dict[str, Any]


@dataclass
class StoredFamily:
    """A family as a file names it, before it is built."""

    name: str
    options: dict[str, Any]


def _from_format_1(contents: Contents) -> None:
    """Format 2 holds all that format 1 does, under the same names."""
    contents["decimal_commas"] = False


# Step `n` changes contents of format `n + 1`, in place, into the next. Only the outcome is checked, so a
# step that hands arrays to a kernel must check them itself.
STEPS: list[Callable[[Contents], None]] = [_from_format_1]
