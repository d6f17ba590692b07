"""Seeded random files. PLTR_FUZZ_ROUNDS makes the runs longer."""

import csv
import os
import random

import pyarrow as pa
import pytest

from pltr.errors import Error
from pltr.tables import streams
from pltr.tables.frames import as_relation
from pltr.tables.reading import load_report, read_baskets, read_table
from pltr.tables.writing import write_table

ROUNDS = int(os.environ.get("PLTR_FUZZ_ROUNDS", "40"))
PIECES = [*',,,;\t|  \n\n\n\r""\'.-+%$é\0#=', "1", "07", "234", "1e999", "NA", "x", "X", "yes", "Total", "inf", "sep="]
PIECES += ["2024-01-02", "3/4/05", "May", "12:30", "9" * 20, "\ufeff", "\xa0", "basket,item\n", "\x1f", "\u0301"]
OPTIONS = [
    {"sep": " "}, {"sep": ";"}, {"decimal": ","}, {"skip": 1}, {"missing": ("x", 1)}, {"missing": ()}, {"dates": "ymd"},
    {"header": False}, {"units": True}, {"footer": 2}, {"ragged": "keep"}, {"ragged": "keep"}, {"ragged": "drop"},
    {"case": "merge"}, {"encoding": "latin-1"}, {"numbers": "x"}, {"categories": "x"},
]  # fmt: skip


def values(table):
    return {name: table.column(name).to_list() for name in table.names}


def random_columns(rng):
    def word():
        return rng.choice("abc") + "".join(rng.choices([*" ,;\t|\"'\n=é\\", "NA", "x"], k=rng.randrange(4))) + "z"

    def figure():
        return rng.gauss(0, 1) * 10.0 ** rng.randrange(-9, 12)

    n_rows = rng.randrange(2, 12)
    makers = [
        lambda: rng.randrange(10**6),
        *rng.choices([word, figure, lambda: rng.random() < 0.5], k=rng.randrange(1, 4)),
    ]
    gappy = [
        [None if row > 0 and rng.random() < 0.2 * i else make() for row in range(n_rows)]
        for i, make in enumerate(makers)
    ]
    return {f"c{i}": cells for i, cells in enumerate(gappy)}


def test_what_the_csv_module_writes_is_read_back(tmp_path):
    for seed in range(2 * ROUNDS):
        rng = random.Random(seed)
        columns = random_columns(rng)
        with (tmp_path / "t.csv").open("w", encoding="utf-8", newline="") as file:
            style = {"delimiter": rng.choice(",;\t|"), "quoting": rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])}
            csv.writer(file, **style).writerows([columns, *zip(*columns.values(), strict=True)])
        assert values(read_table(tmp_path / "t.csv")) == columns, seed


@pytest.mark.parametrize("name", ["t.csv", "t.tsv", "t.jsonl", "t.xlsx", "t.parquet"])
def test_what_is_saved_is_read_back(tmp_path, name):
    for seed in range(ROUNDS // 2):
        columns = random_columns(random.Random(seed))
        write_table(as_relation(pa.table(columns)), tmp_path / name)
        assert values(read_table(tmp_path / name)) == columns, seed


def test_any_text_gives_a_table_or_an_error_of_our_own(tmp_path, monkeypatch):
    path = tmp_path / "t.csv"
    for seed in range(6 * ROUNDS):
        rng = random.Random(seed)
        monkeypatch.setattr(streams, "BLOCK_SIZE", rng.choice([10, 1000]))
        if seed % 2:
            text = "".join(rng.choices(PIECES, k=rng.randrange(30)))
        else:
            cells = ["".join(rng.choices(PIECES[16:], k=rng.randrange(3))) for _ in range(3)]
            text = "x\ty\n" + "".join("\t".join(rng.choices(cells, k=2)) + "\n" for _ in range(rng.randrange(5)))
        path.write_bytes(text.encode())
        options = {name: value for option in rng.sample(OPTIONS, rng.randrange(3)) for name, value in option.items()}
        for read in read_table, read_baskets, lambda *both: read_baskets(*both, ("x", "y")):
            try:
                table = read(path, options)
            except Error as error:
                assert error.__cause__ is None, (text, options)  # no library's exception, passed off as a bad file
            else:
                assert load_report("R", table) and all(len(cells) == len(table) for cells in values(table).values())


@pytest.mark.parametrize("name", ["t.csv.gz", "t.jsonl", "t.xlsx", "t.parquet", "t.arrow"])
def test_a_damaged_file_gives_a_table_or_an_error(tmp_path, name):
    rng, path = random.Random(0), tmp_path / name
    write_table(as_relation(pa.table(random_columns(rng))), path)
    whole = path.read_bytes()
    for _ in range(ROUNDS):
        at = rng.randrange(len(whole))
        path.write_bytes(whole[:at] + rng.choice([b"", rng.randbytes(1) + whole[at + 1 :]]))
        try:
            values(read_table(path))
        except Error as error:
            assert name in error.message
