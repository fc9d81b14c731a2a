"""Running spans of rows on several cores."""

import functools
import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from concurrent.futures import ThreadPoolExecutor

Span = tuple[int, int]

_MOST_THREADS = 256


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


@functools.cache
def _pool() -> ThreadPoolExecutor:
    """Threads are started as needed and kept: a new one takes as long to get going as a small job does."""
    from concurrent.futures import ThreadPoolExecutor

    return ThreadPoolExecutor(_MOST_THREADS, thread_name_prefix="tallybayes")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)


def in_order[Result](
    work: Callable[[int, int], Result], spans: Sequence[Span], n_jobs: int | None
) -> Iterator[Result]:
    """`work(start, stop)` for each span, in order, with few results waiting at a time.

    The caller takes spans too, and waits only for those that are under way, so calls may nest.
    """
    threads = 1 if len(spans) == 1 else min(thread_count(n_jobs), len(spans))
    if threads <= 1:
        yield from (work(*span) for span in spans)
        return
    from concurrent.futures import Future

    results: deque[Future[Result]] = deque(Future() for _ in spans)
    untaken, room = deque(zip(spans, results, strict=True)), threading.Semaphore(2 * threads)

    def take_one(wait: bool) -> bool:
        if not room.acquire(wait):
            return False
        try:
            span, result = untaken.popleft()
        except IndexError:
            room.release()
            return False
        try:
            result.set_result(work(*span))
        except BaseException as error:
            result.set_exception(error)
        return True

    def help_out() -> None:
        while take_one(wait=True):
            pass

    helpers = [_pool().submit(help_out) for _ in range(threads - 1)]
    try:
        while results:
            while not results[0].done() and take_one(wait=False):
                pass
            yield results.popleft().result()
            room.release()
    finally:
        untaken.clear()
        room.release(threads)
        for helper in helpers:
            if not helper.cancel():
                helper.result()


def for_each[Result](work: Callable[[int], Result], count: int, n_jobs: int | None) -> Iterator[Result]:
    """`in_order` for the numbers up to `count`."""
    return in_order(lambda index, _: work(index), list(pairwise(range(count + 1))), n_jobs)
