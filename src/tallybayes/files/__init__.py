"""Reading the files that people have, and writing the ones that they asked for."""

from tallybayes.files.bulk import spread_rows
from tallybayes.files.kept import kept_name
from tallybayes.files.options import Kind, ReadOptions
from tallybayes.files.output import Writer, check_not_input, is_typed_output, open_output
from tallybayes.files.source import WARNING
from tallybayes.files.table import Retyped, Table, open_table, read_table, until_typed
from tallybayes.files.typed_in import frame_from_values, read_lines

__all__ = [
    "WARNING",
    "Kind",
    "ReadOptions",
    "Retyped",
    "Table",
    "Writer",
    "check_not_input",
    "frame_from_values",
    "is_typed_output",
    "kept_name",
    "open_output",
    "open_table",
    "read_lines",
    "read_table",
    "spread_rows",
    "until_typed",
]
