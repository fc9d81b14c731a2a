"""One row's reasoning as data, from which the tables and the write-up are made."""

import math
from dataclasses import dataclass, field, is_dataclass
from typing import Any

from tallybayes.explain.wording import exp_text
from tallybayes.families.working import Step
from tallybayes.language import speaking, tr


@dataclass
class Line:
    """One factor of the joint probability. `steps` has an entry per class, or none."""

    term: str
    value: Any
    steps: list[Step | str]
    log_likelihoods: list[float]
    skipped: str = ""
    # The columns or words that make up a bag, strongest first.
    items: list[Line] = field(default_factory=list)
    is_bag: bool = False
    # The bin that the value falls in.
    cell: str = ""
    # The values that would not have been skipped.
    known: str = ""
    note: str = ""

    def step(self, index: int) -> Step | str:
        return self.steps[index] if self.steps else ""

    def is_zero(self, index: int) -> bool:
        step = self.step(index)
        return (isinstance(step, Step) and step.is_zero) or any(item.is_zero(index) for item in self.items)

    def factor_text(self, index: int) -> str:
        return "0" if self.is_zero(index) else exp_text(self.log_likelihoods[index])

    @classmethod
    def product(cls, term: str, lines: list[Line]) -> Line:
        logs = [sum(column) for column in zip(*(line.log_likelihoods for line in lines), strict=True)]
        return cls(term, None, [], logs, items=lines)


@dataclass
class WorkedExample:
    classes: list[Any]
    # Empty for a tuned model, whose factors are fitted and are no probabilities.
    settings: dict[str, Any]
    prior: Line
    lines: list[Line]
    log_joint: list[float]
    posterior: list[float]
    loss: list[list[float]] | None
    risks: list[float]
    # None if the row is rejected.
    decision: Any
    reject_cost: float | None = None

    def to_dict(self) -> dict[str, Any]:
        """Plain data that strict JSON can hold."""
        logs = enumerate(self.log_joint)
        joint = [0.0 if self.is_ruled_out(index) else math.exp(min(log, 700)) for index, log in logs]
        with speaking("en"):
            return {**_plain(self), "joint": joint}

    def is_ruled_out(self, index: int) -> bool:
        return any(line.is_zero(index) for line in (self.prior, *self.lines))

    @property
    def is_impossible(self) -> bool:
        """Whether every class is ruled out."""
        return all(map(self.is_ruled_out, range(len(self.classes))))

    def joint_text(self, index: int) -> str:
        return "0" if self.is_ruled_out(index) else exp_text(self.log_joint[index], 7)

    def posterior_text(self, index: int) -> str:
        is_zero = self.is_ruled_out(index) and self.posterior[index] < 1e-100
        return "0" if is_zero else f"{self.posterior[index]:.7g}"

    def risk_text(self, index: int) -> str:
        return "0" if abs(self.risks[index]) < 1e-250 else f"{self.risks[index]:.5g}"

    def likeliest_classes(self, most: int) -> list[int]:
        """In their own order, and with the decision among them."""

        def rank(index: int) -> tuple[bool, float]:
            return self.classes[index] != self.decision, -self.log_joint[index]

        return sorted(sorted(range(len(self.classes)), key=rank)[:most])

    def strongest_lines(self, classes: list[int], most: int) -> tuple[list[Line], Line | None]:
        """The lines that best tell these classes apart, and the product of any others."""
        lines = self.lines
        if len(lines) <= most:
            return lines, None

        def spread(at: int) -> float:
            logs = [lines[at].log_likelihoods[index] for index in classes]
            return max(logs) - min(logs)

        order = sorted(range(len(lines)), key=spread, reverse=True)
        kept, rest = sorted(order[: most - 1]), [lines[at] for at in order[most - 1 :]]
        return [lines[at] for at in kept], Line.product(tr("{n:,} weaker terms", n=len(rest)), rest)


def _plain(data: Any) -> Any:
    if isinstance(data, Step):
        return str(data)
    if is_dataclass(data):
        data = vars(data)
    if isinstance(data, dict):
        return {key: _plain(value) for key, value in data.items()}
    if isinstance(data, list):
        return [_plain(value) for value in data]
    return None if isinstance(data, float) and not math.isfinite(data) else data
