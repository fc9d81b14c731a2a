import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from export import engines

import tallybayes as tb


@pytest.fixture
def melon(command, examples):
    command("fit", examples / "watermelon.csv", "-o", "melon.tally")
    return tb.load("melon.tally")


def test_sql_goes_to_standard_output(command, melon, melons):
    query, notices = command("export", "melon.tally", "--to", "sql")
    assert "--keep 编号" in notices
    engine = engines.DuckDB()
    engine.load("data", melons)
    names, rows = engine.run(query)
    assert names == ["prediction", "p_否", "p_是"]
    np.testing.assert_allclose([row[1:] for row in rows], melon.predict_proba(melons), rtol=0, atol=1e-9)


def test_sql_options(command, melon, melons):
    options = "--dialect", "sqlite", "--table", "西瓜", "--keep", "编号", "--loss", "否", "是", 500
    command("export", "melon.tally", "--to", "sql", "-o", "melon.sql", *options)
    engine = engines.SQLite()
    engine.load("西瓜", melons)
    assert engine.run(Path("melon.sql").read_text("utf-8"))[1][0][:2] == (1, "否")


def test_onnx_is_the_same_as_from_python(command, melon):
    command("export", "melon.tally", "--to", "onnx", "-o", "melon.onnx")
    assert Path("melon.onnx").read_bytes() == melon.to_onnx()


def test_mistakes(command, melon):
    before = Path("melon.tally").read_bytes()
    assert (
        "would change the input"
        in command("export", "melon.tally", "--to", "sql", "-o", "melon.tally", fails=True)[1]
    )
    assert Path("melon.tally").read_bytes() == before
    assert (
        "--table is for --to sql"
        in command("export", "melon.tally", "--to", "onnx", "--table", "t", fails=True)[1]
    )


@pytest.mark.parametrize("kind", [tb.NaiveBayes, tb.TunedNaiveBayes])
@pytest.mark.parametrize("form", ["sql", "onnx"])
def test_text_is_refused_by_name(command, kind, form):
    reviews = [f"{'很好吃' if row % 2 else '太慢了'} {row}" for row in range(60)]
    kind({"评论": "text"}).fit({"评论": reviews}, np.arange(60) % 2).save("text.tally")
    message = command("export", "text.tally", "--to", form, "-o", "out", fails=True)[1]
    assert "text in '评论'" in message
    assert "--family COLUMN=ignore" in message
    assert not Path("out").exists()


def test_scikit_learn_is_not_imported(melon):
    script = (
        "import sys; from tallybayes.cli import main\n"
        "for form in 'sql', 'onnx': assert not main(['export', 'melon.tally', '--to', form, '-o', form])\n"
        "print('sklearn' in sys.modules)"
    )
    assert (
        subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout.strip()
        == b"False"
    )
