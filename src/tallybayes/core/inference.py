"""Drawing up a plan from the first batch: the families asked for, and a guess for the rest."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from tallybayes.arrays import Flags
from tallybayes.core.plan import IGNORE, Group, Plan, Reason
from tallybayes.errors import TallyBayesError
from tallybayes.families import FAMILIES, Bernoulli, Categorical, Family, Gaussian, Multinomial, Text
from tallybayes.families.text import GIVEN
from tallybayes.naming import KEY_NAME, POSITIONAL_NAME, ROW_NUMBER_NAME, is_key_name
from tallybayes.tables.batch import Batch
from tallybayes.tables.columns import Column
from tallybayes.tables.from_arrays import DOCUMENT_COLUMN
from tallybayes.tables.sparse import Sparse
from tallybayes.tables.values import Kind, Name, listed, quoted
from tallybayes.text.prose import is_prose

_MADE_UP_NAME = re.compile(rf"{POSITIONAL_NAME.pattern}|Unnamed: \d+")
_DATE = re.compile(r"(\d{4}[-/年]\d\d?[-/月]\d\d?日?|\d\d?[-/.]\d\d?[-/.]\d{4})([ T]\d\d?:\d\d.*)?")

_SAMPLE = 500
_LARGE_SAMPLE = 200_000


def draw_plan(batch: Batch, families: Any) -> Plan:
    """`families` is None, one family for all columns, or a mapping from columns to families."""
    width = len(batch.names)
    names = batch.names if isinstance(batch.names, range) else tuple(batch.names)
    for_all = None if families is None or isinstance(families, Mapping) else _family(families)
    asked = _asked_by_position(families, batch) if isinstance(families, Mapping) else {}
    uniform = batch.uniform_kind
    if uniform and not asked and (for_all or isinstance(names, range)):
        choice = for_all or _for_numbers(batch, uniform)
        if isinstance(choice, Family) and not choice.reads_documents:
            return Plan(names, (Group(choice, range(width)),), (uniform,))

    members: dict[tuple[Family, int], list[int]] = {}
    left_out: dict[int, Reason] = {}
    is_plain = np.zeros(width, bool) if for_all else _plain_numbers(batch)
    is_plain[list(asked)] = False
    if uniform and is_plain.any():
        members[_for_numbers(batch, uniform), -1] = np.flatnonzero(is_plain).tolist()
    for position in np.flatnonzero(~is_plain).tolist():
        choice = asked.get(position) or for_all or guess_family(batch, position)
        if isinstance(choice, Text) and not choice.reads_tokens and batch.column(position).kind == "tokens":
            choice = replace(choice, tokenizer=GIVEN)
        if isinstance(choice, Family):
            members.setdefault((choice, position if choice.reads_documents else -1), []).append(position)
        else:
            left_out[position] = choice
    if not members and "no values" not in left_out.values():
        reasons = ", ".join(f"{quoted(names[at])} ({reason})" for at, reason in list(left_out.items())[:8])
        raise TallyBayesError(f"No column is left to learn from: {reasons}. Give one of them a family.")
    kinds = (uniform,) if uniform else tuple(batch.column(position).kind for position in range(width))
    groups = (Group.of(family, sorted(positions)) for (family, _), positions in members.items())
    return Plan(names, tuple(sorted(groups, key=lambda group: group.positions[0])), kinds, left_out)


def _plain_numbers(batch: Batch) -> Flags:
    """The columns of a batch of numbers whose families need no closer look."""
    if not batch.uniform_kind or isinstance(batch.names, range):
        return np.full(len(batch.names), bool(batch.uniform_kind))
    names = [str(name).strip() for name in batch.names]
    suspect: Flags = np.isnan(batch.numbers(0, 1)[0])
    for pattern in (ROW_NUMBER_NAME, KEY_NAME, _MADE_UP_NAME)[
        : 2 if _MADE_UP_NAME.fullmatch(names[0]) else 3
    ]:
        suspect |= np.fromiter(map(pattern.fullmatch, names), bool, len(names))
    return ~suspect


def asks_for_token_lists(families: Any) -> bool | None:
    """Whether a list of lists of strings should be read as documents; None if it must speak for itself."""
    family = families.get(DOCUMENT_COLUMN) if isinstance(families, Mapping) else families
    if isinstance(family, Text) and family.reads_tokens:
        return True
    return None if families is None or isinstance(family, Text) or family == Text.name else False


def settle_undecided(plan: Plan, batch: Batch) -> Plan:
    """Give a family to each column that has had no values until this batch."""
    found = plan.locate(batch)
    for position in plan.undecided:
        if (at := found[position]) is not None and isinstance(choice := guess_family(batch, at), Family):
            plan = plan.with_column(choice, position, batch.column(at).kind)
    return plan


def guess_family(batch: Batch, position: int) -> Family | Reason:
    name = batch.names[position]
    if batch.uniform_kind and not isinstance(name, str):
        return _for_numbers(batch, batch.uniform_kind)
    column = batch.column(position)
    if column.kind == "empty":
        return "no values"
    if _is_spill(batch, position):
        return "spill"
    if column.kind == "tokens":
        return Text(tokenizer=GIVEN)
    if column.declared_text:
        return Text()
    if column.kind in ("date", "other") and not column.declared_categorical:
        return "date" if column.kind == "date" else "unreadable type"
    if is_key_name(name) and (choice := _for_key(str(name), column)):
        return choice
    if column.declared_categorical:
        return Categorical()
    if column.kind == "text":
        return _for_strings(name, column)
    return _for_numbers(batch, column.kind)


def _is_spill(batch: Batch, position: int) -> bool:
    """Whether a column with no name in the header only catches a few rows that ran over."""
    if not _MADE_UP_NAME.fullmatch(str(batch.names[position])) or _MADE_UP_NAME.fullmatch(
        str(batch.names[0])
    ):
        return False
    column = batch.column(position)
    return len(column.sample(_LARGE_SAMPLE)) < 0.05 * min(len(column), _LARGE_SAMPLE)


def _for_numbers(batch: Batch, kind: Kind) -> Family:
    if isinstance(batch, Sparse):
        return Multinomial()
    return Bernoulli() if kind == "boolean" else Gaussian()


def _for_key(name: str, column: Column) -> Family | Reason | None:
    """A column named like a key identifies rows, unless it is a measurement or has few values."""
    values = column.sample(_SAMPLE)
    if column.kind == "boolean" or any(
        isinstance(value, float) and not value.is_integer() for value in values
    ):
        return None
    if ROW_NUMBER_NAME.fullmatch(name.strip()) or len(set(values)) > min(len(values) / 2, _SAMPLE / 5):
        return "identifier"
    return Categorical()


def _for_strings(name: Name, column: Column) -> Family | Reason:
    values = [str(value) for value in column.sample(_SAMPLE) if value != ""]
    if values and all(map(_DATE.fullmatch, values)):
        return "date"
    counts = Counter(values)
    if is_prose(str(name), list(counts), list(counts.values())):
        return Text()
    # A small sample of a column with thousands of categories is nearly unique too.
    if _nearly_unique(values) and _nearly_unique(column.sample(_LARGE_SAMPLE)):
        return "nearly unique"
    return Categorical()


def _nearly_unique(values: list[Any]) -> bool:
    return len(set(values)) >= 0.9 * len(values) + 2


def _family(given: Any) -> Family | Reason:
    if isinstance(given, Family):
        return given
    if isinstance(given, str) and given.lower() in (*FAMILIES, IGNORE):
        return "as asked" if given.lower() == IGNORE else FAMILIES[given.lower()]()
    raise TallyBayesError(
        f"There is no family {quoted(given)}. Choose from {', '.join(FAMILIES)} and {IGNORE}."
    )


def _asked_by_position(families: Mapping[Any, Any], batch: Batch) -> dict[int, Family | Reason]:
    width = len(batch.names)
    positions = {} if isinstance(batch.names, range) else {name: at for at, name in enumerate(batch.names)}
    asked = {}
    for column, family in families.items():
        if column in positions:
            asked[positions[column]] = _family(family)
        elif isinstance(column, Integral) and -width <= int(column) < width:
            asked[int(column) % width] = _family(family)
        else:
            raise TallyBayesError(
                f"A family is given for {quoted(column)}, which is not a column to learn from. "
                f"The columns are {listed(batch.names, 30)}."
            )
    return asked
