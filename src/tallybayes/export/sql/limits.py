"""Refusing a model whose query would take an engine minutes or gigabytes just to plan."""

from tallybayes.arrays import Floats
from tallybayes.core.scorer import Scorer
from tallybayes.errors import TallyBayesError
from tallybayes.export.parts import Part, Tables, positions_of

MOST_TERMS = 10_000
MOST_NUMBERS = 3_000_000
MOST_CATEGORIES = 50_000


def check_size(scorer: Scorer, parts: list[Part], loss: Floats | None) -> None:
    tables = [part for part in parts if isinstance(part, Tables)]
    columns = [column for part in tables for column in part.columns]
    pairs = [pair for part in tables for pair in part.pairs]
    trees = [tree for part in tables for tree in part.trees]
    for position, binning, _ in columns:
        what = f"categories of the column {scorer.plan.flat_names[position]!r}"
        _check(len(binning), MOST_CATEGORIES, what, "Fit again with the family 'ignore' for it")
    n_classes = len(scorer.labels)
    # Turning a score into a probability takes about as much as three terms.
    n_terms = n_classes * (sum(len(positions_of(part)) for part in parts) + len(pairs) + len(trees) + 3)
    n_terms += sum(len(tree.levels()) - 1 for tree in trees) + (0 if loss is None else loss.size)
    n_cells = sum(len(table) for *_, table in columns) + sum(len(table) for _, table in (*pairs, *trees))
    remedy = (
        "Tune with trees=False or a lower max_pairs" if trees else "Use fewer columns, categories or classes"
    )
    _check(n_terms, MOST_TERMS, "terms", remedy)
    _check(n_cells * n_classes, MOST_NUMBERS, "numbers", remedy)


def _check(size: int, most: int, what: str, remedy: str) -> None:
    if size > most:
        raise TallyBayesError(
            f"The query would hold {size:,} {what}, and the limit is {most:,}. {remedy}, or export to ONNX."
        )
