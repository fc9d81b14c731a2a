"""Formats other than CSV, standard input, and several files as one table."""

import gzip
import io
import subprocess
import sys
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path

import polars as pl
import pytest
import xlsxwriter
from polars.testing import assert_frame_equal

from tallybayes.errors import TallyBayesError
from tallybayes.files import kept_name, open_table, read_table
from tallybayes.files.formats import parquet

TABLE = pl.DataFrame({"code": ["007", "12"], "size": [1, None], "weight": [0.5, 2.0], "ripe": [True, False]})
ROWS = [TABLE.columns, *TABLE.rows()]


@pytest.fixture
def save_workbook(tmp_path):
    def save_workbook(sheets, corner=(0, 0)):
        with xlsxwriter.Workbook(tmp_path / "book.xlsx", {"default_date_format": "yyyy-mm-dd"}) as book:
            for name, rows in sheets.items():
                sheet = book.add_worksheet(name)
                for number, row in enumerate(rows):
                    sheet.write_row(corner[0] + number, corner[1], row)
        return tmp_path / "book.xlsx"

    return save_workbook


@pytest.fixture(params=["csv", "parquet", "jsonl", "jsonl.gz", "xlsx"])
def any_format(request, tmp_path, save, save_workbook):
    if request.param == "xlsx":
        return save_workbook({"data": ROWS})
    if request.param == "parquet":
        TABLE.cast({"size": pl.Int8, "weight": pl.Float32}).write_parquet(tmp_path / "d[1].bin")
        return tmp_path / "d[1].bin"
    content = (TABLE.write_csv() if request.param == "csv" else TABLE.write_ndjson()).encode()
    return save(gzip.compress(content) if request.param.endswith("gz") else content, "no-ending")


def test_every_format_gives_the_same_table(any_format):
    assert_frame_equal(read_table(any_format), TABLE)


def test_kinds_mean_the_same_in_every_format(any_format):
    kinds = {"CODE": "number", "size": "text", "weight": "level", "ripe": "boolean"}
    assert read_table(any_format, kinds=kinds).rows() == [(7.0, "1", "0.5", True), (12.0, None, "2", False)]


def test_every_format_can_be_piped_and_read_twice(any_format, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(any_format.read_bytes())))
    with open_table("-") as table:
        for _ in range(2):
            assert_frame_equal(pl.concat(table.batches()), TABLE)
        assert table.locate(1) == "standard input, row 2"


def test_every_format_joins_a_csv_file(any_format, save):
    other = save("Ripe;Weight;Size;Code\ntrue;1;2.5;9\n", "other.csv")
    assert read_table([any_format, other]).rows()[1:] == [("12", None, 2, False), ("9", 2.5, 1, True)]
    assert read_table([other, any_format]).rows()[:2] == [(True, 1, 2.5, "9"), (True, 0.5, 1, "007")]


def test_rows_are_located_and_progress_rises_across_files(save, small_blocks):
    paths = [save("a,b\n" + "1,x\n" * rows, f"{rows}.csv") for rows in (5000, 0, 3000)]
    with open_table(paths) as table:
        progress = [table.progress for _ in table.batches()]
        assert progress == sorted(progress)
        assert progress[0] < progress[-1] == 1
        assert table.locate(4999).endswith("5000.csv, row 5000")
        assert table.locate(5000).endswith("3000.csv, row 1")


def test_an_abandoned_pass_does_not_disturb_the_next(save, small_blocks):
    with open_table(save("a,b\n" + "1,x\n" * 500)) as table:
        abandoned = table.batches()
        next(abandoned)
        table.select(["b"])
        assert pl.concat(table.batches()).shape == (500, 1)


def test_files_with_other_columns_are_refused(save):
    with pytest.raises(TallyBayesError, match=r"two.csv lacks the column 'b' of .*one.csv"):
        read_table([save("a,b\n1,2\n", "one.csv"), save("a,c\n1,2\n", "two.csv")])


