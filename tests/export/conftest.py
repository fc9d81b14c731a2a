import pytest
from export import engines, postgres


@pytest.fixture(scope="module")
def postgresql():
    if not postgres.programs():
        engines.unavailable("No PostgreSQL server is installed.")
    with postgres.connection() as connection:
        yield engines.PostgreSQL(connection)


@pytest.fixture(params=["duckdb", "sqlite", "postgres"])
def engine(request):
    """Spark's turn comes in tests/spark, which has the session."""
    if request.param == "postgres":
        return request.getfixturevalue("postgresql")
    return engines.DuckDB() if request.param == "duckdb" else engines.SQLite()
