"""What an evaluation adds to a model's page: figures, the confusion matrix, curves and the worst mistakes."""

from typing import NamedTuple

import numpy as np
from markupsafe import Markup

from tallybayes.core.model import Model
from tallybayes.evaluation.charts import (
    gains_chart,
    precision_recall_chart,
    reliability_chart,
    risk_coverage_chart,
    roc_chart,
)
from tallybayes.evaluation.figures import Figures
from tallybayes.evaluation.mistakes import Mistake, by_index
from tallybayes.evaluation.ranking import Roc
from tallybayes.evaluation.summary import Figure, class_sheet, headline, main_figures, threshold_sheet
from tallybayes.evaluation.verdicts import bad_news, cautions
from tallybayes.explain.render import Sheet
from tallybayes.explain.wording import printable
from tallybayes.language import tr
from tallybayes.report.charts import Curve
from tallybayes.report.page import page_values, template
from tallybayes.report.parts import BLUE, COLOURS, GREY, INK, VERMILION, Bars, Cell, Heatmap, Key, Palette
from tallybayes.report.wording import amount, percent, short

_MOST_ROCS, _WEAKEST_NAMED, _LONGEST_TEXT = 30, 3, 240


class Waterfall(NamedTuple):
    place: str
    # The predicted class and the true one, each with its probability.
    predicted: Key
    true: Key
    texts: list[str]
    steps: Bars


class Flagging(NamedTuple):
    precision_recall: Markup
    gains: Markup
    thresholds: Sheet | None


class EvaluationViews(NamedTuple):
    headline: str
    bad_news: list[str]
    has_rare_class: bool
    flagging: Flagging | None
    figures: list[Figure]
    cautions: list[str]
    classes: Sheet
    confusion: Heatmap
    roc: Markup | None
    roc_keys: list[Key]
    reliability: Markup
    reliability_keys: list[Key]
    risk_coverage: Markup
    abstaining: str
    waterfalls: list[Waterfall]


def page_of(evaluation: Figures, model: Model) -> str:
    values = page_values(model, evaluation.decision.loss, evaluation.target)
    views = _views(evaluation, Palette(model))
    return template("tallybayes.evaluation", "evaluation.html").render(values, evaluation=views)


def _views(evaluation: Figures, palette: Palette) -> EvaluationViews:
    lines, roc_keys = _rocs(evaluation, palette)
    curve, decision = evaluation.risk_coverage, evaluation.decision
    chosen, abstaining = None, _advice(evaluation)
    if decision.reject_cost is not None and evaluation.coverage:
        chosen = evaluation.coverage, float(np.interp(evaluation.coverage, curve.coverage, curve.mean_loss))
        abstaining = tr("The diamond is the reject cost of {cost:g}.", cost=decision.reject_cost)
    rare = evaluation.rare_calibration
    return EvaluationViews(
        headline=headline(evaluation),
        bad_news=[printable(news) for news in bad_news(evaluation)],
        has_rare_class=rare is not None,
        flagging=_flagging(evaluation),
        figures=main_figures(evaluation),
        cautions=[printable(caution) for caution in cautions(evaluation)],
        classes=class_sheet(evaluation),
        confusion=_confusion(evaluation, palette),
        roc=roc_chart(lines) if lines else None,
        roc_keys=roc_keys,
        reliability=reliability_chart((rare or evaluation).reliability, is_of_rare_class=rare is not None),
        reliability_keys=[Key(short(evaluation.rare_class), BLUE)] if rare else [],
        risk_coverage=risk_coverage_chart(curve, decision.loss is not None, chosen),
        abstaining=abstaining,
        waterfalls=[_waterfall(mistake, palette) for mistake in evaluation.mistakes],
    )


def _flagging(evaluation: Figures) -> Flagging | None:
    if not evaluation.detection:
        return None
    thresholds = evaluation.detection.thresholds
    return Flagging(precision_recall_chart(thresholds), gains_chart(thresholds), threshold_sheet(evaluation))


