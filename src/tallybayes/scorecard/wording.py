"""What a scorecard's axes and cells are called."""

from tallybayes.families.date import date_range_text
from tallybayes.language import tr, translatable
from tallybayes.tables.grid import MISSING_BIN, RARE_BIN, Binning, DateCuts

_PARTS = (
    translatable("trend"),
    translatable("month"),
    translatable("day"),
    translatable("weekday"),
    translatable("hour"),
)


def part_name(part: int) -> str:
    return tr(_PARTS[part])


def family_name_of(binning: Binning) -> str:
    return (
        "date" if isinstance(binning, DateCuts) else "categorical" if isinstance(binning, tuple) else "binned"
    )


def bins_text(binning: Binning, first: int, last: int) -> str:
    """What lies in the bins from `first` to `last`, which are one category or a range."""
    if first == MISSING_BIN:
        return tr("(missing)")
    if isinstance(binning, DateCuts):
        return date_range_text(binning, first, last)
    if isinstance(binning, tuple):
        if first == RARE_BIN:
            return tr("(other)")
        value = binning[first - 2]
        return f"{value:.15g}" if isinstance(value, float) else str(value)
    low, high = (f"{binning[at]:.15g}" if 0 <= at < len(binning) else "" for at in (first - 2, last - 1))
    return f"({low}, {high}]" if low and high else f"> {low}" if low else f"≤ {high}" if high else tr("(any)")
