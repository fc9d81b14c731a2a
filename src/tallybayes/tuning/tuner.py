"""From a draft plan and a sample to a tuned plan."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass, replace
from numbers import Integral
from typing import cast

import numpy as np
from threadpoolctl import ThreadpoolController

from tallybayes.arrays import Array, Floats, Ints
from tallybayes.core.plan import Group, Plan, Reason
from tallybayes.core.sample import SampledTable, collapsed
from tallybayes.errors import TallyBayesError
from tallybayes.families import Binned, Categorical, Complement, Multinomial, Text
from tallybayes.families.presence import Presence
from tallybayes.families.tuned import Tuned
from tallybayes.kernels.grid import COLUMN, DEEPEST, LAST_TREE_BIN, LEAF, LOW
from tallybayes.kernels.strings import hash_rows
from tallybayes.kernels.threads import for_each
from tallybayes.tables.batch import Batch
from tallybayes.tables.sparse import Sparse
from tallybayes.tuning.columns import BinnedColumn, bin_categories, bin_numbers, worth_keeping
from tallybayes.tuning.study import Study, observations
from tallybayes.tuning.text import fit_text
from tallybayes.tuning.trees import BANDS, FOLDS, Forest
from tallybayes.tuning.weights import WeightFit

DEFAULT_TREES = 72
_MOST_ROUNDS = 6
# Sampled rows times classes, and tree nodes times classes: they bound time and memory.
_MOST_SCORES, _MOST_TREE_CELLS = 2_000_000, 10_000_000
_MOST_CLASSES = 2000
# The nats that a column must gain alone; one of pure noise often gains a little.
_LEAST_GAIN = 1.0
_THREADED_ROWS = 5000
_NARROW_BAG, _SPARSE_SHARE = 200, 0.3


@dataclass(frozen=True)
class Tuner:
    """`max_pairs` is the most terms over several columns."""

    max_pairs: int | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        if not (self.max_pairs is None or (isinstance(self.max_pairs, Integral) and self.max_pairs >= 0)):
            raise TallyBayesError(
                f"max_pairs must be None or a whole number of at least 0, not {self.max_pairs!r}."
            )

    def drafted(self, plan: Plan, batch: Batch) -> Plan:
        """The plan by which to sample. A wide bag of mostly zeros is read as a document."""

        def redrawn(group: Group, part: Batch) -> Group:
            is_bag = isinstance(group.family, Multinomial | Complement)
            if not is_bag or len(group.positions) <= _NARROW_BAG or _filled_share(part) > _SPARSE_SHARE:
                return group
            names = tuple(map(plan.term_name, group.positions))
            return Group(Presence(column_names=names), group.positions)

        return replace(plan, groups=tuple(map(redrawn, plan.groups, plan.bind(batch))))

    def tuned(self, draft: Plan, sample: SampledTable, n_jobs: int | None) -> Plan:
        if len(sample.classes) > _MOST_CLASSES:
            raise TallyBayesError(
                f"Tuning takes at most {_MOST_CLASSES:,} classes. Plain naive Bayes takes more."
            )
        # The matrices are small, and BLAS's own threads would spin on the cores that ours need.
        with _blas().limit(limits=1, user_api="blas"):
            return self._learned(draft, sample, n_jobs)

    def _learned(self, draft: Plan, sample: SampledTable, n_jobs: int | None) -> Plan:
        sample = sample.head(max(_MOST_SCORES // len(sample.classes), 3 * len(sample.classes)))
        columns = worth_keeping(_binned_columns(draft, sample, n_jobs), sample.labels, len(sample.classes))
        rows, weights = _distinct_rows(columns, sample, self.seed)
        columns = [column._replace(bins=column.bins[rows]) for column in columns]
        text_keys = [sample.keys[group][rows, 0] for group in sample.documents]
        counts, unit = observations([column.bins for column in columns], text_keys, weights)
        random = np.random.default_rng(self.seed)
        study = Study(sample.classes, sample.labels[rows], counts, weights / unit, random, n_jobs)
        texts = {
            draft.groups[group].positions: fit_text(
                cast(Text, draft.groups[group].family), documents[rows], study
            )
            for group, documents in sample.documents.items()
        }
        prior = study.prior(weighted=True)
        if len(texts) == 1 and not columns:
            (text,) = texts.values()
            groups, text_weights, bias = [], np.ones(1), (text.prior_weight - 1) * np.log(prior)
        else:
            fit, trees = self._weighed(columns, [text.scores for text in texts.values()], study)
            groups = _table_groups(columns, fit.view_weights(), trees, fit.feature_weights[:BANDS])
            text_weights, bias = fit.feature_weights[BANDS:], fit.bias
        for (positions, text), weight in zip(texts.items(), text_weights, strict=True):
            if weight > 0:
                groups.append(Group(text.weighted(weight), positions))
                bias = bias + weight * text.intercepts

        used = {position for _, positions in groups for position in positions}
        left_out: dict[int, Reason] = {at: "no weight" for at in range(len(draft.columns)) if at not in used}
        left_out |= {at: reason for at, reason in draft.left_out.items() if reason != "no values"}
        by_class = dict(zip(sample.classes, (bias - prior @ bias).tolist(), strict=True))
        return replace(draft, groups=tuple(groups), left_out=left_out, bias=by_class, unit=unit)

    def _weighed(
        self, columns: list[BinnedColumn], text_scores: list[Floats], study: Study
    ) -> tuple[WeightFit, list[Array]]:
        """Weights for the columns and texts, then rounds of trees for the rows that they get wrong."""
        study, rows = study.split(min(map(len, [study.labels, *text_scores])), FOLDS)
        columns, n_classes = (
            [column._replace(bins=column.bins[rows]) for column in columns],
            len(study.classes),
        )
        texts = np.array([scores[rows] for scores in text_scores], np.float32)
        bins = np.array([column.bins for column in columns], np.int32).reshape(-1, len(rows)).T
        prior = study.prior(weighted=False)
        assessed = [column.lifts(study.labels, study.counts, prior) for column in columns]
        forest = Forest(
            bins, np.array([isinstance(column.binning, tuple) for column in columns], bool), study, rows
        )

        def features() -> Array:
            return np.concatenate([forest.features(), texts]) if text_scores else forest.features()

        fit = WeightFit(bins, [lifts for lifts, _ in assessed], features(), study)
        for _ in range(5 if text_scores else 3):
            fit.step()
        n_sets = (DEFAULT_TREES if self.max_pairs is None else self.max_pairs) // FOLDS * (n_classes > 1)
        least_gain = _LEAST_GAIN * min(1, study.counts.sum() / 100)  # a few rows cannot show that much
        is_useful = np.array([gain > least_gain for _, gain in assessed], bool)
        if n_sets and not is_useful.all():
            is_useful |= forest.helpful_columns(fit, is_useful)
        fit.silence(np.flatnonzero(~is_useful))
        per_round = max(1, -(-n_sets // _MOST_ROUNDS))
        for done in range(0, n_sets if is_useful.any() else 0, per_round):
            if sum(map(len, forest.trees)) * n_classes > _MOST_TREE_CELLS:
                break
            forest.add_sets(min(per_round, n_sets - done), fit, np.flatnonzero(is_useful))
            fit.use_features(features())
            fit.step()
        fit.step()
        return fit, forest.trees


def _filled_share(batch: Batch) -> float:
    if isinstance(batch, Sparse):
        return batch.cells / batch.n_rows / len(batch.names)
    return float((batch.numbers(0, min(batch.n_rows, 1000)) > 0).mean())


@functools.cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController()


def _binned_columns(draft: Plan, sample: SampledTable, n_jobs: int | None) -> Iterator[BinnedColumn]:
    groups = sample.keys.keys() - sample.documents.keys()
    places = sorted(
        (position, group, at) for group in groups for at, position in enumerate(draft.groups[group].positions)
    )

    def binned(index: int) -> BinnedColumn:
        position, group, at = places[index]
        family, keys = draft.groups[group].family, np.ascontiguousarray(sample.keys[group][:, at])
        if isinstance(family, Categorical):
            return bin_categories(
                position, keys, sample.weights, sample.categories, _MOST_SCORES // len(sample.classes)
            )
        return bin_numbers(
            position, keys, sample.weights, family.bins if isinstance(family, Binned) else LAST_TREE_BIN
        )

    return for_each(binned, len(places), n_jobs if len(sample.labels) > _THREADED_ROWS else 1)


def _distinct_rows(columns: list[BinnedColumn], sample: SampledTable, seed: int) -> tuple[Ints, Floats]:
    """One row for all those that are alike once binned, with their weight, in an order that columns which
    were passed over cannot affect."""
    texts = (sample.keys[group][:, 0] for group in sample.documents)
    keys = np.stack([sample.labels, *(column.bins for column in columns), *texts], axis=1, dtype=np.int64)
    hashes = np.empty(len(keys), np.int64)
    hash_rows(keys, seed, hashes)
    return collapsed(hashes, sample.weights)


def _table_groups(
    columns: list[BinnedColumn], view_weights: Floats, trees: list[Array], band_weights: Floats
) -> list[Group]:
    """The group of the columns that have a weight or are in a tree, if there are any."""
    depth_weights = np.repeat(band_weights / max(1, len(trees)), DEEPEST // BANDS)
    trees = [tree for tree in trees if len(tree) > 1 and band_weights.any()]
    is_used = np.asarray(view_weights.any(axis=1))
    for tree in trees:
        is_used[tree[tree[:, LOW] != LEAF, COLUMN]] = True
    if not is_used.any():
        return []
    for tree in trees:
        tree[:, COLUMN] = np.where(tree[:, LOW] == LEAF, 0, (is_used.cumsum() - 1)[tree[:, COLUMN]])
    positions, binnings, scales, _ = zip(*(columns[at] for at in np.flatnonzero(is_used)), strict=True)
    family = Tuned(
        binnings,
        tuple(scale and tuple(scale) for scale in scales),
        view_weights[is_used],
        tuple(trees),
        depth_weights,
    )
    return [Group.of(family, positions)]
