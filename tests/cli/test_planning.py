"""What `fit` takes each column of a file for, and the options that say otherwise."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest

import tallybayes as tb
from tallybayes.files.formats import text

RANDOM = np.random.default_rng(0)


@pytest.fixture
def many_batches(monkeypatch):
    monkeypatch.setattr(text, "BLOCK_BYTES", 2**14)


def fitted(command, table, *options):
    table = pl.DataFrame(table)
    table.write_csv("data.csv")
    command("fit", "data.csv", "-o", "model", *options)
    return tb.load("model")


def sentences(n_rows, label=0):
    words = np.array(["the", "parcel", "was", "late", "fine", "again", "we", "called", "they", "came"])
    return [f"{' '.join(chosen)} {['good', 'bad'][label]}" for chosen in RANDOM.choice(words, (n_rows, 8))]


@pytest.mark.usefixtures("many_batches")
def test_a_sorted_file_gives_the_model_of_a_shuffled_one(command):
    table = pl.DataFrame(
        {
            "notes": ["no remarks"] * 3000 + sentences(300) + sentences(300, 1),
            "late": [None] * 3000 + RANDOM.lognormal(size=600).tolist(),
            "label": ["a"] * 3000 + ["b"] * 300 + ["c"] * 300,
        }
    )
    in_order, shuffled = (
        fitted(command, table),
        fitted(command, table.sample(fraction=1, shuffle=True, seed=0)),
    )
    assert in_order.families_ == shuffled.families_ == {"notes": "text", "late": "kernel"}
    assert in_order.predict_proba(table) == pytest.approx(shuffled.predict_proba(table))
    assert in_order.score(table, table["label"]) > 0.98


@pytest.mark.usefixtures("many_batches")
@pytest.mark.parametrize("spell", ["P{:05}".format, int])
def test_codes_that_recur_only_in_later_snapshots_are_kept(command, spell):
    labels = RANDOM.integers(0, 2, 3000)
    table = pl.DataFrame({"product": list(map(spell, range(3000))) * 5, "label": np.tile(labels, 5)})
    model = fitted(command, table)
    assert (model.families_, model.score(table, table["label"])) == ({"product": "categorical"}, 1)


def test_a_row_number_in_a_file_with_no_header_is_left_out(command):
    Path("glass.data").write_text(
        "".join(f"{row + 1},{RANDOM.random():.3f},{row // 50}\n" for row in range(200))
    )
    assert "never repeat" in command("fit", "glass.data", "-o", "model")[1]
    assert tb.load("model").families_["column_1"] == "ignore"


@pytest.mark.usefixtures("many_batches")
@pytest.mark.parametrize("name", ["label", "verdict"])
@pytest.mark.parametrize("first", [["no remarks"] * 2000, sentences(2)])
def test_labels_before_the_text_are_found(command, name, first):
    texts = first + sentences(300, 1)
    model = fitted(command, {name: ["ham"] * len(first) + ["spam"] * 300, "text": texts})
    assert (model.classes_.tolist(), model.families_) == (["ham", "spam"], {"text": "text"})
    assert f"Target: {name} (it looks like labels" in command("evaluate", "data.csv", "--folds", 2)[1]


@pytest.mark.parametrize(
    ("columns", "target"),
    [
        ({"label": ["a", "b"] * 50, "notes": ["see above"] + [None] * 99}, "label"),
        ({"label": ["a", "b"] * 50, "age": list(range(20, 70)) * 2}, "label"),
        ({"category": ["a", "b"] * 50, "diagnosis": sentences(2) * 50}, "diagnosis"),
        ({"label": ["a", "b"] * 50, "sold": [0, 0, 1, 1] * 25}, "sold"),
    ],
)
def test_a_column_named_label_wins_only_over_an_unlikely_last(command, columns, target):
    pl.DataFrame({"size": RANDOM.normal(size=100), **columns}).write_csv("data.csv")
    assert f"Target: {target} " in command("fit", "data.csv", "-o", "model")[1]


def test_stray_notes_after_the_labels_are_passed_over(command):
    rows = [f"{row % 7},{'ab'[row % 2]},{'check this one' * (row == 5)}" for row in range(60)]
    Path("data.csv").write_text("size,kind,\n" + "\n".join(rows))
    assert "Target: kind" in command("fit", "data.csv", "-o", "model")[1]


@pytest.mark.parametrize(
    ("last", "why"),
    [(RANDOM.normal(size=40), "continuous"), ([f"k{row}" for row in range(40)], "of its own")],
)
def test_without_a_clear_target_the_command_asks(command, last, why):
    pl.DataFrame({"sex": ["f", "m"] * 20, "town": list("abcd") * 10, "last": last}).write_csv("data.csv")
    message = command("fit", "data.csv", "-o", "model", fails=True)[1]
    assert why in message
    assert "--target; they could be 'sex', 'town'" in message


TABLE = {
    "age": RANDOM.lognormal(3, 0.5, 60),
    "town": ["a", "b", None] * 20,
    "note": sentences(60),
    "label": ["no", "no", "yes"] * 20,
}


@pytest.mark.parametrize(
    ("options", "parameters"),
    [
        ("--priors uniform", {"priors": "uniform"}),
        ("--priors no 0.1 --priors yes 0.9", {"priors": [0.1, 0.9]}),
        ("--priors yes 0.9", {"priors": [0.1, 0.9]}),
        ("--numbers kernel", {"numbers": "kernel"}),
        ("--bins 3", {"numbers": tb.Binned(3)}),
        ("--family age=binned --bins 3", {"families": {"age": tb.Binned(3)}}),
        ("--family age=binned:bins=3", {"families": {"age": tb.Binned(3)}}),
        ("--missing-category", {"families": {"town": tb.Categorical("category")}}),
        ("--family town=categorical:missing=category", {"families": {"town": tb.Categorical("category")}}),
        ("--ngrams 1-3 --stop-word the", {"families": {"note": tb.Text((1, 3), stop_words=["the"])}}),
        ("--family note=text:ngrams=1-1:binary=false", {"families": {"note": tb.Text((1, 1), False)}}),
    ],
)
def test_options_of_the_model_have_a_command_line_form(command, options, parameters):
    table = pl.DataFrame(TABLE)
    X, y = table.drop("label"), table["label"]
    expected = tb.NaiveBayes(**parameters).fit(X, y).predict_proba(X)
    model = fitted(command, table, *options.split())
    assert model.predict_proba(X) == pytest.approx(expected)
    assert model.fit(X, y).predict_proba(X) == pytest.approx(expected)
    command("evaluate", *options.split(), "data.csv", "--folds", 2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--priors no 0.5 --priors yes 0.9", "should be 1"),
        ("--priors maybe 0.5", "not a class"),
        ("--priors no half", "CLASS SHARE"),
        ("--numbers bell", "no family 'bell' for numbers"),
        ("--family age=binned:size=3", "has the options bins"),
        ("--family age=binned:bins=many", "bins must be"),
        ("--family note=text:min_count=x", "wrong type"),
        ("--tune --numbers kernel", "its own bins"),
    ],
)
def test_a_bad_option_is_named(command, options, message):
    pl.DataFrame(TABLE).write_csv("data.csv")
    assert message in command("fit", "data.csv", "-o", "model", *options.split(), fails=True)[1]
