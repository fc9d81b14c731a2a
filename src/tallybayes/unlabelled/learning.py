"""The rounds of EM, and the check that they do not lead away from the labels."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
from scipy import sparse

from tallybayes.arrays import Floats, Ints
from tallybayes.core.model import Model
from tallybayes.core.plan import Group
from tallybayes.core.recipe import OneBatch, Recipe, without_target
from tallybayes.core.settings import Settings
from tallybayes.core.tally import Tally
from tallybayes.errors import CellError, TallyBayesError
from tallybayes.families.base import BagEstimate
from tallybayes.kernels.threads import blocks
from tallybayes.limits import MAX_GUESSES
from tallybayes.tables.batch import Batch
from tallybayes.tables.labels import Labels
from tallybayes.tables.sparse_block import SparseBlock
from tallybayes.unlabelled.documents import DocumentGuesser, presence
from tallybayes.unlabelled.labels import is_unlabelled, stand_ins
from tallybayes.unlabelled.shares import Shares, posterior_with_shares

# Of an unlabelled row, beside a labelled one.
UNLABELLED_WEIGHT = 0.3
# More rounds let the classes drift toward whatever else sets the rows apart.
_ROUNDS = 5
# A row is not counted in a class that it is less likely than this to have.
_LEAST_CHANCE = 0.02
# A smaller lead may be rounding, which follows the order of the rows.
_LEAST_LEAD = 1e-6
# Count columns with fewer of their cells above 0 than this are taken for words.
_WORD_DENSITY = 0.1


def learn_with_unlabelled(recipe: Recipe, batch: Batch, labels: Labels, n_jobs: int | None = None) -> Model:
    """With no label missing, this is `recipe.fit`."""
    is_missing = is_unlabelled(labels)
    if is_missing.all():
        raise TallyBayesError("Every label is missing (None, NaN or blank). Label some rows of each class.")

    def fit(recipe: Recipe, batch: Batch, labels: Labels) -> Model:
        model = recipe.fit(OneBatch(batch, labels, n_jobs), n_jobs)
        model.require_rows()
        return model

    if not is_missing.any():
        return fit(recipe, batch, labels)
    if labels.dtype == "object":  # perhaps only to hold None
        labels.dtype = None
    template = recipe.template and Model(recipe.template.plan, Settings())
    pooled = fit(replace(recipe, template=template), without_target(batch, labels), stand_ins(labels))
    empty = replace(
        recipe.template or Model(pooled.plan, Settings(), target=labels.name), settings=pooled.settings
    )
    pooled.configure(replace(pooled.settings, priors=None))
    return _Learner(empty, batch, labels, np.flatnonzero(~is_missing), n_jobs).learn(pooled)


class _Learner:
    def __init__(
        self, empty: Model, batch: Batch, labels: Labels, labelled: Ints, n_jobs: int | None
    ) -> None:
        self._empty, self._batch, self._labels, self._n_jobs = empty, batch, labels, n_jobs
        self._weights = np.ones(batch.n_rows) if labels.weights is None else labels.weights.astype(float)
        self._labelled = labelled[self._weights[labelled] > 0]
        self._unlabelled = np.setdiff1d(np.flatnonzero(self._weights), labelled, assume_unique=True)
        self._supervised = self._counted(labelled, labelled, self._weights[labelled])
        self._supervised.require_rows()
        self._truth = labels.take(self._labelled).numbered(self._supervised.tally.classes)

    def learn(self, pooled: Model) -> Model:
        """`pooled` has all the rows in one class, so it knows all their words."""
        model, class_weights = self._supervised, self._supervised.tally.class_weights
        if not len(self._unlabelled) or len(class_weights) == 1:
            return model
        if not class_weights.all():
            raise TallyBayesError("Every class needs a labelled row.")
        if self._batch.n_rows * len(class_weights) > MAX_GUESSES:
            raise TallyBayesError(
                f"Unlabelled rows can be learned while rows times classes is at most {MAX_GUESSES:,}; "
                f"here it is {self._batch.n_rows:,} times {len(class_weights):,}. Use fewer unlabelled rows."
            )
        shares = (
            Shares.of_labels(class_weights) if model.settings.priors is None else Shares(model.scorer.prior)
        )
        bags = _bags(pooled, self._batch)
        if bags:
            return self._learn_documents(bags, shares)
        return self._learn_table(shares.drawn_toward(1 / len(class_weights)))

    def _learn_table(self, shares: Floats) -> Model:
        model = self._supervised
        scores = first_scores = self._scores(model)
        for _ in range(_ROUNDS):
            chances = posterior_with_shares(scores, self._weights, shares)[self._unlabelled]
            rows, classes = np.nonzero(chances > _LEAST_CHANCE)
            candidate = self._with_guesses(self._unlabelled[rows], classes, chances[rows, classes])
            if self._is_worse(scores := self._scores(candidate), first_scores):
                break
            model = candidate
        return model

    def _learn_documents(self, bags: dict[Group, sparse.csr_array], shares: Shares) -> Model:
        others = [group for group in self._supervised.plan.groups if group not in bags]
        first_scores = self._scores(_part_of(self._supervised, others)) if others else 0.0
        guesser = DocumentGuesser(list(bags.values()), self._weights, shares)
        labelled, unlabelled = self._labelled, self._unlabelled[guesser.has_words[self._unlabelled]]
        memberships = np.zeros((self._batch.n_rows, len(shares.seen)))
        memberships[labelled, self._truth] = self._weights[labelled]
        for _ in range(_ROUNDS):
            chances = guesser.guess(memberships, first_scores)[unlabelled]
            memberships[unlabelled] = chances * (UNLABELLED_WEIGHT * self._weights[unlabelled, None])
        # Each document goes wholly to one class, so that the model stays as sparse as any other.
        second, best = np.partition(chances, -2, axis=1)[:, -2:].T
        is_clear = best - second > _LEAST_LEAD
        model = self._with_guesses(unlabelled[is_clear], chances.argmax(axis=1)[is_clear], 1.0)
        if isinstance(first_scores, np.ndarray) and self._is_worse(
            self._scores(_part_of(model, others)), first_scores
        ):
            stats = model.tally.stats | {group: self._supervised.tally.stats[group] for group in others}
            return replace(model, tally=replace(model.tally, stats=stats))
        return model

    def _is_worse(self, scores: Floats, first_scores: Floats) -> bool:
        """Whether they get fewer labelled rows right, by more than a standard error (the sign test)."""
        is_right, was_right = (
            some[self._labelled, self._truth] >= some[self._labelled].max(axis=1) - _LEAST_LEAD
            for some in (scores, first_scores)
        )
        n_lost, n_gained = np.count_nonzero(was_right > is_right), np.count_nonzero(is_right > was_right)
        return bool(n_lost - n_gained > np.sqrt(n_lost + n_gained))

    def _scores(self, model: Model) -> Floats:
        return model.scorer.log_posterior(self._batch, self._n_jobs)

    def _with_guesses(self, rows: Ints, classes: Ints, chances: Floats | float) -> Model:
        """A model of the labelled rows, and of these rows in these classes."""
        if not len(rows):
            return self._supervised
        example_of_class = self._labelled[np.unique(self._truth, return_index=True)[1]]
        model = self._counted(
            rows, example_of_class[classes], UNLABELLED_WEIGHT * self._weights[rows] * chances
        )
        model.merge(self._supervised)
        return model

    def _counted(self, rows: Ints, labelled_as: Ints, weights: Floats) -> Model:
        """A model of some rows, each with the label of another."""
        model, labels = self._empty.empty_like(), self._labels.take(labelled_as)
        labels.weights = weights
        try:
            model.learn(self._batch.take(rows), labels, self._n_jobs)
        except CellError as error:
            raise type(error)(error.place, int(rows[error.row]), error.problem) from None
        return model


def _bags(pooled: Model, batch: Batch) -> dict[Group, sparse.csr_array]:
    """The words of each row, for each group that holds documents or their word counts."""
    plan, bags = pooled.scorer.plan, {}
    for group, estimate, part in zip(plan.groups, pooled.scorer.estimates, plan.bind(batch), strict=True):
        if isinstance(estimate, BagEstimate):
            read, spans = estimate.reader(part), blocks(0, batch.n_rows, group.family.block_rows(part))
            words = presence([SparseBlock.of(read(*span)) for span in spans])
            if group.family.reads_documents or words.nnz < _WORD_DENSITY * batch.n_rows * len(
                group.positions
            ):
                bags[group] = words
    return bags


def _part_of(model: Model, groups: Collection[Group]) -> Model:
    """The model with only some of its groups."""
    tally = Tally(
        model.tally.classes, model.tally.class_weights, {group: model.tally.stats[group] for group in groups}
    )
    return replace(model, plan=replace(model.plan, groups=tuple(groups), left_out={}), tally=tally)
