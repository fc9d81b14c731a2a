"""A worked example to hand in: Markdown with LaTeX formulas, from the priors to the decision."""

import math
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction

from tallybayes.explain.markdown import aligned, formula, in_formula, literal, table
from tallybayes.explain.wording import value_text
from tallybayes.explain.worked import Line, WorkedExample
from tallybayes.explain.worked_sheets import caveats, settings_text, step_notes
from tallybayes.families.working import (
    NormalDensity,
    PoissonMass,
    Product,
    Ratio,
    SmoothedRatio,
    Step,
    latex_numbers,
)
from tallybayes.language import tr

_MOST_CLASSES, _MOST_LINES, _MOST_ITEMS, _OPERANDS_IN_LINE = 10, 40, 30, 5
_ROW = r"\boldsymbol{x}"


def write_up(example: WorkedExample, row: int) -> str:
    writer = _Writer(example)
    sections = [
        (tr("The row to classify"), writer.question(row)),
        (tr("Prior probabilities"), writer.priors()),
        (tr("Factors") if writer.is_tuned else tr("Class-conditional probabilities"), writer.likelihoods()),
        (tr("Scores") if writer.is_tuned else tr("Joint probabilities"), writer.joints()),
        (tr("Posterior probabilities"), writer.posteriors()),
        *([(tr("Conditional risks"), writer.risks())] if writer.weighs_risks else []),
        (tr("Decision"), writer.decision()),
    ]
    blocks = ["# " + tr("Naive Bayes, step by step")]
    for number, (heading, body) in enumerate(sections, 1):
        blocks += [f"## {number}. {heading}", *body]
    return "\n\n".join(blocks) + "\n"


