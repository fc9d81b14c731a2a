"""A CSV file gives the same table however it was saved, or an error that says why not."""

import gzip

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from tallybayes.errors import TallyBayesError
from tallybayes.files import open_table, read_table, source
from tallybayes.files.formats import text

CLEAN = "colour,weight,count,ripe\ngreen,0.5,3,yes\nblack,1.25,4,no\ngreen,2.5,5,no\n"
TABLE = pl.DataFrame(
    {
        "colour": ["green", "black", "green"],
        "weight": [0.5, 1.25, 2.5],
        "count": [3, 4, 5],
        "ripe": ["yes", "no", "no"],
    }
)
HEADER, BODY = CLEAN.split("\n", 1)
QUOTED = "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines())
CHINESE = "颜色,敲声,密度,好瓜\n青绿,浊响,0.7,是\n乌黑,沉闷,0.6,否\n浅白,清脆,0.2,否\n"

FORMS = {
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "comma and space": CLEAN.replace(",", ", "),
    "spaces around values": CLEAN.replace(",", " , ").replace("\n", " \n"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": QUOTED.replace(".", ","),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "doubled cr": CLEAN.replace("\n", "\r\r\n"),
    "no final line end": CLEAN.rstrip(),
    "blank rows": "\n" + CLEAN.replace("yes\n", "yes\n\n  \n,,,\n") + "\n\n",
    "title": "Melons of 2024\n\n" + CLEAN,
    "padded title": "Melons,,,\n,,,\n" + CLEAN,
    "export details": "Exported by,Li\nDate,2024-01-05\n\n" + CLEAN,
    "comment": "# melons, weighed, twice\n" + CLEAN,
    "units": f"{HEADER}\n,(kg),$,\n{BODY}",
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "trailing columns": CLEAN.replace("\n", ",,\n"),
    "trailing separators on rows only": HEADER + "\n" + BODY.replace("\n", ",,,,,\n"),
    "trailing separators on the header only": f"{HEADER},,\n{BODY}",
    "all quoted": QUOTED,
    "quoted after a space": QUOTED.replace(",", ", "),
    "repeated header": CLEAN.replace("yes\n", f"yes\n\ufeff{HEADER}\n"),
    "byte-order mark": "\ufeff" + QUOTED,
    "gzip": gzip.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_clean_table(save, form):
    assert_frame_equal(read_table(save(FORMS[form], "melons [1].txt")), TABLE)


@pytest.mark.parametrize("form", FORMS)
def test_forms_hold_across_batches_and_for_chosen_columns(save, form, monkeypatch, small_blocks):
    monkeypatch.setattr(text, "BLOCK_BYTES", 1)
    with open_table(save(FORMS[form]), columns=["count", "colour"]) as table:
        assert_frame_equal(pl.concat(table.batches()), TABLE.select("colour", "count"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "gbk", "utf-16", "utf-16-le"])
def test_chinese_in_any_encoding(save, encoding):
    table = read_table(save(CHINESE, encoding=encoding))
    assert table.columns == ["颜色", "敲声", "密度", "好瓜"]
    assert table.row(2) == ("浅白", "清脆", 0.2, "否")


@pytest.mark.parametrize("encoding", ["utf-8", "gbk"])
def test_text_that_stops_being_ascii_late(save, encoding):
    late = "今天的西瓜很好吃，我们明天再去市场买一个"
    with open_table(save("n,note\n" + "1,plain\n" * 200_000 + f"2,{late}\n", encoding=encoding)) as table:
        assert pl.concat(table.batches())["note"][-1] == late
        assert ("GB18030" if encoding == "gbk" else "UTF-8") in table.notes[0]


def test_decoding_is_strict_and_can_be_overridden(save):
    path = save(CHINESE, encoding="gbk")
    with pytest.raises(TallyBayesError, match=r"line 1: this is not UTF-8 text.*--encoding"):
        read_table(path, encoding="utf-8")
    assert read_table(save("a,b\nżółć,1\n", encoding="cp1250"), encoding="cp1250")["a"][0] == "żółć"


@pytest.mark.parametrize(
    ("content", "columns", "height"),
    [
        (BODY, ["column_1", "column_2", "column_3", "column_4"], 3),
        ("|junk line\n1, a\n2, b\n", ["column_1", "column_2"], 2),
        ("ham\thello there\nspam\twin now\nham\tsee you\n", ["column_1", "column_2"], 3),
        ("1,5;2,5\n3,5;4,5\n", ["column_1", "column_2"], 2),
        ("Census,,\n,,\n1,a,2\n3,b,4\n", ["column_1", "column_2", "column_3"], 2),
        ('"a;b",1\n"c;d",2\n', ["column_1", "column_2"], 2),
        ("1,,,\n2,3,4,5\n6,7,8,9\n", ["column_1", "column_2", "column_3", "column_4"], 3),
        (" 1  2.5 a\n10  3.5 b\n", ["column_1", "column_2", "column_3"], 2),
        ("text,spam\nhello,ham\nwin,spam\n", ["text", "spam"], 2),
        ("outlook,play\nsunny,no\nrain,yes\n", ["outlook", "play"], 2),
        ("country,2019,2020,size\nPeru,1.5,2.5,3\nChad,2.5,3.5,4\n", ["country", "2019", "2020", "size"], 2),
        ("0,1,2\n0.5,1.5,7\n", ["0", "1", "2"], 1),
        (",name\nx,ann\ny,bob\n", ["Unnamed: 0", "name"], 2),
        ("a,a,b,\n1,2,3,spilt\n", ["a", "a_2", "b", "column_4"], 1),
        ("*,^a.*$,ab\n1,x,3\n", ["*", "^a.*$", "ab"], 1),
        ("text\nhello, you\nbye, now\n", ["text"], 2),
        ("a,b\n", ["a", "b"], 0),
    ],
)
def test_headers(save, content, columns, height):
    table = read_table(save(content))
    assert (table.columns, table.height) == (columns, height)


def test_options_settle_what_is_guessed(save):
    assert read_table(save("a,b\nc,d\n"), header=False).rows() == [("a", "b"), ("c", "d")]
    assert read_table(save("5,6\n7,8\n"), header=True).columns == ["5", "6"]
    assert read_table(save("a:b\n1:2\n"), separator=":").rows() == [(1, 2)]
    assert read_table(save('a,b\n"x",1\n'), quotes=False)["a"][0] == '"x"'


@pytest.mark.parametrize("separator", [",", "\t"])
@pytest.mark.parametrize("before", [2, 30_000])
@pytest.mark.parametrize(
    "cells",
    [
        ['5" disk', "plain", '3" disk'],
        ['"So" he said', "plain", 'and "so" on'],
        ['"never closed', "plain", "plain"],
        ['"opened here', "plain", 'closed here"'],
    ],
)
@pytest.mark.filterwarnings("ignore:quotation marks that would merge rows")
def test_stray_quotes_lose_no_rows(save, separator, before, cells):
    cells = ["plain"] * before + cells + ["last"]
    content = "".join(f"{'ham' if n % 2 else 'spam'}{separator}{cell}\n" for n, cell in enumerate(cells))
    assert read_table(save(content))["column_2"].to_list() == cells


def test_quoted_cells_hold_separators_quotes_and_lines(save, small_blocks):
    cells = ["a, b", 'say "hi"', "one\ntwo, three", "long\n" * 200 + "end"] * 3
    content = "label,text\n" + "".join('pos,"{}"\n'.format(cell.replace('"', '""')) for cell in cells)
    assert read_table(save(content))["text"].to_list() == cells


@pytest.mark.parametrize("columns", [None, ["a"]])
@pytest.mark.parametrize(
    ("bad", "cells"), [("1,2\n", 2), ("1,2,3,4\n", 4), ("1,2\n1,2,3,4\n", 2), ('"1",2,3,4\n', 4)]
)
def test_a_ragged_row_is_named(save, small_blocks, bad, cells, columns):
    path = save("a,b,c\n\n" + "1,2,3\n" * 300 + bad + "1,2,3\n")
    with (
        pytest.raises(TallyBayesError, match=rf"data.csv, row 301: the row has {cells} cells.*--separator"),
        open_table(path, columns=columns) as table,
    ):
        list(table.batches())


def test_a_header_with_too_few_names_is_no_title(save):
    with pytest.raises(TallyBayesError, match="row 1: the row has 4 cells"):
        read_table(save("x,y\n1,5,2,5\n3,5,4,5\n"))


def test_notes_tell_what_was_skipped(save):
    with open_table(save("Melons\n" + CLEAN.replace("\n", ",\n") + ",,,,\n")) as table:
        list(table.batches())
        assert table.notes == [
            "CSV, UTF-8, commas",
            "lines above the table skipped: 1",
            "empty columns dropped: 1",
            "blank rows skipped: 1",
        ]


def test_a_nameless_column_whose_first_value_comes_late(save, small_blocks):
    assert read_table(save("a,b,,\n" + "1,2,,\n" * 200 + "1,2,x,\n")).row(-1) == (1, 2, "x")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b" \n,,\n", "is empty"),
        (gzip.compress(CLEAN.encode())[:-12], "damaged gzip"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "is not text"),
        (b"<!DOCTYPE html><html></html>", "web page"),
        (b'{"a":{"0":1,"1":2},"y":{"0":"p","1":"q"}}', "orient='records'"),
        (b'[[1,"a"],[2,"b"]]', "not a JSON array of objects"),
        (b"PAR1\0\0\0\0", "damaged Parquet"),
        (b"PK\x03\x04 cut short", "cannot be read as a workbook"),
    ],
)
def test_files_that_hold_no_table(save, content, message):
    with pytest.raises(TallyBayesError, match=f"data.csv.*{message}"):
        read_table(save(content))


