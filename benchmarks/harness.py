"""Timing tallybayes beside its peers, and printing the ratios as a Markdown table."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from typing import NamedTuple

Job = Callable[[], object]


class Peer(NamedTuple):
    name: str
    job: Job


def once(job: Job) -> float:
    started = time.perf_counter()
    job()
    return time.perf_counter() - started


def seconds(job: Job, budget: float = 1.0) -> float:
    """The median time of a warm job, over as many runs as fit the budget, and at least three.

    A job that takes far longer than the budget gets the best of three: a peer may take two runs to claim
    its memory.
    """
    began = time.perf_counter()
    if (first := once(job)) > 5 * budget:
        return min(first, once(job), once(job))
    while time.perf_counter() - began < budget / 4:
        job()
    times: list[float] = []
    while len(times) < 3 or sum(times) < budget:
        times.append(once(job))
    return statistics.median(times)


def run_process(*arguments: object, **environment: str) -> bytes:
    command = list(map(str, arguments))
    return subprocess.run(command, capture_output=True, check=True, env=os.environ | environment).stdout


def peak_megabytes(*arguments: object) -> float:
    """The peak resident memory of a command. A child starts from its parent's, so a small one launches it."""
    launcher = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], capture_output=True, check=True); "
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    return int(subprocess.check_output([sys.executable, "-c", launcher, *map(str, arguments)])) / 1024


def duration(time_taken: float) -> str:
    for unit, size in (("s", 1), ("ms", 1e-3)):
        if time_taken >= size:
            return f"{time_taken / size:.3g} {unit}"
    return f"{time_taken * 1e6:.3g} µs"


def race(title: str, ours: Job, *peers: Peer) -> None:
    ours()  # compiles
    own_time = seconds(ours)
    for peer in peers:
        peer_time = seconds(peer.job)
        ratio = peer_time / own_time
        cells = title, duration(own_time), peer.name, duration(peer_time), f"{ratio:.1f}x"
        print("| " + " | ".join(cells) + " |", flush=True)


def run(*benchmarks: Callable[[], None], names: list[str] | None = None) -> None:
    """Run the benchmarks named on the command line, or all of them."""
    wanted = sys.argv[1:] if names is None else names
    if unknown := set(wanted) - {benchmark.__name__ for benchmark in benchmarks}:
        sys.exit(f"No benchmark {unknown}. Choose from {[benchmark.__name__ for benchmark in benchmarks]}.")
    print("| Job | tallybayes | Peer | Its time | Ratio |\n|---|---|---|---|---|")
    for benchmark in benchmarks:
        if not wanted or benchmark.__name__ in wanted:
            benchmark()
