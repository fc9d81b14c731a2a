"""Worked examples as tables, for a terminal and for a notebook."""

import html
import io
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from tallybayes.explain.wording import exp_text, printable, value_text
from tallybayes.explain.worked import Line, WorkedExample

if TYPE_CHECKING:
    from rich.console import RenderableType

    from tallybayes.explain.explanation import Explanation

_MOST_ROWS, _MOST_CLASSES, _MOST_LINES, _MOST_ITEMS, _LONGEST_VALUE = 3, 4, 40, 12, 400
_WIDEST_CELL = 64


class Sheet(NamedTuple):
    """A table of plain text, with a rule between `sections`."""

    title: str
    header: Sequence[str]
    sections: Sequence[Sequence[Sequence[str]]]
    notes: Sequence[str] = ()


def worked_sheets(example: WorkedExample, title: str) -> list[Sheet]:
    shown = _likeliest_classes(example)
    names = [value_text(example.classes[index]) for index in shown]
    factors = [_cells(example.prior, shown, "")]
    for line in _strongest(example.lines, shown):
        factors.append(
            _cells(line, shown, "" if line.is_bag else f"{value_text(line.value)} {line.cell}".rstrip())
        )
        factors += [_cells(item, shown, f"{item.value:.4g}", "  ") for item in line.items[:_MOST_ITEMS]]
        if len(line.items) > _MOST_ITEMS:
            factors.append([f"  and {len(line.items) - _MOST_ITEMS:,} more", *[""] * (len(shown) + 1)])
    results = [
        [
            "joint",
            "",
            *("0" if _is_ruled_out(example, at) else exp_text(example.log_joint[at], 7) for at in shown),
        ],
        ["posterior", "", *(_probability(example.posterior[at]) for at in shown)],
        ["risk", "", *(f"{example.risks[at]:.5g}" for at in shown)],
    ]
    notes = [
        f"{line.term} is skipped: {line.skipped}."
        for line in example.lines
        if line.skipped.startswith("never")
    ]
    if len(shown) < len(example.classes):
        notes.append(f"The {len(shown)} likeliest of {len(example.classes):,} classes are shown.")
    if all(_is_ruled_out(example, at) for at in range(len(example.classes))):
        notes.append("Every joint is 0, so the posterior is its limit as alpha shrinks to 0.")
    ground = "the likeliest class" if example.loss is None else "the least risk"
    rejected = "rejected (the least risk exceeds the reject cost)"
    notes.append(
        f"Decision: {rejected if example.decision is None else f'{value_text(example.decision)} ({ground})'}"
    )
    settings = ", ".join(f"{name}={_setting(value)}" for name, value in example.settings.items())
    factor_sheet = Sheet(
        f"{title} ({settings or 'tuned: each factor is weighted, and 1 is no evidence'})",
        ["term", "value", *names],
        [factors, results],
    )
    if example.loss is None:
        return [factor_sheet._replace(notes=notes)]
    loss = [[example.loss[true][chosen] for chosen in shown] for true in shown]
    return [factor_sheet, loss_sheet(names, loss)._replace(notes=notes)]


def loss_sheet(names: Sequence[str], loss: Sequence[Sequence[float]]) -> Sheet:
    rows = [
        [f"true {name}", *(f"{cost:g}" for cost in costs)] for name, costs in zip(names, loss, strict=True)
    ]
    return Sheet("Loss", ["", *(f"predicted {name}" for name in names)], [rows])


def _setting(value: Any) -> str:
    return "per column" if isinstance(value, list) else f"{value:g}"


def _probability(value: float) -> str:
    return "0" if value < 1e-250 else f"{value:.7g}"


def _is_impossible(line: Line, index: int) -> bool:
    return (
        bool(line.steps)
        and line.steps[index].lstrip("(").startswith("0/")
        and line.log_likelihoods[index] < -10
    )


def _is_ruled_out(example: WorkedExample, index: int) -> bool:
    return any(_is_impossible(part, index) for line in example.lines for part in (line, *line.items))


def _likeliest_classes(example: WorkedExample) -> list[int]:
    def rank(index: int) -> tuple[bool, float]:
        return example.classes[index] != example.decision, -example.log_joint[index]

    return sorted(sorted(range(len(example.classes)), key=rank)[:_MOST_CLASSES])


