"""The interactive prompt."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from prompt_toolkit import PromptSession
from prompt_toolkit.auto_suggest import AutoSuggestFromHistory
from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document
from prompt_toolkit.filters import completion_is_selected, is_searching
from prompt_toolkit.formatted_text import StyleAndTextTuples
from prompt_toolkit.history import FileHistory, History, InMemoryHistory
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.lexers import Lexer
from prompt_toolkit.output import create_output

from pltr.errors import Source
from pltr.plan.scope import Scope
from pltr.syntax.parser import is_complete
from pltr.ui.completion import complete
from pltr.ui.console import Console
from pltr.ui.demo import THINGS_TO_TRY
from pltr.ui.highlighting import highlighted
from pltr.version import __version__

PROMPT, CONTINUATION = "pltr> ", "  ... "
_LEAVING = ("exit", "quit", "exit()", "quit()")
_NEW_LINE = "\n  "  # indented, and so part of the same statement


def converse(scope: Scope, console: Console, run: Callable[[Source], None], *, with_tour: bool) -> None:
    """Hands what is typed to `run`, until the user leaves."""
    console.note(_greeting(scope, with_tour))
    prompt: PromptSession[str] = PromptSession(
        PROMPT,
        multiline=True,
        prompt_continuation=lambda width, _, is_wrapped: " " * width if is_wrapped else CONTINUATION,
        lexer=_Colours(),
        completer=_Names(scope),
        complete_while_typing=False,
        history=_history(),
        enable_history_search=True,
        auto_suggest=None if os.environ.get("NO_COLOR") else AutoSuggestFromHistory(),  # only colour sets it apart
        enable_suspend=True,
        key_bindings=_keys(),
        output=create_output(always_prefer_tty=True),  # the results may be going to a file
    )
    while True:
        with suppress(KeyboardInterrupt):  # at the prompt, or once more while work is being stopped
            try:
                text = prompt.prompt()
            except EOFError:
                return
            if text.strip() in _LEAVING and text.strip() not in scope.values:
                return
            if text.strip():
                _answer(text, console, run)


def _answer(text: str, console: Console, run: Callable[[Source], None]) -> None:
    console.start_afresh()
    try:
        run(Source(text))
    except KeyboardInterrupt:
        console.finished()
        console.note("\nStopped. Your tables and names are kept.")
    except Exception as error:
        console.fail(error)
    console.note("")


def _greeting(scope: Scope, with_tour: bool) -> str:
    lines = [f"pltr {__version__}. Type help for the language. Tab completes, Alt+Enter adds a line, Ctrl-D leaves."]
    if with_tour:
        width = max(len(text) for text, _ in THINGS_TO_TRY)
        lines += ["Things to try:", *(f"  {text:{width}}  # {question}" for text, question in THINGS_TO_TRY)]
    elif "R" in scope.tables():
        lines.append("Start with: describe R")
    else:
        lines.append('Start with: load R from "file.csv"')
    return "\n".join([*lines, ""])


def _keys() -> KeyBindings:
    keys = KeyBindings()

    @keys.add("enter", filter=~is_searching & ~completion_is_selected)
    def run_or_go_on(event: KeyPressEvent) -> None:
        buffer = event.current_buffer
        if buffer.document.text_before_cursor.endswith("\\"):
            buffer.delete_before_cursor()
            buffer.insert_text(_NEW_LINE)
        elif is_complete(buffer.text) or not buffer.document.lines[-1].strip():  # an empty line gives up
            buffer.validate_and_handle()
        else:
            buffer.insert_text(_NEW_LINE)

    @keys.add("enter", filter=completion_is_selected)
    def take_completion(event: KeyPressEvent) -> None:
        event.current_buffer.complete_state = None

    @keys.add("escape", "enter", filter=~is_searching)
    def add_line(event: KeyPressEvent) -> None:
        event.current_buffer.insert_text(_NEW_LINE)

    return keys


def _history() -> History:
    """In a file that only its owner can read, as statements quote data; or in memory, if none can be written."""
    try:
        path = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state") / "pltr" / "history"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(0o600)
        path.open("ab").close()
    except OSError, RuntimeError:
        return InMemoryHistory()
    return FileHistory(path)


class _Colours(Lexer):
    def lex_document(self, document: Document) -> Callable[[int], StyleAndTextTuples]:
        lines = highlighted(document.text)
        return lambda number: [*lines[number]]


class _Names(Completer):
    def __init__(self, scope: Scope) -> None:
        self._scope = scope

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterator[Completion]:
        for suggestion in complete(document.text_before_cursor, self._scope):
            yield Completion(suggestion.text, -suggestion.replaces, display_meta=suggestion.kind)
