"""Text files as people save them: the same table as a clean file, or a message that names the cause and its mend."""

import bz2
import gzip
import lzma
import re
import subprocess
import sys
import zipfile
from datetime import datetime

import pytest

from pltr.errors import Error
from pltr.tables import streams
from pltr.tables.column import Kind
from pltr.tables.parsing import BlockReader
from pltr.tables.reading import load_report, read_table

CLEAN = "sex,age,bp\nf,71,151.5\nm,68,148.25\nf,19,112\nm,20,118.75\n"
TABLE = {"sex": ["f", "m", "f", "m"], "age": [71, 68, 19, 20], "bp": [151.5, 148.25, 112, 118.75]}
QUOTED = re.sub(r"[^,\n]+", r'"\g<0>"', CLEAN)


@pytest.fixture
def load(tmp_path):
    def write_and_read(content, name="t.csv", **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(tmp_path / name, options)

    return write_and_read


@pytest.fixture
def column(load):
    """The column x, from its cells."""

    def read_cells(*cells, sep="\t", **options):
        return load(f"id{sep}x\n" + "".join(f"r{i}{sep}{cell}\n" for i, cell in enumerate(cells)), **options).column(
            "x"
        )

    return read_cells


def values(table):
    return {name: table.column(name).to_list() for name in table.names}


def doubts(table):
    return list(dict.fromkeys(filter(None, [table.doubt, *(table.type(name).doubt for name in table.names)])))


def numbered(first):
    header, *rows = CLEAN.splitlines()
    return f",{header}\n" + "".join(f"{number},{row}\n" for number, row in enumerate(rows, first))


FORMS = {
    "clean": CLEAN,
    "no last newline": CLEAN[:-1],
    "mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "CR CR LF": CLEAN.replace("\n", "\r\r\n"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "aligned": CLEAN.replace(",", "   ").replace("\n", " \n  "),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "decimal commas and titles": "Clinic, east\nMarch, 2024\n" + CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": QUOTED.replace(".", ","),
    "spaces": CLEAN.replace(",", " , "),
    "no-break spaces": CLEAN.replace(",", "\xa0,"),
    "quoted": QUOTED,
    "quoted and spaced": QUOTED.replace(",", ", "),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "trailing separator in the header": CLEAN.replace("\n", ",\n", 1),
    "trailing separator in the rows": CLEAN.replace("\n", ",\n").replace("bp,", "bp"),
    "trailing separator in one row": CLEAN.replace("112", "112,,"),
    "empty first column": "," + CLEAN.replace("\n", "\n,"),
    "empty rows": "\n\n" + CLEAN.replace("\nf", "\n,,\n  \n , , \n,\n\nf") + '"","",""\n',
    "index from 0": numbered(0),
    "index from 1": numbered(1),
    "row names of R": re.sub(r"(?m)^(\d)", r'"\1"', numbered(1)).replace(",sex", '"sex"'),
    "title": "Clinic export\n\n" + CLEAN,
    "padded title": "Clinic export,,\n,,\n" + CLEAN,
    "details": "Report\nExported,2024-03-01\nBy,Ann\n\n" + CLEAN,
    "comments": "# made on Monday, by Ann, at home\n" + CLEAN,
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
}


@pytest.mark.parametrize("form", FORMS)
def test_same_as_clean(load, form):
    table = load(FORMS[form])
    assert values(table) == TABLE
    assert not doubts(table)


def test_details_above_two_columns(load):
    assert values(load("Exported,today\nBy,Ann\n\nx,y\n1,2\n3,4\n")) == {"x": [1, 3], "y": [2, 4]}


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("x\n1,5\n2,25\n3\n", {"x": [1.5, 2.25, 3]}),
        ("full name\nAnn Lee\nBo Wu\n", {"full name": ["Ann Lee", "Bo Wu"]}),
        ("x\na;b\nc\nd\n", {"x": ["a;b", "c", "d"]}),
        ("id,tags\n1,a;b\n2,c;d\n", {"id": [1, 2], "tags": ["a;b", "c;d"]}),
        ("a,b\n", {"a": [], "b": []}),
        ("a,b\nNA,NA\n1,\n", {"a": [None, 1], "b": [None, None]}),
        ("a,b,\n1,2,x\n3,4,y\n", {"a": [1, 3], "b": [2, 4], "column_3": ["x", "y"]}),
        ("country,2019,2020\nPeru,1,2\n", {"country": ["Peru"], "2019": [1], "2020": [2]}),
        ('a,"b\nc"\n1,"x\n""y"", z"\n2,5" nail\n', {"a": [1, 2], "b c": ['x\n"y", z', '5" nail']}),
        ("ve\u030ck,town\n1,Plzen\u030c\n2,Plzeň\n", {"věk": [1, 2], "town": ["Plzeň", "Plzeň"]}),
        ('a,b\n"NA",007\nNone,07\n NA ,7\n"",NA\n', {"a": ["NA", "None", None, None], "b": ["007", "07", "7", None]}),
    ],
)
def test_shapes(load, content, expected):
    assert values(load(content)) == expected


