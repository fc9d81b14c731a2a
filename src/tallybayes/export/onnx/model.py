"""From the parts' terms to a whole ONNX model, with a label and probabilities for each row."""

import json
from functools import partial, reduce
from typing import Any

import numpy as np
from onnx import ModelProto, checker, helper

from tallybayes import __version__
from tallybayes.arrays import Array, Floats
from tallybayes.core.scorer import Scorer
from tallybayes.errors import TallyBayesError
from tallybayes.export.onnx.graph import ML_DOMAIN, Graph, Tensor
from tallybayes.export.onnx.inputs import LABEL, PROBABILITIES, ROWS, Inputs
from tallybayes.export.onnx.terms import Terms
from tallybayes.export.parts import parts_of

# Old enough for any runtime in use.
_OPSETS = {"": 15, ML_DOMAIN: 2}
_REFUSAL = "tallybayes: an input is infinite, or is outside the range of its family (a negative count)"


def build(scorer: Scorer, loss: Floats | None, dtype: Any) -> ModelProto:
    parts = parts_of(scorer, "ONNX")
    inputs, labels = Inputs(scorer.counted_plan, parts, dtype), _typed(scorer.classes.present)
    op = inputs.graph
    terms = Terms(op, inputs.numbers, inputs.text)
    prior = op("Expand", scorer.log_prior[None], op("Concat", inputs.row_count(), [1], axis=0))
    scores = reduce(partial(op, "Add"), (term for part in parts for term in terms.of(part)), prior)
    if terms.faults:
        scores = op("Add", scores, _zeros_or_error(op, terms.faults))
    posterior = op("Softmax", scores, axis=1)
    op("Cast", posterior, to=inputs.number_type, output=PROBABILITIES)
    # Both take the first of those that tie.
    if loss is None:
        choices = op("ArgMax", scores, axis=1, keepdims=0)
    else:
        choices = op("ArgMin", op("MatMul", posterior, loss), axis=1, keepdims=0)
    op("Gather", labels, choices, output=LABEL)

    if sum(len(constant.raw_data) for constant in op.constants) > 0.95 * checker.MAXIMUM_PROTOBUF:
        raise TallyBayesError("An ONNX file holds at most 2 GB. Use fewer columns, categories or classes.")
    outputs = [
        helper.make_tensor_value_info(LABEL, helper.np_dtype_to_tensor_dtype(labels.dtype), [ROWS]),
        helper.make_tensor_value_info(PROBABILITIES, inputs.number_type, [ROWS, len(labels)]),
    ]
    domains = {node.domain for node in op.nodes}
    model = helper.make_model_gen_version(
        helper.make_graph(op.nodes, "tallybayes", inputs.declared, outputs, op.constants),
        opset_imports=[helper.make_opsetid(domain, _OPSETS[domain]) for domain in sorted(domains)],
        producer_name="tallybayes",
        producer_version=__version__,
    )
    helper.set_model_props(model, {"classes": json.dumps(labels.tolist(), ensure_ascii=False)})
    return model


def _zeros_or_error(op: Graph, faults: list[Tensor]) -> Tensor:
    """ONNX has no way to raise an error but an index out of range. Runtimes print the node's name."""
    return op("Gather", [0.0], op.integers(reduce(partial(op, "Add"), faults)), name=_REFUSAL)


def _typed(classes: list[Any]) -> Array:
    labels = np.array(classes)
    if labels.dtype.kind in "bif":
        return labels
    return np.array([label.decode() if isinstance(label, bytes) else str(label) for label in classes], object)
