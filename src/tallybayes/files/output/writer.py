"""What every output format offers."""

from abc import ABC, abstractmethod

import polars as pl


class Writer(ABC):
    """Takes frames that all have the same columns."""

    @abstractmethod
    def write(self, frame: pl.DataFrame) -> None: ...

    def finish(self) -> None:  # noqa: B027
        """Write whatever had to wait for the last frame."""
