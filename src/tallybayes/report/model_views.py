"""What the page shows of a model: its priors, its terms by importance, and each term by class."""

import math
from typing import NamedTuple

import numpy as np
from markupsafe import Markup

from tallybayes.arrays import Floats
from tallybayes.core.model import Model
from tallybayes.explain.overview import TermView, in_fewer_ranges, overview
from tallybayes.explain.terms import terms_of
from tallybayes.explain.wording import family_text
from tallybayes.language import tr, tr_n
from tallybayes.report.charts import Curve, density_chart
from tallybayes.report.parts import BLUE, MUTED, VERMILION, Bars, Cell, Heatmap, Key, Palette
from tallybayes.report.table_views import MOST_BARS, range_curves, table_fields
from tallybayes.report.wording import amount, percent, rows_and_classes, short
from tallybayes.scorecard.estimate import PAIR, TREES

_MOST_RANKED, _MOST_LINES, _MOST_LEFT_OUT = 30, 20, 12
# The other cards are folded away. With many classes each is large.
_OPEN_CARDS, _OPEN_LARGE_CARDS = 15, 6
_MOST_CLASSES_AS_BARS = 4


class Card(NamedTuple):
    """One term. It has a `chart` with `keys`, or `bars`, or a `heatmap`, or each class's `words`."""

    name: str
    family: str
    importance: str
    note: str = ""
    chart: Markup | None = None
    keys: list[Key] | None = None
    bars: Bars | None = None
    heatmap: Heatmap | None = None
    words: list[tuple[Key, list[str]]] | None = None

    @property
    def is_wide(self) -> bool:
        return bool(self.words or (self.heatmap and self.heatmap.is_dense))


class ModelViews(NamedTuple):
    headline: str
    priors: Bars
    class_note: str
    loss: Heatmap | None
    ranking: Bars | None
    ranking_note: str
    cards: list[Card]
    folded_cards: list[Card]
    pairs: list[Card]
    # How to read a scorecard's tables, and what its trees add.
    reading: str
    tree_note: str
    is_tuned: bool


def model_views(model: Model, loss: Floats | None) -> ModelViews:
    scorer, weights, palette = model.scorer, model.tally.class_weights, Palette(model)
    terms, n_terms = overview(scorer, _MOST_RANKED, _MOST_LINES), len(terms_of(scorer))
    texts = [f"{percent(scorer.prior[at])} ({amount(weights[at])})" for at in palette.shown]
    cards = [_card(term, palette) for term in terms if term.family not in (PAIR, TREES)]
    n_open = _OPEN_CARDS if palette.is_distinct else _OPEN_LARGE_CARDS
    shown = tr("The first {n} of {total:,} are shown. ", n=len(terms), total=n_terms) * (len(terms) < n_terms)
    return ModelViews(
        headline=rows_and_classes(float(weights.sum()), len(weights)),
        priors=Bars.up_to(palette.names, texts, palette.colours, scorer.prior[palette.shown]),
        class_note=palette.note,
        loss=None if loss is None else _loss_heatmap(loss[np.ix_(palette.shown, palette.shown)], palette),
        ranking=_ranking(terms) if len(terms) > 1 else None,
        ranking_note=shown + _left_out(model),
        cards=cards[:n_open],
        folded_cards=cards[n_open:],
        pairs=[_card(term, palette) for term in terms if term.family == PAIR],
        reading=_reading(palette) if any(term.scorecard for term in terms) else "",
        tree_note=_tree_note(model),
        is_tuned=model.plan.is_tuned,
    )


def _reading(palette: Palette) -> str:
    if len(palette.labels) == 2:
        return tr("the factor on the odds of {label}; 1 is no evidence", label=palette.names[1])
    return tr("the factor on each class's chances; 1 is no evidence")


def _tree_note(model: Model) -> str:
    record = model.plan.tuning
    if not (record and record.losses and record.n_trees):
        return ""
    return tr(
        "{n:,} trees add what the tables miss. "
        "They took the log loss of held-out rows from {before:.4g} to {after:.4g}.",
        n=record.n_trees,
        before=record.losses[0],
        after=record.losses[1],
    )


def _left_out(model: Model) -> str:
    left_out = [f"{short(model.plan.columns[at], 60)} ({tr(why)})" for at, why in model.plan.left_out.items()]
    if len(left_out) > _MOST_LEFT_OUT:
        left_out[_MOST_LEFT_OUT:] = [tr("and {n:,} more", n=len(left_out) - _MOST_LEFT_OUT)]
    return tr("Left out: {columns}.", columns=tr(", ").join(left_out)) if left_out else ""


def _loss_heatmap(loss: Floats, palette: Palette) -> Heatmap:
    largest = np.abs(loss).max() or 1
    rows = [
        [Cell(f"{cost:g}", max(cost, 0) / largest, VERMILION) for cost in costs] for costs in loss.tolist()
    ]
    return Heatmap(palette.names, list(zip(palette.names, rows, strict=True)))


def _ranking(terms: list[TermView]) -> Bars:
    bits = np.array([term.importance for term in terms])
    names = [short(term.name, 80) for term in terms]
    return Bars.up_to(names, [f"{number:.3f}" for number in bits], [MUTED] * len(terms), bits)


