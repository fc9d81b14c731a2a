import datetime as dt

import numpy as np
import polars as pl
import pytest

import tallybayes as tb


def moments(start, n_days, n_rows, seed=0):
    seconds = np.random.default_rng(seed).integers(0, n_days * 86_400, n_rows)
    return pl.Series("when", np.datetime64(start, "ms") + 1000 * seconds)


def fit(when, y, **options):
    return tb.NaiveBayes("date", **options).fit(when.to_frame(), y)


@pytest.mark.parametrize("n_days", [365, 1000])
@pytest.mark.parametrize(
    "rule",
    [
        lambda when: when.dt.weekday() > 5,
        lambda when: when.dt.month().is_in([1, 12]),
        lambda when: when.dt.day() > 24,
        lambda when: when.dt.hour() < 6,
        lambda when: (when.dt.weekday() > 5) | (when.dt.month() == 12),
    ],
)
def test_a_cycle_holds_in_later_years(rule, n_days):
    past, future = moments("2020-01-01", n_days, 3000), moments("2030-01-01", 365, 1000)
    assert fit(past, rule(past)).score(future.to_frame(), rule(future)) > 0.99


@pytest.mark.parametrize(("n_days", "change"), [(30, (1, 20)), (200, (5, 10)), (1000, (10, 1))])
def test_later_dates_are_taken_like_the_latest(n_days, change):
    past = moments("2020-01-01", n_days, 3000)
    model = fit(past, past > dt.datetime(2020, *change))
    assert model.score(past.to_frame(), past > dt.datetime(2020, *change)) > 0.97
    assert model.predict(moments("2030-01-01", 365, 500).to_frame()).all()
    assert not model.predict(moments("1900-01-01", 365, 500).to_frame()).any()


@pytest.mark.parametrize("n_rows", [30, 3000])
@pytest.mark.parametrize("n_classes", [2, 7])
def test_dates_that_tell_nothing_leave_the_prior(n_rows, n_classes):
    when = moments("2020-01-01", 1000, n_rows)
    y = np.random.default_rng(1).integers(0, n_classes, n_rows)
    for dates in (when, when.dt.date(), when.dt.time(), when.gather([0] * n_rows)):
        model = fit(dates, y)
        assert np.ptp(model.predict_proba(when.to_frame()), axis=0).max() == 0


def test_the_luck_of_single_days_is_not_taken_for_a_cycle():
    random, when = np.random.default_rng(0), moments("2020-01-01", 365, 50_000)
    model = fit(when, random.random(len(when)) < random.random(366)[when.dt.ordinal_day()])
    assert model.predict_proba(moments("2022-01-01", 365, 500).to_frame())[:, 1].std() < 0.02


def test_overlapping_parts_are_heard_once():
    days = pl.Series("when", [dt.date(2023, 1, 2), dt.date(2024, 7, 20)] * 10)
    model = fit(days, ["a", "b"] * 10)
    assert model.predict_proba_one({"when": "2023年1月2日"})["a"] == pytest.approx(11 / 12)


def test_day_first_strings():
    when = moments("2020-01-01", 400, 500)
    y, written = when.dt.month() < 4, when.dt.to_string("%d/%m/%Y").to_frame()
    model = tb.NaiveBayes(tb.Date(order="dmy")).fit(written, y)
    assert model.predict([["01/07/2025"], ["07/01/2025"], ["2025-01-07"]]).tolist() == [False, True, True]
    assert tb.NaiveBayes("date").fit(written, y).predict([["07/01/2025"]])[0]
    with pytest.raises(tb.TallyBayesError, match="order='dmy'"):
        tb.NaiveBayes("date").fit([["07/01/2025"], ["01/07/2025"]], [0, 1])


def test_the_working_and_the_report_name_the_parts(tmp_path):
    when = moments("2020-01-01", 100, 2000)
    table = pl.DataFrame({"idle": when.shuffle(1), "when": when})
    model = tb.NaiveBayes("date").fit(table, (when.dt.weekday() > 5) | (when.dt.hour() == 3))
    explanation = model.explain([[dt.date(2031, 1, 1), "2031-01-04 03:15"]])
    idle, line = explanation.worked(0).lines
    assert idle.skipped
    assert line.cell == "(Saturday, 03:00-03:59)"
    factor = np.prod([ratio.numerator / ratio.denominator for ratio in line.steps[1].factors])
    assert np.log(factor) == pytest.approx(explanation.contributions[0, 2, 1])
    assert "星期六" in explanation.to_markdown(lang="zh")
    model.report(tmp_path / "model.html")
    assert "Saturday" in (tmp_path / "model.html").read_text(encoding="utf-8")
