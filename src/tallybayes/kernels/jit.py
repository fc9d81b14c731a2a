"""When kernels are compiled.

Loading Numba takes longer than a small job, so kernels run as plain Python until the process has
asked for enough work. They use no fast-math, so both ways give the same bits.
"""

import functools
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Annotated, Any, TypeVar, cast

import numpy as np

from tallybayes.arrays import Array

Function = TypeVar("Function", bound=Callable[..., Any])

Input = Annotated[Array, "may be read-only"]

# Interpreting this many cells costs about as much as loading Numba.
_INTERPRETED_CELLS = 40_000
# A process that keeps asking for small jobs is serving, and wants compiled speed.
_INTERPRETED_JOBS = 12

_allowance = _INTERPRETED_CELLS
_in_job = ContextVar("in_job", default=False)
_helpers: list[Callable[..., Any]] = []

# Held while compiling and while a model changes. A fork waits for it, so that a child inherits
# neither Numba's own lock nor a half-changed model.
state_lock = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=state_lock.acquire, after_in_parent=state_lock.release, after_in_child=state_lock.release
    )


def expect(cells: int, whole_job: bool = True) -> None:
    """Announce work on this many cells."""
    global _allowance
    if _allowance > 0:
        is_new_job = whole_job and not _in_job.get()
        _allowance -= max(cells, is_new_job * _INTERPRETED_CELLS // _INTERPRETED_JOBS)


@contextmanager
def one_job() -> Iterator[None]:
    """Count the small jobs inside, such as one per fold, by their cells alone."""
    token = _in_job.set(True)
    try:
        yield
    finally:
        _in_job.reset(token)


def is_interpreting() -> bool:
    return _allowance > 0


def always_compile() -> None:
    """Run every kernel compiled from now on."""
    expect(_INTERPRETED_CELLS)


def helper(source: Function) -> Function:
    """Mark a function that kernels call."""
    _helpers.append(source)
    return source


def tuning_kernel(source: Function) -> Function:
    """Mark a loop that may also allocate and reorder sums. It is only ever run compiled."""
    return kernel(source, relaxed=True)


def kernel(source: Function, relaxed: bool = False) -> Function:
    """Mark a serial loop that allocates nothing and releases the GIL.

    It is compiled once, for the types of its first call, so callers pass C-ordered arrays of fixed dtypes.
    """
    compiled: Callable[..., Any] | None = None

    @functools.wraps(source)
    def run(*arguments: Any) -> Any:
        nonlocal compiled
        if compiled is None:
            if _allowance > 0 and not relaxed:
                with np.errstate(all="ignore"):
                    return source(*arguments)
            with state_lock:
                from tallybayes.kernels import compiler

                while _helpers:
                    compiler.register_helper(_helpers.pop())
                compiled = compiled or compiler.compile_kernel(source, arguments, relaxed)
        return compiled(*arguments)

    return cast(Function, run)
