"""The real REPL, typed at through a pseudo-terminal and read off an emulated screen."""

import os
import sys
from pathlib import Path

import pyte
import pytest

pytestmark = [
    pytest.mark.skipif(os.name == "nt", reason="Windows has no pseudo-terminals"),
    pytest.mark.filterwarnings("ignore:.*use of forkpty"),  # pexpect's child runs the command at once
]
pexpect = pytest.importorskip("pexpect")

ENTER, ALT_ENTER, TAB, UP, CTRL_C, CTRL_D, CTRL_R = "\r", "\x1b\r", "\t", "\x1b[A", "\x03", "\x04", "\x12"
PATIENCE = 120  # seconds; only a failing test waits that long
ROWS, COLUMNS = 200, 100


class Repl:
    def __init__(self, folder, *arguments, **environment):
        inherited = {name: value for name, value in os.environ.items() if name not in ("COLUMNS", "NO_COLOR")}
        own = {"TERM": "xterm", "XDG_STATE_HOME": str(folder), "PROMPT_TOOLKIT_NO_CPR": "1", "PYTHONUTF8": "1"}
        command = str(Path(sys.executable).with_name("pltr"))
        self.screen = pyte.Screen(COLUMNS, ROWS)
        self._stream = pyte.ByteStream(self.screen)
        self.process = pexpect.spawn(
            command, list(arguments), cwd=folder, env=inherited | own | environment, dimensions=(ROWS, COLUMNS)
        )
        self.type("", until="pltr>")

    @property
    def text(self):
        return "\n".join(line.rstrip() for line in self.screen.display).rstrip()

    @property
    def typed(self):
        """The cursor's line up to the cursor, and so without a suggestion from the history."""
        return self.screen.display[self.screen.cursor.y][: self.screen.cursor.x].rstrip()

    def wait(self, condition):
        while not condition():
            try:
                self._stream.feed(self.process.read_nonblocking(1 << 16, PATIENCE))
            except pexpect.TIMEOUT, pexpect.EOF:
                pytest.fail(f"the screen stayed at:\n{self.text}")

    def type(self, keys, until):
        self.process.send(keys)
        self.wait(lambda: self.typed == until)

    def run(self, keys):
        """All that appears from the present prompt up to the next."""
        top = self.screen.cursor.y
        self.process.send(keys)
        self.wait(lambda: self.screen.cursor.y > top and self.typed == "pltr>")
        return "\n".join(self.text.split("\n")[top:-1]).strip()

    def leave(self, keys=CTRL_D):
        self.process.send(keys)
        self.process.expect(pexpect.EOF, PATIENCE)
        self.process.close()
        return self.process.exitstatus

    def colours(self):
        return {cell.fg for line in self.screen.buffer.values() for cell in line.values()} - {"default"}


@pytest.fixture
def start(tmp_path):
    started = []

    def start(*arguments, **environment):
        started.append(Repl(tmp_path, *arguments, **environment))
        return started[-1]

    yield start
    for repl in started:
        repl.process.close(force=True)


def test_completion_leads_to_a_verdict(start):
    repl = start("--demo")
    assert "Things to try" in repl.text
    repl.type(f"R(smo{TAB}", until="pltr> R(smoker")
    repl.type(f' and sex = "m{TAB}', until='pltr> R(smoker and sex = "male"')
    repl.type(f")[bp] >*me{TAB}", until='pltr> R(smoker and sex = "male")[bp] >*mean')
    assert "bp is higher where smoker" in repl.run(f" R(not smoker)[bp]{ENTER}")
    assert "magenta" in repl.colours() and repl.leave() == 0


def test_several_lines(start):
    repl = start("--demo")
    repl.type(f"rows(R({ENTER}", until="  ...")
    assert repl.run(f"age > 0)){ENTER}").endswith("\n2000")
    assert repl.run(f"_ + 1{ALT_ENTER}+ 2 \\{ENTER}+ 3{ENTER}").endswith("\n2006")
    uda = f"uda u(z -> x){ENTER}support >= 1%{ENTER}strength P(x | z) > 0{ENTER}"
    assert "error" not in repl.run(uda) and "Holds" in repl.run(f"u(smoker -> bp > 140){ENTER}")
    assert "this ( is never closed" in repl.run(f"R({ENTER}{ENTER}")


def test_an_error_or_ctrl_c_at_the_prompt_loses_nothing(start):
    repl = start("--demo")
    assert "      ^^^\nhint: did you mean age?" in repl.run(f"R(aeg > 3){ENTER}")
    assert repl.run(f"let R = 1{CTRL_C}") == "pltr> let R = 1"
    assert repl.run(f"rows(R){ENTER}").endswith("\n2000")
    assert "not met" in repl.run(f"assert 1 > 2{ENTER}") and repl.leave(f"exit{ENTER}") == 0


def test_ctrl_c_stops_a_search_and_keeps_the_tables(start):
    repl = start("--demo")
    holes = "?c from {bins(age, 30), bins(bmi, 30), bins(pulse, 20), region} size 1..4"
    repl.process.send(f"find R(?c)[bp] >*spread R(not ?c)[bp] with {holes}{ENTER}")
    repl.wait(lambda: "·" in repl.text)  # the progress bar
    assert "Stopped" in repl.run(CTRL_C) and "·" not in repl.text
    assert repl.run(f"rows(R){ENTER}").endswith("\n2000")


def test_history_outlasts_the_process_and_can_be_searched(start):
    first = start()
    first.run(f"6 * 7{ENTER}")
    first.run(f"1 + 1{ENTER}")
    first.leave()
    second = start()
    second.type(UP, until="pltr> 1 + 1")
    second.run(CTRL_C)
    second.type(f"{CTRL_R}* 7{ENTER}", until="pltr> 6")
    assert second.run(ENTER).endswith("\n42")


def test_no_color(start):
    repl = start("--demo", NO_COLOR="1")
    assert "left out" in repl.run(f"R[bp] >*mean 120{ENTER}") and not repl.colours()


def test_data_is_escaped_on_a_terminal_even_as_csv(start, tmp_path):
    (tmp_path / "t.csv").write_text("name,x\na\x1b[2Jb,1\n")
    assert "a\\x1b[2Jb,1" in start("t.csv", "--format", "csv").run(f"R{ENTER}")
