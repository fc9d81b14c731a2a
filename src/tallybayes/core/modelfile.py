"""The model file: a signature, a version, a SHA-256 checksum, a line of JSON, then arrays in .npy format.

It holds data only. The JSON marks what JSON lacks with one-key objects, such as {"array": 3}.
"""

import datetime
import hashlib
import io
import json
import math
import os
import struct
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tokenize import TokenError
from typing import Any, NamedTuple

import numpy as np

from tallybayes import checks
from tallybayes.arrays import Array
from tallybayes.atomic import atomic_write
from tallybayes.core import upgrade
from tallybayes.core.decision import by_label
from tallybayes.core.model import Model
from tallybayes.core.plan import Group, Plan, TuningRecord
from tallybayes.core.settings import Settings
from tallybayes.core.tally import Tally
from tallybayes.core.upgrade import Contents, StoredFamily
from tallybayes.core.validation import check_model
from tallybayes.core.waiting import WaitingCells
from tallybayes.errors import ModelFileError, TallyBayesError
from tallybayes.families import FAMILIES, Family
from tallybayes.families.base import Smoothing
from tallybayes.families.presence import Presence
from tallybayes.kernels.jit import state_lock
from tallybayes.kernels.threads import for_each
from tallybayes.limits import MAX_MODEL_CELLS
from tallybayes.naming import MODEL_SIGNATURE
from tallybayes.scorecard.family import Scorecard
from tallybayes.scorecard.format1 import CountedTables
from tallybayes.scorecard.text import TunedText
from tallybayes.tables.values import quoted

VERSION = len(upgrade.STEPS) + 1
# Users cannot ask for the rest; tuning makes them.
STORED_FAMILIES = FAMILIES | {
    family.name: family for family in (Scorecard, CountedTables, TunedText, Presence)
}

_SIGNATURE = MODEL_SIGNATURE + b"\r\n"
_HEAD = struct.Struct("<8sI32s")
_TIMES: dict[str, Any] = {"datetime": datetime.datetime, "date": datetime.date, "time": datetime.time}
_LONGEST_LISTED_RANGE = _LARGE_FILE = 2**20
_JSON_SCALARS = {str, int, float, bool, type(None)}
# What reading contents of the wrong form may raise. NumPy parses an array's header as Python.
_MALFORMED = (
    *(ValueError, TypeError, LookupError, AttributeError, ArithmeticError),
    *(RecursionError, SyntaxError, TokenError),
)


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
    if len(head) < _HEAD.size:
        raise damaged(path)
    _, version, checksum = _HEAD.unpack(head)
    if version > VERSION:
        raise ModelFileError(
            f"{path} has format version {version}, "
            f"newer than the {VERSION} that this release reads. Upgrade tallybayes."
        )

    def verify() -> None:
        checks.that(version >= 1 and hashlib.sha256(content).digest() == checksum, "the right checksum")

    def restore() -> Saved:
        contents = _read(content)
        for step in upgrade.STEPS[version - 1 :]:
            step(contents)
        saved = _restore(contents)
        check_model(saved.model)
        return saved

    # Restoring trusts nothing, so a large file's checksum is worked out meanwhile.
    with refusing_malformed(path):
        _, saved = for_each(lambda at: (verify, restore)[at](), 2, None if len(content) > _LARGE_FILE else 1)
    assert saved is not None
    return saved


def damaged(path: str | os.PathLike[str]) -> ModelFileError:
    return ModelFileError(f"{path} is damaged or cut short. Restore it from a copy, or fit the model again.")


@contextmanager
def refusing_malformed(path: str | os.PathLike[str]) -> Iterator[None]:
    """Report the failure of a check, or of reading, as damage to the file."""
    try:
        yield
    except ModelFileError:
        raise
    except _MALFORMED as error:
        raise damaged(path) from error


def _read(content: bytes) -> Contents:
    body = io.BytesIO(content)
    document = json.loads(body.readline())
    arrays = {number: _read_array(body, content) for number in range(document.pop("arrays"))}
    contents = {name: _decode(value, arrays) for name, value in document.items()}
    contents["columns"] = _as_range(contents["columns"])
    contents["groups"] = [(family, _as_range(positions)) for family, positions in contents["groups"]]
    return contents


def _as_range(columns: Any) -> Any:
    if not isinstance(columns, list):
        return columns
    start, stop = columns
    checks.number(stop - start, high=MAX_MODEL_CELLS)
    return range(start, stop)


