import importlib.util
import itertools
import os
import shutil

import pytest
from export.engines import unavailable
from spark.cluster import local_cluster

# These JVMs live too briefly to gain from the optimising compiler.
_QUICK_START = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"


@pytest.fixture(scope="session")
def spark():
    if importlib.util.find_spec("pyspark") is None:
        unavailable('PySpark is not installed: pip install ".[spark]".')
    if not (shutil.which("java") or os.environ.get("JAVA_HOME")):
        unavailable("Spark needs Java 17 or later, and there is none.")
    settings = {f"spark.{role}.extraJavaOptions": _QUICK_START for role in ("driver", "executor")}
    with local_cluster(settings) as session:
        yield session


@pytest.fixture
def distributed(spark, tmp_path):
    """Makes a DataFrame with a partition for each Polars table."""
    numbers = itertools.count()

    def frame_of(*tables):
        frames = []
        for table in tables:
            path = tmp_path / f"{next(numbers)}.parquet"
            table.write_parquet(path)
            schema = spark.createDataFrame(table.clear().to_arrow()).schema
            frames.append(spark.read.schema(schema).parquet(str(path)))
        first, *rest = frames
        for frame in rest:
            first = first.union(frame)
        return first

    return frame_of
