import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import tallybayes as tb


@pytest.fixture
def table(command):
    random = np.random.default_rng(0)
    y = random.integers(0, 2, 400)
    table = pl.DataFrame(
        {
            "size": random.normal(y, 1),
            "colour": np.array(["red", "green", "blue"])[random.integers(0, 2, 400) + y],
            "times": random.integers(0, 4, 400),
            "label": np.array(["no", "yes"])[y],
        }
    )
    table.write_csv("all.csv")
    return table


def figures(command, *arguments):
    return json.loads(command("evaluate", *arguments, "--json")[0])


@pytest.mark.parametrize(
    ("options", "model"),
    [(["--alpha", 2], tb.NaiveBayes(alpha=2)), (["--tune"], tb.TunedNaiveBayes())],
    ids=["plain", "tuned"],
)
def test_the_command_equals_the_function(command, table, options, model):
    decision = "--loss", "yes", "no", 3, "--reject-cost", 0.5
    found = figures(command, "all.csv", "--folds", 4, "--seed", 5, "--weight", "times", *decision, *options)
    expected = tb.cross_validate(
        model,
        table.drop("times"),
        table["label"],
        4,
        5,
        sample_weight=table["times"],
        loss={"yes": {"no": 3}},
        reject_cost=0.5,
    )
    assert found == expected.to_dict() | {"unlabelled_rows": 0}
    assert found["rows"] == table["times"].sum()


def test_the_summary_lines_up_the_figures(command, examples):
    out, err = command("evaluate", examples / "watermelon.csv", "--reject-cost", 0.2)
    for words in (
        "17 rows",
        "always 否 would give 52.9%",
        "over folds",
        "Bayes risk",
        "coverage",
        "predicted →",
    ):
        assert words in out
    assert "Target: 好瓜" in err


def test_like_lends_its_plan_and_loss_but_no_counts(command, table):
    options = "--family", "times=ignore", "--loss", "yes", "no", 3
    command("fit", "all.csv", "-o", "m.tally", *options)
    assert figures(command, "all.csv", "--like", "m.tally") == figures(command, "all.csv", *options)


def test_a_saved_model_is_scored_over_several_files(command, table):
    command("fit", "all.csv", "-o", "m.tally", "--loss", "yes", "no", 3)
    table[:150].write_csv("a.csv")
    table[150:].write_parquet("b.parquet")
    found = figures(command, "a.csv", "b.parquet", "--model", "m.tally")
    expected = tb.evaluate(tb.load("m.tally"), table, table["label"])
    for name in ("rows", "accuracy", "log_loss", "auc", "mean_loss", "calibration_error"):
        assert found[name] == pytest.approx(getattr(expected, name))
    assert found["loss"] == [[0, 1], [3, 0]]


@pytest.mark.parametrize("method", [["--model", "m.tally"], ["--folds", 10]])
def test_rows_with_no_label_are_counted_and_a_mistake_keeps_its_place(command, table, method):
    command("fit", "all.csv", "-o", "m.tally")
    Path("more.csv").write_text("size,colour,times,label\n1,red,1,\n2,red,1,\n5,blue,1,no\n")
    out, err = command(
        "evaluate", "all.csv", Path("more.csv").resolve(), *method, "--json", "--report", "r.html"
    )
    assert (json.loads(out)["rows"], json.loads(out)["unlabelled_rows"]) == (401, 2)
    assert "Skipped 2 rows with no label" in err
    assert ">more.csv, row 3<" in Path("r.html").read_text("utf-8")


def test_labels_spelled_otherwise_are_named(command, table):
    command("fit", "all.csv", "-o", "m.tally")
    table.with_columns(pl.col("label") + ".").write_csv("dotted.csv")
    _, err = command("evaluate", "dotted.csv", "--model", "m.tally", fails=True)
    assert "The data has 'no.', 'yes.'. The model's classes are 'no', 'yes'" in err
    out, err = command("evaluate", "all.csv", "dotted.csv", "--model", "m.tally")
    assert "never seen the labels 'no.', 'yes.'" in err
    assert "(never seen)" in out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["all.csv", "--folds", 1], "at least 2 folds"),
        (["all.csv", "--model", "m.tally", "--alpha", 0], "--alpha is for cross-validation"),
        (["all.csv", "--model", "m.tally", "--tune"], "--tune is for cross-validation"),
        (["all.csv", "--loss", "yes", "maybe", 2], "'maybe', which is not a class"),
        (["all.csv", "--target", "size"], "looks continuous"),
        (
            ["all.csv", "--report", "all.csv"],
            "would change the input all.csv. Choose another name for --report",
        ),
        (["all.csv", "--report", "bad.csv"], "must end in .html"),
        (["all.csv", "--report", "absent/r.html"], "no folder absent"),
        (["bad.csv", "--family", "size=poisson"], "bad.csv, row 3, column 'size'"),
        (["empty.csv"], "it has no rows"),
        (["blank.csv", "--model", "m.tally"], "no row has a label"),
    ],
)
def test_mistakes_in_a_command_are_named(command, table, arguments, message):
    command("fit", "all.csv", "-o", "m.tally")
    Path("bad.csv").write_text("size,label\n1,\n2,a\n-3,b\n4,a\n")
    Path("empty.csv").write_text("size,label\n")
    Path("blank.csv").write_text("size,colour,times,label\n1,red,1,\n")
    assert message in command("evaluate", *arguments, fails=True)[1]
