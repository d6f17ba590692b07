"""A contrast search and a rule search on made-up Parquet files, with one worker process and with two.

python benchmarks/cluster.py [--rows 100000000] [--workers 1 2] [--memory 2GB]
"""

import argparse
import resource
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from distributed import Client, LocalCluster

import pltr
from pltr.tables import partitioned

ROWS_A_FILE = 1_000_000
LOAD = 'load R from "{}" using engine = "dask"\nrows(R)'
SEARCHES = {
    "contrast": "find R(?c)[spend] >*mean R(not ?c)[spend]",
    "rules": "find ?a => ?b in R with ?a except {spend}, ?b except {spend} where support >= 1% and confidence >= 0.6",
}


def events(n: int, rng: np.random.Generator) -> pa.Table:
    """Two columns of floats that hardly repeat, two of whole numbers, three categories and a boolean."""

    def category(stem: str, size: int) -> pa.Array:
        return pa.DictionaryArray.from_arrays(rng.integers(0, size, n, np.int8), [f"{stem} {i}" for i in range(size)])

    age, minutes = rng.integers(18, 90, n), rng.lognormal(2, 1, n)
    member = rng.random(n) < np.where(age > 60, 0.7, 0.2)
    columns = {
        "age": age,
        "visits": rng.poisson(2 + 3 * member),
        "minutes": minutes,
        "member": member,
        "region": category("region", 12),
        "device": category("device", 3),
        "channel": category("channel", 6),
        "spend": rng.normal(50, 20, n) + 5 * member + 2 * (minutes > 20),
    }
    return pa.table(columns)


def write_files(folder: Path, rows: int) -> None:
    def write(start: int) -> None:
        table = events(min(ROWS_A_FILE, rows - start), np.random.default_rng(start))
        pq.write_table(table, folder / f"{start:012}.parquet")

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(write, range(0, rows, ROWS_A_FILE)))


def peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)


def counted_passes() -> list[None]:
    """A list that grows by one with each pass."""
    passes, computed = [], partitioned.computed
    partitioned.computed = lambda *arguments: passes.append(None) or computed(*arguments)
    return passes


def measure(folder: Path, workers: int, memory: str, passes: list[None]) -> list[list[str]]:
    """Prints a line for each statement, and gives the answers of each search."""
    limits = {"n_workers": workers, "threads_per_worker": 1, "memory_limit": memory}
    with (
        LocalCluster(**limits, host="127.0.0.1", dashboard_address="127.0.0.1:0") as cluster,
        Client(cluster) as client,
    ):
        started = set(client.nthreads())
        warm_up = [LOAD.format(min(folder.iterdir()).name), *SEARCHES.values()]
        pltr.Session(files=folder).run("\n".join(warm_up))  # the kernels are compiled once, and are not timed
        session, answers = pltr.Session(files=folder), []
        for name, text in {"load": LOAD.format("*.parquet"), **SEARCHES}.items():
            passes.clear()
            start = time.perf_counter()
            result = session.evaluate(text)
            seconds, peak = time.perf_counter() - start, max(client.run(peak_megabytes).values())
            found = f"{len(result):,} of {result.tested:,}" if name in SEARCHES else ""
            print(f"| {name} | {workers} | {seconds:.1f} | {len(passes)} | {found} | {peak:.0f} |", flush=True)
            answers += [result.formulas()] if name in SEARCHES else []
        if set(client.nthreads()) != started:
            sys.exit("a worker was restarted, probably for its memory")
        return answers


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000_000)
    parser.add_argument("--workers", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--memory", default="2GB", help="the limit of each worker")
    options, passes = parser.parse_args(), counted_passes()
    with tempfile.TemporaryDirectory() as name:
        write_files(folder := Path(name), options.rows)
        print(f"{options.rows:,} rows, {sum(path.stat().st_size for path in folder.iterdir()) / 1e9:.2f} GB of Parquet")
        print("| Statement | Workers | Seconds | Passes | Answers | Worker's peak so far, MB |\n" + "|---" * 6 + "|")
        first, *others = (measure(folder, workers, options.memory, passes) for workers in options.workers)
    print(f"The calling process, with the scheduler, peaked at {peak_megabytes():.0f} MB.")
    if any(answers != first for answers in others):
        sys.exit("the answers depend on the number of workers")


if __name__ == "__main__":
    main()
