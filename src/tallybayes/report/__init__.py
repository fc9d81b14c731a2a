"""A model as one HTML page that works offline."""

import html
import os
from collections.abc import Sequence
from pathlib import Path

from tallybayes.arrays import Floats
from tallybayes.atomic import atomic_write
from tallybayes.core.model import Model
from tallybayes.errors import TallyBayesError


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


def report_of(model: Model, loss: Floats | None, path: str | os.PathLike[str] | None = None) -> Report:
    from tallybayes.report.page import page_values, template

    return Report(template(__name__, "page.html").render(page_values(model, loss, model.target)), path)


def check_report_path(path: str, inputs: Sequence[str]) -> None:
    """Raise, before any work is done, if `--report` could not be written."""
    from tallybayes.files import check_not_input

    check_not_input(path, inputs, "--report")
    # `--report *.csv`, or the name left out before two data files, would write over data.
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise TallyBayesError(f"--report writes a web page, so its name must end in .html, unlike {path!r}.")
    if not (folder := Path(path).parent).is_dir():
        raise TallyBayesError(f"Cannot write {path}: there is no folder {folder}. Create it first.")
