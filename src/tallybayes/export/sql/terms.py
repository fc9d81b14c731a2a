"""Each kind of part as SQL: a list of terms for every class."""

import math
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

import numpy as np
from sqlglot import exp

from tallybayes.arrays import Floats
from tallybayes.core.plan import Plan
from tallybayes.export.aliases import aliases_of
from tallybayes.export.calendar import Operator, written_part
from tallybayes.export.parts import LARGEST_COUNT, ColumnTable, Curves, Lines, Part, Tables
from tallybayes.export.sql.cases import column_case, pair_case
from tallybayes.export.sql.steps import Steps, Value
from tallybayes.export.sql.syntax import Node, call, case, cast, infix, integer, joined, number, string
from tallybayes.export.sql.trees import last_node, packed_bins
from tallybayes.scorecard.layout import Pair
from tallybayes.scorecard.wording import part_name
from tallybayes.tables.grid import MISSING_BIN, RARE_BIN, DateCuts
from tallybayes.tables.valid_range import FINITE, ValidRange
from tallybayes.tables.values import MISSING_WORDS

# This many deviations or counts are as good as none, and their square is still far from underflow.
_NEGLIGIBLE = 1e-60
# How far rounding the leaves of all the trees may move a score.
_LEAF_ERROR = 2.5e-10
# Tables are spelled out while the terms are few, up to so many entries in one and in all.
_MOST_NAMED_TERMS, _MOST_BRANCHES, _MOST_BRANCHES_IN_ALL = 400, 1200, 6000


