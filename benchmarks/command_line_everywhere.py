"""Every command as a whole process, on shapes and formats that nothing was tuned for, worst ratio first.

python benchmarks/command_line_everywhere.py [WORD...] runs the jobs whose titles hold all the words,
and takes the best of three runs. The peer is peer_script.py where it does the job. Elsewhere it is a process
in which Polars reads the data once, which no command can be expected to beat.
"""

import sys
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import polars as pl
from command_line import OURS, PEER, THEIRS
from harness import duration, once, peak_megabytes, run_process

READ = "one read"
FIT_AND_PREDICT = "fit", "predict"
ON_ROWS = *FIT_AND_PREDICT, "evaluate", "update"
ON_MODELS = "inspect", "merge", "export"
EVERY_COMMAND = *ON_ROWS, "explain", *ON_MODELS


def table(n_rows, n_numbers=8, n_classes=3, word="level"):
    """Number columns, 8 string columns and a string label."""
    random = np.random.default_rng(0)
    y, words = random.permutation(n_rows) % n_classes, pl.Series([f"{word}{index}" for index in range(20)])
    columns = {f"n{index}": (random.normal(size=n_rows) + y % 3).round(4) for index in range(n_numbers)}
    columns |= {f"s{index}": words[random.integers(0, 18, n_rows) + y % 3] for index in range(8)}
    return pl.DataFrame(columns | {"label": "class" + pl.Series(y).cast(pl.String)})


def with_blanks(rows):
    random = np.random.default_rng(0)
    is_kept = {name: pl.Series(random.random(rows.height) > 0.3) for name in rows.columns[:-1]}
    return rows.with_columns(pl.when(kept).then(name).alias(name) for name, kept in is_kept.items())


def with_text(rows):
    numbers = np.random.default_rng(0).zipf(1.3, (rows.height, 30)) % 50_000
    return rows.with_columns(s0=pl.Series([" ".join(f"w{n}" for n in row) for row in numbers.tolist()]))


def million_categories():
    # Each value comes twice running, or the column would be taken for an identifier.
    keys = pl.Series(np.random.default_rng(0).permutation(1_000_000).repeat(2)).cast(pl.String)
    return table(len(keys), 1).select("n0", s0="k" + keys, label="label")


def write_arff(rows, path):
    lines = ["@relation benchmark"]
    for column in rows:
        kind = "numeric" if column.dtype.is_numeric() else "{" + ",".join(column.unique()) + "}"
        lines.append(f"@attribute {column.name} {kind}")
    path.write_text("\n".join([*lines, "@data", rows.write_csv(include_header=False)]))


def write_zip(rows, path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("data.csv", rows.write_csv())


WRITERS = {
    "csv": pl.DataFrame.write_csv,
    "gb18030.csv": lambda rows, path: path.write_text(rows.write_csv(), "gb18030"),
    "jsonl": pl.DataFrame.write_ndjson,
    "json": pl.DataFrame.write_json,
    "zip": write_zip,
    "parquet": pl.DataFrame.write_parquet,
    "xlsx": pl.DataFrame.write_excel,
    "arff": write_arff,
}

CASES = [
    ("100 rows", lambda: table(100), "csv", EVERY_COMMAND),
    ("20,000 rows", lambda: table(20_000), "csv", ON_ROWS),
    ("200,000 rows", lambda: table(200_000), "csv", EVERY_COMMAND),
    ("2,000,000 rows", lambda: table(2_000_000), "csv", ["fit"]),
    ("2,000 columns", lambda: table(300, 2_000), "csv", [*ON_ROWS, "explain"]),
    ("20,000 columns", lambda: table(300, 20_000), "csv", [*FIT_AND_PREDICT, *ON_MODELS]),
    ("2 classes", lambda: table(200_000, n_classes=2), "csv", ["fit"]),
    ("1,000 classes", lambda: table(10_000, n_classes=1_000), "csv", EVERY_COMMAND),
    ("a million categories", million_categories, "csv", [*FIT_AND_PREDICT, "explain", "inspect", "merge"]),
    ("30% missing", lambda: with_blanks(table(200_000)), "csv", ["fit"]),
    ("sorted by label", lambda: table(200_000).sort("label"), "csv", ["fit"]),
    ("text", lambda: with_text(table(30_000)).rename({"s0": "text"}), "csv", ON_ROWS),
    ("GB18030", lambda: table(200_000, word="青绿色的西瓜"), "gb18030.csv", ["fit"]),
    ("JSON Lines", lambda: table(500_000), "jsonl", ["fit"]),
    ("JSON array", lambda: table(200_000), "json", ["fit"]),
    ("zip", lambda: table(200_000), "zip", ["fit"]),
    ("Parquet", lambda: table(200_000), "parquet", ["fit"]),
    ("xlsx", lambda: table(30_000), "xlsx", ["fit"]),
    ("ARFF", lambda: table(100_000), "arff", ["fit"]),
]


def jobs(data, n_rows):
    """For each command, its arguments and those of the peer script, if that does the job."""
    model, pickled, out = (data.with_name(name) for name in ("model.tally", "model.pickle", "out.csv"))
    return {
        "fit": ([data, "-o", model], [data, pickled]),
        "predict": ([model, data, "-o", out], [data, pickled, out]),
        "evaluate": ([data], [data]),
        "update": ([model, data, "-o", out], [data, pickled, out]),
        "explain": ([model, data, "--row", n_rows], None),
        "inspect": ([model], None),
        "merge": ([model, model, "-o", out], None),
        "export": ([model, "--to", "onnx"], None),
    }


def measured(*arguments):
    peaks = []
    return min(once(lambda: peaks.append(peak_megabytes(*arguments))) for _ in range(3)), max(peaks)


def run_case(name, rows, ending, commands, folder):
    WRITERS[ending](rows, data := Path(folder, f"data.{ending}"))
    arguments = jobs(data, rows.height)
    if "fit" not in commands:
        for program, fit in zip((OURS, THEIRS), arguments["fit"], strict=True):
            run_process(*program, "fit", *fit)
    one_read = None
    for command in commands:
        ours, theirs = arguments[command]
        own_time, megabytes = measured(*OURS, command, *ours)
        if theirs:
            peer, (peer_time, _) = PEER, measured(*THEIRS, command, *theirs)
        else:
            one_read = one_read or measured(sys.executable, "-c", f"import polars; polars.read_csv('{data}')")
            peer, (peer_time, _) = READ, one_read
        yield peer, peer_time / own_time, f"{name}: {command}", own_time, megabytes


def main():
    results = []
    for name, make_rows, ending, commands in CASES:
        if wanted := [job for job in commands if all(word in f"{name}: {job}" for word in sys.argv[1:])]:
            with tempfile.TemporaryDirectory() as folder:
                results += run_case(name, make_rows(), ending, wanted, folder)
    print("| Job | tallybayes | Peak MB | Peer | Times faster |\n|---|---|---|---|---|")
    for peer, ratio, title, own, megabytes in sorted(results, key=lambda row: (row[0] != PEER, row[1])):
        print(f"| {title} | {duration(own)} | {megabytes:.0f} | {peer} | {ratio:.2g} |")


if __name__ == "__main__":
    main()
