"""Classes as the command line names them, and the loss and the priors that options give."""

import math
from collections.abc import Sequence
from typing import Any

from tallybayes.core.model import Model
from tallybayes.core.settings import checked_priors
from tallybayes.errors import TallyBayesError
from tallybayes.tables.values import listed, quoted


def loss_for(model: Model | None, entries: Sequence[Sequence[str]], new_classes: Sequence[Any] = ()) -> Any:
    """The loss that `--loss` gives, or else the model's own."""
    if not entries:
        return model.settings.loss if model else None
    known = [*model.tally.classes, *model.absent_classes] if model else []
    classes = list(dict.fromkeys([*new_classes, *known]))
    loss: dict[Any, dict[Any, float]] = {}
    for *names, text in entries:
        if not math.isfinite(cost := _number(text)):
            raise TallyBayesError(f"--loss takes TRUE PREDICTED COST, and the cost {text!r} is not a number.")
        true, predicted = (class_named(name, classes, "--loss") for name in names)
        loss.setdefault(true, {})[predicted] = cost
    return loss


def priors_for(entries: Sequence[Sequence[str]], classes: Sequence[Any]) -> Any:
    """What `--priors` gives. If it leaves one class out, that has the rest."""
    if [*map(list, entries)] == [["uniform", ""]]:
        return "uniform"
    priors = {}
    for entry in entries:
        if not math.isfinite(share := _number(entry[1])):
            raise TallyBayesError(f"--priors takes CLASS SHARE, or uniform, and not {' '.join(entry)!r}.")
        priors[class_named(entry[0], classes, "--priors")] = share
    if len(rest := [label for label in classes if label not in priors]) == 1:
        priors[rest[0]] = max(0.0, 1 - sum(priors.values()))
    return checked_priors(priors)


def class_named(text: str, classes: Sequence[Any], option: str) -> Any:
    """The class that a word on the command line spells."""
    for label in classes:
        is_boolean = isinstance(label, bool) and text.lower() == str(label).lower()
        if str(label) == text or is_boolean or label == _number(text):
            return label
    raise TallyBayesError(
        f"{option} names {quoted(text)}, which is not a class. The classes are {listed(classes, 30)}."
    )


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan
