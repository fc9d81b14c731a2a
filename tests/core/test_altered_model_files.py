"""Model files whose contents were changed and whose checksum was then mended."""

import hashlib
import io
import json
import random
import re
from pathlib import Path

import numpy as np
import pytest

import tallybayes as tb
from tallybayes.families import FAMILIES

pytestmark = pytest.mark.filterwarnings("ignore::tallybayes.DataWarning")

MODELS = Path(__file__).parents[1] / "models"
ROUNDS = 40
ODD_VALUES = [None, True, -1, 0, 1, 3, 2**40, 10**400, 0.5, -2.5, 1e308, float("nan"), float("inf")]
ODD_VALUES += ["", "text", [], [0], {"tuple": []}, {"dict": []}, {"array": 0}, {"range": [0, 2**40]}]


class Unpacked:
    """A model file's JSON `document` and its `arrays`; bytes among those are written as they are."""

    def __init__(self, content):
        self.head, body = content[:12], io.BytesIO(content[44:])
        self.document = json.loads(body.readline())
        self.arrays = [np.load(body) for _ in range(self.document["arrays"])]

    def write(self, path):
        body = io.BytesIO()
        body.write(json.dumps(self.document).encode() + b"\n")
        for array in self.arrays:
            body.write(array) if isinstance(array, bytes) else np.save(body, array)
        path.write_bytes(self.head + hashlib.sha256(body.getvalue()).digest() + body.getvalue())
        return path

    def entry(self, name):
        """The first [name, value] of any dict."""
        return next(
            holder[key]
            for holder, key in places(self.document)
            if isinstance(holder[key], list) and holder[key][:1] == [name] and len(holder[key]) == 2
        )

    def change_array(self, name, change):
        """Of a tuple of arrays, the first."""
        stored = self.document.get(name) or self.entry(name)[1]
        number = stored.get("tuple", [stored])[0]["array"]
        self.arrays[number] = change(self.arrays[number])


def places(holder):
    for key in holder if isinstance(holder, dict) else range(len(holder)):
        yield holder, key
        if isinstance(holder[key], dict | list):
            yield from places(holder[key])


def setting(index, value, dtype=None):
    def change(array):
        array = array.astype(dtype or array.dtype)
        array[index] = value
        return array

    return change


def vast_header(_):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": "<f8", "fortran_order": False, "shape": (2**36,)})
    return header.getvalue()


def in_array(name, change):
    return lambda file: file.change_array(name, change)


def in_entry(name, value):
    return lambda file: file.entry(name).__setitem__(1, value)


