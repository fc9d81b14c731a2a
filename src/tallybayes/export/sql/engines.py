"""What each database does in a way of its own.

Tables of numbers travel as one string each, which the engine turns into an array once. Spelled out as CASE
or VALUES, those of a tuned model would be millions of expressions to parse and compile.
"""

import datetime
import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from string import ascii_letters, digits
from typing import Any, ClassVar

from sqlglot import Dialect, exp

from tallybayes.errors import TallyBayesError
from tallybayes.export.sql.syntax import Node, call, case, cast, infix, integer, joined, number, string
from tallybayes.tables.values import MISSING_WORDS, quoted

_MOST_COMPILED_NODES = 400
_HAS_ZONE = ":.*[-+Z]"
_SPACES = "\u00a0\u3000"
_NARROW = digits + ascii_letters + "()+,-./:"
_WIDE = "".join(chr(ord(letter) + 0xFEE0) for letter in _NARROW)


class Engine(ABC):
    # SQLGlot's name for it, and its makers'.
    dialect: ClassVar[str]
    title: ClassVar[str]
    most_columns: ClassVar[float] = math.inf
    float_type: ClassVar[str] = "DOUBLE"
    text_type: ClassVar[str] = "TEXT"
    greatest: ClassVar[str] = "GREATEST"
    least: ClassVar[str] = "LEAST"
    # Whether arithmetic raises an error when its result rounds to 0.
    raises_on_underflow: ClassVar[bool] = False

    def fold(self, name: str) -> object:
        """What the engine takes a quoted name to be."""
        return name.encode().lower()

    def identifier(self, name: str) -> exp.Identifier:
        if not name:
            raise TallyBayesError(f"{self.title} needs a name for the table and each column; one is empty.")
        return exp.Identifier(this=_writable(name), quoted=True)

    def text(self, value: str) -> Node:
        return string(_writable(value))

    def constant(self, value: str | float) -> Node:
        return self.text(value) if isinstance(value, str) else number(value)

    def typed_number(self, value: float) -> Node:
        return cast(number(value), self.float_type)

    def date(self, value: datetime.date) -> Node:
        return cast(string(str(value)), "DATE")

    def label(self, label: Any) -> Node:
        if isinstance(label, bool):
            return exp.Boolean(this=label)
        if isinstance(label, int):
            return integer(label)
        if isinstance(label, float):
            return self.typed_number(label)
        if type(label) is datetime.date:
            return self.date(label)
        return self.text(label.decode(errors="surrogateescape") if isinstance(label, bytes) else str(label))

    def as_number(self, cell: Node, is_boolean: bool) -> Node:
        """A cell as a float; NULL if it is missing."""
        value = cast(cast(cell, "INT") if is_boolean else cell, self.float_type)
        return value if is_boolean else call("NULLIF", value, cast(string("NaN"), self.float_type))

    def as_text(self, cell: Node) -> Node:
        return call("NULLIF", cast(cell, self.text_type), string(""))

    def folded(self, text: Node) -> Node:
        """As near to `tables.spellings.folded` as the engine comes."""
        narrow = call("TRANSLATE", text, string(_WIDE + _SPACES), string(_NARROW + " " * len(_SPACES)))
        return call("LOWER", call("TRIM", narrow))

    def quotient(self, dividend: Node, divisor: Node) -> Node:
        """Marked as the engine's own division, which SQLGlot then leaves as it is."""
        division = infix(exp.Div, dividend, divisor)
        division.set("typed", Dialect.get_or_raise(self.dialect).TYPED_DIVISION)
        return division

    def seconds(self, text: Node) -> Node:
        """From 1970 to a moment in ISO form, which is in UTC unless it names a zone."""
        zoned, bare = (
            call("DATE_PART", string("epoch"), cast(text.copy(), kind))
            for kind in ("TIMESTAMPTZ", "TIMESTAMP")
        )
        return case([(exp.RegexpLike(this=text.copy(), expression=string(_HAS_ZONE)), zoned)], bare)

    def moment_text(self, cell: Node) -> Node:
        return self.as_text(cell)

    def position(self, value: Node, keys: Sequence[str | float]) -> Node:
        """Where a value is among the keys, from 1; 0 if it is not."""
        array = exp.Array(expressions=[self.constant(key) for key in keys])
        typed = array if isinstance(keys[0], str) else cast(array, self.array_type(self.float_type))
        return call("COALESCE", call("ARRAY_POSITION", typed, value), integer(0))

    @abstractmethod
    def cuts_below(self, value: Node, cuts: Sequence[float]) -> Node:
        """How many of the sorted cuts are less than a value that is not NULL."""

    def array_type(self, item_type: str) -> str:
        return f"{item_type}[]"

    def array(self, items: Sequence[float], item_type: str) -> Node:
        return cast(string(f"[{_spelled(items)}]"), self.array_type(item_type))

    def look_up(self, items: Sequence[float], index: Node) -> Node:
        """`items[index]`, counting from 0. The items are all ints or all floats."""
        return self.pick(self.array(items, "BIGINT" if type(items[0]) is int else self.float_type), index)

    def pack(self, values: Sequence[Node]) -> Node:
        """A row's small whole numbers as one value, for `unpack`."""
        return exp.Array(expressions=list(values))

    def unpack(self, packed: Node, index: Node) -> Node:
        return self.pick(packed, index)

    def pick(self, array: Node, index: Node) -> Node:
        place = infix(exp.Add, index, integer(1))
        return exp.Bracket(this=exp.Paren(this=array), expressions=[place], offset=1)

    def fenced(self, select: exp.Select, is_last: bool) -> exp.Select:
        """A step that the planner keeps whole. Otherwise it copies each expression into all that use it, or
        into a WHERE that the user adds, and the copies multiply from step to step."""
        return select.offset(0, copy=False)


