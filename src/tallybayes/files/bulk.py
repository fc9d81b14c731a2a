"""One expression over many columns of one dtype, at a cost that follows the cells and not the columns."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import polars as pl

Step = Callable[[pl.Expr], pl.Expr]

# Polars spends as long on each column of an expression as on some thousands of cells,
# so short columns are stacked end to end, this many at a time.
_STACK = 128
_SHORT = 5_000
_GOLDEN_RATIO = (1 + 5**0.5) / 2


def mapped(frame: pl.DataFrame, names: Sequence[str], step: Step) -> pl.DataFrame:
    """`frame` with `step`, which works cell by cell, applied to the named columns."""
    if not _is_worth_stacking(frame, names):
        return frame.with_columns(step(_by_name(names)).name.keep()) if names else frame
    columns, height = frame.to_dict(), frame.height
    for some, stack in _stacks(frame, names, step):
        columns |= {name: stack.slice(index * height, height).alias(name) for index, name in enumerate(some)}
    return pl.DataFrame(list(columns.values()))


def names_where(frame: pl.DataFrame, names: Sequence[str], test: Step) -> list[str]:
    """Those of the named columns in which some cell passes `test`."""
    if not names:
        return []
    if not _is_worth_stacking(frame, names):
        return [flag.name for flag in frame.select(test(_by_name(names)).any()) if flag.item()]
    return [
        some[index]
        for some, stack in _stacks(frame, names, test)
        for index in np.unique(stack.arg_true().to_numpy() // frame.height)
    ]


def names_of(frame: pl.DataFrame, dtype: type[pl.DataType]) -> list[str]:
    return [name for name, own in zip(frame.columns, frame.dtypes, strict=True) if isinstance(own, dtype)]


def trimmed(frame: pl.DataFrame) -> pl.DataFrame:
    """Strings without the spaces around them, and null where nothing is left."""

    def trim(cells: pl.Expr) -> pl.Expr:
        text = cells.str.strip_chars()
        return pl.when(text != "").then(text)

    return mapped(frame, names_of(frame, pl.String), trim)


def spread_rows(frame: pl.DataFrame, count: int) -> pl.DataFrame:
    """About `count` rows from all over the frame, out of step with any cycle in its values."""
    if frame.height <= count:
        return frame
    return frame[np.unique((np.arange(count) * _GOLDEN_RATIO % 1 * frame.height).astype(int))]


def _is_worth_stacking(frame: pl.DataFrame, names: Sequence[str]) -> bool:
    return len(names) > _STACK and 0 < frame.height < _SHORT


def _stacks(
    frame: pl.DataFrame, names: Sequence[str], step: Step
) -> Iterator[tuple[Sequence[str], pl.Series]]:
    for start in range(0, len(names), _STACK):
        some = names[start : start + _STACK]
        stack = pl.concat([frame.get_column(name) for name in some], rechunk=True)
        yield some, stack.to_frame().select(step(pl.first())).to_series()


def _by_name(names: Sequence[str]) -> pl.Expr:
    """`pl.col` would take a name such as "*" for a pattern."""
    return pl.selectors.by_name(names).as_expr()
