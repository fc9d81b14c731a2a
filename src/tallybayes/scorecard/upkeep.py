"""Whether a tuned model would still be near a refit once its counts have changed.

Its bins, pairs, trees and most of each entry stay as they were tuned. That is sound for more rows of the
same kind, as long as they are not many times what it was tuned on.
"""

import numpy as np

from tallybayes.arrays import Floats
from tallybayes.core.plan import Plan
from tallybayes.core.tally import Tally
from tallybayes.errors import TallyBayesError
from tallybayes.scorecard.learned import LearnedFamily, Watched, by_class
from tallybayes.tables.values import listed, quoted

# A model with less than this share of the rows that were tuned on is a shard, which others will complete.
_WHOLE_SHARE = 0.9
_MOST_IN_NEW_CLASSES, _MOST_IN_NEW_VALUES = 0.05, 0.2
# How far the tables' ties to a class may move: as a share of its variance, and of what they had explained.
_LEAST_CHANGE, _MOST_CHANGE = 0.02, 0.15
# Sampling noise is allowed for so many times over.
_NOISE_MARGIN = 3


def refuse_if_far_from_a_refit(plan: Plan, tally: Tally, has_forgotten: bool) -> None:
    record, total = plan.tuning, tally.class_weights.sum() / plan.unit
    if record is None or plan.bias is None or not total:
        return
    weights = dict(zip(tally.classes, tally.class_weights / plan.unit, strict=True))
    new = [label for label, weight in weights.items() if weight and label not in plan.bias]
    objection = None
    if total > record.most_rows:
        first, later = record.rows * plan.unit, total * plan.unit
        objection = f"it was tuned on {first:,.0f} rows, too few to stand for {later:,.0f}"
    elif sum(map(weights.__getitem__, new)) > max(1, _MOST_IN_NEW_CLASSES * total):
        objection = f"it was tuned without the class {listed(new)}, which would now have many rows"
    elif has_forgotten or total >= _WHOLE_SHARE * record.rows:
        for group, stats in tally.stats.items():
            names = list(map(plan.term_name, group.positions))
            if isinstance(group.family, LearnedFamily) and (watched := group.family.watched(stats, names)):
                now = by_class(watched.now / plan.unit, tally.classes, watched.labels)
                objection = objection or _change_in(watched._replace(now=now))
    if objection:
        raise TallyBayesError(
            f"This would leave the tuned model far from a fresh fit: {objection}. The model is unchanged. "
            "Fit it again on all the rows, or use plain naive Bayes, which always equals a fresh fit."
        )


def _change_in(watched: Watched) -> str | None:
    titles, starts, labels, then, now = watched
    first = slice(0, starts[1] if len(starts) > 1 else None)
    sizes_then, sizes_now = then[first].sum(axis=0), now[first].sum(axis=0)
    shared = np.flatnonzero((sizes_then > 0) & (sizes_now > 0))
    if len(shared) < 2:
        return None
    # Other shares of the classes move only the prior.
    scale = sizes_now[shared] / sizes_then[shared]
    prior, then, now = sizes_now[shared] / sizes_now[shared].sum(), then[:, shared], now[:, shared]
    rows_then, rows_now = then.sum(axis=1), now.sum(axis=1)

    def by_table(cells: Floats) -> Floats:
        return np.asarray(np.add.reduceat(cells, starts) / sizes_now[shared].sum())

    # Good and Turing: as many rows are to be expected in new cells as were alone in theirs.
    is_lone = (rows_then > 0) & (rows_then <= 1)
    surplus = by_table(rows_now * (rows_then == 0) - is_lone * sizes_now.sum() / sizes_then.sum())
    if surplus.max() > _MOST_IN_NEW_VALUES:
        title = quoted(titles[int(surplus.argmax())])
        return f"many rows would have values of {title} that it was not tuned on"

    seen = ((rows_then > 0) & (rows_now > 0))[:, None]
    weights = seen * rows_now[:, None] / (prior * (1 - prior))
    rescaled = np.maximum(then @ scale, 1e-100)[:, None]
    before, after = then * scale / rescaled, now / np.maximum(rows_now, 1e-100)[:, None]
    middle = (before + after) / 2
    doubt = (
        middle
        * ((1 - middle) ** 2 * scale + middle * ((middle @ scale)[:, None] - middle * scale))
        / rescaled
    )
    doubt += middle * (1 - middle) / np.maximum(rows_now, 1e-100)[:, None]
    changes = np.maximum(by_table(weights * ((after - before) ** 2 - _NOISE_MARGIN * doubt)), 0)
    explained = by_table(weights * (before - prior) ** 2).sum(axis=0)
    excess = changes.sum(axis=0) - np.maximum(_LEAST_CHANGE, _MOST_CHANGE * explained)
    if excess.max() <= 0:
        return None
    label = int(excess.argmax())
    return (
        f"{quoted(titles[int(changes[:, label].argmax())])} would no longer go with the class "
        f"{quoted(labels[shared[label]])} as it did in the rows that were tuned on"
    )
