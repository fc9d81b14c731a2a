"""Add labelled rows to a model, or take them out of it."""

import argparse

import numpy as np

from tallybayes.cli.console import counted, notice
from tallybayes.cli.labelled import LabelledRows, Part, labelled_rows_for
from tallybayes.cli.locking import locked
from tallybayes.cli.options import add_cases, add_labels, count, model_path
from tallybayes.cli.summary import headline
from tallybayes.core import modelfile
from tallybayes.core.model import Model
from tallybayes.files import until_typed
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
            rows = counted(labelled.n_labelled, "row") + f", {options.times} times each" * (options.times > 1)
            if options.forget:
                model.subtract(change)
                lines = [f"Forgot {rows}."]
            else:
                model.extend(change)
                n_wrong = _still_wrong(model, labelled)
                lines = [f"Learned {rows}; {n_wrong:,} of them still predicted otherwise."]
            modelfile.save(saved, output)
            if new := [label for label in model.tally.classes if label not in known]:
                lines.append(f"New to the model: the class{'es' * (len(new) > 1)} {listed(new)}.")
            notice(*labelled.notes, *lines, f"Saved {output}: {headline(model)}")


def _still_wrong(model: Model, labelled: LabelledRows) -> int:
    scorer = model.scorer
    decision = scorer.decision(model.settings.loss)

    def count_wrong(part: Part) -> int:
        truth = part.labels.numbered(scorer.classes.present)
        return int(np.sum(scorer.choose(part.batch, decision) != truth))

    return sum(labelled.each(count_wrong, "Checking"))
