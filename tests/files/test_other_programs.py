"""Files from Weka, Orange, statistics packages and the libraries that write workbooks."""

import json
import re
import zipfile
from datetime import date, datetime

import pandas as pd
import pytest
import xlsxwriter
from sklearn.datasets import dump_svmlight_file

import tallybayes as tb
from tallybayes.errors import TallyBayesError

ARFF = "@relation r\n@attribute n numeric\n@attribute y\t{p\tq} % or {r}\n@data\n"


@pytest.mark.parametrize(
    ("line", "row"),
    [
        ("1,p,{5}", (5, 1, "p")),
        ("1,'q' { 0.5 } % heavy", (0.5, 1, "q")),
        ("{0 1},{50}", (50, 1, "p")),
        ("{0 1, 1 q} % 0 7, {3}", (1, "q")),
        ("{0 1\t1 q}", (1, "q")),
        ("{}", (0, "p")),
        ("1,'{5}'", (1, "{5}")),
        ("1\tq", (1, "q")),
        ("1 'q r',", (1, "q r")),
        ("01,q r % it's fine", (1, "q r")),
    ],
)
def test_arff_rows(save, line, row):
    assert tb.read_table(save(f"{ARFF}2,q\n{line}\n")).rows() == [(1, 2, "q")[-len(row) :], row]


def test_arff_weights_count(command, save):
    command("fit", save(f"{ARFF}1,p\n2,p\n3,q\n"), "-o", "plain")
    command("fit", save(f"{ARFF}1,p,{{5}}\n2,p\n3,q,{{2}}\n"), "-o", "weighted")
    command("update", "plain", "data.csv")
    assert tb.load("weighted").class_count_.tolist() == [6, 2]
    assert tb.load("plain").class_count_.tolist() == [8, 3]


@pytest.mark.parametrize(
    ("declared", "cell", "value"),
    [
        ('"yyyyMMdd"', "20240105", date(2024, 1, 5)),
        ("dd/MM/yy", "01/02/24", date(2024, 2, 1)),
        ("'MMM yyyy'", "'Feb 2024'", date(2024, 2, 1)),
        ("\"yyyy-MM-dd'T'HH:mm:ss.SSS\"", "2024-01-05T08:30:00.250", datetime(2024, 1, 5, 8, 30, 0, 250_000)),
        ("HH", "08", datetime(1970, 1, 1, 8)),
        ("", "2024-01-05T08:30:00", datetime(2024, 1, 5, 8, 30)),
    ],
)
def test_arff_dates(save, declared, cell, value):
    content = f"@relation r\n@attribute day date {declared}\n@attribute y {{p}}\n@data\n{cell},p\n?,p\n"
    assert tb.read_table(save(content))["day"].to_list() == [value, None]
    if declared:
        with pytest.raises(TallyBayesError, match="row 3, column 'day': 'soon' is not a date"):
            tb.read_table(save(content + "soon,p\n"))


@pytest.mark.parametrize("roles", ["class\tmeta\t\tignore", "c\tm\t\ti", "class", "\t\nclass"])
def test_orange(save, roles):
    content = f"kind\tname\tsize\tspare\nd\tstring\tc\tx y\n{roles}\n1\tant\t1.5\tx\n2\tbee\t?\ty\n"
    table = tb.read_table(save(content, "zoo.tab"))
    assert table.drop("spare", strict=False).rows() == [("ant", 1.5, "1"), ("bee", None, "2")]
    assert ("spare" in table) == roles.endswith("class")


@pytest.mark.parametrize("roles", ["", "\t", "\tclass"])
def test_orange_under_a_title_or_with_no_roles(save, roles):
    content = f"My zoo\n\nlegs\tkind\t\nd\td\t\n{roles}\n6\tant\t\n0\teel\t\n"
    assert tb.read_table(save(content, "zoo.tab")).rows() == [("6", "ant"), ("0", "eel")]


def test_letters_are_not_orange(save):
    assert tb.read_table(save("first,second\nc,d\nm,c\ns,t\n")).height == 3


def workbook(path, extra):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        for row in range(21):
            sheet.write_row(row, 0, [row, "ab"[row % 2]] if row else ["n", "y"])
        extra(sheet, book)
    return path


