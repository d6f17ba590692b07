"""Formats other than text, written by other libraries; and saving, read by them."""

import csv
import gzip
import json
import math
import zipfile
from datetime import date, datetime

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyreadstat
import pytest
import xlsxwriter

from pltr.errors import Error
from pltr.tables.column import Kind
from pltr.tables.frames import as_relation
from pltr.tables.reading import read_table
from pltr.tables.relation import Relation
from pltr.tables.writing import replacing, write_table

SAVED = [
    "t.csv",
    "t.TSV",
    "t.csv.gz",
    "t.csv.zst",
    "t.parquet",
    "t.parquet.gz",
    "t.arrow",
    "t.xlsx",
    "t.jsonl",
    "t.json",
]
TEXTS = [
    "NA",
    None,
    "=1+1",
    "-humid, temp",
    '"whole milk" => yogurt',
    "'=x",
    "@a",
    "a\nb",
    "\x1b[2J",
    "<r>x</r>",
    "é;|",
]


def values(table):
    return {name: table.column(name).to_list() for name in table.names}


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_workbook(tmp_path):
    rows = [
        [],
        [None, "Clinic export"],
        [None, "code", "bp ", "day", "ok", 2020],
        [None, "007", 1.234, date(2024, 1, 2), True, "NA"],
        [],
        [None, 7, "#DIV/0!", datetime(2024, 3, 4, 5, 6), False, "x"],
        [None, "a", " 2.5", None, None, None],
    ]
    path = workbook(tmp_path / "T.XLSX", cover=[], visits=rows, other=[["x"], [1]])
    table = read_table(path)
    assert values(table) == {
        "code": ["007", "7", "a"],
        "bp": [1.234, None, 2.5],
        "day": [datetime(2024, 1, 2), datetime(2024, 3, 4, 5, 6), None],
        "ok": [True, False, None],
        "2020": [None, "x", None],
    }
    assert '"other"' in table.notes[0]
    assert values(read_table(path, {"sheet": 3})) == values(read_table(path, {"sheet": "Other"})) == {"x": [1]}
    with pytest.raises(Error, match="did you mean visits"):
        read_table(path, {"sheet": "visit"})


def test_a_cell_merged_down_is_in_each_row(tmp_path):
    book = openpyxl.load_workbook(path := workbook(tmp_path / "t.xlsx", a=[["arm", "x"], ["drug", 1], [None, 2]]))
    book.active.merge_cells("A2:A3")
    book.save(path)
    assert values(read_table(path)) == {"arm": ["drug", "drug"], "x": [1, 2]}


def test_json_lines(tmp_path):
    path = tmp_path / "t.jsonl"
    path.write_text('{"a": 1, "b": {"c": "NA"}, "d": "2024-01-02"}\n\n{"a": "2.5", "e": true, "d": null}\n')
    expected = {"a": [1, 2.5], "b.c": ["NA", None], "d": [datetime(2024, 1, 2), None], "e": [None, True]}
    assert values(read_table(path)) == expected
    for content, words in ('{"a": 1}\n{"a": }\n', "line 2 is not JSON"), ('{"a": 1}\n5\n', "line 2"), ("[]", "empty"):
        path.write_text(content)
        with pytest.raises(Error, match=words):
            read_table(path)


@pytest.mark.parametrize("name", ["t.parquet", "t.feather"])
def test_files_from_pandas(tmp_path, name):
    size = pd.Categorical(["big", "small"], ["small", "big"], ordered=True)
    frame = pd.DataFrame({"x": [-9, 2], "code": ["007", "?"], "size": size}, index=[5, 3])
    frame.to_parquet(tmp_path / name) if name == "t.parquet" else frame.to_feather(tmp_path / name)
    table = read_table(tmp_path / name)
    assert values(table) == {"x": [-9, 2], "code": ["007", "?"], "size": ["big", "small"]}
    assert (table.type("size").kind, table.type("size").labels) == (Kind.ORDERED, ["small", "big"])
    assert values(read_table(tmp_path / name, {"missing": (-9, "?")}))["x"] == [None, 2]
    assert values(read_table(tmp_path / name, {"numbers": "code", "categories": "x"})) == {
        "x": ["-9", "2"],
        "code": [7, None],
        "size": ["big", "small"],
    }


