"""A model: a plan, a tally and settings, with the scorer that follows from them."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from tallybayes.arrays import Array
from tallybayes.core.decision import Classes
from tallybayes.core.plan import Plan
from tallybayes.core.scorer import Scorer
from tallybayes.core.settings import Settings
from tallybayes.core.tally import Tally
from tallybayes.core.waiting import Waiting, WaitingCells, reconsidered
from tallybayes.errors import NoWeightError, TallyBayesError
from tallybayes.kernels.jit import state_lock
from tallybayes.scorecard.upkeep import refuse_if_far_from_a_refit
from tallybayes.stats.base import NotLearnedError
from tallybayes.tables.batch import Batch
from tallybayes.tables.labels import Labels, checked_label, sorted_classes, typed_classes
from tallybayes.tables.values import Name, listed

_UNCHECKED_SHARE = 0.01


@dataclass(eq=False)
class Model:
    """Every method either completes or leaves the model as it was."""

    plan: Plan
    settings: Settings
    tally: Tally = field(default_factory=Tally)
    target: Name | None = None
    # The column of a file that weighted the rows.
    weight_column: str | None = None
    # Whether the files had them, which tells what 1,250 means in a later one.
    decimal_commas: bool = False
    # Theirs, "dmy" or "mdy", which tells what 03/05/2024 means.
    date_order: str | None = None
    # NumPy's name for the type of the labels; None leaves it to NumPy.
    label_dtype: str | None = None
    # Whether the classes were declared, so that no other is allowed and none vanishes.
    closed: bool = False
    absent_classes: list[Any] = field(default_factory=list)
    # By position, the cells of the plan's undecided columns.
    waiting: Waiting = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._scorer: Scorer | None = None
        self._unchecked_weight = np.inf

    def __getstate__(self) -> dict[str, Any]:
        # The arrays are written after the lock is released, so they must be copies.
        with state_lock:
            tally, waiting = self.tally.over(self.tally.classes), copy.deepcopy(self.waiting)
            return {**vars(self), "tally": tally, "waiting": waiting, "_scorer": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        # A loader may hand over read-only or memory-mapped arrays.
        self.tally = self.tally.over(self.tally.classes)

    @property
    def scorer(self) -> Scorer:
        scorer = self._scorer
        if scorer is None:
            with state_lock:
                scorer = self._scorer or Scorer(
                    self.plan, self.tally, self.settings, self.classes(), self.labels()
                )
                self._scorer = scorer
        return scorer

    @property
    def scoring_plan(self) -> Plan:
        """The plan with each column's family as it scores; see `Tally.resolved`."""
        with state_lock:
            return self._scorer.plan if self._scorer else self.tally.resolved(self.plan)[0]

    def classes(self) -> Classes:
        return Classes(self.tally.classes, self.absent_classes)

    def labels(self) -> Array:
        """The classes, in the type that they were given in."""
        return typed_classes(self.tally.classes, self.label_dtype)

    def require_rows(self) -> None:
        if not self.tally.class_weights.any():
            raise NoWeightError("learn from")

    def check_settings(self) -> None:
        """Raise if the priors or the loss do not suit the classes."""
        if self.settings.priors is not None:
            self.classes().priors(self.settings.priors)
        if self.settings.loss is not None:
            self.classes().loss(self.settings.loss)

    def configure(self, settings: Settings) -> None:
        with state_lock:
            self.settings, self._scorer = settings, None

    def allow_absent_keys(self, learned: Batch) -> None:
        """From now on, read a dict that lacks a key as those of the batch were read."""
        if learned.absent_keys not in ("refused", self.plan.absent_keys):
            with state_lock:
                self.plan, self._scorer = replace(self.plan, absent_keys=learned.absent_keys), None

    def count(self, batch: Batch, labels: Labels, n_jobs: int | None = None) -> Model:
        """A model of just these rows, under this plan."""
        tally, found = (
            Tally.of(self.plan, batch, labels, n_jobs),
            self.plan.undecided and self.plan.locate(batch),
        )
        waiting = {
            position: WaitingCells.of(batch, at, labels)
            for position in self.plan.undecided
            if (at := found[position]) is not None
        }
        return Model(self.plan, self.settings, tally, label_dtype=labels.dtype, waiting=waiting)

    def learn(self, batch: Batch, labels: Labels, n_jobs: int | None = None) -> None:
        self.merge(self.count(batch, labels, n_jobs), consume=True)

    def declare(self, classes: Sequence[Any]) -> None:
        """Allow these classes alone from now on, and let none of them vanish."""
        self.merge(Model(self.plan, self.settings), classes)

    def stop_waiting(self) -> None:
        """Leave the doubted columns out for good, and keep none of their values."""
        with state_lock:
            self.plan, self.waiting = (
                replace(self.plan, doubted=frozenset()) if self.plan.doubted else self.plan,
                {},
            )

    def merge(self, other: Model, declared: Sequence[Any] | None = None, consume: bool = False) -> None:
        """Add another model's counts; see `declare` and `Tally.plus`."""
        with state_lock:
            plan = self.plan if other.plan is self.plan else self.plan.joined(other.plan)
            tally, added = self.tally, other.tally.typed_like(self.tally.classes)
            if (
                plan.bias is not None
                and len(plan.bias) == 1
                and set(added.without_empty_classes().classes) - plan.bias.keys()
            ):
                raise TallyBayesError(
                    f"The model was tuned on the one class {listed(plan.bias)}, "
                    "so it found nothing to tell classes "
                    "apart by. Fit it again, on a first batch that holds several classes."
                )
            if declared is not None and not self.closed:
                classes = sorted_classes(map(checked_label, declared))
                _refuse_undeclared(Tally().over(classes), tally)
                tally = tally.over(classes)
            if declared is not None or self.closed:
                _refuse_undeclared(tally, added)
            dtype = _wider(self.label_dtype, other.label_dtype) if tally.has_counted else other.label_dtype
            plan, admitted = reconsidered(plan, self.waiting, other.waiting)
            self.tally = tally.plus(added.over(added.classes) if other is self else added, consume)
            for counts in admitted:
                self.tally = self.tally.plus(counts.typed_like(self.tally.classes), consume=True)
            for position in plan.undecided:
                self.waiting.setdefault(position, WaitingCells()).extend(
                    other.waiting.get(position, WaitingCells())
                )
            self.waiting = {at: cells for at, cells in self.waiting.items() if at in plan.doubted}
            self.plan, self.closed, self._scorer = plan, self.closed or declared is not None, None
            if added.has_counted and added is other.tally:
                self.label_dtype = dtype

    def extend(self, other: Model, declared: Sequence[Any] | None = None, consume: bool = False) -> None:
        """`merge`, once the model has been fitted. A tuned one refuses to end far from a fresh fit."""
        with state_lock:
            if self._is_due_for_check(other):
                trial = replace(self, tally=self.tally.over(self.tally.classes))
                trial.merge(other, declared)
                refuse_if_far_from_a_refit(trial.plan, trial.tally, has_forgotten=False)
                self._unchecked_weight = 0.0
            self.merge(other, declared, consume)

    def _is_due_for_check(self, change: Model) -> bool:
        """A check takes time in proportion to the model, so small changes wait for others."""
        self._unchecked_weight += change.tally.class_weights.sum()
        return bool(
            self.plan.tuning and self._unchecked_weight > _UNCHECKED_SHARE * self.tally.class_weights.sum()
        )

    def subtract(self, removed: Model) -> None:
        with state_lock:
            tally = self.tally.minus(removed.tally.typed_like(self.tally.classes))
            if self._is_due_for_check(removed):
                refuse_if_far_from_a_refit(self.plan, tally, has_forgotten=True)
                self._unchecked_weight = 0.0
            if any(cells for at, cells in removed.waiting.items() if at not in self.plan.doubted):
                raise NotLearnedError("they have values in a column that has had none")
            self.stop_waiting()
            if not self.closed:
                tally = tally.without_empty_classes()
                self._remember(tally.unknown(self.tally.classes))
            self.tally, self._scorer = tally, None

    def empty_like(self) -> Model:
        empty = Model(self.plan, self.settings, target=self.target, absent_classes=self.absent_classes)
        if self.closed:
            empty.tally, empty.closed = Tally().over(self.tally.classes), True
        else:
            empty._remember(self.tally.classes)
        return empty

    def _remember(self, labels: Sequence[Any]) -> None:
        """Let the priors and the loss go on naming classes that have no rows here."""
        if self.settings.priors is not None or self.settings.loss is not None:
            self.absent_classes = sorted_classes([*self.absent_classes, *labels])


def _refuse_undeclared(declared: Tally, tally: Tally) -> None:
    if unknown := declared.unknown(tally.classes):
        raise TallyBayesError(
            f"The label {listed(unknown)} is not among the classes declared: {listed(declared.classes)}."
        )


def _wider(first: str | None, second: str | None) -> str | None:
    """A dtype that holds labels of both."""
    if first == second or first is None or second is None:
        return first if first == second else None
    kinds = np.dtype(first).kind + np.dtype(second).kind
    return np.promote_types(first, second).str if set(kinds) <= set("biuf") else "object"
