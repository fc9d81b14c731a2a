"""Any table, written by Python's own CSV writer in any common form, reads back as itself."""

import csv
import gzip
import io
import warnings
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tallybayes.files import read_table
from tallybayes.files.formats import text

WORDS = st.text("ab 好,;|\t\"'\n=\\0", max_size=8).map(lambda inside: f"x{inside}y")
CELLS = [
    st.integers(-(2**63), 2**63 - 1),
    st.floats(allow_nan=False, allow_infinity=False),
    st.booleans(),
    st.dates().filter(lambda day: day.year > 999),
    st.integers(0, 99).map("{:03}".format),
    WORDS,
]


@st.composite
def tables(draw):
    columns = [st.none() | cells for cells in draw(st.lists(st.sampled_from(CELLS), min_size=1, max_size=4))]
    rows = draw(st.lists(st.tuples(*columns), min_size=1, max_size=12))
    return [(number, *row) for number, row in enumerate(rows)]


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(
    rows=tables(),
    separator=st.sampled_from(",;\t|"),
    line_end=st.sampled_from(["\n", "\r\n"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    compress=st.booleans(),
    block=st.sampled_from([1, 40, 2**20]),
)
def test_round_trip(tmp_path_factory, rows, separator, line_end, quoting, encoding, compress, block):
    names = [f"c{index}" for index in range(len(rows[0]))]
    written = io.StringIO(newline="")
    csv.writer(written, delimiter=separator, lineterminator=line_end, quoting=quoting).writerows(
        [names, *rows]
    )
    content = written.getvalue().encode(encoding)
    path = tmp_path_factory.getbasetemp() / "round-trip"
    path.write_bytes(gzip.compress(content) if compress else content)
    # Such a cell can look just like rows with stray quotes. The reader must then warn, unless it took
    # a tab-separated file for one with no quoting at all.
    is_doubtful = any({separator, "\n"} <= set(str(cell)) for row in rows for cell in row)
    with mock.patch.object(text, "BLOCK_BYTES", block), warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        table = read_table(path, quotes=(is_doubtful and separator == "\t") or None)
        if is_doubtful and any("--quotes" in str(warning.message) for warning in said):
            table = read_table(path, quotes=True)
    assert (table.columns, table.rows()) == (names, rows)


def test_quoted_lines_that_look_like_rows(tmp_path):
    (path := tmp_path / "rows").write_text('c0;c1\n0;\n1;"x\n0;y"\n')
    with pytest.warns(UserWarning, match="--quotes"):
        assert read_table(path).height == 3
    assert read_table(path, quotes=True).rows() == [(0, None), (1, "x\n0;y")]
