"""The command `pltr`. It runs in this process, except where the process itself is what is tested."""

import csv
import io
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

import pltr
from pltr.render.json import write_json
from pltr.tables.relation import Relation
from pltr.tables.writing import write_table
from pltr.ui.cli import main
from pltr.ui.demo import patients
from pltr.ui.progress import ProgressBar

PATIENTS = Path(__file__).parents[1] / "examples" / "data" / "patients.csv"
PLTR = str(Path(sys.executable).with_name("pltr"))
CLAIM = "R(age > 65)[bp] >*mean;δ R(age < 21)[bp]"


class Done(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        return [json.loads(line) for line in self.out.splitlines()]


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "200")
    monkeypatch.delenv("PLTR_DEBUG", raising=False)
    shutil.copy(PATIENTS, tmp_path)

    def run(*arguments, stdin=b""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        return Done(main(arguments), *capsys.readouterr())

    return run


def test_the_example_file_is_the_demo_table(tmp_path):
    write_table(patients(), tmp_path / "patients.csv")
    assert (tmp_path / "patients.csv").read_text() == PATIENTS.read_text()


def test_the_demo_says_that_it_is_made_up(cli):
    done = cli("--demo", "-e", CLAIM)
    assert done.code == 0 and done.out.startswith("By at least") and "made up" in done.err


def test_results_go_to_standard_output_and_the_load_report_does_not(cli):
    done = cli("patients.csv", "-e", "let k = 2", "-e", "rows(R) * k\nk")
    assert (done.code, done.out) == (0, "4000\n2\n") and done.err.startswith("R: 2,000 rows")


def test_further_files_go_by_their_stems(cli):
    for name in "visits 2024.csv.gz", "2020.csv":
        write_table(Relation.of({"x": [1, 2]}), Path(name))
    Path("shop.basket").write_text("tea,jam\ntea\ntea,bun\n")
    files = "visits 2024.csv.gz", "2020.csv", "shop.basket"
    done = cli("patients.csv", "-e", "rows(visits_2024) + rows(_2020)", *files, "-e", "count(tea) in shop")
    assert done.out == "4\n3\n"
    assert cli("--demo", "patients.csv", "-e", "rows(patients)").out == "2000\n"


def test_paths_in_a_script_start_at_the_script(cli):
    Path("study").mkdir()
    Path("study/s.pltr").write_text('\ufeffload R from "../patients.csv"\r\nrows(R)\r\n', "utf-8")
    assert cli("study/s.pltr").out == "2000\n"


@pytest.mark.parametrize("arguments", [(), ("-",)])
def test_a_script_from_standard_input(cli, arguments):
    assert cli("patients.csv", *arguments, stdin="let δ = 2\nrows(R) / δ".encode()).out == "1000\n"


@pytest.mark.parametrize(
    ("written", "value"),
    [("5", 5), ("-0.5", -0.5), ("5%", 0.05), ("male", "male"), ('"5"', "5"), ("1 # 2", "1 # 2"), ('")\n1', '")\n1')],
)
def test_names_from_the_command_line(cli, written, value):
    assert cli("-D", f"δ={written}", "-e", "δ", "--format", "json").json[0]["value"] == value


def test_a_met_assert_is_silent_and_an_unmet_one_does_not_stop_the_script(cli):
    Path("s.pltr").write_text(f"let k = 1\nassert {CLAIM}\nrows(R)\n", "utf-8")
    assert cli("patients.csv", "s.pltr", "-D", "δ=5")[:2] == (0, "2000\n")
    unmet = cli("patients.csv", "s.pltr", "-D", "δ=50")
    assert unmet.code == 1 and "s.pltr, line 2: not met" in unmet.err
    assert unmet.out.startswith("The data do not show") and unmet.out.endswith("\n2000\n")


def test_an_error_stops_the_script_and_shows_its_place(cli):
    Path("s.pltr").write_text("1\nR(aeg > 3)\n2\n")
    done = cli("patients.csv", "s.pltr")
    assert (done.code, done.out) == (2, "1\n")
    assert done.err.endswith("s.pltr, line 2, column 3\n    R(aeg > 3)\n      ^^^\nhint: did you mean age?\n")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["absent.csv", "-e", "1"], "absent.csv"),
        (["absent.pltr"], "cannot read absent.pltr"),
        (["-"], "line 2 of <stdin> is not UTF-8"),
        (["-D", "5", "-e", "1"], "NAME=VALUE"),
        (["--demo", "patients.csv", "patients.csv", "-e", "1"], "two tables"),
        (["-e", "1", "--report", "absent/out.html"], "no folder absent"),
    ],
)
def test_bad_arguments(cli, arguments, cause):
    done = cli(*arguments, stdin=b"1\n\xff")
    assert (done.code, done.out) == (2, "") and cause in done.err


def test_a_fault_of_our_own_shows_no_traceback(cli, monkeypatch):
    monkeypatch.setattr(pltr.Session, "steps", lambda *_, **__: {}["key"])
    done = cli("-e", "1")
    assert done.code == 2 and "KeyError" in done.err and "a fault of pltr" in done.err


