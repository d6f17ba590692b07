"""Which files a session may reach."""

import glob
import os
from dataclasses import dataclass
from pathlib import Path

from pltr.errors import Error, Source
from pltr.syntax.statements import MAX_SCRIPT_CHARACTERS, too_long

_MAX_SCRIPT_BYTES = 4 * MAX_SCRIPT_CHARACTERS


@dataclass(frozen=True)
class Files:
    root: Path | None = None  # nothing outside this folder; with None, nothing at all
    is_open: bool = False  # as in the terminal, where the user's own rights are the limit

    def path(self, text: str, folder: Path | None) -> Path:
        """`folder` is that of the script that names the file."""
        try:
            if self.is_open:
                return (folder or Path()) / Path(text).expanduser()
            if self.root is None:
                raise Error("this session has no access to files", 'give it a folder: pltr.Session(files="data/")')
            path = (folder or self.root) / text
            # Saving replaces a link itself, so the folder that holds it must lie inside too.
            if not all(each.resolve().is_relative_to(self.root) for each in (path, path.parent)):
                raise Error(f"{text} lies outside the folder that this session may use", "move the file into it")
        except (OSError, ValueError, RuntimeError) as error:
            raise Error(f"{text!r} is no usable path: {error}") from None
        return path

    def matches(self, pattern: str, folder: Path | None) -> list[Path]:
        """The files that a pattern names, in the order of their names. Each is checked, since any may be a link."""
        if (path := self.path(pattern, folder)).exists():
            return [path]
        base = folder or self.root or Path()
        found = glob.glob(str(path) if pattern.startswith("~") else pattern, root_dir=base, recursive=True)  # noqa: PTH207
        try:
            paths = [self.path(str(base.absolute() / name), folder) for name in sorted(found)]
        except Error as error:
            raise Error(f"{pattern} matches a file outside the folder that this session may use", error.hint) from None
        if not paths:
            raise Error(f"no file matches {pattern}", 'a pattern looks like "events/*.parquet"')
        return list(dict.fromkeys(paths))


def path_text(path: object) -> str:
    """A path that comes from Python."""
    if not isinstance(path, str | os.PathLike):
        hint = 'a frame needs no loading: pass it by name, as in pltr.evaluate("rows(R)", R=frame)'
        raise Error(f"load takes a file's path, not {type(path).__name__}", hint * hasattr(path, "columns"))
    return os.fsdecode(path)


def read_script(path: Path) -> Source:
    try:
        with path.open("rb") as file:
            data = file.read(_MAX_SCRIPT_BYTES + 1)
    except (OSError, ValueError) as error:
        raise Error(f"cannot read {path.name}: {getattr(error, 'strerror', None) or error}") from None
    if len(data) > _MAX_SCRIPT_BYTES:
        raise too_long()
    return decoded_script(data, str(path))


def decoded_script(data: bytes, name: str) -> Source:
    try:
        return Source(data.decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n"), name)
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise Error(f"line {line} of {name} is not UTF-8", "save the script as UTF-8") from None
