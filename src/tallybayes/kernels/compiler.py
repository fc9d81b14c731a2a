"""How kernels are compiled and cached. Importing this module loads Numba.

The cache builds on private parts of Numba, which is why pyproject.toml caps its version.
"""

import contextlib
import functools
import pickle
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast, get_args

import numba
from numba.core import serialize
from numba.core.caching import CompileResultCacheImpl, FunctionCache
from numba.extending import register_jitable

from tallybayes.kernels import lowering  # noqa: F401 (registers the primitives)

# Kernels allocate nothing, so they do without Numba's runtime and its reference counting.
_OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
# Not fastmath=True, which would assume that there is no NaN.
_RELAXED_OPTIONS = _OPTIONS | {"_nrt": True, "fastmath": {"reassoc", "contract", "nsz", "arcp"}}
_SCALARS = {int: numba.int64, float: numba.float64, bool: numba.boolean}


class _ChecksummedCode(CompileResultCacheImpl):  # type: ignore[misc]
    """Damaged machine code may unpickle without complaint, and crash the process when it runs."""

    def reduce(self, result: Any) -> tuple[int, bytes]:
        content = serialize.dumps(super().reduce(result))
        return zlib.crc32(content), content

    def rebuild(self, target_context: Any, payload: tuple[int, bytes]) -> Any:
        checksum, content = payload
        return (
            super().rebuild(target_context, pickle.loads(content))
            if zlib.crc32(content) == checksum
            else None
        )


class _Cache(FunctionCache):  # type: ignore[misc]
    """A file that cannot be read is a miss, and one that cannot be written is no error."""

    _impl_class = _ChecksummedCode

    def __init__(self, source: Callable[..., Any], needs_runtime: bool) -> None:
        super().__init__(source)
        self._needs_runtime, self._loaded = needs_runtime, None

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        # Numba would first import all that it could compile, SciPy included, which takes longer than many
        # a job. Machine code that does without its runtime needs none of that.
        if self._needs_runtime:
            target_context.refresh()
        with contextlib.suppress(Exception):  # unpickling can raise anything
            self._loaded = self._loaded or self._load_overload(signature, target_context)
        return self._loaded

    def save_overload(self, signature: Any, result: Any) -> None:
        try:
            self._save_overload(signature, result)
        except Exception:  # the index is damaged, or the folder is closed to us
            with contextlib.suppress(OSError):
                self.flush()
                self._save_overload(signature, result)


def register_helper(source: Callable[..., Any]) -> None:
    register_jitable(forceinline=True, **_OPTIONS)(source)


def machine_code(
    source: Callable[..., Any],
    contracts: dict[str, Any],
    is_relaxed: bool,
    before_compiling: Callable[[], None] | None,
) -> Callable[..., Any] | None:
    """The kernel from the cache on disk, or else, given `before_compiling`, compiled afresh."""
    if numba.config.DISABLE_JIT:
        return None
    signature = tuple(map(_numba_type, contracts.values()))
    source.__qualname__ = f"{source.__name__}_{_revision(Path(source.__code__.co_filename).parent):08x}"
    dispatcher = numba.njit(nogil=True, **(_RELAXED_OPTIONS if is_relaxed else _OPTIONS))(source)
    with contextlib.suppress(RuntimeError):  # no folder is writable
        dispatcher._cache = _Cache(source, needs_runtime=is_relaxed)
    if dispatcher._cache.load_overload(signature, dispatcher.targetctx) is None:
        if before_compiling is None:
            return None
        before_compiling()
    dispatcher.compile(signature)
    dispatcher.disable_compile()  # from here on, Numba refuses any other types
    return cast(Callable[..., Any], dispatcher)


def _numba_type(contract: Any) -> Any:
    if isinstance(contract, tuple):
        dtype, ndim, is_written = contract
        return numba.types.Array(numba.from_dtype(dtype), ndim, "C", readonly=not is_written)
    return _SCALARS.get(contract) or numba.types.Tuple([_SCALARS[kind] for kind in get_args(contract)])


@functools.cache
def _revision(folder: Path) -> int:
    """Numba's cache watches a kernel's own file only; this also changes with the files that it may call."""
    sources = sorted({*folder.glob("*.py"), *Path(__file__).parent.glob("*.py")})
    return zlib.crc32(b"".join(path.read_bytes() for path in sources))
