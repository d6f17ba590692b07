"""Baskets from Python and from files, against plain sets."""

import random

import numpy as np
import pandas as pd
import pytest

from pltr.errors import Error
from pltr.tables import basket_files, streams
from pltr.tables.baskets import baskets
from pltr.tables.column import BOOLEAN
from pltr.tables.reading import load_report, read_baskets
from pltr.tables.writing import write_table

ORDERS = "id,item,shop,price\n2,tea,a,1\n1,oat milk,b,2\n2,tea,a,1\n2,jam,a,3\n3,,,4\n,bun,a,5\n"


def as_sets(table):
    held = [[table.items[item] for item in basket] for basket in np.split(table.entries, table.offsets[1:-1])]
    assert all(len(basket) == len(set(basket)) for basket in held) and table.items == sorted(set(table.items))
    assert (table.offsets.dtype, table.entries.dtype) == (np.int64, np.int32)
    return [set(basket) for basket in held]


@pytest.fixture
def load(tmp_path):
    def write_and_read(content, columns=None, **options):
        (tmp_path / "b.txt").write_bytes(content.encode())
        return read_baskets(tmp_path / "b.txt", options, columns)

    return write_and_read


def test_baskets_are_a_relation():
    table = baskets([["tea", "jam", "tea"], [], ("tea", 7, None, "", float("nan"))])
    assert as_sets(table) == [{"tea", "jam"}, set(), {"tea", "7"}]
    assert (table.names, table.hidden, table.item_counts.tolist()) == (["7", "jam", "tea"], ("basket_size",), [1, 1, 2])
    assert (table.item_number("jam"), table.item_number("ham"), "tea" in table, "z" in table) == (1, None, True, False)
    assert table.column("tea").to_list() == [True, False, True] and table.column("basket_size").to_list() == [2, 0, 2]
    assert table.type("tea") is BOOLEAN and table.is_condition("tea") and not table.is_condition("basket_size")
    assert as_sets(table.take(np.array([2, 1, 2]))) == [{"tea", "7"}, set(), {"tea", "7"}]
    assert as_sets(table.take(slice(1))) == [{"tea", "jam"}] and len(table.take(slice(0))) == len(baskets([])) == 0
    assert table.to_pandas().basket.tolist() == [1, 1, 2, 3, 3]


@pytest.mark.parametrize("contents", [5, ["tea", "jam"], [1], "tea"])
def test_what_is_no_list_of_baskets(contents):
    with pytest.raises(Error, match="not a list of items"):
        baskets(contents)


def test_many_items_stay_sparse():
    table = baskets([n, n + 1] for n in range(50_000))
    assert as_sets(table)[-1] == {"49999", "50000"} and len(load_report("B", table)) < 4


@pytest.mark.parametrize(
    "content",
    [
        "oat milk,jam\ntea\n",
        "oat milk, jam ,,jam\r\n\r\ntea,NA,NA,",
        "\ufeffoat milk\tjam\ntea\t\n",
        "oat milk;jam\n;\ntea\n",
        '"oat milk","jam"\n"tea",""\n',
        '"oat milk" jam\ntea \n',
        "sep=;\n# from the till\noat milk;jam\ntea\n",
        "Item 1,Item 2\noat milk,jam\ntea,\n",
    ],
)
def test_a_basket_a_line(load, content):
    assert as_sets(load(content)) == [{"oat milk", "jam"}, {"tea"}]


def test_lines_that_could_be_misread(load):
    assert as_sets(load("1 07  7 \n7 \n")) == [{"1", "07", "7"}, {"7"}]
    assert as_sets(load("item1,item2\nitem2\n")) == [{"item1", "item2"}, {"item2"}]
    assert as_sets(load("oat milk\n", sep=",")) == [{"oat milk"}]
    assert as_sets(load('"nuts, salted",tea\n')) == [{"nuts, salted", "tea"}]
    assert "case" in load("Tea,jam\ntea\n").doubt.hint
    assert as_sets(load("Tea,tea\ntea\n", case="merge")) == [{"tea"}, {"tea"}]
    with pytest.raises(Error, match="empty"):
        load(",\n \n")


