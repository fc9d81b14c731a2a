"""Filling in a page's template."""

import functools
from typing import Any

import jinja2

from tallybayes import __version__
from tallybayes.arrays import Floats
from tallybayes.core.model import Model
from tallybayes.language import current_language, tr, tr_n
from tallybayes.report.model_views import model_views
from tallybayes.report.wording import short
from tallybayes.tables.values import Name


@functools.cache
def template(package: str, name: str) -> jinja2.Template:
    """One of a package's templates, which may extend ours."""
    loaders = [jinja2.PackageLoader(package), jinja2.PackageLoader("tallybayes.report")]
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader(loaders),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(tr=tr, tr_n=tr_n, language=current_language)
    return environment.get_template(name)


def page_values(model: Model, loss: Floats | None, target: Name | None) -> dict[str, Any]:
    """What `page.html` is filled with."""
    title = "" if target is None else short(target, 80)
    return {"version": __version__, "target": title, "model": model_views(model, loss)}
