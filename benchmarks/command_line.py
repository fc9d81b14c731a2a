"""Whole processes beside a pandas and scikit-learn script: python benchmarks/command_line.py [NAME...]"""

import compileall
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from harness import Peer, peak_megabytes, race, run, run_process

import tallybayes

HERE = Path(__file__).parent
OURS = [sys.executable, "-m", "tallybayes"]
THEIRS = [sys.executable, HERE / "peer_script.py"]
PEER = "pandas + scikit-learn"


def write_table(path, n_rows, repeats=1):
    """8 number columns, 8 string columns and 3 classes."""
    random = np.random.default_rng(0)
    y, words = random.integers(0, 3, n_rows), pl.Series([f"level {index}" for index in range(20)])
    columns = {f"number {index}": (random.normal(size=n_rows) + y / 3).round(4) for index in range(8)}
    columns |= {f"string {index}": words[random.integers(0, 18, n_rows) + y] for index in range(8)}
    table = pl.DataFrame(columns | {"label": pl.Series(["red", "green", "blue"])[y]})
    with path.open("wb") as stream:
        for repeat in range(repeats):
            table.write_csv(stream, include_header=not repeat)


def commands(data, folder):
    return (
        [*OURS, "fit", data, "-o", folder / "model.tally"],
        [*OURS, "predict", folder / "model.tally", data, "-o", folder / "ours.csv"],
    )


def against_script(title, data, folder):
    fit, predict = commands(data, folder)
    peer_fit = [*THEIRS, "fit", data, folder / "model.pickle"]
    race(f"{title}: fit", lambda: run_process(*fit), Peer(PEER, lambda: run_process(*peer_fit)))
    peer_predict = [*THEIRS, "predict", data, folder / "model.pickle", folder / "theirs.csv"]
    peer = Peer(PEER, lambda: run_process(*peer_predict))
    race(f"{title}: predict to CSV", lambda: run_process(*predict), peer)


def watermelon():
    with tempfile.TemporaryDirectory() as folder:
        against_script("Watermelon, 17 rows", HERE.parent / "examples/watermelon.csv", Path(folder))


def first_and_later_runs():
    """The first run ever finds Numba's cache empty."""
    with tempfile.TemporaryDirectory() as folder:
        write_table(data := Path(folder, "data.csv"), 5000)
        fit, _ = commands(data, Path(folder))
        peer_fit = partial(run_process, *THEIRS, "fit", data, Path(folder, "model.pickle"))

        def fit_with_empty_cache():
            run_process(*fit, NUMBA_CACHE_DIR=tempfile.mkdtemp(dir=folder))

        title = "CSV, 5,000 x (8 numbers + 8 strings): fit"
        race(f"{title}, first run", fit_with_empty_cache, Peer(PEER, peer_fit))
        race(f"{title}, later runs", partial(run_process, *fit), Peer(PEER, peer_fit))


def large():
    with tempfile.TemporaryDirectory() as folder:
        write_table(data := Path(folder, "data.csv"), 500_000, repeats=8)
        against_script("CSV, 4M x (8 numbers + 8 strings)", data, Path(folder))


def memory():
    """Needs 8 GB of disk."""
    for repeats in (8, 80):
        with tempfile.TemporaryDirectory() as folder:
            write_table(data := Path(folder, "data.csv"), 500_000, repeats)
            for command in commands(data, Path(folder)):
                print(f"{repeats // 2}M rows, {command[len(OURS)]}: peak {peak_megabytes(*command):.0f} MB")


if __name__ == "__main__":
    # As pip does for an installed package, and did for the peer's libraries.
    compileall.compile_dir(Path(tallybayes.__file__).parent, quiet=1)
    run(watermelon, first_and_later_runs, large, memory)
