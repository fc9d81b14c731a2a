"""What the commands make of files as people save them."""

import datetime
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


@pytest.fixture
def comma_model(command, save):
    command("fit", save("x;n;y\n1,2;1;low\n1,3;2;low\n1200,5;1;high\n1300,5;2;high\n"), "-o", "model")
    return "model"


def test_a_model_remembers_decimal_commas(command, comma_model, save):
    for case in ([save('x,n\n"1,250",1\n')], [save("x,n\n1.250,1\n", "b.csv")], ["--value", "x=1,250"]):
        assert table_of(command("predict", comma_model, *case)[0])["prediction"][0] == "low"
    assert table_of(command("predict", comma_model, save('x,n\n"1,250.5",1\n'))[0])["prediction"][0] == "high"


@pytest.mark.parametrize("content", ['x,n\n"1,250",1.5\n', "x;n\n1.250;1\n"])
def test_marks_that_contradict_the_models_are_refused(command, comma_model, save, content):
    assert "--decimal" in command("predict", comma_model, save(content), fails=True)[1]


@pytest.mark.parametrize(
    ("form", "options"), [("%d/%m/%Y", []), ("%d/%m/%Y", ["--tune"]), ("%m.%d.%Y", ["--family", "when=date"])]
)
def test_a_model_remembers_the_order_of_day_and_month(command, save, form, options):
    days = [datetime.date(2024, 1, 1) + datetime.timedelta(n) for n in range(182)]
    rows = "".join(f"{day:{form}},{'late' if day.month > 3 else 'early'}\n" for day in days)
    command("fit", save(f"when,y\n{rows}"), "-o", "model", *options)

    def results(when):
        data, case = save(f"when,y\n{when},late\n", "new.csv"), ["--value", f"when={when}"]
        command("update", "model", data, "-o", "a")
        command("update", "model", *case, "--value", "y=late", "-o", "b")
        lines = [
            *([name, "model", *rows, "--json"] for name in ("predict", "explain") for rows in ([data], case)),
            ["evaluate", data, "--model", "model", "--json"],
            ["drift", "model", data, "--json"],
            *(["inspect", updated, "--json"] for updated in "ab"),
        ]
        return [command(*line)[0] for line in lines]

    found = results(f"{datetime.date(2024, 5, 3):{form}}")
    assert '"prediction":"late"' in found[0]
    assert found == results("2024-05-03")


def test_dates_in_an_unknown_order_are_never_learned(command, save, small_blocks):
    rows = "when,x,y\n" + "".join(f"01/{month:02}/2024,{month},{month > 6}\n" for month in range(1, 13)) * 3
    assert "--date-order" in command("fit", data := save(rows), "-o", "model")[1]
    assert tb.load("model").families_["when"] == "ignore"
    assert "--date-order" in command("fit", data, "--family", "when=date", "-o", "model", fails=True)[1]
    assert tb.read_table(save(rows + "25/03/2024,3,False\n"))["when"][1] == datetime.date(2024, 2, 1)


@pytest.mark.parametrize("estimator", [tb.NaiveBayes, tb.TunedNaiveBayes])
def test_a_question_mark_that_python_learned_is_a_category(command, estimator):
    rows = pl.DataFrame({"size": [1.5, None, 2.5, 1.5] * 15, "work": ["?", " Private", "State"] * 20})
    model = estimator().fit(rows, ["a", "b", "c"] * 20)
    model.save("model")
    rows.write_csv("rows.csv", null_value="?")
    found = table_of(command("predict", "model", "rows.csv")[0]).drop("prediction")
    assert found.to_numpy() == pytest.approx(model.predict_proba(rows))


def test_escaped_formulas_are_read_back_as_they_were(command, save):
    rows = "".join(f"-a{row},{'pq'[row % 2]},{['-ve', '+ve'][row % 2]}\n" for row in range(20))
    command("fit", save(f"id,x,=y\n{rows}"), "-o", "model")
    command("predict", "model", "data.csv", "--labels-only", "--keep", "x", "-o", "x.csv")
    assert pl.read_csv("x.csv").row(0) == ("'-a0", "p", "'-ve")
    assert tb.read_table("x.csv").equals(tb.read_table("data.csv"))
    assert "New to the model" not in command("update", "model", "x.csv")[1]
