"""Interpreted and compiled, a kernel takes the same arguments and gives the same bits."""

import importlib
import pkgutil
from collections import Counter

import numpy as np
import polars as pl
import pytest
from scipy import sparse

import tallybayes as tb
from tallybayes.files.formats.delimited import scan
from tallybayes.kernels import jit
from tallybayes.kernels.counting import add_codes
from tallybayes.shapes import Quadratic

_CALLS_COMPARED = 6


def use_every_kernel():
    random = np.random.default_rng(0)
    y, weights = random.integers(0, 3, 90), random.integers(0, 4, 90) / 3
    counts = random.poisson(1, (90, 11)).astype(float)
    gappy = np.where(random.random(counts.shape) < 0.1, np.nan, counts)
    notes = [f"the parcel {row % 7} was ﬁne 好吃 é {'late ' * label}" for row, label in enumerate(y)]
    table = pl.DataFrame({f"x{at}": random.lognormal(y, 2) for at in range(9)}).with_columns(
        small=pl.Series(y + random.integers(0, 2, 90)).cast(pl.Int8),
        word=pl.Series([f"a word of some length {value}" for value in y + random.integers(0, 3, 90)]),
        note=pl.Series(notes),
    )
    cases = [
        (tb.GaussianNB(), np.asfortranarray(gappy, np.float32), y),
        (tb.CategoricalNB(), gappy, y),
        (tb.NaiveBayes("kernel"), random.normal(size=(37_000, 1)), np.arange(37_000) % 2),
        (tb.BernoulliNB(), gappy, np.arange(90) % 14),
        (tb.MultinomialNB(), sparse.csr_array(gappy), y),
        (tb.NaiveBayes({"note": tb.Text(stop_words=["the", "好吃"]), "x0": "binned"}), table, y),
        (
            tb.NaiveBayes("date"),
            {"day": [None, *(f"{1900 + row}/{1 + y[row]}/5" for row in range(1, 90))]},
            y,
        ),
        (tb.NaiveBayes(tb.Text(analyzer="char")), notes[:9], y[:9]),
        (tb.NaiveBayes(), notes, np.arange(90) % 6),
        (tb.TunedNaiveBayes({"note": "text"}, trees=True), table, y),
    ]
    for block in (b"007,a\n", b"1, a\n", b'1,""\n', b"1,a b\n"):
        scan.flaws(block, ord(","))
    tb.cross_validate(tb.NaiveBayes(), gappy, y, 3)
    for model, X, labels in cases:
        model.fit(X, labels, np.resize(weights, len(labels))).partial_fit(X, labels)
        for method in (model.predict, model.predict_log_proba, model.predict_joint_log_proba):
            method(X)
        model.explain(X, loss={0: {1: 3}}).top(2)


def test_every_kernel_gives_the_same_bits_in_both_modes(monkeypatch):
    for module in pkgutil.walk_packages(tb.__path__, "tallybayes."):
        if not module.name.startswith(("tallybayes.__main__", "tallybayes.spark")):
            importlib.import_module(module.name)
    kernels = [kernel for kernel in jit.KERNELS.values() if not kernel.is_relaxed]
    compared = Counter()

    def in_both_modes(kernel, compiled):
        def run(*arguments):
            shapes = kernel.source.__name__, *(np.shape(argument) for argument in arguments)
            compared[shapes] += 1
            if compared[shapes] > _CALLS_COMPARED:
                return compiled(*arguments)
            copies = [value.copy() if isinstance(value, np.ndarray) else value for value in arguments]
            expected, result = kernel.interpret(*copies), compiled(*arguments)
            assert result == expected, shapes
            for name, copy, argument in zip(kernel.contracts, copies, arguments, strict=True):
                # The payload of a NaN means nothing.
                assert np.array_equal(copy, argument, equal_nan=True), (name, shapes)
            return result

        return run

    for kernel in kernels:
        assert kernel.gets_code(np.inf)
        monkeypatch.setattr(kernel, "run", in_both_modes(kernel, kernel.run))
    use_every_kernel()
    assert {kernel.source.__name__ for kernel in kernels} == {name for name, *_ in compared}


@pytest.mark.parametrize("mode", ["interpret", "run"])
@pytest.mark.parametrize(
    ("at", "spoil"),
    [
        (0, np.asfortranarray),
        (0, lambda codes: codes.astype(np.int64)),
        (0, np.ravel),
        (2, lambda weights: np.repeat(weights, 2)[::2]),
        (2, lambda weights: weights.astype(">f8")),
        (3, lambda counts: np.frombuffer(counts.tobytes()).reshape(counts.shape)),
    ],
)
def test_arguments_that_break_the_contract_are_refused(mode, at, spoil):
    kernel = jit.KERNELS[add_codes]
    kernel.gets_code(np.inf)
    arguments = [np.ones((3, 2), np.int32), np.zeros(3, np.int32), np.ones(3), np.zeros((2, 2))]
    getattr(kernel, mode)(*arguments)
    assert arguments[3].tolist() == [[0, 0], [6, 0]]
    arguments[at] = spoil(arguments[at])
    with pytest.raises(TypeError):
        getattr(kernel, mode)(*arguments)


def test_fortran_ordered_block_is_refused():
    jit.always_compile()
    shape = Quadratic(np.zeros((3, 2)), np.ones((3, 2)), np.zeros((3, 2)))
    with pytest.raises(TypeError):
        shape.add(np.asfortranarray(np.arange(12.0).reshape(4, 3)), np.zeros((4, 4)))
