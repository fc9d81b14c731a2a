"""Each term's part in each row's score."""

from typing import Any, NamedTuple

import numpy as np

from tallybayes.arrays import Array, Floats, Ints
from tallybayes.core.decision import Decision
from tallybayes.core.scorer import Scorer
from tallybayes.errors import TallyBayesError
from tallybayes.explain.terms import Term, column_names, item_names, terms_of
from tallybayes.explain.wording import value_text
from tallybayes.explain.worked import Line, WorkedExample
from tallybayes.families.base import fractions
from tallybayes.kernels.threads import blocks
from tallybayes.limits import MAX_MODEL_CELLS
from tallybayes.shapes import BagShape, Shape
from tallybayes.tables.batch import BLOCK_CELLS, SparseBlock
from tallybayes.tables.values import listed, plain, quoted


class Detail(NamedTuple):
    """One word or column of a bag: how many `times` it occurs, and its log likelihood per class."""

    item: str
    times: float
    contributions: Floats
    term: str


class _Reasons(NamedTuple):
    """Candidates for `top`. `items` are a bag's; `terms` count from the first after the prior."""

    rows: Array
    strengths: Array
    terms: Array
    items: Array
    counts: Array


class Explanation:
    """`contributions[row, term, class]` are logarithms that sum over `terms` to the joint probability.

    Print it, or show it in a notebook, for the worked example.
    """

    def __init__(self, scorer: Scorer, data: Any, decision: Decision) -> None:
        batch = scorer.plan.read(data)
        self._scorer, self._decision = scorer, decision
        self._terms = terms_of(scorer)
        self.classes = scorer.labels
        self.terms = ["prior", *(term.name for term in self._terms)]
        size = batch.n_rows, len(self.terms), len(self.classes)
        if np.prod(size, dtype=float) > MAX_MODEL_CELLS:
            raise TallyBayesError(
                f"Explaining {size[0]:,} rows of {size[1]:,} terms takes more than {MAX_MODEL_CELLS:,} "
                "numbers, which is the limit. Explain fewer rows at a time."
            )
        self.posterior = scorer.posterior(batch)
        self._parts = scorer.plan.bind(batch)
        self._blocks: list[Any] = []
        self._bags: dict[int, tuple[BagShape, SparseBlock]] = {}
        self.contributions = np.empty(size)
        self.contributions[:, 0] = scorer.log_prior
        groups = np.array([term.group for term in self._terms])
        self._members = [np.flatnonzero(groups == group) for group in range(len(self._parts))]
        for group, (estimate, part) in enumerate(zip(scorer.estimates, self._parts, strict=True)):
            block = estimate.reader(part)(0, batch.n_rows)
            self._blocks.append(block)
            self._fill(estimate.shape, block, 1 + self._members[group])
            if isinstance(estimate.shape, BagShape):
                self._bags[group] = estimate.shape, SparseBlock.of(block).summed()
        self.risks = decision.risks(self.posterior)
        self.decisions = scorer.outcomes(decision)[decision.choose(self.posterior)]

    def _fill(self, shape: Shape, block: Any, terms: Ints) -> None:
        places = slice(terms[0], terms[-1] + 1) if terms[-1] - terms[0] == len(terms) - 1 else terms
        if isinstance(block, SparseBlock):
            self.contributions[:, places] = shape.terms(block)
            return
        for start, stop in blocks(0, len(block), max(1, BLOCK_CELLS // (4 * len(terms) * len(self.classes)))):
            self.contributions[start:stop, places] = shape.terms(block[start:stop])

    def __len__(self) -> int:
        return len(self.contributions)

    def details(self, row: int = 0) -> list[Detail]:
        """What the row's texts and bags hold, strongest first."""
        return [detail for term in self._terms if term.column is None for detail, _ in self._bag(term, row)]

    def top(self, n: int = 3, toward: Any = None) -> list[list[str]]:
        """Each row's strongest reasons, at most `n`, as "column=value".

        They favour the class `toward` (by default the one decided on) over its likeliest rival.
        """
        if n < 0:
            raise TallyBayesError(f"The number of reasons cannot be negative, got {n}.")
        favoured, rival = self._contest(toward)
        found = [self._column_reasons(favoured, rival, n)]
        found += [
            self._bag_reasons(at, favoured, rival)
            for at, term in enumerate(self._terms)
            if term.column is None
        ]
        candidates = _Reasons(*(np.concatenate(parts) for parts in zip(*found, strict=True)))
        order = np.flatnonzero(candidates.strengths > 1e-12)
        if len(found) > 1:
            order = order[np.lexsort((-candidates.strengths[order], candidates.rows[order]))]
        rows = candidates.rows[order]
        best = _Reasons(
            *(part[order[np.arange(len(rows)) - rows.searchsorted(rows) < n]] for part in candidates)
        )
        texts = np.empty(len(best.rows), object)
        for index in np.unique(best.terms).tolist():
            here = best.terms == index
            texts[here] = self._reason_texts(self._terms[index], _Reasons(*(part[here] for part in best)))
        bounds, flat = best.rows.searchsorted(np.arange(len(self) + 1)).tolist(), texts.tolist()
        return [flat[bounds[row] : bounds[row + 1]] for row in range(len(self))]

    def margins(self, row: int, favoured: int, rival: int) -> list[tuple[str, float]]:
        """Each "column=value" that tells two classes apart, with the log odds that it adds for the first.

        The classes are positions in `classes`.
        """
        pair = np.full(len(self), favoured), np.full(len(self), rival)
        found: list[tuple[str, float]] = []

        def add(term: Term, reasons: _Reasons, kept: Any) -> None:
            reasons = _Reasons(*(part[kept] for part in reasons))
            found.extend(zip(self._reason_texts(term, reasons), reasons.strengths.tolist(), strict=True))

        def telling(reasons: _Reasons) -> Ints:
            return np.flatnonzero((reasons.rows == row) & (np.abs(reasons.strengths) > 1e-12))

        columns = self._column_reasons(*pair, len(self._terms))
        for at in telling(columns).tolist():
            add(self._terms[columns.terms[at]], columns, slice(at, at + 1))
        for index, term in enumerate(self._terms):
            if term.column is None:
                add(term, bag := self._bag_reasons(index, *pair), telling(bag))
        return found

    def worked(self, row: int = 0) -> WorkedExample:
        """One row's arithmetic, as plain data."""
        scorer, settings = self._scorer, self._scorer.settings
        row = range(len(self))[row]
        smoothed = scorer.class_weights + settings.prior_alpha
        is_tuned, smoothing = scorer.plan.bias is not None, settings.smoothing
        counted = settings.priors is None and settings.uses_prior and not is_tuned
        steps = (
            fractions(smoothed, np.full_like(smoothed, smoothed.sum())) if counted else [""] * len(smoothed)
        )
        unused = "" if settings.uses_prior else "not part of this model"
        return WorkedExample(
            classes=self.classes.tolist(),
            settings={}
            if is_tuned
            else {"alpha": np.asarray(smoothing.alpha).tolist(), "ddof": smoothing.ddof},
            prior=Line("prior", None, steps, scorer.log_prior.tolist(), unused),
            lines=[self._line(index, row) for index in range(len(self._terms))],
            log_joint=self.contributions[row].sum(axis=0).tolist(),
            posterior=self.posterior[row].tolist(),
            loss=None if self._decision.loss is None else self._decision.loss.tolist(),
            risks=self.risks[row].tolist(),
            decision=plain(self.decisions[row]),
        )

    def __repr__(self) -> str:
        from tallybayes.explain.render import as_text

        return as_text(self)

    def _repr_html_(self) -> str:
        from tallybayes.explain.render import as_html

        return as_html(self)

    def _contest(self, toward: Any, rows: slice = slice(None)) -> tuple[Ints, Ints]:
        """For each row, the class that reasons should favour and its likeliest rival."""
        classes, joint = self.classes.tolist(), np.einsum("rtc->rc", self.contributions[rows])
        if toward is None:
            favoured = Decision(self._decision.loss).choose(self.posterior[rows])
        elif toward in classes:
            favoured = np.full(len(joint), classes.index(toward))
        else:
            raise TallyBayesError(f"{quoted(toward)} is not a class. The classes are {listed(classes, 30)}.")
        joint = np.maximum(joint, np.finfo(float).min)
        joint[np.arange(len(joint)), favoured] = -np.inf
        return favoured, joint.argmax(axis=1)

    def _column_reasons(self, favoured: Ints, rival: Ints, n: int) -> _Reasons:
        every_row = np.arange(len(self))
        with np.errstate(invalid="ignore"):
            margins = self.contributions[every_row, 1:, favoured] - self.contributions[every_row, 1:, rival]
        for estimate, block, members in zip(self._scorer.estimates, self._blocks, self._members, strict=True):
            margins[:, members] = estimate.margins_by_column(block, margins[:, members], favoured, rival)
        singles = np.flatnonzero([term.column is not None for term in self._terms])
        best = singles[np.argsort(-margins[:, singles], axis=1, kind="stable")[:, :n]].ravel()
        rows = np.repeat(every_row, len(best) // len(self))
        return _Reasons(rows, margins[rows, best], best, np.zeros_like(best), np.zeros(len(best)))

    def _bag_reasons(self, index: int, favoured: Ints, rival: Ints) -> _Reasons:
        shape, block = self._bags[self._terms[index].group]
        rows, gaps = block.rows(), np.empty(len(block.columns))
        for start, stop in blocks(0, len(rows), max(1, BLOCK_CELLS // len(self.classes))):
            slopes, lines = shape.slopes(block.columns[start:stop]), np.arange(stop - start)
            gaps[start:stop] = (
                slopes[lines, favoured[rows[start:stop]]] - slopes[lines, rival[rows[start:stop]]]
            )
        return _Reasons(rows, gaps * block.values, np.full(len(rows), index), block.columns, block.values)

    def _reason_texts(self, term: Term, reasons: _Reasons) -> list[str]:
        if term.column is not None:
            values = self._parts[term.group].values(reasons.rows, np.full(len(reasons.rows), term.column))
            return [f"{term.name}={value_text(value)}" for value in values]
        names = item_names(self._scorer, term.group, reasons.items)
        family = self._scorer.plan.groups[term.group].family
        if not family.reads_numbers:
            return [f"{term.name}={name}" if family.reads_documents else f"{name}=present" for name in names]
        return [
            f"{name}={value_text(count)}" for name, count in zip(names, reasons.counts.tolist(), strict=True)
        ]

    def _bag(self, term: Term, row: int) -> list[tuple[Detail, int]]:
        """A row's entries in a bag, each with its item's number."""
        row = range(len(self))[row]
        shape, block = self._bags[term.group]
        entries = slice(block.starts[row], block.starts[row + 1])
        items, counts = block.columns[entries], block.values[entries]
        logs, names = shape.slopes(items) * counts[:, None], item_names(self._scorer, term.group, items)
        (favoured,), (rival,) = self._contest(None, slice(row, row + 1))
        order = np.argsort(-np.abs(logs[:, favoured] - logs[:, rival]), kind="stable")
        return [(Detail(names[at], float(counts[at]), logs[at], term.name), int(items[at])) for at in order]

    def _line(self, index: int, row: int) -> Line:
        term = self._terms[index]
        estimate, logs = self._scorer.estimates[term.group], self.contributions[row, index + 1].tolist()
        if term.column is None:
            items = [
                Line(name, times, list(estimate.working(item, times, times).steps), contributions.tolist())
                for (name, times, contributions, _), item in self._bag(term, row)
            ]
            return Line(
                term.name, None, [""] * len(logs), logs, "" if items else "nothing known in it", items, True
            )
        part, value = self._parts[term.group], None
        read = part.numbers(row, row + 1)[0] if estimate.shape.domain else self._blocks[term.group][row]
        cell = plain(read[term.column])
        if term.column < len(part.names):
            (value,) = part.values(np.array([row]), np.array([term.column]))
        working = estimate.working(term.column, value, cell)
        if term.column >= len(part.names):
            value = estimate.joint_condition(term.column, cell, column_names(self._scorer, term.group))
        return Line(term.name, value, list(working.steps), logs, working.skipped, cell=working.condition)
