"""Write each row's prediction and class probabilities."""

import argparse
import sys

from tallybayes.cli.columns import column_kinds, identifiers
from tallybayes.cli.console import notice
from tallybayes.cli.options import add_cases, add_loss, add_reject_cost, count
from tallybayes.cli.predictions import Predictions, ranked
from tallybayes.cli.rows import Rows, rows_for
from tallybayes.core import modelfile
from tallybayes.errors import TallyBayesError
from tallybayes.files import WARNING, Retyped, check_not_data, is_typed_output, open_output, until_typed
from tallybayes.language import tr
from tallybayes.report.wording import row_count
from tallybayes.tables.values import listed


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", metavar="OUT", help="a .csv, .tsv, .parquet, .jsonl or .xlsx file")
    parser.add_argument(
        "--keep", action="append", default=[], metavar="COLUMN", help="copy a column to the output"
    )
    add_loss(parser)
    add_reject_cost(parser)
    form = parser.add_mutually_exclusive_group()
    form.add_argument(
        "--labels-only", action="store_true", help="only identifiers, and the class as the target"
    )
    form.add_argument("--classes", type=count, metavar="N", help="only each row's N likeliest classes")
    parser.add_argument("--reasons", type=count, metavar="N", help="add each row's N strongest reasons")
    parser.add_argument(
        "--sizes", action="store_true", help="with --reasons, add the log odds that each adds"
    )
    parser.add_argument("--rank", metavar="CLASS", help="sort by this class's probability, highest first")
    parser.add_argument("--top", type=count, metavar="N", help="with --rank, keep the first N rows")
    parser.add_argument("--json", action="store_true", help="print JSON Lines in place of CSV")
    add_cases(parser)


def run(options: argparse.Namespace) -> None:
    if options.top and options.rank is None:
        raise TallyBayesError("--top needs --rank CLASS, to say which rows come first.")
    if options.sizes and not options.reasons:
        raise TallyBayesError("--sizes needs --reasons N.")
    is_printed = options.output in (None, "-")
    if options.json and not is_printed:
        raise TallyBayesError("--json is for standard output. For a file, end its name in .jsonl.")
    model = modelfile.load(options.model).model
    keep = list(dict.fromkeys([*identifiers(model.plan), *options.keep]))
    if not is_printed:
        check_not_data(options.output, set(column_kinds(model.plan, learning=False)) - set(keep))
    is_typed, is_live = options.json or is_typed_output(options.output), is_printed and options.rank is None
    with rows_for(model, options, live=is_live, keep=keep, typed_keep=is_typed) as rows:
        if absent := [name for name in options.keep if name not in rows.columns]:
            columns = listed(rows.columns, 30)
            raise TallyBayesError(f"--keep names {listed(absent)}, but the columns are {columns}.")
        keep = [name for name in dict.fromkeys([*rows.identifiers, *keep]) if name in rows.columns]
        predictions = until_typed(lambda: _write(Predictions(model, options, keep, is_typed), rows, options))
        notice(*(note for note in rows.notes if options.output or WARNING in note))
    notice(*predictions.notes())
    total = row_count(predictions.n_rows)
    if options.reject_cost is not None:
        notice(
            tr("Rejected {n:,} of {rows}; their prediction is blank.", n=predictions.n_rejected, rows=total)
        )
    if options.output:
        notice(tr("Predicted {rows}; wrote {path}", rows=total, path=options.output))


def _write(predictions: Predictions, rows: Rows, options: argparse.Namespace) -> Predictions:
    is_printed = options.output in (None, "-")
    action = "" if is_printed and sys.stdout.isatty() else tr("Predicting")
    parts = rows.each(predictions.of, action, predictions.most_rows)
    with open_output(options.output, options.json) as writer:
        try:
            for part in parts if options.rank is None else ranked(parts, options.top):
                writer.write(part.frame)
        except Retyped:
            if is_printed and options.rank is None:
                raise TallyBayesError(
                    "Later rows show that a value such as 1.234 or 01/02/2024 was misread in the rows "
                    "already printed. Discard them, and write to a file with -o, or give --decimal."
                ) from None
            raise
    return predictions
