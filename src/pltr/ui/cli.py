"""The command `pltr`."""

import argparse
import gc
import io
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from pltr.errors import Error, Source
from pltr.results.step import Step
from pltr.session import Session
from pltr.session.files import decoded_script, read_script
from pltr.syntax import tree
from pltr.syntax.parser import needs_quotes, parse
from pltr.tables.streams import is_compressed
from pltr.ui import demo
from pltr.ui.console import FORMATS, Console
from pltr.version import __version__
from pltr.words import quote
lazy from pltr.render.report import write_report
lazy from pltr.ui.repl import converse

DONE, UNMET, FAILED, INTERRUPTED = 0, 1, 2, 130
_OBJECTS_BETWEEN_COLLECTIONS = 30_000

_EXAMPLES = """\
examples:
  pltr --demo                      try it on a made-up table
  pltr patients.csv                explore a file as R
  pltr study.pltr -D delta=5       run a script
  pltr patients.csv -e 'R(age > 65)[bp] >*mean R(age < 21)[bp]'
  pltr -e help                     the language

exit code: 0, or 1 if an assert is unmet, or 2 after an error
"""


def command() -> int:
    """`main` in a process of its own, where the modules live to the end and need not be searched for garbage."""
    gc.freeze()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    try:
        return main()
    finally:
        gc.freeze()


def main(arguments: Sequence[str] | None = None) -> int:
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    options = _parser().parse_intermixed_args(arguments)
    console = Console(sys.stdout, sys.stderr, options.format)
    try:
        return _run(options, console)
    except KeyboardInterrupt:
        console.finished()
        console.note("Stopped.")
        return INTERRUPTED
    except Exception as error:
        console.fail(error)
        return FAILED


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "pltr",
        description="Check and search statistical claims about tables.\nWith no script and no -e, it starts the REPL.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    files = "a .pltr script, - for a script on standard input, or a table: the first is R, others go by their stems"
    add("files", nargs="*", metavar="FILE", help=files)
    add("-e", dest="texts", action="append", default=[], metavar="TEXT", help="statements to run; may be repeated")
    add("-D", dest="names", action="append", default=[], metavar="NAME=VALUE", help="name a number or a text")
    add("--demo", action="store_true", help="bring a table R of made-up patients")
    add("--format", choices=FORMATS, default="text", help="how results are printed (default: text)")
    add("--report", type=Path, metavar="OUT.html", help="also write every statement and result as one page")
    add("--check", action="store_true", help="only parse and type-check: search, save and print nothing")
    add("--version", action="version", version=f"pltr {__version__}")
    return parser


def _run(options: argparse.Namespace, console: Console) -> int:
    scripts = [name for name in options.files if name == "-" or name.lower().endswith(".pltr")]
    tables = [Path(name) for name in options.files if name not in scripts]
    is_interactive = not (scripts or options.texts) and sys.stdin.isatty()
    if is_interactive and options.check:
        raise Error("--check has nothing to check", "name a script, or give statements with -e")
    if options.report and options.report.suffix.lower() not in ("", ".html", ".htm"):  # it may be an input, misplaced
        raise Error(f"a report is HTML, and cannot be {options.report.name}", "as in study.pltr --report study.html")
    if options.report and not options.report.parent.is_dir():  # known now, rather than after a long search
        raise Error(f"cannot write {options.report.name}", f"there is no folder {options.report.parent}")
    if not (scripts or options.texts or is_interactive):
        scripts = ["-"]
    # Said as statements, the arguments appear in a report, and an error shows where to add an option.
    preamble = [*map(_let, options.names), *_loads(tables, taken={"R"} if options.demo else set())]
    sources: list[tuple[Source, Path | None]] = [(Source(text, "the command line"), None) for text in preamble]
    sources += [*map(_script, scripts), *((Source(text, "-e"), None) for text in options.texts)]

    session = Session(listener=console)
    session.open_files()
    if options.demo:
        session.bind("R", demo.patients())
        console.note(f"R: {demo.ROWS:,} rows. {demo.NOTICE}")
    reported: list[Step] = []

    def run(source: Source, folder: Path | None = None) -> None:
        for step in session.steps(source, folder=folder, dry=options.check):
            if options.report:
                reported.append(step)
            is_for_the_report = isinstance(step.statement, tree.Plot) and options.report and not is_interactive
            if not (options.check or is_for_the_report):
                console.show(step)

    for source, folder in sources:
        run(source, folder)
    if is_interactive:
        converse(session.scope, console, run, with_tour=options.demo)
    if options.check:
        console.note("No mistakes found.")
    elif options.report:
        write_report(options.report, reported, session.files_read)
        console.note(f"Wrote {options.report}")
    return UNMET if session.unmet and not is_interactive else DONE


def _script(name: str) -> tuple[Source, Path | None]:
    """Its text, and the folder that its paths start from."""
    if name == "-":
        return decoded_script(sys.stdin.buffer.read(), "<stdin>"), None
    return read_script(Path(name)), Path(name).parent


def _loads(paths: list[Path], taken: set[str]) -> Iterator[str]:
    for path in paths:
        content = Path(path.stem) if is_compressed(path) else path
        name = re.sub(r"\W+", "_", content.stem) if taken else "R"
        name = f"_{name}" if needs_quotes(name) else name
        if name in taken:
            raise Error(f"two tables would be called {name}", f"name one yourself: load S from {quote(str(path))}")
        taken = {*taken, name}
        yield f"load {name} from {quote(str(path))}{' as baskets' * (content.suffix.lower() == '.basket')}"


def _let(argument: str) -> str:
    """The value is a number, true, false or a quoted text if it reads as one, and else the text as it stands."""
    name, equals, value = argument.partition("=")
    if not equals or needs_quotes(name := name.strip()):
        raise Error(f"-D takes NAME=VALUE, not {argument}", "as in -D delta=5 or -D group=male")
    with suppress(Error):
        match parse(value):
            case [tree.Literal() | tree.Unary("-", tree.Literal(int() | float())) as node]:
                if node.span and node.span.text == value.strip():
                    return f"let {name} = {node.span.text}"
    return f"let {name} = {quote(value)}"