class DuckDB(Engine):
    dialect, title = "duckdb", "DuckDB"

    def cuts_below(self, value: Node, cuts: Sequence[float]) -> Node:
        below = exp.Comprehension(
            this=exp.var("cut"),
            expression=exp.var("cut"),
            iterator=self.array(cuts, self.float_type),
            condition=infix(exp.LT, exp.var("cut"), value),
        )
        return call("LEN", exp.Array(expressions=[below]))

    def pick(self, array: Node, index: Node) -> Node:
        return call("LIST_EXTRACT", array, infix(exp.Add, index, integer(1)))

    def fenced(self, select: exp.Select, is_last: bool) -> exp.Select:
        return super().fenced(select, is_last) if is_last else select


class PostgreSQL(Engine):
    dialect, title = "postgres", "PostgreSQL"
    most_columns, float_type, raises_on_underflow = 1664, "FLOAT8", True

    def fold(self, name: str) -> object:
        return name.encode()[:63].decode(errors="ignore")

    def array(self, items: Sequence[float], item_type: str) -> Node:
        return cast(string(f"{{{_spelled(items)}}}"), self.array_type(item_type))

    def cuts_below(self, value: Node, cuts: Sequence[float]) -> Node:
        # WIDTH_BUCKET also counts a bound that equals the value.
        bounds = [math.nextafter(cut, math.inf) for cut in cuts]
        return call("WIDTH_BUCKET", value, self.array(bounds, self.float_type))

    def fenced(self, select: exp.Select, is_last: bool) -> exp.Select:
        """PostgreSQL compiles a query that it expects to be dear, which for a large model takes minutes and
        cannot be cancelled. So the last step is made to look a thousand times cheaper, with as many rows:
        the planner guesses 1,000 rows for a series of unknown length, and a tenth for an unknown LIMIT."""
        select = super().fenced(select, is_last)
        if is_last:
            one, no_limit = (exp.select(value).subquery() for value in (integer(1), cast(exp.Null(), "INT")))
            for extra in ([call("GENERATE_SERIES", integer(1), one)], [], []):
                inner = select.subquery("whole", copy=False)
                select = exp.select(exp.Star(), *extra).from_(inner, copy=False)
                select = select.limit(no_limit.copy(), copy=False)
        return select


class Spark(Engine):
    dialect, title = "spark", "Spark"
    text_type = "STRING"

    def fold(self, name: str) -> object:
        return name.upper().lower()

    def identifier(self, name: str) -> exp.Identifier:
        if "${" in name:
            raise TallyBayesError(
                f"Spark would read part of the name {quoted(name)} as a variable, even in quotes. "
                "Rename it without '${'."
            )
        return super().identifier(name)

    def text(self, value: str) -> Node:
        """Spark puts settings and environment variables in place of `${...}`, even within a string."""
        pieces = _writable(value).replace("${", "$\0{").split("\0")
        return call("CONCAT", *map(string, pieces)) if len(pieces) > 1 else string(value)

    def array_type(self, item_type: str) -> str:
        return f"ARRAY<{item_type}>"

    def moment_text(self, cell: Node) -> Node:
        """As text, a TIMESTAMP would be in the session's zone, and not say so."""
        text = self.as_text(cell.copy())
        # Spark checks the types of both branches, whatever the column's is.
        stamp = call("TRY_TO_TIMESTAMP", cell.copy())
        zoned = call("DATE_FORMAT", stamp, string("yyyy-MM-dd HH:mm:ssXXXXX"))
        return case([(infix(exp.EQ, call("TYPEOF", cell), string("timestamp")), zoned)], text)

    def seconds(self, text: Node) -> Node:
        zoned = call("UNIX_SECONDS", cast(text.copy(), "TIMESTAMP"))
        bare = cast(cast(text.copy(), "TIMESTAMP_NTZ"), "STRING")
        in_utc = call("UNIX_SECONDS", cast(call("CONCAT", bare, string("Z")), "TIMESTAMP"))
        return case([(exp.RegexpLike(this=text.copy(), expression=string(_HAS_ZONE)), zoned)], in_utc)

    def array(self, items: Sequence[float], item_type: str) -> Node:
        return cast(call("SPLIT", string(_spelled(items)), string(",")), self.array_type(item_type))

    def cuts_below(self, value: Node, cuts: Sequence[float]) -> Node:
        is_below = exp.Lambda(this=infix(exp.LT, exp.var("cut"), value), expressions=[exp.var("cut")])
        return call("SIZE", call("FILTER", self.array(cuts, self.float_type), is_below))

    def pick(self, array: Node, index: Node) -> Node:
        return call("GET", array, cast(index, "INT"))

    def fenced(self, select: exp.Select, is_last: bool) -> exp.Select:
        """Spark drops OFFSET 0, but moves no filter past a generator."""
        made = [node for node in select.expressions if isinstance(node, exp.Alias)]
        if sum(1 for _ in select.walk()) > _MOST_COMPILED_NODES:
            for node in made:
                node.set("this", self._interpreted(node.this))
        if is_last:
            carried = [node for node in select.expressions if not isinstance(node, exp.Alias)]
            select.set("expressions", [*carried, call("INLINE", call("ARRAY", call("STRUCT", *made)))])
        return select

    def _interpreted(self, value: Node) -> Node:
        """The same value, through a function that Spark never compiles. It would try to make one Java method
        of all the steps, and run out of memory."""
        first = exp.Lambda(this=exp.var("one"), expressions=[exp.var("one"), exp.var("other")])
        zipped = call("ZIP_WITH", call("ARRAY", value), call("ARRAY", integer(0)), first)
        return call("GET", zipped, integer(0))


