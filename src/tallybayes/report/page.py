"""Filling in the page's template."""

import functools
from typing import TYPE_CHECKING

import jinja2

from tallybayes import __version__
from tallybayes.arrays import Floats
from tallybayes.core.model import Model
from tallybayes.explain.wording import printable, value_text
from tallybayes.report.charts import own_style
from tallybayes.report.evaluation_views import evaluation_views
from tallybayes.report.model_views import model_views
from tallybayes.report.parts import Palette

if TYPE_CHECKING:
    from tallybayes.evaluation.figures import Evaluation


@functools.cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("tallybayes.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("page.html")


def render(model: Model, loss: Floats | None, evaluation: "Evaluation | None") -> str:
    target = evaluation.target if evaluation else model.target
    palette = Palette(model.tally.classes, model.scorer.prior)
    with own_style():
        return _template().render(
            version=__version__,
            target="" if target in (None, "") else printable(value_text(target), 80),
            model=model_views(model, loss, palette),
            evaluation=evaluation_views(evaluation, palette) if evaluation else None,
        )
