"""Sending a DataFrame's columns to Python, whatever their names and types."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress

from pyspark.errors import PySparkException, PySparkTypeError
from pyspark.sql import Column, DataFrame, SparkSession, functions
from pyspark.sql.pandas.types import to_arrow_type

from tallybayes.errors import TallyBayesError
from tallybayes.tables.values import listed

_BATCH_BYTES, _BATCH_ROWS = (f"spark.sql.execution.arrow.max{unit}PerBatch" for unit in ("Bytes", "Records"))
_UNLIMITED, _SMALL_BATCH = 2**31 - 1, 2**23


def column_names(dataframe: DataFrame) -> list[str]:
    if repeated := [name for name, count in Counter(dataframe.columns).items() if count > 1]:
        raise TallyBayesError(
            f"The DataFrame has more than one column named {listed(repeated)}. Rename or drop the copies."
        )
    return list(dataframe.columns)


def numbered(dataframe: DataFrame) -> DataFrame:
    """With names in which Spark finds no dots or backticks to parse, and no two cases to confuse."""
    return dataframe.toDF(*(f"c{place}" for place in range(len(dataframe.columns))))


def sendable(dataframe: DataFrame, places: Iterable[int]) -> list[Column]:
    """Some columns of the `numbered` DataFrame. Those that Arrow cannot carry, such as months, go as text."""
    fields, columns = dataframe.schema.fields, []
    for at, place in enumerate(places):
        column = functions.col(f"c{place}")
        try:
            to_arrow_type(fields[place].dataType, timezone="UTC")
        except PySparkTypeError:
            column = column.cast("string")
        columns.append(column.alias(f"c{at}"))
    return columns


@contextmanager
def unmeasured_batches(session: SparkSession, row_bytes: float) -> Iterator[None]:
    """Spark measures a batch after every row, which is half the cost of sending short ones. Inside, it stops
    at its limit on rows alone, unless the user has set one on bytes."""
    with ExitStack() as stack:
        with suppress(PySparkException):  # a managed cluster may forbid settings
            is_small = 0 < row_bytes * int(session.conf.get(_BATCH_ROWS)) <= _SMALL_BATCH
            if is_small and session.conf.get(_BATCH_BYTES, None) is None:
                session.conf.set(_BATCH_BYTES, _UNLIMITED)
                stack.callback(session.conf.unset, _BATCH_BYTES)
        yield
