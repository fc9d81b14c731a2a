import errno
import io
import re
import sys
import zipfile
from datetime import date

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from python_calamine import CalamineWorkbook

from tallybayes.errors import TallyBayesError
from tallybayes.files import open_output, read_table
from tallybayes.files.output import workbook

RESULTS = pl.DataFrame(
    {"id": ["007", "008"], "prediction": ["好瓜好瓜好瓜好瓜", "否"], "p_是": [0.25, 1e-30]}
)
FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\t1"]
HARMLESS = ["-1", "+1.5e3", "-", "+", "<=50K", "a=b", "<r>x</r>"]
ENDINGS = [".csv", ".tsv", ".parquet", ".jsonl", ".XLSX"]


def write(path, *frames):
    with open_output(path) as writer:
        for frame in frames:
            writer.write(frame)
    return path


@pytest.mark.parametrize("ending", ENDINGS)
def test_batches_read_back_as_one_table(tmp_path, ending):
    path = write(tmp_path / f"out{ending}", RESULTS.clear(), RESULTS, RESULTS)
    assert_frame_equal(read_table(path), pl.concat([RESULTS, RESULTS]), check_exact=True)


@pytest.mark.parametrize("ending", ENDINGS)
def test_an_interruption_leaves_the_old_file(save, tmp_path, ending):
    def interrupted():
        with open_output(path) as writer:
            writer.write(RESULTS)
            raise KeyboardInterrupt

    path = save("old", f"out{ending}")
    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@pytest.mark.skipif(sys.platform != "linux", reason="needs a device that is always full")
@pytest.mark.parametrize("ending", ENDINGS)
def test_a_full_disk_is_an_os_error(tmp_path, ending):
    (tmp_path / f"out{ending}").symlink_to("/dev/full")
    with pytest.raises(OSError, match="No space left") as raised:
        write(tmp_path / f"out{ending}", pl.DataFrame({"p": pl.int_range(5000, eager=True).sqrt()}))
    assert raised.value.errno == errno.ENOSPC


def test_only_files_get_the_mark_that_excel_needs(tmp_path, capfdbinary):
    write(None, RESULTS)
    printed = capfdbinary.readouterr().out
    assert printed.startswith("id,prediction,p_是\n007,".encode())
    assert write(tmp_path / "out.csv", RESULTS).read_bytes() == b"\xef\xbb\xbf" + printed


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical, pl.Enum(FORMULAS + HARMLESS)])
def test_formulas_stay_text_in_csv(tmp_path, dtype):
    frame = pl.DataFrame({"=head": pl.Series(FORMULAS + HARMLESS, dtype=dtype), "n": -1})
    written = pl.read_csv(write(tmp_path / "out.csv", frame))
    assert written.columns == ["'=head", "n"]
    assert written.rows() == [(cell, -1) for cell in [f"'{cell}" for cell in FORMULAS] + HARMLESS]


def test_other_formats_hold_formulas_exactly(tmp_path):
    frame = pl.DataFrame({"=head": FORMULAS + HARMLESS})
    assert_frame_equal(pl.read_parquet(write(tmp_path / "out.parquet", frame)), frame)
    assert_frame_equal(pl.read_ndjson(write(tmp_path / "out.jsonl", frame)), frame)
    sheet = CalamineWorkbook.from_path(write(tmp_path / "out.xlsx", frame)).get_sheet_by_index(
        0, load_merged_cells=False
    )
    assert [cell for (cell,) in sheet.to_python()] == ["=head", *FORMULAS, *HARMLESS]


def test_a_terminal_gets_no_control_codes(monkeypatch):
    class Terminal(io.BytesIO):
        def isatty(self):
            return True

    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(Terminal()))
    write("-", pl.DataFrame({"a": ["\x1b[2Jgone"]}))
    assert sys.stdout.buffer.getvalue().decode() == "a\n\ufffd[2Jgone\n"


def test_a_workbook_reads_well(tmp_path):
    frame = RESULTS.with_columns(card=6222020200112233445, day=date(2024, 1, 5))
    path = write(tmp_path / "out.xlsx", frame)
    with zipfile.ZipFile(path) as book:
        sheet, styles = (book.read(f"xl/{part}.xml").decode() for part in ("worksheets/sheet1", "styles"))
    assert 'state="frozen"' in sheet
    assert 'formatCode="0.0000"' in styles
    assert float(re.search(r'<col min="2" max="2" width="([\d.]+)"', sheet)[1]) > 16
    row = CalamineWorkbook.from_path(path).get_sheet_by_index(0, load_merged_cells=False).to_python()[1]
    assert row[3:] == ["6222020200112233445", date(2024, 1, 5)]


def test_what_excel_cannot_hold_is_refused(tmp_path, monkeypatch):
    with pytest.raises(TallyBayesError, match="Row 2 of column 'a' is longer"):
        write(tmp_path / "out.xlsx", pl.DataFrame({"a": ["", "x" * 32_768]}))
    monkeypatch.setattr(workbook, "MAX_ROWS", 3)
    with pytest.raises(TallyBayesError, match="at most 3 rows"):
        write(tmp_path / "out.xlsx", RESULTS, RESULTS)
    with pytest.raises(TallyBayesError, match=r"Cannot write \.xls files"):
        write(tmp_path / "out.xls", RESULTS)
    assert not list(tmp_path.iterdir())


def test_an_input_is_never_overwritten(command, save, tmp_path, monkeypatch):
    data = save("a\n1\n")
    (tmp_path / "link.csv").hardlink_to(data)
    with data.open() as stream:
        monkeypatch.setattr(sys, "stdin", stream)
        cases = [(data, data), (tmp_path / "link.csv", data), (data, "-"), (tmp_path / "p.parquet", tmp_path)]
        for output, given in cases:
            assert "would change the input" in command("predict", "model", given, "-o", output, fails=True)[1]
    assert data.read_text() == "a\n1\n"


def test_text_with_apostrophes_comes_back_from_csv(tmp_path):
    frame = pl.DataFrame({"'=head": ["-ve", "'-ve", "''=1", "'tis", "'-1", "'", "-"], "n": range(7)})
    assert_frame_equal(read_table(write(tmp_path / "out.csv", frame)), frame)
