"""What a graph is fed: one matrix if the model was fitted on an array of numbers, or else each column."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from onnx import TensorProto, helper

from tallybayes.core.plan import Plan
from tallybayes.errors import TallyBayesError
from tallybayes.export.onnx.graph import Graph, Tensor
from tallybayes.export.parts import ColumnTable, Part, Tables, positions_of
from tallybayes.tables.values import quoted

MATRIX, ROWS = "X", "N"
OUTPUTS = LABEL, PROBABILITIES = "label", "probabilities"


class Inputs:
    def __init__(self, plan: Plan, parts: list[Part], dtype: Any) -> None:
        columns = [column for part in parts if isinstance(part, Tables) for column in part.columns]
        # A model that reads no column still needs one, to count the rows.
        used = sorted({position for part in parts for position in positions_of(part)}) or [0]
        texts = {column.position for column in columns if column.reads_text}
        if not parts and plan.kind(0) not in ("number", "boolean"):
            texts = {0}
        self._is_matrix = not (plan.named or texts) and set(plan.kinds) <= {"number", "boolean", "empty"}
        self._width = len(plan.columns)
        numbers = [column for column in columns if not column.reads_text]
        self.number_type = helper.np_dtype_to_tensor_dtype(self._dtype(plan, numbers, dtype))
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

    def _dtype(self, plan: Plan, columns: list[ColumnTable], asked: Any) -> np.dtype[Any]:
        """A matrix is float32, as from skl2onnx, unless rounding could move a value to another bin."""
        categorical = [column for column in columns if isinstance(column.binning, tuple)]
        inexact = [
            column
            for column in categorical
            if list(column.binning) != np.array(column.binning, np.float32).tolist()
        ]
        if asked is None:
            is_safe = self._is_matrix and len(categorical) == len(columns) and not inexact
            return np.dtype(np.float32 if is_safe else np.float64)
        if not any(asked in (kind, kind.__name__) for kind in (np.float32, np.float64)):
            raise TallyBayesError(f"dtype must be 'float32' or 'float64', not {quoted(asked)}.")
        if inexact and np.dtype(asked) == np.float32:
            raise TallyBayesError(
                f"The column {plan.flat_names[inexact[0].position]!r} has categories that float32 cannot "
                "hold exactly. Export with float64."
            )
        return np.dtype(np.float32 if np.dtype(asked) == np.float32 else np.float64)

    def numbers(self, positions: Sequence[int]) -> Tensor:
        graph = self.graph
        if not self._is_matrix:
            return graph.doubles(graph.side_by_side([self._names[position] for position in positions]))
        is_whole = list(positions) == list(range(self._width))
        return graph.doubles(MATRIX if is_whole else graph.columns(MATRIX, positions))

    def text(self, position: int) -> Tensor:
        return self._names[position]

    def row_count(self) -> Tensor:
        return self.graph("Shape", self.declared[0].name, end=1)


def _free_name(name: str, plan: Plan) -> str:
    """An input cannot be nameless or share a name with an output."""
    if name in ("", *OUTPUTS):
        while name in plan.flat_names:
            name += "_"
    return name
