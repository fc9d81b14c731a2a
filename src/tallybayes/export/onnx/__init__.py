"""A model as an ONNX graph."""

import importlib.util
from typing import Any

from tallybayes.arrays import Floats
from tallybayes.core.scorer import Scorer
from tallybayes.errors import TallyBayesError


def to_onnx(scorer: Scorer, loss: Floats | None, dtype: Any = None) -> bytes:
    if importlib.util.find_spec("onnx") is None:
        raise TallyBayesError('ONNX needs an extra. In the tallybayes folder, run: pip install ".[onnx]"')
    from tallybayes.export.onnx.model import build

    try:
        return bytes(build(scorer, loss, dtype).SerializeToString())
    except UnicodeError as error:
        raise TallyBayesError(
            f"A name, category or class is not Unicode, which ONNX needs ({error}). Clean it and fit again."
        ) from None
