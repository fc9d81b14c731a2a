"""The worked example as Markdown, and everything in Chinese."""

import json
import math
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from markdown_it import MarkdownIt

import tallybayes as tb

RANDOM = np.random.default_rng(0)
Y = np.arange(60) % 3
TABLE = pl.DataFrame(
    {
        "far": RANDOM.normal(-1e6 + Y, 1),
        "tiny": RANDOM.normal(Y, 1) * 1e-9,
        "range": RANDOM.normal(Y, 1),
        "kind": np.array(["a", "b", "c", "d"])[Y + RANDOM.integers(0, 2, 60)],
        "flag": RANDOM.random(60) < (1 + Y) / 4,
        "events": RANDOM.poisson(1 + Y),
        "red": RANDOM.poisson(2 + Y),
        "blue": RANDOM.poisson(3, 60),
        "skewed": RANDOM.lognormal(Y, 1),
    }
)
FAMILIES = {"far": "gaussian", "tiny": "gaussian", "range": "binned", "events": "poisson"}
FAMILIES |= {"red": "multinomial", "blue": "multinomial", "skewed": "kernel"}


def value_of(latex):
    """The arithmetic, as Python does it."""
    code = re.sub(r"\\left|\\right|\\quad|\\\\\[8pt\]|[&\n]", "", latex)
    code = re.sub(r"([\d.]+)\\times 10\^\{(-?\d+)\}", r"\1e\2", code)
    for old, new in [(r"\sqrt{2\pi}", "sqrt(2*pi)"), ("}{", ")/("), (r"\frac{", "(("), (r"\exp", "*exp")]:
        code = code.replace(old, new)
    code = re.sub(r"\^\{(.*?)\}", r"**(\1)", code).replace("^", "**").replace("}", "))")
    code = re.sub(r"(\d+)!", r"factorial(\1)", re.sub(r"\\cdot|\\times", "*", code)).replace(")(", ")*(")
    return eval(code, vars(math).copy())


@pytest.mark.parametrize("alpha", [0, 0.5, 1])
def test_every_line_of_arithmetic_holds(alpha):
    model = tb.NaiveBayes(FAMILIES, alpha=alpha, loss=[[0, 1, 2], [3, 0, 1], [1, 5, 0]]).fit(TABLE, Y)
    text, checked = model.explain(TABLE).to_markdown(4), 0
    for block in re.findall(r"\\begin\{aligned\}\n(.*?)\n\\end", text, re.DOTALL):
        for equation in re.split(r" \\\\\[8pt\]\n(?!&)", block):
            sides = re.split(r"=|\\approx", equation.partition("&")[2])[1:]
            if len(sides) == 2 and "boldsymbol" not in sides[0]:
                assert value_of(sides[0]) == pytest.approx(value_of(sides[1]), rel=0.02), equation
                checked += 1
    assert checked == 3 * (1 + 7 + 1 + 1)


def test_the_textbooks_example_in_its_own_terms(melons):
    model = tb.NaiveBayes().fit(melons, melons["好瓜"])
    text = model.explain(melons, loss={"否": {"是": 500}}).to_markdown(lang="zh")
    terms = "先验概率", "拉普拉斯修正", "类条件概率", "后验概率", "条件风险", "判为 **否**"
    assert sorted(terms, key=text.index) == list(terms)
    assert r"P(\text{色泽} = \text{青绿} \mid \text{是}) &= \frac{3+1}{8+3} \approx 0.3636" in text
    assert "0.02180125" in text
    assert "rejected" in model.explain(melons, reject_cost=0).to_markdown()
    with pytest.raises(tb.TallyBayesError, match="lang must be 'en' or 'zh'"):
        model.explain(melons, lang="fr")


