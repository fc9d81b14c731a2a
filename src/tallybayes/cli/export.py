"""Write a model as one SQL query, or as an ONNX file, that scores without Python."""

import argparse
import sys

from tallybayes.arrays import Floats
from tallybayes.atomic import atomic_write
from tallybayes.cli.classes import loss_for
from tallybayes.cli.columns import identifiers
from tallybayes.cli.console import notice
from tallybayes.cli.options import add_loss
from tallybayes.core import modelfile
from tallybayes.core.scorer import Scorer
from tallybayes.errors import TallyBayesError
from tallybayes.language import tr

_OPTIONS_OF = {"sql": ("dialect", "table", "keep"), "onnx": ("dtype",)}
_DIALECT, _TABLE = "duckdb", "data"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL")
    parser.add_argument("--to", required=True, choices=list(_OPTIONS_OF), type=str.lower)
    parser.add_argument("-o", "--output", metavar="OUT", help="the file to write (default: standard output)")
    add_loss(parser)
    sql = parser.add_argument_group("with --to sql")
    sql.add_argument(
        "--dialect", metavar="NAME", help=f"duckdb, sqlite, postgres or spark (default: {_DIALECT})"
    )
    sql.add_argument("--table", metavar="NAME", help=f"the table or view to score (default: {_TABLE})")
    sql.add_argument("--keep", action="append", metavar="COLUMN", help="copy a column to the result")
    onnx = parser.add_argument_group("with --to onnx")
    onnx.add_argument(
        "--dtype", choices=["float32", "float64"], help="the type of the numbers going in and out"
    )


def run(options: argparse.Namespace) -> None:
    for form, names in _OPTIONS_OF.items():
        if form != options.to and (given := [name for name in names if getattr(options, name)]):
            raise TallyBayesError(f"--{given[0]} is for --to {form}; leave it out.")
    to_file = options.output not in (None, "-")
    if options.to == "onnx" and not to_file and sys.stdout.isatty():
        raise TallyBayesError("ONNX is not text. Name a file for it, as in -o model.onnx.")
    model = modelfile.load(options.model).model
    loss = model.scorer.decision(loss_for(model, options.loss)).loss
    content = (_sql if options.to == "sql" else _onnx)(model.scorer, loss, options)
    if to_file:
        with atomic_write(options.output) as stream:
            stream.write(content)
        notice(tr("Wrote {path} ({size:,.1f} kB)", path=options.output, size=len(content) / 1000))
    else:
        sys.stdout.buffer.write(content)


def _sql(scorer: Scorer, loss: Floats | None, options: argparse.Namespace) -> bytes:
    from tallybayes.export.sql import to_sql

    table, dialect = _TABLE if options.table is None else options.table, options.dialect or _DIALECT
    query = to_sql(scorer, loss, table, dialect, options.keep or ())
    notice(tr("The query is for {dialect} and reads the table {table!r}.", dialect=dialect, table=table))
    if not options.keep:
        example = next(iter(identifiers(scorer.plan)), "") or "COLUMN"
        notice(tr("To tell its rows apart, add --keep {column}.", column=example))
    return f"{query}\n".encode()


def _onnx(scorer: Scorer, loss: Floats | None, options: argparse.Namespace) -> bytes:
    from tallybayes.export.onnx import to_onnx

    return to_onnx(scorer, loss, options.dtype)