def _read_array(body: io.BytesIO, content: bytes) -> Array:
    """Like `np.load`, which would allocate whatever the header claims."""
    checks.that(np.lib.format.read_magic(body) == (1, 0), "the first version of .npy")
    shape, is_fortran, dtype = np.lib.format.read_array_header_1_0(body)
    checks.that(dtype.kind in "biuf" and dtype.isnative and not is_fortran, "numbers in C order")
    checks.number(math.prod(length or 1 for length in shape), 1, 2**40)
    array = np.frombuffer(content, dtype, math.prod(shape), body.tell())
    body.seek(array.nbytes, os.SEEK_CUR)
    return array.reshape(shape).copy()


def _contents(saved: Saved) -> Contents:
    model, plan, tally = saved.model, saved.model.plan, saved.model.tally
    return {
        "estimator": saved.estimator,
        "parameters": saved.parameters,
        "target": model.target,
        "weight_column": model.weight_column,
        "decimal_commas": model.decimal_commas,
        "date_order": model.date_order,
        "columns": plan.columns,
        "kinds": plan.kinds,
        "left_out": plan.left_out,
        "bias": plan.bias,
        "unit": plan.unit,
        "tuning": plan.tuning,
        "absent_keys": plan.absent_keys,
        "numbers": plan.numbers,
        "waiting": {at: vars(model.waiting.get(at, WaitingCells())) for at in sorted(plan.doubted)},
        "groups": [tuple(group) for group in plan.groups],
        "settings": {**vars(model.settings), "smoothing": vars(model.settings.smoothing)},
        "classes": tally.classes,
        "label_dtype": model.label_dtype,
        "closed": model.closed,
        "absent_classes": model.absent_classes,
        "class_weights": tally.class_weights,
        "stats": [tally.stats[group].state() if group in tally.stats else None for group in plan.groups],
    }


def _restore(contents: Contents) -> Saved:
    groups = tuple(Group(_built(family), positions) for family, positions in contents["groups"])
    plan = Plan(
        contents["columns"],
        groups,
        contents["kinds"],
        contents["left_out"],
        contents["bias"],
        contents["unit"],
        None if contents["tuning"] is None else TuningRecord(*contents["tuning"]),
        doubted=frozenset(contents["waiting"].keys()),
        numbers=_built(contents["numbers"]),
        absent_keys=contents["absent_keys"],
    )
    settings = Settings(
        **{**contents["settings"], "smoothing": Smoothing(**contents["settings"]["smoothing"])}
    )
    stats = {
        group: group.family.stats_type.from_state(state)
        for group, state in zip(groups, contents["stats"], strict=True)
        if state is not None
    }
    tally = Tally(contents["classes"], contents["class_weights"], stats)
    of_files = "weight_column", "decimal_commas", "date_order"
    extras = {
        name: contents[name] for name in ("target", *of_files, "label_dtype", "closed", "absent_classes")
    }
    checks.each([contents["estimator"], *contents["parameters"].keys()], str)
    parameters = _built(contents["parameters"])
    waiting = {position: WaitingCells(**cells) for position, cells in contents["waiting"].items()}
    return Saved(Model(plan, settings, tally, **extras, waiting=waiting), contents["estimator"], parameters)


def _built(value: Any) -> Any:
    """The value with real families, in it or in its dicts, for the stored ones."""
    if isinstance(value, dict):
        return {key: _built(item) for key, item in value.items()}
    if not isinstance(value, StoredFamily):
        return value
    if value.name not in STORED_FAMILIES:
        raise ModelFileError(
            f"This release lacks the model's family {quoted(value.name)}. Upgrade tallybayes."
        )
    return STORED_FAMILIES[value.name](**_built(value.options))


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


def _decode(value: Any, arrays: dict[int, Array]) -> Any:
    if isinstance(value, list):
        return value if set(map(type, value)) <= _JSON_SCALARS else [_decode(item, arrays) for item in value]
    if not isinstance(value, dict):
        return value
    ((tag, content),) = value.items()
    content = _decode(content, arrays)
    match tag:
        case "array":
            return arrays.pop(content)  # counts are added to in place, so no two may share an array
        case "dict":
            return dict(content)
        case "tuple":
            return tuple(content)
        case "range":
            start, stop = content
            # Only columns may be a long range. As its two ends, it cannot be listed and use up memory.
            return range(start, stop) if stop - start <= _LONGEST_LISTED_RANGE else [start, stop]
        case "family":
            return StoredFamily(*content)
        case "bytes":
            return bytes.fromhex(content)
    return _TIMES[tag].fromisoformat(content)
