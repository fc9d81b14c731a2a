"""For each fold, the model that never met its rows."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from tallybayes.arrays import Flags, Floats, Ints
from tallybayes.core.model import Model
from tallybayes.core.recipe import OneBatch, Recipe, without_target
from tallybayes.core.scorer import Scorer
from tallybayes.core.tally import Tally
from tallybayes.errors import TallyBayesError
from tallybayes.evaluation.by_rows import by_rows
from tallybayes.evaluation.folds import Folds, Scheme, restating
from tallybayes.evaluation.shared_plan import shared_plan
from tallybayes.kernels.threads import for_each, in_order, split, thread_count
from tallybayes.limits import MAX_MODEL_CELLS
from tallybayes.tables.batch import Batch
from tallybayes.tables.labels import Labels, sorted_classes

# Cells that are worth a second thread.
_THREADED_CELLS = 2**17


class Study:
    """Labelled rows in folds, and the way to make a model of some of them."""

    def __init__(
        self,
        recipe: Recipe,
        batch: Batch,
        labels: Labels,
        scheme: Scheme,
        seed: int,
        n_jobs: int | None = None,
    ) -> None:
        self.recipe, self.labels, self.n_jobs = recipe, labels, n_jobs
        self.batch = batch if recipe.template else without_target(batch, labels)
        span = labels.span(0, batch.n_rows)
        declared = recipe.template.tally.classes if recipe.template and recipe.template.closed else []
        self.classes = sorted_classes([*span.classes, *declared])
        if max(batch.n_rows, len(self.classes)) * len(self.classes) > MAX_MODEL_CELLS:
            raise TallyBayesError(
                f"{batch.n_rows:,} rows of {len(self.classes):,} classes have too many probabilities. "
                f"The limit is {MAX_MODEL_CELLS:,}, so cross-validate on a sample of the rows."
            )
        self.truth = labels.numbered(self.classes) if declared else span.codes
        self.weights = span.weights
        self.scheme, self.folds = scheme, Folds.of(scheme, span.codes, seed)

    def knowing_all_classes(self, model: Model) -> Model:
        """The priors and the loss may name a class whose rows are all held out."""
        return replace(model, absent_classes=sorted_classes([*model.absent_classes, *self.classes]))


class Refits(ABC):
    """`probabilities[row, class]` come from the model of the other folds, whose classes are `known[fold]`."""

    def __init__(self, study: Study) -> None:
        self.study = study
        self.probabilities: Floats = np.empty((study.batch.n_rows, len(study.classes)))
        # Each thread claims its own memory here. Writing their scattered rows, all would wait for each page.
        spans = split(len(self.probabilities), self.probabilities.size // (8 * _THREADED_CELLS))
        list(in_order(lambda start, stop: self.probabilities[start:stop].fill(np.nan), spans, study.n_jobs))
        self.known: Flags = np.zeros((len(study.folds), len(study.classes)), bool)
        self._numbers = {label: number for number, label in enumerate(study.classes)}

    @abstractmethod
    def whole_model(self) -> Model:
        """The model of all the rows."""

    @abstractmethod
    def visit(self, folds: Sequence[int], work: Callable[[int, Scorer], None]) -> None:
        """Call `work`, perhaps from other threads, with each fold and the scorer that never met it."""

    def _predict(self, batch: Batch, n_jobs: int | None, fold: int, scorer: Scorer) -> None:
        rows = self.study.folds.rows[fold]
        with restating(rows):
            posterior = scorer.posterior(batch.take(rows), n_jobs)
        known = [self._numbers[label] for label in scorer.classes.present]
        self.known[fold, known] = True
        if len(known) < len(self._numbers):
            self.probabilities[rows] = 0
            self.probabilities[rows[:, None], known] = posterior
        else:
            # Moving a row as one item is faster than number by number.
            row = np.dtype((np.void, posterior.itemsize * len(known)))
            self.probabilities.view(row)[:, 0].put(rows, posterior.view(row)[:, 0])


class Refitted(Refits):
    """Fits once per fold, as a plan that depends on the values demands."""

    def __init__(self, study: Study) -> None:
        super().__init__(study)
        folds = range(len(study.folds))
        self._models = [self._fit(study.folds.training_rows(fold)) for fold in folds]
        self.visit(folds, partial(self._predict, study.batch, study.n_jobs))

    def _fit(self, rows: Ints) -> Model:
        study = self.study
        with restating(rows):
            model = study.recipe.fit(
                OneBatch(study.batch.take(rows), study.labels.take(rows), study.n_jobs), study.n_jobs
            )
        return study.knowing_all_classes(model)

    def whole_model(self) -> Model:
        return self._fit(np.arange(self.study.batch.n_rows))

    def visit(self, folds: Sequence[int], work: Callable[[int, Scorer], None]) -> None:
        for fold in folds:
            # A model would keep its scorer, so a copy is asked for it.
            work(fold, replace(self._models[fold]).scorer)


class Merged(Refits):
    """Tallies each block once, and adds up those that a fold learns. Subtracting would leak rounding."""

    def __init__(self, study: Study, empty: Model) -> None:
        super().__init__(study)
        self._empty = study.knowing_all_classes(empty)
        # Binding converts the columns, which must happen in the caller's thread.
        cells = sum(part.cells for part in empty.plan.bind(study.batch))
        self._threads = threads = thread_count(study.n_jobs) if cells > _THREADED_CELLS else 1
        blocks, batch = study.folds.blocks, by_rows(study.batch, empty.plan, threads)

        def count(block: int) -> Tally:
            rows = blocks[block]
            with restating(rows):
                part, labels = batch.take(rows), study.labels.take(rows)
                return Tally.of(empty.plan, part, labels, -(-threads // len(blocks)), len(blocks) > 3)

        self._tallies = list(for_each(count, len(blocks), threads))
        if empty.closed:
            self.whole_model()  # refuses a label that was not declared
        self.visit(range(len(study.folds)), partial(self._predict, batch, max(1, threads // 2)))

    def whole_model(self) -> Model:
        model, tally = self._empty.empty_like(), self._sum(Tally(), range(len(self._tallies)))
        model.merge(replace(model, tally=tally, label_dtype=self.study.labels.dtype), consume=True)
        return model

    def visit(self, folds: Sequence[int], work: Callable[[int, Scorer], None]) -> None:
        def visit_half(start: int, stop: int) -> None:
            half = folds[start:stop]
            for fold, tally in self.study.folds.learned_sums(half, self._empty.tally, self._sum):
                model = replace(self._empty, tally=tally)
                # Not `model.scorer`, whose lock would keep the other half waiting.
                work(fold, Scorer(model.plan, tally, model.settings, model.classes(), model.labels()))

        # Always two halves, so that any number of threads gives the same bits.
        list(in_order(visit_half, split(len(folds), 2), self._threads))

    def _sum(self, start: Tally, blocks: Iterable[int], in_place: bool = False) -> Tally:
        total = start if in_place else start.over(start.classes)
        for block in blocks:
            total = total.plus(self._tallies[block])
        return total


def refits_for(study: Study) -> Refits:
    if len(study.folds.blocks) <= 4 * len(study.folds) and (
        plan := shared_plan(study.recipe, study.batch, study.labels, study.folds, study.n_jobs)
    ):
        return Merged(study, replace(study.recipe.empty(plan), target=study.labels.name))
    return Refitted(study)
