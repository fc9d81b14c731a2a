"""Picking a DataFrame's columns, whatever their names."""

from collections import Counter
from collections.abc import Sequence

from pyspark.sql import DataFrame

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


def picked(dataframe: DataFrame, places: Sequence[int]) -> DataFrame:
    """Some columns, `numbered`."""
    return numbered(dataframe).selectExpr(*(f"c{place} AS c{at}" for at, place in enumerate(places)))
