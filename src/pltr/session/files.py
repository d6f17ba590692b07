"""Which files a session may reach."""

from dataclasses import dataclass
from pathlib import Path

from pltr.errors import Error, Source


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
            if not path.resolve().is_relative_to(self.root):
                raise Error(f"{text} lies outside the folder that this session may use", "move the file into it")
        except (OSError, ValueError, RuntimeError) as error:
            raise Error(f"{text!r} is no usable path: {error}") from None
        return path


def read_script(path: Path) -> Source:
    try:
        return decoded_script(path.read_bytes(), str(path))
    except (OSError, ValueError) as error:
        raise Error(f"cannot read {path.name}: {getattr(error, 'strerror', None) or error}") from None


def decoded_script(data: bytes, name: str) -> Source:
    try:
        return Source(data.decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n"), name)
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise Error(f"line {line} of {name} is not UTF-8", "save the script as UTF-8") from None