@pytest.mark.parametrize(("column", "row"), [("XFD", 5001), ("Z", 1048576)])
def test_a_stray_cell_far_from_the_table(tmp_path, column, row):
    path = workbook(tmp_path / "a.xlsx", lambda sheet, _: sheet.write(f"{column}{row}", " "))
    with pytest.raises(TallyBayesError, match=f"column {column} and row {row}, where a stray space"):
        tb.read_table(path)
    workbook(path, lambda sheet, book: sheet.write(f"{column}{row}", None, book.add_format({"bold": True})))
    assert tb.read_table(path).shape == (20, 2)


@pytest.mark.parametrize("value", ["<v>0</v>", "<v></v>", "<v/>", ""])
def test_formulas_that_were_never_calculated(tmp_path, value):
    path = workbook(tmp_path / "a.xlsx", lambda sheet, _: sheet.write_formula("A3", "=A2+1"))
    with zipfile.ZipFile(path) as book, zipfile.ZipFile(tmp_path / "b.xlsx", "w") as copy:
        for name in book.namelist():
            copy.writestr(name, re.sub("(?<=</f>)<v>0</v>", value, book.read(name).decode()))
    with pytest.raises(TallyBayesError, match="the formula in A3 was never calculated"):
        tb.read_table(tmp_path / "b.xlsx")


def test_formulas_with_values(tmp_path):
    path = workbook(tmp_path / "a.xlsx", lambda sheet, _: sheet.write_formula("A3", "=A2+6", None, 7))
    assert tb.read_table(path)["n"][1] == 7


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (
            lambda path: dump_svmlight_file([[0.5, 0], [0, 2]], [1, -1], str(path)),
            "libsvm.*load_svmlight_file",
        ),
        (lambda path: pd.DataFrame({"n": [1]}).to_stata(path), "Stata.*read_stata"),
        (lambda path: pd.DataFrame({"n": [1]}).to_stata(path, version=118), "Stata.*read_stata"),
        (lambda path: path.write_bytes(b"$FL2@(#) IBM SPSS STATISTICS" + bytes(99)), "SPSS.*read_spss"),
    ],
)
def test_other_formats_are_named_with_the_way_in(tmp_path, write, message):
    write(tmp_path / "data")
    with pytest.raises(TallyBayesError, match=message):
        tb.read_table(tmp_path / "data")


@pytest.mark.parametrize("indent", [None, 2])
def test_a_json_array(save, indent):
    records = [{"n": 1, "y": "是"}, {"n": float("nan"), "late": [1], "y": "b"}]
    table = tb.read_table(save(json.dumps(records, indent=indent)))
    assert table.to_dict(as_series=False) == {"n": [1, None], "late": [None, "[1]"], "y": ["是", "b"]}
    for damaged in (
        json.dumps(records, indent=indent)[:-3],
        "// export\n" + json.dumps(records, indent=indent),
    ):
        with pytest.raises(TallyBayesError, match="not a JSON array of objects"):
            tb.read_table(save(damaged))


def test_a_json_array_is_cut_only_between_records(save, small_blocks):
    texts = ["},{", 'a"},{"', "\\", '\\"}', "好]", "{"] * 20
    records = [{"text": text, "nested": [{"a": n}, {"b": "}"}], "n": n} for n, text in enumerate(texts)]
    content = json.dumps(records, ensure_ascii=False, indent=1)
    table = tb.read_table(save(content))
    assert table["text", "n"].rows() == [(text, n) for n, text in enumerate(texts)]
    for damaged in (
        content[:-2] + ",",
        content + content,
        content.replace("\n },", "\n }", 1),
        content[:-3] + "]",
    ):
        with pytest.raises(TallyBayesError, match="not a JSON array of objects"):
            tb.read_table(save(damaged))


def test_a_zip_with_one_table(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name in ("data/a.csv", "__MACOSX/data/._a.csv", "README.txt"):
            archive.writestr(name, "n,y\n1,a\n")
    assert tb.read_table(tmp_path / "a.zip").rows() == [(1, "a")]
    with zipfile.ZipFile(tmp_path / "a.zip", "a") as archive:
        archive.writestr("b.csv", "n,y\n1,a\n")
    with pytest.raises(TallyBayesError, match=r"holds 2 files \(data/a.csv, b.csv\)"):
        tb.read_table(tmp_path / "a.zip")
