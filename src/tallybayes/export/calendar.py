"""The parts of a date as arithmetic in another language, traced from the code that scores."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from tallybayes.kernels.dates import part_of

Operator = Literal["+", "*", "//"]
# Writes an operation on two values, of which the second may be a Python number.
Write = Callable[[Operator, Any, Any], Any]


def written_part(seconds: Any, part: int, write: Write) -> Any:
    return part_of(_Traced(seconds, write), part).value


@dataclass
class _Traced:
    value: Any
    write: Write

    def _then(self, operator: Operator, other: Any) -> _Traced:
        return _Traced(self.write(operator, self.value, other), self.write)

    def __add__(self, other: Any) -> _Traced:
        return self._then("+", other)

    def __mul__(self, factor: int) -> _Traced:
        return self._then("*", factor)

    def __floordiv__(self, divisor: int) -> _Traced:
        return self._then("//", divisor)

    def __mod__(self, divisor: int) -> _Traced:
        # The remainder of other languages is negative before 1970.
        return self._then("+", (self // divisor * -divisor).value)
