"""Load large clean CSV files of made-up rows with pltr and with pandas, each in a process of its own.

python benchmarks/loading.py [--megabytes 1000] [--rounds 3] [--only SHAPE ...]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv

READERS = {"pltr": "load", "pandas": "read_csv"}
PROGRAM = "import sys, time, {0}; t = time.perf_counter(); r = {0}.{1}(sys.argv[1]); print(time.perf_counter() - t)"
ROWS_AT_ONCE = 100_000


def visits(first_id: int, rng: np.random.Generator) -> pa.Table:
    """Whole numbers, decimals, gaps, short and long categories, yes and no, and dates."""
    n = ROWS_AT_ONCE
    columns = {
        "id": np.arange(first_id, first_id + n),
        "age": rng.integers(0, 91, n),
        "bp": rng.normal(125, 15, n).round(1),
        "weight": pa.array(rng.normal(75, 12, n).round(2), mask=rng.random(n) < 0.1),
        "score": rng.normal(0, 1, n).round(6),
        "cost": rng.integers(0, 100_000, n),
        "sex": rng.choice(["f", "m"], n),
        "smoker": rng.choice(["yes", "no"], n),
        "clinic": rng.choice([f"Clinic {number}" for number in range(2000)], n),
        "day": np.datetime64("2015-01-01") + rng.integers(0, 3650, n),
    }
    return pa.table(columns)


def measurements(_first_id: int, rng: np.random.Generator) -> pa.Table:
    """Floats with all their digits."""
    return pa.table({f"x{i}": rng.normal(size=ROWS_AT_ONCE) for i in range(10)})


def answers(_first_id: int, rng: np.random.Generator) -> pa.Table:
    """Short whole numbers."""
    return pa.table({f"q{i}": rng.integers(10 ** (1 + i % 5), size=ROWS_AT_ONCE) for i in range(20)})


def events(first_id: int, rng: np.random.Generator) -> pa.Table:
    """A text and a time that differ in every row, and three ordinary columns."""
    names = np.char.add("P", (np.arange(first_id, first_id + ROWS_AT_ONCE) * 7919 % 10**9).astype(str))
    times = np.datetime64("2015-01-01T00:00:00") + rng.integers(3 * 10**8, size=ROWS_AT_ONCE)
    return (
        visits(first_id, rng).select(["bp", "cost", "clinic"]).add_column(0, "id", [names]).add_column(1, "at", [times])
    )


SHAPES = {shape.__name__: shape for shape in (visits, measurements, answers, events)}


def make_file(path: Path, shape: str, megabytes: int) -> int:
    rng, n_rows = np.random.default_rng(0), 0
    with path.open("wb") as file:
        while file.tell() < megabytes * 1e6:
            options = csv.WriteOptions(include_header=n_rows == 0, quoting_style="none")
            csv.write_csv(SHAPES[shape](n_rows, rng), file, options)
            n_rows += ROWS_AT_ONCE
    return n_rows


def measure(reader: str, path: Path) -> tuple[float, float, float]:
    """The seconds of the call and of the whole process, and peak megabytes."""
    started, program = time.perf_counter(), PROGRAM.format(reader, READERS[reader])
    with subprocess.Popen([sys.executable, "-c", program, path], stdout=subprocess.PIPE) as child:
        output = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit("a reader failed")
    peak = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
    return float(output), time.perf_counter() - started, peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=1000)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", nargs="+", choices=SHAPES, default=SHAPES)
    arguments = parser.parse_args()
    print(f"The fastest of {arguments.rounds}: call, process, peak\n| File | Rows | pltr | pandas |\n|---|--:|--:|--:|")
    for shape in arguments.only:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, f"{shape}.csv")
            n_rows = make_file(path, shape, arguments.megabytes)
            best = [min(measure(reader, path) for _ in range(arguments.rounds)) for reader in READERS]
        cells = (f"{call:.1f} s, {process:.1f} s, {peak / 1000:.1f} GB" for call, process, peak in best)
        print(f"| {shape} | {n_rows:,} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
