"""The apostrophe that keeps a spreadsheet from running a cell of a CSV file, put on and taken off."""

import re

import polars as pl

# These patterns are read by both Python and Polars. Text that has apostrophes already gets one more.
FORMULA = r"^'*(?:\s*[=+\-@＝＋－＠]|[\t\r])"
# A number or a lone sign is harmless, and is often a class.
HARMLESS = r"^'*(?:[=+\-@＝＋－＠]|[+-]+|[+-](?:[0-9]+(?:[.,][0-9]+)*\.?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?%?)$"
ESCAPED = "^'" + FORMULA[1:]


def escaped(text: pl.Expr) -> pl.Expr:
    is_formula = text.str.contains(FORMULA) & ~text.str.contains(HARMLESS)
    return pl.when(is_formula).then(text.str.replace("^", "'")).otherwise(text)


def unescaped(cells: pl.Expr) -> pl.Expr:
    is_escaped = cells.str.contains(ESCAPED) & ~cells.str.contains(HARMLESS)
    return pl.when(is_escaped).then(cells.str.slice(1).str.strip_chars()).otherwise(cells)


def unescaped_cell(cell: str) -> str:
    return (
        cell[1:].strip()
        if cell[:1] == "'" and re.match(ESCAPED, cell) and not re.match(HARMLESS, cell)
        else cell
    )
