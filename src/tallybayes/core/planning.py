"""Drawing up a plan from a survey: the families that are asked for, and the defaults for the rest."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from tallybayes.core.plan import IGNORE, Group, Plan
from tallybayes.errors import TallyBayesError
from tallybayes.families import FAMILIES, Family, defaults
from tallybayes.families.defaults import WHY_LEFT_OUT, Reason
from tallybayes.tables.batch import Batch
from tallybayes.tables.from_arrays import DOCUMENT_COLUMN
from tallybayes.tables.survey import Survey
from tallybayes.tables.values import Name, listed, quoted


@dataclass(frozen=True)
class Planner:
    """`families` is None, one family for all columns, or a mapping from columns to families. `numbers` is
    the family of the number columns that have none, and `defaults` stand for the plain families of their
    names wherever those are chosen."""

    families: Any = None
    numbers: Any = "gaussian"
    defaults: Sequence[Family] = ()

    def __post_init__(self) -> None:
        family = _family(self.numbers, "numbers")
        if not isinstance(family, Family) or family.reads_documents:
            raise TallyBayesError(
                f"numbers must be 'auto' or a family that reads them, not {self.numbers!r}."
            )

    @property
    def number_family(self) -> Family:
        family = _family(self.numbers, "numbers")
        assert isinstance(family, Family)
        return self._with_options(family)

    def _with_options(self, family: Family) -> Family:
        return next((given for given in self.defaults if type(given)() == family), family)

    @property
    def _for_all(self) -> Family | Reason | None:
        return None if self.families is None or isinstance(self.families, Mapping) else _family(self.families)

    def _asked(self, names: Sequence[Name]) -> dict[int, Family | Reason]:
        return _asked_by_position(self.families, names) if isinstance(self.families, Mapping) else {}

    def ignored(self, names: Sequence[Name]) -> list[int]:
        """The columns that need not be read at all."""
        return [at for at, choice in self._asked(names).items() if not isinstance(choice, Family)]

    def survey(self, batch: Batch, n_jobs: int | None = None) -> Survey:
        def is_open(choice: Family | Reason | None) -> bool:
            return choice is None or (isinstance(choice, Family) and defaults.needs_values(choice))

        are_wanted = np.full(len(batch.names), is_open(self._for_all))
        for position, choice in self._asked(batch.names).items():
            are_wanted[position] = is_open(choice)
        # The types of an array's columns say whether ONNX takes it whole, so even the ignored are looked at.
        unread = () if isinstance(batch.names, range) else set(self.ignored(batch.names))
        return Survey.of(batch, are_wanted, unread, n_jobs)

    def plan(self, survey: Survey) -> Plan:
        width, for_all, asked = len(survey.names), self._for_all, self._asked(survey.names)
        numbers, kinds = self.number_family, tuple(held.kind for held in survey.types)
        if (
            isinstance(for_all, Family)
            and kinds in (("number",), ("boolean",))
            and not for_all.reads_documents
        ):
            return Plan(survey.names, (Group(for_all, range(width)),), kinds, numbers=numbers)

        are_plain = np.zeros(width, bool) if for_all else defaults.are_plain_numbers(survey)
        are_plain[list(asked)] = False
        choices: dict[int, Family | Reason] = {}
        for position in np.flatnonzero(~are_plain).tolist():
            choice = asked.get(position) or for_all or defaults.default_family(survey, position, numbers)
            if isinstance(choice, Family):
                choice = defaults.suited(self._with_options(choice), survey, position)
            choices[position] = choice
        if not (are_plain.any() or any(isinstance(choice, Family) for choice in choices.values())):
            # Whoever gives nothing but a count from 1 means it.
            choices |= {position: numbers for position, choice in choices.items() if choice == "row number"}

        # Equal families may differ in how they estimate, which their spelling shows.
        members: dict[tuple[Family, int | str], list[int]] = {}
        for kind in ("number", "boolean"):
            if positions := np.flatnonzero(are_plain & (np.array(kinds) == kind)).tolist():
                family = defaults.for_plain_numbers(survey, positions[0], numbers)
                members.setdefault((family, repr(family)), []).extend(positions)
        for position, choice in choices.items():
            if isinstance(choice, Family):
                key = choice, position if choice.reads_documents else repr(choice)
                members.setdefault(key, []).append(position)
        groups = (Group.of(family, sorted(positions)) for (family, _), positions in members.items())
        left_out = {
            position: choice for position, choice in choices.items() if not isinstance(choice, Family)
        }
        return Plan(
            survey.names,
            tuple(sorted(groups, key=lambda group: group.positions[0])),
            kinds,
            left_out,
            numbers=numbers,
        )

    @property
    def asks_for_token_lists(self) -> bool | None:
        """Whether lists of strings should be read as documents; None if they must speak for themselves."""
        given = self.families.get(DOCUMENT_COLUMN) if isinstance(self.families, Mapping) else self.families
        family = None if given is None else _family(given)
        if isinstance(family, Family) and family.reads_documents:
            return family.reads_tokens or None
        return None if self.families is None else False


def refuse_if_nothing_is_read(plan: Plan) -> None:
    if not (plan.groups or plan.undecided):
        reasons = ", ".join(
            f"{quoted(plan.columns[at])} ({why})" for at, why in list(plan.left_out.items())[:8]
        )
        raise TallyBayesError(f"No column is left to learn from: {reasons}. Give one of them a family.")


def left_out_warning(plan: Plan) -> str | None:
    """Of the columns that are left out because of their values. One named as a key surprises nobody."""
    quiet = "as asked", "identifier", "no weight", "no values"
    named = [
        f"{quoted(plan.columns[at])} ({WHY_LEFT_OUT[why]})"
        for at, why in plan.left_out.items()
        if why not in quiet
    ]
    if not named:
        return None
    columns = ", ".join(named[:8]) + ", and more" * (len(named) > 8)
    return (
        f"Left out{' for now' * bool(plan.doubted)}: {columns}. "
        "To keep a column, give it a family; to pass it over in silence, the family 'ignore'."
    )


def _family(given: Any, role: str = "family") -> Family | Reason:
    if isinstance(given, Family):
        return given
    if isinstance(given, str) and given.lower() in (*FAMILIES, IGNORE):
        return "as asked" if given.lower() == IGNORE else FAMILIES[given.lower()]()
    raise TallyBayesError(
        f"There is no family {quoted(given)}{' for numbers' * (role == 'numbers')}. "
        f"Choose from {', '.join(FAMILIES)} and {IGNORE}."
    )


def _asked_by_position(families: Mapping[Any, Any], names: Sequence[Name]) -> dict[int, Family | Reason]:
    width = len(names)
    positions = {} if isinstance(names, range) else {name: at for at, name in enumerate(names)}
    asked = {}
    for column, family in families.items():
        if column in positions:
            asked[positions[column]] = _family(family)
        elif isinstance(column, Integral) and -width <= int(column) < width:
            asked[int(column) % width] = _family(family)
        else:
            raise TallyBayesError(
                f"A family is given for {quoted(column)}, which is not a column to learn from. "
                f"The columns are {listed(names, 30)}."
            )
    return asked
