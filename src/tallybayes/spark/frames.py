"""Picking a DataFrame's columns, whatever their names."""

from collections import Counter
from collections.abc import Sequence

from pyspark.sql import DataFrame, types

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
    """Some columns, `numbered`. Decimals become doubles here, as Python would take them one by one."""
    is_decimal = [isinstance(field.dataType, types.DecimalType) for field in dataframe.schema.fields]
    values = (f"CAST(c{place} AS DOUBLE)" if is_decimal[place] else f"c{place}" for place in places)
    return numbered(dataframe).selectExpr(*(f"{value} AS c{at}" for at, value in enumerate(values)))
