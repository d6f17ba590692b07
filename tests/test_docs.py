"""Every example in the docs runs. A text block right after a pltr block is its output."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import pltr
from pltr.render.text import as_text
from pltr.ui.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(pltr|python)\n(.*?)^```\n(?:\n```text\n(.*?)^```)?", re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text("utf-8"))], ids=lambda p: p.name
)
def test_the_examples_of_a_page(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples" / "data", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    session, namespace = pltr.Session(files=tmp_path), {}
    session.load("R", "patients.csv")
    for language, code, expected in BLOCK.findall(page.read_text("utf-8")):
        if language == "python":
            exec(code, namespace)
            continue
        shown = "\n\n".join(map(as_text, session.run(code)))
        assert not session.unmet, code
        assert not expected or shown == expected.rstrip("\n")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([\w./-]+\.\w+)(?:#([\w-]+))?\)", page.read_text("utf-8")):
        headings = re.findall(r"^#+ (.*)", (page.parent / target).read_text("utf-8"), re.MULTILINE)
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in headings]


@pytest.mark.parametrize("script", sorted((ROOT / "examples").glob("*.pltr")), ids=lambda script: script.name)
def test_a_script_prints_what_is_expected(script, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "120")
    assert main([str(script)]) == 0
    assert capfd.readouterr().out == (ROOT / "tests" / "expected" / f"{script.stem}.txt").read_text("utf-8")


def test_the_program_that_embeds_the_evaluator(tmp_path):
    done = subprocess.run(
        [sys.executable, ROOT / "examples" / "embedding.py"], cwd=tmp_path, capture_output=True, check=True
    )
    assert done.stdout.decode() == (ROOT / "tests" / "expected" / "embedding.txt").read_text("utf-8")
