"""Show a model's classes, priors, columns and what it has learned about each."""

import argparse
from typing import Any

import numpy as np

from tallybayes.arrays import Floats, Ints
from tallybayes.cli.columns import target_name
from tallybayes.cli.console import show, show_json
from tallybayes.cli.documents import announce, check_document_path
from tallybayes.cli.options import add_json, add_report
from tallybayes.cli.summary import column_sheet, headline, loss_sheets
from tallybayes.core import modelfile
from tallybayes.core.model import Model
from tallybayes.explain.explanation import prior_fractions
from tallybayes.explain.overview import TermView, in_fewer_ranges, overview
from tallybayes.explain.render import Sheet
from tallybayes.explain.wording import printable, value_text
from tallybayes.families.working import Ratio
from tallybayes.language import speaking, tr
from tallybayes.report import report_of

_MOST_CLASSES, _MOST_TERMS, _MOST_LINES, _MOST_LINES_IN_JSON = 8, 40, 12, 1000
_MOST_RANGES = 8


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL")
    add_json(parser)
    add_report(parser)
    parser.add_argument("--scorecard", metavar="OUT", help="write every cell of every table, with its points")


def run(options: argparse.Namespace) -> None:
    saved = modelfile.load(options.model)
    model = saved.model
    loss = model.scorer.decision(model.settings.loss).loss
    if options.report is not None:
        check_document_path(options.report)
        report_of(model, loss, options.report, options.lang)
        announce(options.report)
    if options.scorecard is not None:
        _write_scorecard(model, options.scorecard)
        if options.scorecard == "-":
            return
    if options.json:
        with speaking("en"):
            show_json({"estimator": saved.estimator, **_model_json(model, loss)})
    else:
        title = tr(
            "{estimator} for {target}: {headline}",
            estimator=saved.estimator,
            target=target_name(model) or tr("unnamed labels"),
            headline=headline(model),
        )
        show([column_sheet(model)._replace(title=title), _term_sheet(model), *loss_sheets(model)])


def _write_scorecard(model: Model, path: str) -> None:
    from tallybayes.explain.points import scorecard_of
    from tallybayes.files import open_output

    with open_output(path) as writer:
        writer.write(scorecard_of(model.scorer))
    if path != "-":
        announce(path)


def _term_sheet(model: Model) -> Sheet:
    scorer = model.scorer
    shown = np.sort(np.argsort(-scorer.prior, kind="stable")[:_MOST_CLASSES])
    terms = overview(scorer, _MOST_TERMS, _MOST_LINES)
    counted = prior_fractions(scorer)
    prior = np.exp(scorer.log_prior) if model.plan.is_tuned else scorer.prior
    priors = [_number_text(prior[at], counted[at] if counted else None) for at in shown]
    sections = [[[tr("prior"), "", "", *priors]]]
    sections += [_term_rows(term, shown) for term in terms]
    header = [
        tr("term"),
        tr("importance"),
        "",
        *(printable(value_text(model.tally.classes[at]), 20) for at in shown),
    ]
    if not model.plan.is_tuned:
        notes = [tr("Importance is the information, in bits, that a term alone carries about the class.")]
    else:
        notes = [tr("Importance is the mean evidence, in bits, that a term gives the true class.")]
        notes.append(tr("Each number is a factor that scores; 1 is no evidence."))
    if any(in_fewer_ranges(term.profile, _MOST_RANGES) is not term.profile for term in terms):
        notes.append(tr("Neighbouring ranges are joined; --scorecard lists each one that scores."))
    if len(shown) < len(scorer.prior) or len(terms) == _MOST_TERMS:
        notes.append(tr("The commonest classes and most important terms are shown; --json has them all."))
    return Sheet("", header, sections, notes)


def _number_text(number: float, fraction: Ratio | None) -> str:
    is_exact = fraction and fraction.denominator and fraction.numerator % 1 == 0 == fraction.denominator % 1
    return f"{fraction} = {number:.4g}" if is_exact else f"{number:.4g}"


def _term_rows(term: TermView, shown: Ints) -> list[list[str]]:
    labels, numbers, kind, counts, _ = in_fewer_ranges(term.profile, _MOST_RANGES)

    def row(line: int) -> list[str]:
        label = (
            printable(value_text(labels[line]), 60) if kind in ("chances", "factors") else tr(labels[line])
        )
        fractions = [counts and Ratio(counts[0][line, at], counts[1][at]) for at in shown]
        return ["", "", label, *map(_number_text, numbers[line, shown], fractions, strict=True)]

    instead = tr("{n:,} leaves; --scorecard lists them", n=term.omitted) if term.omitted else tr("no values")
    rows = list(map(row, range(len(labels)))) or [["", "", instead, *[""] * len(shown)]]
    rows[0][:2] = printable(term.name, 40), f"{term.importance:.3g}"
    if term.omitted and len(labels):
        rows.append(["", "", tr("and {n:,} more", n=term.omitted), *[""] * len(shown)])
    return rows


def _model_json(model: Model, loss: Floats | None) -> dict[str, Any]:
    rows, smoothing = float(model.tally.class_weights.sum()), model.settings.smoothing
    return {
        "rows": int(rows) if rows.is_integer() else rows,
        "target": model.target,
        "classes": model.tally.classes,
        "class_counts": model.tally.class_weights.tolist(),
        "priors": model.scorer.prior.tolist(),
        "families": dict(zip(model.plan.flat_names, model.plan.family_names().values(), strict=True)),
        "alpha": np.asarray(smoothing.alpha).tolist(),
        "ddof": smoothing.ddof,
        "loss": None if loss is None else loss.tolist(),
        "terms": [_term_json(term) for term in overview(model.scorer, None, _MOST_LINES_IN_JSON)],
    }


def _term_json(term: TermView) -> dict[str, Any]:
    return {
        "name": term.name,
        "family": term.family,
        "importance": term.importance,
        "labels": list(term.profile.labels),
        "numbers": term.profile.numbers.tolist(),
        "omitted": term.omitted,
    }
