"""What a model read in some rows, and what each term made of it."""

from functools import cached_property

import numpy as np

from tallybayes.arrays import Array, Floats, Ints
from tallybayes.core.scorer import Scorer
from tallybayes.errors import TallyBayesError
from tallybayes.explain.phrases import Tokens
from tallybayes.explain.terms import Term, terms_of
from tallybayes.kernels.threads import blocks, in_order, split
from tallybayes.limits import MAX_MODEL_CELLS
from tallybayes.shapes import BagShape
from tallybayes.tables.batch import BLOCK_CELLS, Batch
from tallybayes.tables.sparse_block import SparseBlock

# Contributions that are worth a thread.
_SPAN_CELLS = 2**20


class Evidence:
    """`parts` and `blocks` are by group. `contributions[row, term, class]` begin with the prior's."""

    def __init__(self, scorer: Scorer, batch: Batch, n_jobs: int | None) -> None:
        self.scorer, self.terms, self.n_rows, self.n_jobs = scorer, terms_of(scorer), batch.n_rows, n_jobs
        size = batch.n_rows, 1 + len(self.terms), len(scorer.labels)
        if np.prod(size, dtype=float) > MAX_MODEL_CELLS:
            raise TallyBayesError(
                f"Explaining {size[0]:,} rows of {size[1]:,} terms takes more than {MAX_MODEL_CELLS:,} "
                "numbers, which is the limit. Explain fewer rows at a time."
            )
        self.posterior = scorer.posterior(batch, n_jobs)
        self.parts = scorer.plan.bind(batch)
        self.blocks = [
            estimate.reader(part)(0, batch.n_rows)
            for estimate, part in zip(scorer.estimates, self.parts, strict=True)
        ]
        groups = np.array([term.group for term in self.terms])
        # Each group's terms.
        self.members = [_as_run(np.flatnonzero(groups == group)) for group in range(len(self.parts))]
        self.contributions: Floats = np.empty(size)
        self.spans = split(batch.n_rows, self.contributions.size // _SPAN_CELLS)
        self._bags: dict[int, SparseBlock] = {}
        self._tokens: dict[int, Tokens | None] = {}
        self._fill()

    @cached_property
    def sources(self) -> list[Term]:
        """The columns and bags that reasons name."""
        return terms_of(self.scorer, by_column=True)

    def bag(self, group: int) -> tuple[BagShape, SparseBlock]:
        """A bag's shape, and the count of each item in each row."""
        shape = self.scorer.estimates[group].shape
        assert isinstance(shape, BagShape)
        if group not in self._bags:
            self._bags[group] = SparseBlock.of(self.blocks[group]).summed()
        return shape, self._bags[group]

    def tokens(self, group: int) -> Tokens | None:
        """Those of a bag whose reasons are whole phrases."""
        if group not in self._tokens:
            self._tokens[group] = Tokens.of(
                self.scorer.estimates[group], self.parts[group], self.bag(group)[1]
            )
        return self._tokens[group]

    def cells(self, group: int, row: int) -> Array:
        """One row's numbers or codes, as the group's shape got them."""
        reads_numbers = self.scorer.estimates[group].shape.valid_range
        return np.asarray(
            self.parts[group].numbers(row, row + 1)[0] if reads_numbers else self.blocks[group][row]
        )

    def _fill(self) -> None:
        terms, dense = self.contributions[:, 1:], []
        for estimate, block, members in zip(self.scorer.estimates, self.blocks, self.members, strict=True):
            if isinstance(block, SparseBlock):
                terms[:, members] = estimate.shape.terms(block)
            else:
                dense.append((estimate.shape, block, members))

        def fill_span(first: int, last: int) -> None:
            for start, stop in blocks(first, last, max(1, BLOCK_CELLS // (2 * self.contributions[0].size))):
                self.contributions[start:stop, 0] = self.scorer.log_prior
                for shape, block, members in dense:
                    terms[start:stop, members] = shape.terms(block[start:stop])

        list(in_order(fill_span, self.spans, self.n_jobs))


def _as_run(positions: Ints) -> Ints | slice:
    """A slice if it can be one, as that indexes without a copy."""
    is_run = len(positions) and positions[-1] - positions[0] == len(positions) - 1
    return slice(int(positions[0]), int(positions[-1]) + 1) if is_run else positions
