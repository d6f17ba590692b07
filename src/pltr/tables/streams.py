"""A file's format, its bytes through any compression, and its text in blocks."""

import bz2
import gzip
import io
import lzma
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice
from pathlib import Path, PurePath
from typing import IO, Any, NamedTuple, TypeVar

import numpy as np
import pyarrow as pa

from pltr.errors import Error
from pltr.run import Listener, Run, Settings

T = TypeVar("T")
U = TypeVar("U")

BLOCK_SIZE = 1 << 22
_MOST_LINES_IN_A_CELL = 50_000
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
    ".gz": partial(gzip.GzipFile, compresslevel=3),  # the default takes five times as long
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": _zstandard,
}


class Block(NamedTuple):
    """Whole records in UTF-8, each ending in a line feed."""

    data: bytes
    line: int  # the number of its first line
    is_last: bool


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
        line, start = 1, text.read(BLOCK_SIZE).removeprefix("\ufeff")
        while start:
            data = _as_utf8(start + text.readline(), line, encoding)
            if b'"' in data and _count(data, '"') % 2:  # a quoted cell may go on below
                data += _as_utf8("".join(_to_closing_quote(text)), line + _count(data, "\n"), encoding)
            start = text.read(BLOCK_SIZE)
            yield Block(data if data.endswith(b"\n") else data + b"\n", line, not start)
            line += _count(data, "\n")


def without_lines(blocks: Iterable[Block], count: int | None) -> Iterator[Block]:
    """What follows the file's first `count` lines."""
    for block in blocks:
        skipped = max((count or 0) + 1 - block.line, 0)
        if data := b"".join(block.data.split(b"\n", skipped)[skipped:]) if skipped else block.data:
            yield Block(data, block.line + skipped, block.is_last)


def _to_closing_quote(text: IO[str]) -> Iterator[str]:
    for line in islice(iter(text.readline, ""), _MOST_LINES_IN_A_CELL):
        yield line
        if line.count('"') % 2:
            return


def _count(data: bytes, mark: str) -> int:
    """Several times faster than `bytes.count`, and other threads can run meanwhile."""
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord(mark)))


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
