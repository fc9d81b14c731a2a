"""`predict` answers each line of a pipe before the next is written, and as it would in a file."""

import io
import json
import os
import subprocess
import sys
from types import SimpleNamespace

import polars as pl
import pytest
from polars.testing import assert_frame_equal

TRAINING = """id,size,colour,code,ripe,day,y
1,1.5,café,1,true,2024-01-05,a
2,2.5,café,1,true,2024-01-06,a
3,7.5,red,2,false,2024-03-04,=b
4,9.5,red,2,false,2024-03-05,=b
"""
PLAIN = {"id": 7, "size": 2.0, "colour": "red", "code": 1, "ripe": True, "day": "2024-01-05"}
ODD = {
    "id": ["a,b", "=1", None],
    "size": [3, "8.5", "NA", None, float("nan")],
    "colour": [" cafe\u0301 ", "?", "", "blue", 5, ["red"]],
    "code": [2.0, "2", "x", 9],
    "ripe": ["no", 0, None],
    "day": ["2024/3/4", None],
}
RECORDS = [PLAIN, *({**PLAIN, key: value} for key, values in ODD.items() for value in values), {"size": 1}]


@pytest.fixture
def model(command, save):
    command("fit", save(TRAINING), "--family", "code=categorical", "-o", "model")
    return "model"


@pytest.fixture
def pipe(monkeypatch):
    """Make standard input a pipe that gives these pieces, one to each read."""
    ends = os.pipe()

    def pipe(*pieces):
        left = iter(pieces)
        stream = SimpleNamespace(
            fileno=lambda: ends[0], read1=lambda _: next(left, b""), readline=lambda _: next(left, b"")
        )
        monkeypatch.setattr(sys, "stdin", SimpleNamespace(buffer=stream, fileno=stream.fileno))

    yield pipe
    for end in ends:
        os.close(end)


@pytest.mark.parametrize("is_json", [False, True])
def test_each_line_is_answered_while_the_pipe_is_open(command, save, is_json):
    command("fit", save("text,y\nwin a free prize now,spam\nsee you at lunch today,ham\n"), "-o", "model")
    arguments = [
        sys.executable,
        "-m",
        "tallybayes",
        "predict",
        "model",
        "-",
        "--json",
        *["--lines"] * (not is_json),
    ]
    with subprocess.Popen(arguments, stdin=-1, stdout=-1, encoding="utf-8", bufsize=1) as process:
        for text, expected in [("free prize", "spam"), ("午饭 lunch", "ham"), ("", "ham")]:
            print(json.dumps({"text": text}) if is_json else text, file=process.stdin)
            assert json.loads(process.stdout.readline())["prediction"] == expected
    assert process.returncode == 0


@pytest.mark.parametrize("options", [[], ["--reasons", "2"], ["--classes", "1", "--reject-cost", "0.01"]])
def test_lines_one_at_a_time_give_what_a_file_does(command, model, save, pipe, options):
    lines = [json.dumps(record).encode() + b"\n" for record in RECORDS]
    expected = command("predict", model, save(b"".join(lines), "rows.jsonl"), *options)[0]
    pipe(*lines)
    printed = command("predict", model, "-", *options)[0]
    assert_frame_equal(pl.read_csv(io.StringIO(printed)), pl.read_csv(io.StringIO(expected)), rel_tol=1e-12)


def test_a_line_may_arrive_in_pieces(command, model, pipe):
    pipe(b'\xef\xbb\xbf{"colour"', b': "red"}\r\n{"colour": "caf\xc3', b'\xa9"}')
    out, err = command("predict", model, "-", "--labels-only")
    assert out.split() == ["y", "'=b", "a"]
    assert "no line gave a value for 'size'" in err


@pytest.mark.parametrize(
    ("lines", "answers", "message"),
    [
        ([b'{"height": 1}\n'], 0, "lacks the columns"),
        ([b'{"size": 1}\n', b'{"size": "big"}\n'], 2, "row 2, column 'size': 'big' is not a number"),
        ([b'{"size": 1}\n', b"{size\n"], 2, "'{size' is not a JSON object"),
    ],
)
def test_a_bad_line_ends_the_answers(command, model, pipe, lines, answers, message):
    pipe(*lines)
    out, err = command("predict", model, "-", fails=True)
    assert (out.count("\n"), message in err) == (answers, True)


def test_values_never_seen_are_reported_at_the_end(command, model, pipe):
    pipe(*[json.dumps({**PLAIN, "colour": "blue"}).encode() + b"\n"] * 30)
    assert "'colour'" in command("predict", model, "-")[1]
