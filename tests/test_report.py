"""The report, as text and in a real browser."""

import hashlib
import json
import re
import shutil
import subprocess
from html import unescape

import pandas as pd
import pytest

import pltr
from pltr.ui.cli import main

MARKUP = "<script>document.title='ran'</script><img src=x.png>"
FRAME = pd.DataFrame(
    {
        "name": ["tea", "Jam", MARKUP, "bun 10", "bun 9", "oat\x1b[2J"],
        "x": [10, 9, None, -1e-9, 1e-9, float("inf")],
        "y": [1, 2, 4, 7, 8, 9],
    }
)


@pytest.fixture
def report(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def written(script, frame=FRAME, exit_code=0):
        frame.to_parquet("t.parquet")
        assert main(["t.parquet", "-e", script, "--report", "out.html"]) == exit_code
        return (tmp_path / "out.html").read_text("utf-8")

    return written


def test_it_holds_each_statement_and_what_repeats_it(report, tmp_path):
    claim = "R(y > 5)[y] >*mean R(y < 5)[y]"
    page = unescape(report(f"set seed = 7\n{claim} using alpha = 0.01\nrows(R)\nassert rows(R) > 9", exit_code=1))
    contents = (tmp_path / "t.parquet").read_bytes()
    expected = [
        *('load R from "t.parquet"', claim, pltr.evaluate(claim, R=FRAME).sentence, "With alpha = 0.01."),
        *("This assert is not met", "seed = 7, threads = all", f"pltr {pltr.__version__}"),
        *(f"{len(contents):,}", hashlib.sha256(contents).hexdigest()),
    ]
    assert [text for text in expected if text not in page] == []
    assert page.count("<img") == 1


def test_a_plot_goes_into_the_page_and_needs_no_window(report):
    assert report("plot R[y]").count('src="data:image/svg+xml') == 1


def test_data_stays_text_and_nothing_is_fetched(report):
    page = report(f'R\nR[name as `{MARKUP}`]\nname = "{MARKUP}" => y > 3\nhelp plot')
    assert page.count("<script") == 1
    assert "\x1b" not in page
    assert MARKUP in unescape(page)
    assert all(link.startswith(("data:", "#")) for link in re.findall(r'<[^>]* (?:src|href)="?([^">]*)', page))


def test_a_large_result_is_cut_and_says_so(report):
    page = report("R", pd.DataFrame({"x": range(2500)}))
    assert "the first 1,000 of 2,500 rows" in page
    assert ">999<" in page
    assert ">1000<" not in page
    assert "the first 100 of 120 columns" in report("R", pd.DataFrame({f"c{i}": [i] for i in range(120)}))


class Browser:
    """Headless Chromium, driven through its debugging pipe."""

    def __init__(self, process):
        self.process, self.session, self.events = process, {}, []
        target = self.ask("Target.createTarget", url="about:blank")
        self.session = self.ask("Target.attachToTarget", flatten=True, **target)

    def ask(self, method, **parameters):
        self.process.stdin.write(json.dumps({"id": 1, "method": method, "params": parameters, **self.session}) + "\0")
        self.process.stdin.flush()
        while "id" not in (message := self.listen()):
            pass
        return message["result"]

    def listen(self):
        text = ""
        while (letter := self.process.stdout.read(1)) != "\0":
            assert letter, "the browser has ended"
            text += letter
        self.events.append(json.loads(text))
        return self.events[-1]

    def open(self, url):
        self.ask("Page.enable")
        self.ask("Network.enable")
        self.ask("Page.navigate", url=url)
        while self.value("location.protocol + document.readyState") != "file:complete":
            self.listen()

    def value(self, expression):
        return self.ask("Runtime.evaluate", expression=expression, returnByValue=True)["result"].get("value")


@pytest.fixture
def browser(tmp_path):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    options = ["--headless", "--no-sandbox", "--remote-debugging-pipe", f"--user-data-dir={tmp_path / 'profile'}"]
    options += ["--disable-background-networking", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND"]
    command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 >/dev/null 2>&1', "sh", chromium, *options]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8") as process:
        try:
            yield Browser(process)
        finally:
            process.terminate()


def test_a_table_sorts_and_filters_in_a_browser(browser, report, tmp_path):
    def shown():
        rows = "[...document.querySelector('tbody').rows].filter(row => row.checkVisibility())"
        return browser.value(f"{rows}.map(row => Number(row.cells[2].textContent))")

    def sorted_by(column):
        browser.value(f"document.querySelectorAll('th button')[{column}].click()")
        return shown()

    def filtered(text):
        browser.value("document.querySelector('input').focus(); document.querySelector('input').select()")
        browser.ask("Input.insertText", text=text)
        return shown()

    report("R\ny > 3 => x > 0")
    browser.open((tmp_path / "out.html").as_uri())
    assert shown() == [1, 2, 4, 7, 8, 9]
    assert sorted_by(1) == [7, 8, 2, 1, 9, 4]
    assert sorted_by(1) == [9, 1, 2, 8, 7, 4]
    assert sorted_by(0) == [4, 8, 7, 2, 9, 1]
    assert filtered("BUN") == [8, 7]
    assert filtered("x > 0 bun") == [8]
    assert browser.value("document.querySelector('output').value") == "1 of the 6 rows on this page"
    assert browser.value("document.title") == "out"
    assert browser.value("[...document.images].map(image => image.naturalWidth > 0)") == [True]
    requests = [event["params"]["request"] for event in browser.events if "request" in event.get("params", {})]
    assert [request["url"] for request in requests if not request["url"].startswith("data:")] == [
        (tmp_path / "out.html").as_uri()
    ]