@pytest.mark.parametrize("kind", ["dta", "sav"])
def test_value_labels_become_categories(tmp_path, kind):
    frame = pd.DataFrame({"sex": [2, 1, np.nan], "age": [30, 99, 41], "name": ["a", "", "c"], "day": date(2024, 1, 2)})
    labels = {"sex": {1: "male", 2: "female"}, "age": {99: "refused"}}
    getattr(pyreadstat, f"write_{kind}")(frame, str(path := tmp_path / f"t.{kind}"), variable_value_labels=labels)
    table = read_table(path)
    assert values(table) == {
        "sex": ["female", "male", None],
        "age": [30, 99, 41],
        "name": ["a", None, "c"],
        "day": [datetime(2024, 1, 2)] * 3,
    }
    assert '99 is "refused"' in table.notes[0]
    assert (
        values(read_table(path, {"missing": 99, "numbers": "sex"})).items()
        >= {"sex": [2, 1, None], "age": [30, None, 41]}.items()
    )


def test_sas_transport(tmp_path):
    pyreadstat.write_xport(pd.DataFrame({"x": [1.5, np.nan], "y": ["a", "b"]}), str(tmp_path / "t.xpt"))
    (tmp_path / "t.xpt.gz").write_bytes(gzip.compress((tmp_path / "t.xpt").read_bytes()))
    assert values(read_table(tmp_path / "t.xpt.gz")) == {"x": [1.5, None], "y": ["a", "b"]}


@pytest.mark.parametrize("name", ["t.parquet", "t.arrow", "t.xlsx", "t.dta", "t.sas7bdat", "t.csv.gz", "t.zip"])
def test_another_format_than_the_extension_says(tmp_path, name):
    (tmp_path / name).write_text("a,b\n1,2\n")
    with pytest.raises(Error, match="another format"):
        read_table(tmp_path / name)


@pytest.fixture(scope="module")
def awkward():
    n = len(TEXTS)
    figures = [math.inf, None, -math.inf, 0.1 + 0.2, 5e-324, 1.7976931348623157e308, -1e-7, 1.234, 1e22, 3, 2.0**60]
    moments = [datetime(2024, 1, 2), None, datetime(1850, 1, 2, 3, 4, 5), datetime(2024, 1, 2, 3, 4, 5, 6)]
    columns = {
        "=text": TEXTS,
        "a, b": figures,
        "day": (moments * n)[:n],
        "ok": ([True, None, False] * n)[:n],
        "smoker": (["Yes", None, "No"] * n)[:n],
    }
    return as_relation(pa.table(columns))


@pytest.mark.parametrize("name", SAVED)
def test_saved_tables_load_again(tmp_path, awkward, name):
    for table in awkward, Relation.of({"long": [2**62 + 1, -5]}), awkward.take(slice(1, 2)):
        write_table(table, tmp_path / name)
        again = read_table(tmp_path / name)
        assert values(again) == values(table)
        assert again.doubt is None and not any(again.type(name).doubt for name in again.names)
    write_table(awkward, tmp_path / name)
    assert read_table(tmp_path / name).type("smoker").labels == ["No", "Yes"]
    assert [path.name for path in tmp_path.iterdir()] == [name]


@pytest.mark.parametrize(
    "options", [{"decimal": ","}, {"decimal": ",", "sep": ","}, {"sep": " "}, {"encoding": "utf-16"}]
)
def test_saving_options(tmp_path, awkward, options):
    write_table(awkward, tmp_path / "t.csv", options)
    assert values(read_table(tmp_path / "t.csv", options)) == values(awkward)


def test_hidden_columns_and_order_are_saved(tmp_path):
    size = as_relation(pd.DataFrame({"size": pd.Categorical(["big"], ["small", "big"], ordered=True)})).column("size")
    write_table(Relation({"formula": size, "size": size}, 1, hidden=["formula"]), tmp_path / "t.parquet")
    again = read_table(tmp_path / "t.parquet")
    assert again.names == ["size", "formula"] and again.type("size").labels == ["small", "big"]


def test_other_programs_read_text_as_text(tmp_path, awkward):
    for name in "t.csv", "t.xlsx", "t.jsonl":
        write_table(awkward, tmp_path / name)
    with (tmp_path / "t.csv").open(encoding="utf-8", newline="") as file:
        assert not any(row[0].startswith(tuple("=+-@")) for row in csv.reader(file))
    cells = list(openpyxl.load_workbook(tmp_path / "t.xlsx").active["A"])
    assert {cell.data_type for cell in cells} == {"s"} and cells[3].value == "=1+1"
    lines = (tmp_path / "t.jsonl").read_text("utf-8").splitlines()
    rows = [json.loads(line, parse_constant=pytest.fail) for line in lines]
    assert [row["=text"] for row in rows] == TEXTS and [row["a, b"] for row in rows[:2]] == ["Infinity", None]


