import pytest
from export import cases


class Spark:
    dialect = "spark"

    def __init__(self, session, distributed):
        self.session, self.distributed = session, distributed

    def load(self, name, table):
        self.distributed(table).createOrReplaceTempView(f"`{name}`")

    def run(self, query):
        result = self.session.sql(query)
        return result.columns, [tuple(row) for row in result.collect()]


@pytest.fixture
def engine(spark, distributed):
    return Spark(spark, distributed)


@pytest.mark.parametrize("name", cases.NAMES)
def test_spark_agrees_with_the_model(engine, name):
    cases.check_sql(engine, cases.model(name), cases.queries())


def test_categories_in_a_column_of_another_type(engine):
    for case in cases.RETYPED:
        cases.check_retyped(engine, *case)


def test_every_default_reading_of_a_number(engine):
    cases.check_measured(engine)


def test_a_bad_cell_gives_null(engine):
    cases.check_bad_cells(engine)


def test_dates_of_every_type_in_any_time_zone(engine, spark):
    spark.conf.set("spark.sql.session.timeZone", "America/New_York")
    try:
        cases.check_dates(engine)
    finally:
        spark.conf.unset("spark.sql.session.timeZone")


def test_the_result_can_be_filtered(engine):
    cases.check_filtering(engine)