def test_check_finds_mistakes_and_does_nothing(cli):
    script = 'assert rows(R) < 3\nsave R to "out.csv"\nhelp\nrows(R)'
    assert cli("patients.csv", "--check", "-e", script)[:2] == (0, "") and not Path("out.csv").exists()
    assert cli("patients.csv", "--check", "-e", "R(sex > 3)").code == 2


def test_json(cli):
    script = f"1/0\n0/0\n{CLAIM}\nfourfold(5, 0, 0, 5)\nR(age = 77 and bmi is missing)[sex, bmi]\nR(age > 100)"
    infinity, undefined, verdict, rule, some, none = cli("--demo", "--format", "json", "-e", script).json
    assert (infinity, undefined) == ({"kind": "number", "value": "Infinity"}, {"kind": "number", "value": None})
    assert verdict["kind"] == "verdict" and verdict["p"] == pltr.evaluate(CLAIM, R=patients()).p
    assert (rule["kind"], rule["f11"], rule["odds_ratio"]) == ("rule", 5, "Infinity")
    assert some["rows"][0] == {"sex": "male", "bmi": None} and none == {"kind": "relation", "rows": []}


def test_json_of_many_rows_is_one_line():
    stream, texts = io.BytesIO(), ["a\nb", 'say "hi"'] * 50_000
    write_json(pltr.Table(Relation.of({"x": np.arange(100_000), "text": texts})), stream)
    [line] = stream.getvalue().splitlines()
    assert json.loads(line)["rows"] == [{"x": x, "text": text} for x, text in enumerate(texts)]


def test_csv(cli):
    assert cli("--demo", "--format", "csv", "-e", "R").out == PATIENTS.read_text()
    number, verdict = cli("--demo", "--format", "csv", "-e", "rows(R)", "-e", CLAIM).out.split("\n\n")
    assert number == "value\n2000" and next(csv.DictReader(verdict.splitlines()))["holds"] == "true"


def test_a_search_as_data_has_every_answer_and_tells_its_summary_apart(cli):
    search = "find R(?c)[bp] >*mean R(not ?c)[bp] keep all"
    done, found = cli("--demo", "--format", "json", "-e", search), pltr.evaluate(search, R=patients())
    assert len(done.json[0]["rows"]) == len(found) > 20 and done.json[0]["tested"] == found.tested
    assert "candidates" in done.err


def test_report(cli):
    assert cli("patients.csv", "-D", "δ=5", "-e", CLAIM, "--report", "out.html").code == 0
    assert "by more than 5" in Path("out.html").read_text("utf-8")


def test_version(cli, capsys):
    with pytest.raises(SystemExit, match="0"):
        cli("--version")
    assert capsys.readouterr().out == f"pltr {pltr.__version__}\n"


def test_a_formula_without_holes_imports_nothing_heavy():
    program = f"import sys, pltr.ui.cli; pltr.ui.cli.main([{str(PATIENTS)!r}, '-e', {CLAIM!r}]); print(*sys.modules)"
    done = subprocess.run([sys.executable, "-X", "utf8", "-c", program], capture_output=True, encoding="utf-8")
    heavy = {"numba", "matplotlib", "scipy.stats", "pandas", "jinja2", "prompt_toolkit", "dask"}
    assert done.stdout.startswith("By at least") and not heavy & set(done.stdout.split())


@pytest.mark.parametrize("format", ["text", "json", "csv"])
def test_a_reader_that_leaves_changes_nothing_else(format):
    reader, writer = os.pipe()
    os.close(reader)
    command = [PLTR, "--demo", "--format", format, "-e", "R", "-e", "assert 1 > 2"]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, text=True)
    os.close(writer)
    assert done.returncode == 1 and done.stderr.endswith("not met: assert 1 > 2\n")


def test_an_ascii_terminal():
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    done = subprocess.run([PLTR, "--demo", "-e", CLAIM, "-e", "help mean"], capture_output=True, env=environment)
    assert done.returncode == 0 and b">*mean;delta" in done.stdout and done.stdout.isascii()


class Terminal(io.StringIO):
    encoding = "utf-8"

    def isatty(self):
        return True


@pytest.mark.parametrize("kind", [Terminal, io.StringIO])
def test_progress_waits_half_a_second_estimates_and_leaves_nothing(kind):
    stream = kind()
    bar = ProgressBar(stream, iter([0.0, 0.4, 2.0]).__next__)
    bar.update("searching", 0, 100)
    bar.update("searching", 5, 100)
    assert stream.getvalue() == ""
    bar.update("searching", 25, 100)
    bar.finish()
    if kind is Terminal:
        _, drawn, cleared, rest = stream.getvalue().split("\r")
        assert drawn.endswith("25%, about 6 s left") and cleared.startswith(" " * len(drawn)) and not rest
    else:
        assert stream.getvalue() == ""


def test_a_report_never_overwrites_a_misplaced_input(cli):
    done = cli("--report", "patients.csv", "-e", "1")
    assert (done.code, Path("patients.csv").read_bytes()) == (2, PATIENTS.read_bytes())
    assert "a report is HTML" in done.err
