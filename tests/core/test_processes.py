import os
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest
from processes import run_python

import tallybayes as tb
from tallybayes.kernels.threads import thread_count

RANDOM = np.random.default_rng(0)
X, Y = RANDOM.normal(size=(60_000, 20)), RANDOM.integers(0, 3, 60_000)


def test_predicting_from_several_threads():
    expected, model = tb.NaiveBayes().fit(X, Y).predict_proba(X), tb.NaiveBayes().fit(X, Y)
    with ThreadPoolExecutor(6) as pool:
        assert all((result == expected).all() for result in pool.map(model.predict_proba, [X] * 12))


def test_learning_from_several_threads_loses_nothing():
    model = tb.NaiveBayes()

    def learn(start):
        return model.partial_fit(X[start : start + 500], Y[start : start + 500]).predict_proba(X[:5])

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(learn, range(0, len(X), 500)))
    assert model.predict_proba(X[:50]) == pytest.approx(tb.NaiveBayes().fit(X, Y).predict_proba(X[:50]))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this platform cannot fork")
def test_after_a_fork():
    code = """
        import os, signal, numpy as np, polars as pl, tallybayes as tb
        n = np.arange(200_000)
        table = pl.DataFrame(dict(x=n % 97 * 0.5, word=(n % 7).astype(str), gappy=n % 5, flag=n % 3 == 0))
        gaps = pl.when(pl.col("x") > 9).then(pl.col("gappy", "flag"))
        table = table.with_columns(gaps, kind=pl.col("word").cast(pl.Categorical))
        table = pl.concat([table[:1000], table[1000:]], rechunk=False)
        model = tb.NaiveBayes().fit(table, n % 2)
        expected = model.predict_proba(table)
        wide = table[:99].select("word", "flag", **{f"c{at}": pl.col("x") + at for at in range(30)}).rechunk()
        shorts = wide, wide[:50].vstack(wide[50:]), wide.hstack([table["x"][950:1049]])
        if os.fork() == 0:
            signal.alarm(60)
            for short in shorts:
                tb.NaiveBayes().fit(short, n[:99] % 2)
            os._exit(int((model.fit(table, n % 2).predict_proba(table) != expected).any()))
        print(os.wait()[1])
    """
    assert run_python(code) == "0"


def test_workers_do_not_oversubscribe(monkeypatch):
    with joblib.parallel_config("threading"):
        assert joblib.Parallel(2)(joblib.delayed(thread_count)(None) for _ in range(2)) == [1, 1]
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert (thread_count(None), thread_count(3)) == (1, 3)


def test_memory_mapped_text_model_learns_more(tmp_path):
    documents, y = ["the cat sat", "a dog ran"] * 5000, [0, 1] * 5000
    joblib.dump(tb.NaiveBayes().fit(documents, y), tmp_path / "model")
    model = joblib.load(tmp_path / "model", mmap_mode="r").partial_fit(documents, y)
    assert model.partial_fit(["the bird"], [0]).class_count_.tolist() == [10_001, 10_000]
