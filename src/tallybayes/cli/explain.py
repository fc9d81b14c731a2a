"""Show one row's prior, likelihoods, joint, posterior, risks and decision."""

import argparse

import polars as pl

from tallybayes.atomic import atomic_write
from tallybayes.cli.classes import loss_for
from tallybayes.cli.columns import as_model_batch
from tallybayes.cli.console import show, show_json
from tallybayes.cli.documents import announce, check_document_path
from tallybayes.cli.options import add_cases, add_json, add_loss, add_reject_cost, count
from tallybayes.cli.rows import rows_for
from tallybayes.core import modelfile
from tallybayes.errors import CellError, TallyBayesError
from tallybayes.explain.explanation import Explanation
from tallybayes.explain.worked import WorkedExample
from tallybayes.explain.worked_sheets import worked_sheets
from tallybayes.explain.write_up import write_up
from tallybayes.files import until_typed
from tallybayes.language import speaking


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--row", type=count, default=1, metavar="N", help="the data row, from 1 (default: 1)")
    parser.add_argument(
        "-o", "--output", metavar="OUT.md", help="write it up, in Markdown with LaTeX formulas"
    )
    add_json(parser)
    add_loss(parser)
    add_reject_cost(parser)
    add_cases(parser)


def run(options: argparse.Namespace) -> None:
    if options.output is not None:
        check_document_path(options.output, "-o")
    model = modelfile.load(options.model).model
    decision = model.scorer.decision(loss_for(model, options.loss), options.reject_cost)
    n_rows = 0

    def explain(frame: pl.DataFrame, first_row: int) -> WorkedExample | None:
        nonlocal n_rows
        n_rows, row = first_row + frame.height, options.row - 1 - first_row
        if row >= frame.height:
            return None
        batch = as_model_batch(frame.slice(row, 1), model.plan)
        try:
            with speaking("en" if options.json else options.lang):
                return Explanation(model.scorer, batch, decision).worked()
        except CellError as error:
            raise CellError(error.place, row, error.problem) from None

    with rows_for(model, options) as rows:
        example = until_typed(lambda: next(filter(None, rows.each(explain)), None))
    if example is None:
        raise TallyBayesError(
            f"--row {options.row} is past the end: the data has {n_rows:,} row{'s' * (n_rows != 1)}."
        )
    if options.json:
        show_json({"row": options.row, **example.to_dict()})
    elif options.output is None:
        show(worked_sheets(example, options.row))
    if options.output is not None:
        with atomic_write(options.output) as stream:
            stream.write(write_up(example, options.row).encode())
        announce(options.output)