class Terms:
    """`by_class` gathers what is added to each class's score, and `faults` the tests for a bad cell."""

    def __init__(self, steps: Steps, plan: Plan, classes: Sequence[int]) -> None:
        self._steps, self._engine, self._plan = steps, steps.engine, plan
        self.by_class: dict[int, list[Node]] = {index: [] for index in classes}
        self.faults: list[Node] = []
        self._branches_left = _MOST_BRANCHES_IN_ALL
        self.spelled_out: list[Value] = []
        self._seconds: dict[int, Value] = {}

    def add(self, part: Part) -> None:
        if isinstance(part, Curves):
            self._add_curves(part)
        elif isinstance(part, Lines):
            self._add_lines(part)
        else:
            self._add_tables(part)

    def _number(self, position: int, valid_range: ValidRange | None) -> Value:
        cell, is_boolean = self._cell(position), self._plan.kind(position) == "boolean"
        if self._plan.kind(position) == "text":
            word = call("LOWER", call("TRIM", cast(cell.copy(), self._engine.text_type)))
            cell = case([(exp.In(this=word, expressions=list(map(string, MISSING_WORDS))), exp.Null())], cell)
        value = self._steps.let(self._plan.flat_names[position], self._engine.as_number(cell, is_boolean))
        if valid_range:
            within = exp.Between(
                this=value(), low=number(valid_range.lowest), high=number(valid_range.highest)
            )
            self.faults.append(exp.Paren(this=exp.Not(this=within)))
        return value

    def _cell(self, position: int) -> Node:
        return self._steps.cell(self._plan.flat_names[position])

    def _moment(self, position: int) -> Value:
        """A date's seconds since 1970. It is read as text, which tells a time zone from none."""
        if position not in self._seconds:
            text = call("TRIM", self._engine.moment_text(self._cell(position)))
            for mark, standard in ("/", "-"), ("年", "-"), ("月", "-"), ("日", ""):
                text = call("REPLACE", text, string(mark), string(standard))
            given = self._steps.let("input", text)
            is_time = joined(exp.Or, [infix(exp.Like, given(), string(form)) for form in ("_:%", "__:%")])
            # Engines would guess at any other form, each in its own way.
            forms = [
                (infix(exp.Like, given(), string("____-%-%")), given()),
                (is_time, infix(exp.DPipe, string("1970-01-01 "), given())),
            ]
            written = self._steps.let("date", case(forms))
            seconds = cast(self._engine.seconds(written()), self._engine.float_type)
            self._seconds[position] = read = self._steps.let("seconds", call("FLOOR", seconds))
            is_given = infix(exp.NEQ, given(), string(""))
            self.faults.append(exp.Paren(this=infix(exp.And, is_given, infix(exp.Is, read(), exp.Null()))))
        return self._seconds[position]

    def _written(self, operator: Operator, left: Node, right: Any) -> Node:
        operands = left.copy(), right if isinstance(right, Node) else number(right)
        if operator != "//":
            return infix(exp.Add if operator == "+" else exp.Mul, *operands)
        return self._steps.let("whole", call("FLOOR", self._engine.quotient(*operands)))()

    def _clipped(self, value: Value, lowest: float, highest: float, tiny: float) -> Node:
        """Not with LEAST and GREATEST, which pass over NULL in some engines."""
        branches = [
            (infix(exp.LT, value(), number(lowest)), number(lowest)),
            (infix(exp.GT, value(), number(highest)), number(highest)),
        ]
        if self._engine.raises_on_underflow:
            branches.append((infix(exp.LT, call("ABS", value()), number(tiny)), number(0)))
        return case(branches, value())

    def _add_curves(self, part: Curves) -> None:
        for column, position in enumerate(part.positions):
            tiny = _NEGLIGIBLE / part.scale[column].max()
            given = self._number(position, part.valid_range)
            value = self._steps.let(
                "x", self._clipped(given, part.lowest[column], part.highest[column], tiny)
            )
            means = np.where(np.abs(part.mean[column]) < tiny, 0.0, part.mean[column])
            for index, terms in self.by_class.items():
                gap = infix(exp.Sub, value(), number(means[index]))
                square = call("POWER", infix(exp.Mul, gap, number(part.scale[column, index])), integer(2))
                terms.append(_if_present(infix(exp.Sub, number(part.peak[column, index]), square)))

    def _count(self, position: int, part: Lines) -> Value:
        value = self._number(position, part.valid_range)
        if part.threshold is None:
            return self._steps.let("count", self._clipped(value, 0, LARGEST_COUNT, _NEGLIGIBLE))
        sides = (exp.GT, 1), (exp.LTE, 0)
        tests = ((infix(side, value(), number(part.threshold)), number(on)) for side, on in sides)
        return self._steps.let("count", cast(case(tests), self._engine.float_type))

    def _add_lines(self, part: Lines) -> None:
        counts = [self._count(position, part) for position in part.positions]
        if part.by_root:
            size = joined(exp.Add, [_if_present(count()) for count in counts])
            factor = call("POWER", call(self._engine.greatest, size, integer(1)), number(-0.5))
            share = self._steps.let("share", factor)
            counts = [self._steps.let("count", infix(exp.Mul, count(), share())) for count in counts]
        for count, slope, offset in zip(counts, part.slope, part.offset, strict=True):
            for index, terms in self.by_class.items():
                term = infix(exp.Mul, count(), number(slope[index]))
                if offset[index]:
                    term = infix(exp.Add, term, number(offset[index]))
                terms.append(_if_present(term))

    def _add_tables(self, part: Tables) -> None:
        values = [self._value(column) for column in part.columns]
        bins = [self._bin(column, value) for column, value in zip(part.columns, values, strict=True)]
        spelled = cache(lambda axis: self._known_spelling(part.columns[axis], values[axis]))
        names = [self._plan.flat_names[column.position] for column in part.columns]
        n_terms = (len(part.columns) + len(part.pairs)) * len(self.by_class)
        for axis, column in enumerate(part.columns):
            if self._spells_out(column.table, n_terms):
                self._add_cases(
                    names[axis], column.table, partial(column_case, self._engine, column, spelled(axis))
                )
            else:
                self._add_lookups(column.table, bins[axis])
        for pair, table in part.pairs:
            if pair.combinations is None and self._spells_out(table, n_terms):
                read = [part.columns[axis] for axis in pair.axes], list(map(spelled, pair.axes)), pair.sides
                name = "_".join(names[axis][:10] for axis in pair.axes)
                self._add_cases(name, table.reshape(*pair.shape, -1), partial(pair_case, self._engine, *read))
            else:
                self._add_lookups(table, self._pair_cell(pair, bins))
        if not part.trees:
            return
        packed = packed_bins(self._steps, bins, list(part.unknown))
        decimals = math.ceil(math.log10(len(part.trees) / 2 / _LEAF_ERROR))
        for tree in part.trees:
            # Nodes are most of the query: one class can do without them, and the rest with fewer digits.
            margins = (tree.table - tree.table[:, :1]).round(decimals)
            self._add_lookups(margins, last_node(self._steps, tree, packed))

    def _spells_out(self, table: Floats, n_terms: int) -> bool:
        """Whether a table is small enough to be read, and the query has room for it."""
        size = len(table) * (len(self.by_class) - 1)
        fits = n_terms <= _MOST_NAMED_TERMS and size <= min(_MOST_BRANCHES, self._branches_left)
        self._branches_left -= size * fits
        return fits

    def _add_cases(self, name: str, table: Floats, written: Callable[[Floats], Node]) -> None:
        """What each class gains over the first, which then needs no terms."""
        first, *others = self.by_class
        for index in others:
            if (margins := table[..., index] - table[..., first]).any():
                self.spelled_out.append(term := self._steps.let(f"log_odds_{name}", written(margins)))
                self.by_class[index].append(term())

    def _known_spelling(self, column: ColumnTable, value: Value) -> Value:
        """A category as the model spells it."""
        if not (isinstance(column.binning, tuple) and (aliases := aliases_of(column))):
            return value
        engine, keys = self._engine, column.binning
        respelled = case(
            (
                (engine.constant(alias), engine.constant(keys[at - RARE_BIN - 1]))
                for alias, at in aliases.items()
            ),
            value(),
            of=engine.folded(value()) if column.reads_text else value(),
        )
        is_known = exp.In(this=value(), expressions=list(map(engine.constant, keys)))
        return self._steps.let(self._plan.flat_names[column.position], case([(is_known, value())], respelled))

    def _pair_cell(self, pair: Pair, bins: Sequence[Value]) -> Value:
        engine, steps = self._engine, (pair.sides[0] * pair.shape[1], pair.sides[1])
        places = (
            engine.look_up(step.tolist(), bins[axis]()) for step, axis in zip(steps, pair.axes, strict=True)
        )
        cell = infix(exp.Add, *places)
        if pair.combinations is not None:
            cell = engine.position(cast(cell, engine.float_type), pair.combinations.astype(float).tolist())
        return self._steps.let("cell", cell)

    def _value(self, column: ColumnTable) -> Value:
        engine, binning, name = self._engine, column.binning, self._plan.flat_names[column.position]
        if column.reads_text:
            return self._steps.let(name, engine.as_text(self._cell(column.position)))
        if isinstance(binning, DateCuts):
            part = written_part(self._moment(column.position)(), binning.part, self._written)
            return self._steps.let(f"{part_name(binning.part)}_{name}", cast(part, engine.float_type))
        return self._number(column.position, None if isinstance(binning, tuple) else FINITE)

    def _bin(self, column: ColumnTable, value: Value) -> Value:
        engine, binning = self._engine, column.binning
        if not len(binning):
            passed = integer(0)
        elif isinstance(binning, tuple):
            passed = self._category(column, value)
        else:
            passed = engine.cuts_below(value(), column.cuts.tolist())
        is_missing = exp.Is(this=value(), expression=exp.Null())
        found = case([(is_missing, integer(MISSING_BIN))], infix(exp.Add, passed, integer(1)))
        return self._steps.let("bin", found)

    def _category(self, column: ColumnTable, value: Value) -> Node:
        """Its position among the column's categories, from 1; 0 if no spelling of it is there."""
        assert isinstance(column.binning, tuple)
        engine, aliases = self._engine, aliases_of(column)
        exact = engine.position(value(), column.binning)
        if not aliases:
            return exact
        alias = engine.position(engine.folded(value()) if column.reads_text else value(), list(aliases))
        positions = engine.look_up([0, *(at - RARE_BIN for at in aliases.values())], alias)
        return call("COALESCE", call("NULLIF", exact, integer(0)), positions)

    def _add_lookups(self, table: Floats, row: Value) -> None:
        for index, terms in self.by_class.items():
            if table[:, index].any():
                terms.append(self._engine.look_up(table[:, index].tolist(), row()))


def _if_present(term: Node) -> Node:
    return call("COALESCE", term, integer(0))
