"""Learn a model from labelled rows, and say what was decided for each column."""

import argparse
from collections.abc import Iterator

from tallybayes.cli.console import notice, show
from tallybayes.cli.options import model_path
from tallybayes.cli.summary import column_sheet, headline, loss_sheets
from tallybayes.cli.training import Training, add_training
from tallybayes.cli.tuning import tree_notes
from tallybayes.cli.unlabelled import add_unlabelled, guess_notes
from tallybayes.core import modelfile
from tallybayes.core.model import Model
from tallybayes.language import tr


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-o", "--output", required=True, type=model_path, metavar="MODEL", help="the model file to write"
    )
    add_unlabelled(parser)
    add_training(parser)


def run(options: argparse.Namespace) -> None:
    training = Training(options)
    with training.rows() as labelled:
        saved = training.learn(labelled, options.use_unlabelled)
        modelfile.save(saved, options.output)
        guesses = guess_notes(saved.model, labelled) if options.use_unlabelled else ()
        notice(*labelled.notes, *guesses, training.target_note(labelled), headline(saved.model))
    show([column_sheet(saved.model), *loss_sheets(saved.model)], summary=True)
    remarks = (
        () if options.like else (*tree_notes(saved.model.plan), *_doubts(saved.model, labelled.n_labelled))
    )
    notice(*remarks, tr("Saved {path}", path=options.output))


def _doubts(model: Model, n_rows: int) -> Iterator[str]:
    n_classes = len(model.tally.classes)
    if n_classes == 1:
        yield "warning: " + tr("there is only one class, so every prediction will be the same.")
    elif len(model.plan.left_out) == len(model.plan.columns):
        yield "warning: " + tr("every column is left out, so every prediction will be the same.")
    elif n_rows >= 20 and n_classes > 0.8 * n_rows:
        yield "warning: " + tr(
            "nearly every row has a class of its own. Is {name!r} the target?", name=model.target
        )
