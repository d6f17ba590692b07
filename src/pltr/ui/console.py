"""Where everything goes: results to standard output, and all else to standard error."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TextIO

from pltr.errors import Error
from pltr.render.json import write_json
from pltr.render.rows import write_csv
from pltr.render.screen import Screen
from pltr.render.text import Shown, as_text, prose_lines
from pltr.results.picture import Picture
from pltr.results.step import Step
from pltr.results.table import Answers, Table
from pltr.run import Listener
from pltr.syntax import tree
from pltr.ui.progress import ProgressBar

_WRITERS = {"json": write_json, "csv": write_csv}
FORMATS = ("text", *_WRITERS)


class Console(Listener):
    def __init__(self, out: TextIO, err: TextIO, format: str = "text") -> None:
        self._out, self._err, self._format = out, err, format
        self._bar = ProgressBar(err)
        self._last_height = 0  # of the result before, which decides whether an empty line parts the next from it

    def note(self, text: str) -> None:
        self._tell("\n".join(prose_lines(text, Screen.of(self._err))))

    def progress(self, label: str, done: float, total: float) -> None:
        self._bar.update(label, done, total)

    def finished(self) -> None:
        self._bar.finish()

    def fail(self, error: Exception) -> None:
        self.finished()
        self._tell(as_text(_explained(error), Screen.of(self._err)))

    def start_afresh(self) -> None:
        """The next result follows a prompt, not another result."""
        self._last_height = 0

    def show(self, step: Step) -> None:
        result = step.result
        if result is None or (isinstance(step.statement, tree.Assert) and result):
            return
        self._bar.clear()
        if isinstance(step.statement, tree.Assert) and (span := step.statement.span):
            self.note(f"{span.source.name}, line {span.line}: not met: {step.text}")
        if isinstance(result, Picture):
            result.show()
        elif self._format == "text":
            self._print(as_text(result, Screen.of(self._out)))
        else:
            self._write(result)

    def _print(self, text: str) -> None:
        height = text.count("\n") + 1
        parted = self._last_height > 0 and max(self._last_height, height) > 1
        self._last_height = height
        with _writing(self._out):
            self._out.write("\n" * parted + text + "\n")

    def _write(self, result: Shown) -> None:
        if isinstance(result, Answers):
            self.note(result.summary)
        for note in result.notes if isinstance(result, Table) else ():
            self.note(note)
        with _writing(self._out), _bytes_for(self._out) as stream:
            stream.write(b"\n" * (self._format == "csv" and self._last_height > 0))
            _WRITERS[self._format](result, stream)
        self._last_height = 1

    def _tell(self, text: str) -> None:
        self._bar.clear()
        with _writing(self._err):
            self._err.write(text + "\n")


def _explained(error: Exception) -> Error:
    if isinstance(error, Error):
        return error
    if isinstance(error, MemoryError):
        return Error("the memory ran out", "select fewer rows or columns, or narrow the search")
    if os.environ.get("PLTR_DEBUG"):
        raise error
    hint = "this is a fault of pltr, not of your statement; PLTR_DEBUG=1 shows where it lies"
    return Error(f"{type(error).__name__}: {error}", hint)


@contextmanager
def _writing(stream: TextIO) -> Iterator[None]:
    """If the reader leaves, as `head` does, the rest is discarded: later saves and asserts must still run."""
    try:
        yield
        stream.flush()
    except OSError as error:
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), stream.fileno())
        if not isinstance(error, BrokenPipeError):
            raise Error(f"cannot write the output: {error.strerror or error}") from None


@contextmanager
def _bytes_for(stream: TextIO) -> Iterator[IO[bytes]]:
    """A file or pipe gets the exact data in UTF-8. A terminal gets it escaped, like all text."""
    if not stream.isatty():
        yield stream.buffer
        return
    held = io.BytesIO()
    yield held
    stream.write("\n".join(map(Screen.of(stream).safe, held.getvalue().decode().split("\n"))))
