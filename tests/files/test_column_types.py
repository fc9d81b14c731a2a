"""The type of a column follows from all of its cells, or from the caller."""

from datetime import date, datetime

import polars as pl
import pytest

from tallybayes.errors import TallyBayesError
from tallybayes.files import Retyped, frame_from_values, kept_name, open_table, read_table

MEASURES = [str(number) for number in range(100, 400)]


@pytest.fixture
def column_file(save):
    return lambda cells: save("n;x\n" + "".join(f"{n};{cell}\n" for n, cell in enumerate(cells)))


@pytest.mark.parametrize(
    ("cells", "dtype", "values"),
    [
        (["1", "-2", "?", "", "NA", "#DIV/0!"], pl.Int64, [1, -2, None, None, None, None]),
        (["1", "2.5", "1e3", "nan", "-inf"], pl.Float64, [1, 2.5, 1000, None, -float("inf")]),
        (["9007199254740993"], pl.Int64, [9007199254740993]),
        (["12345678901234567890123", "1"], pl.String, None),
        (["12", "007"], pl.String, None),
        (["1.1", "1.10", "A"], pl.String, None),
        (["1", "2", "3", "more"] * 10, pl.String, None),
        (["NA", "None", "EU", "?"], pl.String, ["NA", "None", "EU", None]),
        (["None", "None"], pl.String, None),
        (["", "?"], pl.Null, [None, None]),
        (["TRUE", "false", "NA"], pl.Boolean, [True, False, None]),
        (["yes", "no"], pl.String, None),
        (["11,75", "12", "1.234,5"], pl.Float64, [11.75, 12, 1234.5]),
        (["1,234.5", "2,000", "7"], pl.Float64, [1234.5, 2000, 7]),
        (["12%", "0.5 %"], pl.Float64, [0.12, 0.005]),
        (["¥1,200.50", "-$3", "１２", "\N{MINUS SIGN}4"], pl.Float64, [1200.5, -3, 12, -4]),
        (["caf\u00e9", "cafe\u0301"], pl.String, ["caf\u00e9"] * 2),
        (["2024-01-05", "NA"], pl.Date, [date(2024, 1, 5), None]),
        (["2024/1/5", "2024年1月6日"], pl.Date, [date(2024, 1, 5), date(2024, 1, 6)]),
        (["01/02/2024", "13/02/2024"], pl.Date, [date(2024, 2, 1), date(2024, 2, 13)]),
        (["1/13/24"], pl.Date, [date(2024, 1, 13)]),
        (["5-Jan-24"], pl.Date, [date(2024, 1, 5)]),
        (["Jan 5, 2024", "March 6, 2024"], pl.Date, [date(2024, 1, 5), date(2024, 3, 6)]),
        (["2024/1/5 8:30", "2024/1/6"], pl.Datetime, [datetime(2024, 1, 5, 8, 30), datetime(2024, 1, 6)]),
        (["2024-01-05T08:30:00+08:00"], pl.Datetime, [datetime(2024, 1, 5, 0, 30)]),
        (["2024-01-05T08:30:00.5Z"], pl.Datetime, [datetime(2024, 1, 5, 8, 30, 0, 500_000)]),
        (["2024-13-45", "12/1.2020"], pl.String, None),
    ],
)
def test_types(column_file, cells, dtype, values):
    column = read_table(column_file(cells))["x"]
    assert column.dtype == dtype
    assert column.to_list() == (values or cells)


def test_dates_that_could_be_swapped_are_not_guessed(column_file):
    with pytest.warns(UserWarning, match="read as text .see --date-order.: 'x'"):
        assert read_table(column_file(["01/02/2024"]))["x"][0] == "01/02/2024"
    assert read_table(column_file(["01/02/2024"]), date_order="dmy")["x"][0] == date(2024, 2, 1)
    assert read_table(column_file(["01/02/2024", "01/13/2024"]), date_order="dmy")["x"][0] == date(2024, 1, 2)
    with pytest.raises(TallyBayesError, match=r"row 1, column 'x'.*--date-order"):
        read_table(column_file(["01/02/2024"]), kinds={"x": None})


def test_a_doubtful_decimal_mark_needs_the_option_or_another_column(column_file, save):
    for cells in (["1,234", "5"], ["1.234", "2.345", "1,5"], ["1.5", "2.5", "1,5"]):
        with pytest.raises(TallyBayesError, match=r"row \d, column 'x'.*--decimal"):
            read_table(column_file(cells))
    assert read_table(column_file(["1,234"]), decimal=",")["x"][0] == 1.234
    assert read_table(column_file(["1,234"]), decimal=".")["x"][0] == 1234
    assert read_table(save("a;b\n1,234;0,5\n")).row(0) == (1.234, 0.5)


