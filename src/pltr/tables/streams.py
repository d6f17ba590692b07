"""A file's format, its bytes through any compression, and its text in blocks."""

import bz2
import gzip
import io
import lzma
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePath
from typing import IO, Any, NamedTuple, TypeVar

import pyarrow as pa

from pltr.errors import Error
from pltr.run import Listener, Run, Settings

T = TypeVar("T")
U = TypeVar("U")

BLOCK_SIZE = 1 << 21
FORMATS = {
    "text": (".csv", ".tsv", ".tab", ".txt", ".dat", ".basket"),
    "Parquet": (".parquet", ".pq"),
    "Arrow": (".arrow", ".arrows", ".feather", ".ipc"),
    "Excel": (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"),
    "JSON": (".jsonl", ".ndjson", ".json"),
    "Stata": (".dta",),
    "SPSS": (".sav", ".zsav", ".por"),
    "SAS": (".sas7bdat", ".xpt"),
}


def _zstandard(path: Path, mode: str) -> Any:
    return (pa.input_stream if mode == "rb" else pa.output_stream)(path, "zstd")


_COMPRESSED: dict[str, Callable[[Path, str], Any]] = {
    ".gz": lambda path, mode: gzip.open(path, mode, compresslevel=3),  # the default takes five times as long
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": _zstandard,
}


class Block(NamedTuple):
    """Whole records in UTF-8, each ending in a line feed."""

    data: bytes
    line: int  # the number of its first line


def extension(path: Path) -> str:
    """That of the content: `.csv` for `A.CSV.gz`."""
    suffix = path.suffix.lower()
    if suffix == ".zip" and path.exists():
        with zipfile.ZipFile(path) as archive:
            return PurePath(_only_member(archive)).suffix.lower()
    return PurePath(path.stem).suffix.lower() if suffix in _COMPRESSED else suffix


def format_of(path: Path) -> str | None:
    suffix = extension(path)
    return next((name for name, extensions in FORMATS.items() if suffix in extensions), None)


def is_compressed(path: Path) -> bool:
    return path.suffix.lower() in (*_COMPRESSED, ".zip")


@contextmanager
def opened(path: Path, mode: str = "rb") -> Iterator[IO[bytes]]:
    if path.suffix.lower() == ".zip":
        with zipfile.ZipFile(path) as archive, archive.open(_only_member(archive)) as member:
            yield member
    else:
        with _COMPRESSED.get(path.suffix.lower(), Path.open)(path, mode) as stream:
            yield stream


def _only_member(archive: zipfile.ZipFile) -> str:
    names = [name for name in archive.namelist() if not name.endswith("/") and not PurePath(name).name.startswith(".")]
    if len(names) != 1:
        raise Error(f"the archive holds {len(names)} files", "unpack it, and load the one you want")
    return names[0]


def text_blocks(path: Path, encoding: str) -> Iterator[Block]:
    with opened(path) as stream, io.TextIOWrapper(stream, encoding, errors="surrogateescape") as text:
        line = 1
        while part := text.read(BLOCK_SIZE):
            parts = [part, text.readline()]
            in_quotes = '"' in part + parts[1] and (part.count('"') + parts[1].count('"')) % 2
            while in_quotes and (more := text.readline()):
                parts.append(more)
                in_quotes = more.count('"') % 2 == 0
            data = _as_utf8("".join(parts), line, encoding)
            if line == 1:
                data = data.removeprefix("\ufeff".encode())
            yield Block(data if data.endswith(b"\n") else data + b"\n", line)
            line += data.count(b"\n")


def _as_utf8(text: str, line: int, encoding: str) -> bytes:
    """Bytes that did not decode are lone surrogates by now, which tells the line that they are on."""
    try:
        if (fault := text.find("\0")) < 0:
            return text.encode()
    except UnicodeEncodeError as error:
        fault = error.start
    line += text.count("\n", 0, fault)
    raise undecodable(f"line {line}", encoding)


def undecodable(place: str, encoding: str) -> Error:
    hint = 'name the file\'s encoding, as in: using encoding = "cp1252" (or "cp1250", "utf-16", ...)'
    return Error(f"{place} is not {encoding.upper()} text", hint)


def in_parallel(job: Callable[[T], U], inputs: Iterable[T]) -> Iterator[U]:
    return Run(Settings(), Listener()).map(job, inputs)
