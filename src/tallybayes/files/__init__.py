"""Reading the files that people have, and writing the ones that they asked for."""

from tallybayes.files.bulk import spread_rows
from tallybayes.files.options import ReadAs, ReadOptions
from tallybayes.files.output.destination import check_not_data, is_typed_output, open_output
from tallybayes.files.output.writer import Writer
from tallybayes.files.single_case import frame_from_values
from tallybayes.files.source import WARNING
from tallybayes.files.table import Retyped, Table, open_table, read_table, until_typed
from tallybayes.files.verbatim import kept_name

__all__ = [
    "WARNING",
    "ReadAs",
    "ReadOptions",
    "Retyped",
    "Table",
    "Writer",
    "check_not_data",
    "frame_from_values",
    "is_typed_output",
    "kept_name",
    "open_output",
    "open_table",
    "read_table",
    "spread_rows",
    "until_typed",
]
