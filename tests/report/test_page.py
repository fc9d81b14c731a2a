import html
import re
from pathlib import Path

import matplotlib
import numpy as np
import pytest

import tallybayes as tb

RANDOM = np.random.default_rng(0)


def words_of(report):
    return html.unescape(re.sub(r"<style>.*?</style>|<[^>]*>", " ", report.html, flags=re.DOTALL))


def test_an_evaluation_shows_every_view(melons, tmp_path):
    model = tb.NaiveBayes(loss={"否": {"是": 3}})
    report = tb.cross_validate(model, melons, melons["好瓜"], reject_cost=0.3).report(tmp_path / "r.html")
    assert (tmp_path / "r.html").read_text("utf-8") == report.html
    words = words_of(report)
    views = "Priors", "Importance", "Confusion matrix", "ROC", "Reliability", "Risk and coverage", "Loss"
    for expected in (*views, "worst mistakes", "纹理=清晰", "编号 (identifier)", "是: 0.279 ± 0.094"):
        assert expected in words
    assert words.index("含糖率") < words.index("触感")
    assert "http://" not in report.html


def test_inspect_and_the_estimator_write_the_same_page(command, examples):
    command("fit", examples / "watermelon.csv", "-o", "m.tally")
    command("inspect", "m.tally", "--report", "r.html")
    page = Path("r.html").read_text("utf-8")
    assert page == tb.load("m.tally").report().html
    assert "Confusion" not in page
    assert "would change the input" in command("inspect", "m.tally", "--report", "m.tally", fails=True)[1]


def test_a_notebook_gets_the_page_in_a_frame(melons):
    report = tb.NaiveBayes().fit(melons, melons["好瓜"]).report()
    (inner,) = re.fullmatch(r'<iframe [^<>]* srcdoc="([^"<>]*)"></iframe>', report._repr_html_()).groups()
    assert html.unescape(inner) == report.html


def test_text_shows_telling_words_and_the_document_of_a_mistake():
    documents = ["很好吃 送得快"] * 10 + ["太难吃 等了半天"] * 10 + ["很好吃，才怪"]
    words = words_of(tb.cross_validate(tb.NaiveBayes(), documents, ["好评"] * 10 + ["差评"] * 11).report())
    assert "难吃" in words
    assert "很好吃，才怪" in words


def test_a_tuned_model_shows_columns_and_pairs():
    X = RANDOM.normal(size=(1500, 3))
    words = words_of(tb.TunedNaiveBayes().fit(X, X[:, 0] * X[:, 1] > 0).report())
    assert "Columns together" in words
    assert "x0 & x1" in words.replace("&amp;", "&")


@pytest.mark.parametrize(("n_classes", "width"), [(26, 16), (2, 2000), (100, 3)])
def test_large_models_give_a_light_page(n_classes, width):
    y = np.arange(800) % n_classes
    report = tb.cross_validate(tb.NaiveBayes(), RANDOM.normal(size=(800, width)), y, 2).report()
    assert len(report.html) < 500_000
    assert ("of 2,000 are shown" in report.html) == (width == 2000)
    assert ("30 commonest of 100 classes" in report.html) == (n_classes == 100)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("n_classes", [1, 2, 5, 8])
def test_awkward_columns_are_drawn_without_a_warning_or_a_nan(n_classes):
    y = np.arange(40) % n_classes
    table = {
        "constant": np.ones(40),
        "blank": [None] * 40,
        "vast": RANDOM.normal(y * 1e140, 1e135),
        "tiny": RANDOM.normal(y * 1e-100, 1e-101),
        "far": RANDOM.normal(1e12, 1e-2, 40),
        "never": np.zeros(40),
        "events": RANDOM.poisson(1 + 1000 * y),
        "flag": y > 0,
        "mean": ["mean", "deviation"] * 20,
    }
    priors = [1] if n_classes == 1 else [0, *[1 / (n_classes - 1)] * (n_classes - 1)]
    model = tb.NaiveBayes({"never": "poisson", "events": "poisson"}, alpha=0, priors=priors)
    page = tb.cross_validate(model, table, y, 3).report().html
    assert not re.search(r"\b(nan|inf)\b", page)


def test_the_users_matplotlib_settings_are_neither_used_nor_changed(melons):
    model = tb.NaiveBayes().fit(melons, melons["好瓜"])
    expected = model.report().html
    with matplotlib.rc_context({"text.usetex": True, "axes.facecolor": "black"}):
        assert model.report().html == expected
        assert matplotlib.rcParams["text.usetex"]


def test_the_classes_shown_are_the_commonest_whatever_the_priors():
    y = [f"rare{at}" for at in range(40)] + ["usual"] * 50
    assert "usual" in words_of(tb.NaiveBayes(priors="uniform").fit(RANDOM.normal(size=(90, 1)), y).report())
