"""A model's columns as files hold them: their types, and which of them identify a row."""

from typing import TYPE_CHECKING

from tallybayes.core.model import Model
from tallybayes.core.plan import Plan
from tallybayes.tables.batch import Batch
from tallybayes.tables.from_libraries import TABLE_READERS
from tallybayes.tables.values import kind_of

if TYPE_CHECKING:
    import polars as pl

    from tallybayes.files import ReadAs


def as_model_batch(frame: pl.DataFrame, plan: Plan) -> Batch:
    """A frame's columns under the names that the plan has for them."""
    import polars as pl

    present = set(frame.columns)
    blanks = [
        pl.Series(name).extend_constant(None, frame.height) for name in plan.flat_names if name not in present
    ]
    batch = TABLE_READERS["polars"](frame.hstack(blanks)[plan.flat_names])
    batch.names = plan.columns
    return batch


def column_kinds(plan: Plan, learning: bool) -> dict[str, ReadAs | None]:
    """The type to read each of the model's columns in; None leaves it to the reader."""
    names = plan.flat_names
    kinds: dict[str, ReadAs | None] = {}
    for family, positions in plan.groups:
        for position in positions:
            held = plan.kind(position)
            if held == "boolean":
                kinds[names[position]] = "boolean"
            elif family.reads_numbers:
                kinds[names[position]] = "number"
            elif held == "number":
                # In prediction, a word among coded categories is merely one that was never seen.
                kinds.setdefault(names[position], "number" if learning else "level")
            else:
                kinds[names[position]] = None if held == "date" else "text"
    return kinds


def target_name(model: Model) -> str:
    """Empty if the labels had no name."""
    return "" if model.target is None else str(model.target)


def label_kind(model: Model) -> ReadAs:
    kind = kind_of(next(iter([*model.tally.classes, *model.absent_classes]), None))
    return kind if kind in ("boolean", "number") else "text"


def identifiers(plan: Plan) -> list[str]:
    """The columns that say which row is which: those named as such, or else those of unique values."""
    names = plan.flat_names
    for reason in ("identifier", "row number", "nearly unique"):
        if found := [names[position] for position, why in plan.left_out.items() if why == reason]:
            return found
    return []
