"""Texts as a file holds them, and as they were meant."""

import unicodedata

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pltr.arrays import Ints
from pltr.tables.buffers import BEYOND_ASCII, counts_of, encode, from_numpy, from_texts, holds_bytes, spread, to_numpy
from pltr.tables.column import Doubt
from pltr.tables.options import excerpt

_FORMULA = r"'*\s*[-=+@]"  # an apostrophe before these keeps a spreadsheet from running the cell


def defused(texts: pa.Array) -> pa.Array:
    """For a CSV file. `revived` is its inverse."""
    return pc.replace_substring_regex(texts, f"^({_FORMULA})", r"'\1")


def revived(texts: pa.Array) -> pa.Array:
    if not holds_bytes(texts, b"''"):
        return texts
    return pc.replace_substring_regex(texts, f"^'({_FORMULA})", r"\1")


def tidied(texts: pa.Array) -> pa.Array:
    """Without the spaces around them, and alike where they look alike: accents composed, no-break spaces plain."""
    if not holds_bytes(texts, BEYOND_ASCII):
        return pc.utf8_trim_whitespace(texts) if holds_bytes(texts, b"\0 ") else texts
    texts = pc.replace_substring(pc.utf8_trim_whitespace(texts), "\xa0", " ")
    if not holds_bytes(texts, b"\xcc\xff"):  # all below U+0300, where the combining marks begin
        return texts
    accented = pc.invert(pc.string_is_ascii(texts))
    composed = from_texts(unicodedata.normalize("NFC", text) for text in texts.filter(accented).to_pylist())
    return pc.replace_with_mask(texts, accented, composed.cast(texts.type))


def respelled(codes: Ints, levels: pa.Array, spellings: pa.Array) -> tuple[Ints, pa.Array]:
    """Each level under its new spelling; those that become equal merge, and null is a gap."""
    if spellings is levels or spellings.equals(levels):
        return codes, levels
    merged, levels = encode(spellings)
    return spread(merged, codes), levels


def settle_case(codes: Ints, levels: pa.Array, case: str | None, where: str) -> tuple[Ints, pa.Array, Doubt | None]:
    """Levels that differ only in case are kept apart, merged under the commonest spelling, or else in doubt."""
    if case == "keep" or not all(holds_bytes(levels, letters, BEYOND_ASCII) for letters in (b"AZ", b"az")):
        return codes, levels, None
    groups, distinct = encode(pc.utf8_lower(levels))
    if len(distinct) == len(levels):
        return codes, levels, None
    if case is None:
        one, other = np.flatnonzero(groups == np.argmax(np.bincount(groups) > 1))[:2].tolist()
        message = f"{excerpt(levels[one].as_py())} and {excerpt(levels[other].as_py())} in {where} differ only in case"
        hint = 'load it using case = "merge" if they are the same, or case = "keep" if not'
        return codes, levels, Doubt(message, hint, "any use")
    alphabetical = np.argsort(to_numpy(pc.sort_indices(levels)))
    best_first = np.lexsort((-alphabetical, -counts_of(codes, len(levels))))
    commonest = best_first[np.unique(groups[best_first], return_index=True)[1]]
    return spread(groups, codes), levels.take(from_numpy(commonest)), None