@pytest.mark.parametrize("sep", ", \t")
def test_random_lines(load, monkeypatch, sep):
    monkeypatch.setattr(streams, "BLOCK_SIZE", 300)
    rng = random.Random(0)
    lines = [rng.choices([f"é{n}" for n in range(90)], k=rng.randrange(1, 9)) for _ in range(200)]
    assert as_sets(load("".join(sep.join(line) + sep * rng.randrange(3) + "\n" for line in lines))) == [
        *map(set, lines)
    ]


def test_the_kernels_read_lines_as_python_does(load, monkeypatch):
    def outcome(text, options, *, by_kernels):
        monkeypatch.setattr(basket_files, "kernels_are_loaded", lambda: by_kernels)
        table = load(text, **options)
        return as_sets(table), table.notes

    cells = ["tea", " jam", "NA", '"NA"', "", '""', '"a,b c"', '"5"" nail"', "x" * 20, "é", '"two\nlines"']
    for seed in range(100):
        rng = random.Random(seed)
        sep, some = rng.choice(", \t"), rng.sample(cells, 5)
        lines = ["tea", *(sep.join(rng.choices(some, k=rng.randrange(5))) for _ in range(20))]
        text = "\n".join(lines).replace("\n", rng.choice(["\n", "\r\n"]))
        for options in {"sep": sep}, {"sep": sep, "missing": ("jam",)}, {"sep": sep, "missing": ("NA", "é")}:
            assert outcome(text, options, by_kernels=True) == outcome(text, options, by_kernels=False), seed


def test_one_item_a_row(load):
    table = load(ORDERS, ("ID", "item"))
    assert as_sets(table) == [{"tea", "jam"}, {"oat milk"}, set()] and table.items == ["jam", "oat milk", "tea"]
    assert table.hidden == ("id", "shop", "basket_size") and table.column("shop").to_list() == ["a", "b", None]
    assert table.take(np.array([1])).column("id").to_list() == [1]
    assert "price" in table.notes[0] and "1 row without id" in table.notes[1]
    assert as_sets(load("k,i\n07,1.10\n7,1.1\n7,2\n", ("k", "i"))) == [{"1.10"}, {"1.1", "2"}]
    with pytest.raises(Error, match="did you mean item"):
        load(ORDERS, ("id", "items"))


def test_other_formats(tmp_path):
    frame = pd.DataFrame({"order": [1, 1, 2], "product": [10, 20, 10]})
    frame.to_parquet(tmp_path / "b.parquet")
    assert as_sets(read_baskets(tmp_path / "b.parquet", {}, ("order", "product"))) == [{"10", "20"}, {"10"}]
    with pytest.raises(Error, match="name two columns"):
        read_baskets(tmp_path / "b.parquet")
    pd.DataFrame([["tea", 5], ["jam", None]]).to_excel(tmp_path / "b.xlsx", header=False, index=False)
    assert as_sets(read_baskets(tmp_path / "b.xlsx")) == [{"tea", "5"}, {"jam"}]


@pytest.mark.parametrize("name", ["b.csv", "b.tsv", "b.basket", "b.parquet", "b.xlsx", "b.jsonl"])
def test_saved_baskets_load_again(load, tmp_path, name):
    odd = baskets([["NA", "=1", "a, b"], [], ["007", "7", "Tea", "tea"], ["Total"]])
    for table in odd, baskets([[1, 2], [3]]), baskets([["yes"], ["no"]]), load(ORDERS, ("id", "item")):
        write_table(table, tmp_path / name)
        again = read_baskets(tmp_path / name)
        assert as_sets(again) == as_sets(table) and again.doubt is None
    assert again.column("shop").to_list() == ["a", "b", None]