def _confusion(evaluation: Figures, palette: Palette) -> Heatmap:
    names, numbers = list(palette.names), palette.shown.tolist()
    counts = evaluation.confusion[numbers]
    if evaluation.unseen_labels:
        names, numbers = [*names, tr("(never seen)")], [*numbers, -1]
        counts = np.vstack([counts, evaluation.unseen_confusion])
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-300)

    def cell(row: int, predicted: int) -> Cell:
        count, share = counts[row, predicted], shares[row, predicted]
        text = amount(count) if count or palette.is_distinct else ""
        # The root keeps small confusions visible.
        return Cell(text, share**0.5, BLUE if predicted == numbers[row] else VERMILION)

    rows = [(name, [cell(row, predicted) for predicted in palette.shown]) for row, name in enumerate(names)]
    return Heatmap(palette.names, rows)


def _rocs(evaluation: Figures, palette: Palette) -> tuple[list[Curve], list[Key]]:
    """Among many classes, the weakest few are named and the rest are grey."""
    rocs = evaluation.roc
    if len(palette.labels) == 2 and rocs and evaluation.positive not in rocs:
        # The first class's curve mirrors the second's.
        ((false_positives, true_positives, area),) = rocs.values()
        rocs = {evaluation.positive: Roc(1 - true_positives[::-1], 1 - false_positives[::-1], area)}
    if palette.is_distinct:
        colours, rest = {label: palette.colour(label) for label in rocs}, []
    else:
        weakest = sorted(rocs, key=lambda label: rocs[label].area)
        colours, rest = dict(zip(weakest[:_WEAKEST_NAMED], COLOURS, strict=False)), weakest[_WEAKEST_NAMED:]
        rest = rest[:: 1 + len(rest) // _MOST_ROCS]
    lines = [Curve(*rocs[label][:2], colours.get(label, GREY)) for label in [*rest, *colours]]
    keys = [Key(f"{short(label)}: AUC {rocs[label].area:.3f}", colour) for label, colour in colours.items()]
    return lines, keys + [Key(tr("classes of higher AUC"), GREY)] * bool(rest)


def _advice(evaluation: Figures) -> str:
    """The widest coverage that halves the loss, if there is one worth having."""
    costs, coverage, losses = evaluation.risk_coverage
    halving = np.flatnonzero((losses <= losses[-1] / 2) & (coverage >= 0.1) & (coverage < 1) & (costs > 0))
    if losses[-1] <= 0 or not len(halving):
        return ""
    cost, share = costs[halving[-1]], percent(coverage[halving[-1]])
    outcome = tr("mean loss") if evaluation.decision.loss is not None else tr("error rate")
    advice = tr("A reject cost of {cost:.3g} decides {share} of the rows and halves the {outcome}.")
    return advice.format(cost=cost, share=share, outcome=outcome)


def _waterfall(mistake: Mistake, palette: Palette) -> Waterfall:
    wrong, right = VERMILION, BLUE
    if len(palette.labels) == 2:
        wrong, right = palette.colour(mistake.predicted), palette.colour(mistake.true)
    evidence = np.array([step.evidence for step in mistake.steps])
    reached = np.concatenate([[0], evidence.cumsum()])
    names = [tr("prior"), *(short(step.name, 100) for step in mistake.steps[1:])]
    if mistake.n_more is not None:
        names[-1] = tr("{n:,} more", n=mistake.n_more) if mistake.n_more else tr("the rest")
    predicted = f"{short(mistake.predicted)} ({percent(mistake.predicted_probability)})"
    true = f"{short(mistake.true)} ({percent(mistake.true_probability)})"
    steps = Bars.between(
        [*names, tr("log odds")],
        [f"{number:+,.2f}" if abs(number) < 1e5 else f"{number:+.2e}" for number in (*evidence, reached[-1])],
        [*(wrong if number > 0 else right for number in evidence), INK],
        np.append(reached[:-1], 0),
        np.append(reached[1:], reached[-1]),
    )
    # A report may be asked for in Chinese of an evaluation that was made in English.
    is_by_index = mistake.place == f"row index {mistake.row}"
    return Waterfall(
        by_index(mistake.row) if is_by_index else printable(mistake.place),
        Key(tr("predicted {label}", label=predicted), wrong),
        Key(tr("true {label}", label=true), right),
        [printable(" ".join(text[: 2 * _LONGEST_TEXT].split()), _LONGEST_TEXT) for text in mistake.texts[:3]],
        steps,
    )