@pytest.mark.parametrize(
    "hostile",
    [
        "<img src=x>",
        "a|b\\|c",
        "`x` ``y``",
        "$x$}\\href{",
        "[a](b) ![c](d)",
        "*a* _b_",
        "www.a.com",
        "a\n# b",
    ],
)
def test_users_text_stays_text(hostile):
    rows = [{hostile: hostile}, {hostile: "b"}]
    text = tb.NaiveBayes("categorical").fit(rows, [hostile, "b"]).explain(rows, reject_cost=1).to_markdown()
    assert re.findall(r"\\text\{(.*?)\}", text) == ["b"] * text.count(r"\text")
    prose = re.sub(r"^\$\$\n.*?^\$\$", "", text, flags=re.DOTALL | re.MULTILINE)
    tokens = MarkdownIt().enable("table").parse(prose)
    spans = [
        child.content for token in tokens for child in token.children or [] if child.type == "code_inline"
    ]
    assert spans == [hostile.replace("\n", "\\n")] * 8


@pytest.mark.parametrize(("alpha", "joints"), [(0, ["{1}{15}", "{1}{45}"]), (1, ["{28}{459}", "{5}{153}"])])
def test_a_joint_of_fractions_is_a_fraction(alpha, joints):
    X, y = {"X1": list("111112222233333"), "X2": list("SMMSSSMMLLLMMLL")}, list("001100011111110")
    model = tb.NaiveBayes("categorical", alpha=alpha).fit(X, y)
    text = model.explain([{"X1": "2", "X2": "S"}]).to_markdown()
    assert all(rf"&= \frac{joint} \approx" in text for joint in joints)


def test_a_zero_is_known_by_its_count(melons):
    model = tb.NaiveBayes(alpha=0).fit(melons, melons["好瓜"])
    explanation = model.explain(melons[9])
    assert explanation.worked().to_dict()["joint"][1] == 0
    assert not re.search(r"e-\d\d\d|10\^\{-\d\d\d", str(explanation) + explanation.to_markdown())
    table = {"events": [0, 0, 2, 3], **{f"x{at}": [1.0, 2.5, 1.5, 9.0] for at in range(50)}}
    model = tb.NaiveBayes({"events": "poisson"}, alpha=0).fit(table, [0, 0, 1, 1])
    assert model.explain(table).worked(3).to_dict()["joint"][0] == 0


def test_inspect_shows_fractions(command, examples):
    command("fit", examples / "watermelon.csv", "-o", "m.tally", "--alpha", 0, "--family", "密度=binned")
    out, _ = command("inspect", "m.tally")
    assert "0/8 = 0 " in out
    assert "8/17 = 0.4706" in out
    assert "e-30" not in out + command("inspect", "m.tally", "--json")[0]


def test_a_kernel_density_is_shown_as_smoothed(command):
    y = np.arange(900) % 2
    table = pl.DataFrame(
        {"stamp": 1.7e9 + np.random.default_rng(0).lognormal(5 + y, 1).round(), "kind": y, "y": y}
    )
    table.write_csv("t.csv")
    command("fit", "t.csv", "-o", "m.tally", "--family", "stamp=kernel")
    model = tb.load("m.tally")
    explanation = model.explain(table[:1])
    assert "counts are not whole" in str(explanation)
    assert r"\tilde{n}_{c,r}" in explanation.to_markdown()
    assert r"n_{c,v} + \alpha" in explanation.to_markdown()
    low, high = map(float, re.findall(r"[\d.e+]{3,}", explanation.worked().lines[0].cell))
    assert low < table["stamp"][0] <= high

    cells = model.scorecard().filter(term="stamp")
    assert cells["value"].n_unique() == len(cells) > 50
    assert (cells["n_0"] % 1 == 0).all()
    ranges = re.findall(r"│ (?:in \(|[≤>]).*?│(.*?)│", command("inspect", "m.tally")[0])
    assert len(ranges) == 8
    assert sum(map(float, ranges)) == pytest.approx(1, abs=1e-3)
    page = model.report().html
    assert (page.count("<svg"), page.count("in (")) == (1, 0)


@pytest.mark.parametrize("kind", ["array", "long array", "pandas", "dict", "sparse"])
def test_an_explanation_keeps_the_values_that_it_explained(kind):
    y = np.arange(600 if kind == "long array" else 20) % 2
    cells = RANDOM.random((len(y), 1000 if kind == "long array" else 2)) + y[:, None]
    X = cells
    if kind == "pandas":
        X = pd.DataFrame(cells, columns=["a", "b"], copy=False)
    elif kind == "dict":
        X = {"a": cells[:, 0], "b": cells[:, 1]}
    elif kind == "sparse":
        X = scipy.sparse.csr_matrix(cells)
        cells = X.data
    model = tb.NaiveBayes().fit(X, y)
    expected, explanation = (model.explain(X).top(2), str(model.explain(X))), model.explain(X)
    cells += 7
    assert (explanation.top(2), str(explanation)) == expected


