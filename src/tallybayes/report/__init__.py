"""A model as one HTML page that works offline."""

import html
import os

from tallybayes.arrays import Floats
from tallybayes.atomic import atomic_write
from tallybayes.core.model import Model
from tallybayes.language import speaking


class Report:
    """`html` is the whole page. A notebook shows it in a frame."""

    def __init__(self, page: str, path: str | os.PathLike[str] | None = None) -> None:
        self.html = page
        if path is not None:
            self.save(path)

    def save(self, path: str | os.PathLike[str]) -> None:
        with atomic_write(path) as stream:
            stream.write(self.html.encode())

    def __repr__(self) -> str:
        return f"<Report of {len(self.html.encode()) / 1000:,.0f} kB; save(path) writes it>"

    def _repr_html_(self) -> str:
        # The frame keeps the page's styles from the notebook, and the notebook's MathJax from the page.
        frame = 'title="Report" sandbox="" style="width:100%;height:900px;border:0;resize:vertical"'
        return f'<iframe {frame} srcdoc="{html.escape(self.html)}"></iframe>'


def report_of(model: Model, loss: Floats | None, path: str | os.PathLike[str] | None, lang: str) -> Report:
    from tallybayes.report.page import page_values, template

    with speaking(lang):
        return Report(template(__name__, "page.html").render(page_values(model, loss, model.target)), path)
