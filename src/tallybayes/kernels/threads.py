"""Running spans of rows on several cores."""

import functools
import os
import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import TypeVar

Result = TypeVar("Result")
Span = tuple[int, int]


def thread_count(n_jobs: int | None) -> int:
    """The threads that `n_jobs` stands for; -1 is every core, -2 all but one."""
    if n_jobs is not None:
        return n_jobs if n_jobs > 0 else max(1, _usable_cores() + 1 + n_jobs)
    # joblib's and Spark's worker processes announce their share of the machine in this variable.
    share = os.environ.get("OMP_NUM_THREADS", "")
    if share.isdigit():
        return max(1, min(int(share), _usable_cores()))
    joblib = sys.modules.get("joblib.parallel")
    if joblib is not None and joblib.get_active_backend()[0].nesting_level:
        return 1
    return _usable_cores()


@functools.cache
def _usable_cores() -> int:
    import joblib  # knows of affinity masks and container quotas

    return int(joblib.cpu_count())


def split(n_rows: int, pieces: int) -> list[Span]:
    """At most `pieces` spans of nearly equal length."""
    pieces = max(1, min(pieces, n_rows))
    return list(pairwise(n_rows * piece // pieces for piece in range(pieces + 1)))


def blocks(start: int, stop: int, step: int) -> Iterator[Span]:
    return ((first, min(first + step, stop)) for first in range(start, stop, step))


def in_order(
    work: Callable[[int, int], Result], spans: Sequence[Span], n_jobs: int | None
) -> Iterator[Result]:
    """`work(start, stop)` for each span, in order, with few results waiting at a time.

    The threads last for one call, so none is left to go missing in a forked child.
    """
    threads = 1 if len(spans) == 1 else min(thread_count(n_jobs), len(spans))
    if threads == 1:
        yield from (work(*span) for span in spans)
        return
    from concurrent.futures import Future, ThreadPoolExecutor

    pool = ThreadPoolExecutor(threads, thread_name_prefix="tallybayes")
    waiting: deque[Future[Result]] = deque()
    try:
        for span in spans:
            waiting.append(pool.submit(work, *span))
            if len(waiting) > 2 * threads:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