@pytest.mark.parametrize(("name", "pack"), [("t.csv.gz", gzip), ("T.CSV.BZ2", bz2), ("t.xz", lzma)])
def test_compressed(load, name, pack):
    assert values(load(pack.compress(CLEAN.encode()), name)) == TABLE


def test_zip(tmp_path):
    with zipfile.ZipFile(tmp_path / "t.zip", "w") as archive:
        archive.writestr("data/t.csv", CLEAN)
        archive.writestr("__MACOSX/data/._t.csv", "\0")
    assert values(read_table(tmp_path / "t.zip")) == TABLE


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1", "n/a", "NaN", "?", ".", "#DIV/0!", "NA", '"NA"', ""], [1, *[None] * 8]),
        (["+1", "−2", "1e3", ".5", "5.", "-Infinity", "0", "0.5"], [1, -2, 1000, 0.5, 5, -float("inf"), 0, 0.5]),
        (["1,234.5", "12", "1,234,567", "1,000"], [1234.5, 12, 1234567, 1000]),
        (["1.234,5", "1.000", "0,25"], [1234.5, 1000, 0.25]),
        (["1 234", "1\u202f000 000", "1'500"], [1234, 1e6, 1500]),
        (["12,34,567", "5"], [1234567, 5]),
        (["0,125", "1,234"], [0.125, 1.234]),
        (["1.234", "2.500"], [1.234, 2.5]),
        (["$1,200.50", "-$3", "$-4", "0"], [1200.5, -3, -4, 0]),
        (["7%", "12.5 %"], [0.07, 0.125]),
        (["9007199254740993", "1"], [9007199254740993, 1]),
    ],
)
def test_numbers(column, cells, expected):
    x = column(*cells)
    assert (x.kind, x.to_list(), x.type.doubt) == (Kind.NUMBER, expected, None)


@pytest.mark.parametrize(
    "cells",
    [
        ["1", "2", "about 120"],
        ["1", "2", "None"],
        ["1", "2", "<5"],
        ["1", "2", "0x10"],
        ["1.5", "2.5", "3,5"],
        ["1.5", "3,5"],
        ["$1", "$2", "€3"],
        ["5%", "7%", "0.06"],
        ["7", "007"],
        ["9007199254740993", "", "9007199254740992"],
        ["123456789012345678901", "123456789012345678902"],
    ],
)
def test_what_is_not_quite_numbers_keeps_its_spelling(column, cells):
    x = column(*cells)
    assert (x.kind, x.type.doubt.blocks) == (Kind.CATEGORY, "as number")
    assert x.to_list() == [cell or None for cell in cells]
    assert column(*cells, numbers=("x",)).kind is Kind.NUMBER
    assert column(*cells, categories="x").type.doubt is None


def test_one_column_shows_the_decimal_mark_of_another(load):
    assert values(load("a;b\n1.234;0,5\n"))["a"] == values(load('a,b\n"1,234",0.5\n'))["a"] == [1234]
    assert values(load("a\tb\n1.234\t0,5\n"))["a"] == [1234]


