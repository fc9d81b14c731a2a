"""Finding the number columns of a table in the Arrow C data interface."""

import numpy as np

from tallybayes.kernels.contracts import In2D, Out2D
from tallybayes.kernels.jit import helper, kernel
from tallybayes.kernels.primitives import peek

# The positions of fields in the C structs, whose members all take 8 bytes.
_FORMAT, _SCHEMA_CHILDREN, _SCHEMA_DICTIONARY = 0, 5, 6
_NULL_COUNT, _OFFSET, _BUFFERS, _ARRAY_CHILDREN = 1, 2, 5, 6


@helper
def _field(struct: int, position: int) -> int:
    value: int = peek(struct + 8 * position, np.int64)
    return value


@kernel(microseconds=lambda layout: 25 * len(layout))
def locate_numbers(schema: int, array: int, formats: In2D[np.int64], layout: Out2D[np.int64]) -> None:
    """Write the layout (see `gather`) of each column that has no nulls and one of the `formats`.

    A row of `formats` holds Arrow's letter for a type, and its size.
    """
    for column in range(len(layout)):
        described = _field(_field(schema, _SCHEMA_CHILDREN), column)
        stored = _field(_field(array, _ARRAY_CHILDREN), column)
        if _field(described, _SCHEMA_DICTIONARY) == 0 and _field(stored, _NULL_COUNT) == 0:
            letter = peek(_field(described, _FORMAT), np.uint8)
            for dtype in range(len(formats)):
                if formats[dtype, 0] == letter:
                    size, skipped = formats[dtype, 1], _field(array, _OFFSET) + _field(stored, _OFFSET)
                    address = _field(_field(stored, _BUFFERS), 1) + skipped * size
                    if address % size == 0:
                        layout[column, 0], layout[column, 1] = address, size
                        layout[column, 2], layout[column, 3] = dtype, size
