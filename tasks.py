"""Sets the project up in .venv, and runs a task there: python tasks.py demo | test | lint"""

import argparse
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")

MELONS = "examples/watermelon.csv"
# Each task's extras, and the modules that it runs.
TASKS = {
    "demo": (
        [],
        [f"tallybayes fit {MELONS} -o melon.tally", f"tallybayes explain melon.tally {MELONS} --row 1"],
    ),
    "test": (["test"], ["pytest -n auto --dist loadfile"]),
    "lint": (
        ["test", "lint"],
        ["ruff check .", "ruff format --check src tests benchmarks examples tasks.py", "mypy"],
    ),
}


def run(*arguments: str) -> None:
    if status := subprocess.call([PYTHON, "-m", *arguments], cwd=ROOT):
        sys.exit(status)


def install(extras: list[str]) -> None:
    """Unless they have been installed since pyproject.toml last changed."""
    if not PYTHON.exists():
        venv.create(VENV, with_pip=True)
    stamps = [VENV / f"installed-{name}" for name in ["product", *extras]]
    changed = (ROOT / "pyproject.toml").stat().st_mtime
    if not all(stamp.exists() and stamp.stat().st_mtime >= changed for stamp in stamps):
        run("pip", "install", "--quiet", "--editable", f".[{','.join(extras)}]" if extras else ".")
        for stamp in stamps:
            stamp.touch()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=TASKS)
    parser.add_argument("--extra", action="append", default=[], help="install this extra too, such as spark")
    options = parser.parse_args()
    extras, commands = TASKS[options.task]
    install([*extras, *options.extra])
    for command in commands:
        run(*command.split())


if __name__ == "__main__":
    main()