def test_a_failed_save_leaves_the_old_file(tmp_path):
    path = tmp_path / "t.csv"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as temporary:
        temporary.write_text("half")
        raise KeyboardInterrupt
    with pytest.raises(Error, match="ascii"):
        write_table(Relation.of({"x": ["é"]}), path, {"encoding": "ascii"})
    assert path.read_text() == "old" and list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    ("name", "cells", "words"),
    [
        ("t.docx", [1], "cannot save"),
        ("no/t.csv", [1], "no folder"),
        ("t.xlsx", np.zeros(2**20), "at most"),
        ("t.xlsx", ["x" * 40_000], "at most"),
    ],
)
def test_refused_saves(tmp_path, name, cells, words):
    with pytest.raises(Error, match=words):
        write_table(Relation.of({"x": cells}), tmp_path / name)
    assert not list(tmp_path.iterdir())


def test_a_name_that_comes_late_in_json_lines(tmp_path):
    path = tmp_path / "t.jsonl"
    path.write_text('{"a": 1}\n' * 1000 + '{"b": {"c": 2}}\n' + '{"a": 3}\n' * 1000)
    expected = {"a": [1] * 1000 + [None] + [3] * 1000, "b.c": [None] * 1000 + [2] + [None] * 1000}
    assert values(read_table(path)) == expected


def test_an_open_document_sheet(tmp_path):
    def row(*cells):
        return "<table:table-row>" + "".join(f"<table:table-cell {cell}/>" for cell in cells) + "</table:table-row>"

    def typed(kind, name):
        return lambda value: f'office:value-type="{kind}" office:{name}="{value}"'

    text, number, span = typed("string", "string-value"), typed("float", "value"), typed("time", "time-value")
    rows = row(text("x"), text("took")) + row(number(1.5), span("PT01H30M00S")) + row(number(2), span("PT36H00M01S"))
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for name in ("office", "table")
    )
    body = f'<office:body><office:spreadsheet><table:table table:name="S">{rows}</table:table></office:spreadsheet>'
    with zipfile.ZipFile(tmp_path / "t.ods", "w") as file:
        file.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        file.writestr("META-INF/manifest.xml", "<manifest/>")
        file.writestr(
            "content.xml", f"<office:document-content {spaces}>{body}</office:body></office:document-content>"
        )
    assert values(read_table(tmp_path / "t.ods")) == {"x": [1.5, 2], "took": [5400, 129601]}


def test_hidden_sheets_charts_and_durations(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as workbook:
        hidden, chart = workbook.add_worksheet("lists"), workbook.add_chart({"type": "bar"})
        hidden.write_column(0, 0, ["code", 1])
        chart.add_series({"values": "=lists!A2:A2"})
        workbook.add_chartsheet("chart").set_chart(chart)
        shown = workbook.add_worksheet("data")
        shown.write_column(0, 0, ["took", 0.5, 1.25], workbook.add_format({"num_format": "[h]:mm:ss"}))
        shown.activate()
        hidden.hide()
    table = read_table(tmp_path / "t.xlsx")
    assert values(table) == {"took": [43200, 108000]} and "in took: durations are seconds" in table.notes
    assert values(read_table(tmp_path / "t.xlsx", {"sheet": "lists"})) == {"code": [1]}
    with pytest.raises(Error, match="has no cells"):
        read_table(tmp_path / "t.xlsx", {"sheet": "chart"})


@pytest.mark.parametrize(
    ("name", "writer", "format"),
    [("t.sav", "sav", "TIME8"), ("t.zsav", "sav", "DTIME11"), ("t.por", "por", "TIME8"), ("t.xpt", "xport", "TIME8.")],
)
def test_times_of_more_than_a_day_keep_their_length(tmp_path, name, writer, format):
    frame = pd.DataFrame({"TOOK": [3600.0, 90000, -60], "X": [1.0, 2, 3]})
    compress = {"compress": True} if name == "t.zsav" else {}
    getattr(pyreadstat, f"write_{writer}")(frame, tmp_path / name, variable_format={"TOOK": format}, **compress)
    assert values(read_table(tmp_path / name, {"encoding": "latin-1"})) == frame.to_dict("list")


def test_a_text_in_a_workbook_that_looks_like_a_duration_stays_text(tmp_path):
    pd.DataFrame({"code": ["PT01H00M00S", "none"]}).to_excel(tmp_path / "t.xlsx", index=False)
    assert values(read_table(tmp_path / "t.xlsx")) == {"code": ["PT01H00M00S", "none"]}
