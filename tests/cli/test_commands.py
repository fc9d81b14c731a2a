import io
import json
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import tallybayes as tb
from tallybayes.cli import predictions
from tallybayes.files.formats import text

PROGRAM = [sys.executable, "-m", "tallybayes"]


def table_of(printed):
    return pl.read_csv(io.StringIO(printed))


def write(name, content):
    Path(name).write_text(content, encoding="utf-8")
    return name


@pytest.fixture
def data(examples):
    return examples / "watermelon.csv"


@pytest.fixture
def model(command, data):
    command("fit", data, "-o", "melon.tally")
    return "melon.tally"


def test_fit_says_what_it_decided(command, data):
    out, err = command("fit", data, "-o", "model", "--loss", "否", "是", "500", "--alpha", "0.5")
    assert not out
    for said in (
        "好瓜 (the last column",
        "17 rows",
        "row identifier",
        "gaussian",
        "P(是) > 0.998004",
        "true 否",
    ):
        assert said in err
    loaded = tb.load("model")
    assert (type(loaded), loaded.alpha, loaded.loss) == (tb.NaiveBayes, 0.5, {"否": {"是": 500}})


def test_predict_equals_the_library(command, model, data, melons):
    result = table_of(command("predict", model, data, "--keep", "好瓜")[0])
    assert result.columns == ["编号", "好瓜", "prediction", "p_否", "p_是"]
    library = tb.NaiveBayes().fit(melons, melons["好瓜"])
    np.testing.assert_allclose(result["p_否", "p_是"].to_numpy(), library.predict_proba(melons))
    assert result["prediction"].to_list() == library.predict(melons).tolist()


def test_predict_options(command, model, data):
    assert table_of(command("predict", model, data, "--labels-only")[0]).columns == ["编号", "好瓜"]
    assert table_of(command("predict", model, data, "--loss", "否", "是", "500")[0])["prediction"][0] == "否"
    out, err = command("predict", model, data, "--reject-cost", "0.1")
    assert f"Rejected {table_of(out)['prediction'].null_count()} of 17" in err
    calls = table_of(command("predict", model, data, "--rank", "否", "--top", "4", "--reasons", "2")[0])
    assert calls.height == 4
    assert calls["p_否"].is_sorted(descending=True)
    assert calls["reason_2"].str.contains("=").all()


@pytest.mark.parametrize("options", [[], ["--reasons", "2"], ["--rank", "否", "--top", "5"]])
def test_scoring_a_few_rows_at_a_time_changes_nothing(command, model, data, monkeypatch, options):
    at_once = command("predict", model, data, *options)
    monkeypatch.setattr(predictions, "_NUMBERS_AT_ONCE", 6)
    assert command("predict", model, data, *options) == at_once


def test_printed_rows_are_never_printed_again(command, monkeypatch):
    command("fit", write("train.csv", "x,y\n1,a\n2,a\n1100,b\n1300,b\n"), "-o", "model")
    monkeypatch.setattr(text, "BLOCK_BYTES", 256)
    write("new.csv", "x;y\n" + "1.234;b\n" * 40 + "1,5;a\n" * 400)
    out, err = command("predict", "model", "new.csv", fails=True)
    assert (out.count("prediction"), "--decimal" in err) == (1, True)


@pytest.mark.parametrize("ending", ["csv", "parquet", "jsonl", "xlsx"])
def test_output_formats(command, model, data, ending):
    command("predict", model, data, "-o", f"out.{ending}")
    written, printed = tb.read_table(f"out.{ending}"), table_of(command("predict", model, data)[0])
    assert written["编号", "prediction"].equals(printed["编号", "prediction"])
    np.testing.assert_allclose(written["p_是"], printed["p_是"])


def test_one_case_from_values(command, model):
    out, err = command("predict", model, "--value", "色泽=紫")
    assert table_of(out)["p_是"][0] == pytest.approx(9 / 19)
    assert "never seen" in err


def test_explain(command, model, data):
    assert "4/11" in command("explain", model, data)[0]
    example = json.loads(command("explain", model, data, "--row", "1", "--json")[0])
    assert (example["decision"], example["joint"][1]) == ("是", pytest.approx(0.02180125))


def test_inspect(command, model):
    assert "deviation" in command("inspect", model)[0]
    facts = json.loads(command("inspect", model, "--json")[0])
    assert (facts["rows"], facts["target"], facts["classes"]) == (17, "好瓜", ["否", "是"])
    assert (facts["families"]["编号"], "好瓜" in facts["families"]) == ("ignore", False)
    assert [term["name"] for term in facts["terms"]][-1] == "触感"


def test_shards_update_and_forget(command, model, data, melons):
    melons[:9].write_csv("first.csv")
    melons[9:].write_parquet("second.parquet")
    whole = tb.load(model).predict_proba(melons)
    command("fit", "first.csv", "-o", "a")
    command("fit", "second.parquet", "--like", "a", "-o", "b")
    command("merge", "a", "b", "-o", "merged")
    assert "still predicted otherwise" in command("update", "a", "second.parquet", "-o", "updated")[1]
    command("update", model, data, "--times", "3")
    assert tb.load(model).class_count_.sum() == 68
    command("update", model, data, "--times", "3", "--forget")
    for name in ("merged", "updated", model):
        np.testing.assert_allclose(tb.load(name).predict_proba(melons), whole)


