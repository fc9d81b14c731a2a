"""One row's reasoning, written out as a textbook would."""

import math
from dataclasses import asdict, dataclass, field
from typing import Any


@dataclass
class Line:
    """One factor of the joint probability. `steps` and `log_likelihoods` have an entry per class."""

    term: str
    value: Any
    steps: list[str]
    log_likelihoods: list[float]
    skipped: str = ""
    # The columns or words that make up a bag, strongest first.
    items: list["Line"] = field(default_factory=list)
    is_bag: bool = False
    # The bin that the value falls in.
    cell: str = ""


@dataclass
class WorkedExample:
    classes: list[Any]
    settings: dict[str, Any]
    prior: Line
    lines: list[Line]
    log_joint: list[float]
    posterior: list[float]
    loss: list[list[float]] | None
    risks: list[float]
    # None if the row is rejected.
    decision: Any

    def to_dict(self) -> dict[str, Any]:
        """Plain data that strict JSON can hold."""
        joint = [math.exp(min(logarithm, 700)) for logarithm in self.log_joint]
        return dict(_finite({**asdict(self), "joint": joint}))


def _finite(data: Any) -> Any:
    if isinstance(data, dict):
        return {key: _finite(value) for key, value in data.items()}
    if isinstance(data, list):
        return [_finite(value) for value in data]
    return None if isinstance(data, float) and not math.isfinite(data) else data
