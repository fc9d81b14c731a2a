"""Runs the examples in the manual: every `python` and `sh` block of a page, in order."""

import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tallybayes.cli import COMMANDS, parser_for

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("README*.md"), *ROOT.glob("docs/*.md")])


def blocks(page):
    return re.findall(
        r"^```(python|sh)\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE
    )


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    names = {}
    for language, code in blocks(page):
        if "import onnxruntime" in code:
            pytest.importorskip("onnxruntime")
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
        elif not shutil.which("sh"):
            pytest.skip("the page's commands need a Unix shell")
        else:
            result = subprocess.run(["sh", "-ec", code], capture_output=True, encoding="utf-8")
            assert result.returncode == 0, result.stderr


@pytest.mark.parametrize(
    ("script", "shown"),
    [("watermelon.py", "0.05237872"), ("body.py", "6.197072e-09"), ("scorecard.py", "points")],
)
def test_example_scripts(script, shown, capsys):
    runpy.run_path(str(ROOT / "examples" / script))
    assert shown in capsys.readouterr().out


@pytest.mark.parametrize("command", COMMANDS)
def test_every_option_is_documented(command):
    manual = "".join(page.read_text(encoding="utf-8") for page in PAGES)
    options = set(re.findall(r"--[a-z-]+", parser_for(command).format_usage()))
    assert [option for option in options if option not in manual] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^):#]*)#?([^):]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
            ]
