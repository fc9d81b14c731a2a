"""The options that say how columns are read."""

import argparse
import json
import re
from contextlib import suppress
from dataclasses import fields, replace
from typing import Any

from tallybayes.cli.text import add_text, text_family
from tallybayes.core.plan import IGNORE, Plan
from tallybayes.core.planning import Planner
from tallybayes.errors import TallyBayesError
from tallybayes.families import FAMILIES, Binned, Categorical, Family
from tallybayes.files import ReadAs

_NAMES = f"{', '.join(FAMILIES)} or {IGNORE}"
_COLUMN_AND_FAMILY = re.compile(rf"(.*)=({'|'.join([*FAMILIES, IGNORE])})((?::[\w-]+=[^:]*)*)", re.I | re.S)


def add_families(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("how columns are read").add_argument
    add(
        "--family",
        action="append",
        default=[],
        metavar="COLUMN=NAME",
        help=f"one column's family: {_NAMES}. Its options may follow, as in age=binned:bins=8",
    )
    add("--numbers", metavar="NAME", help="the family of the other number columns (default: auto)")
    add("--bins", type=int, metavar="N", help="the most ranges of a binned column (default: 16)")
    add("--missing-category", action="store_true", help="count a blank category as one more value")
    add_text(parser)


def planner_for(options: argparse.Namespace) -> Planner | None:
    """None if no option was given."""
    defaults = [
        *([Binned(options.bins)] if options.bins is not None else []),
        *([Categorical(missing="category")] if options.missing_category else []),
        *filter(None, [text_family(options)]),
    ]
    families = dict(_column_and_family(text, defaults) for text in options.family)
    numbers = options.numbers or ("gaussian" if options.tune else "auto")
    if options.bins is not None and not options.numbers and "binned" not in families.values():
        numbers = "binned"
    return Planner(families, numbers, defaults) if families or defaults or options.numbers else None


def parameters_for(planner: Planner, plan: Plan) -> dict[str, Any]:
    """Those with which an estimator would draw the same plan."""
    families = dict(planner.families or {})
    for group in plan.groups:
        reading = getattr(group.family, "reading", group.family)
        for given in planner.defaults:
            if type(given) is type(reading):
                families |= {
                    name: given for name in plan.names(group) if isinstance(families.get(name, ""), str)
                }
    numbers = {} if plan.is_tuned else {"numbers": planner.numbers}
    return {"families": families or None, **numbers}


def kind_for(family: Family | str) -> ReadAs | None:
    """The type in which a file's column is read for a family."""
    name = family if isinstance(family, str) else family.name
    if name in ("categorical", "bernoulli"):
        return "category"
    if family == "date":  # with no order of its own
        return None
    return "number" if name != IGNORE and FAMILIES[name].reads_numbers else "text"


def _column_and_family(text: str, defaults: list[Family]) -> tuple[str, Family | str]:
    """A column's own options come on top of those for all the columns of its family."""
    if not (match := _COLUMN_AND_FAMILY.fullmatch(text)):
        raise TallyBayesError(f"--family takes COLUMN=NAME, not {text!r}. NAME is {_NAMES}.")
    column, name, settings = match[1], match[2].lower(), match[3].split(":")[1:]
    if not settings:
        return column, name
    known = [option.name for option in fields(FAMILIES[name]) if option.repr] if name in FAMILIES else []
    options = {
        key.replace("-", "_"): _value(key, value)
        for key, _, value in (one.partition("=") for one in settings)
    }
    if unknown := options.keys() - known:
        has = f"has the options {', '.join(known)}" if known else "has no options"
        raise TallyBayesError(f"The family {name} {has}, and --family gives it {min(unknown)!r}.")
    try:
        return column, replace(
            next((one for one in defaults if one.name == name), FAMILIES[name]()), **options
        )
    except TypeError:
        raise TallyBayesError(f"--family {text} gives an option a value of the wrong type.") from None


def _value(key: str, text: str) -> Any:
    if key == "ngrams":
        sizes = [_value("", size) for size in re.split("[-,]", text)]
        return sizes * 2 if len(sizes) == 1 else sizes
    if key.replace("-", "_") == "stop_words":
        return text.split(",")
    with suppress(ValueError):
        return json.loads(text.lower().replace("none", "null"))
    return text
