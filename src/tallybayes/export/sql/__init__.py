"""A model as one SELECT."""

import datetime
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from sqlglot import exp

from tallybayes.arrays import Floats
from tallybayes.core.scorer import Scorer
from tallybayes.errors import TallyBayesError
from tallybayes.export.names import output_names, refuse_collisions
from tallybayes.export.parts import Part, Tables, parts_of, positions_of
from tallybayes.export.sql.engines import Engine, engine_for
from tallybayes.export.sql.steps import Steps, Value
from tallybayes.export.sql.syntax import Node, call, case, cast, in_runs, infix, integer, joined, number
from tallybayes.export.sql.terms import Terms
from tallybayes.export.sql.trees import leaves_of
from tallybayes.kernels.grid import DEPTH
from tallybayes.tables.values import quoted

# Past these, engines take minutes or gigabytes just to plan the query.
MOST_TERMS = 10_000
MOST_NUMBERS = 3_000_000
MOST_CATEGORIES = 50_000

# A class this far behind gets probability 0, as PostgreSQL raises an error where EXP would underflow.
_FAR_BEHIND = -600


def to_sql(
    scorer: Scorer, loss: Floats | None, table: str | Sequence[str], dialect: str, keep: Sequence[str] = ()
) -> str:
    engine, parts = engine_for(dialect), parts_of(scorer, "SQL")
    labels, keep = scorer.classes.present, list(dict.fromkeys([keep] if isinstance(keep, str) else keep))
    names = output_names(labels)
    read = dict.fromkeys(scorer.plan.flat_names[at] for part in parts for at in positions_of(part))
    for columns, remedy in (
        (names, "Rename one of the classes and fit again."),
        ([*keep, *names], "Do not keep that column, or rename it in a view."),
        (read, "Rename one of them and fit again."),
    ):
        refuse_collisions(columns, engine.fold, engine.title, remedy)
    _check_size(scorer, parts, loss)

    steps = Steps(engine, _table_parts(table))
    # A class with a prior of 0 has no score.
    terms = Terms(steps, scorer.plan, np.flatnonzero(np.isfinite(scorer.log_prior)).tolist())
    for part in parts:
        terms.add(part)
    scores = {
        index: steps.let(
            "score", joined(exp.Add, [cast(number(scorer.log_prior[index]), engine.float_type), *added])
        )
        for index, added in terms.by_class.items()
    }
    top = _extreme(steps, engine.greatest, scores)
    chances = _posterior(steps, scores, top)
    if loss is not None:
        scores = {index: _risk(steps, chances, costs) for index, costs in enumerate(loss.T)}
        top = _extreme(steps, engine.least, scores)
    # CASE takes the first class of those that tie.
    results = [case(((score(), _label(engine, labels[index])) for index, score in scores.items()), of=top())]
    zero = cast(number(0), engine.float_type)
    results += [chances[index]() if index in chances else zero.copy() for index in range(len(labels))]
    if terms.faults:
        sound = steps.let("sound", case([(joined(exp.Or, terms.faults), exp.false())], exp.true()))
        results = [case([(sound(), result)]) for result in results]
    query = steps.select(keep, dict(zip(names, results, strict=True)))
    return query.sql(engine.dialect, copy=False)


def _table_parts(table: str | Sequence[str]) -> Sequence[str]:
    parts = table.split(".") if isinstance(table, str) else table
    if not (
        isinstance(parts, Sequence) and 1 <= len(parts) <= 3 and all(type(part) is str for part in parts)
    ):
        raise TallyBayesError(
            f"The table must be a name such as 'people' or 'crm.people', or a list of up to three parts of "
            f"one, not {quoted(table)}."
        )
    return parts


def _extreme(steps: Steps, function: str, values: dict[int, Value]) -> Value:
    return steps.let("best", in_runs(partial(call, function), [value() for value in values.values()]))


def _posterior(steps: Steps, scores: dict[int, Value], top: Value) -> dict[int, Value]:
    odds = {}
    for index, score in scores.items():
        gap = infix(exp.Sub, score(), top())
        is_near = infix(exp.GT, gap.copy(), integer(_FAR_BEHIND))
        odds[index] = steps.let("odds", case([(is_near, call("EXP", gap))], integer(0)))
    total = steps.let("total", joined(exp.Add, [value() for value in odds.values()]))
    # Marked as the engine's own division, which SQLGlot then leaves as it is.
    typed = steps.engine.dialect in ("postgres", "sqlite")
    return {
        index: steps.let("p", exp.Div(this=value(), expression=total(), typed=typed))
        for index, value in odds.items()
    }


def _risk(steps: Steps, chances: dict[int, Value], costs: Floats) -> Value:
    terms = [infix(exp.Mul, chance(), number(costs[true])) for true, chance in chances.items() if costs[true]]
    return steps.let("risk", joined(exp.Add, terms or [number(0)]))


def _label(engine: Engine, label: Any) -> Node:
    if isinstance(label, bool):
        return exp.Boolean(this=label)
    if isinstance(label, int):
        return integer(label)
    if isinstance(label, float):
        return cast(number(label), engine.float_type)
    if type(label) is datetime.date and engine.dialect != "sqlite":
        return cast(engine.text(str(label)), "DATE")
    return engine.text(label.decode(errors="surrogateescape") if isinstance(label, bytes) else str(label))


def _check_size(scorer: Scorer, parts: list[Part], loss: Floats | None) -> None:
    tables = [part for part in parts if isinstance(part, Tables)]
    columns = [column for part in tables for column in part.columns]
    trees = [tree.nodes for part in tables for tree in part.trees]
    for column in columns:
        if len(column.binning) > MOST_CATEGORIES:
            raise TallyBayesError(
                f"The column {scorer.plan.flat_names[column.position]!r} has {len(column.binning):,} "
                f"categories, and the limit for SQL is {MOST_CATEGORIES:,}. Fit again with the family "
                "'ignore' for it, or export to ONNX."
            )
    n_classes = len(scorer.labels)
    # Turning a score into a probability takes about as much as three terms.
    n_terms = n_classes * (sum(len(positions_of(part)) for part in parts) + len(trees) + 3)
    n_terms += sum(int(nodes[-1, DEPTH]) for nodes in trees) + (0 if loss is None else loss.size)
    n_rows = sum(len(column.table) for column in columns) + sum(
        int(leaves_of(nodes).sum()) for nodes in trees
    )
    remedy = "Tune with a lower max_pairs" if trees else "Use fewer columns, categories or classes"
    for size, most, what in ((n_terms, MOST_TERMS, "terms"), (n_rows * n_classes, MOST_NUMBERS, "numbers")):
        if size > most:
            raise TallyBayesError(
                f"The query would hold {size:,} {what}, and the limit is {most:,}. "
                f"{remedy}, or export to ONNX."
            )