def test_weights_and_rows_without_a_label(command):
    write("data.csv", "x,label,n\n1,a,2\n3,a,1\n9,,1\n5,b,3\n")
    assert "Skipped 1 row with no label" in command("fit", "data.csv", "--weight", "n", "-o", "model")[1]
    command("update", "model", "data.csv")
    assert (tb.load("model").class_count_.tolist(), tb.load("model").families_) == (
        [6, 6],
        {"x": "categorical"},
    )


def test_coded_categories_from_any_format(command):
    write("data.csv", "code,version,y\n1,1.1,a\n1.0,1.1,a\n2,1.10,b\n2,v2,b\n")
    command(
        "fit", "data.csv", "--family", "code=categorical", "--family", "version=categorical", "-o", "model"
    )
    pl.DataFrame({"code": ["1"], "version": ["1.1"]}).write_parquet("one.parquet")
    for name in (
        "one.parquet",
        write("one.csv", "code,version\n1.0,1.1\n"),
        write("bare.csv", "Version,CODE\n1.1,1\n"),
    ):
        assert table_of(command("predict", "model", name)[0])["p_a"][0] == pytest.approx(9 / 10)
    assert table_of(command("predict", "model", write("odd.csv", "code,version\nn/k,1.10\n"))[0])["p_a"][
        0
    ] == pytest.approx(1 / 3)


@pytest.mark.parametrize(("first", "second"), [("True", "False"), ("1", "0"), ("NA", "None"), ("-", "+")])
def test_labels_keep_their_spelling(command, first, second):
    write("data.csv", f"x,y\n1,{first}\n2,{first}\n8,{second}\n9,{second}\n")
    command("fit", "data.csv", "-o", "model", "--loss", first, second, "2")
    command("update", "model", "--value", "x=1.5", "--value", f"y={first}")
    assert command("predict", "model", "data.csv", "--labels-only")[0].split() == [
        "y",
        first,
        first,
        second,
        second,
    ]


def test_late_change_of_type_starts_again(command):
    rows = [f"{row % 5},{'ab'[row % 2]},{'padding' * 30}" for row in range(100_000)]
    write("data.csv", "\n".join(["code,y,pad", *rows, "007,a,x"]))
    command("fit", "data.csv", "--target", "y", "-o", "model")
    assert (tb.load("model").families_["code"], tb.load("model").class_count_.sum()) == (
        "categorical",
        100_001,
    )


def test_model_fitted_on_an_array(command):
    tb.GaussianNB().fit([[0, 1], [2, 2], [4, 1], [6, 2]], [0, 0, 1, 1]).save("model")
    command("update", "model", write("more.csv", "1,1.5,0\n5,1.5,1\n"))
    assert type(tb.load("model")) is tb.GaussianNB
    assert table_of(command("predict", "model", write("new.csv", "0,1\n6,1\n"))[0])[
        "prediction"
    ].to_list() == [0, 1]


def test_spam_filter(command):
    write(
        "sms.csv", "label,message\nspam,win a free prize now\nham,see you at lunch\nham,lunch is free today\n"
    )
    command("fit", "sms.csv", "--target", "label", "-o", "model")
    write("inbox.txt", 'win, "now\n\nfree lunch\n')

    def verdicts():
        return table_of(command("predict", "model", "inbox.txt", "--lines")[0])["prediction"].to_list()

    assert verdicts() == ["spam", "ham", "ham"]
    assert "lunch" in command("inspect", "model")[0]
    correction = "--value", "message=free lunch", "--value", "label=spam", "--times", "2"
    assert "0 of them still" in command("update", "model", *correction)[1]
    assert verdicts()[2] == "spam"
    command("update", "model", *correction, "--forget")
    assert verdicts() == ["spam", "ham", "ham"]


HEADER = "色泽,根蒂,敲声,纹理,脐部,触感,密度,含糖率,好瓜\n"
ROW = "青绿,蜷缩,浊响,清晰,凹陷,硬滑,{},0.4,{}\n"