def test_paths_that_hold_nothing(tmp_path):
    with pytest.raises(TallyBayesError, match="no such file"):
        read_table(tmp_path / "absent.csv")
    with pytest.raises(TallyBayesError, match="a folder with no files"):
        read_table(tmp_path)


def test_a_partitioned_folder(tmp_path, save, monkeypatch):
    monkeypatch.setattr(parquet, "_CHUNK_CELLS", 4)
    for year in (2023, 2024):
        save(b"", f"parts/year={year}/_SUCCESS")
        pl.DataFrame({"n": [1, 2, 3]}).write_parquet(tmp_path / f"parts/year={year}/part-0.parquet")
    assert read_table(tmp_path / "parts").rows() == [(n, year) for year in (2023, 2024) for n in (1, 2, 3)]


def test_parquet_values_are_exact(tmp_path):
    frame = pl.DataFrame(
        {
            "s": [" 1", "?"],
            "c": pl.Series(["a", "b"], dtype=pl.Categorical),
            "d": date(2024, 1, 5),
            "l": [[1], []],
        }
    )
    frame.with_columns(id=Decimal("12345678901234567890")).write_parquet(tmp_path / "d.parquet")
    with open_table(tmp_path / "d.parquet", columns=frame.columns, keep=["id"]) as table:
        (batch,) = table.batches()
    assert_frame_equal(batch.select(frame.columns), frame)
    assert batch[kept_name("id")][0] == Decimal("12345678901234567890")


def test_json_lines_with_late_keys_and_mixed_spellings(save, small_blocks):
    content = '{"a": 1}\n' * 100 + '\n{"a": "2", "b": "好"}\n{"a": NaN}\n{"a": 1.5}\n'
    assert read_table(save(content)).rows()[-4:] == [(1, None), (2, "好"), (None, None), (1.5, None)]


def test_a_key_that_the_first_json_line_omits_is_not_the_last_column(save, small_blocks):
    content = '{"a": 1, "label": "x"}\n' * 50 + '{"a": 2, "b": 3, "label": "y"}\n'
    assert read_table(save(content)).columns == ["a", "b", "label"]


@pytest.mark.parametrize(
    ("late", "columns"),
    [
        (r'{"a": "\\", "b" : 1}', ["a", "b"]),
        (r'{"a": "x\", \"b\": 1"}', ["a"]),
        (r'{"a": {"b": 1}}', ["a"]),
        (r'{"a": "x", "\u597d": 1}', ["a", "好"]),
        (r'{"a": "x", "aa": 1}', ["a", "aa"]),
    ],
)
def test_late_json_keys_are_told_from_values(save, late, columns):
    assert read_table(save('{"a": "x"}\n' * 3 + late)).columns == columns


@pytest.mark.parametrize(
    ("late", "value"), [("1.5", 1.5), ('"007"', "007"), ("true", "true"), (r'"\u003f"', None)]
)
def test_a_late_json_value_of_another_type(save, small_blocks, late, value):
    assert read_table(save('{"a": 1}\n' * 500 + f'{{"a": {late}}}'))["a"][-1] == value


@pytest.mark.parametrize("bad", ['{"a": ', "[1]", "5"])
def test_a_bad_json_line_is_named(save, bad):
    with pytest.raises(TallyBayesError, match=r"line 3: .* is not a JSON object"):
        read_table(save(f'{{"a": 1}}\n\n{bad}\n{{"a": 2}}\n'))


ARFF = """% A comment, with commas
@RELATION melons
@attribute 'skin colour' {'dark green', pale}
@attribute grade {0,1}
@attribute weight REAL
@attribute note string
@data
'dark green',1,0.5,'it\\'s 5%, ripe' % weighed twice
% another
pale, 0, ?, plain
{2 1.5, 3 "a, b"}
"""


def test_arff(save):
    assert read_table(save(ARFF)).to_dict(as_series=False) == {
        "skin colour": ["dark green", "pale", "dark green"],
        "grade": ["1", "0", "0"],
        "weight": [0.5, None, 1.5],
        "note": ["it's 5%, ripe", "plain", "a, b"],
    }
    with pytest.raises(TallyBayesError, match="line 12: the row has 2 values"):
        read_table(save(ARFF + "pale,1\n"))


