"""A run as one page that needs nothing else: each statement with its result, and what it takes to repeat them."""

import hashlib
import platform
from base64 import b64encode
from collections import Counter
from contextlib import suppress
from dataclasses import asdict, replace
from datetime import datetime
from importlib import metadata, resources
from pathlib import Path
from typing import NamedTuple

from pltr.render.html import Card, card_of, templates
from pltr.render.html_tables import Grid, Strip
from pltr.render.plots import NoPicture, picture_of
from pltr.results.picture import Picture
from pltr.results.result import Result
from pltr.results.step import Step
from pltr.settings import UNSET, Settings
from pltr.syntax import tree
from pltr.tables.writing import replacing
from pltr.version import __version__

MOST_ROWS = 1000
_LIBRARIES = ("numpy", "scipy", "numba", "pyarrow")  # those that figures depend on


class Entry(NamedTuple):
    text: str
    card: Card | None
    is_met: bool | None  # None unless it is an assert
    settings: str  # those that differ from the report's


def write_report(path: Path, steps: list[Step], files: list[Path]) -> None:
    used = Counter(step.settings for step in steps if step.result is not None)
    usual = max(used, key=used.__getitem__, default=steps[-1].settings if steps else Settings())
    script = (resources.files("pltr.render") / "templates" / "tables.js").read_text("utf-8")
    page = templates().get_template("report.html")
    text = page.render(
        title=path.stem,
        written=datetime.now().astimezone().strftime("%Y-%m-%d %H:%M %Z"),
        entries=[_entry(step, usual) for step in steps],
        version=__version__,
        libraries=", ".join(
            [f"Python {platform.python_version()}", *(f"{n} {metadata.version(n)}" for n in _LIBRARIES)]
        ),
        settings=", ".join(_settings(usual)),
        files=_files(list(dict.fromkeys(files))),
        script=script,
        script_hash=b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    with replacing(path) as temporary:
        temporary.write_bytes(text.encode())


def _entry(step: Step, usual: Settings) -> Entry:
    if step.result is None:
        return Entry(step.text, None, None, "")
    card = card_of(step.result, MOST_ROWS)
    if isinstance(step.result, Result) and not isinstance(step.result, Picture):
        with suppress(NoPicture):
            card = replace(card, picture=picture_of(step.result, as_illustration=True))
    own = [setting for setting in _settings(step.settings) if setting not in _settings(usual)]
    return Entry(
        step.text, card, bool(step.result) if isinstance(step.statement, tree.Assert) else None, ", ".join(own)
    )


def _settings(settings: Settings) -> list[str]:
    """As `set` takes them."""

    def written(name: str, value: object) -> object:
        return f'"{value}"' if isinstance(value, str) else value if value is not None else UNSET[name]

    return [f"{name} = {written(name, value)}" for name, value in asdict(settings).items()]


def _files(paths: list[Path]) -> Grid:
    facts = list(map(_size_and_hash, paths))
    sizes, hashes = Strip("bytes", [size for size, _ in facts], True), Strip("SHA-256", [sha for _, sha in facts])
    return Grid([Strip("file", list(map(str, paths))), sizes, hashes])


def _size_and_hash(path: Path) -> tuple[str, str]:
    with suppress(OSError):
        if path.is_file():  # a pipe cannot be read twice
            with path.open("rb") as stream:
                return f"{path.stat().st_size:,}", hashlib.file_digest(stream, "sha256").hexdigest()
    return "", "could not be read again"