@pytest.mark.parametrize(
    "spelling",
    ["%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%d. %m. %Y", "%d/%m/%Y", "%m/%d/%Y", "%m/%d/%y", "%d-%m-%Y", "%d-%b-%y",
     "%d %B %Y", "%b %d, %Y", "%A, %B %d, %Y", "%Y-%b-%d", "%d%b%Y", "%Y-%m-%dT%H:%M:%SZ", "%Y-%m-%d %H:%M:%S.%f+02:00",
     "%m/%d/%Y %I:%M:%S %p", "%d.%m.%Y %H:%M"],
)  # fmt: skip
def test_dates(column, spelling):
    moments = [datetime(2024, 2, 29, 0, 5, 6, 789), datetime(1999, 1, 2, 12, 30), datetime(2031, 12, 3, 23, 59, 59)]
    texts = [moment.strftime(spelling) for moment in moments]
    x = column(*texts, "")
    assert x.type.doubt is None
    assert x.to_list() == [*(datetime.strptime(text, spelling).replace(tzinfo=None) for text in texts), None]


def test_what_is_not_quite_dates(column):
    assert column("1.2.10", "1.3.11").kind is Kind.CATEGORY
    assert column("01/01/2024", "02/02/2024").type.doubt is None
    assert column("24-01-15", "24-02-16").type.doubt.blocks == "any use"
    assert column("13/01/2024", "01/13/2024", "14/01/2024").kind is Kind.CATEGORY


def test_booleans_keep_their_spelling(column):
    x = column("Yes", "no", "NO", "", "Yes")
    assert (x.kind, x.to_list(), x.type.labels) == (Kind.BOOLEAN, [True, False, False, None, True], ["no", "Yes"])
    assert column("TRUE").type.labels == ["FALSE", "TRUE"]
    assert (column("0", "1").kind, column("yes", "false").kind) == (Kind.NUMBER, Kind.CATEGORY)


def test_missing_replaces_the_list(load):
    table = load('a,b,c\n-9.0,NA,n/a\n"-9","-9",1\n1,,2\n', missing=("", -9))
    assert values(table) == {"a": [None, None, 1], "b": ["NA", None, None], "c": ["n/a", "1", "2"]}


DOUBTS = [
    (CLEAN + "f,40,about 120\n", '"about 120"', {"numbers": ("bp",)}, {"bp": [*TABLE["bp"], None]}),
    (CLEAN.replace("bp\n", "bp\n,years,mmHg\n"), "units", {"units": True}, TABLE),
    (CLEAN + "Total,178,530.5\n", "totals", {"footer": 1}, TABLE),
    (CLEAN + ",178,530.5\n", "sums", {"footer": 1}, TABLE),
    (CLEAN + "TOTAL,,\n\nSource: the clinic\n", "row 5", {"footer": 2}, TABLE),
    (CLEAN + "Total,178,530.5\n", "totals", {"footer": 0}, {"age": [*TABLE["age"], 178]}),
    (CLEAN.partition("\n")[2], "header", {"header": False}, {"column_2": TABLE["age"]}),
    ("x,x,x_2\n1,2,3\n", "called x", {"duplicates": "number"}, {"x": [1], "x_3": [2], "x_2": [3]}),
    ("x\nMale\nmale\nmale\n", "only in case", {"case": "merge"}, {"x": ["male"] * 3}),
    ("x\nAa\naa\n", "only in case", {"case": "keep"}, {"x": ["Aa", "aa"]}),
    ('x,y\n"1,234",1\n', '"1,234"', {"decimal": "."}, {"x": [1234]}),
    ("x;y\n1,234;1\n", '"1,234"', {"decimal": ","}, {"x": [1.234]}),
    ("x;y\n1.234;1\n", '"1.234"', {"decimal": ","}, {"x": [1234]}),
    ("x\n01/02/2024\n", "01/02/2024", {"dates": "dmy"}, {"x": [datetime(2024, 2, 1)]}),
    ("x\n01/02/2024\n", "01/02/2024", {"dates": "mdy"}, {"x": [datetime(2024, 1, 2)]}),
    ("x\n2024-02-28\n2024-02-30\n", "2024-02-30", {"missing": ("2024-02-30",)}, {"x": [datetime(2024, 2, 28), None]}),
]