@pytest.mark.parametrize("row", ["'dark green',1,0.5,'a, b'", " 'dark green' , 1, 0.5 , 'a, b' % ripe"])
def test_dense_arff_across_batches(save, small_blocks, row):
    content = ARFF[: ARFF.index("@data")] + "@data\n" + f"{row}\n%\n\npale,0,?,'?'\n" * 100
    expected = [("dark green", "1", 0.5, "a, b"), ("pale", "0", None, None)]
    assert read_table(save(content)).rows() == expected * 100
    with pytest.raises(TallyBayesError, match="line 408: the row has 3 values"):
        read_table(save(content + "pale,1,2\n"))


def test_an_xls_workbook():
    """The file holds TABLE under a merged title, then a column of dates and one merged cell."""
    expected = TABLE.with_columns(picked=pl.Series([date(2024, 1, 5), date(2024, 1, 6)]), 色泽=pl.lit("青绿"))
    assert_frame_equal(read_table(Path(__file__).with_name("melons.xls")), expected)


def test_a_workbook_with_a_cover_a_title_and_margins(save_workbook):
    path = save_workbook(
        {"Cover": [["Notes"], ["See next"]], "Data": [["Melons"], [], *ROWS], "Empty": []}, (2, 3)
    )
    assert_frame_equal(read_table(path), TABLE)
    for sheet in ("cover", 1, "1"):
        assert read_table(path, sheet=sheet).columns == ["Notes"]
    with pytest.raises(TallyBayesError, match=r"no sheet 'Sales'.*--sheet.*Cover"):
        read_table(path, sheet="Sales")
    with pytest.raises(TallyBayesError, match="is empty"):
        read_table(path, sheet="Empty")


def test_workbook_cells(save_workbook):
    rows = [["day", "time", "n"], [date(2024, 1, 5), datetime(2024, 1, 5, 8, 30), 1.234], [None, None, "2,5"]]
    table = read_table(save_workbook({"data": rows}), decimal=",")
    assert table.rows() == [tuple(rows[1]), (None, None, 2.5)]


def test_late_text_in_a_workbook_is_not_lost(save_workbook):
    path = save_workbook({"data": [["a", "b"], *[[1, 2]] * 1500, [1, "many"]]})
    assert read_table(path)["b"][-2:].to_list() == ["2", "many"]


def test_lines_are_not_parsed(save, small_blocks):
    lines = ['a,"b', "", " 好吃，再来 ", "?", "x\u2028y"] * 50
    assert read_table(save("\r\n".join(lines)), lines=True)["text"].to_list() == lines


def test_reading_a_csv_file_imports_nothing_heavy(save):
    heavy = "{'sklearn', 'pandas', 'pyarrow', 'scipy', 'numba', 'xlsxwriter', 'python_calamine'}"
    code = f"import sys, tallybayes.files as f; f.read_table(sys.argv[1]); print({heavy} & set(sys.modules))"
    assert (
        subprocess.check_output([sys.executable, "-c", code, save('a,b\n1,"好"\n')], text=True) == "set()\n"
    )


def test_a_cell_merged_down_rows_holds_for_each(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column("B3", ["n", 1, 2, 3, 4])
        sheet.write("C3", "ripe")
        sheet.merge_range("C4:C6", "yes")
    assert read_table(tmp_path / "book.xlsx").rows() == [(1, "yes"), (2, "yes"), (3, "yes"), (4, None)]


def test_a_workbook_with_totals(save_workbook):
    with pytest.warns(UserWarning, match="totals skipped"):
        assert_frame_equal(read_table(save_workbook({"data": [*ROWS, ["Total", 1, 2.5]]}, (3, 1))), TABLE)


def test_json_lines_under_a_comment_are_not_taken_for_csv(save):
    with pytest.raises(TallyBayesError, match="line 1: '# export' is not a JSON object"):
        read_table(save('# export\n{"a": 1, "b": 2}\n{"a": 3, "b": 4}\n'))
