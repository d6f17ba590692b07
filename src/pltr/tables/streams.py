"""A file's format, its bytes through any compression, and its text in blocks."""

import bz2
import codecs
import gzip
import io
import lzma
import re
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice
from pathlib import Path, PurePath
from typing import IO, Any

import numpy as np
import pyarrow as pa

from pltr.errors import Error
from pltr.run import Listener, Run
from pltr.settings import Settings

BLOCK_SIZE = 1 << 21
_MOST_LINES_IN_A_CELL = 50_000
_LOOKED_BACK = 1 << 14  # bytes
_OPENS_NO_CELL = re.compile(rb'"(?<!"")(?:"")*+[\w\x80-\xff]')  # backwards: an odd run of quotes after a letter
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
    return io.BufferedReader(pa.input_stream(path, "zstd")) if mode == "rb" else pa.output_stream(path, "zstd")


_COMPRESSED: dict[str, Callable[[Path, str], Any]] = {
    ".gz": partial(gzip.GzipFile, compresslevel=3),  # the default takes five times as long
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": _zstandard,
}


@dataclass(frozen=True)
class Block:
    """Whole records in UTF-8, each ending in a line feed."""

    raw: bytes  # a carriage return may stand before each line feed
    line: int  # the number of its first line
    is_last: bool

    @cached_property
    def data(self) -> bytes:
        return self.raw.replace(b"\r", b"")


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


def text_blocks(path: Path, encoding: str, size: int | None = None) -> Iterator[Block]:
    with opened(path) as stream:
        if codecs.lookup(encoding).name != "utf-8":
            stream = io.BytesIO(_decoded(stream.read(), encoding).encode())
        line, start = 1, stream.read(size or BLOCK_SIZE).removeprefix(codecs.BOM_UTF8)
        while start:
            data = start + stream.readline()
            if _ends_in_quotes(data, starts_in_quotes=False):
                data += b"".join(_to_closing_quote(stream))
            if b"\r" in data and _has_lone_return(data):
                data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
            if not data.isascii() or b"\0" in data:
                _decoded(data, "utf-8", line)
            start = stream.read(size or BLOCK_SIZE)
            yield Block(data if data.endswith(b"\n") else data + b"\n", line, not start)
            line += _count(data, "\n")


def _decoded(data: bytes, encoding: str, first_line: int = 1) -> str:
    try:
        text = data.decode(encoding)
        if "\0" not in text:
            return text
        before = text.partition("\0")[0]
    except UnicodeDecodeError as error:
        before = data[: error.start].decode(encoding, "replace")
    line = first_line + before.count("\n")
    raise undecodable(f"line {line}", encoding, is_marked_utf16=data[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))


def without_lines(blocks: Iterable[Block], count: int | None) -> Iterator[Block]:
    """What follows the file's first `count` lines."""
    for block in blocks:
        skipped = max((count or 0) + 1 - block.line, 0)
        if data := b"".join(block.raw.split(b"\n", skipped)[skipped:]) if skipped else block.raw:
            yield Block(data, block.line + skipped, block.is_last)


def _to_closing_quote(stream: IO[bytes]) -> Iterator[bytes]:
    for line in islice(stream, _MOST_LINES_IN_A_CELL):
        yield line
        if not _ends_in_quotes(line, starts_in_quotes=True):
            return


def _ends_in_quotes(data: bytes, *, starts_in_quotes: bool) -> bool:
    """Quotes are counted from the last that cannot open a cell, so that one as in 5" nail does not upset the count."""
    last = data.rfind(b'"')
    if last < 0:
        return starts_in_quotes
    if found := _OPENS_NO_CELL.search(data[max(last - _LOOKED_BACK, 0) : last + 1][::-1]):
        return data.count(b'"', last + 1 - found.start(), last + 1) % 2 == 1
    return (_count(data, '"') + starts_in_quotes) % 2 == 1


def _has_lone_return(data: bytes) -> bool:
    marks = np.frombuffer(data, np.uint8)
    return data.endswith(b"\r") or bool(((marks[:-1] == ord("\r")) & (marks[1:] != ord("\n"))).any())


def _count(data: bytes, mark: str) -> int:
    """Several times faster than `bytes.count`, and other threads can run meanwhile."""
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord(mark)))


def undecodable(place: str, encoding: str, *, is_marked_utf16: bool = False) -> Error:
    hint = 'name the file\'s encoding, as in: using encoding = "cp1252" (or "cp1250", "utf-16", ...)'
    return Error(
        f"{place} is not {encoding.upper()} text", 'load it using encoding = "utf-16"' if is_marked_utf16 else hint
    )


def in_parallel[T, U](job: Callable[[T], U], inputs: Iterable[T], ahead: int = 0) -> Iterator[U]:
    return Run(Settings(), Listener()).map(job, inputs, ahead=ahead)