class _Writer:
    """Each method gives the paragraphs, tables and formulas of one section."""

    def __init__(self, example: WorkedExample) -> None:
        self.example, self.is_tuned = example, not example.settings
        self.weighs_risks = example.loss is not None or example.reject_cost is not None
        self.shown = example.likeliest_classes(_MOST_CLASSES)
        self.lines, self.rest = example.strongest_lines(self.shown, _MOST_LINES)
        labels = {index: value_text(example.classes[index]) for index in self.shown}
        self.names = {index: literal(label) for index, label in labels.items()}
        self.symbols = {index: in_formula(label) or f"c_{{{index + 1}}}" for index, label in labels.items()}

    def question(self, row: int) -> Iterator[str]:
        yield tr("Which of these classes does row {row} belong to?", row=row)
        yield "\n".join(f"- $c_{{{index + 1}}}$ = {name}" for index, name in self.names.items())
        rows = [[f"$x_{{{at}}}$", literal(line.term), _value(line)] for at, line in enumerate(self.lines, 1)]
        yield table([tr("symbol"), tr("term"), tr("value")], rows)
        if not self.is_tuned:
            yield tr("By Bayes' theorem, and taking the columns to be independent within a class:")
            yield formula(rf"P(c \mid {_ROW}) = \frac{{P(c)}}{{P({_ROW})}} \prod_j P(x_j \mid c)")
        yield tr("Settings: {settings}.", settings=settings_text(self.example))

    def priors(self) -> Iterator[str]:
        prior = self.example.prior
        if prior.skipped:
            yield tr("This model uses no priors.")
            return
        if not isinstance(step := prior.step(0), Ratio):
            yield tr("These are fitted with the factors.") if self.is_tuned else tr("These are given.")
        elif step.correction[0]:
            yield tr(
                r"With the Laplace correction $\alpha$, for $n$ rows of $K$ classes, $n_c$ in class $c$:"
            )
            yield formula(r"P(c) = \frac{n_c + \alpha}{n + K\alpha}")
        else:
            yield tr("Each is the share of the $n$ training rows that are in the class:")
            yield formula(r"P(c) = \frac{n_c}{n}")
        name = "f_0" if self.is_tuned else "P"
        yield aligned(f"{name}({symbol}) &{_worked(prior, index)}" for index, symbol in self.symbols.items())

    def likelihoods(self) -> Iterator[str]:
        yield from self._rules()
        for number, line in enumerate(self.lines, 1):
            yield f"### $x_{{{number}}}$: {literal(line.term)}" + f" = {_value(line)}" * (not line.is_bag)
            if line.skipped:
                yield tr("Skipped ({reason}): it is no evidence for any class.", reason=tr(line.skipped))
                continue
            if line.is_bag:
                yield self._items(line)
            yield aligned(f"{self._factor(number, line, at)} &{_worked(line, at)}" for at in self.shown)
        if self.rest:
            yield f"### {self.rest.term}"
            yield aligned(f"f({self.symbols[at]}) &{_equals(self.rest, at)}" for at in self.shown)

    def _rules(self) -> Iterator[str]:
        """The general formula of each kind of step that follows."""
        steps = [line.step(0) for line in self.lines]
        if ratios := [step for step in steps if type(step) is Ratio]:
            yield tr(
                "Of the $n_c$ rows of class $c$ that have a value in a column, $n_{c,v}$ have the value $v$."
            )
            if ratios[0].correction[0]:
                yield tr(r"With the Laplace correction $\alpha$, for a column of $L$ values:")
                yield formula(r"P(v \mid c) = \frac{n_{c,v} + \alpha}{n_c + L\alpha}")
            else:
                yield formula(r"P(v \mid c) = \frac{n_{c,v}}{n_c}")
        if any(isinstance(step, SmoothedRatio) for step in steps):
            yield tr(
                r"By a kernel density, $\tilde{n}_{c,r}$ of the $n_c$ rows of class $c$ lie in a range $r$:"
            )
            yield formula(r"P(x \in r \mid c) = \frac{\tilde{n}_{c,r}}{n_c}")
        if any(isinstance(step, NormalDensity) for step in steps):
            yield tr(
                r"A measurement has a normal density, with the class's mean $\mu$ and deviation $\sigma$:"
            )
            yield formula(
                r"p(x \mid c) = \frac{1}{\sqrt{2\pi}\sigma} \exp\left(-\frac{(x - \mu)^2}{2\sigma^2}\right)"
            )
        if any(isinstance(step, PoissonMass) for step in steps):
            yield tr(r"A count has a Poisson distribution, with the class's rate $\lambda$:")
            yield formula(r"P(x \mid c) = \frac{1}{x!} \lambda^x \exp(-\lambda)")
        if any(line.items for line in self.lines):
            yield tr("The factor $f$ of a text or a bag is the product of those of its items.")
        if any(isinstance(step, Product) for step in steps):
            yield tr(
                "The factor $f$ of a date has a fraction for each part that tells, such as the month: "
                "the class's rows there, over those that it would have by chance, both smoothed."
            )
        yield from step_notes(self.example)

    def _factor(self, number: int, line: Line, index: int) -> str:
        symbol, step = self.symbols[index], line.step(index)
        if self.is_tuned or line.is_bag or isinstance(step, Product):
            return f"f_{{{number}}}({symbol})"
        column, value = in_formula(line.term), in_formula(value_text(line.value))
        event = f"x_{{{number}}}" if line.cell or not value else f"{column or f'x_{{{number}}}'} = {value}"
        return rf"{'p' if isinstance(step, NormalDensity) else 'P'}({event} \mid {symbol})"

    def _items(self, bag: Line) -> str:
        items = bag.items[:_MOST_ITEMS]
        rows = [
            [literal(item.term), f"{item.value:.4g}", *(f"${_value_of(item, at)}$" for at in self.shown)]
            for item in items
        ]
        # What is not listed: weaker items, and the words that a Bernoulli model misses.
        logs = [
            log - sum(item.log_likelihoods[at] for item in items)
            for at, log in enumerate(bag.log_likelihoods)
        ]
        if any(abs(log) > 1e-9 for log in logs):
            rest = Line("", None, [], logs, items=bag.items[_MOST_ITEMS:])
            rows.append([tr("the rest"), "", *(f"${_value_of(rest, at)}$" for at in self.shown)])
        return table([tr("item"), tr("times"), *self.names.values()], rows)

    def joints(self) -> Iterator[str]:
        example = self.example
        lines = [line for line in (example.prior, *self.lines, self.rest) if line and not line.skipped]
        yield tr("Multiply each class's prior by its factors:")
        for index in self.shown:
            product = _wrapped([_operand(line, index) for line in lines] or ["1"], r"\times")
            joint = _approximately(example.joint_text(index), math.exp(min(example.log_joint[index], 700)))
            yield aligned([f"{self._joint(index)} &= {product}", f"&{_as_fraction(lines, index)}{joint}"])

    def _joint(self, index: int) -> str:
        symbol = self.symbols[index]
        return f"s({symbol})" if self.is_tuned else rf"P({symbol})\,P({_ROW} \mid {symbol})"

    def posteriors(self) -> Iterator[str]:
        example = self.example
        joints = {index: _number(example.joint_text(index)) for index in self.shown}
        total = "S" if self.is_tuned else f"P({_ROW})"
        yield tr("Divide each by the sum over all the classes:")
        yield from caveats(example, self.shown)
        equations = [f"{total} &= {_wrapped([*joints.values(), *self._others()], '+')}"]
        for index, symbol in self.symbols.items():
            share = "" if example.is_impossible else rf"= \frac{{{joints[index]}}}{{{total}}} "
            result = _approximately(example.posterior_text(index), example.posterior[index])
            equations.append(rf"P({symbol} \mid {_ROW}) &{share}{result}")
        yield aligned(equations)

    def _others(self) -> list[str]:
        return [r"\cdots"] * (len(self.shown) < len(self.example.classes))

    def risks(self) -> Iterator[str]:
        example, shown = self.example, self.shown
        loss = {
            (true, chosen): f"{example.loss[true][chosen]:g}" if example.loss else str(int(true != chosen))
            for true in shown
            for chosen in shown
        }
        yield tr(r"$\lambda(c \mid t)$ is the loss of choosing class $c$ when the true class is $t$:")
        yield table(
            ["", *(tr("predicted {label}", label=name) for name in self.names.values())],
            [
                [tr("true {label}", label=self.names[true]), *(loss[true, at] for at in shown)]
                for true in shown
            ],
        )
        yield formula(rf"R(c \mid {_ROW}) = \sum_t \lambda(c \mid t)\,P(t \mid {_ROW})")
        equations = []
        for chosen, symbol in self.symbols.items():
            costs = [
                rf"{_number(loss[at, chosen])} \times {_number(example.posterior_text(at))}" for at in shown
            ]
            risk = _approximately(example.risk_text(chosen), example.risks[chosen])
            equations.append(rf"R({symbol} \mid {_ROW}) &= {_wrapped(costs + self._others(), '+', 3)} {risk}")
        yield aligned(equations)

    def decision(self) -> Iterator[str]:
        example = self.example
        if example.decision is None:
            yield tr(
                "Even the least risk exceeds the reject cost of {cost:g}, so the row is **rejected**.",
                cost=example.reject_cost,
            )
            return
        label = self.names[example.classes.index(example.decision)]
        if self.weighs_risks:
            yield formula(rf"h({_ROW}) = \arg\min_c R(c \mid {_ROW})")
            yield tr("The class of least conditional risk is **{label}**.", label=label)
        else:
            yield formula(rf"h({_ROW}) = \arg\max_c P(c \mid {_ROW})")
            yield tr("The class of greatest posterior probability is **{label}**.", label=label)


