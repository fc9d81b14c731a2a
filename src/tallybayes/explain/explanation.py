"""Each term's part in each row's score."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from tallybayes.arrays import Array, Floats
from tallybayes.core.decision import Decision
from tallybayes.core.scorer import Scorer
from tallybayes.errors import TallyBayesError
from tallybayes.explain.evidence import Evidence
from tallybayes.explain.reasons import Contest, top_reasons
from tallybayes.explain.render import Sheet, sheets_as_html, sheets_as_text
from tallybayes.explain.terms import Term, item_names, terms_of
from tallybayes.explain.worked import Line, WorkedExample
from tallybayes.explain.worked_sheets import TUNED_WIDTH, worked_sheets
from tallybayes.explain.write_up import write_up
from tallybayes.families.working import Ratio, fractions
from tallybayes.language import checked_language, speaking, tr, translatable
from tallybayes.scorecard.estimate import ScorecardEstimate
from tallybayes.tables.batch import Batch
from tallybayes.tables.matrix import Matrix
from tallybayes.tables.values import listed, plain, quoted

_MOST_ROWS = 3


class Detail(NamedTuple):
    """One word or column of a bag: how many `times` it occurs, and its log likelihood per class."""

    item: str
    times: float
    contributions: Floats
    term: str


class Explanation:
    """`contributions[row, term, class]` are logarithms that sum over `terms` to the joint probability.

    Print it, or show it in a notebook, for the worked example.
    """

    def __init__(
        self, scorer: Scorer, data: Any, decision: Decision, n_jobs: int | None = None, lang: str = "en"
    ) -> None:
        self._lang = checked_language(lang)
        self._evidence = evidence = Evidence(scorer, _copied(scorer.plan.read(data)), n_jobs)
        self._scorer, self._decision, self._terms = scorer, decision, evidence.terms
        self.classes = scorer.labels
        self.terms = ["prior", *(term.name for term in self._terms)]
        self.contributions, self.posterior = evidence.contributions, evidence.posterior
        self.risks = decision.risks(self.posterior)
        self.decisions = scorer.outcomes(decision)[decision.choose(self.posterior)]

    def __len__(self) -> int:
        return len(self.contributions)

    def details(self, row: int = 0) -> list[Detail]:
        """What the row's texts and bags hold, strongest first."""
        return [detail for term in self._terms if term.column is None for detail, _ in self._bag(term, row)]

    def top(self, n: int = 3, toward: Any = None, sizes: bool = False) -> list[list[Any]]:
        """Each row's strongest reasons, at most `n`, as "column=value".

        They favour the class `toward` (by default the one decided on) over its likeliest rival. With
        `sizes`, each is a pair of that text and what it adds to their log odds.
        """
        if not isinstance(n, int | np.integer) or n < 0:
            raise TallyBayesError(f"The number of reasons must be whole and cannot be negative, got {n!r}.")
        return top_reasons(self._evidence, self._contest(toward), int(n), sizes)

    def worked(self, row: int = 0) -> WorkedExample:
        """One row's arithmetic, as plain data."""
        scorer, settings = self._scorer, self._scorer.settings
        row = range(len(self))[row]
        is_tuned, smoothing = scorer.plan.is_tuned, settings.smoothing
        cells = cache(lambda group: self._evidence.cells(group, row))
        unused = "" if settings.uses_prior else translatable("not part of this model")
        return WorkedExample(
            classes=self.classes.tolist(),
            settings={}
            if is_tuned
            else {"alpha": np.asarray(smoothing.alpha).tolist(), "ddof": smoothing.ddof},
            prior=Line("prior", None, [*prior_fractions(scorer)], scorer.log_prior.tolist(), unused),
            # The terms are named anew, in the language of the moment.
            lines=[self._line(index, term, row, cells) for index, term in enumerate(terms_of(scorer))],
            log_joint=self.contributions[row].sum(axis=0).tolist(),
            posterior=self.posterior[row].tolist(),
            loss=None if self._decision.loss is None else self._decision.loss.tolist(),
            risks=self.risks[row].tolist(),
            decision=plain(self.decisions[row]),
            reject_cost=self._decision.reject_cost,
        )

    def to_markdown(self, row: int = 0, lang: str | None = None) -> str:
        """One row's worked example with its formulas in LaTeX: in English, unless `explain` had a `lang`."""
        with speaking(self._lang if lang is None else lang):
            return write_up(self.worked(row), range(len(self))[row])

    def __repr__(self) -> str:
        return sheets_as_text(self._first_sheets(), TUNED_WIDTH if self._scorer.plan.is_tuned else 200)

    def _repr_html_(self) -> str:
        return sheets_as_html(self._first_sheets())

    def _first_sheets(self) -> list[Sheet]:
        with speaking(self._lang):
            rows = range(min(len(self), _MOST_ROWS))
            sheets = [sheet for row in rows for sheet in worked_sheets(self.worked(row), row)]
            if (n_more := len(self) - _MOST_ROWS) > 0:
                more = tr("... and {n:,} more rows; explain one alone to see it.", n=n_more)
                sheets[-1] = sheets[-1]._replace(notes=[*sheets[-1].notes, more])
        return sheets

    def _contest(self, toward: Any, rows: slice = slice(None)) -> Contest:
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
        return Contest(favoured, joint.argmax(axis=1))

    def _bag(self, term: Term, row: int) -> list[tuple[Detail, int]]:
        """A row's entries in a bag, each with its item's number."""
        row = range(len(self))[row]
        shape, block = self._evidence.bag(term.group)
        entries = slice(block.starts[row], block.starts[row + 1])
        items, counts = block.columns[entries], block.values[entries]
        logs, names = shape.slopes(items) * counts[:, None], item_names(self._scorer, term.group, items)
        (favoured,), (rival,) = self._contest(None, slice(row, row + 1))
        order = np.argsort(-np.abs(logs[:, favoured] - logs[:, rival]), kind="stable")
        return [(Detail(names[at], float(counts[at]), logs[at], term.name), int(items[at])) for at in order]

    def _line(self, index: int, term: Term, row: int, cells: Callable[[int], Array]) -> Line:
        estimate, logs = self._scorer.estimates[term.group], self.contributions[row, index + 1].tolist()
        if term.column is None:
            items = []
            for (name, times, contributions, _), item in self._bag(term, row):
                working = estimate.working(item, times, times)
                items.append(
                    Line(name, times, list(working.steps), contributions.tolist(), note=working.note)
                )
            skipped = "" if items or any(logs) else translatable("nothing known in it")
            return Line(term.name, None, [], logs, skipped, items, is_bag=True)
        column, cell, value = term.column, cells(term.group), None
        if isinstance(estimate, ScorecardEstimate):
            column = next(iter(estimate.term_columns(term.column)), 0)
        else:
            cell = plain(cell[column])
        if not term.is_joint:
            (value,) = self._evidence.parts[term.group].values(np.array([row]), np.array([column]))
        working = estimate.working(term.column, value, cell)
        if term.is_joint:
            value, working = working.condition, working._replace(condition="")
        steps, skipped, condition, known, note = working
        return Line(term.name, value, list(steps), logs, skipped, cell=condition, known=known, note=note)


def prior_fractions(scorer: Scorer) -> list[Ratio]:
    """Each class's prior as it was counted; nothing if it was given or fitted."""
    settings, alpha = scorer.settings, scorer.settings.prior_alpha
    if settings.priors is not None or not settings.uses_prior or scorer.plan.is_tuned:
        return []
    smoothed = scorer.class_weights + alpha
    return fractions(smoothed, np.full_like(smoothed, smoothed.sum()), (alpha, alpha * len(smoothed)))


def _copied(batch: Batch) -> Batch:
    """The values are read again later, by when the caller may have changed its table."""
    rows = np.arange(batch.n_rows)
    return batch.copy_of(rows) if isinstance(batch, Matrix) else batch.take(rows)