def _strongest(lines: list[Line], shown: list[int]) -> list[Line]:
    """The lines, with the weakest of a long list multiplied into one."""
    if len(lines) <= _MOST_LINES:
        return lines

    def spread(at: int) -> float:
        logs = [lines[at].log_likelihoods[index] for index in shown]
        return max(logs) - min(logs)

    order = sorted(range(len(lines)), key=spread, reverse=True)
    kept, rest = sorted(order[: _MOST_LINES - 1]), order[_MOST_LINES - 1 :]
    logs = [sum(column) for column in zip(*(lines[at].log_likelihoods for at in rest), strict=True)]
    return [*(lines[at] for at in kept), Line(f"{len(rest):,} weaker terms", "", [""] * len(logs), logs)]


def _cells(line: Line, shown: list[int], value: str, indent: str = "") -> list[str]:
    def factor(index: int) -> str:
        if line.skipped:
            return f"skipped: {line.skipped.partition(';')[0]}"
        result = "0" if _is_impossible(line, index) else exp_text(line.log_likelihoods[index])
        step = line.steps[index]
        return f"{step} {'=' if '/' in step and not step[0].isalpha() else '→'} {result}" if step else result

    return [indent + line.term, printable(value, _LONGEST_VALUE), *map(factor, shown)]


def renderables(sheets: Sequence[Sheet]) -> Iterator["RenderableType"]:
    """The sheets for a Rich console, which knows how wide Chinese characters are."""
    from rich import box
    from rich.table import Table
    from rich.text import Text

    for sheet in sheets:
        if sheet.title:
            yield Text(printable(sheet.title), style="bold")
        table = Table(box=box.SQUARE)
        for heading in sheet.header:
            table.add_column(Text(printable(heading)), overflow="fold", max_width=_WIDEST_CELL)
        for section in sheet.sections:
            for row in section:
                table.add_row(*(Text(printable(cell)) for cell in row))
            table.add_section()
        yield table
        yield from (Text(printable(note)) for note in sheet.notes)


def _first_sheets(explanation: "Explanation") -> list[Sheet]:
    rows = range(min(len(explanation), _MOST_ROWS))
    sheets = [sheet for row in rows for sheet in worked_sheets(explanation.worked(row), f"Row {row}")]
    if len(explanation) > _MOST_ROWS:
        more = f"... and {len(explanation) - _MOST_ROWS:,} more rows; explain one alone to see it."
        sheets[-1] = sheets[-1]._replace(notes=[*sheets[-1].notes, more])
    return sheets


def as_text(explanation: "Explanation") -> str:
    return sheets_as_text(_first_sheets(explanation))


def as_html(explanation: "Explanation") -> str:
    return sheets_as_html(_first_sheets(explanation))


def sheets_as_text(sheets: Sequence[Sheet]) -> str:
    from rich.console import Console

    text = io.StringIO()
    console = Console(file=text, width=200, color_system=None, force_jupyter=False, legacy_windows=False)
    for renderable in renderables(sheets):
        console.print(renderable)
    return text.getvalue().rstrip()


def sheets_as_html(sheets: Sequence[Sheet]) -> str:
    def escaped(text: str) -> str:
        return html.escape(printable(text))

    def row(tag: str, cells: Sequence[str]) -> str:
        opening = f'<{tag} style="text-align:left;white-space:pre">'
        return "<tr>" + "".join(f"{opening}{escaped(cell)}</{tag}>" for cell in cells) + "</tr>"

    # The classes keep a notebook's MathJax from reading dollar signs as TeX.
    parts = ['<div class="tex2jax_ignore mathjax_ignore">']
    for sheet in sheets:
        parts.append(f"<p><b>{escaped(sheet.title)}</b></p><table><thead>{row('th', sheet.header)}</thead>")
        for section in sheet.sections:
            body = "".join(row("td", cells) for cells in section)
            parts.append(f'<tbody style="border-top:1px solid">{body}</tbody>')
        parts += ["</table>", *(f"<p>{escaped(note)}</p>" for note in sheet.notes)]
    return "".join([*parts, "</div>"])
