"""Measure how good a model is: by cross-validation on labelled rows, or with --model on a test file."""

import argparse
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import polars as pl

from tallybayes.cli.console import notice, show, show_json
from tallybayes.cli.labelled import LabelledRows, labelled_rows_for
from tallybayes.cli.options import add_reject_cost, add_report, count, given_loss, loss_for
from tallybayes.cli.rows import until_typed
from tallybayes.cli.training import Training, add_training
from tallybayes.cli.unseen import UnseenValues
from tallybayes.core import modelfile
from tallybayes.errors import TallyBayesError
from tallybayes.evaluation import CrossValidation, Evaluation, Holdout
from tallybayes.evaluation.refits import Study
from tallybayes.evaluation.summary import cautions, sheets_of
from tallybayes.report import check_report_path
from tallybayes.tables.batch import Batch
from tallybayes.tables.labels import Labels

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
    parser.add_argument("--json", action="store_true", help="print JSON")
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
    with training.rows() as streamed:
        table = until_typed(lambda: pl.concat(streamed.rows.batches(), how="vertical_relaxed", rechunk=False))
        labelled = replace(streamed, rows=replace(streamed.rows, batches=lambda: [table]))

        def cross_validate(batch: Batch, labels: Labels) -> Evaluation:
            like = training.like.model if training.like else None
            study = Study(training.recipe, batch, labels, options.folds or _DEFAULT_FOLDS, options.seed or 0)
            loss = given_loss(options.loss, [*study.classes, *(like.tally.classes if like else [])])
            loss = loss or (like.settings.loss if like else None)
            return CrossValidation(study, loss, options.reject_cost, _locator(labelled, table, 0))

        (evaluation,) = labelled.each(cross_validate)
        notice(*labelled.notes)
    if not (options.target or options.like):
        notice(f"Target: {labelled.target} (the last column; choose another with --target)")
    return evaluation, labelled


def _on_test_rows(options: argparse.Namespace) -> tuple[Evaluation, LabelledRows]:
    for name in _FOR_TRAINING:
        if (value := getattr(options, name)) not in (None, []) and value is not False:
            raise TallyBayesError(
                f"--{name} is for cross-validation, and --model learns nothing. Leave one out."
            )
    model = modelfile.load(options.model).model
    loss = loss_for(model, options.loss)

    def score_all(streamed: LabelledRows) -> tuple[Evaluation, LabelledRows]:
        holdout = Holdout(model, loss, options.reject_cost, finds_mistakes=options.report is not None)
        unseen, current = UnseenValues(model.scorer), (pl.DataFrame(), 0)

        def batches() -> Iterator[pl.DataFrame]:
            nonlocal current
            for frame in streamed.rows.batches():
                current = frame, current[1] + current[0].height
                yield frame

        def score(batch: Batch, labels: Labels) -> None:
            holdout.add(batch, labels, _locator(streamed, *current))
            unseen.look_at(current[0])

        labelled = replace(streamed, rows=replace(streamed.rows, batches=batches))
        for _ in labelled.each(score, "Evaluating"):
            pass
        holdout.check()
        notice(*labelled.notes, *unseen.notes())
        if labelled.weight and not options.weight:
            notice(f"Rows are weighted by the column {labelled.weight!r}, as they were in training.")
        return holdout, labelled

    with labelled_rows_for(model, options, learning=False) as streamed:
        return until_typed(lambda: score_all(streamed))


def _locator(labelled: LabelledRows, frame: pl.DataFrame, first_row: int) -> Callable[[int], str]:
    """Names one of a frame's labelled rows by its file, less the folders: a report gets passed around."""

    def locate(row: int) -> str:
        return Path(
            labelled.rows.locate(first_row + frame[labelled.target].is_not_null().arg_true()[row])
        ).name

    return locate
