"""A Spark cluster of two executor processes, all on loopback."""

import os
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path
from unittest import mock


@contextmanager
def local_cluster(settings=None):
    import pyspark
    from pyspark.sql import SparkSession

    with tempfile.TemporaryDirectory(prefix="tallybayes-spark-") as folder:
        # Executors keep their logs under SPARK_HOME, which must not be the installed package.
        home = Path(folder, "home")
        home.mkdir()
        for name in ("bin", "jars", "python"):
            (home / name).symlink_to(Path(pyspark.__file__).parent / name)
        (home / "RELEASE").touch()
        environment = {
            "SPARK_HOME": str(home),
            "SPARK_SCALA_VERSION": "2.13",
            "SPARK_LOCAL_IP": "127.0.0.1",
            "SPARK_LOCAL_HOSTNAME": "127.0.0.1",
            "PYSPARK_PYTHON": sys.executable,
        }
        fixed = {
            "spark.master": "local-cluster[2,1,2048]",
            "spark.executor.memory": "2g",
            "spark.driver.memory": "2g",
            "spark.driver.host": "127.0.0.1",
            "spark.master.rest.enabled": "false",
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
            "spark.local.dir": folder,
            "spark.sql.warehouse.dir": str(Path(folder, "warehouse")),
            "spark.sql.shuffle.partitions": "2",
        }
        with mock.patch.dict(os.environ, environment):
            session = SparkSession.builder.config(map=fixed | (settings or {})).getOrCreate()
        java = session.sparkContext._gateway.proc
        try:
            session.sparkContext.setLogLevel("ERROR")
            yield session
        finally:
            session.stop()
            java.stdin.close()  # the JVM's sign to leave
            java.wait(30)
