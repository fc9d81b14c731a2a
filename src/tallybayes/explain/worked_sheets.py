"""A worked example as tables, for a terminal and for a notebook."""

from tallybayes.explain.render import Sheet, loss_sheet
from tallybayes.explain.wording import printable, value_text
from tallybayes.explain.worked import Line, WorkedExample
from tallybayes.families.working import Ratio
from tallybayes.language import tr

_MOST_CLASSES, _MOST_LINES, _MOST_ITEMS, _LONGEST_VALUE = 4, 40, 12, 400
# A tuned model's lines hold no arithmetic, so they are kept within this many characters.
TUNED_WIDTH = 100


def worked_sheets(example: WorkedExample, row: int) -> list[Sheet]:
    shown = example.likeliest_classes(_MOST_CLASSES)
    names = [value_text(example.classes[index]) for index in shown]
    results = [
        [tr("joint"), "", *map(example.joint_text, shown)],
        [tr("posterior"), "", *map(example.posterior_text, shown)],
        [tr("risk"), "", *map(example.risk_text, shown)],
    ]
    title = tr("Row {row} ({settings})", row=row, settings=settings_text(example))
    header, factors = [tr("term"), tr("value"), *names], _factor_rows(example, shown)
    if not example.settings:
        _shorten([header, *factors, *results])
    sheets = [Sheet(title, header, [factors, results])]
    if example.loss is not None:
        sheets.append(loss_sheet(names, [[example.loss[true][chosen] for chosen in shown] for true in shown]))
    return [*sheets[:-1], sheets[-1]._replace(notes=_notes(example, shown))]


def settings_text(example: WorkedExample) -> str:
    settings = [
        f"{name}={tr('per column') if isinstance(value, list) else format(value, 'g')}"
        for name, value in example.settings.items()
    ]
    return ", ".join(settings) or tr("tuned: each factor is the entry of a table, and 1 is no evidence")


def caveats(example: WorkedExample, shown: list[int]) -> list[str]:
    """Why the numbers shown may not seem to follow from each other."""
    found, n_classes = [], len(example.classes)
    if len(shown) < n_classes:
        found.append(tr("The {n} likeliest of {total:,} classes are shown.", n=len(shown), total=n_classes))
    if example.is_impossible:
        found.append(tr("Every joint is 0, so the posterior is its limit as alpha shrinks to 0."))
    return found


def step_notes(example: WorkedExample) -> list[str]:
    notes = (part.note for line in example.lines for part in (line, *line.items[:1]))
    return [tr(note) for note in dict.fromkeys(notes) if note]


def _shorten(rows: list[list[str]]) -> None:
    """Cut the longest texts, but no number of a class's, until a table of these rows fits."""
    from rich.cells import cell_len, set_cell_size

    def cut(text: str, most: int) -> str:
        return text if cell_len(text) <= most else set_cell_size(text, most - 1) + "…"

    rows[0][2:] = (cut(printable(name), 14) for name in rows[0][2:])
    term, value, *classes = (
        max(cell_len(printable(text)) for text in column) for column in zip(*rows, strict=True)
    )
    room = TUNED_WIDTH - sum(classes) - 3 * len(rows[0]) - 1
    term = min(term, max(room - value, room // 2))
    for row in rows:
        row[:2] = cut(printable(row[0]), term), cut(printable(row[1]), room - term)


def _factor_rows(example: WorkedExample, shown: list[int]) -> list[list[str]]:
    def row(line: Line, term: str, value: str = "") -> list[str]:
        if line.skipped and not example.settings:
            reason = tr("skipped: {reason}", reason=tr(line.skipped))
            value = reason if line.value in (None, "") else f"{printable(value, 20)} ({tr(line.skipped)})"
            return [term, value, *["1"] * len(shown)]
        return [term, printable(value, _LONGEST_VALUE), *(_factor(line, index) for index in shown)]

    lines, rest = example.strongest_lines(shown, _MOST_LINES)
    rows = [row(example.prior, tr("prior"))]
    for line in lines:
        rows.append(
            row(line, line.term, "" if line.is_bag else f"{value_text(line.value)} {line.cell}".rstrip())
        )
        rows += [row(item, f"  {item.term}", f"{item.value:.4g}") for item in line.items[:_MOST_ITEMS]]
        if (n_more := len(line.items) - _MOST_ITEMS) > 0:
            rows.append(["  " + tr("and {n:,} more", n=n_more), *[""] * (len(shown) + 1)])
    if rest:
        rows.append(row(rest, rest.term))
    return rows


def _factor(line: Line, index: int) -> str:
    if line.skipped:
        return tr("skipped: {reason}", reason=tr(line.skipped))
    step, factor = line.step(index), line.factor_text(index)
    return f"{step} {'=' if isinstance(step, Ratio) else '→'} {factor}" if step else factor


def _notes(example: WorkedExample, shown: list[int]) -> list[str]:
    unseen = [
        tr("{term} is skipped: never seen; known values: {known}.", term=line.term, known=line.known)
        for line in example.lines
        if line.known
    ]
    if example.decision is None:
        decision = tr("Decision: rejected (the least risk exceeds the reject cost)")
    elif example.loss is None:
        decision = tr("Decision: {label} (the likeliest class)", label=value_text(example.decision))
    else:
        decision = tr("Decision: {label} (the least risk)", label=value_text(example.decision))
    return [*unseen, *step_notes(example), *caveats(example, shown), decision]
