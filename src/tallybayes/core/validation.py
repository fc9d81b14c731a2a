"""Checking a model that came from a file. Families and statistics check their own arrays."""

from collections.abc import Mapping
from typing import Any, get_args

import numpy as np

from tallybayes import checks
from tallybayes.core.decision import Classes, by_label
from tallybayes.core.model import Model
from tallybayes.core.plan import Plan
from tallybayes.core.settings import Settings, checked_priors
from tallybayes.core.tally import Tally
from tallybayes.families import Family
from tallybayes.families.defaults import Reason
from tallybayes.limits import MAX_CATEGORIES, MAX_MODEL_CELLS
from tallybayes.stats.sums import Sums
from tallybayes.tables.batch import AbsentKeys
from tallybayes.tables.labels import checked_label, sorted_classes
from tallybayes.tables.values import Kind, plain


def check_model(model: Model) -> None:
    _check_plan(model.plan)
    _check_classes(model)
    _check_tally(model.tally, model.plan)
    check_settings(model.settings, model.plan)
    for cells in model.waiting.values():
        cells.check(model.tally.classes)
    checks.distinct([model.target])  # any name will do that can be looked up
    checks.each([model.weight_column], str, type(None))
    checks.each([model.decimal_commas], bool)
    checks.that(model.date_order in (None, "dmy", "mdy"), "a known order of dates")


def _check_plan(plan: Plan) -> None:
    width = len(plan.columns)
    checks.number(width, 1, MAX_MODEL_CELLS)
    if plan.named:
        checks.each([plan.columns], tuple)
        checks.distinct(plan.columns)
    else:
        checks.that(plan.columns == range(width), "columns numbered from 0")
    checks.each([plan.kinds], tuple)
    checks.that(len(plan.kinds) in (1, width) and set(plan.kinds) <= set(get_args(Kind)), "a kind per column")
    checks.that(set(plan.left_out.values()) <= set(get_args(Reason)), "known reasons")
    checks.that(plan.absent_keys in get_args(AbsentKeys), "a known meaning of absent keys")
    checks.that(plan.doubted <= plan.left_out.keys(), "only columns that are left out in doubt")
    checks.that(isinstance(plan.numbers, Family) and not plan.numbers.reads_documents, "a family for numbers")

    is_read = np.zeros(width, bool)
    for family, positions in plan.groups:
        checks.each([family], Family)
        checks.number(len(positions), 1, 1 if family.reads_documents else width)
        is_read[_index(positions, width)] = True
        family.check(len(positions))
    checks.distinct(plan.groups)
    checks.that(~is_read[_index(tuple(plan.left_out), width)], "no column both read and left out")
    checks.that(np.count_nonzero(is_read) + len(plan.left_out) == width, "each column read or left out")

    checks.number(plan.unit, np.finfo(float).smallest_subnormal, checks.LARGEST_COUNT)
    for bias in () if plan.bias is None else plan.bias.values():
        checks.number(bias, -checks.LARGEST_WEIGHT, checks.LARGEST_WEIGHT)
    if plan.tuning is not None:
        rows, most_rows, losses, n_trees = plan.tuning
        before, after = (0, 0) if losses is None else losses
        for number in (rows, before, after, n_trees):
            checks.number(number, high=checks.LARGEST_WEIGHT)
        checks.number(most_rows, rows, np.inf)


def _index(positions: Any, width: int) -> Any:
    """Positions of distinct columns, checked, as NumPy takes them."""
    if isinstance(positions, range):
        checks.that(positions.start >= 0 and positions.stop <= width, "positions within the columns")
        return slice(positions.start, positions.stop)
    checks.each([positions], tuple)
    checks.that(set(map(type, positions)) <= {int}, "whole positions")
    index = np.array(positions, np.int64)
    checks.indices(index, np.int64, None, into=width)
    checks.distinct(index)
    return index


def _check_classes(model: Model) -> None:
    for classes in (model.tally.classes, model.absent_classes):
        in_order = sorted_classes(checked_label(plain(label)) for label in classes)
        checks.that(classes == in_order, "distinct classes in order")
    if model.label_dtype not in (None, "object", "U", "S"):
        checks.each([model.label_dtype], str)
        checks.that(np.dtype(model.label_dtype).kind in "biufmMT", "labels of a plain type")
    checks.that(model.labels().ndim == 1, "one value for each class")
    checks.each([model.closed], bool)
    model.classes()  # the absent ones must sort among the rest


def _check_tally(tally: Tally, plan: Plan) -> None:
    checks.counts(tally.class_weights, len(tally.classes))
    checks.number(tally.class_weights.sum(), high=checks.LARGEST_COUNT * plan.unit)
    if tally.class_weights.any():
        checks.that(len(tally.stats) == len(plan.groups), "statistics for every group")
    for (family, positions), stats in tally.stats.items():
        checks.that(tally.classes and stats.is_whole, "statistics of every class and column")
        family.check_stats(stats, len(tally.classes), len(positions))


def check_settings(settings: Settings, plan: Plan) -> None:
    """Priors and losses may name classes that are yet to come, so only their form is checked."""
    smoothing, width = settings.smoothing, len(plan.columns)
    if isinstance(smoothing.alpha, np.ndarray):
        checks.counts(smoothing.alpha, width)
        kinds = [(family.stats_type, len(positions)) for family, positions in plan.groups]
        checks.that(kinds == [(Sums, width)], "an alpha per column only for counts")
    else:
        checks.number(smoothing.alpha, high=checks.LARGEST_COUNT)
    if smoothing.min_categories is not None:
        sizes = np.asarray(smoothing.min_categories).astype(np.int64, casting="same_kind")
        checks.indices(sizes, np.int64, width, into=MAX_CATEGORIES + 1)
        checks.that(len(plan.groups) == 1 and sizes.sum() <= MAX_CATEGORIES, "categories within the limit")
    for value in (smoothing.ddof, smoothing.var_smoothing or 0, smoothing.unit, settings.prior_alpha):
        checks.number(value, high=checks.LARGEST_COUNT)
    checks.each([smoothing.normalise_complement, settings.uses_prior], bool)
    _check_priors(settings.priors)
    _check_loss(by_label(settings.loss))


def _check_priors(priors: Any) -> None:
    priors = checked_priors(priors, sum_to_one=False)
    if not (priors is None or isinstance(priors, str)):
        Classes(list(priors) if isinstance(priors, Mapping) else range(len(priors))).priors(priors)


def _check_loss(loss: Any) -> None:
    if isinstance(loss, Mapping):
        predicted = (label for costs in loss.values() for label in dict(by_label(costs)))
        Classes(list({*loss, *predicted})).loss(loss)
    elif loss is not None:
        Classes(range(len(loss))).loss(loss)
