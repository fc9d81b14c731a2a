"""Markdown with LaTeX, in the subset that GitHub, Jupyter, VS Code and Pandoc all read."""

import re
from collections.abc import Iterable, Sequence

from tallybayes.explain.wording import printable

_LONGEST_TEXT, _LONGEST_IN_FORMULA = 400, 24
# Words and numbers, which mean nothing to Markdown or to LaTeX.
_INERT = re.compile(r"-?[^\W_]+(([ -]|\.(?=\d))[^\W_]+)*")


def literal(text: str) -> str:
    """Users' text. A code span is the one place where no renderer looks for formulas, links or HTML."""
    text = printable(text, _LONGEST_TEXT)
    if _INERT.fullmatch(re.sub(r"(?<=[^\W_])_(?=[^\W_])", "", text)):
        return text
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if len(fence) > 1 or not text else f"`{text}`"


def in_formula(text: str) -> str | None:
    """Users' text as LaTeX, unless it would need escapes, on which renderers disagree."""
    return rf"\text{{{text}}}" if len(text) <= _LONGEST_IN_FORMULA and _INERT.fullmatch(text) else None


def formula(latex: str) -> str:
    return f"$$\n{latex}\n$$"


def aligned(equations: Iterable[str]) -> str:
    """One equation a line, lined up at each one's ampersand."""
    return formula("\\begin{aligned}\n" + " \\\\[8pt]\n".join(equations) + "\n\\end{aligned}")


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = ([cell.replace("|", r"\|") for cell in row] for row in (header, ["---"] * len(header), *rows))
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
