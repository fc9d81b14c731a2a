"""Warning of rows that are grossly unlike the training rows, in a command that scores them."""

import polars as pl

from tallybayes.cli.columns import as_model_batch
from tallybayes.core.model import Model
from tallybayes.drift import Drift
from tallybayes.drift.watch import add_sample, gross_warnings


class Watch:
    def __init__(self, model: Model) -> None:
        self._plan, self._drift = model.plan, Drift(model, model.plan.flat_names)

    def look_at(self, frame: pl.DataFrame) -> None:
        add_sample(self._drift, as_model_batch(frame, self._plan))

    def notes(self) -> list[str]:
        return [f"warning: {text}" for text in gross_warnings(self._drift)]
