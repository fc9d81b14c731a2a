"""Named values, each computed once, as a chain of SELECTs over one table.

There is no join and no grouping, so rows stream through in their order and need no key.
"""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from sqlglot import exp

from tallybayes.errors import TallyBayesError
from tallybayes.export.sql.engines import Engine
from tallybayes.export.sql.syntax import Node

_SOURCE = "source"
# In bytes. PostgreSQL cuts a name at 63.
_LONGEST_ROLE = 50


class Value(NamedTuple):
    name: str

    def __call__(self) -> Node:
        """A fresh reference: a node can have only one parent."""
        return exp.Column(this=self.identifier())

    def identifier(self) -> exp.Identifier:
        return exp.Identifier(this=self.name, quoted=not re.fullmatch("[A-Za-z][A-Za-z0-9_]*", self.name))


class Steps:
    def __init__(self, engine: Engine, table: Sequence[str]) -> None:
        self.engine = engine
        parts = zip(("this", "db", "catalog"), map(engine.identifier, reversed(table)), strict=False)
        self._table = exp.Table(**dict(parts), alias=exp.TableAlias(this=exp.to_identifier(_SOURCE)))
        # A step must not hide the table.
        self._prefix = "stage" if table[-1].lower().startswith("step") else "step"
        self._definitions: dict[str, Node] = {}
        self._uses: dict[str, set[str]] = {}
        self._steps: dict[str, int] = {}

    def cell(self, column: str) -> Node:
        """Qualified, as SQLite would take the bare quoted name of an absent column for a string."""
        return exp.Column(this=self.engine.identifier(column), table=exp.to_identifier(_SOURCE))

    def let(self, role: str, definition: Node) -> Value:
        """Name an expression of the table's cells, or one of earlier values. `role` may be users' text."""
        word = re.sub(r"\W+", "_", role).encode()[:_LONGEST_ROLE].decode(errors="ignore").strip("_")
        name = f"{word or 'value'}_{len(self._definitions) + 1}"
        uses = {column.name for column in definition.find_all(exp.Column) if not column.table}
        self._definitions[name], self._uses[name] = definition, uses
        self._steps[name] = 1 + max((self._steps[used] for used in uses), default=0)
        return Value(name)

    def align(self, values: Sequence[Value]) -> None:
        """Put values that nothing uses yet side by side, in a step after all their inputs."""
        last = 1 + max((self._steps[used] for value in values for used in self._uses[value.name]), default=0)
        self._steps |= {value.name: last for value in values}

    def select(self, kept: Sequence[str], results: Mapping[str, Node]) -> exp.Select:
        """The query that gives the table's `kept` columns and then the results."""
        outputs = {column: self.let("kept", self.cell(column)) for column in kept}
        made = {name: self.let("result", result) for name, result in results.items()}
        last = max(2, *self._steps.values())
        self._steps |= {value.name: last for value in made.values()}
        outputs |= made

        needed, selects = {value.name for value in outputs.values()}, []
        order = {name: at for at, name in enumerate(self._definitions)}
        for step in range(last, 0, -1):
            selects.append(self._select(step, sorted(needed, key=order.__getitem__), step == last))
            new = {name for name in needed if self._steps[name] == step}
            needed = (needed - new).union(*(self._uses[name] for name in new))
        tables = [
            exp.CTE(this=select, alias=exp.TableAlias(this=self._name(step)))
            for step, select in enumerate(reversed(selects), 1)
        ]
        identifier = self.engine.identifier
        columns = [exp.Alias(this=value(), alias=identifier(name)) for name, value in outputs.items()]
        query = exp.Select(expressions=columns).from_(exp.Table(this=self._name(last)), copy=False)
        query.set("with_", exp.With(expressions=tables))
        return query

    def _name(self, step: int) -> exp.Identifier:
        return exp.Identifier(this=f"{self._prefix}_{step}", quoted=False)

    def _select(self, step: int, names: Sequence[str], is_last: bool) -> exp.Select:
        title, most = self.engine.title, self.engine.most_columns
        if len(names) > most:
            raise TallyBayesError(
                f"The query would need {len(names):,} columns at once, and {title} allows {most:,}. "
                "Use fewer columns or classes, or export to ONNX."
            )
        columns = [
            exp.Alias(this=self._definitions[name], alias=Value(name).identifier())
            if self._steps[name] == step
            else Value(name)()
            for name in names
        ]
        source = self._table if step == 1 else exp.Table(this=self._name(step - 1))
        select = exp.Select(expressions=columns or [exp.Null()]).from_(source, copy=False)
        return self.engine.fenced(select, is_last)
