"""Scoring: the prior plus each group's terms, a block of rows at a time."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

import numpy as np

from tallybayes.arrays import Array, Floats
from tallybayes.core.decision import Classes, Decision
from tallybayes.core.plan import Plan
from tallybayes.core.settings import Settings
from tallybayes.core.tally import Tally
from tallybayes.errors import TallyBayesError
from tallybayes.kernels import jit
from tallybayes.kernels.posterior import choose_best, copy_scores, normalise
from tallybayes.kernels.scoring import fill_rows
from tallybayes.kernels.threads import blocks, in_order, split, thread_count
from tallybayes.shapes import in_lanes
from tallybayes.tables.batch import BLOCK_CELLS, Batch
from tallybayes.tables.convert import as_one_row

# Writes a block's part of the result from its scores; False if they cannot be ranked.
Finish = Callable[[Floats, Array], bool]

_FLOAT = np.dtype(np.float64)
_FEW_ROWS = 64
_ONE_ROW = "one row"
# Cells times classes that are worth a thread.
_SPAN_WORK = 2**20
_SPAN_ROWS = 2**16


def _to_posterior(scores: Floats, out: Array) -> bool:
    return normalise(scores, False, out)


def _to_log_posterior(scores: Floats, out: Array) -> bool:
    return normalise(scores, True, out)


class Scorer:
    """A model's estimates at one moment. It never changes, so any number of threads may share it."""

    def __init__(self, plan: Plan, tally: Tally, settings: Settings, classes: Classes, labels: Array) -> None:
        if not tally.class_weights.any():
            raise TallyBayesError("The model has no rows yet. Fit it, or merge fitted models into it.")
        # As it was counted, before any family was chosen from the counts.
        self.counted_plan = plan
        plan, tally = tally.resolved(plan)
        self.plan, self.settings, self.classes, self.labels = plan, settings, classes, labels
        self.class_weights = tally.class_weights.copy()
        self.prior = _prior(self.class_weights / plan.unit, settings, classes)
        with np.errstate(divide="ignore"):
            self.log_prior = np.log(self.prior) if settings.uses_prior else np.zeros(len(labels))
        if plan.bias:
            self.log_prior += [plan.bias.get(label, 0.0) for label in tally.classes]
            self.log_prior -= np.logaddexp.reduce(self.log_prior)
        smoothing = replace(settings.smoothing, unit=plan.unit)
        self.estimates = [
            group.family.estimate(tally.stats[group], len(group.positions), smoothing, tally.classes)
            for group in plan.groups
        ]
        self._shapes = [estimate.shape for estimate in self.estimates]
        self._start = in_lanes((self.log_prior + sum(shape.constant for shape in self._shapes))[None])
        self._label_list, self._last_decision = labels.tolist(), Decision()
        self._served: set[object] = set()
        self._group_names = [plan.names(group) for group in plan.groups] if plan.named else None
        only = plan.groups[0] if len(plan.groups) == 1 else None
        is_block = only and self._shapes[0].valid_range and len(only.positions) == len(plan.columns)
        # The width of a float array that is a block just as it stands.
        self._block_width = len(plan.columns) if is_block else -1

    def posterior(self, data: Any, n_jobs: int | None = None) -> Floats:
        return self._run(data, _to_posterior, None, n_jobs)

    def log_posterior(self, data: Any, n_jobs: int | None = None) -> Floats:
        return self._run(data, _to_log_posterior, None, n_jobs)

    def joint(self, data: Any, n_jobs: int | None = None) -> Floats:
        return self._run(self.plan.read(data), copy_scores, None, n_jobs, shared=True)

    def decision(self, loss: Any, reject_cost: float | None = None) -> Decision:
        """The decision rule for a loss as users give it."""
        matrix, last = None if loss is None else self.classes.loss(loss), self._last_decision
        # A serving model asks with every row, and laying a loss out for the kernel costs more than the row.
        if matrix is not last.loss or reject_cost is not last.reject_cost:
            last = self._last_decision = Decision(matrix, reject_cost)
        return last

    def risks(self, data: Any, decision: Decision, n_jobs: int | None = None) -> Floats:
        def finish(scores: Floats, out: Array) -> bool:
            if sound := _to_posterior(scores, out):
                out[:] = decision.risks(out)
            return sound

        return self._run(data, finish, None, n_jobs)

    def decide(self, data: Any, decision: Decision, n_jobs: int | None = None) -> Array:
        """Labels; with a reject cost, objects that are None for rejected rows."""
        return self._outcomes_for(data, decision, self.outcomes(decision), n_jobs)

    def choose(self, data: Any, decision: Decision, n_jobs: int | None = None) -> Array:
        """The numbers of the classes, for a decision that rejects nothing."""
        return self._outcomes_for(data, decision, np.arange(len(self.labels)), n_jobs)

    def _outcomes_for(self, data: Any, decision: Decision, labels: Array, n_jobs: int | None) -> Array:
        def finish(scores: Floats, out: Array) -> bool:
            if decision.loss is None and decision.reject_cost is None:
                choices = np.empty(len(out), np.intp)
                sound = choose_best(scores, len(labels), choices)
            else:
                posterior = np.empty((len(out), len(self.labels)))
                sound = _to_posterior(scores, posterior)
                choices = np.asarray(decision.choose(posterior), np.intp)
            labels.take(choices, out=out, mode="wrap")
            return sound

        return self._run(data, finish, labels.dtype, n_jobs)

    def outcomes(self, decision: Decision) -> Array:
        """What each result of `decision.choose` stands for."""
        return self.labels if decision.reject_cost is None else np.array([*self._label_list, None], object)

    def posterior_of_one(self, row: Any) -> Floats:
        """One case's posterior, as a table of one row."""
        try:
            row_blocks = self._read_one(row)
        except LookupError, ValueError, TypeError, OverflowError:
            row_blocks = None
        out = np.empty((1, len(self._label_list)))
        if row_blocks is not None and normalise(self._score(row_blocks, 1), False, out):
            self._served.add(_ONE_ROW)
            return out
        batch = self.plan.read(as_one_row(row))
        return self._run(batch, _to_posterior, None, None, kind=_ONE_ROW)

    def by_label(self, posterior: Floats) -> dict[Any, float]:
        return dict(zip(self._label_list, posterior.tolist()[0]))  # noqa: B905 (the check would double the cost)

    def decide_one(self, row: Any, decision: Decision) -> Any:
        return self._label_list[decision.choose(self.posterior_of_one(row))[0]]

    def _read_one(self, row: Any) -> list[Any] | None:
        kind: type | None = type(row)
        if kind is np.ndarray:
            if row.shape == (self._block_width,) and row.dtype.kind in "bif":
                return [np.ascontiguousarray(row[None], np.float64)]
            row, kind = (row.tolist(), list) if row.ndim == 1 else (row, None)
        elif kind is str:
            row, kind = {self.plan.text_column: row}, dict
        if kind is dict and self._group_names is not None:
            keys: Sequence[Sequence[Any]] = self._group_names
        elif kind in (list, tuple) and len(row) == len(self.plan.columns) and not self.plan.takes_token_lists:
            keys = [positions for _, positions in self.plan.groups]
        else:
            return None
        return [
            estimate.read_row([row[key] for key in some])
            for estimate, some in zip(self.estimates, keys, strict=True)
        ]

    def _score(self, group_blocks: list[Any], n_rows: int, shared: bool = False) -> Floats:
        if n_rows <= _FEW_ROWS:
            scores = self._start.repeat(n_rows, 0)
        else:
            scores = np.empty((n_rows, self._start.shape[1]))
            fill_rows(self._start, scores)
        for index, shape in enumerate(self._shapes):
            shape.add(group_blocks[index], scores)
            if shared and (evidence := shape.shared(group_blocks[index])) is not None:
                scores += evidence[:, None]
        return scores

    def checked(self, parts: list[Batch], start: int, group_blocks: list[Any]) -> list[Any]:
        """Blocks that can be ranked; a bad cell raises an error that names it."""
        for shape, part, block in zip(self._shapes, parts, group_blocks, strict=True):
            if shape.valid_range:
                shape.valid_range.check(part, start, block)
        return [shape.clipped(block) for shape, block in zip(self._shapes, group_blocks, strict=True)]

    def _result(self, n_rows: int, label_dtype: np.dtype[Any] | None) -> Array:
        return (
            np.empty((n_rows, len(self._label_list)))
            if label_dtype is None
            else np.empty(n_rows, label_dtype)
        )

    def _is_small_block(self, array: Array) -> bool:
        fits = array.shape[1:] == (self._block_width,) and 0 < len(array) <= _FEW_ROWS
        return fits and array.dtype is _FLOAT and array.flags.c_contiguous

    def _run(
        self,
        data: Any,
        finish: Finish,
        label_dtype: np.dtype[Any] | None,
        n_jobs: int | None,
        shared: bool = False,
        kind: object = None,
    ) -> Array:
        """A result with a column per class, or else one label of `label_dtype` per row."""
        if type(data) is np.ndarray and self._is_small_block(data):
            out = self._result(len(data), label_dtype)
            if finish(self._score([data], len(data)), out):
                return out

        # The first prediction on a kind of input compiles what it needs, and later ones wait for nothing.
        kind = kind or (type(data), finish.__qualname__)
        with jit.without_stalls() if kind in self._served else nullcontext():
            out = self._run_batch(self.plan.read(data), finish, label_dtype, n_jobs, shared)
        self._served.add(kind)
        return out

    def _run_batch(
        self,
        batch: Batch,
        finish: Finish,
        label_dtype: np.dtype[Any] | None,
        n_jobs: int | None,
        shared: bool,
    ) -> Array:
        parts = self.plan.bind(batch)
        lanes = self._start.shape[1]
        work = (self.plan.effort(parts) + 4 * batch.n_rows) * lanes
        out = self._result(batch.n_rows, label_dtype)
        steps = (family.block_rows(part) for (family, _), part in zip(self.plan.groups, parts, strict=True))
        step = min([max(4, BLOCK_CELLS // (2 * lanes)), *steps])

        def score_span(first: int, last: int) -> None:
            readers = [estimate.reader(part) for estimate, part in zip(self.estimates, parts, strict=True)]
            for start, stop in blocks(first, last, step):
                read = [reader(start, stop) for reader in readers]
                if not finish(self._score(read, stop - start, shared), out[start:stop]):
                    finish(
                        self._score(self.checked(parts, start, read), stop - start, shared), out[start:stop]
                    )

        pieces = work // _SPAN_WORK
        if pieces > 1:
            threads = thread_count(n_jobs)
            # More spans even out the threads, but each looks its categories up afresh.
            pieces = min(pieces, threads * min(4, 1 + batch.n_rows // (_SPAN_ROWS * threads)))
        for _ in in_order(score_span, split(batch.n_rows, pieces), n_jobs):
            pass
        return out


def _prior(class_weights: Floats, settings: Settings, classes: Classes) -> Floats:
    if settings.priors is not None:
        return classes.priors(settings.priors)
    smoothed = class_weights + settings.prior_alpha
    return np.asarray(smoothed / smoothed.sum())
