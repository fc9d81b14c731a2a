"""From fitted tables and trees to the family that a plan holds."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from tallybayes.arrays import Floats, Ints
from tallybayes.core.plan import Group
from tallybayes.scorecard.family import Scorecard
from tallybayes.scorecard.fitting.axes import Axis
from tallybayes.scorecard.fitting.backfit import Backfit
from tallybayes.scorecard.fitting.boosting import Forest, Tree
from tallybayes.scorecard.fitting.tidying import Draft, centre, tidy_tables
from tallybayes.scorecard.fitting.training_rows import TrainingRows
from tallybayes.scorecard.kernels.cells import AXIS, CHILD, HIGH, LAST_BIN, LOW, NODE_FIELDS
from tallybayes.scorecard.kernels.growing import average_leaves
from tallybayes.scorecard.shares import as_log_ratios


def assembled(
    fit: Backfit, axes: Sequence[Axis], forest: Forest, training: TrainingRows, categories: Mapping[int, Any]
) -> tuple[list[Group], Floats]:
    """The scorecard's group, unless it is empty, and what is to be added to the log prior."""
    nodes = np.concatenate([np.zeros((0, NODE_FIELDS), np.uint16), *(tree.nodes for tree in forest.trees)])
    tested = np.where(nodes[:, CHILD] > 0, nodes[:, AXIS].astype(int), -1)
    views = {axes[at]: (forest.sides[at], np.flatnonzero(tested == at)) for at in set(tested.tolist()) - {-1}}
    prior, drafts = training.prior(), tidy_tables(fit, training, forest.share, set(views))
    for draft in drafts:
        draft.entries = _for_every_class(draft.entries)
    intercepts = forest.share * fit.intercepts + (1 - forest.share) * fit.scores.mean(axis=1)
    node_entries = [_node_entries(tree) for tree in forest.trees]
    intercepts = _for_every_class(intercepts + sum(entries[0] for entries in node_entries))
    bias = centre(drafts, intercepts - np.log(prior), prior, may_absorb=not fit.text_weights.any())
    pairs = [draft for draft in drafts if len(draft.axes) == 2 and _is_telling(draft)]
    singles = [
        draft
        for draft in drafts
        if len(draft.axes) == 1
        and (
            _is_telling(draft) or draft.axes[0] in views or any(draft.axes[0] in pair.axes for pair in pairs)
        )
    ]
    if not singles:
        return [], bias

    kept_bins: dict[Axis, Ints] = {}
    entries, counts = [], []
    for number, single in enumerate(singles):
        (axis,), (side,) = single.axes, single.sides
        view, tests = views.get(axis, (side, tested[:0]))
        bounds = view.searchsorted(nodes[tests, LOW : HIGH + 1] + [0, 1])
        sides = [side, *(pair.sides[pair.axes.index(axis)] for pair in pairs if axis in pair.axes)]
        kept_bins[axis] = kept = _bins_told_apart(axis, sides, bounds)
        nodes[tests, AXIS] = number
        nodes[tests, LOW : HIGH + 1] = np.minimum(kept.searchsorted(bounds) - [0, 1], LAST_BIN)
        entries.append(single.entries[side[kept]])
        counts.append(np.add.reduceat(single.counts_by_bin, kept))
    entries += [pair.entries.reshape(-1, len(prior)) for pair in pairs]
    entries += [_for_every_class(some - some[0]) for some in node_entries]
    counts += [pair.counts.reshape(-1, len(prior)) for pair in pairs]

    columns = {position: at for at, position in enumerate(dict.fromkeys(axis.position for axis in kept_bins))}
    family = Scorecard(
        columns=tuple(columns[axis.position] for axis in kept_bins),
        dates=tuple(axis.date for axis in kept_bins),
        binnings=tuple(_binning(axis, kept, categories) for axis, kept in kept_bins.items()),
        pairs=tuple(_pair(pair, kept_bins) for pair in pairs),
        trees=tuple(np.split(nodes, np.cumsum([len(tree.nodes) for tree in forest.trees], dtype=int))[:-1]),
        directions=tuple(axis.direction for axis in kept_bins),
        labels=tuple(training.classes),
        entries=as_log_ratios(np.concatenate(entries), prior),
        counts=np.concatenate(counts),
    )
    return [Group.of(family, list(columns))], bias


def _is_telling(draft: Draft) -> bool:
    return bool(np.abs(draft.entries - draft.entries[..., :1]).max() > 1e-9)


def _for_every_class(entries: Floats) -> Floats:
    """Of two classes, only the second was scored."""
    return np.concatenate([np.zeros_like(entries), entries], axis=-1) if entries.shape[-1] == 1 else entries


def _node_entries(tree: Tree) -> Floats:
    """Nodes by scored classes. An inner node, where a row stops that cannot take its test, has the mean."""
    entries = tree.values.T.copy()
    average_leaves(tree.nodes, tree.weights + 1e-9, entries)
    return entries


def _bins_told_apart(axis: Axis, sides: Sequence[Ints], bounds: Ints) -> Ints:
    """The bins at which some table or test changes."""
    if not axis.is_ordered:
        return np.arange(axis.size)
    is_first = np.arange(axis.size + 1) < 2
    is_first[bounds] = True
    for side in sides:
        is_first[1:-1] |= side[1:] > side[:-1]
    return np.flatnonzero(is_first[:-1])


def _binning(axis: Axis, kept_bins: Ints, categories: Mapping[int, Any]) -> Any:
    if axis.is_ordered:
        return axis.cuts_or_keys[kept_bins[2:] - 2]
    if axis.is_code:
        return tuple(map(int, axis.cuts_or_keys.view(np.float64).tolist()))
    return tuple(map(categories.__getitem__, axis.cuts_or_keys.tolist()))


def _pair(draft: Draft, kept_bins: Mapping[Axis, Ints]) -> tuple[Any, ...]:
    sides = tuple(side[kept_bins[axis]] for axis, side in zip(draft.axes, draft.sides, strict=True))
    return tuple(map(list(kept_bins).index, draft.axes)), sides, draft.combinations
