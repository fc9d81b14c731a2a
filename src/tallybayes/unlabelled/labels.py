"""Labels of which some are missing."""

import numpy as np

from tallybayes.arrays import Flags
from tallybayes.errors import CellTypeError
from tallybayes.tables.encoder import Encoder, each
from tallybayes.tables.frame import Frame
from tallybayes.tables.labels import Labels


def is_unlabelled(labels: Labels) -> Flags:
    """Which rows have None, NaN or blank text for a label."""
    n_rows = len(labels.column)
    is_blank = each(lambda _, label: label is None or (isinstance(label, str) and not label.strip()))
    try:
        codes = Encoder(Frame([""], n_rows, lambda _: labels.column), is_blank).read(0, n_rows)
    except CellTypeError as error:
        labels.span(error.row, error.row + 1)  # which says more of what a label may be
        raise
    return codes.reshape(-1).astype(bool)


def stand_ins(labels: Labels) -> Labels:
    """One class for all the rows, for work that does not depend on their classes."""
    same = Labels(np.zeros(len(labels.column), np.int8), labels.weights, len(labels.column))
    same.name = labels.name
    return same
