"""`fit --use-unlabelled`, and what it says of its guesses."""

import argparse
from collections.abc import Iterator
from functools import partial

from tallybayes.cli.labelled import LabelledRows
from tallybayes.core.model import Model
from tallybayes.core.recipe import Recipe
from tallybayes.errors import TallyBayesError
from tallybayes.language import tr
from tallybayes.report.wording import row_count


def add_unlabelled(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--use-unlabelled",
        action="store_true",
        help="learn also from rows with no label, by guessing their classes",
    )


def learn_from_every_row(recipe: Recipe, labelled: LabelledRows) -> Model:
    from tallybayes.unlabelled.learning import learn_with_unlabelled

    if recipe.tuning or recipe.template:
        raise TallyBayesError("--use-unlabelled fits a new plain model; leave out --tune and --like.")
    return labelled.at_once(partial(learn_with_unlabelled, recipe))


def guess_notes(model: Model, labelled: LabelledRows) -> Iterator[str]:
    from tallybayes.unlabelled.learning import UNLABELLED_WEIGHT

    rows = row_count(labelled.n_guessed)
    if not labelled.n_guessed:
        yield tr("Every row has a label, so --use-unlabelled changed nothing.")
    elif model.tally.class_weights.sum() <= labelled.labelled_weight * (1 + 1e-9):
        yield tr(
            "The {rows} with no label went unused: "
            "guesses had nothing to go by, or made the labelled rows fit worse.",
            rows=rows,
        )
    else:
        yield tr(
            "Guessed classes for the {rows} with no label. A guess counts as {weight} of a row.",
            rows=rows,
            weight=UNLABELLED_WEIGHT,
        )
