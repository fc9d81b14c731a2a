"""How kernels are compiled. Importing this module loads Numba."""

import contextlib
import inspect
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import numba
from numba.core.caching import FunctionCache
from numba.extending import register_jitable

from tallybayes.kernels import lowering  # noqa: F401 (registers the primitives)
from tallybayes.kernels.jit import Input

# Kernels allocate nothing, so they do without Numba's runtime and its reference counting.
_OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
# Not fastmath=True, which would assume that there is no NaN.
_RELAXED_OPTIONS = _OPTIONS | {"_nrt": True, "fastmath": {"reassoc", "contract", "nsz", "arcp"}}

# Numba's cache watches a kernel's own file only; this name also changes with the files that it calls.
_SOURCES = sorted(Path(__file__).parent.glob("*.py"))
_REVISION = f"{zlib.crc32(b''.join(path.read_bytes() for path in _SOURCES)):08x}"


class _QuickCache(FunctionCache):  # type: ignore[misc]
    """Numba first imports all that it could compile, SciPy included, which takes longer than many a job.
    Machine code that does without its runtime needs none of that."""

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, target_context)


def register_helper(source: Callable[..., Any]) -> None:
    register_jitable(forceinline=True, **_OPTIONS)(source)


def compile_kernel(
    source: Callable[..., Any], arguments: tuple[Any, ...], relaxed: bool
) -> Callable[..., Any]:
    """Compile `source` for the types of `arguments`, or load it from the cache on disk."""
    parameters = inspect.signature(source).parameters.values()
    signature = tuple(
        numba.typeof(argument).copy(readonly=True)
        if parameter.annotation is Input
        else numba.typeof(argument)
        for parameter, argument in zip(parameters, arguments, strict=True)
    )
    source.__qualname__ = f"{source.__name__}_{_REVISION}"
    dispatcher = numba.njit(nogil=True, **(_RELAXED_OPTIONS if relaxed else _OPTIONS))(source)
    with contextlib.suppress(RuntimeError):  # no folder is writable
        dispatcher._cache = (FunctionCache if relaxed else _QuickCache)(source)
    try:
        dispatcher.compile(signature)
    except OSError:  # the cache could not be written; the compiled code is still in memory
        dispatcher.compile(signature)
    dispatcher.disable_compile()
    return cast(Callable[..., Any], dispatcher)
