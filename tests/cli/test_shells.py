"""What shells make of a command, and Windows with code page 936, simulated."""

import codecs
import errno
import io
import os
import sys
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import pytest
import rich.console

from tallybayes import streams
from tallybayes.cli import main
from tallybayes.core import modelfile

DATA = "面积m²,mood,好瓜\n1.5,🙂,是\n2.5,🙂,是\n7.5,sad,否\n9.5,sad,否\n"


@pytest.fixture(autouse=True)
def _model(command):
    for name in ("test.csv", "train.csv"):
        Path(name).write_text(DATA, encoding="utf-8")
    command("fit", "train.csv", "-o", "a.tally")


@pytest.fixture
def redirected(monkeypatch):
    @contextmanager
    def redirected(binary, name="stdout"):
        with io.TextIOWrapper(binary, encoding="cp936") as stream, monkeypatch.context() as patch:
            patch.setattr(sys, name, stream)
            yield stream

    return redirected


@pytest.mark.parametrize(
    ("line", "kept"),
    [
        ("fit -o test.csv train.csv", "test.csv"),
        ("update a.tally -o test.csv train.csv", "test.csv"),
        ("merge -o test.csv a.tally a.tally", "test.csv"),
        ("predict a.tally -o test.csv train.csv", "test.csv"),
        ("export a.tally --to sql -o test.csv", "test.csv"),
        ("evaluate --suspects test.csv train.csv --folds 2", "test.csv"),
        ("evaluate train.csv --suspects a.tally", "a.tally"),
    ],
)
def test_an_output_replaces_only_its_own_kind(command, line, kept):
    before = Path(kept).read_bytes()
    assert "Choose another name" in command(*line.split(), fails=True)[1]
    assert Path(kept).read_bytes() == before


@pytest.mark.parametrize(
    "line",
    [
        "fit train.csv",
        "predict a.tally test.csv --keep mood --keep 面积m²",
        "predict a.tally test.csv --labels-only",
    ],
)
def test_an_output_replaces_an_empty_file_and_its_own_kind(command, line):
    Path("out").touch()
    for _ in range(2):
        command(*line.split(), "-o", "out")
    assert Path("out").stat().st_size


@pytest.mark.skipif(sys.platform == "win32" or os.geteuid() != 0, reason="needs root")
def test_an_update_keeps_the_owner(command):
    os.chown("a.tally", 1234, 4321)
    Path("a.tally").chmod(0o640)
    command("update", "a.tally", "train.csv")
    found = Path("a.tally").stat()
    assert (found.st_uid, found.st_gid, found.st_mode & 0o777) == (1234, 4321, 0o640)


def test_wildcards_that_no_shell_expanded(command):
    Path("[old]").mkdir()
    Path("[old]/1.csv").write_text(DATA, encoding="utf-8")
    assert "12 rows" in command("fit", "*.csv", "[old]/?.csv", "-o", "b.tally")[1]
    assert "Merged 2 models" in command("merge", "a.t*", "a.t*", "-o", "both")[1]
    assert "*.tsv: there is no such file" in command("fit", "*.tsv", "-o", "b.tally", fails=True)[1]


@pytest.mark.parametrize(
    ("line", "shown"),
    [("inspect a.tally", "面积m²"), ("explain a.tally test.csv", "🙂"), ("predict a.tally test.csv", "p_是")],
)
def test_redirected_output_is_utf8_with_one_mark(redirected, line, shown):
    for _ in range(2):
        with redirected(Path("out").open("ab")):
            assert main(line.split()) == 0
    content = Path("out").read_bytes()
    assert (content.find(codecs.BOM_UTF8), content.count(codecs.BOM_UTF8)) == (0, 1)
    assert shown in content.decode()


def test_notices_in_a_file_are_utf8_too(redirected):
    with redirected(Path("log").open("wb"), "stderr"):
        assert main(["fit", "train.csv", "-o", "b.tally"]) == 0
    assert "面积m²" in Path("log").read_text(encoding="utf-8-sig")