def english_in(text):
    ours = r"tallybayes|NaiveBayes|TunedNaiveBayes|Python|alpha|ddof|tune|tally|html|csv|json|watermelon"
    names = "|".join(tb.families.FAMILIES) + "|ignore|auto|target|scorecard|AUC|ROC|PSI|CSV|UTF|BOM|Brier"
    return re.findall(r"[A-Za-z]{3,}", re.sub(f"{ours}|{names}", "", text))


def test_chinese_leaves_no_english(command, examples, monkeypatch):
    monkeypatch.setenv("LANGUAGE", "zh_CN")
    data = examples / "watermelon.csv"
    printed = command("fit", data, "-o", "m.tally", "--loss", "否", "是", 3, "--family", "密度=kernel")[1]
    printed += "".join([*command("inspect", "m.tally"), *command("drift", "m.tally", data)])
    printed += "".join(
        [*command("explain", "m.tally", data), command("predict", "m.tally", data, "-o", "p.csv")[1]]
    )
    printed += command("evaluate", data, "--reject-cost", 0.3, "--report", "r.html")[0]
    command("explain", "m.tally", data, "-o", "w.md")
    page = re.sub(
        r"<style>.*?</style>|<[^>]*>|&#39;", " ", Path("r.html").read_text("utf-8"), flags=re.DOTALL
    )
    prose = re.sub(r"\$\$.*?\$\$|\$.*?\$", "", Path("w.md").read_text("utf-8"), flags=re.DOTALL)
    assert english_in(printed + page + prose) == []
    assert "Decision" in command("explain", "m.tally", data, "--lang", "en")[0]
    explained = [
        json.loads(command("explain", "m.tally", data, "--json", "--lang", lang)[0]) for lang in ("en", "zh")
    ]
    assert explained[0] == explained[1]


def test_a_tuned_model_and_a_later_choice_of_chinese_leave_no_english(command):
    random = np.random.default_rng(0)
    hours, sizes = random.integers(0, 24 * 30, 600), random.normal(size=600)
    table = pl.DataFrame({"时间": hours.astype("M8[h]").astype("M8[us]"), "大小": sizes})
    y = pl.Series("类", ((hours % 24 < 12) == (sizes > 0)) ^ (random.random(600) < 0.1)).cast(int)
    table.with_columns(y).write_csv("t.csv")
    printed = command("fit", "t.csv", "--tune", "--trees", "no", "-o", "m.tally", "--lang", "zh")[1]
    model = tb.load("m.tally")
    prose = re.sub(r"\$\$.*?\$\$|\$.*?\$", "", model.explain(table).to_markdown(lang="zh"), flags=re.DOTALL)
    page = tb.evaluate(model, table, y).report(lang="zh").html
    assert "属性对" in printed
    assert english_in(printed + prose) == []
    assert "row index" not in page


def test_the_command_writes_what_python_does(command, examples):
    data = examples / "watermelon.csv"
    command("fit", data, "-o", "m.tally")
    assert command("explain", "m.tally", data, "--row", 3, "-o", "w.md") == ("", "Wrote w.md\n")
    expected = tb.load("m.tally").explain(tb.read_table(data)).to_markdown(2)
    assert Path("w.md").read_text("utf-8") == expected.replace("row 2", "row 3")
    assert "must end in .md" in command("explain", "m.tally", data, "-o", "other.csv", fails=True)[1]


def test_english_does_not_open_the_catalogue(command, examples):
    command("fit", examples / "watermelon.csv", "-o", "m.tally")
    program = "import sys, tallybayes.cli as cli; sys.exit(cli.main() or 'polib' in sys.modules)"
    subprocess.run([sys.executable, "-c", program, "inspect", "m.tally"], check=True, capture_output=True)
