"""What a graph is fed: one matrix if the model was fitted on an array of numbers, or else each column."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from onnx import TensorProto, helper

from tallybayes.arrays import Floats
from tallybayes.core.plan import Plan
from tallybayes.errors import TallyBayesError
from tallybayes.export.onnx.graph import ML_DOMAIN, Graph, Tensor
from tallybayes.export.parts import ColumnTable, Curves, Lines, Part, Tables, positions_of
from tallybayes.families.kernel import Kernel
from tallybayes.families.numbers import Numbers
from tallybayes.tables.grid import DateCuts
from tallybayes.tables.spellings import in_single_precision
from tallybayes.tables.values import MISSING_WORDS, quoted

MATRIX, ROWS = "X", "N"
OUTPUTS = LABEL, PROBABILITIES = "label", "probabilities"
# The widest gap between neighbouring inputs that a bell curve tolerates, in its deviations.
_COARSEST_STEP = 0.01
# The share of values that rounding may move into a kernel density's next range, whose evidence is near.
_MOST_MOVED = 0.001


class Inputs:
    def __init__(self, plan: Plan, parts: list[Part], dtype: Any) -> None:
        columns = [column for part in parts if isinstance(part, Tables) for column in part.columns]
        # A model that reads no column still needs one, to count the rows.
        used = sorted({position for part in parts for position in positions_of(part)}) or [0]
        texts = {column.position for column in columns if column.reads_text}
        dates = {column.position for column in columns if isinstance(column.binning, DateCuts)}
        self._numerals = {position for position in used if plan.kind(position) == "text"} - texts - dates
        texts |= self._numerals
        if not parts and plan.kind(0) not in ("number", "boolean"):
            texts = {0}
        self._is_matrix = not (plan.named or texts) and set(plan.kinds) <= {"number", "boolean", "empty"}
        self._width = len(plan.columns)
        if dtype is None:
            # A matrix is float32, as from skl2onnx, wherever that does no harm.
            dtype = np.float32 if self._is_matrix and _bears_float32(parts, plan) else np.float64
        else:
            _check_dtype(dtype, plan, columns)
        self.number_type = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        if self._is_matrix:
            self._names = {0: MATRIX}
        else:
            self._names = {position: _free_name(plan.flat_names[position], plan) for position in used}
        self.declared = [
            helper.make_tensor_value_info(
                name,
                TensorProto.STRING if position in texts else self.number_type,
                [ROWS, self._width if self._is_matrix else 1],
            )
            for position, name in self._names.items()
        ]
        self.graph = Graph({*self._names.values(), *OUTPUTS})

    def numbers(self, positions: Sequence[int]) -> Tensor:
        graph = self.graph
        if not self._is_matrix:
            if self._numerals.isdisjoint(positions):
                return graph.doubles(graph.side_by_side([self._names[position] for position in positions]))
            return graph.side_by_side([self._number(position) for position in positions])
        is_whole = list(positions) == list(range(self._width))
        return graph.doubles(MATRIX if is_whole else graph.columns(MATRIX, positions))

    def _number(self, position: int) -> Tensor:
        op, given = self.graph, self._names[position]
        if position in self._numerals:
            gaps = sorted({*MISSING_WORDS, *map(str.upper, MISSING_WORDS), *map(str.title, MISSING_WORDS)})
            flags: dict[str, Any] = {
                "keys_strings": gaps,
                "values_int64s": [1] * len(gaps),
                "default_int64": 0,
            }
            is_gap = op("Equal", op("LabelEncoder", given, domain=ML_DOMAIN, **flags), 1)
            given = op("Where", is_gap, np.array("NaN", object), given)
        return op.doubles(given)

    def text(self, position: int) -> Tensor:
        return self._names[position]

    def row_count(self) -> Tensor:
        return self.graph("Shape", self.declared[0].name, end=1)


def _check_dtype(dtype: Any, plan: Plan, columns: list[ColumnTable]) -> None:
    if dtype not in (np.float32, np.float64, "float32", "float64"):
        raise TallyBayesError(f"dtype must be 'float32' or 'float64', not {quoted(dtype)}.")
    for column in columns if np.dtype(dtype) == np.float32 else ():
        name = plan.flat_names[column.position]
        if isinstance(column.binning, DateCuts):
            raise TallyBayesError(f"The column {name!r} has dates, whose seconds need the dtype float64.")
        if isinstance(column.binning, tuple) and not (column.reads_text or _stay_apart(column.binning)):
            raise TallyBayesError(f"The column {name!r} has categories that need the dtype float64.")


def _bears_float32(parts: list[Part], plan: Plan) -> bool:
    """Whether the evidence stays the same when the inputs are rounded."""
    measured = {at for family, some in plan.groups if isinstance(family, Numbers | Kernel) for at in some}

    def bears(part: Part) -> bool:
        if isinstance(part, Curves):
            deviations = np.sqrt(0.5) / part.scale.min(axis=1)
            steps = _steps_at(np.abs(part.mean).max(axis=1) + deviations)
            return bool((steps <= _COARSEST_STEP * deviations).all())
        if isinstance(part, Lines):
            return part.threshold is None or _are_float32([part.threshold])
        return all(_table_bears_float32(column, column.position in measured) for column in part.columns)

    return all(map(bears, parts))


def _table_bears_float32(column: ColumnTable, is_measured: bool) -> bool:
    if isinstance(column.binning, tuple):
        return (_stay_apart if is_measured else _are_float32)(column.binning)
    if not is_measured:
        return False  # rounding could move a value across the edge of a bin
    widths = np.diff(column.cuts, prepend=column.cuts[:1] - 1)
    return bool((_steps_at(column.cuts) / np.maximum(widths, 1e-300)).sum() <= _MOST_MOVED * len(widths))


def _steps_at(numbers: Floats) -> Floats:
    """The gaps between neighbouring float32 values; NaN beyond their range."""
    with np.errstate(over="ignore", invalid="ignore"):
        return np.spacing(np.abs(numbers).astype(np.float32)).astype(np.float64)


def _stay_apart(categories: Sequence[Any]) -> bool:
    """Whether each is still matched as a float32; see `tables.spellings`."""
    singles = list(map(in_single_precision, categories))
    are_matched = (single % 1 or single == value for single, value in zip(singles, categories, strict=True))
    return (
        len(set(singles)) == len(singles)
        and all(are_matched)
        and bool(np.isfinite(_steps_at(np.array(singles))).all())
    )


def _are_float32(numbers: Sequence[Any]) -> bool:
    exact = np.array(numbers, np.float64)
    with np.errstate(over="ignore"):
        return bool((exact.astype(np.float32) == exact).all())


def _free_name(name: str, plan: Plan) -> str:
    """An input cannot be nameless or share a name with an output."""
    if name in ("", *OUTPUTS):
        while name in plan.flat_names:
            name += "_"
    return name
