"""Add labelled rows to a model, or take them out of it."""

import argparse

import numpy as np

from tallybayes.cli.console import notice
from tallybayes.cli.labelled import LabelledRows, Part, labelled_rows_for
from tallybayes.cli.locking import locked
from tallybayes.cli.options import add_cases, add_labels, count, model_path
from tallybayes.cli.summary import headline
from tallybayes.core import modelfile
from tallybayes.core.model import Model
from tallybayes.files import until_typed
from tallybayes.language import tr, tr_n
from tallybayes.report.wording import row_count
from tallybayes.tables.values import listed


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-o", "--output", type=model_path, metavar="MODEL", help="write here, and leave the model as it is"
    )
    parser.add_argument("--forget", action="store_true", help="take back rows that were learned")
    parser.add_argument("--times", type=count, default=1, metavar="N", help="count each row N times")
    add_labels(parser, "the model's")
    add_cases(parser)


def run(options: argparse.Namespace) -> None:
    output = options.output or options.model
    with locked(output):
        saved = modelfile.load(options.model)
        model, known = saved.model, set(saved.model.tally.classes)
        with labelled_rows_for(model, options) as labelled:
            labelled.times = options.times
            change = until_typed(lambda: labelled.gather(model.empty_like(), model.plan))
            times = tr(", {n:,} times each", n=options.times) * (options.times > 1)
            rows = row_count(labelled.n_labelled) + times
            if options.forget:
                model.subtract(change)
                lines = [tr("Forgot {rows}.", rows=rows)]
            else:
                model.extend(change)
                n_wrong = _still_wrong(model, labelled)
                lines = [tr("Learned {rows}; {n:,} of them still predicted otherwise.", rows=rows, n=n_wrong)]
            modelfile.save(saved, output)
            if new := [label for label in model.tally.classes if label not in known]:
                lines.append(
                    tr_n(
                        "New to the model: the class {labels}.",
                        "New to the model: the classes {labels}.",
                        len(new),
                        labels=listed(new),
                    )
                )
            notice(
                *labelled.notes, *lines, tr("Saved {path}: {headline}", path=output, headline=headline(model))
            )


def _still_wrong(model: Model, labelled: LabelledRows) -> int:
    scorer = model.scorer
    decision = scorer.decision(model.settings.loss)

    def count_wrong(part: Part) -> int:
        truth = part.labels.numbered(scorer.classes.present)
        return int(np.sum(scorer.choose(part.batch, decision) != truth))

    return sum(labelled.each(count_wrong, tr("Checking")))