@pytest.mark.parametrize("option", [{"encoding": "klingon"}, {"separator": "::"}, {"decimal": "x"}])
def test_bad_options(save, option):
    with pytest.raises(TallyBayesError, match=f"--{next(iter(option))}"):
        read_table(save(CLEAN), **option)


def test_limits(save, monkeypatch):
    monkeypatch.setattr(source, "MAX_COLUMNS", 3)
    with pytest.raises(TallyBayesError, match="columns, more than the limit of 3"):
        read_table(save(CLEAN))
    monkeypatch.setattr(source, "MAX_CELL_BYTES", 10)
    with pytest.raises(TallyBayesError, match="row 2, column 'b': the cell is larger"):
        read_table(save("a,b\n1,x\n2," + "x" * 11))
    monkeypatch.setattr(text, "MAX_ROW_BYTES", 10)
    with pytest.raises(TallyBayesError, match="a line longer than the limit"):
        read_table(save("x" * 11))


def test_a_few_chinese_values_under_an_english_header(save):
    path = save("age,sex\n" + "30,男\n40,女\n" * 100, encoding="gbk")
    assert read_table(path)["sex"][:2].to_list() == ["男", "女"]


def test_pounds_in_a_western_file(save):
    assert read_table(save("item,price\ntea,£2\njam,£3.50\n", encoding="cp1252"))["price"].sum() == 5.5