@pytest.mark.parametrize(("content", "cause", "options", "expected"), DOUBTS)
def test_a_doubt_names_the_option_that_settles_it(load, content, cause, options, expected):
    table = load(content)
    doubt = doubts(table)[0]
    assert cause in doubt.message and f"{next(iter(options))} = " in doubt.hint
    assert any(doubt.message in line and doubt.hint in line for line in load_report("R", table))
    settled = load(content, **options)
    assert not doubts(settled)
    assert expected.items() <= values(settled).items()


def test_a_dropped_row_leaves_no_level(load):
    assert load(CLEAN + "Total,178,530.5\n", footer=1).type("sex").labels == ["f", "m"]


@pytest.mark.parametrize(
    ("content", "options", "words"),
    [
        ("", {}, "empty"),
        ("\ufeff \n,,\n", {}, "empty"),
        (CLEAN, {"skip": 9}, "empty"),
        ("town,x\nBrno,1\nPlzeň,1\n".encode("cp1250"), {}, "line 3 .*encoding"),
        (CLEAN.encode("utf-16"), {}, "line 1 .*encoding"),
        (CLEAN.encode("utf-16-le"), {}, "line 1 .*encoding"),
        (CLEAN + "f,40\nm,1,2\n", {}, "line 6 has 2 cells.*ragged"),
        ("Title\n\n" + CLEAN + "f,40,120,5\n", {}, "line 8 has 4 cells.*ragged"),
        ("a,b,\n1,2,5,\n3,4,\n5,6,\n7,8,\n", {}, "line 2 has"),
        ("x,y\n1,5,2\n3,5,4\n", {}, "line 2 has 3 cells"),
        ('x,y\n1,"a\n2,b\n3,c\n', {}, "quote on line 2"),
        ('x,y\n1,"a\n2,"b\n3,c\n', {}, "quote on line 2"),
        (CLEAN, {"seperator": ";"}, "no option called seperator"),
        (CLEAN, {"sep": ";;"}, "sep cannot be"),
        (CLEAN, {"skip": -1}, "whole number"),
        (CLEAN, {"encoding": "rot13"}, "no encoding"),
        (CLEAN, {"dates": "dym"}, '"dmy"'),
        (CLEAN, {"numbers": "pb"}, "no column called pb"),
        (CLEAN, {"sheet": 1}, "workbook"),
    ],
)
def test_the_cause_is_named(load, content, options, words):
    with pytest.raises(Error, match=words):
        load(content, **options)


def test_no_file(load, tmp_path):
    load(CLEAN, "patients.csv")
    with pytest.raises(Error, match=r"did you mean patients\.csv"):
        read_table(tmp_path / "patient.csv")
    with pytest.raises(Error, match="folder"):
        read_table(tmp_path)


def test_options(load):
    assert values(load("town\nPlzeň\n".encode("cp1250"), encoding="cp1250")) == {"town": ["Plzeň"]}
    assert values(load(CLEAN.encode("utf-16"), encoding="utf-16")) == TABLE
    assert values(load("a,b,c\n" + CLEAN, skip=1.0)) == TABLE
    assert values(load(CLEAN.replace(",", "\t"), sep="\\t")) == values(load(CLEAN.replace(",", ":"), sep=":")) == TABLE
    assert values(load(CLEAN + "f,40\nm,1,2,3\n", ragged="drop")) == TABLE
    assert values(load(CLEAN + "f,40\nm,1,2,3\n", ragged="keep"))["bp"] == [*TABLE["bp"], None, 2]


def test_every_row_of_every_block_counts(load, monkeypatch):
    monkeypatch.setattr(streams, "BLOCK_SIZE", 2000)
    content = "x,y,z\n" + "".join(f'{n}.50,{n},"a\nb{n % 3}"\n' for n in range(2000))
    table = load(content + "many,5,c\n")
    assert values(table)["x"][-2:] == ["1999.50", "many"] and "row 2,001" in table.type("x").doubt.message
    assert values(table)["y"] == [*range(2000), 5] and table.type("z").labels == ["a\nb0", "a\nb1", "a\nb2", "c"]
    with pytest.raises(Error, match="line 4002 has 2 cells"):
        load(content + "1,2\n")


