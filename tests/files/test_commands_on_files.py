"""What the commands make of files as people save them."""

import io

import polars as pl
import pytest

import tallybayes as tb


def table_of(printed):
    return pl.read_csv(io.StringIO(printed))


def test_rows_that_r_left_unlabelled(command, save):
    data = save('"","size","kind"\n"1",1.5,"a"\n"2",2.5,NA\n"3",3.5,"b"\n')
    assert "Skipped 1 row with no label" in command("fit", data, "-o", "model")[1]
    assert tb.load("model").classes_.tolist() == ["a", "b"]


def test_versions_as_categories(command, save):
    command("fit", save("v,y\n" + "3.1,a\n3.10,b\n" * 10), "--family", "v=categorical", "-o", "model")
    for version, chance in [("3.1", 11 / 12), ("3.10", 1 / 12)]:
        for case in ([save(f"v\n{version}\n", "new.csv")], ["--value", f"v={version}"]):
            assert table_of(command("predict", "model", *case)[0])["p_a"][0] == pytest.approx(chance)
