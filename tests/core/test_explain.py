import json

import numpy as np
import pytest
from rich.cells import cell_len

import tallybayes as tb


@pytest.fixture
def model(melons):
    return tb.NaiveBayes().fit(melons, melons["好瓜"])


def test_terms_follow_the_columns(model, melons):
    explanation = model.explain(melons)
    assert explanation.terms == ["prior", *melons.columns[1:-1]]
    assert explanation.contributions.shape == (17, 9, 2)


def test_top_reasons(model, melons):
    explanation = model.explain(melons.head(1))
    assert explanation.top(2) == [["含糖率=0.46", "纹理=清晰"]]
    assert explanation.top(9, toward="否") == [[]]
    with pytest.raises(ValueError, match="not a class"):
        explanation.top(toward="也许")


def test_skipped_cells_are_marked(model, melons):
    text = str(model.explain([melons.row(0, named=True) | {"色泽": "紫", "密度": None}]))
    assert "skipped: missing" in text
    assert "known values: '乌黑', '浅白', '青绿'" in text


def test_chinese_lines_up(model, melons):
    lines = [line for line in str(model.explain(melons.head(1))).splitlines() if line[0] in "┌│├└"]
    assert len({cell_len(line) for line in lines}) == 1


def test_users_text_stays_text():
    hostile = "<img src=x>[bold]\x1b[2J"
    rows = [{hostile: hostile}, {hostile: "b"}]
    explanation = tb.NaiveBayes().fit(rows, [hostile, "b"]).explain(rows[:1])
    assert "\x1b" not in str(explanation)
    assert "[bold]" in str(explanation)
    assert "<img" not in explanation._repr_html_()


def test_bag_is_one_term():
    rows = [{"red": 3, "blue": 0, "x": 1.0}, {"red": 0, "blue": 4, "x": 1.0}]
    explanation = tb.NaiveBayes({"red": "multinomial", "blue": "multinomial"}).fit(rows, [0, 1]).explain(rows)
    assert explanation.terms == ["prior", "multinomial", "x"]
    assert explanation.top(1) == [["red=3"], ["blue=4"]]
    assert sum(detail.contributions for detail in explanation.details(1)) == pytest.approx(
        explanation.contributions[1, 1]
    )
    assert "(4/5)^3" in str(explanation)


def test_explanation_outlasts_learning(model, melons):
    explanation = model.explain(melons.head(1))
    before = str(explanation)
    model.partial_fit(melons, melons["好瓜"])
    assert str(explanation) == before


def test_wide_model_prints_briefly():
    random = np.random.default_rng(0)
    X, y = random.normal(size=(300, 1000)) * 100, np.arange(300) % 26
    explanation = tb.NaiveBayes(priors=[0, *[0.04] * 25]).fit(X, y).explain(X[:1])
    assert len(str(explanation).splitlines()) < 60
    assert "961 weaker terms" in str(explanation)
    json.dumps(explanation.worked().to_dict(), allow_nan=False)


def test_top_reasons_of_a_long_table_with_a_bag():
    random = np.random.default_rng(0)
    X, y = random.poisson(3.0, (40_000, 20)) + random.random((40_000, 20)), np.arange(40_000) % 4
    explanation = tb.NaiveBayes({0: "multinomial", 1: "multinomial"}).fit(X, y).explain(X)
    for row, reasons in list(enumerate(explanation.top(4)))[::3999]:
        rival, favoured = explanation.posterior[row].argsort()[-2:]
        terms = zip(explanation.terms[2:], explanation.contributions[row, 2:], strict=True)
        logs = dict(terms) | {detail.item: detail.contributions for detail in explanation.details(row)}
        margins = {name: both[favoured] - both[rival] for name, both in logs.items()}
        best = [name for name in sorted(margins, key=margins.get, reverse=True)[:4] if margins[name] > 0]
        assert [reason.partition("=")[0] for reason in reasons] == best
