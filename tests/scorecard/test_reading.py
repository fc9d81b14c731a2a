"""What is shown of a tuned model is what scores, and what is not known is no evidence."""

import json
import re
import sqlite3

import numpy as np
import polars as pl
import pytest
from rich.cells import cell_len
from scorecard.customers import customers, tangled

import tallybayes as tb

TABLE, Y = customers(5000)
TANGLED, TRUTH = tangled(4000)
pytestmark = pytest.mark.filterwarnings("ignore::tallybayes.DataWarning")


@pytest.fixture(scope="module")
def model():
    return tb.TunedNaiveBayes(trees=False).fit(TABLE, Y)


@pytest.fixture(scope="module")
def with_trees():
    return tb.TunedNaiveBayes().fit(TANGLED, TRUTH)


def holds(cell, value):
    if found := re.fullmatch(r"\((.+), (.+)\]", cell):
        return float(found[1]) < value <= float(found[2])
    if cell[0] in "≤>":
        return (value <= float(cell[2:])) == (cell[0] == "≤")
    return cell == value


def cells_of(card, row):
    """The scorecard's rows for one case, found as a person would."""
    return [
        line
        for line in card.iter_rows(named=True)
        if line["term"] == "prior"
        or all(map(holds, line["value"].split(" & "), map(row.get, line["term"].split(" & ")), strict=True))
    ]


def test_the_scorecard_gives_the_scores(model):
    card, explanation = model.scorecard(), model.explain(TABLE[:20])
    assert "internet & senior" in explanation.terms
    for row, contributions in zip(TABLE[:20].iter_rows(named=True), explanation.contributions, strict=True):
        cells = pl.DataFrame(cells_of(card, row))
        assert cells["term"].to_list() == explanation.terms
        np.testing.assert_allclose(cells.select("log_factor_kept", "log_factor_left"), contributions)
        chances = model.predict_proba_one(row)
        assert cells["points"].sum() == pytest.approx(
            600 + 20 * np.log2(chances["left"] / chances["kept"] / 50)
        )
    assert (card.group_by("term").agg(pl.sum("n_left"))["n_left"] == (Y == "left").sum()).all()


def test_a_plain_model_has_points_and_weight_of_evidence():
    X = {"home": ["own"] * 50 + ["rent"] * 50, "age": np.arange(100.0), "height": np.sqrt(np.arange(100))}
    y = ["good"] * 40 + ["bad"] * 10 + ["good"] * 20 + ["bad"] * 30
    card = tb.NaiveBayes({"age": tb.Binned(2), "height": "gaussian"}, alpha=0).fit(X, y).scorecard()
    assert card["term"].to_list() == ["prior", "home", "home", "age", "age"]
    evidence = np.log([(40 / 60) / (10 / 40), (20 / 60) / (30 / 40)])
    np.testing.assert_allclose(card["weight_of_evidence"][1:3], evidence)
    np.testing.assert_allclose(card["information_value"][1:], evidence @ [40 / 60 - 1 / 4, 20 / 60 - 3 / 4])
    np.testing.assert_allclose(card["points"][1:3], 20 / np.log(2) * evidence)


def test_points_on_another_scale(model):
    usual, other = model.scorecard(), model.scorecard("kept", points=500, odds=1, doubling=40)
    np.testing.assert_allclose(other["points"][1:], -2 * usual["points"][1:])
    assert other["points"][0] == pytest.approx(
        500 + 40 * np.log2((Y == "kept").sum() / (Y == "left").sum()), abs=0.1
    )
    with pytest.raises(tb.TallyBayesError, match="above 0"):
        model.scorecard(odds=0)


