"""When whole processes load and compile kernels."""

import os
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from processes import run_python

import tallybayes as tb

COUNT_COMPILES = """
        import sys, numpy as np, tallybayes as tb
        from tallybayes.cli import main
        from tallybayes.kernels import jit
        compiles = []
        jit.on_compile = lambda: compiles.append(1)
"""


def write_mixed(path, n_rows):
    random = np.random.default_rng(0)
    y = random.integers(0, 3, n_rows)
    columns = {f"number {at}": random.normal(y).round(4) for at in range(8)}
    columns |= {f"word {at}": [f"w{value}" for value in random.integers(0, 9, n_rows) + y] for at in range(8)}
    pl.DataFrame(columns | {"label": y}).write_csv(path)


def test_only_the_first_prediction_compiles(tmp_path):
    random = np.random.default_rng(0)
    rows = [{"size": at / 7, "city": f"c{at % 5}", "note": f"it came {at} days late"} for at in range(40)]
    tb.NaiveBayes({"note": "text"}).fit(rows, np.arange(40) % 2).save(tmp_path / "mixed")
    tb.MultinomialNB().fit(random.poisson(1, (500, 2000)), np.arange(500)).save(tmp_path / "wide")
    code = f"""{COUNT_COMPILES}
        mixed, wide = tb.load(r"{tmp_path / "mixed"}"), tb.load(r"{tmp_path / "wide"}")
        row = dict(size=1.0, city="c1", note="late")
        odd = [dict(row, note="\\ufb01ne e\\u0301"), dict(row, city="new", size=None), dict(row, note=None)]
        odd += [dict(row, size=1e300), dict(row, size="")]
        for predict, first, *later in [
            (mixed.predict_one, row, *odd),
            (wide.predict_one, np.ones(2000), np.arange(2000)),
            (mixed.predict_proba, [row], odd, odd * 30),
        ]:
            predict(first)
            assert compiles or later[-1] == odd * 30
            compiles.clear()
            for case in later * 20:
                predict(case)
            assert not compiles
    """
    run_python(code, NUMBA_CACHE_DIR=tmp_path / "cache")


@pytest.mark.parametrize("n_rows", [17, 5000])
def test_small_command_needs_no_compiler_and_gives_the_same_bits(tmp_path, n_rows):
    write_mixed(tmp_path / "rows.csv", n_rows)
    code = f"""{COUNT_COMPILES}
        import os
        os.chdir(r"{tmp_path}")
        assert not main(["fit", "rows.csv", "-o", "interpreted"])
        assert not {{"numba", "sklearn", "scipy", "pandas"}} & set(sys.modules)
        jit.always_compile()
        assert not main(["fit", "rows.csv", "-o", "compiled"])
        table = tb.read_table("rows.csv")
        first, second = (tb.load(name).predict_proba(table) for name in ("interpreted", "compiled"))
        print((first == second).all())
    """
    assert run_python(code) == "True"


def test_cached_kernels_load_without_the_rest_of_numba(tmp_path):
    rows = [f"{row % 7},w{row % 5},the parcel came {row} days late,{row % 2}\n" for row in range(30_000)]
    (tmp_path / "rows.csv").write_text("".join(["size,word,remark,label\n", *rows]))
    code = f"""{COUNT_COMPILES}
        import os
        os.chdir(r"{tmp_path}")
        assert not main(["fit", "rows.csv", "-o", "model"])
        assert not main(["predict", "model", "rows.csv", "-o", "out.csv"])
        print("numba" in sys.modules, "numba.np.linalg" in sys.modules, len(compiles))
    """
    run_python(code)
    assert run_python(code) == "True False 0"


def test_damaged_cache_file_is_a_miss(tmp_path):
    code = f"""{COUNT_COMPILES}
        from tallybayes.kernels.hashing import translate
        from tallybayes.kernels.ranking import pick_strongest
        from tallybayes.kernels.scoring import fill_rows
        jit.always_compile()
        numbers, scores = np.array([1, 0], np.int32), np.zeros((2, 4))
        translate(numbers, np.array([5, 7], np.int32))
        fill_rows(np.ones((1, 4)), scores)
        pick_strongest(np.array([0, 2]), np.array([1.0, 2.0]), 0.0, chosen := np.full((1, 1), -1))
        print(numbers.tolist(), scores.sum(), chosen.item(), len(compiles))
    """
    assert run_python(code, NUMBA_CACHE_DIR=tmp_path) == "[7, 5] 8.0 1 3"
    next(tmp_path.rglob("*translate*.nbi")).write_bytes(b"")
    next(tmp_path.rglob("*pick_strongest*.nbc")).write_bytes(b"\x80")
    machine_code = next(tmp_path.rglob("*fill_rows*.nbc"))
    content = machine_code.read_bytes()
    machine_code.write_bytes(content[:500] + bytes(200) + content[700:])
    assert run_python(code, NUMBA_CACHE_DIR=tmp_path) == "[7, 5] 8.0 1 3"
    assert run_python(code, NUMBA_CACHE_DIR=tmp_path) == "[7, 5] 8.0 1 0"


def test_numba_disabled(examples):
    code = f"""
        import tallybayes as tb
        table = tb.read_table(r"{examples / "watermelon.csv"}")
        for model in (tb.NaiveBayes(), tb.TunedNaiveBayes()):
            model.fit(table, table["好瓜"])
            print({{model.predict_one(table.row(0, named=True)) for _ in range(20)}} == {{"是"}})
    """
    assert run_python(code, NUMBA_DISABLE_JIT=1).split() == ["True", "True"]


@pytest.mark.skipif(not hasattr(os, "openpty"), reason="this platform has no pseudo-terminals")
def test_command_on_a_terminal_says_once_that_it_compiles(tmp_path):
    (tmp_path / "rows.csv").write_text("size,label\n" + "1.5,a\n2.5,b\n" * 300_000)
    command = [sys.executable, "-m", "tallybayes", "fit", tmp_path / "rows.csv", "-o", tmp_path / "model"]
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    for times in (1, 0):
        screen, terminal = os.openpty()
        subprocess.run(command, stderr=terminal, env=environment, check=True, timeout=100)
        assert os.read(screen, 2**16).count(b"Compiling") == times
        os.close(screen)
        os.close(terminal)
