"""Which family reads which columns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

from tallybayes.errors import TallyBayesError
from tallybayes.families.base import Family
from tallybayes.families.defaults import DOUBTFUL, Reason
from tallybayes.naming import positional_name
from tallybayes.tables.batch import AbsentKeys, Batch
from tallybayes.tables.convert import as_batch
from tallybayes.tables.from_arrays import DOCUMENT_COLUMN
from tallybayes.tables.values import Kind, Name, listed

IGNORE = "ignore"


class Group(NamedTuple):
    """Columns that one family counts together; `positions` index `Plan.columns`."""

    family: Family
    positions: Sequence[int]

    @classmethod
    def of(cls, family: Family, positions: Sequence[int]) -> Group:
        """Positions that run on are kept as a range, which costs nothing however wide the table."""
        if isinstance(positions, range):
            return cls(family, positions)
        run = range(positions[0], positions[-1] + 1)
        return cls(family, run if list(run) == list(positions) else tuple(positions))


class TuningRecord(NamedTuple):
    """The `rows` that were tuned on and the `most_rows` that they can stand for, in observations; and the
    log loss of held-out rows without trees and with them, if any were tried."""

    rows: float
    most_rows: float
    losses: tuple[float, float] | None
    n_trees: int


@dataclass(frozen=True)
class Plan:
    # A range if the columns have no names.
    columns: Sequence[Name]
    groups: tuple[Group, ...]
    # What each column held; one entry stands for all.
    kinds: tuple[Kind, ...]
    left_out: Mapping[int, Reason] = field(default_factory=dict)
    # What tuning adds to each class's log prior; None if the plan was not tuned.
    bias: Mapping[Any, float] | None = None
    # The weight that a tuned model takes for one observation.
    unit: float = 1.0
    tuning: TuningRecord | None = None
    # The family of a number column that joins later.
    numbers: Family = field(kw_only=True)
    # The columns that are left out for now, as more rows may clear them.
    doubted: frozenset[int] = frozenset()
    absent_keys: AbsentKeys = field(default="refused", compare=False)

    @property
    def is_tuned(self) -> bool:
        return self.bias is not None

    @property
    def named(self) -> bool:
        return not isinstance(self.columns, range)

    @cached_property
    def flat_names(self) -> list[str]:
        """What files and databases call the columns; an array's are those of a file with no header."""
        return [str(name) if self.named else positional_name(at) for at, name in enumerate(self.columns)]

    def term_name(self, position: int) -> str:
        """What explanations call a column; an array's are x0, x1 and so on, as in scikit-learn."""
        return str(self.columns[position]) if self.named else f"x{position}"

    def kind(self, position: int) -> Kind:
        return self.kinds[position if len(self.kinds) > 1 else 0]

    def names(self, group: Group) -> list[Name]:
        return [self.columns[position] for position in group.positions]

    def family_names(self) -> dict[Name, str]:
        names = dict.fromkeys(self.columns, IGNORE)
        for group in reversed(self.groups):
            names.update(
                zip(self.names(group), group.family.column_families(len(group.positions)), strict=True)
            )
        return names

    @cached_property
    def undecided(self) -> list[int]:
        """The columns that may yet join the plan."""
        return [at for at, reason in self.left_out.items() if reason == "no values" or at in self.doubted]

    @cached_property
    def text_column(self) -> Name | None:
        """The one column that the plan reads, if it is text: a bare document stands for it."""
        used = {position for _, positions in self.groups for position in positions[:2]}
        is_text = len(used) == 1 and self.groups[0].family.reads_documents
        return self.columns[used.pop()] if is_text else None

    @cached_property
    def takes_token_lists(self) -> bool:
        return self.text_column is not None and self.groups[0].family.reads_tokens

    def read(self, data: Any) -> Batch:
        """Users' data as a batch for this plan."""
        return as_batch(data, self.takes_token_lists, (self.columns, self.absent_keys))

    def locate(self, batch: Batch) -> Sequence[int | None]:
        """Where the batch has each of the plan's columns."""
        given, width = len(batch.names), len(self.columns)
        if self.named and not isinstance(batch.names, range) and tuple(batch.names) == self.columns:
            return range(width)
        if isinstance(batch.names, range):
            # The numbers that pandas gives to the columns of a file with no header are names too.
            by_name = self.named and given > width and all(name in batch.names for name in self.columns)
        else:
            by_name = self.named or (
                isinstance(batch.names[0], int) and set(self.columns) <= set(batch.names)
            )
        if by_name:
            found = {name: position for position, name in enumerate(batch.names)}
            if given == 1 and DOCUMENT_COLUMN in found and batch.column(0).declared_text and self.text_column:
                found = {self.text_column: 0}
            return [found.get(name) for name in self.columns]
        if given != width:
            raise TallyBayesError(
                f"X has {given} features, but tallybayes is expecting {width} features as input. "
                "Columns without names must be the ones that the model was fitted on, in the same order."
            )
        return range(width)

    def bind(self, batch: Batch) -> list[Batch]:
        """Each group's part of a batch."""
        found = self.locate(batch)
        if isinstance(found, range):
            return [family.prepare(batch.select(positions)) for family, positions in self.groups]
        if None in found:
            self.refuse_absent(found, batch)
        parts = (
            [at for position in positions if (at := found[position]) is not None]
            for _, positions in self.groups
        )
        return [
            family.prepare(batch.select(Group.of(family, part).positions))
            for (family, _), part in zip(self.groups, parts, strict=True)
        ]

    def effort(self, parts: Sequence[Batch]) -> int:
        """The work of reading a bound batch, in cells."""
        return sum(family.effort(part) for (family, _), part in zip(self.groups, parts, strict=True))

    def refuse_absent(self, found: Sequence[int | None], batch: Batch) -> None:
        absent = [
            name for at, name in enumerate(self.columns) if found[at] is None and at not in self.left_out
        ]
        if absent:
            hint = " (a list of strings is read as documents)" * (list(batch.names) == [DOCUMENT_COLUMN])
            raise TallyBayesError(
                f"The model needs the column{'s' * (len(absent) > 1)} {listed(absent)}, "
                "but the data has only "
                f"{listed(batch.names)}{hint}. Add what is absent; its cells may be left blank (None)."
            )

    def with_column(self, family: Family, position: int, kind: Kind) -> Plan:
        """The plan after an undecided column has shown what it holds."""
        kinds = tuple(kind if at == position else self.kind(at) for at in range(len(self.columns)))
        left_out = {at: reason for at, reason in self.left_out.items() if at != position}
        groups = (*self.groups, Group.of(family, [position]))
        return replace(self, groups=groups, kinds=kinds, left_out=left_out, doubted=self.doubted - {position})

    def leaving_out(self, position: int, reason: Reason, for_now: bool) -> Plan:
        doubted = self.doubted | {position} if for_now and reason in DOUBTFUL else self.doubted - {position}
        return replace(self, left_out={**self.left_out, position: reason}, doubted=doubted)

    def with_doubts(self) -> Plan:
        return replace(self, doubted=frozenset(at for at, why in self.left_out.items() if why in DOUBTFUL))

    def joined(self, other: Plan) -> Plan:
        """The plan under which tallies of both plans add up."""
        plan = self
        if (self.columns, self.bias) == (other.columns, other.bias):
            for family, positions in other.groups:
                if len(positions) == 1 and positions[0] in self.undecided:
                    plan = plan.with_column(family, positions[0], other.kind(positions[0]))
            extra = set(plan.groups) - set(other.groups)
            if set(other.groups) <= set(plan.groups) and all(
                set(at) <= set(other.undecided) for _, at in extra
            ):
                for at in plan.undecided:
                    if other.left_out[at] != "no values":
                        plan = plan.leaving_out(at, other.left_out[at], for_now=at in other.doubted)
                return plan
        raise TallyBayesError(
            f"The models have different plans{self._difference(other)}, so their counts do not add. Fit one "
            "shard first, and start the others from its empty_like() (on the command line, fit --like)."
        )

    def _difference(self, other: Plan) -> str:
        mine, theirs = self.family_names(), other.family_names()
        for name in (*mine, *theirs):
            if mine.get(name) != theirs.get(name):
                one, other_one = mine.get(name, "absent"), theirs.get(name, "absent")
                return f" (column {name!r} is {one} in one, {other_one} in the other)"
        return " (columns in another order or of other types, or other options, bins or weights)"
