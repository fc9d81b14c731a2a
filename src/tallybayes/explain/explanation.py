"""Each term's part in each row's score."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from tallybayes.arrays import Floats, Ints
from tallybayes.core.decision import Decision
from tallybayes.core.scorer import Scorer
from tallybayes.errors import TallyBayesError
from tallybayes.explain.wording import column_label, value_text
from tallybayes.explain.worked import Line, WorkedExample
from tallybayes.families.base import fractions
from tallybayes.limits import MAX_MODEL_CELLS
from tallybayes.shapes import Linear
from tallybayes.tables.batch import SparseBlock
from tallybayes.tables.convert import as_batch
from tallybayes.tables.values import listed, plain, quoted


class Detail(NamedTuple):
    """One column or word of a bag: how often it occurs, and its log likelihood per class."""

    term: str
    item: str
    count: float  # type: ignore[assignment]
    contributions: Floats


class _Term(NamedTuple):
    """`column` counts within the group, and is None for a bag."""

    position: int
    name: str
    group: int
    column: int | None


class Explanation:
    """`contributions[row, term, class]` are logarithms that sum over `terms` to the joint probability.

    Print it, or show it in a notebook, for the worked example.
    """

    def __init__(self, scorer: Scorer, data: Any, decision: Decision) -> None:
        batch = as_batch(data)
        self._scorer, self._decision = scorer, decision
        self._terms = _terms_of(scorer)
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
        readers = (
            estimate.reader(part) for estimate, part in zip(scorer.estimates, self._parts, strict=True)
        )
        self._blocks = [read(0, batch.n_rows) for read in readers]
        self.contributions = np.empty(size)
        self.contributions[:, 0] = scorer.log_prior
        groups = np.array([term.group for term in self._terms])
        for group, estimate in enumerate(scorer.estimates):
            self.contributions[:, 1 + np.flatnonzero(groups == group)] = estimate.shape.terms(
                self._blocks[group]
            )
        self.risks = decision.risks(self.posterior)
        self.decisions = scorer.outcomes(decision)[decision.choose(self.posterior)]

    def __len__(self) -> int:
        return len(self.contributions)

    def details(self, row: int = 0) -> list[Detail]:
        """What the row's bags and texts hold, strongest first."""
        return [detail for term in self._terms if term.column is None for detail, _ in self._bag(term, row)]

    def top(self, n: int = 3, toward: Any = None) -> list[list[str]]:
        """Each row's strongest reasons, at most `n`, as "column=value".

        They favour the class `toward` (by default the one decided on) over its likeliest rival.
        """
        if n < 0:
            raise TallyBayesError(f"The number of reasons cannot be negative, got {n}.")
        favoured, rival = self._contest(toward)
        every_row = np.arange(len(self))
        with np.errstate(invalid="ignore"):
            margins = self.contributions[every_row, 1:, favoured] - self.contributions[every_row, 1:, rival]
        # Every candidate reason: its row, strength, term, column within the group, and entry in a bag.
        found: list[Sequence[Any]] = []
        plain_terms = np.flatnonzero([term.column is not None for term in self._terms])
        best = plain_terms[np.argsort(-margins[:, plain_terms], axis=1, kind="stable")[:, :n]].ravel()
        rows = np.repeat(every_row, len(best) // len(self))
        columns = np.array([term.column or 0 for term in self._terms])
        found.append((rows, margins[rows, best], best, columns[best]))
        for index, term in enumerate(self._terms):
            if term.column is None:
                shape, block = self._bag_block(term)
                rows = block.rows()
                gaps = shape.slope[block.columns, favoured[rows]] - shape.slope[block.columns, rival[rows]]
                found.append(
                    (rows, gaps * shape.counts(block.values), np.full(len(rows), index), block.columns)
                )
        rows, strengths, terms, columns = (np.concatenate(parts) for parts in zip(*found, strict=True))
        order = np.lexsort((-strengths, rows))
        order = order[strengths[order] > 1e-12]
        order = order[np.arange(len(order)) - rows[order].searchsorted(rows[order]) < n]
        reasons: list[list[str]] = [[] for _ in every_row]
        for row, text in zip(
            rows[order].tolist(), self._cell_texts(rows[order], terms[order], columns[order]), strict=True
        ):
            reasons[row].append(text)
        return reasons

    def worked(self, row: int = 0) -> WorkedExample:
        scorer, settings = self._scorer, self._scorer.settings
        row = range(len(self))[row]
        smoothed = scorer.class_weights + settings.prior_alpha
        counted = settings.priors is None and settings.uses_prior
        steps = (
            fractions(smoothed, np.full_like(smoothed, smoothed.sum())) if counted else [""] * len(smoothed)
        )
        unused = "" if settings.uses_prior else "not part of this model"
        return WorkedExample(
            classes=self.classes.tolist(),
            settings={
                "alpha": np.asarray(settings.smoothing.alpha).tolist(),
                "ddof": settings.smoothing.ddof,
            },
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
        classes, joint = self.classes.tolist(), self.contributions[rows].sum(axis=1)
        if toward is None:
            favoured = Decision(self._decision.loss).choose(self.posterior[rows])
        elif toward in classes:
            favoured = np.full(len(joint), classes.index(toward))
        else:
            raise TallyBayesError(f"{quoted(toward)} is not a class. The classes are {listed(classes, 30)}.")
        joint = np.maximum(joint, np.finfo(float).min)
        joint[np.arange(len(joint)), favoured] = -np.inf
        return favoured, joint.argmax(axis=1)

    def _cell_texts(self, rows: Ints, terms: Ints, columns: Ints) -> list[str]:
        texts = np.empty(len(rows), object)
        groups = np.array([term.group for term in self._terms])[terms]
        for group in np.unique(groups).tolist():
            part, here = self._parts[group], groups == group
            cells = zip(columns[here].tolist(), part.values(rows[here], columns[here]), strict=True)
            texts[here] = [f"{self._name(group, column)}={value_text(value)}" for column, value in cells]
        return list(texts.tolist())

    def _name(self, group: int, column: int) -> str:
        plan = self._scorer.plan
        return column_label(plan.columns[plan.groups[group].positions[column]], plan.named)

    def _bag_block(self, term: _Term) -> tuple[Linear, SparseBlock]:
        shape = self._scorer.estimates[term.group].shape
        assert isinstance(shape, Linear)
        self._blocks[term.group] = SparseBlock.of(self._blocks[term.group])
        return shape, self._blocks[term.group]

    def _bag(self, term: _Term, row: int) -> list[tuple[Detail, int]]:
        """A row's entries in a bag, each with its column."""
        row = range(len(self))[row]
        shape, block = self._bag_block(term)
        entries = slice(block.starts[row], block.starts[row + 1])
        columns, counts = block.columns[entries], shape.counts(block.values[entries])
        logs = shape.slope[columns] * counts[:, None]
        (favoured,), (rival,) = self._contest(None, slice(row, row + 1))
        order = np.argsort(-np.abs(logs[:, favoured] - logs[:, rival]), kind="stable")
        return [
            (
                Detail(term.name, self._name(term.group, columns[at]), float(counts[at]), logs[at]),
                int(columns[at]),
            )
            for at in order[counts[order] > 0]
        ]

    def _line(self, index: int, row: int) -> Line:
        term = self._terms[index]
        estimate, logs = self._scorer.estimates[term.group], self.contributions[row, index + 1].tolist()
        if term.column is None:
            items = [
                Line(
                    detail.item,
                    detail.count,
                    list(estimate.working(column, detail.count).steps),
                    detail.contributions.tolist(),
                )
                for detail, column in self._bag(term, row)
            ]
            return Line(term.name, None, [""] * len(logs), logs, "" if items else "empty", items)
        part = self._parts[term.group]
        (value,) = part.values(np.array([row]), np.array([term.column]))
        read = plain(part.numbers(row, row + 1)[0, term.column]) if estimate.shape.domain else value
        working = estimate.working(term.column, read)
        return Line(term.name, value, list(working.steps), logs, working.skipped)


def _terms_of(scorer: Scorer) -> list[_Term]:
    """The terms, in the order of the table's columns."""
    plan, terms = scorer.plan, []
    for index, (group, estimate) in enumerate(zip(plan.groups, scorer.estimates, strict=True)):
        if isinstance(estimate.shape, Linear) and estimate.shape.bag:
            terms.append(_Term(group.positions[0], group.family.name, index, None))
        else:
            names = (column_label(name, plan.named) for name in plan.names(group))
            terms += [
                _Term(group.positions[column], name, index, column) for column, name in enumerate(names)
            ]
    return sorted(terms, key=lambda term: term.position)