FAULTS = {
    "a negative parent": ("tuned", in_array("trees", setting((3, 4), -30000, np.int32))),
    "its own parent": ("tuned", in_array("trees", setting((3, 4), 3))),
    "a child above its parent": ("tuned", in_array("trees", setting((1, 3), 0))),
    "word ends out of range": ("plain", in_array("ends", setting(2, 2**63, np.uint64))),
    "a word twice": ("plain", in_array("keys", setting(slice(2), 1))),
    "spellings that are not UTF-8": ("plain", in_array("spellings", setting(0, 255))),
    "NaN class weights": ("plain", in_array("class_weights", setting(0, np.nan))),
    "a negative count": ("plain", in_array("totals", setting((0, 0), -5))),
    "Fortran order": ("plain", in_array("planes", np.asfortranarray)),
    "a vast header": ("plain", in_array("class_weights", vast_header)),
    "null statistics": ("plain", lambda file: file.document["stats"].__setitem__(0, None)),
    "unsorted classes": ("plain", lambda file: file.document["classes"].reverse()),
    "a category twice": ("plain", lambda file: (values := file.entry("values")[1]).__setitem__(0, values[1])),
    "an unknown parameter": ("plain", lambda file: file.entry("ddof").__setitem__(0, "colour")),
    "a negative parameter": ("plain", in_entry("alpha", -1)),
    "a negative setting": ("plain", in_entry("prior_alpha", -1)),
    "a position past the end": (
        "plain",
        lambda file: file.document["groups"][0]["tuple"].__setitem__(1, {"range": [99, 100]}),
    ),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_known_faults_are_refused(fault, tmp_path):
    name, change = FAULTS[fault]
    file = Unpacked((MODELS / f"v1-{name}.tally").read_bytes())
    tb.load(file.write(tmp_path / "model"))
    change(file)
    with pytest.raises(tb.ModelFileError):
        tb.load(file.write(tmp_path / "model"))


def altered_array(array, draw):
    if array.size and draw.random() < 0.7:
        if array.dtype.kind == "f":
            odd = [np.nan, np.inf, -1, 0, 0.5, 1e-300, 1e30, -1e30, np.finfo(array.dtype).max]
        else:
            odd = [0, 1, 2, 31, array.max(), np.iinfo(array.dtype).min, np.iinfo(array.dtype).max]
        array.flat[draw.randrange(array.size)] = draw.choice([*odd, draw.choice(array.ravel())])
        return array
    with np.errstate(all="ignore"):
        retyped = array.astype(draw.choice(["f4", "f8", ">f8", "i1", "i4", "i8", "u8", "?"]))
    reshaped = [array[1:], array[:0], array[..., 1:], array[::-1], array.T, array[None], array.ravel()]
    return draw.choice([retyped, retyped, np.zeros_like(array), np.concatenate([array, array]), *reshaped])


def alter(file, draw):
    if draw.random() < 0.5:
        number = draw.randrange(len(file.arrays))
        file.arrays[number] = altered_array(file.arrays[number], draw)
        return
    # A part of the document first, or its long lists would take every draw.
    large = [
        part for part in ("groups", "stats", "settings", "parameters", "waiting") if part in file.document
    ]
    part = draw.choice([*file.document, *large * 3])
    inner = list(places(file.document[part])) if isinstance(file.document[part], dict | list) else []
    holder, key = draw.choice([(file.document, part), *inner])
    way = draw.random()
    if way < 0.1:
        del holder[key]
    elif way < 0.2 and isinstance(holder, list):
        holder.insert(key, holder[key])
    else:
        holder[key] = draw.choice(ODD_VALUES)


def family_case(family):
    rows = [{"a": row % 5, "b": row % 3 if row % 7 else None} for row in range(30)]
    if family == "date":
        rows = [{"a": f"2020-{1 + row % 12:02}-{1 + row % 28:02}"} for row in range(30)]
    return tb.NaiveBayes(family), rows


def numbers_of_each_kind():
    """Too many values to keep exactly, on a bell curve and off it; a few values; and many codes."""
    normal = np.random.default_rng(0).normal(size=(2, 600)).tolist()
    return [[bell, 2**tail, row % 4, row % 21] for row, (bell, tail) in enumerate(zip(*normal, strict=True))]


class FirstBatch(tb.NaiveBayes):
    def fit(self, X, y):
        return self.partial_fit(X, y)


WAITING = [
    {
        "size": row % 4,
        "code": f"K{row * 7919}",
        "serial": row,
        "day": f"0{1 + row % 9}/01/2020",
        "blank": None,
    }
    for row in range(30)
]
COUNTS = [[row % 5, row % 3] for row in range(30)]
CASES = {family: family_case(family) for family in FAMILIES} | {
    "coarse histograms": (tb.NaiveBayes(), numbers_of_each_kind()),
    "waiting cells": (FirstBatch(), WAITING),
    "waiting cells, binned": (FirstBatch(numbers=tb.Binned(3)), WAITING),
    "MultinomialNB": (tb.MultinomialNB(alpha=np.array([1.0, 2.0])), COUNTS),
    "CategoricalNB": (tb.CategoricalNB(min_categories=6), COUNTS),
    "GaussianNB": (tb.GaussianNB(var_smoothing=0.1, priors=[0.2, 0.3, 0.5]), COUNTS),
    "tuned text": (tb.TunedNaiveBayes("text"), [f"w{row % 3} w{row % 7} and more" for row in range(60)]),
    "TunedNaiveBayes": (
        tb.TunedNaiveBayes(max_pairs=8, trees=True),
        [[row % 5, row % 2 + row % 3] for row in range(90)],
    ),
}
FIXTURES = ["v1-plain", "v1-tuned", "v1-tuned-text", "v1-tuned-bag", "v1-left-out", "v1-text-stop-words"]


def saved_case(name, path):
    """A model file's bytes, and rows that it takes."""
    if name in FIXTURES:
        record = json.loads((MODELS / f"{name}.json").read_text(encoding="utf-8"))
        return (MODELS / f"{name}.tally").read_bytes(), record["rows"]
    model, rows = CASES[name]
    model.fit(rows, [row % 3 for row in range(len(rows))]).save(path)
    return path.read_bytes(), rows[:6]


def use(model, rows, path):
    for _ in range(2):
        np.testing.assert_allclose(model.predict_proba(rows).sum(axis=1), 1)
        assert str(model.explain(rows[:1])).encode()
        model.partial_fit(rows, model.predict(rows))
    model.save(path)
    tb.load(path)


# A file may still describe a sound model: an empty one, or one of other columns or classes.
ANOTHER_MODEL = "needs the column|features as input|is not a class|number of classes|priors lack|no rows"
ANOTHER_MODEL += "|far from a fresh fit"


@pytest.mark.parametrize("name", [*CASES, *FIXTURES])
def test_an_altered_file_works_or_is_refused(name, tmp_path):
    content, rows = saved_case(name, tmp_path / "model")
    n_refused = 0
    for seed in range(ROUNDS):
        file = Unpacked(content)
        alter(file, random.Random(f"{name} {seed}"))
        try:
            model = tb.load(file.write(tmp_path / "model"))
        except tb.ModelFileError:
            n_refused += 1
            continue
        print("seed", seed)
        try:
            use(model, rows, tmp_path / "model")
        except tb.TallyBayesError as error:
            assert re.search(ANOTHER_MODEL, str(error))  # noqa: PT017 (either outcome is right)
    assert 0 < n_refused < ROUNDS
