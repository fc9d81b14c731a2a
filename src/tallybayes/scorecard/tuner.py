"""From a draft plan and a sample to a tuned plan."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, cast

import numpy as np
from threadpoolctl import ThreadpoolController

from tallybayes.arrays import Floats
from tallybayes.core.plan import Group, Plan, TuningRecord
from tallybayes.core.sample import SampledTable
from tallybayes.errors import TallyBayesError
from tallybayes.families import Categorical, Complement, Multinomial, Text
from tallybayes.families.defaults import Reason
from tallybayes.families.presence import Presence
from tallybayes.scorecard.fitting.assembly import assembled
from tallybayes.scorecard.fitting.axes import MOST_RANGES, Axis
from tallybayes.scorecard.fitting.backfit import Backfit, single_term
from tallybayes.scorecard.fitting.boosting import MOST_TREES, NO_FOREST, Forest, grow_forest
from tallybayes.scorecard.fitting.columns import axes_of
from tallybayes.scorecard.fitting.pairs import add_pairs
from tallybayes.scorecard.fitting.text import fit_text
from tallybayes.scorecard.fitting.tidying import first_ranges
from tallybayes.scorecard.fitting.training_rows import TrainingRows, training_rows
from tallybayes.tables.batch import Batch
from tallybayes.tables.sparse import Sparse
from tallybayes.tables.values import listed, quoted

# Sampled rows times classes, which bounds time and memory.
_MOST_SCORES, _MOST_CLASSES = 2_000_000, 2000
_NARROW_BAG, _SPARSE_SHARE = 200, 0.3
_FIRST_SWEEPS, _LAST_SWEEPS = 4, 1
# The rows may grow so many times over in any case, and without end from so many.
_SAFE_GROWTH, _AMPLE_ROWS = 3.5, 50_000
# What a refit may gain, as a share of the labels' entropy, and still be near.
_NEAR = 0.07


@dataclass(frozen=True)
class Tuner:
    """The parameters are those of `TunedNaiveBayes`."""

    max_pairs: int | None = None
    seed: int = 0
    trees: bool | str = "auto"
    monotone: Mapping[Any, int] | None = None
    max_bins: int | None = None

    def __post_init__(self) -> None:
        for name, least in ("max_pairs", 0), ("max_bins", 2):
            value = getattr(self, name)
            if not (value is None or (isinstance(value, Integral) and int(value) >= least)):
                raise TallyBayesError(
                    f"{name} must be None or a whole number of at least {least}, not {value!r}."
                )
        if not (
            isinstance(self.trees, bool | np.bool_) or (isinstance(self.trees, str) and self.trees == "auto")
        ):
            raise TallyBayesError(f"trees must be 'auto', True or False, not {self.trees!r}.")
        if self.monotone is not None and not (
            isinstance(self.monotone, Mapping) and all(way in (-1, 0, 1) for way in self.monotone.values())
        ):
            raise TallyBayesError(f"monotone must be a dict from columns to 1 or -1, not {self.monotone!r}.")

    def drafted(self, plan: Plan, batch: Batch) -> Plan:
        """The plan by which to sample. A wide bag of mostly zeros is read as a document."""

        def redrawn(group: Group, part: Batch) -> Group:
            is_bag = isinstance(group.family, Multinomial | Complement)
            if not is_bag or len(group.positions) <= _NARROW_BAG or _filled_share(part) > _SPARSE_SHARE:
                return group
            names = tuple(map(plan.term_name, group.positions))
            return Group(Presence(column_names=names), group.positions)

        draft = replace(plan, groups=tuple(map(redrawn, plan.groups, plan.bind(batch), strict=True)))
        self._directions(draft)
        return draft

    def _directions(self, draft: Plan) -> dict[int, int]:
        """By position."""
        directions = {}
        for name, direction in (self.monotone or {}).items():
            if name not in draft.columns:
                raise TallyBayesError(
                    f"monotone names {quoted(name)}, but the columns are {listed(draft.columns, 30)}."
                )
            position = draft.columns.index(name)
            families = [family for family, positions in draft.groups if position in positions]
            if direction and any(isinstance(family, Categorical | Text) for family in families):
                raise TallyBayesError(
                    f"monotone names {quoted(name)}, which is read as {families[0].name} and has no order. "
                    "If it holds numbers, give it the family 'binned'."
                )
            directions[position] = int(direction)
        return {position: direction for position, direction in directions.items() if direction}

    def tuned(self, draft: Plan, sample: SampledTable, n_jobs: int | None) -> Plan:
        if len(sample.classes) > _MOST_CLASSES:
            raise TallyBayesError(
                f"Tuning takes at most {_MOST_CLASSES:,} classes. Plain naive Bayes takes more."
            )
        if self._directions(draft) and len(sample.classes) > 2:
            raise TallyBayesError(f"monotone needs two classes, but there are {len(sample.classes):,}.")
        # The matrices are small, and BLAS's own threads would spin on the cores that ours need.
        with _blas().limit(limits=1, user_api="blas"):
            return self._learned(draft, sample, n_jobs)

    def _learned(self, draft: Plan, whole: SampledTable, n_jobs: int | None) -> Plan:
        sample = whole.head(max(_MOST_SCORES // len(whole.classes), 3 * len(whole.classes)))
        training, unit = training_rows(sample, self.seed, n_jobs)
        axes = axes_of(draft, sample, self._directions(draft), self.max_bins, n_jobs) * (
            len(training.classes) > 1
        )
        # Where no category recurs, as among identifiers, there is nothing to learn.
        axes = [axis for axis in axes if axis.is_ordered or len(axis.cuts_or_keys) < training.counts.sum()]
        texts = {
            draft.groups[group].positions: fit_text(
                cast(Text, draft.groups[group].family), documents, training
            )
            for group, documents in sample.documents.items()
        }
        prior, forest, freedom = training.prior(), NO_FOREST, 0.0
        if axes or (len(texts) > 1 and len(prior) > 1):
            fit, axes, forest, scored = self._fitted(axes, [text.scores for text in texts.values()], training)
            groups, bias = assembled(fit, axes, forest, scored, sample.categories)
            text_weights, freedom = forest.share * fit.text_weights, fit.freedom
        else:
            groups, text_weights = [], np.ones(len(texts))
            bias = sum(text.prior_weight - 1 for text in texts.values()) * np.log(prior)
        for (positions, text), weight in zip(texts.items(), text_weights, strict=True):
            if weight > 0:
                groups.append(Group(text.weighted(weight), positions))
                bias = bias + weight * text.intercepts

        used = {position for _, positions in groups for position in positions}
        left_out: dict[int, Reason] = {at: "no weight" for at in range(len(draft.columns)) if at not in used}
        left_out |= {at: reason for at, reason in draft.left_out.items() if reason != "no values"}
        by_class = dict(zip(sample.classes, (bias - prior @ bias).tolist(), strict=True))
        freedom += sum(len(text.family.keys) for text in texts.values())
        freedom += sum(tree.values.size for tree in forest.trees) / 8 + 2 * len(draft.columns) * (
            len(prior) - 1
        )
        rows = float(whole.weights.sum() / unit)
        most_rows = (
            np.inf if len(sample.labels) < len(whole.labels) else rows * _most_growth(training, freedom)
        )
        record = TuningRecord(rows, most_rows, forest.losses, len(forest.trees))
        return replace(
            draft, groups=tuple(groups), left_out=left_out, bias=by_class, unit=unit, tuning=record
        )

    def _fitted(
        self, axes: list[Axis], texts: list[Floats], training: TrainingRows
    ) -> tuple[Backfit, list[Axis], Forest, TrainingRows]:
        """On the rows that every text has a held-out score for."""
        if texts:
            training = training.head(n_rows := min(map(len, texts)))
            axes = [replace(axis, bins=axis.bins[:n_rows]) for axis in axes]
            texts = [text[:n_rows] for text in texts]
        fit = _singles(axes, texts, training)
        if any(axis.is_ordered and axis.size - 1 > axis.most_ranges for axis in axes):
            axes = [_within_limit(axis, fit, at) for at, axis in enumerate(axes)]
            fit = _singles(axes, texts, training)
        most = np.inf if self.max_pairs is None else self.max_pairs
        add_pairs(fit, axes, training, most)
        fit.sweep(_LAST_SWEEPS)
        most_trees = int(min(MOST_TREES, most - np.count_nonzero(fit.is_kept[len(axes) :])))
        if not (self.trees and axes and most_trees):
            return fit, axes, NO_FOREST, training
        return (
            fit,
            axes,
            grow_forest(fit, axes, training, most_trees, is_forced=self.trees != "auto"),
            training,
        )


def _most_growth(training: TrainingRows, freedom: float) -> float:
    """How many times its rows a model can stand for. Fitting a number to n rows costs 1 / 2n nats on each new
    one (Akaike), and a refit would have about as many to fit as this one has, and as there are columns."""
    prior = training.prior()
    cost, allowed = freedom / 2 / training.counts.sum(), -_NEAR * prior @ np.log(prior)
    if cost <= allowed or len(training.labels) >= _AMPLE_ROWS:
        return np.inf
    return max(_SAFE_GROWTH, float(cost / (cost - allowed)))


def _singles(axes: list[Axis], texts: list[Floats], training: TrainingRows) -> Backfit:
    fit = Backfit(training, texts, [single_term(axis, len(axes)) for axis in axes])
    fit.sweep(_FIRST_SWEEPS)
    fit.prune()
    return fit


def _within_limit(axis: Axis, fit: Backfit, index: int) -> Axis:
    """With the few ranges that best keep its fitted table."""
    if not axis.is_ordered or axis.most_ranges >= MOST_RANGES:
        return axis
    entries, masses = (cells[:, 1:].T.copy() for cells in (fit.entries(index), fit.curvatures(index)))
    # Ranges of a flat table are joined by their sizes.
    entries += 1e-3 * axis.shares.cumsum()[:, None]
    return axis.coarsened(first_ranges(entries, masses, 0.0, axis.most_ranges))


def _filled_share(batch: Batch) -> float:
    if isinstance(batch, Sparse):
        return batch.cells / batch.n_rows / len(batch.names)
    return float((batch.numbers(0, min(batch.n_rows, 1000)) > 0).mean())


@functools.cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController()
