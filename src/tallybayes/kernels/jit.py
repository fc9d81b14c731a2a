"""The kernel decorator, and with it all the policy on when kernels are compiled.

Loading Numba takes longer than a small job, so kernels are interpreted until that has cost as much as
loading would, or on a new installation compiling. Both modes give the same bits.
"""

import functools
import inspect
import math
import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, overload

import numpy as np

from tallybayes.kernels.contracts import checked, contracts_of

# Microseconds: to import Numba, to compile the kernels of a common job, and a delay that no caller minds.
_LOADING, _COMPILING, _UNNOTICED = 250_000, 1_000_000, 20_000
# And to load one more kernel, once Numba is there.
_LOADING_ONE = 3_000

KERNELS: dict[Callable[..., Any], Kernel] = {}
# Called whenever a kernel is about to be compiled, and not merely loaded.
on_compile: Callable[[], None] = lambda: None  # noqa: E731

_interpreted_microseconds = 0.0
_must_not_stall = ContextVar("must_not_stall", default=False)
_new_helpers: list[Callable[..., Any]] = []

_compiler_lock = threading.RLock()
# Held while a model changes.
state_lock = threading.RLock()
if hasattr(os, "register_at_fork"):
    # A fork waits for both, the last first, so that a child inherits neither Numba's own lock nor a
    # half-changed model.
    for _lock in (_compiler_lock, state_lock):
        os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release)


class Kernel:
    """`run` is the machine code once there is some, and until then the decision whether to get it."""

    def __init__(
        self,
        source: Callable[..., Any],
        microseconds: Callable[..., float] | None,
        in_numpy: Callable[..., Any] | None,
        is_relaxed: bool,
    ) -> None:
        self.source, self.is_relaxed = source, is_relaxed
        self._microseconds, self._interpreted = microseconds, in_numpy or source
        self.run: Callable[..., Any] = self._run_without_code
        self._has_code, self._may_be_cached, self._interpreted_microseconds = False, True, 0.0

    @functools.cached_property
    def contracts(self) -> dict[str, Any]:
        return contracts_of(self.source)

    def interpret(self, *arguments: Any) -> Any:
        with np.errstate(all="ignore"):
            return self._interpreted(*checked(self.source.__name__, self.contracts, arguments))

    def gets_code(self, microseconds: float) -> bool:
        """Load or compile, if that is better than interpreting for so long. Returns whether there is code."""
        if self._has_code:
            return True
        due = _interpreted_microseconds + microseconds
        has_numba, own = "tallybayes.kernels.compiler" in sys.modules, self._interpreted_microseconds
        if self._may_be_cached and (due > _LOADING or (has_numba and own + microseconds > _LOADING_ONE)):
            self._get_code(may_compile=False)
        may_wait = not (_must_not_stall.get() and microseconds < _UNNOTICED)
        if not self._has_code and due > _COMPILING and may_wait:
            # The job that uses up the budget leaves all of its kernels in the cache for the next process.
            earlier = [other for other in KERNELS.values() if other._interpreted_microseconds]
            for wanted in [self, *earlier] if _interpreted_microseconds < math.inf else [self]:
                wanted._get_code(may_compile=True)
            always_compile()
        return self._has_code

    def _get_code(self, may_compile: bool) -> None:
        with _compiler_lock:
            from tallybayes.kernels import compiler

            while _new_helpers:
                compiler.register_helper(_new_helpers.pop())
            if not self._has_code:
                before_compiling = on_compile if may_compile else None
                code = compiler.machine_code(self.source, self.contracts, self.is_relaxed, before_compiling)
                self.run, self._has_code, self._may_be_cached = code or self.run, bool(code), False

    def _run_without_code(self, *arguments: Any) -> Any:
        global _interpreted_microseconds
        microseconds = self._cost_of(arguments)
        if self.gets_code(microseconds):
            return self.run(*arguments)
        _interpreted_microseconds += microseconds
        self._interpreted_microseconds += microseconds
        return self.interpret(*arguments)

    def _cost_of(self, arguments: tuple[Any, ...]) -> float:
        if self.is_relaxed:
            return math.inf
        if self._microseconds is None:
            return 20 + 4 * next(int(value.size) for value in arguments if isinstance(value, np.ndarray))
        named = dict(zip(self.contracts, arguments, strict=True))
        wanted = inspect.getargs(self._microseconds.__code__).args
        return 20 + self._microseconds(*(named[name] for name in wanted))


@overload
def kernel[Function: Callable[..., Any]](source: Function, *, is_relaxed: bool = False) -> Function: ...
@overload
def kernel[Function: Callable[..., Any]](
    *, microseconds: Callable[..., float], in_numpy: Callable[..., Any] | None = None
) -> Callable[[Function], Function]: ...
def kernel(
    source: Any = None, *, microseconds: Any = None, in_numpy: Any = None, is_relaxed: bool = False
) -> Any:
    """Mark a serial loop that allocates nothing and releases the GIL. See `contracts` for its annotations.

    `microseconds` estimates an interpreted call from the arguments that it names; by default, 4 for each
    element of the first array. `in_numpy` is interpreted in place of a loop that every small job runs.
    """
    if source is None:
        return functools.partial(kernel, microseconds=microseconds, in_numpy=in_numpy)
    state = Kernel(source, microseconds, in_numpy, is_relaxed)

    @functools.wraps(source)
    def call(*arguments: Any) -> Any:
        return state.run(*arguments)

    KERNELS[call] = state
    return call


def tuning_kernel[Function: Callable[..., Any]](source: Function) -> Function:
    """Mark a loop that may also allocate and reorder sums. It is compiled at its first call."""
    return kernel(source, is_relaxed=True)


def helper[Function: Callable[..., Any]](source: Function) -> Function:
    """Mark a function that kernels call."""
    _new_helpers.append(source)
    return source


def is_worth_compiling(marked: Callable[..., Any], elements: int) -> bool:
    """For a caller that has a way of its own through a few elements: whether to call the kernel."""
    global _interpreted_microseconds
    if not (has_code := KERNELS[marked].gets_code(4 * elements)):
        _interpreted_microseconds += elements / 2  # the caller's own way is quicker, but not free
    return has_code


def always_compile() -> None:
    """Compile each kernel at its first call from now on, as a process that serves predictions should."""
    global _interpreted_microseconds
    _interpreted_microseconds = math.inf


@contextmanager
def without_stalls() -> Iterator[None]:
    """Inside, a small call of a kernel that only unusual values need is interpreted rather than compiled."""
    token = _must_not_stall.set(True)
    try:
        yield
    finally:
        _must_not_stall.reset(token)