@pytest.mark.parametrize("row", [0, 299])
@pytest.mark.parametrize("blocks", ["one", "many"])
def test_a_stray_word_among_numbers_is_named(column_file, request, row, blocks):
    if blocks == "many":
        request.getfixturevalue("small_blocks")
    cells = [*MEASURES[:row], "unknown", *MEASURES[row:]]
    message = rf"data.csv, row {row + 1}, column 'x': 'unknown' is not a number.*--missing.*--family"
    with pytest.raises(TallyBayesError, match=message):
        read_table(column_file(cells))
    assert read_table(column_file(cells), missing=["unknown"])["x"].dtype == pl.Int64
    assert read_table(column_file(cells), kinds={"x": "text"})["x"].to_list() == cells


def test_a_stray_word_that_the_first_guess_did_not_sample(column_file):
    with pytest.raises(TallyBayesError, match="row 30002, column 'x': 'oops'"):
        read_table(column_file([*MEASURES * 100, "1", "oops", *MEASURES]))


@pytest.mark.parametrize("row", [0, 1, 99])
def test_a_stray_word_in_a_wide_table_is_named(save, row):
    rows = [[f"{number}.5"] * 1000 for number in range(100)]
    rows[row][7] = "oops"
    with pytest.raises(TallyBayesError, match=f"row {row + 1}, column 'column_8': 'oops'"):
        read_table(save("\n".join(map(",".join, rows))), header=False)


def test_a_stray_word_among_numbers_that_repeat_in_a_cycle(column_file):
    cycle = [str(number) for number in range(100, 130)]
    with pytest.raises(TallyBayesError, match="row 150000, column 'x': 'oops'"):
        read_table(column_file([*(cycle * 5000)[:-1], "oops"]))


def test_many_columns_read_like_a_few(save):
    rows = [
        ["1", "1.5", " a", "007", "TRUE", "12%", "2024-01-05", "", "cafe\u0301"],
        ["NA", "nan", "?", "12", "false", "?", "", "", "tea"],
        ["3", "2", "b ", "", "", "5%", "2024-02-06", "", ""],
    ]
    few, many = (
        read_table(save("\n".join(",".join(row * copies) for row in rows)), header=False)
        for copies in (1, 300)
    )
    assert (many.dtypes, many.rows()) == (few.dtypes * 300, [row * 300 for row in few.rows()])


def test_a_number_can_mark_missing_values(column_file, small_blocks):
    assert read_table(column_file([*MEASURES, "-999"]), missing=["-999"])["x"][-1] is None


def test_na_is_a_label(column_file):
    assert read_table(column_file(["1", "NA", "?", "0"]), target="x")["x"].to_list() == ["1", "NA", None, "0"]


@pytest.mark.parametrize(
    ("early", "late", "dtype", "ends"),
    [
        ("1", "1.5", pl.Float64, [1, 1.5]),
        ("1", "1,5", pl.Float64, [1, 1.5]),
        ("1", "007", pl.String, ["1", "007"]),
        ("1.50", "007", pl.String, ["1.50", "007"]),
        ("1", "more", pl.String, ["1", "more"]),
        ("", "5", pl.Int64, [None, 5]),
        ("NA", "5", pl.Int64, [None, 5]),
        ("true", "maybe", pl.String, ["true", "maybe"]),
        ("01/02/2024", "13/02/2024", pl.Date, [date(2024, 2, 1), date(2024, 2, 13)]),
    ],
)
def test_a_late_cell_retypes_the_whole_column(column_file, small_blocks, early, late, dtype, ends):
    with open_table(column_file([early] * 300 + [late])) as table:
        with pytest.raises(Retyped):
            list(table.batches())
        column = pl.concat(table.batches())["x"]
    assert (column.dtype, len(column), [column[0], column[-1]]) == (dtype, 301, ends)


def test_one_restart_settles_every_column(save, small_blocks):
    rows = "1,1,1\n" * 100
    with open_table(save(f"a,b,c\n{rows}1.5,1,1\n{rows}1,x,1\n{rows}1,1,01\n")) as table:
        with pytest.raises(Retyped):
            list(table.batches())
        assert pl.concat(table.batches()).dtypes == [pl.Float64, pl.String, pl.String]


@pytest.mark.parametrize("late", ["1.5", "1,5"])
def test_restarts_that_would_change_nothing_are_avoided(column_file, small_blocks, late):
    path = column_file(["1"] * 300 + [late])
    with open_table(path, kinds={"x": "number"}) as table:
        assert pl.concat(table.batches())["x"][-1] == 1.5
    with open_table(path, columns=["n"]) as table:
        assert pl.concat(table.batches()).shape == (301, 1)
    with open_table(path) as table:
        assert list(table.batches(widen_integers=True))[-1]["x"][-1] == 1.5


