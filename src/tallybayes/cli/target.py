"""The column of labels, when none is named: the last, unless its values show that it is something else."""

import re

import numpy as np
import polars as pl

from tallybayes.cli.rows import Rows
from tallybayes.errors import TallyBayesError
from tallybayes.families import Date, Family, Gaussian
from tallybayes.families.defaults import default_family
from tallybayes.files import until_typed
from tallybayes.naming import are_nameless
from tallybayes.tables.convert import as_batch
from tallybayes.tables.survey import Survey
from tallybayes.tables.values import listed

_LABEL_NAME = re.compile(
    r"(.*[ _])?(label|class|target|y|category|sentiment|outcome)|.*(标签|標籤|类别|類別|分类|分類)",
    re.IGNORECASE,
)
# Distinct values for each row, in a column that looks like labels and in one that can pass for them.
_RECURRING, _PASSABLE = 0.5, 0.8
_FEW_ROWS = 20


class DoubtfulTargetError(Exception):
    """The last column does not look like labels, so all must be looked at."""


def check_last_column(frame: pl.DataFrame, name: str) -> None:
    # The first column's name shows whether the header named the others.
    batch = as_batch(frame[list(dict.fromkeys([frame.columns[0], name]))])
    position = len(batch.names) - 1
    if frame.height and not _looks_like_labels(
        Survey.of(batch, np.arange(position + 1) == position), position
    ):
        raise DoubtfulTargetError


def chosen_target(rows: Rows, excluded: set[str]) -> str:
    """By the values of all the rows."""
    survey = until_typed(lambda: _survey_of(rows))
    names = list(map(str, survey.names))
    positions = [at for at, name in enumerate(names) if name not in excluded and not _is_stray(survey, at)]
    if not positions:
        return names[-1]
    last, fitting = positions[-1], [at for at in positions if _looks_like_labels(survey, at)]
    is_last = not set(names[last + 1 :]) & excluded
    if last in fitting and is_last:
        return names[last]
    named = [at for at in fitting if _LABEL_NAME.fullmatch(names[at].strip())]
    # After a measurement, a lone category is as likely to be one more input.
    if len(only := named or (fitting if last in survey.strings or not is_last else [])) == 1:
        return names[only[0]]
    if is_last and _distinct_share(survey, last) <= (1 if survey.n_rows < _FEW_ROWS else _PASSABLE):
        return names[last]
    name, why = (names[last], _objection(survey, last)) if is_last else (names[-1], "it has a family")
    others = f"; they could be {listed([names[at] for at in fitting])}" * bool(fitting)
    raise TallyBayesError(
        f"The last column, {name!r}, does not look like labels: {why}. Name the labels with --target{others}."
    )


def _survey_of(rows: Rows) -> Survey:
    def survey(frame: pl.DataFrame, _: int) -> Survey:
        return Survey.of(as_batch(frame), np.ones(frame.width, bool))

    total = next(surveys := rows.each(survey, "Looking for the labels"))
    for more in surveys:
        total.add(more)
    return total


def _is_stray(survey: Survey, position: int) -> bool:
    """Whether it has no name, and holds only some notes or nothing."""
    if not are_nameless((survey.names[0], survey.names[position]))[1]:
        return False
    return default_family(survey, position, Gaussian()) in ("spill", "no values")


def _distinct_share(survey: Survey, position: int) -> float:
    """Infinite for measurements."""
    if position in survey.strings:
        return survey.strings[position].distinct_share
    return np.inf if survey.numbers.has_fraction[position] else survey.numbers.sample_of(position)[1]


def _looks_like_labels(survey: Survey, position: int) -> bool:
    if _is_stray(survey, position) or _distinct_share(survey, position) > _RECURRING:
        return False
    family = default_family(survey, position, Gaussian())
    return not (isinstance(family, Family) and (family.reads_documents or isinstance(family, Date)))


def _objection(survey: Survey, position: int) -> str:
    is_continuous = _distinct_share(survey, position) > 1
    return "it looks continuous" if is_continuous else "nearly every row would have a class of its own"
