"""Write each row's prediction and class probabilities."""

import argparse
import sys
from collections import Counter

import numpy as np
import polars as pl

from tallybayes.cli.console import counted, notice
from tallybayes.cli.options import (
    add_cases,
    add_loss,
    add_reject_cost,
    class_named,
    count,
    loss_for,
)
from tallybayes.cli.rows import Rows, as_model_batch, identifiers, rows_for, until_typed
from tallybayes.cli.unseen import UnseenValues
from tallybayes.core import modelfile
from tallybayes.core.decision import REJECTED
from tallybayes.core.model import Model
from tallybayes.errors import TallyBayesError
from tallybayes.explain.wording import value_text
from tallybayes.files import is_typed_output, kept_name, open_output
from tallybayes.tables.values import listed

# Bounds the memory that explaining a batch takes.
_EXPLAINED_NUMBERS = 4_000_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", metavar="OUT", help="a .csv, .tsv, .parquet, .jsonl or .xlsx file")
    parser.add_argument(
        "--keep", action="append", default=[], metavar="COLUMN", help="copy a column to the output"
    )
    add_loss(parser)
    add_reject_cost(parser)
    parser.add_argument(
        "--labels-only", action="store_true", help="only identifiers, and the class as the target"
    )
    parser.add_argument("--reasons", type=count, metavar="N", help="add each row's N strongest reasons")
    parser.add_argument("--rank", metavar="CLASS", help="sort by this class's probability, highest first")
    parser.add_argument("--top", type=count, metavar="N", help="with --rank, keep the first N rows")
    parser.add_argument("--lines", action="store_true", help="read one unparsed document per line")
    add_cases(parser)


def run(options: argparse.Namespace) -> None:
    if options.top and options.rank is None:
        raise TallyBayesError("--top needs --rank CLASS, to say which rows come first.")
    model = modelfile.load(options.model).model
    keep = list(dict.fromkeys([*identifiers(model.plan), *options.keep]))
    with rows_for(model.plan, options, keep=keep, typed_keep=is_typed_output(options.output)) as rows:
        if absent := [name for name in options.keep if name not in rows.columns]:
            raise TallyBayesError(
                f"--keep names {listed(absent)}, but the columns are {listed(rows.columns, 30)}."
            )
        keep = [name for name in keep if name in rows.columns]
        predictions = until_typed(lambda: _write(Predictions(model, options, keep), rows, options))
        notice(
            *(note for note in rows.notes if options.output or "warning" in note), *predictions.unseen.notes()
        )
    if options.reject_cost is not None:
        notice(
            f"Rejected {predictions.n_rejected:,} of {counted(predictions.n_rows, 'row')}; "
            "their prediction is blank."
        )
    if options.output:
        notice(f"Predicted {counted(predictions.n_rows, 'row')}; wrote {options.output}")


class Predictions:
    """Turns frames of input into frames of output."""

    def __init__(self, model: Model, options: argparse.Namespace, keep: list[str]) -> None:
        self._scorer, self._keep, self._n_reasons = model.scorer, keep, options.reasons or 0
        classes = model.tally.classes
        loss = loss_for(model, options.loss)
        self._decision = self._scorer.decision(loss, options.reject_cost)
        self._toward = None if options.rank is None else class_named(options.rank, classes, "--rank")
        # Polars would spell booleans true and false.
        as_words = isinstance(classes[0], bool) and not is_typed_output(options.output)
        self._labels = pl.Series([*(map(str, classes) if as_words else classes), None])
        self._label_name = str(model.target) if options.labels_only and model.target else "prediction"
        self._probability_names = (
            [] if options.labels_only else [f"p_{value_text(label)}" for label in classes]
        )
        # Sorted rows that carry nothing of their own could not be traced back.
        self._numbered = self._toward is not None and not keep
        self.names = [*["row"] * self._numbered, *keep, self._label_name, *self._probability_names]
        self.names += [f"reason_{number + 1}" for number in range(self._n_reasons)]
        if repeated := [name for name, times in Counter(self.names).items() if times > 1]:
            raise TallyBayesError(
                f"The output would have two columns named {listed(repeated)}. Rename it in the data."
            )
        self.unseen = UnseenValues(self._scorer)
        self.n_rows = self.n_rejected = 0

    def of(self, frame: pl.DataFrame, first_row: int) -> tuple[pl.DataFrame, pl.Series]:
        """The output but for its reasons, and each row's rank key."""
        n_classes = len(self._scorer.labels)
        if frame.height:
            batch = as_model_batch(frame, self._scorer.plan)
            posterior = self._scorer.posterior(batch)
            self.unseen.look_at(frame)
        else:
            posterior = np.zeros((0, n_classes))
        choices = self._decision.choose(posterior)
        self.n_rows += frame.height
        self.n_rejected += int((choices == REJECTED).sum())
        columns = [pl.Series(np.arange(frame.height) + first_row + 1)] * self._numbered
        columns += [frame[kept_name(name)] for name in self._keep]
        columns.append(self._labels.gather(choices % (n_classes + 1)))
        columns += [pl.Series(posterior[:, index]) for index in range(len(self._probability_names))]
        columns += self._reasons(frame)
        key = np.zeros(0)
        if self._toward is not None:
            # The odds still tell rows apart where the probability has rounded to 1.
            index = self._scorer.classes.present.index(self._toward)
            key = np.log(posterior[:, index] + 1e-320) - np.log(
                np.delete(posterior, index, 1).sum(axis=1) + 1e-320
            )
        return pl.DataFrame(dict(zip(self.names, columns, strict=True))), pl.Series(key)

    def _reasons(self, frame: pl.DataFrame) -> list[pl.Series]:
        if not self._n_reasons:
            return []
        from tallybayes.explain.explanation import Explanation

        plan, reasons = self._scorer.plan, []
        for part in frame.iter_slices(
            max(1, _EXPLAINED_NUMBERS // (len(plan.columns) * len(self._scorer.labels)))
        ):
            reasons += Explanation(self._scorer, as_model_batch(part, plan), self._decision).top(
                self._n_reasons, self._toward
            )
        lists = pl.Series(reasons, dtype=pl.List(pl.String))
        return [lists.list.get(index, null_on_oob=True) for index in range(self._n_reasons)]


def _write(predictions: Predictions, rows: Rows, options: argparse.Namespace) -> Predictions:
    shares_terminal = options.output is None and sys.stdout.isatty()
    results = rows.each(predictions.of, "" if shares_terminal else "Predicting")
    with open_output(options.output, [options.model, *options.data]) as writer:
        if options.rank is None:
            for frame, _ in results:
                writer.write(frame)
            return predictions
        held: list[tuple[pl.DataFrame, pl.Series]] = []
        for result in results:
            held = [_ranked([*held, result], options.top)] if options.top else [*held, result]
        if held:
            writer.write(_ranked(held, options.top)[0])
    return predictions


def _ranked(parts: list[tuple[pl.DataFrame, pl.Series]], top: int | None) -> tuple[pl.DataFrame, pl.Series]:
    frames, keys = zip(*parts, strict=True)
    key = pl.concat(keys)
    order = np.argsort(-key.to_numpy(), kind="stable")[:top]
    return pl.concat(frames)[order], key[order]