@pytest.mark.parametrize(
    ("content", "arguments", "message"),
    [
        ("色泽,好瓜\n青绿,是\n", ["update", "melon.tally", "bad.csv"], "lacks the columns '根蒂'"),
        (
            HEADER + ROW.format("heavy", "是"),
            ["update", "melon.tally", "bad.csv"],
            "row 1, column '密度': 'heavy'",
        ),
        (
            HEADER + ROW.format(1, "") + ROW.format("inf", "是"),
            ["update", "melon.tally", "bad.csv"],
            "row 2, column '密度'",
        ),
        (
            HEADER + ROW.format("inf", "是"),
            ["predict", "melon.tally", "bad.csv", "-o", "out.csv"],
            "row 1, column '密度'",
        ),
        (HEADER + ROW.format(1, "新"), ["update", "melon.tally", "bad.csv", "--forget"], "Cannot forget"),
        (HEADER, ["fit", "bad.csv", "-o", "melon.tally"], "no rows"),
        ("x,y\n1,0.5\n2,0.7\n", ["fit", "bad.csv", "-o", "melon.tally"], "looks continuous"),
        (
            "x,y\n1,a\n",
            ["fit", "bad.csv", "-o", "melon.tally", "--loss", "a", "c", "2"],
            "'c', which is not a class",
        ),
        ("x,y\n1,a\n", ["fit", "bad.csv", "-o", "melon.tally", "--target", "z"], "no column 'z'"),
        ("x,y\n1,a\n", ["fit", "bad.csv", "-o", "melon.tally", "--family", "z=text"], "--family names 'z'"),
        ("x,y\n1,a\n", ["fit", "bad.csv", "-o", "bad.csv"], "would change the input"),
        ("x,y\n1,a\n", ["fit", "bad.csv", "-o", "absent/model"], "model: No such file"),
        ("x,y\n1,a\n", ["predict", "bad.csv", "melon.tally"], "not a tallybayes model"),
        (
            HEADER + ROW.format(1, "是"),
            ["predict", "melon.tally", "bad.csv", "-o", "melon.tally"],
            "would change",
        ),
        (HEADER + ROW.format(1, "是"), ["explain", "melon.tally", "bad.csv", "--row", "2"], "has 1 row"),
        ("", ["predict", "melon.tally"], "Give either"),
    ],
)
def test_mistakes_get_one_message_and_change_nothing(command, model, content, arguments, message):
    write("bad.csv", content)
    before = Path(model).read_bytes()
    out, err = command(*arguments, fails=True)
    assert message in err
    assert (out, err.count("\n")) == ("", 1)
    assert Path(model).read_bytes() == before
    assert {path.name for path in Path().iterdir()} == {"bad.csv", model}


def test_updates_at_once_lose_nothing(model, data):
    updates = [
        subprocess.Popen([*PROGRAM, "update", model, data], stderr=subprocess.DEVNULL) for _ in range(4)
    ]
    assert [update.wait() for update in updates] == [0] * 4
    assert tb.load(model).class_count_.sum() == 5 * 17
    assert list(Path().iterdir()) == [Path(model)]


@pytest.mark.parametrize("arguments", [["inspect"], ["merge", "-o", "merged"], ["export", "--to", "sql"]])
def test_commands_that_read_no_data_do_not_load_polars(model, arguments):
    code = "import sys, tallybayes.cli as cli; sys.exit(cli.main() or 'polars' in sys.modules)"
    subprocess.run([sys.executable, "-c", code, *arguments, model], capture_output=True, check=True)


def test_standard_input_and_a_closed_pipe(model, data):
    process = subprocess.Popen([*PROGRAM, "predict", model, "-"], stdin=-1, stdout=-1, stderr=-1)
    process.stdout.close()
    process.stdin.write(data.read_bytes())
    process.stdin.close()
    assert (process.stderr.read(), process.wait()) == (b"", 141)


@pytest.mark.skipif(sys.platform != "linux", reason="needs a device that is always full")
def test_full_disk(model, data):
    with Path("/dev/full").open("wb") as full:
        result = subprocess.run([*PROGRAM, "predict", model, data], stdout=full, stderr=-1, text=True)
    assert (result.returncode, result.stderr) == (
        1,
        "tallybayes: error: Cannot write: No space left on device.\n",
    )


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_interrupt(model):
    process = subprocess.Popen([*PROGRAM, "fit", "-", "-o", "new"], stdin=-1, stderr=-1)
    # More than a pipe holds, so the command is reading by the time this returns.
    process.stdin.write(b"1,a\n" * 500_000)
    process.send_signal(signal.SIGINT)
    assert (process.communicate()[1], process.returncode, Path("new").exists()) == (b"", 130, False)


def test_tuning_that_keeps_no_column(command):
    write("flat.csv", "x,y\n" + "1,a\n1,b\n2,a\n2,b\n" * 5)
    assert "every column is left out" in command("fit", "flat.csv", "--tune", "-o", "model")[1]
    assert table_of(command("predict", "model", "flat.csv")[0])["p_a"].to_list() == pytest.approx([0.5] * 20)


def test_identifier_with_a_letter(command):
    keys = [f"11010519900101{row:04}" for row in range(79)] + ["11010519900101007X"]
    write("people.csv", "身份证号,size,label\n" + "".join(f"{key},{len(key)},{key[-2]}\n" for key in keys))
    assert "row identifier" in command("fit", "people.csv", "-o", "model")[1]
    assert [line.split(",")[0] for line in command("predict", "model", "people.csv")[0].split()[1:]] == keys


def test_update_says_when_the_weights_are_absent(command):
    command("fit", write("w.csv", "x,n,y\na,3,p\nb,2,q\n"), "--weight", "n", "-o", "model")
    assert "each row counts once" in command("update", "model", write("more.csv", "x,y\na,p\n"))[1]


def test_model_is_not_written_to_a_file_named_dash(command, data):
    with pytest.raises(SystemExit):
        command("fit", data, "-o", "-")
    assert not Path("-").exists()