def test_rows_that_start_like_a_compressed_file(save, small_blocks):
    assert read_table(save("term,n\n" + "x^2,1\n" * 200)).rows() == [("x^2", 1)] * 200


def test_a_final_row_of_totals_is_skipped_with_a_warning(save):
    with pytest.warns(UserWarning, match="totals skipped"):
        assert_frame_equal(read_table(save(CLEAN + "合计,4.25,12,\n")), TABLE)
    assert read_table(save(CLEAN + "total,4.25,12,no\n")).height == 4


@pytest.mark.parametrize("separator", [",", ";", "\t"])
@pytest.mark.parametrize(("label", "value"), [('"NA"', "NA"), ("1", 1), ("TRUE", True)])
def test_a_bare_na_is_missing_where_all_text_is_quoted(save, small_blocks, separator, label, value):
    rows = f'"NA",2,{label}\nNA,NA,NA\n"so,NA,then",NA,NA\n' * 40
    table = read_table(save(f'"land","n","y"\n{rows}'.replace(",", separator)), target="y")
    inside = f"so{separator}NA{separator}then"
    assert table.rows() == [("NA", 2, value), (None, None, None), (inside, None, None)] * 40


@pytest.mark.parametrize("header", ["note,land", '"note","land"'])
def test_a_bare_na_is_a_value_beside_other_bare_words(save, header):
    assert read_table(save(f'{header}\n"a, b",NA\n"c",EU\n'), target="land")["land"].to_list() == ["NA", "EU"]
