"""The model file: a signature, a version, a SHA-256 checksum, a line of JSON, then arrays in .npy format.

It holds data only. The JSON marks what JSON lacks with one-key objects, such as {"array": 3}.
"""

import datetime
import hashlib
import io
import json
import os
import struct
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tallybayes.arrays import Array
from tallybayes.atomic import atomic_write
from tallybayes.core.decision import by_label
from tallybayes.core.model import Model
from tallybayes.core.plan import Group, Plan
from tallybayes.core.settings import Settings
from tallybayes.core.tally import Tally
from tallybayes.errors import ModelFileError, TallyBayesError
from tallybayes.families import STORED_FAMILIES, Family
from tallybayes.families.base import Smoothing
from tallybayes.kernels.jit import state_lock
from tallybayes.tables.values import quoted

VERSION = 1

_SIGNATURE = b"\x89TALLY\r\n"
_HEAD = struct.Struct("<8sI32s")
_TIMES: dict[str, Any] = {"datetime": datetime.datetime, "date": datetime.date, "time": datetime.time}
_JSON_SCALARS = {str, int, float, bool, type(None)}


class Saved(NamedTuple):
    """A model, and the estimator class and parameters that it is loaded as."""

    model: Model
    estimator: str
    parameters: dict[str, Any]


def save(saved: Saved, path: str | os.PathLike[str]) -> None:
    arrays: list[Array] = []
    body = io.BytesIO()
    with state_lock:
        document = {name: _encode(value, arrays) for name, value in _contents(saved).items()}
        body.write(json.dumps({**document, "arrays": len(arrays)}).encode() + b"\n")
        for array in arrays:
            np.save(body, np.ascontiguousarray(array), allow_pickle=False)
    with atomic_write(path) as stream:
        stream.write(_HEAD.pack(_SIGNATURE, VERSION, hashlib.sha256(body.getbuffer()).digest()))
        stream.write(body.getbuffer())


def load(path: str | os.PathLike[str]) -> Saved:
    with Path(path).open("rb") as stream:
        head = stream.read(_HEAD.size)
        if not head.startswith(_SIGNATURE):
            raise ModelFileError(f"{path} is not a tallybayes model file. One is made by fit or save.")
        content = stream.read()
    damaged = ModelFileError(
        f"{path} is damaged or cut short. Restore it from a copy, or fit the model again."
    )
    if len(head) < _HEAD.size:
        raise damaged
    _, version, checksum = _HEAD.unpack(head)
    if version > VERSION:
        raise ModelFileError(
            f"{path} has format version {version}, "
            f"newer than the {VERSION} that this release reads. Upgrade tallybayes."
        )
    if version < 1 or hashlib.sha256(content).digest() != checksum:
        raise damaged
    try:
        body = io.BytesIO(content)
        document = json.loads(body.readline())
        arrays = [np.load(body, allow_pickle=False) for _ in range(document.pop("arrays"))]
        return _restore({name: _decode(value, arrays) for name, value in document.items()})
    except ModelFileError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError, EOFError) as error:
        raise damaged from error


def _contents(saved: Saved) -> dict[str, Any]:
    model, plan, tally = saved.model, saved.model.plan, saved.model.tally
    return {
        "estimator": saved.estimator,
        "parameters": saved.parameters,
        "target": model.target,
        "weight_column": model.weight_column,
        "columns": plan.columns,
        "kinds": plan.kinds,
        "left_out": plan.left_out,
        "bias": plan.bias,
        "unit": plan.unit,
        "groups": [tuple(group) for group in plan.groups],
        "settings": {**vars(model.settings), "smoothing": vars(model.settings.smoothing)},
        "classes": tally.classes,
        "label_dtype": model.label_dtype,
        "closed": model.closed,
        "absent_classes": model.absent_classes,
        "class_weights": tally.class_weights,
        "stats": [tally.stats[group].state() if group in tally.stats else None for group in plan.groups],
    }


def _restore(contents: dict[str, Any]) -> Saved:
    groups = tuple(Group(*group) for group in contents["groups"])
    plan = Plan(
        contents["columns"],
        groups,
        contents["kinds"],
        contents["left_out"],
        contents["bias"],
        contents["unit"],
    )
    settings = Settings(
        **{**contents["settings"], "smoothing": Smoothing(**contents["settings"]["smoothing"])}
    )
    stats = {
        group: group.family.stats_type.from_state(state)
        for group, state in zip(groups, contents["stats"], strict=True)
        if state is not None
    }
    # Kernels trust the sizes that they are given, and a checksum does not show who wrote the file.
    for group, part in stats.items():
        if not group.family.fits(part, len(contents["classes"]), len(group.positions)):
            raise ValueError("statistics of the wrong size")
    tally = Tally(contents["classes"], contents["class_weights"].reshape(len(contents["classes"])), stats)
    extras = {
        name: contents[name]
        for name in ("target", "weight_column", "label_dtype", "closed", "absent_classes")
    }
    return Saved(Model(plan, settings, tally, **extras), contents["estimator"], contents["parameters"])


def _encode(value: Any, arrays: list[Array]) -> Any:
    if type(value) in _JSON_SCALARS:
        return value
    value = by_label(value)
    if isinstance(value, list):
        return value if set(map(type, value)) <= _JSON_SCALARS else [_encode(item, arrays) for item in value]
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        arrays.append(value)
        return {"array": len(arrays) - 1}
    if isinstance(value, np.generic | np.ndarray):
        return _encode(value.tolist(), arrays)
    if isinstance(value, Mapping):
        return {"dict": [[_encode(key, arrays), _encode(item, arrays)] for key, item in value.items()]}
    if isinstance(value, tuple | frozenset):
        return {"tuple": _encode(list(value), arrays)}
    if isinstance(value, range):
        return {"range": [value.start, value.stop]}
    if isinstance(value, Family):
        return {"family": [value.name, _encode(value.options(), arrays)]}
    if isinstance(value, np.random.RandomState | np.random.Generator):
        return None  # what was drawn from it is in the plan
    if isinstance(value, bytes):
        return {"bytes": value.hex()}
    for tag, kind in _TIMES.items():
        if isinstance(value, kind):
            return {tag: value.isoformat()}
    if isinstance(value, str | int):  # a subclass, such as an enumeration
        return value
    raise TallyBayesError(
        f"A model file holds data only, and cannot hold {quoted(value)}. Use text, "
        "numbers, booleans or dates."
    )


def _decode(value: Any, arrays: list[Array]) -> Any:
    if isinstance(value, list):
        return value if set(map(type, value)) <= _JSON_SCALARS else [_decode(item, arrays) for item in value]
    if not isinstance(value, dict):
        return value
    ((tag, content),) = value.items()
    content = _decode(content, arrays)
    match tag:
        case "array":
            return arrays[content]
        case "dict":
            return dict(content)
        case "tuple":
            return tuple(content)
        case "range":
            return range(*content)
        case "family" if content[0] not in STORED_FAMILIES:
            raise ModelFileError(
                f"This release lacks the model's family {quoted(content[0])}. Upgrade tallybayes."
            )
        case "family":
            return STORED_FAMILIES[content[0]](**content[1])
        case "bytes":
            return bytes.fromhex(content)
    return _TIMES[tag].fromisoformat(content)
