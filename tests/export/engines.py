"""Real databases behind one interface: `load` a Polars table, and `run` a query for its names and rows."""

import os
import sqlite3

import duckdb
import polars as pl
import pytest


def unavailable(reason):
    """Skip, except in CI, where every engine must be there."""
    if os.environ.get("CI", "").lower() in ("true", "1"):
        pytest.fail(f"{reason} CI must run .ci/export-engines and install the spark extra.")
    pytest.skip(reason)


def quote(name):
    return '"' + name.replace('"', '""') + '"'


class Database:
    TYPES = (
        (pl.String, "TEXT"),
        (pl.Float64, "FLOAT8"),
        (pl.Float32, "REAL"),
        (pl.Boolean, "BOOLEAN"),
        (pl.Date, "DATE"),
        (pl.Datetime("ms"), "TIMESTAMP"),
        (pl.Datetime("ms", "Asia/Tokyo"), "TIMESTAMPTZ"),
        (pl.Int16, "INT2"),
    )
    placeholder = "?"

    def load(self, name, table):
        columns = (
            f"{quote(column)} {dict(self.TYPES).get(kind, 'BIGINT')}" for column, kind in table.schema.items()
        )
        self.connection.execute(f"DROP TABLE IF EXISTS {quote(name)}")
        self.connection.execute(f"CREATE TABLE {quote(name)} ({', '.join(columns)})")
        self.insert(quote(name), table)

    def insert(self, name, table):
        places = ", ".join([self.placeholder] * table.width)
        self.connection.cursor().executemany(f"INSERT INTO {name} VALUES ({places})", table.rows())

    def run(self, query):
        cursor = self.connection.execute(query)
        return [column[0] for column in cursor.description], cursor.fetchall()


class SQLite(Database):
    dialect = "sqlite"

    def __init__(self):
        self.connection = sqlite3.connect(":memory:")


class DuckDB(Database):
    dialect = "duckdb"

    def __init__(self):
        self.connection = duckdb.connect()

    def insert(self, name, table):
        self.connection.from_arrow(table.to_arrow()).query("given", f"INSERT INTO {name} FROM given")


class PostgreSQL(Database):
    dialect, placeholder = "postgres", "%s"

    def __init__(self, connection):
        self.connection = connection