def _value(line: Line) -> str:
    if line.is_bag:
        return tr("{n:,} known items", n=len(line.items))
    return literal(f"{value_text(line.value)} {line.cell}".rstrip())


def _number(text: str) -> str:
    latex = latex_numbers(text).replace("exp", r"\exp")
    return f"({latex})" if text.startswith("-") else latex


def _approximately(text: str, exact: float) -> str:
    """A result with its sign: of equality, unless it was rounded."""
    is_exact = text == "0" or (
        exact and "exp" not in text and math.isclose(float(text), exact, rel_tol=1e-12)
    )
    return ("= " if is_exact else r"\approx ") + _number(text)


def _equals(line: Line, index: int) -> str:
    return _approximately(line.factor_text(index), math.exp(min(line.log_likelihoods[index], 700)))


def _formula_of(line: Line, index: int) -> str:
    step = line.step(index)
    return step.latex() if isinstance(step, Step) else ""


def _worked(line: Line, index: int) -> str:
    """All that follows a factor's name."""
    latex = _formula_of(line, index)
    return f"= {latex} {_equals(line, index)}" if latex else _equals(line, index)


def _value_of(line: Line, index: int) -> str:
    latex = _formula_of(line, index)
    return f"{latex} {_equals(line, index)}" if latex else _number(line.factor_text(index))


def _operand(line: Line, index: int) -> str:
    """A factor in a product: as a fraction if it is one."""
    step = line.step(index)
    if isinstance(step, Ratio) and step.denominator:
        return replace(step, correction=(0, 0)).latex()
    return _number(line.factor_text(index))


def _as_fraction(lines: list[Line], index: int) -> str:
    """A product of fractions in its lowest terms, as a textbook gives it, if that is short."""
    product = Fraction(1)
    for step in (line.step(index) for line in lines):
        if not (type(step) is Ratio and step.power == 1 and step.denominator):
            return ""
        product *= Fraction(step.numerator) / Fraction(step.denominator)
    return rf"= \frac{{{product.numerator}}}{{{product.denominator}}} " * (1 < product.denominator < 10**7)


def _wrapped(operands: list[str], operator: str, most: int = _OPERANDS_IN_LINE) -> str:
    """A long sum or product, in lines that fit a page."""
    lines = (f" {operator} ".join(operands[at : at + most]) for at in range(0, len(operands), most))
    return f" \\\\[8pt]\n&\\quad {operator} ".join(lines)
