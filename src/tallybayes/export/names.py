"""The columns that scoring adds to a table in another system."""

from collections.abc import Callable, Iterable
from typing import Any

from tallybayes.errors import TallyBayesError
from tallybayes.explain.wording import value_text
from tallybayes.tables.values import quoted

PREDICTION = "prediction"


def output_names(classes: Iterable[Any]) -> list[str]:
    return [PREDICTION, *(f"p_{value_text(label)}" for label in classes)]


def refuse_collisions(names: Iterable[str], fold: Callable[[str], object], system: str, remedy: str) -> None:
    """`fold` gives what the system takes a name to be."""
    seen: dict[object, str] = {}
    for name in names:
        if (key := fold(name)) in seen:
            raise TallyBayesError(
                f"The columns {quoted(seen[key])} and {quoted(name)} would collide. "
                f"{system} takes them for the same name. {remedy}"
            )
        seen[key] = name
