"""A model as one SELECT."""

import re
from collections.abc import Sequence
from functools import partial

import numpy as np
from sqlglot import Generator, exp

from tallybayes.arrays import Floats
from tallybayes.core.scorer import Scorer
from tallybayes.errors import TallyBayesError
from tallybayes.export.names import output_names, refuse_collisions
from tallybayes.export.parts import Tables, parts_of, positions_of
from tallybayes.export.sql.engines import engine_for
from tallybayes.export.sql.limits import check_size
from tallybayes.export.sql.steps import Steps, Value
from tallybayes.export.sql.syntax import Node, call, case, in_runs, infix, integer, joined, number
from tallybayes.export.sql.terms import Terms
from tallybayes.tables.values import quoted

# A class this far behind gets probability 0, as PostgreSQL raises an error where EXP would underflow.
_FAR_BEHIND = -600
# Nobody will read a query of more characters.
_LONGEST_LAID_OUT = 300_000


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
    check_size(scorer, parts, loss)

    steps = Steps(engine, _table_parts(table))
    # A class with a prior of 0 has no score.
    terms = Terms(steps, scorer.plan, np.flatnonzero(np.isfinite(scorer.log_prior)).tolist())
    for part in parts:
        terms.add(part)
    steps.align(terms.spelled_out)
    scores = {index: _score(steps, scorer.log_prior[index], added) for index, added in terms.by_class.items()}
    top = _extreme(steps, engine.greatest, scores)
    chances = _posterior(steps, scores, top)
    if loss is not None:
        scores = {index: _risk(steps, chances, costs) for index, costs in enumerate(loss.T)}
        top = _extreme(steps, engine.least, scores)
    # CASE takes the first class of those that tie.
    results = [case(((score(), engine.label(labels[index])) for index, score in scores.items()), of=top())]
    results += [
        chances[index]() if index in chances else engine.typed_number(0) for index in range(len(labels))
    ]
    if terms.faults:
        sound = steps.let("sound", case([(joined(exp.Or, terms.faults), exp.false())], exp.true()))
        results = [case([(sound(), result)]) for result in results]
    query = steps.select(keep, dict(zip(names, results, strict=True)))
    if any(isinstance(part, Tables) and part.trees for part in parts):
        return query.sql(engine.dialect, copy=False)
    text = query.sql(engine.dialect)
    # Laying a query out would disturb users' text that holds a line break, or SQLGlot's mark for one.
    if len(text) > _LONGEST_LAID_OUT or "\n" in text or Generator.SENTINEL_LINE_BREAK in text:
        return text
    text = re.sub(r"\n +THEN ", " THEN ", query.sql(engine.dialect, copy=False, pretty=True))
    # The calls that fold a spelling take one line.
    return re.sub(r"(?s)CASE LOWER\(\n.*?(?=\n +WHEN )", lambda found: re.sub(r"\n +", " ", found[0]), text)


def _table_parts(table: str | Sequence[str]) -> Sequence[str]:
    parts = table.split(".") if isinstance(table, str) else table
    is_name = isinstance(parts, Sequence) and all(type(part) is str for part in parts)
    if not (is_name and 1 <= len(parts) <= 3):
        raise TallyBayesError(
            f"The table must be a name such as 'people' or 'crm.people', not {quoted(table)}. "
            "A list of up to three parts of a name will do too."
        )
    return parts


def _score(steps: Steps, log_prior: float, terms: list[Node]) -> Value:
    return steps.let("score", joined(exp.Add, [steps.engine.typed_number(log_prior), *terms]))


def _extreme(steps: Steps, function: str, values: dict[int, Value]) -> Value:
    return steps.let("best", in_runs(partial(call, function), [value() for value in values.values()]))


def _posterior(steps: Steps, scores: dict[int, Value], top: Value) -> dict[int, Value]:
    odds = {}
    for index, score in scores.items():
        gap = infix(exp.Sub, score(), top())
        is_near = infix(exp.GT, gap.copy(), integer(_FAR_BEHIND))
        odds[index] = steps.let("odds", case([(is_near, call("EXP", gap))], integer(0)))
    total = steps.let("total", joined(exp.Add, [value() for value in odds.values()]))
    return {index: steps.let("p", steps.engine.quotient(value(), total())) for index, value in odds.items()}


def _risk(steps: Steps, chances: dict[int, Value], costs: Floats) -> Value:
    terms = [infix(exp.Mul, chance(), number(costs[true])) for true, chance in chances.items() if costs[true]]
    return steps.let("risk", joined(exp.Add, terms or [number(0)]))
