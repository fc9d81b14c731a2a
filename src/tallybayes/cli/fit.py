"""Learn a model from labelled rows, and say what was decided for each column."""

import argparse

from tallybayes.cli.console import notice, show
from tallybayes.cli.summary import column_sheet, headline, loss_sheets
from tallybayes.cli.training import Training, add_training
from tallybayes.core import modelfile
from tallybayes.files import check_not_input


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", required=True, metavar="MODEL", help="the model file to write")
    add_training(parser)


def run(options: argparse.Namespace) -> None:
    check_not_input(options.output, [*options.data, *([options.like] if options.like else [])])
    training = Training(options)
    with training.rows() as labelled:
        saved = training.learn(labelled)
        modelfile.save(saved, options.output)
        notice(*labelled.notes, training.target_note(labelled), headline(saved.model))
    show([column_sheet(saved.model), *loss_sheets(saved.model)], summary=True)
    if len(saved.model.tally.classes) == 1 and not options.like:
        notice("warning: there is only one class, so every prediction will be the same.")
    notice(f"Saved {options.output}")