def _card(term: TermView, palette: Palette) -> Card:
    card = Card(short(term.name, 80), family_text(term.family), f"{term.importance:.3f}")
    profile = in_fewer_ranges(term.profile, MOST_BARS)
    labels, numbers = list(profile.labels), profile.numbers[:, palette.shown]
    if term.telling is not None:
        return _with_words(card, term.telling, palette)
    if term.scorecard:
        return card._replace(**table_fields(term, palette))
    if not labels:
        return card._replace(note=tr("It had no values."))
    if term.profile.kind == "bell":
        return _with_bells(card, numbers[0], numbers[1], palette)
    if term.profile.kind == "rate":
        return _with_rates(card, numbers[0], palette)
    if term.profile.kind == "factors":
        note = tr("The factors that apply to a row are multiplied; 1 is no evidence.")
        weaker = tr(" The {n:,} weakest are not shown.", n=term.omitted) if term.omitted else ""
        return card._replace(heatmap=_factor_heatmap(labels, numbers, palette), note=note + weaker)
    if profile is not term.profile:
        if palette.is_distinct:
            return card._replace(**range_curves(term.profile, palette))
        card = card._replace(note=tr("Its {n:,} ranges are joined into fewer.", n=len(term.profile.labels)))
    if term.omitted:
        note = tr_n("{n:,} rarer value is not shown.", "{n:,} rarer values are not shown.", term.omitted)
        card = card._replace(note=note)
    return card._replace(heatmap=_chance_heatmap([short(label, 200) for label in labels], numbers, palette))


def _with_words(card: Card, telling: dict[int, list[str]], palette: Palette) -> Card:
    most = 20 if palette.is_distinct else 12
    words = [
        (Key(name, colour), [short(word) for word in telling.get(at, [])[:most]])
        for at, name, colour in zip(palette.shown.tolist(), palette.names, palette.colours, strict=True)
    ]
    return card._replace(words=words, note=tr("What tells most for each class, strongest first."))


def _with_bells(card: Card, means: Floats, deviations: Floats, palette: Palette) -> Card:
    if not deviations.all():
        return card._replace(note=tr("It was constant in training, so it is skipped."))
    # Two digits of the narrower deviations, however far from 0 the means lie.
    decimals = 1 - math.floor(math.log10(max(deviations.min(), np.median(deviations) / 100)))
    is_moderate = decimals < 7 and max(np.abs(means).max(), deviations.max()) < 1e12
    style = f",.{max(decimals, 0)}f" if is_moderate else ".4g"
    texts = [f"{mean:{style}} ± {sd:{style}}" for mean, sd in zip(means, deviations, strict=True)]
    if not palette.is_distinct:
        bars = Bars.between(palette.names, texts, palette.colours, means - deviations, means + deviations)
        return card._replace(bars=bars._replace(origin=None), note=tr("Mean ± standard deviation."))
    # Each curve has points of its own, or a narrow one would fall between those of a wide one.
    steps = np.linspace(-3.3, 3.3, 67)
    lines = [
        Curve(mean + sd * steps, np.exp(-(steps**2) / 2) * deviations.min() / sd, colour)
        for mean, sd, colour in zip(means, deviations, palette.colours, strict=True)
    ]
    return card._replace(chart=density_chart(lines, is_discrete=False), keys=_keys(texts, palette))


def _with_rates(card: Card, rates: Floats, palette: Palette) -> Card:
    texts = [tr("rate {rate:.4g}", rate=rate) for rate in rates]
    if not palette.is_distinct or rates.max() > 1e9:
        return card._replace(bars=Bars.up_to(palette.names, texts, palette.colours, rates))
    lines = []
    for rate, colour in zip(np.maximum(rates, 1e-300).tolist(), palette.colours, strict=True):
        counts = np.unique(np.linspace(max(0, rate - 4 * rate**0.5), rate + 4 * rate**0.5 + 2, 60).round())
        logs = counts * math.log(rate) - rate - [math.lgamma(count + 1) for count in counts]
        lines.append(Curve(counts, np.exp(logs), colour))
    return card._replace(chart=density_chart(lines, is_discrete=True), keys=_keys(texts, palette))


def _keys(texts: list[str], palette: Palette) -> list[Key]:
    entries = zip(palette.names, texts, palette.colours, strict=True)
    return [Key(f"{name}: {text}", colour) for name, text, colour in entries]


def _factor_heatmap(labels: list[str], factors: Floats, palette: Palette) -> Heatmap:
    strongest = np.abs(np.log(factors)).max() or 1

    def cell(factor: float) -> Cell:
        return Cell(f"{factor:.3g}", abs(math.log(factor)) / strongest, BLUE if factor > 1 else VERMILION)

    rows = [list(map(cell, row)) for row in factors.tolist()]
    return Heatmap(palette.names, list(zip(labels, rows, strict=True)))


def _chance_heatmap(labels: list[str], chances: Floats, palette: Palette) -> Heatmap:
    as_bars, largest = len(palette.names) <= _MOST_CLASSES_AS_BARS, chances.max() or 1

    def cell(chance: float, colour: str) -> Cell:
        if as_bars:
            return Cell(percent(chance), chance / largest, colour)
        return Cell(f"{chance:.0%}" if chance >= 0.005 else "", chance / largest, BLUE)

    rows = [list(map(cell, row, palette.colours, strict=False)) for row in chances.tolist()]
    return Heatmap(palette.names, list(zip(labels, rows, strict=True)), as_bars)