def test_a_value_never_seen_is_no_evidence(model):
    strange = TABLE.with_columns(contract=pl.lit("weekly"))
    assert model.predict_proba(strange)[:, 1].mean() == pytest.approx((Y == "left").mean(), abs=0.025)
    explanation = model.explain(strange[:5].with_columns(senior=pl.lit("maybe")))
    unknown = [at for at, term in enumerate(explanation.terms) if "contract" in term or "senior" in term]
    np.testing.assert_allclose(explanation.contributions[:, unknown], 0, atol=1e-12)


def test_a_gap_in_a_column_that_had_none_is_no_evidence(model):
    blank = dict.fromkeys(TABLE.columns)
    assert model.predict_proba_one(blank)["left"] == pytest.approx((Y == "left").mean(), abs=0.01)
    row = blank | {"tenure": 1, "charges": 95}
    assert model.predict_proba_one(row)["left"] > 0.5
    assert set(model.explain([row]).top(5)[0]) <= {"tenure=1", "charges=95"}


def test_trees_average_over_a_gap(with_trees):
    gappy = TANGLED.with_columns(a=pl.lit(None, pl.Float64))
    assert with_trees.predict_proba(gappy)[:, 1].mean() == pytest.approx(TRUTH.mean(), abs=0.03)
    assert not any(reason.startswith("a=") for row in with_trees.explain(gappy).top(4) for reason in row)


def test_the_numbers_of_an_explanation_lead_to_its_result(with_trees):
    lines = [
        line.split("│")[1:-1] for line in str(with_trees.explain(TANGLED[:1])).splitlines() if "│" in line
    ]
    terms = [line[0].strip() for line in lines]
    factors = np.array([line[2:] for line in lines[1 : terms.index("joint") + 1]], float)
    assert terms[1:-3] == with_trees.explain(TANGLED[:1]).terms
    assert terms.count("trees") == 1
    assert factors[0].sum() == pytest.approx(1, abs=1e-3)
    np.testing.assert_allclose(factors[:-1].prod(axis=0), factors[-1], rtol=0.005)


def test_lines_stay_within_100_characters():
    table = TABLE.rename({name: f"客户的{name}" * 8 for name in TABLE.columns})
    table = table.with_columns(pl.col(pl.String).str.pad_end(90, "x"))
    labels = [f"a class with a long name {label} {at % 2}" for at, label in enumerate(Y)]
    model = tb.TunedNaiveBayes(dict.fromkeys(table.columns[::2], "categorical")).fit(table, labels)
    assert max(map(cell_len, str(model.explain(table[:2])).splitlines())) <= 100


def test_a_strong_column_carries_its_own_evidence():
    random = np.random.default_rng(0)
    sex, grade, age = random.integers(2, size=900), random.integers(3, size=900), random.normal(30, 12, 900)
    survived = random.random(900) < np.array([[0.37, 0.16, 0.14], [0.97, 0.92, 0.5]])[sex, grade]
    table = pl.DataFrame({"sex": np.array(["male", "female"])[sex], "grade": grade, "age": age})
    explanation = tb.TunedNaiveBayes(trees=True).fit(table, survived).explain(table.filter(sex == 1))
    margins = np.diff(explanation.contributions, axis=2).mean(axis=0)[1:, 0]
    assert margins[0] > max(1, 2 * np.abs(margins[1:]).sum())


def test_reasons_have_sizes_and_are_steady(model, with_trees):
    reasons = model.explain(TABLE).top(3, "left", sizes=True)
    assert [[text for text, _ in row] for row in reasons] == model.explain(TABLE).top(3, "left")
    other = tb.TunedNaiveBayes(random_state=1).fit(TABLE, Y).explain(TABLE).top(3, "left")
    assert (
        np.mean([{text for text, _ in one} == set(two) for one, two in zip(reasons, other, strict=True)])
        > 0.9
    )

    explanation = with_trees.explain(TANGLED[:50])
    for_true, for_false = (
        [sum(size for _, size in row) for row in explanation.top(9, side, True)] for side in (True, False)
    )
    margins = np.diff(explanation.contributions[:, 1:].sum(axis=1))[:, 0]
    np.testing.assert_allclose(np.subtract(for_true, for_false), margins, atol=1e-9)


