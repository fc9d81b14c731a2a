"""The labels and weights that go with a batch."""

import copy
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from tallybayes.arrays import Array, Floats, Ints
from tallybayes.errors import CellError, CellTypeError, TallyBayesError
from tallybayes.kernels.counting import renumber_labels
from tallybayes.kernels.threads import blocks
from tallybayes.limits import MAX_CLASSES
from tallybayes.tables.batch import Batch
from tallybayes.tables.columns import Column, parse_numbers
from tallybayes.tables.encoder import Encoder, each
from tallybayes.tables.frame import Frame
from tallybayes.tables.series import as_column, library_of
from tallybayes.tables.values import Name, listed, plain, quoted

_HEAVIEST = np.float64(1e100)
_FOR_TAGS = (
    "For several tags per row, pass them through scikit-learn's MultiLabelBinarizer, "
    "and wrap the model in its OneVsRestClassifier."
)


class SpanLabels(NamedTuple):
    """The labels of rows `start` to `stop`. `codes` index `classes`, and are -1 for rows of no weight."""

    start: int
    stop: int
    classes: list[Any]
    class_weights: Floats
    first_rows: Ints
    codes: Ints
    weights: Floats

    def head(self, n_rows: int) -> SpanLabels:
        """The first rows, for `blocks`."""
        return self._replace(stop=self.start + n_rows)

    def blocks(self, step: int) -> Iterable[tuple[int, int, Ints, Floats]]:
        """Each block's first row, end, codes and weights."""
        for start, stop in blocks(self.start, self.stop, step):
            rows = slice(start - self.start, stop - self.start)
            yield start, stop, self.codes[rows], self.weights[rows]


def checked_label(value: Any) -> Any:
    if value is None:
        raise TallyBayesError("the label is missing (NaN or null). Drop the row or label it.")
    if isinstance(value, frozenset):
        raise TallyBayesError(f"{quoted(value)} is not one label. {_FOR_TAGS}")
    if isinstance(value, float) and not value.is_integer():
        raise TallyBayesError(
            f"{value!r} looks continuous, and naive Bayes predicts classes (Unknown label type: continuous). "
            "Choose another target or cut this one into ranges; "
            "if the values are classes, write them as text."
        )
    return value


def sorted_classes(labels: Iterable[Any]) -> list[Any]:
    classes = list(dict.fromkeys(labels))
    if len(classes) > MAX_CLASSES:
        raise TallyBayesError(
            f"The labels have more than {MAX_CLASSES:,} classes, which is the limit. "
            "Is the target an identifier or a continuous measurement?"
        )
    try:
        return sorted(classes)
    except TypeError:
        examples = {type(label): label for label in classes}.values()
        raise TallyBayesError(
            f"The labels mix types or cannot be sorted, such as {listed(examples)}. "
            "Make them all text or all numbers."
        ) from None


def typed_classes(classes: list[Any], dtype: str | None) -> Array:
    """The classes as an array of the type that `Labels.dtype` names."""
    if dtype == "object":
        return np.fromiter(classes, object, len(classes))
    # Declared classes need not fit the type of the labels met so far.
    with suppress(OverflowError):
        if (labels := np.array(classes, dtype)).tolist() == classes:
            return labels
    return np.array(classes)


class _LabelFrame(Frame):
    def place(self, column: int) -> str:
        return "The target" if self.names[0] == "" else f"Target {quoted(self.names[0])}"


