"""Add up models that share a plan, as if one had seen all their rows. The first one's settings are kept."""

import argparse

from tallybayes.cli.console import notice
from tallybayes.cli.locking import locked
from tallybayes.cli.options import model_path
from tallybayes.cli.summary import headline
from tallybayes.core import modelfile
from tallybayes.errors import TallyBayesError
from tallybayes.language import tr, tr_n


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("models", nargs="+", metavar="MODEL")
    parser.add_argument(
        "-o", "--output", required=True, type=model_path, metavar="MODEL", help="the model file to write"
    )


def run(options: argparse.Namespace) -> None:
    with locked(options.output):
        saved = modelfile.load(options.models[0])
        for number, path in enumerate(options.models[1:], 2):
            other = modelfile.load(path).model
            try:
                # Only the whole need be like the rows that a model was tuned on.
                (saved.model.extend if number == len(options.models) else saved.model.merge)(other)
            except TallyBayesError as error:
                raise TallyBayesError(f"{path} cannot be merged into {options.models[0]}. {error}") from None
        modelfile.save(saved, options.output)
    merged = tr_n("Merged {n:,} model. ", "Merged {n:,} models. ", len(options.models))
    notice(merged + tr("Saved {path}: {headline}", path=options.output, headline=headline(saved.model)))
