import datetime as dt
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import tallybayes as tb
from tallybayes.kernels import dates, jit
from tallybayes.tables.convert import as_batch
from tallybayes.tables.dates import date_order, seconds_in, seconds_of
from tallybayes.tables.grid import DateCuts, Grid

MOMENT = dt.datetime(2024, 3, 5, 14, 30)
AFTERNOON = MOMENT.replace(tzinfo=dt.UTC).timestamp()
MIDNIGHT = AFTERNOON - 14.5 * 3600
WRITTEN = {
    MIDNIGHT: [
        *(
            "2024-03-05",
            " 2024/3/5 ",
            "2024.03.05",
            "2024年3月5日",
            "2024 年 03 月 05 号",
            "20240305",
            "05.03.2024",
        ),
        *(
            "5 March 2024",
            "05-Mar-24",
            "05MAR2024",
            "Mar 5, 2024",
            "Tuesday, March 5th 2024",
            "2024-03-05 12:00 AM",
        ),
    ],
    AFTERNOON: [
        *(
            "2024-03-05 14:30",
            "2024-03-05T14:30:00.999999999Z",
            "2024-03-05 22:30:00+08:00",
            "2024/3/5 2:30 PM",
        ),
        *(
            "2024-03-05T09:00:00-0530",
            "2024-03-05 15:30:00+01",
            "2024年3月5日 下午2:30",
            "2024年3月5日14时30分",
        ),
        *("Tue, 05 Mar 2024 14:30:00 GMT", "2024-03-05 14:30:00 UTC"),
    ],
    AFTERNOON - MIDNIGHT: ["14:30", "2:30:00 pm"],
    MIDNIGHT - 4 * 86400: ["2024-03", "2024年3月"],
    np.nan: ["", " ", "NaT", "N/A", None],
}


def read(column, order="ymd"):
    return seconds_in(as_batch({"when": column}), 0, 0, len(column), order)


@pytest.mark.parametrize("holder", [list, pl.Series, pa.array])
def test_written_dates_are_read_alike_one_by_one_and_in_bulk(holder):
    jit.KERNELS[dates.split_numbers].gets_code(np.inf)
    cells, expected = zip(*((cell, at) for at, cells in WRITTEN.items() for cell in cells), strict=True)
    np.testing.assert_array_equal([seconds_of(cell) for cell in cells], expected)
    np.testing.assert_array_equal(read(holder(list(cells * 2))), expected * 2)


def test_every_library_gives_the_same_moment():
    zoned = MOMENT.replace(tzinfo=dt.UTC).astimezone(ZoneInfo("Asia/Shanghai"))
    columns = [np.array([MOMENT, None], f"M8[{unit}]") for unit in ("m", "ms", "ns")]
    for cells in ([MOMENT, None], [zoned, None]):
        columns += [
            cells,
            pd.Series(cells),
            pd.Series(cells, dtype="category"),
            pl.Series(cells),
            pa.array(cells),
        ]
    for column in [*columns, [np.datetime64(MOMENT, "ns"), pd.NaT]]:
        np.testing.assert_array_equal(read(column), [AFTERNOON, np.nan])
    for holder in (list, pd.Series, pl.Series, pa.array):
        np.testing.assert_array_equal(read(holder([MOMENT.date(), None])), [MIDNIGHT, np.nan])
        np.testing.assert_array_equal(read(holder([MOMENT.time(), None])), [AFTERNOON - MIDNIGHT, np.nan])


def test_the_calendar_agrees_with_python():
    days = [dt.date.fromordinal(day) for day in (*range(1, 3_652_059, 997), *range(730_000, 731_500))]
    seconds = read(days).astype(np.int64)
    parts = [dates.part_of(seconds + 86_399, part) for part in (dates.MONTH, dates.DAY, dates.WEEKDAY)]
    assert np.transpose(parts).tolist() == [[day.month, day.day, day.isoweekday()] for day in days]
    assert (read([day.isoformat() for day in days]) == seconds).all()


@pytest.mark.parametrize(
    ("strings", "order"),
    [
        (["2024-03-05", "2024/3/6", ""], "ymd"),
        (["03/05/2024", "25/03/2024"], "dmy"),
        (["3/5/24 9:00", "3/25/24 10:00"], "mdy"),
        (["03/05/2024", "04/05/2024"], None),
        (["25/03/2024", "03/25/2024"], None),
        (["2024-03-05", "soon"], None),
        *(
            ([text], None)
            for text in ("2023-02-29", "2024-13-01", "20240305", "1.2.3", "45:30", "11-100", "")
        ),
    ],
)
def test_which_strings_are_dates(strings, order):
    assert date_order(strings) == order


@pytest.mark.parametrize(
    ("cell", "problem"), [("2023-02-29", "not a date"), ("03/05/2024", "day or its month")]
)
def test_a_cell_that_is_no_date_is_named(cell, problem):
    with pytest.raises(tb.TallyBayesError, match=f"'when'.*40.*{problem}"):
        read(["2024-03-05"] * 40 + [cell])


def test_several_binnings_read_one_column():
    binnings = [
        DateCuts(dates.WEEKDAY, np.array([5.5])),
        np.array([0.0]),
        DateCuts(dates.HOUR, np.array([11.5])),
    ]
    grid, table = Grid(binnings, columns=[1, 0, 1]), {"x": [1, -1], "when": [MOMENT, None]}
    codes = grid.reader(as_batch(table))(0, 2)
    assert (codes - grid.starts[:-1]).tolist() == [[1, 2, 2], [0, 1, 0]]
    assert (grid.read_row([1, MOMENT]) == codes[:1]).all()
