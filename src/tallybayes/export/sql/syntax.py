"""SQLGlot nodes, made without the deep copy that its own operators take of each operand."""

from collections.abc import Callable, Iterable, Sequence
from functools import reduce

from sqlglot import exp

Node = exp.Expr

# Operands side by side. Nesting such runs keeps within SQLite's depth and number of arguments.
_RUN = 32


def number(value: float) -> Node:
    """With an exponent, or DuckDB and Spark would read a decimal and compute with it."""
    text = repr(float(value))
    return exp.Literal(this=text if "e" in text else f"{text}e0", is_string=False)


def integer(value: int) -> Node:
    return exp.Literal(this=str(int(value)), is_string=False)


def string(value: str) -> Node:
    return exp.Literal.string(value)


def call(name: str, *arguments: Node) -> Node:
    """A function exactly as named, with none of the guards that SQLGlot adds to those that it knows."""
    return exp.Anonymous(this=name, expressions=list(arguments))


def cast(value: Node, type_name: str) -> Node:
    """To a type as the engine spells it."""
    return exp.Cast(this=value, to=exp.DataType(this=exp.DataType.Type.USERDEFINED, kind=type_name))


def infix(operator: type[exp.Binary], *operands: Node) -> Node:
    """Operands joined from left to right."""
    wrapped = (exp.Paren(this=node) if isinstance(node, exp.Binary) else node for node in operands)
    return reduce(lambda left, right: operator(this=left, expression=right), wrapped)


def case(
    branches: Iterable[tuple[Node, Node]], otherwise: Node | None = None, of: Node | None = None
) -> Node:
    ifs = [exp.If(this=condition, true=result) for condition, result in branches]
    return exp.Case(this=of, ifs=ifs, default=otherwise) if ifs else otherwise or exp.Null()


def in_runs(combine: Callable[..., Node], operands: Sequence[Node]) -> Node:
    """An associative `combine` of any number of operands. It is never called with one alone."""
    while len(operands) > 1:
        runs = (operands[first : first + _RUN] for first in range(0, len(operands), _RUN))
        operands = [combine(*run) if len(run) > 1 else run[0] for run in runs]
    return operands[0]


def joined(operator: type[exp.Binary], operands: Sequence[Node]) -> Node:
    return in_runs(lambda *run: infix(operator, *run), operands)