class Labels:
    def __init__(self, labels: Any, weights: Any, n_rows: int) -> None:
        if labels is None:
            raise TallyBayesError("Learning requires y to be passed, but the target y is None.")
        self.name: Name | None = plain(getattr(labels, "name", None))
        self.column = _label_column(labels)
        if len(self.column) != n_rows:
            raise TallyBayesError(
                f"X has {n_rows:,} rows but y has {len(self.column):,} labels; they must match."
            )
        # A plain list has no dtype of its own; its classes get the one that NumPy would pick.
        self.dtype = None if isinstance(labels, list | tuple) else _dtype_name(self.column.dtype)
        self.weights = None if weights is None else _checked_weights(weights, n_rows)

    def position_in(self, batch: Batch) -> int | None:
        """Where the batch holds these same labels under the same name, if it does."""
        if self.name is None or self.name not in batch.names:
            return None
        position = batch.names.index(self.name)
        column = batch.column(position)
        return position if column.sample(500) == self.column.sample(500) else None

    def take(self, rows: Ints) -> Labels:
        taken = copy.copy(self)
        taken.column = self.column.take(rows)
        taken.weights = None if self.weights is None else self.weights[rows]
        return taken

    @property
    def _batch(self) -> Batch:
        return _LabelFrame(["" if self.name is None else self.name], len(self.column), lambda _: self.column)

    def numbered(self, classes: list[Any]) -> Ints:
        """Each row's position among `classes`, or -1."""
        numbers = {label: number for number, label in enumerate(classes)}
        return self._codes(lambda label: numbers.get(label, -1), 0, len(self.column))

    def _codes(self, code_of: Callable[[Any], int], start: int, stop: int) -> Ints:
        encoder = Encoder(self._batch, each(lambda _, value: code_of(checked_label(value))))
        try:
            return encoder.read(start, stop).reshape(-1)
        except CellTypeError as error:
            raise CellTypeError(error.place, error.row, f"{error.problem} {_FOR_TAGS}") from None

    def span(self, start: int, stop: int) -> SpanLabels:
        seen: dict[Any, int] = {}
        codes = self._codes(lambda label: seen.setdefault(label, len(seen)), start, stop)
        if self.weights is None:
            weights, counted = np.ones(stop - start), list(seen)
        else:
            weights = np.ascontiguousarray(self.weights[start:stop], np.float64)
            has_weight = np.bincount(codes, weights, len(seen)) > 0
            counted = [label for label, code in seen.items() if has_weight[code]]
        classes = sorted_classes(counted)
        numbers = np.full(len(seen), -1, np.int32)
        numbers[[seen[label] for label in classes]] = np.arange(len(classes))
        totals, firsts = np.zeros(len(classes)), np.full(len(classes), -1, np.int64)
        renumber_labels(codes, numbers, weights, totals, firsts)
        return SpanLabels(start, stop, classes, totals, firsts + start, codes, weights)


def _dtype_name(dtype: np.dtype[Any]) -> str:
    return {"O": "object", "U": "U", "S": "S"}.get(dtype.kind) or dtype.str


def _label_column(labels: Any) -> Column:
    if isinstance(labels, list | tuple) and not (labels and isinstance(labels[0], list | tuple | np.ndarray)):
        return as_column(labels)
    if library_of(labels) and len(getattr(labels, "shape", "1")) == 1:
        return as_column(labels)
    try:
        array = np.asanyarray(list(labels) if hasattr(labels, "__next__") else labels)
    except ValueError:
        raise TallyBayesError(
            f"y holds lists of unequal length, not one label per row. {_FOR_TAGS}"
        ) from None
    if array.ndim == 2 and array.shape[1] == 1:
        array = np.asarray(array)[:, 0]
    if array.ndim != 1:
        shape = getattr(labels, "shape", array.shape)
        advice = f" {_FOR_TAGS}" if len(shape) == 2 else ""
        raise TallyBayesError(f"y should be a 1d array with one label per row, not of shape {shape}.{advice}")
    return as_column(array)


def _checked_weights(given: Any, n_rows: int) -> Floats:
    weights = np.asarray(given)
    if weights.ndim == 0:
        weights = np.broadcast_to(weights, n_rows)
    if weights.shape != (n_rows,):
        raise TallyBayesError(f"sample_weight has the shape {weights.shape}, but X has {n_rows:,} rows.")
    if weights.dtype.kind not in "biuf":
        weights = parse_numbers(weights, "The weight", remedy="Correct it.")
    if not (weights.min() >= 0 and weights.max() < _HEAVIEST):
        row = int(np.argmin((weights >= 0) & (weights < _HEAVIEST)))
        problem = f"{weights[row]} is not allowed. Weights must be finite, and neither negative nor missing."
        raise CellError("The weight", row, problem)
    return weights
