"""Writing an ONNX graph as if calling its operators."""

import itertools
from collections.abc import Collection
from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper

# The name of a value in the graph.
Tensor = str

ML_DOMAIN = "ai.onnx.ml"


class Graph:
    def __init__(self, reserved: Collection[str]) -> None:
        """`reserved` names are those of the inputs and outputs."""
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []
        self._names = (name for number in itertools.count(1) if (name := f"t{number}") not in reserved)

    def __call__(self, operator: str, *operands: Any, output: str = "", **attributes: Any) -> Tensor:
        """An operand that is no tensor's name is a constant."""
        inputs = [operand if isinstance(operand, str) else self.constant(operand) for operand in operands]
        output = output or next(self._names)
        self.nodes.append(helper.make_node(operator, inputs, [output], **attributes))
        return output

    def constant(self, value: Any) -> Tensor:
        """Whole numbers are int64 on every platform."""
        array = np.asarray(value)
        array = array.astype(np.int64) if array.dtype.kind in "iu" else array
        self.constants.append(numpy_helper.from_array(array, next(self._names)))
        return self.constants[-1].name

    def integers(self, tensor: Tensor) -> Tensor:
        return self("Cast", tensor, to=TensorProto.INT64)

    def doubles(self, tensor: Tensor) -> Tensor:
        return self("Cast", tensor, to=TensorProto.DOUBLE)

    def is_present(self, numbers: Tensor) -> Tensor:
        return self("Equal", numbers, numbers)

    def columns(self, matrix: Tensor, chosen: Any) -> Tensor:
        return self("Gather", matrix, chosen, axis=1)

    def side_by_side(self, matrices: list[Tensor]) -> Tensor:
        return self("Concat", *matrices, axis=1) if len(matrices) > 1 else matrices[0]
