"""The kernels for large files, on small ones: they must read what the general reader and Python's `float` read."""

import os
import random
import time
from contextlib import nullcontext
from decimal import Decimal

import numpy as np
import pytest

from pltr.errors import Error
from pltr.tables import buffers, delimited, inference, streams
from pltr.tables.buffers import from_texts, with_gaps
from pltr.tables.reading import load_report, read_table
from pltr.tables.scanning import scanned
from pltr.tables.turns import Turns

ROUNDS = int(os.environ.get("PLTR_FUZZ_ROUNDS", "40"))
NUMBERS = ["0", "-0", "7", "-12", "1.5", "0.25", "-0.001", "12345678", "123456789.125", "5.", '"3"', '"-2.5"', "", "NA"]
ODD = [
    *["007", "-07", "1e5", "1E-3", "+4", ".5", "-", ".", "1.2.3", "1-2", "inf", "nan", "1,5", "0x1", "é"],
    '""',
    '"NA"',
    " 5",
    "5 ",
    " ",
    "\xa0",
    "9" * 17,
]
DATES = ["2024-01-02", "1999-12-31 23:59:59", "2024-02-29T10:00:00Z", '"2001-01-01"', "", "NA"]
TEXTS = [
    "a",
    "b",
    '"a"',
    '"a,b"',
    '"say ""a"""',
    '"x\ny"',
    "NA",
    '"NA"',
    "",
    "café",
    "w" * 16,
    "w" * 17,
    "w" * 40 + "a",
]
BROKEN = ['5" nail', '"open', ' "a"', '"a"b', "a\rb", "a\nb", "2024-02-30", "w" * 40 + "b"]


def outcome(path, options):
    try:
        table = read_table(path, options)
    except Error as error:
        return error.message
    return load_report("R", table), [repr(table.column(name).to_list()) for name in table.names]


def random_file(rng):
    sep, end = rng.choice(",,;\t|"), rng.choice(["\n", "\r\n"])
    kinds = rng.choices([NUMBERS, NUMBERS, DATES, TEXTS, ["", "NA"]], k=rng.randrange(1, 5))
    rows = [[rng.choice(kind) for kind in kinds] for _ in range(rng.choice([3, 30, 600]))]
    for _ in range(rng.randrange(3)):
        rng.choice(rows)[rng.randrange(len(kinds))] = rng.choice(ODD + BROKEN)
    lines = [sep.join(row) for row in [[f"c{i}" for i in range(len(kinds))], *rows]]
    return ("\n".join(lines) + rng.choice(["", "\n", "\n\n"])).replace("\n", end), {"sep": sep}


def test_a_large_file_is_read_as_a_small_one_is(tmp_path, monkeypatch):
    path = tmp_path / "t.csv"
    for seed in range(5 * ROUNDS):
        rng = random.Random(seed)
        text, options = random_file(rng)
        path.write_bytes(text.encode())
        with monkeypatch.context() as patch:
            patch.setattr(streams, "BLOCK_SIZE", rng.choice([200, 100_000]))
            patch.setattr(delimited, "BLOCK_SIZE", rng.choice([200, 100_000]))
            small = outcome(path, options)
            patch.setattr(delimited, "LARGE_FILE", 0)
            assert outcome(path, options) == small, seed


def test_a_slice_of_texts_keeps_its_bytes_when_it_gets_gaps():
    texts = from_texts(["31", "4159", "", None, "é", "26"])[2:]
    assert with_gaps(texts, np.array([True, False, False, False])).to_pylist() == [None, None, "é", "26"]


def hard_numbers(rng):
    value = rng.random() * 10.0 ** rng.randrange(-5, 15)
    halfway = (Decimal(value) + Decimal(float(np.nextafter(value, np.inf)))) / 2
    yield from (repr(value), f"{-value:.{rng.randrange(20)}f}", f"{halfway:f}"[: rng.randrange(17, 26)])
    yield f"{rng.randrange(2**52, 2**53 - 1)}.5"  # exactly between two floats
    yield "0." + "0" * rng.randrange(22) + str(rng.randrange(1, 10**6))


def test_every_number_is_the_nearest_float():
    rng = random.Random(0)
    texts = [text for _ in range(100 * ROUNDS) for text in hard_numbers(rng)]
    [values] = scanned("".join(f"{text}\n" for text in texts).encode(), ",", 1, (), points=True)
    assert values.tolist() == [float(text) for text in texts]


def test_plain_rows_are_scanned_and_others_declined():
    numbers, texts = scanned(b'1.5,"a,""b""\r\nc"\r\nNA,NA\r\n-2,"NA"\r\n', ",", 2, (), points=True)
    assert repr(numbers.tolist()) == "[1.5, nan, -2.0]" and texts.to_pylist() == ['a,"b"\nc', None, "NA"]
    for rows in b"1,2\n3\n4,5,6\n", b"1,2\n,\n", b'1,5" nail\n2,6" nail\n', b'1, "a"\n', b'1,"a\n':
        assert scanned(rows, ",", 2, (), points=True) is None


@pytest.mark.parametrize("spelling", ["P{}", "Visit number {}", "{} ", "{}x", "1/2/{}"])
def test_a_column_of_very_many_texts(tmp_path, monkeypatch, spelling):
    rng, path = random.Random(0), tmp_path / "t.csv"
    cells = [spelling.format(1000 + rng.randrange(9000)) for _ in range(3000)]
    cells[5:9] = "NA", "", '"NA"', "visit number 1000"
    path.write_text("id,x\n" + "".join(f"{cell},1\n" for cell in cells))
    few = outcome(path, {})
    for module in buffers, inference:
        monkeypatch.setattr(module, "MANY_TEXTS", 1000)
        monkeypatch.setattr(module, "STRETCH", 50)
    assert outcome(path, {}) == few


def test_identifiers_are_numbered_in_the_order_of_their_first_rows():
    rng = random.Random(0)
    texts = [rng.choice([None, "", *[str(rng.randrange(10**7)) * rng.randrange(1, 4)] * 300]) for _ in range(50_000)]
    levels = [text for text in dict.fromkeys(texts) if text is not None]
    numbers = {text: code for code, text in enumerate(levels)} | {None: -1}
    codes, found = buffers._encode_identifiers(buffers.from_texts(texts))
    assert found.to_pylist() == levels and codes.tolist() == [numbers[text] for text in texts]


@pytest.mark.parametrize("failing", [None, "inputs", "job", "turn"])
def test_threads_take_turns_and_the_earliest_error_is_raised(failing):
    done = []

    def step(name, number):
        time.sleep(random.Random(number).random() / 2000)
        if name == failing and number >= 40:
            raise Error(f"at {number}")
        return number

    def in_turn(number):
        done.append(step("turn", number))
        return lambda: None

    turns = Turns(lambda number: step("job", number), in_turn, (step("inputs", number) for number in range(1, 60)))
    with pytest.raises(Error, match="at 40") if failing else nullcontext():
        turns.run(4)
    assert done == list(range(1, 40 if failing else 60))
