"""What a kernel's annotations promise, and the check that holds callers to it.

`In2D[np.float64]` is a C-ordered matrix that the kernel only reads, and `Out2D[np.float64]` one that it may
also write. Other arguments are an `int`, a `float`, a `bool` or a tuple of those.
"""

import inspect
from collections.abc import Callable, Sequence
from typing import Annotated, Any, NamedTuple, TypeVar, get_args, get_origin

import numpy as np

Element = TypeVar("Element", bound=np.generic)
# Callers' types are too loose for mypy to check the element, so that is left to the call.
_Array = np.ndarray[Any, np.dtype[Element | Any]]

In1D = Annotated[_Array[Element], 1, False]
In2D = Annotated[_Array[Element], 2, False]
In3D = Annotated[_Array[Element], 3, False]
In4D = Annotated[_Array[Element], 4, False]
Out1D = Annotated[_Array[Element], 1, True]
Out2D = Annotated[_Array[Element], 2, True]
Out3D = Annotated[_Array[Element], 3, True]
Out4D = Annotated[_Array[Element], 4, True]


class ArrayContract(NamedTuple):
    dtype: np.dtype[Any]
    ndim: int
    is_written: bool

    def admits(self, array: Any) -> bool:
        return (
            isinstance(array, np.ndarray)
            and (array.dtype, array.ndim) == (self.dtype, self.ndim)
            and array.flags.c_contiguous
            and (array.flags.writeable or not self.is_written)
        )


def contracts_of(source: Callable[..., Any]) -> dict[str, Any]:
    """Each parameter's ArrayContract, or the annotation of one that is no array."""
    parameters = inspect.signature(source).parameters
    return {name: _contract(parameter.annotation) for name, parameter in parameters.items()}


def _contract(annotation: Any) -> Any:
    if get_origin(annotation) is not Annotated:
        return annotation
    array, ndim, is_written = get_args(annotation)
    (element_or_any,) = get_args(get_args(array)[1])
    return ArrayContract(np.dtype(get_args(element_or_any)[0]), ndim, is_written)


def checked(kernel_name: str, contracts: dict[str, Any], arguments: Sequence[Any]) -> list[Any]:
    """The arguments, with inputs made read-only. Numba makes the same check of a compiled call."""
    passed = []
    for (name, contract), argument in zip(contracts.items(), arguments, strict=True):
        if isinstance(contract, ArrayContract):
            if not contract.admits(argument):
                raise TypeError(f"The {name} of {kernel_name} must be a C-ordered array with {contract}.")
            if not contract.is_written:
                argument = argument.view()
                argument.flags.writeable = False
        passed.append(argument)
    return passed