@pytest.mark.parametrize(
    ("kind", "cells", "values"),
    [
        ("number", ["1", "1.0", '"1"', "007", "NA"], [1, 1, 1, 7, None]),
        ("text", ["1", "1.0", "NA", "2024/1/5", "?"], ["1", "1.0", "NA", "2024/1/5", None]),
        ("boolean", ["1", "no", "True", "是", "NA"], [True, False, True, True, None]),
        ("level", ["1", "1.0", "01", "2.50", "many", "NA"], ["1", "1", "1", "2.5", "many", None]),
        ("level", ["9007199254740993", "2,5"], ["9007199254740993", "2.5"]),
    ],
)
def test_forced_kinds_read_files_and_values_alike(column_file, kind, cells, values):
    assert read_table(column_file(cells), kinds={"x": kind})["x"].to_list() == values
    given = [frame_from_values(["x=" + cell.strip('"')], {"x": kind}).item() for cell in cells]
    assert given == values


@pytest.mark.parametrize("kind", ["number", "boolean"])
def test_a_word_where_the_model_has_none(column_file, kind):
    with pytest.raises(TallyBayesError, match="row 2, column 'x': 'big' is not"):
        read_table(column_file(["1", "big"]), kinds={"x": kind})


def test_known_names_settle_the_header_of_a_one_row_file(save):
    kinds = {"Sky Colour": "text", "wind": "text"}
    assert read_table(save("SKY_COLOUR , Wind\nblue,calm\n"), kinds=kinds).to_dicts() == [
        {"Sky Colour": "blue", "wind": "calm"}
    ]
    assert read_table(save("blue,calm\n"), kinds={"column_1": "text"}).rows() == [("blue", "calm")]


def test_an_empty_unnamed_column_stays_if_the_model_has_it(save):
    assert read_table(save("a,b,,\n1,x,,\n"), kinds={"column_3": "text"}).columns == ["a", "b", "column_3"]


@pytest.mark.parametrize(
    ("cells", "typed"),
    [
        (["1.50", "007", "?"], None),
        (["2024/1/5", "TRUE"], None),
        (["1", "2"], [1, 2]),
        (["1", "2.5"], [1, 2.5]),
    ],
)
def test_kept_columns_come_through_as_written(column_file, cells, typed):
    for typed_keep, expected in [(False, cells), (True, typed or cells)]:
        with open_table(column_file(cells), columns=["n"], keep=["x"], typed_keep=typed_keep) as table:
            assert pl.concat(table.batches())[kept_name("x")].to_list() == expected


def test_a_kept_column_can_be_a_feature_too(column_file, small_blocks):
    with open_table(column_file(["1.50"] * 200), kinds={"x": "number"}, keep=["x"]) as table:
        assert pl.concat(table.batches()).select("x", kept_name("x")).unique().rows() == [(1.5, "1.50")]


def test_values():
    kinds = {"Age": "number", "a=b": "text", "note": "text"}
    frame = frame_from_values(["age= 3", "a=b=c=d", "y=NA"], kinds, others=["y"])
    assert frame.to_dicts() == [{"Age": 3.0, "a=b": "c=d", "note": None, "y": "NA"}]
    for pairs, message in [
        (["height=3"], "no column 'height'"),
        (["Age"], "COLUMN=VALUE"),
        (["Age=1", "age=2"], "twice"),
        (["Age=old"], "--value, column 'Age': 'old' is not a number"),
    ]:
        with pytest.raises(TallyBayesError, match=message):
            frame_from_values(pairs, kinds)


@pytest.mark.parametrize(
    ("cells", "kind", "values"),
    [
        (("12%", "¥30"), None, (0.12, 30.0)),
        (("2024-01-05", "2024-02-06"), None, (date(2024, 1, 5), date(2024, 2, 6))),
        (("1.0", "x"), "level", ("1", "x")),
    ],
)
def test_columns_of_one_form_stay_apart(tmp_path, cells, kind, values):
    (tmp_path / "data.csv").write_text("n,a,b\n1,{0},\n2,,{1}\n3,{1},{0}\n".format(*cells), encoding="utf-8")
    table = read_table(tmp_path / "data.csv", kinds=dict.fromkeys("ab", kind) if kind else None)
    assert table.drop("n").rows() == [(values[0], None), (None, values[1]), values[::-1]]


@pytest.mark.parametrize(("common", "late"), [("3.1", "3.10"), ("12000", "12E3"), ("3,1", "3,10")])
def test_categories_that_a_number_would_merge_stay_apart(column_file, small_blocks, common, late):
    cells = [common] * 300 + [late]
    assert read_table(column_file(cells), kinds={"x": "category"})["x"].to_list() == cells


def test_whole_numbers_as_categories_are_the_same_with_a_point(column_file):
    assert read_table(column_file(["10", "10.0", "2.5"]), kinds={"x": "category"})["x"].to_list() == [
        10,
        10,
        2.5,
    ]
