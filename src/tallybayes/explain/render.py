"""Tables of plain text, for a terminal and for a notebook."""

import html
import io
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from tallybayes.explain.wording import printable
from tallybayes.language import tr

if TYPE_CHECKING:
    from rich.console import RenderableType

_WIDEST_CELL = 64


class Sheet(NamedTuple):
    """A table of plain text, with a rule between `sections`."""

    title: str
    header: Sequence[str]
    sections: Sequence[Sequence[Sequence[str]]]
    notes: Sequence[str] = ()

    @classmethod
    def of_notes(cls, notes: Sequence[str]) -> Sheet:
        return cls("", (), (), notes)


def loss_sheet(names: Sequence[str], loss: Sequence[Sequence[float]]) -> Sheet:
    rows = [
        [tr("true {label}", label=name), *(f"{cost:g}" for cost in costs)]
        for name, costs in zip(names, loss, strict=True)
    ]
    return Sheet(tr("Loss"), ["", *(tr("predicted {label}", label=name) for name in names)], [rows])


def renderables(sheets: Sequence[Sheet]) -> Iterator[RenderableType]:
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
        if sheet.header:
            yield table
        yield from (Text(printable(note)) for note in sheet.notes)


def sheets_as_text(sheets: Sequence[Sheet], width: int = 200) -> str:
    from rich.console import Console

    text = io.StringIO()
    console = Console(file=text, width=width, color_system=None, force_jupyter=False, legacy_windows=False)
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
        if sheet.header:
            parts.append(
                f"<p><b>{escaped(sheet.title)}</b></p><table><thead>{row('th', sheet.header)}</thead>"
            )
            for section in sheet.sections:
                body = "".join(row("td", cells) for cells in section)
                parts.append(f'<tbody style="border-top:1px solid">{body}</tbody>')
            parts.append("</table>")
        parts += (f"<p>{escaped(note)}</p>" for note in sheet.notes)
    return "".join([*parts, "</div>"])