@pytest.mark.parametrize(
    ("data", "option", "is_marked"),
    [(DATA, "--labels-only", True), (DATA, "--json", False), ("x,y\n1,a\n2,b\n", "--labels-only", False)],
)
def test_a_pipe_has_a_mark_only_where_powershell_needs_one(command, redirected, data, option, is_marked):
    Path("train.csv").write_text(data, encoding="utf-8")
    command("fit", "train.csv", "-o", "b.tally")
    with redirected(io.BytesIO()) as stream:
        assert main(["predict", "b.tally", "train.csv", option]) == 0
        assert stream.buffer.getvalue().startswith(codecs.BOM_UTF8) == is_marked


@pytest.mark.parametrize(("variable", "is_marked"), [("", True), ("1", False)])
def test_pythons_default_of_utf8_does_not_hide_the_code_page(monkeypatch, variable, is_marked):
    stream = io.TextIOWrapper(io.BytesIO(), encoding="utf-8")
    monkeypatch.setattr(streams, "sys", SimpleNamespace(platform="win32", __stdout__=stream, __stderr__=None))
    monkeypatch.setenv("PYTHONUTF8", variable)
    streams.switch_to_utf8(stream)
    assert stream.buffer.getvalue() == codecs.BOM_UTF8 * is_marked


class Terminal(io.BytesIO):
    def isatty(self):
        return True

    def fileno(self):
        return 1


def test_a_terminal_that_lacks_a_character(redirected):
    with redirected(Terminal()) as stream:
        assert main(["inspect", "a.tally"]) == 0
        assert "面积m\\xb2" in stream.buffer.getvalue().decode("cp936")


def test_the_classic_console_gets_calls_and_no_escape_codes(redirected, monkeypatch):
    drawn = []
    monkeypatch.setattr(rich.console, "WINDOWS", True)
    monkeypatch.setattr(rich.console, "detect_legacy_windows", lambda: True)
    monkeypatch.setitem(sys.modules, "rich._win32_console", SimpleNamespace(LegacyWindowsTerm=id))
    renderer = SimpleNamespace(legacy_windows_render=lambda parts, _: drawn.extend(p.text for p in parts))
    monkeypatch.setitem(sys.modules, "rich._windows_renderer", renderer)
    with redirected(Terminal()) as stream:
        assert main(["explain", "a.tally", "test.csv"]) == 0
        assert stream.buffer.getvalue() == b""
    assert "Row 1" in "".join(drawn)


@pytest.mark.parametrize("line", ["predict a.tally test.csv -o held", "update held train.csv"])
def test_a_file_that_is_open_in_excel_is_reported_before_the_work(command, monkeypatch, line):
    def open_unless_held(path, mode="r", **options):
        if path.name == "held" and mode != "rb":
            raise PermissionError(errno.EACCES, "访问被拒绝。", str(path))
        return really_open(path, mode, **options)

    Path("held").touch()
    really_open = Path.open
    monkeypatch.setattr(Path, "open", open_unless_held)
    monkeypatch.setattr(modelfile, "load", pytest.fail)
    assert "Close it" in command(*line.split(), fails=True)[1]


@pytest.mark.parametrize("line", ["inspect a.tally", "predict a.tally test.csv"])
@pytest.mark.parametrize("number", [errno.EINVAL, errno.EPIPE])
def test_a_closed_pipe_is_a_quiet_end(redirected, capfd, line, number):
    class ClosedPipe(io.FileIO):
        def write(self, data):
            if os.path.samestat(Path("out").stat(), os.fstat(self.fileno())):  # not yet the null device
                raise OSError(number, os.strerror(number))
            return len(data)

    with redirected(ClosedPipe("out", "w")):
        assert main(line.split()) == 141
    assert capfd.readouterr().err == ""
