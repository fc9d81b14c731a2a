"""Measure how good a model is: by cross-validation on labelled rows, or with --model on a test file."""

import argparse
from collections.abc import Sequence
from typing import Any

import polars as pl

from tallybayes.cli.classes import class_named, loss_for
from tallybayes.cli.console import notice, show, show_json
from tallybayes.cli.documents import announce, check_document_path
from tallybayes.cli.labelled import LabelledRows, Part, labelled_rows_for
from tallybayes.cli.options import add_json, add_reject_cost, add_report, count
from tallybayes.cli.training import Training, add_training
from tallybayes.cli.watch import Watch
from tallybayes.core import modelfile
from tallybayes.errors import TallyBayesError
from tallybayes.evaluation import CrossValidation, Evaluation, Holdout
from tallybayes.evaluation.folds import Scheme
from tallybayes.evaluation.refits import Study
from tallybayes.evaluation.summary import sheets_of
from tallybayes.evaluation.verdicts import bad_news, cautions
from tallybayes.files import check_not_data, kept_name, open_output, until_typed
from tallybayes.language import tr
from tallybayes.tables.values import listed

_DEFAULT_FOLDS, _DEFAULT_SUSPECTS = 10, 100
_FOR_TRAINING = (
    "family",
    "numbers",
    "bins",
    "missing_category",
    "priors",
    "alpha",
    "ddof",
    "like",
    "tune",
    "seed",
    "group",
    "time",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    method = parser.add_mutually_exclusive_group()
    method.add_argument(
        "--folds", type=count, metavar="K", help=f"the number of folds (default: {_DEFAULT_FOLDS})"
    )
    method.add_argument("--model", metavar="MODEL", help="score this model on the rows, and learn nothing")
    parser.add_argument("--seed", type=int, metavar="N", help="deals the rows into other folds (default: 0)")
    scheme = parser.add_mutually_exclusive_group()
    scheme.add_argument("--group", metavar="COLUMN", help="keep the rows that share its value in one fold")
    scheme.add_argument("--time", metavar="COLUMN", help="test each fold on rows later than those it learns")
    parser.add_argument("--positive", metavar="CLASS", help="the class to detect (default: the rarer of two)")
    parser.add_argument("--thresholds", metavar="OUT", help="write the table of thresholds to a file")
    parser.add_argument("--suspects", metavar="OUT", help="write the rows likeliest to be mislabelled")
    parser.add_argument(
        "--top", type=count, metavar="N", help=f"how many suspects (default: {_DEFAULT_SUSPECTS})"
    )
    add_reject_cost(parser)
    add_json(parser)
    add_report(parser)
    add_training(parser)


def run(options: argparse.Namespace) -> None:
    if options.report is not None:
        check_document_path(options.report)
    if options.top and options.suspects is None:
        raise TallyBayesError("--top says how many rows --suspects writes; give that too.")
    evaluation, labelled = _on_test_rows(options) if options.model is not None else _cross_validated(options)
    evaluation.target, evaluation.lang = labelled.target, options.lang
    if options.json:
        show_json({**evaluation.to_dict(), "unlabelled_rows": labelled.n_unlabelled})
    else:
        show(sheets_of(evaluation))
    warnings = [*(bad_news(evaluation) if options.json else []), *cautions(evaluation)]
    notice(*(f"warning: {warning}" for warning in warnings))
    if options.report is not None:
        evaluation.report(options.report)
        announce(options.report)
    if options.suspects is not None:
        suspects = evaluation.suspects(options.top or _DEFAULT_SUSPECTS)
        rows = labelled.row_numbers(suspects["row"].to_numpy()) + 1
        _write(suspects.with_columns(row=rows), options.suspects, labelled)
    if options.thresholds is not None:
        if (thresholds := evaluation.thresholds) is None:
            raise TallyBayesError(
                "--thresholds needs rows of a positive class and of others. Name it with --positive."
            )
        _write(thresholds, options.thresholds, labelled)


def _write(table: pl.DataFrame, path: str, labelled: LabelledRows) -> None:
    check_not_data(path, labelled.rows.columns)
    with open_output(path) as writer:
        writer.write(table)
    announce(path)


def _positive(options: argparse.Namespace, classes: Sequence[Any]) -> Any:
    return None if options.positive is None else class_named(options.positive, classes, "--positive")


def _column(part: Part, name: str | None, option: str) -> pl.Series | None:
    if name is None:
        return None
    for held_as in (name, kept_name(name)):
        if held_as in part.frame:
            return part.frame[held_as].alias(name)
    raise TallyBayesError(f"{option} names {name!r}, but the columns are {listed(part.frame.columns, 30)}.")


def _cross_validated(options: argparse.Namespace) -> tuple[Evaluation, LabelledRows]:
    training = Training(options)
    n_folds, like = options.folds or _DEFAULT_FOLDS, training.like.model if training.like else None

    def cross_validate(part: Part) -> Evaluation:
        scheme = Scheme(
            n_folds, _column(part, options.group, "--group"), _column(part, options.time, "--time")
        )
        recipe = training.recipe_for(part.labels.span(0, part.batch.n_rows).classes if options.priors else ())
        study = Study(recipe, part.batch, part.labels, scheme, options.seed or 0)
        loss, positive = loss_for(like, options.loss, study.classes), _positive(options, study.classes)
        return CrossValidation(study, loss, options.reject_cost, positive, part.locate)

    with training.rows(keep=[*filter(None, [options.group, options.time])]) as labelled:
        labelled.rows = labelled.rows.in_one_batch()
        (evaluation,) = training.whole_pass(labelled, lambda: labelled.each(cross_validate))
        notice(*labelled.notes, training.target_note(labelled))
    return evaluation, labelled


def _on_test_rows(options: argparse.Namespace) -> tuple[Evaluation, LabelledRows]:
    for name in _FOR_TRAINING:
        if (value := getattr(options, name)) not in (None, []) and value is not False:
            raise TallyBayesError(
                f"--{name.replace('_', '-')} is for cross-validation; --model learns nothing. Leave one out."
            )
    model = modelfile.load(options.model).model
    loss, positive = loss_for(model, options.loss), _positive(options, model.tally.classes)

    def score_all(labelled: LabelledRows) -> Evaluation:
        holdout = Holdout(
            model, loss, options.reject_cost, positive, finds_mistakes=options.report is not None
        )
        watch = Watch(model)

        def score(part: Part) -> None:
            holdout.add(part.batch, part.labels, part.locate)
            watch.look_at(part.frame)

        labelled.each(score, tr("Evaluating"))
        holdout.check()
        notice(*labelled.notes, *watch.notes())
        if labelled.weight and not options.weight:
            notice(
                tr(
                    "Rows are weighted by the column {name!r}, as they were in training.",
                    name=labelled.weight,
                )
            )
        return holdout

    with labelled_rows_for(model, options, learning=False) as labelled:
        return until_typed(lambda: score_all(labelled)), labelled
