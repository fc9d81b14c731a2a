"""The column of labels, when none is named: the last, unless its values show that it is something else."""

import re
from collections.abc import Collection

import numpy as np
import polars as pl

from tallybayes.cli.rows import Rows
from tallybayes.errors import TallyBayesError
from tallybayes.families import Date, Gaussian, Text
from tallybayes.families.defaults import default_family
from tallybayes.files import until_typed
from tallybayes.naming import are_nameless
from tallybayes.tables.convert import as_batch
from tallybayes.tables.survey import Survey
from tallybayes.tables.values import listed

_LABEL_NAME = re.compile(
    r"(.*[ _])?(label|class|target|y|category|sentiment|outcome)|.*(标签|標籤|类别|類別|分类|分類)", re.I
)
_PLAIN_LABEL_NAME = re.compile(r"labels?|标签|標籤", re.I)
# Distinct values for each row: the most in the last column, and in another that is to take its place.
_PASSABLE, _RECURRING = 0.8, 0.5
_FEW_ROWS = _FEW_CLASSES = 20


class DoubtfulTargetError(Exception):
    """The last column does not look like labels, so all must be looked at."""


def check_last_column(frame: pl.DataFrame, name: str, is_first: bool) -> None:
    if not is_first and frame[name].gather_every(1 + frame.height // 500).n_unique() <= _FEW_CLASSES:
        return
    # The first column's name shows whether the header named the others.
    if frame.height and name != frame.columns[0]:
        survey = Survey.of(as_batch(frame[[frame.columns[0], name]]), np.array([False, True]))
        is_rivalled = any(map(_PLAIN_LABEL_NAME.fullmatch, frame.columns)) and _is_unlikely(survey, 1)
        if _is_stray(survey, 1) or _objection(survey, 1) or is_rivalled:
            raise DoubtfulTargetError


def chosen_target(rows: Rows, inputs: Collection[str], weight: str | None) -> str:
    """By the values of all the rows. `inputs` were given families."""
    survey = until_typed(lambda: _survey_of(rows))
    names = list(map(str, survey.names))
    *others, last = [at for at, name in enumerate(names) if name != weight and not _is_stray(survey, at)]
    why = "it is given a family" if names[last] in inputs else _objection(survey, last)
    if why or _is_unlikely(survey, last):
        for at in others:
            if (
                _PLAIN_LABEL_NAME.fullmatch(names[at])
                and names[at] not in inputs
                and not _objection(survey, at)
            ):
                return names[at]
    if not why:
        return names[last]
    fitting = [
        names[at]
        for at in others
        if names[at] not in inputs
        and not _objection(survey, at)
        and _distinct_share(survey, at) <= _RECURRING
    ]
    named = [name for name in (names[at] for at in others) if _LABEL_NAME.fullmatch(name.strip())]
    named = [name for name in named if name not in inputs and not _objection(survey, names.index(name))]
    # Beside a measurement, a lone category is as likely to be one more input.
    is_measurement = survey.type_of(last).kind == "number"
    if not is_measurement and len(only := named or fitting) == 1:
        return only[0]
    # Wordy values that recur are the names of classes, if nothing else is.
    if names[last] not in inputs and not named and _distinct_share(survey, last) <= _RECURRING:
        return names[last]
    could_be = f"; they could be {listed(named or fitting)}" * bool(named or fitting)
    raise TallyBayesError(
        f"The last column, {names[last]!r}, does not look like labels: {why}. "
        f"Name the labels with --target{could_be}."
    )


def _survey_of(rows: Rows) -> Survey:
    def survey(frame: pl.DataFrame, _: int) -> Survey | None:
        return Survey.of(as_batch(frame), np.ones(frame.width, bool)) if frame.height else None

    surveys = filter(None, rows.each(survey, "Looking for the labels"))
    if (total := next(surveys, None)) is None:
        raise TallyBayesError("The data has no labelled rows: it has no rows.")
    for more in surveys:
        total.add(more)
    return total


def _is_stray(survey: Survey, position: int) -> bool:
    """Whether it has no name, and holds only some notes or nothing."""
    is_nameless = are_nameless((survey.names[0], survey.names[position]))[1]
    return bool(is_nameless) and default_family(survey, position, Gaussian()) in ("spill", "no values")


def _distinct_share(survey: Survey, position: int) -> float:
    """Infinite for measurements."""
    if position in survey.strings:
        return survey.strings[position].distinct_share
    return np.inf if survey.numbers.has_fraction[position] else survey.numbers.sample_of(position)[1]


def _is_unlikely(survey: Survey, position: int) -> bool:
    """Whether a column could be labels, but is nearly empty or is a whole number of a wide range."""
    if _LABEL_NAME.fullmatch(str(survey.names[position])):
        return False
    if position in survey.strings:
        return _FEW_ROWS * survey.strings[position].n_present < survey.n_rows
    numbers = survey.numbers
    return (
        survey.type_of(position).kind == "empty"
        or numbers.highest[position] - _FEW_CLASSES > numbers.lowest[position]
    )


def _objection(survey: Survey, position: int) -> str | None:
    """Why a column cannot be the labels."""
    if (share := _distinct_share(survey, position)) > 1:
        return "it looks continuous"
    family, strings = default_family(survey, position, Gaussian()), survey.strings.get(position)
    # A few sentences that recur are the names of classes.
    if isinstance(family, Text) and (share > _RECURRING or not strings or len(strings.counts) > _FEW_CLASSES):
        return "it holds text"
    if isinstance(family, Date):
        return "it holds dates"
    if share > _PASSABLE and survey.n_rows >= _FEW_ROWS:
        return "nearly every row would have a class of its own"
    return None
