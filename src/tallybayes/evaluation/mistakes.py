"""The worst mistakes, and the evidence that led to each."""

import heapq
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from tallybayes.arrays import Flags, Ints
from tallybayes.core.scorer import Scorer
from tallybayes.evaluation.totals import Scored
from tallybayes.explain.evidence import Evidence
from tallybayes.explain.reasons import Worded, extreme_margins
from tallybayes.language import tr
from tallybayes.tables.batch import Batch

MOST_MISTAKES = 6
_MOST_STEPS = 9
# Stands in for the infinite evidence of a prior of 0.
_STRONGEST = 1e300


class Margin(NamedTuple):
    """`evidence` is the log of how much likelier a term makes the predicted class than the true one."""

    name: str
    evidence: float


class Mistake(NamedTuple):
    """`steps` are the prior, the strongest columns or words, and the rest; they sum to the log odds."""

    row: int
    # The row as its user would look for it.
    place: str
    true: Any
    predicted: Any
    true_probability: float
    predicted_probability: float
    loss: float
    steps: list[Margin]
    # What the row's text columns hold.
    texts: list[str]
    # How many columns or words the last step stands for, if it is no single one.
    n_more: int | None = None

    @property
    def rank(self) -> tuple[float, float, int]:
        return -self.loss, self.true_probability, self.row


def worst_mistakes(
    scored: Scored, numbers: Ints, explainable: Flags, classes: list[Any], locate: Callable[[int], str]
) -> list[Mistake]:
    """The wrong rows that cost most, and of those the most confident, not yet `explained`.

    `numbers` are those of the scored rows.
    """
    rows = np.flatnonzero(explainable & (scored.choices != scored.truth) & (scored.weights > 0))
    # NumPy orders complex numbers by both parts, and partitions them without a full sort.
    ranks = -scored.losses[rows] + 1j * scored.probabilities[rows, scored.truth[rows]]
    if len(rows) > MOST_MISTAKES:
        is_among_worst = ranks <= np.partition(ranks, MOST_MISTAKES)[MOST_MISTAKES]
        rows, ranks = rows[is_among_worst], ranks[is_among_worst]

    def mistake(row: int) -> Mistake:
        true, predicted, loss = scored.truth[row], scored.choices[row], float(scored.losses[row])
        chance, claimed = scored.probabilities[row, [true, predicted]].tolist()
        number = int(numbers[row])
        return Mistake(
            number, locate(number), classes[true], classes[predicted], chance, claimed, loss, [], []
        )

    return list(map(mistake, rows[ranks.argsort(kind="stable")[:MOST_MISTAKES]].tolist()))


def explained(mistake: Mistake, scorer: Scorer, case: Batch) -> Mistake:
    """The mistake with its steps and texts. `case` is its row, and `scorer` the model that made it."""
    evidence, classes = Evidence(scorer, case, n_jobs=1), scorer.classes.present
    predicted, true = classes.index(mistake.predicted), classes.index(mistake.true)
    logs = evidence.contributions[0].clip(-_STRONGEST, _STRONGEST)
    prior, *terms = (logs[:, predicted] - logs[:, true]).tolist()
    # The words of a model's only column need not each say where they are from.
    prefix, total = f"{evidence.terms[-1].name}=" if scorer.plan.text_column is not None else "", sum(terms)
    misleading, sound, n_margins = extreme_margins(evidence, predicted, true, _MOST_STEPS)
    shown = [
        Margin(name.removeprefix(prefix), min(max(margin, -_STRONGEST), _STRONGEST))
        for name, margin in _strongest(misleading, sound)
    ]
    rest, n_more = total - sum(step.evidence for step in shown), n_margins - len(shown)
    if has_rest := n_more or abs(rest) > 1e-9 * (1 + abs(total)):
        shown.append(Margin("the rest", rest))
    parts = zip(scorer.plan.groups, evidence.parts, strict=True)
    texts = [part.column(0).sample(1) for group, part in parts if group.family.reads_documents]
    return mistake._replace(
        steps=[Margin("prior", prior), *shown],
        texts=list(dict.fromkeys(_as_written(text) for found in texts for text in found)),
        n_more=n_more if has_rest else None,
    )


def _strongest(misleading: Worded, sound: Worded) -> Worded:
    """Those that misled, then those that did not, which may not crowd them out."""
    strongest = heapq.nlargest(_MOST_STEPS, [margin for _, margin in misleading + sound], abs)
    misleading = misleading[: _MOST_STEPS - min(sum(margin < 0 for margin in strongest), _MOST_STEPS // 2)]
    return misleading + sound[: _MOST_STEPS - len(misleading)]


def by_index(row: int) -> str:
    return tr("row index {row}", row=row)


def _as_written(document: Any) -> str:
    return " ".join(document) if isinstance(document, list | tuple | np.ndarray) else str(document)
