"""Measure how good a model is: by cross-validation on labelled rows, or with --model on a test file."""

import argparse

from tallybayes.cli.classes import loss_for
from tallybayes.cli.console import notice, show, show_json
from tallybayes.cli.labelled import LabelledRows, Part, labelled_rows_for
from tallybayes.cli.options import add_json, add_reject_cost, add_report, count
from tallybayes.cli.training import Training, add_training
from tallybayes.cli.unseen import UnseenValues
from tallybayes.core import modelfile
from tallybayes.errors import TallyBayesError
from tallybayes.evaluation import CrossValidation, Evaluation, Holdout
from tallybayes.evaluation.refits import Study
from tallybayes.evaluation.summary import cautions, sheets_of
from tallybayes.files import until_typed
from tallybayes.report import check_report_path

_DEFAULT_FOLDS = 10
_FOR_TRAINING = "family", "alpha", "ddof", "like", "tune", "seed"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    method = parser.add_mutually_exclusive_group()
    method.add_argument(
        "--folds", type=count, metavar="K", help=f"stratified folds (default: {_DEFAULT_FOLDS})"
    )
    method.add_argument("--model", metavar="MODEL", help="score this model on the rows, and learn nothing")
    parser.add_argument("--seed", type=int, metavar="N", help="deals the rows into other folds (default: 0)")
    add_reject_cost(parser)
    add_json(parser)
    add_report(parser)
    add_training(parser)


def run(options: argparse.Namespace) -> None:
    if options.report is not None:
        check_report_path(options.report, [*options.data, *filter(None, [options.model, options.like])])
    evaluation, labelled = _on_test_rows(options) if options.model is not None else _cross_validated(options)
    evaluation.target = labelled.target
    if options.json:
        show_json({**evaluation.to_dict(), "unlabelled_rows": labelled.n_unlabelled})
    else:
        show([sheet._replace(notes=()) if sheet.title else sheet for sheet in sheets_of(evaluation)])
    notice(*(f"warning: {caution}" for caution in cautions(evaluation)))
    if options.report is not None:
        evaluation.report(options.report)
        notice(f"Wrote {options.report}")


def _cross_validated(options: argparse.Namespace) -> tuple[Evaluation, LabelledRows]:
    training = Training(options)
    n_folds, like = options.folds or _DEFAULT_FOLDS, training.like.model if training.like else None

    def cross_validate(part: Part) -> Evaluation:
        study = Study(training.recipe, part.batch, part.labels, n_folds, options.seed or 0)
        loss = loss_for(like, options.loss, study.classes)
        return CrossValidation(study, loss, options.reject_cost, part.locate)

    with training.rows() as labelled:
        labelled.rows = labelled.rows.in_one_batch()
        (evaluation,) = labelled.each(cross_validate)
        notice(*labelled.notes, training.target_note(labelled))
    return evaluation, labelled


def _on_test_rows(options: argparse.Namespace) -> tuple[Evaluation, LabelledRows]:
    for name in _FOR_TRAINING:
        if (value := getattr(options, name)) not in (None, []) and value is not False:
            raise TallyBayesError(f"--{name} is for cross-validation; --model learns nothing. Leave one out.")
    model = modelfile.load(options.model).model
    loss = loss_for(model, options.loss)

    def score_all(labelled: LabelledRows) -> Evaluation:
        holdout = Holdout(model, loss, options.reject_cost, finds_mistakes=options.report is not None)
        unseen = UnseenValues(model.scorer)

        def score(part: Part) -> None:
            holdout.add(part.batch, part.labels, part.locate)
            unseen.look_at(part.frame)

        labelled.each(score, "Evaluating")
        holdout.check()
        notice(*labelled.notes, *unseen.notes())
        if labelled.weight and not options.weight:
            notice(f"Rows are weighted by the column {labelled.weight!r}, as they were in training.")
        return holdout

    with labelled_rows_for(model, options, learning=False) as labelled:
        return until_typed(lambda: score_all(labelled)), labelled