@pytest.mark.parametrize("late", ["007,a", " 007,a", '"007",a', ",", "NA,NA", "9007199254740993,a", '5, "a"', "5,"])
def test_a_late_row_is_read_as_an_early_one_is(load, monkeypatch, late):
    content = "x,y\n" + "1,b\n" * 500 + f"{late}\n" + "2,b\n" * 500
    in_one_block = values(load(content))
    monkeypatch.setattr(streams, "BLOCK_SIZE", 300)
    assert values(load(content)) == in_one_block


def test_the_report(load):
    assert load_report("R", load("Clinic\n" + CLEAN.replace(",", ";").replace(".", ",") + ";5;\n")) == [
        "R: 5 rows, 3 columns",
        "  2 numbers: age, bp",
        "  1 category: sex",
        "  gaps: sex 1, bp 1",
        '  skipped 1 title line ("Clinic"); skip = 0 starts at the top',
        "  the separator is a semicolon",
        "  in bp: the decimal mark is a comma",
    ]
    wide = load("\n".join(",".join(f"{cell}{n}" for n in range(200)) for cell in ("c", "1", "2", "x")))
    assert len(load_report("R", wide)) < 15


def test_files_do_not_import_pandas(tmp_path):
    (tmp_path / "t.csv").write_text("a;b;c;d\n1,5;Yes;3 May 2024;é\n;no;;x\n", "utf-8")
    program = """if True:
        import pathlib, sys
        from pltr.tables import reading, writing
        folder = pathlib.Path(sys.argv[1])
        for name in "t.parquet", "t.jsonl", "t.xlsx", "u.csv":
            writing.write_table(reading.read_table(folder / "t.csv"), folder / name)
            reading.load_report("R", reading.read_table(folder / name))
        reading.read_baskets(folder / "t.csv")
        sys.exit("pandas" in sys.modules)"""
    subprocess.run([sys.executable, "-c", program, tmp_path], check=True)


def test_the_sign_that_most_rows_carry_is_that_of_the_column(load):
    assert '"5%"' in load("x\n0.25\n0.5\n3\n5%\n").type("x").doubt.message
    assert values(load("x\n0.25\n0.5\n3\n5%\n", numbers="x")) == {"x": [0.25, 0.5, 3, None]}
    assert values(load("x\n1\n2\n5%\n5%\n5%\n", numbers="x")) == {"x": [None, None, 0.05, 0.05, 0.05]}
    assert values(load("x\n€1\n$2\n$3\n4\n", numbers="x")) == {"x": [None, 2, 3, 4]}


@pytest.mark.parametrize("stray", ['5" nail', '5"', 'a "b" 5" c'])
@pytest.mark.parametrize("note", ["some\ntext", '\n"quoted"\n', "a,\n,"])
def test_a_stray_quote_does_not_cut_later_cells_in_two(load, monkeypatch, stray, note):
    monkeypatch.setattr(streams, "BLOCK_SIZE", 101)
    quoted = note.replace('"', '""')
    table = load(f"i,t\n0,{stray}\n" + f'1,"{quoted}"\n' * 200)
    assert values(table)["t"] == [stray] + [note.strip()] * 200


def test_a_byte_order_mark_of_utf16_gives_the_hint(load):
    with pytest.raises(Error) as caught:
        load(CLEAN.encode("utf-16"))
    assert caught.value.hint == 'load it using encoding = "utf-16"'


def test_a_file_that_changes_between_two_passes_is_refused(tmp_path, monkeypatch):
    path, numbers, keep_as_text = tmp_path / "log.csv", "a,b\n" + "1234,5678\n" * 1000, BlockReader.keep_as_text
    path.write_text(numbers + "word,1\n")

    def change(reader, positions):
        path.write_text(numbers + ("word,word\n" if positions else "word,1\n"))
        keep_as_text(reader, positions)

    monkeypatch.setattr(streams, "BLOCK_SIZE", 300)
    monkeypatch.setattr(BlockReader, "keep_as_text", change)
    with pytest.raises(Error, match="changed while it was read"):
        read_table(path, {})
