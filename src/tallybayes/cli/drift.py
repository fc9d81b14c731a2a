"""Compare new rows with those that a model has learned, column by column."""

import argparse

import polars as pl

from tallybayes.cli.columns import as_model_batch
from tallybayes.cli.console import notice, show, show_json
from tallybayes.cli.documents import announce, check_document_path
from tallybayes.cli.options import add_data, add_json, add_report
from tallybayes.cli.rows import Rows, rows_for
from tallybayes.core import modelfile
from tallybayes.core.model import Model
from tallybayes.drift import Drift, findings_in, table_of, warnings_of
from tallybayes.drift.summary import Summary
from tallybayes.errors import TallyBayesError
from tallybayes.files import ReadAs, check_not_data, open_output, until_typed
from tallybayes.language import speaking, tr
from tallybayes.report import Report


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL")
    add_data(parser, required=True)
    parser.add_argument("-o", "--output", metavar="OUT", help="also write the whole table to a file")
    parser.add_argument(
        "--weight", metavar="COLUMN", help="how many times each row counts (default: the model's)"
    )
    add_json(parser)
    add_report(parser)


def run(options: argparse.Namespace) -> None:
    if options.report is not None:
        check_document_path(options.report)
    model = modelfile.load(options.model).model
    weight = options.weight or model.weight_column
    kinds: dict[str, ReadAs] = {weight: "number"} if weight else {}
    with rows_for(model, options, extra_kinds=kinds) as rows:
        if options.weight and weight not in rows.columns:
            raise TallyBayesError(f"The data has no column {weight!r} to be the weight.")
        drift = until_typed(lambda: _drift_of(model, rows, weight if weight in rows.columns else None))
        notice(*rows.notes)
        if options.output is not None:
            check_not_data(options.output, rows.columns)
    if not drift.rows:
        raise TallyBayesError("The data has no rows to compare.")
    comparisons = drift.comparisons()
    findings, table = findings_in(comparisons), table_of(comparisons)
    summary = Summary(drift, comparisons, findings)
    if options.json:
        with speaking("en"):
            show_json({"rows": drift.rows, "columns": table.to_dicts(), "warnings": list(map(str, findings))})
    else:
        show([summary.sheet()])
    notice(*(f"warning: {text}" for text in warnings_of(findings)))
    if options.report is not None:
        Report(summary.page(), options.report)
        announce(options.report)
    if options.output is not None:
        with open_output(options.output) as writer:
            writer.write(table)
        announce(options.output)


def _drift_of(model: Model, rows: Rows, weight: str | None) -> Drift:
    drift = Drift(model, model.plan.flat_names)

    def add(frame: pl.DataFrame, _: int) -> None:
        if frame.height:
            drift.add(as_model_batch(frame, model.plan), frame[weight].to_numpy() if weight else None)

    list(rows.each(add, tr("Comparing")))
    return drift