class SQLite(Engine):
    """It has no arrays, but reads any part of a blob at once."""

    dialect, title = "sqlite", "SQLite"
    most_columns, float_type, greatest, least = 2000, "REAL", "MAX", "MIN"

    def date(self, value: datetime.date) -> Node:
        return string(str(value))

    def seconds(self, text: Node) -> Node:
        return call("STRFTIME", string("%s"), text)

    def folded(self, text: Node) -> Node:
        for space in _SPACES:
            text = call("REPLACE", text, string(space), string(" "))
        return call("LOWER", call("TRIM", text))

    def as_number(self, cell: Node, is_boolean: bool) -> Node:
        """Any column may hold text, and CAST would make 0 of it. A word becomes infinite, so is refused."""
        words: dict[str, Node] = {word: exp.Null() for word in MISSING_WORDS}
        words |= {"true": number(1), "false": number(0)}
        word = call("LOWER", call("TRIM", call("COALESCE", cell.copy(), string(""))))
        infinite = exp.Literal(this="9e999", is_string=False)
        is_number = infix(exp.EQ, cast(cell.copy(), "NUMERIC"), cell.copy())
        spelled = case(((string(text), value) for text, value in words.items()), infinite, of=word)
        return case([(is_number, cast(cell, "REAL"))], spelled)

    def position(self, value: Node, keys: Sequence[str | float]) -> Node:
        return case(((self.constant(key), integer(at)) for at, key in enumerate(keys, 1)), integer(0), value)

    def cuts_below(self, value: Node, cuts: Sequence[float]) -> Node:
        tests = ((infix(exp.LTE, value.copy(), number(cut)), integer(at)) for at, cut in enumerate(cuts))
        return case(tests, integer(len(cuts)))

    def look_up(self, items: Sequence[float], index: Node) -> Node:
        spelled = list(map(repr, items))
        width = max(map(len, spelled))
        blob = cast(string("".join(item.rjust(width) for item in spelled)), "BLOB")
        # Twice the width in a database that stores UTF-16.
        size = call("LENGTH", cast(string(" " * width), "BLOB"))
        start = infix(exp.Add, infix(exp.Mul, index, size.copy()), integer(1))
        return cast(call("SUBSTR", blob, start, size), "INTEGER" if type(items[0]) is int else "REAL")

    def pack(self, values: Sequence[Node]) -> Node:
        # Character 0 would end the string.
        letters = [call("CHAR", infix(exp.Add, value, integer(1))) for value in values]
        return joined(exp.DPipe, letters)

    def unpack(self, packed: Node, index: Node) -> Node:
        letter = call("SUBSTR", packed, infix(exp.Add, index, integer(1)), integer(1))
        return infix(exp.Sub, call("UNICODE", letter), integer(1))


ENGINES = {engine.dialect: engine for engine in (DuckDB(), SQLite(), PostgreSQL(), Spark())}
_OTHER_NAMES = {"postgresql": "postgres", "sqlite3": "sqlite", "sparksql": "spark"}


def engine_for(dialect: str) -> Engine:
    name = str(dialect).lower()
    if (engine := ENGINES.get(_OTHER_NAMES.get(name, name))) is None:
        raise TallyBayesError(f"There is no SQL dialect {quoted(dialect)}. Choose from {', '.join(ENGINES)}.")
    return engine


def _spelled(items: Sequence[float]) -> str:
    return ",".join(map(repr, items))


def _writable(text: str) -> str:
    if "\0" in text or text.encode(errors="ignore").decode() != text:
        raise TallyBayesError(
            f"{quoted(text)} holds a character that a query cannot: NUL, or a byte that is not Unicode. "
            "Clean it out of the data and fit again."
        )
    return text
