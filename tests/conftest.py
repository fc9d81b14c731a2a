import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import tallybayes as tb
from tallybayes.cli import main

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# Commands follow the locale, and the tests read English.
os.environ["LANGUAGE"] = "en"

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture(scope="session")
def examples():
    return EXAMPLES


@pytest.fixture
def melons():
    return tb.read_table(EXAMPLES / "watermelon.csv")


@pytest.fixture
def command(capfd, tmp_path, monkeypatch):
    """Runs the command line in an empty folder; returns standard output and error."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, fails=False):
        status = main([str(argument) for argument in arguments])
        out, err = capfd.readouterr()
        assert bool(status) == fails, err
        return out, err

    return run