def test_the_scorecard_lists_the_leaves_of_trees(with_trees):
    leaves = with_trees.scorecard().filter(term="trees")
    n_trees = leaves["value"].str.split(":").list.first().n_unique()
    assert f"{n_trees} trees" in str(with_trees.explain(TANGLED[:1]))
    assert leaves["n_True"].sum() == n_trees * TRUTH.sum()


def test_inspect_the_report_and_the_query_show_the_tables_that_score(model, command):
    card = model.scorecard().filter(term="contract")
    model.save("model")
    terms = json.loads(command("inspect", "model", "--json", "--scorecard", "card.parquet")[0])["terms"]
    assert pl.read_parquet("card.parquet").equals(model.scorecard())
    for term in terms:
        cells = model.scorecard().filter(term=term["name"])
        assert term["labels"] == cells["value"].to_list()
        np.testing.assert_allclose(
            np.log(term["numbers"]), cells.select("log_factor_kept", "log_factor_left")
        )
    query, page = model.to_sql("customers", "sqlite"), model.report().html
    for value, margin in zip(card["value"], card["log_factor_left"] - card["log_factor_kept"], strict=True):
        assert f"×{np.exp(margin):.3g}" in page
        assert re.search(rf"\n +WHEN contract_\d+ = '{value}' THEN {round(margin, 11)}", query)
    with sqlite3.connect(":memory:") as database:
        database.execute(f"CREATE TABLE customers ({', '.join(TABLE.columns)})")
        database.executemany("INSERT INTO customers VALUES (?, ?, ?, ?, ?, ?)", TABLE[:99].rows())
        found = [row[1:] for row in database.execute(query)]
    np.testing.assert_allclose(found, model.predict_proba(TABLE[:99]), atol=1e-9)


def test_the_commands(command):
    TANGLED.with_columns(y=TRUTH).write_csv("rows.csv")
    assert re.search(
        r"Added \d+ trees, .* from 0\.\d+ to 0\.\d+", command("fit", "rows.csv", "--tune", "-o", "m")[1]
    )
    options = "--trees", "no", "--max-pairs", "1", "--max-bins", "4", "--monotone", "c=up"
    assert "trees" not in command("fit", "rows.csv", "--tune", *options, "-o", "m")[1]
    given = {"trees": False, "max_pairs": 1, "max_bins": 4, "monotone": {"c": 1}}
    assert given.items() <= tb.load("m").get_params().items()
    command("predict", "m", "rows.csv", "--reasons", "2", "--sizes", "-o", "out.parquet")
    first = pl.read_parquet("out.parquet").select("reason_1", "size_1").row(0)
    assert first == pytest.approx(tb.load("m").explain(TANGLED[:1]).top(1, sizes=True)[0][0])
    assert "needs --tune" in command("fit", "rows.csv", "--trees", "no", "-o", "m", fails=True)[1]


def test_importance_is_what_a_term_moves_and_what_the_trees_gained(model, with_trees, command):
    def importances(model):
        model.save("model")
        terms = json.loads(command("inspect", "model", "--json")[0])["terms"]
        return {term["name"]: term["importance"] for term in terms}

    cells, prior = model.scorecard().filter(term="contract"), model.class_count_ / len(Y)
    factors = np.exp(cells.select("log_factor_kept", "log_factor_left").to_numpy())
    shares = (cells["n_kept"] + cells["n_left"]).to_numpy() / len(Y)
    assert importances(model)["contract"] == pytest.approx(
        shares @ (factors * np.log2(factors)) @ prior, 0.01
    )
    before, after = map(float, re.search(r"from (0\.\d+) to (0\.\d+)", with_trees.report().html).groups())
    assert importances(with_trees)["trees"] == pytest.approx((before - after) / np.log(2), abs=1e-3)
