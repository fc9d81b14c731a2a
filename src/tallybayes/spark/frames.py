"""Picking a DataFrame's columns, whatever their names."""

from collections import Counter
from collections.abc import Iterable

from pyspark.errors import PySparkTypeError
from pyspark.sql import Column, DataFrame, functions
from pyspark.sql.pandas.types import to_arrow_type

from tallybayes.errors import TallyBayesError
from tallybayes.tables.values import listed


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
