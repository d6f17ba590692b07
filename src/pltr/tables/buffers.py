"""Arrays from numpy to Arrow and back. Arrow's own converters import pandas, which would double a short run."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pltr.arrays import Array, Ints, Mask
lazy from pltr.kernels.cells import hash_texts

TEXT = pa.large_string()
MANY_TEXTS = 1 << 21
BEYOND_ASCII = b"\x80\xff"
STRETCH = 1 << 15  # rows whose temporary arrays stay in the cache


def whole(array: pa.Array | pa.ChunkedArray) -> pa.Array:
    if not isinstance(array, pa.ChunkedArray):
        return array
    if array.num_chunks == 0:
        return pa.nulls(0, array.type)
    return array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()


def to_numpy(array: pa.Array | pa.ChunkedArray, gap: float = 0) -> Array:
    """Numbers or booleans, with `gap` for nulls. Numbers without nulls are not copied."""
    array = whole(array)
    if pa.types.is_boolean(array.type):
        return to_numpy(array.cast(pa.uint8()), gap).view(np.bool_)
    letter = "f" if pa.types.is_floating(array.type) else "i" if pa.types.is_signed_integer(array.type) else "u"
    dtype = np.dtype(f"{letter}{array.type.byte_width}")
    values = np.frombuffer(array.buffers()[1] or b"", dtype, array.offset + len(array))[array.offset :]
    return np.where(to_numpy(array.is_null()), gap, values) if array.null_count else values


def from_numpy(values: Array, gaps: Mask | None = None) -> pa.Array:
    data = _bits(values) if values.dtype.kind == "b" else pa.py_buffer(np.ascontiguousarray(values).view(np.uint8))
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [_known(gaps), data])


def _known(gaps: Mask | None) -> pa.Buffer | None:
    return _bits(~gaps) if gaps is not None and gaps.any() else None


def _bits(mask: Mask) -> pa.Buffer:
    return pa.py_buffer(np.packbits(mask, bitorder="little"))


def from_texts(texts: Iterable[str | None]) -> pa.Array:
    encoded = [None if text is None else text.encode(errors="replace") for text in texts]
    offsets = np.cumsum([0, *(len(text or b"") for text in encoded)], dtype=np.int64)
    gaps = np.array([text is None for text in encoded]) if None in encoded else None
    return from_bytes(b"".join(filter(None, encoded)), offsets, gaps)


def from_bytes(data: bytes | Array, offsets: Ints, gaps: Mask | None = None) -> pa.Array:
    """The texts that lie between these offsets."""
    kind = TEXT if offsets.dtype == np.int64 else pa.string()
    return pa.Array.from_buffers(kind, len(offsets) - 1, [_known(gaps), pa.py_buffer(offsets), pa.py_buffer(data)])


def to_bytes(texts: pa.Array) -> tuple[Array, Ints]:
    """The bytes of all the texts, and the offsets at which they part."""
    _, offsets, data = texts.buffers()
    width = np.int64 if texts.type == TEXT else np.int32
    bounds = np.frombuffer(offsets, width, texts.offset + len(texts) + 1)[texts.offset :]
    return np.frombuffer(data or b"", np.uint8, bounds[-1])[bounds[0] :], bounds - bounds[0] if bounds[0] else bounds


def scalar(text: str) -> pa.Scalar:
    return from_texts([text])[0]


def with_gaps(array: pa.Array, gaps: Mask) -> pa.Array:
    return pc.if_else(from_numpy(gaps), pa.nulls(1, array.type)[0], array) if gaps.any() else array


def matches(texts: pa.Array, pattern: str) -> Mask:
    return to_numpy(pc.match_substring_regex(texts, pattern))


def among(texts: pa.Array, words: Iterable[str]) -> Mask:
    listed = from_texts(words)
    if len(texts) < MANY_TEXTS:
        return to_numpy(pc.is_in(texts, value_set=listed))
    found: Mask = np.diff(to_bytes(texts)[1]) <= np.diff(to_bytes(listed)[1]).max(initial=0)
    found[found] = to_numpy(pc.is_in(texts.filter(from_numpy(found)), value_set=listed))
    return found


def holds_bytes(texts: pa.Array, *spans: bytes) -> bool:
    """Whether any text has a byte in one of the spans, such as b"az"."""
    data = to_bytes(texts)[0]
    parts = (data[start : start + 8 * STRETCH] for start in range(0, len(data), 8 * STRETCH))
    return any((part - np.uint8(first) <= last - first).any() for part in parts for first, last in spans)


def encode(texts: pa.Array | pa.ChunkedArray) -> tuple[Ints, pa.Array]:
    """A code for each text (-1 for null), and the distinct texts in the order of their first appearance."""
    if isinstance(texts, pa.DictionaryArray):
        merged, levels = encode(texts.dictionary)
        narrow = merged.astype(np.min_scalar_type(-len(levels) - 2), copy=False)
        return spread(narrow, to_numpy(texts.indices, -1)), levels
    if len(texts) >= MANY_TEXTS and (found := _encode_identifiers(texts)):
        return found
    return _encode_by_table(texts)


def _encode_by_table(texts: pa.Array | pa.ChunkedArray) -> tuple[Ints, pa.Array]:
    encoded = pc.dictionary_encode(texts)
    chunks = encoded.chunks if isinstance(encoded, pa.ChunkedArray) else [encoded]
    if not chunks:
        return np.zeros(0, np.int32), from_texts([])
    return to_numpy(pa.chunked_array([chunk.indices for chunk in chunks]), -1), chunks[-1].dictionary.cast(TEXT)


def _encode_identifiers(texts: pa.Array | pa.ChunkedArray) -> tuple[Ints, pa.Array] | None:
    """If few texts repeat. Sorted hashes show which may, in a tenth of the time that a table of them all takes."""
    step = len(texts) // STRETCH
    if len(texts.take(from_numpy(np.arange(0, len(texts), step))).drop_null().unique()) < 0.99 * STRETCH:
        return None
    texts, place_bits = whole(texts.cast(TEXT)), len(texts).bit_length()
    keys = np.empty(len(texts), np.uint64)
    hash_texts(*to_bytes(texts), place_bits, keys)
    keys.sort()
    may_repeat = np.zeros(len(texts), np.bool_)
    for start in range(0, len(keys), STRETCH):
        some = keys[start : start + STRETCH + 1]
        alike = np.flatnonzero(some[1:] ^ some[:-1] < 1 << place_bits)
        may_repeat[some[np.append(alike, alike + 1)] & (1 << place_bits) - 1] = True
    del keys
    rows = np.flatnonzero(may_repeat | to_numpy(texts.is_null()))
    own, _ = _encode_by_table(texts.take(from_numpy(rows)))
    is_first = np.ones(len(texts), np.bool_)
    is_first[rows] = np.diff(np.maximum.accumulate(own), prepend=-1) > 0
    codes = is_first.cumsum(dtype=np.int32)
    codes -= 1
    codes[rows] = spread(codes[rows[is_first[rows]]], own)
    return codes, texts if is_first.all() else texts.filter(from_numpy(is_first))


def counts_of(codes: Ints, size: int) -> Ints:
    """How often each code below `size` occurs; -1 is not counted. `bincount` would widen them all at once."""
    step = max(STRETCH, 4 * size)
    stretches = (np.add(codes[start : start + step], 1, dtype=np.intp) for start in range(0, len(codes), step))
    return sum((np.bincount(some, minlength=size + 1)[1:] for some in stretches), np.zeros(size, np.int64))


def spread(per_level: Array, codes: Ints, gap: object = -1) -> Array:
    """Each row's value, from its level's."""
    values = np.append(per_level, np.array(gap, per_level.dtype))
    rows = np.empty(len(codes), values.dtype)
    for start in range(0, len(codes), STRETCH):  # `take` is the quickest way, but it widens all the codes at once
        values.take(codes[start : start + STRETCH], out=rows[start : start + STRETCH], mode="wrap")
    return rows
