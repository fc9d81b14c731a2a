"""The options of a tuned model, and what `fit` says of its trees."""

import argparse
from collections.abc import Iterator
from typing import Any

from tallybayes.core.plan import Plan
from tallybayes.errors import TallyBayesError
from tallybayes.language import tr, tr_n

_TREES = {"auto": "auto", "yes": True, "no": False}
_DIRECTIONS = {"up": 1, "down": -1}


def add_tuning(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("tuning")
    group.add_argument(
        "--tune", action="store_true", help="fit a scorecard, for accuracy and true probabilities"
    )
    group.add_argument("--trees", choices=_TREES, help="whether to add trees (default: auto, where they pay)")
    group.add_argument(
        "--max-pairs", type=int, metavar="N", help="the most pairs of columns and trees together"
    )
    group.add_argument("--max-bins", type=int, metavar="N", help="the most ranges that a number is cut into")
    group.add_argument(
        "--monotone",
        action="append",
        type=_column_and_direction,
        metavar="COLUMN=up|down",
        help="the second class's probability only rises, or only falls, as the column grows",
    )


def tuning_parameters(options: argparse.Namespace) -> dict[str, Any]:
    """Those of `TunedNaiveBayes` that the options give."""
    given = {
        "trees": _TREES.get(options.trees),
        "max_pairs": options.max_pairs,
        "max_bins": options.max_bins,
        "monotone": options.monotone and dict(options.monotone),
    }
    given = {name: value for name, value in given.items() if value is not None}
    if given and (options.like or not options.tune):
        option = "--" + next(iter(given)).replace("_", "-")
        raise TallyBayesError(
            f"--like takes {option} from its model; leave it out."
            if options.like
            else f"{option} needs --tune."
        )
    return given


def _column_and_direction(text: str) -> tuple[str, int]:
    column, equals, direction = text.rpartition("=")
    if not equals or direction not in _DIRECTIONS:
        raise argparse.ArgumentTypeError(f"{text!r} is not COLUMN=up or COLUMN=down")
    return column, _DIRECTIONS[direction]


def tree_notes(plan: Plan) -> Iterator[str]:
    if plan.tuning is None or plan.tuning.losses is None:
        return
    before, after = plan.tuning.losses
    if n := plan.tuning.n_trees:
        yield tr_n(
            "Added {n:,} tree, which took the log loss of held-out rows from {before:.4g} to {after:.4g}.",
            "Added {n:,} trees, which took the log loss of held-out rows from {before:.4g} to {after:.4g}.",
            n,
            before=before,
            after=after,
        )
        yield tr("--trees no leaves them out.")
    else:
        yield tr(
            "No trees were added: they would take the log loss of held-out rows "
            "from {before:.4g} to {after:.4g}, which is no clear gain.",
            before=before,
            after=after,
        )
