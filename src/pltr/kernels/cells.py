"""Kernels that type the cells of a delimited file in one pass. They decline whatever is not plainly written."""

from typing import Any

import numpy as np
from numpy import uint64 as Word

from pltr.arrays import Array, Floats, Ints, Mask
from pltr.kernels.support import inlined, kernel, lowest_bit, popcount
from pltr.kernels.text import byte_at, fused, places_of, put_word, word_at

ODD = np.inf  # stands for a cell that is neither a plain number nor a gap
_QUOTE, _BREAK, _RETURN, _SPACE, _MINUS, _POINT, _ZERO = b'"\n\r -.0'
_NA = Word(int.from_bytes(b"NA", "little"))
_NO_BREAK_SPACE = tuple("\xa0".encode())
_EACH_BYTE = 0x0101010101010101
_GOLDEN = Word(0x9E3779B97F4A7C15)
_LONGEST_NUMBER = 24  # bytes; it has at most 22 decimals, and so an exact power of ten
_TILE = 512


@kernel
def find_cells(text: Array, size: int, sep: int, ends: Array) -> tuple[int, int]:
    """Puts into `ends` the place of the line feed that starts the text, and of the mark after each cell.

    Gives the numbers of cells and of rows, or zeros if a quote is out of place.
    """
    origin, n_ends, n_breaks = np.int64(text.ctypes.data), 0, 0
    inside = Word(0)
    for at in range(0, size, 64):
        quotes, breaks = places_of(_QUOTE, origin + at), places_of(_BREAK, origin + at)
        marks = breaks | places_of(sep, origin + at)
        if quotes | inside:
            quoted = quotes
            for shift in 1, 2, 4, 8, 16, 32:
                quoted ^= quoted << Word(shift)
            quoted ^= inside
            borders = marks | quotes | places_of(_RETURN, origin + at)
            before = borders << Word(1) | Word(_is_border(text[max(at - 1, 0)], sep))
            after = borders >> Word(1) | Word(_is_border(text[at + 64], sep)) << Word(63)
            if quotes & ((quoted & ~before) | (~quoted & ~after)):
                return 0, 0
            marks &= ~quoted
            inside = Word(0) - (quoted >> Word(63))
        n_breaks += popcount(breaks & marks)
        place, n_ends = n_ends, n_ends + popcount(marks)
        while place < n_ends:
            for k in range(8):  # writing too many is quicker than a branch for each
                ends[Word(place + k)] = at + lowest_bit(marks | Word(1 << 63))
                marks &= marks - Word(1)
            place += 8
    return (0, 0) if inside else (n_ends - 1, n_breaks - 1)


@kernel
def are_full_rows(text: Array, ends: Array, sep: int, width: int) -> bool:
    """Whether a row ends after every `width` cells, and none is blank."""
    for first in range(0, len(ends) - 1, width):
        at, end = ends[first] + 1, ends[first + width]
        while at < end and (text[at] <= _SPACE or _is_border(text[at], sep) or text[at] in _NO_BREAK_SPACE):
            at += 1
        if at == end or text[end] != _BREAK:
            return False
    return True


@inlined
def _is_border(byte: int, sep: int) -> bool:
    return (byte == sep) | (byte == _QUOTE) | (byte == _BREAK) | (byte == _RETURN)


@inlined
def _cell(origin: Any, mark_before: Any, mark_after: Any) -> tuple[int, int]:
    """The addresses of its start and its end."""
    end = origin + mark_after
    return origin + mark_before + 1, end - (byte_at(end - 1) == _RETURN)


@kernel
def read_numbers(text: Array, ends: Array, width: int, columns: Ints, mark: int, values: Floats) -> Ints:
    """Fills a row of `values` for each of the columns, and gives how many of its cells are odd.

    A plain number is like -12.5, without a leading zero. Each step is a loop of its own, so that it vectorises.
    """
    origin, n_odd = np.int64(text.ctypes.data), np.zeros(len(columns), np.int64)
    stops, sizes = np.empty(_TILE, np.int64), np.empty(_TILE, np.int64)
    words, digits = np.empty(_TILE, np.uint64), np.empty(_TILE, np.uint64)
    signs, scales = np.empty(_TILE), np.empty(_TILE)
    for first in range(0, values.shape[1], _TILE):
        n = min(_TILE, values.shape[1] - first)
        for k in range(len(columns)):
            for i in range(n):
                cell = Word((first + i) * width + columns[k])
                start, stops[i] = _cell(origin, ends[cell], ends[cell + Word(1)])
                sizes[i], words[i] = stops[i] - start, word_at(start)
            longest = 0
            for i in range(n):
                signs[i], sizes[i], is_quoted = _sign_and_size(words[i], sizes[i])
                stops[i], digits[i], scales[i], longest = stops[i] - is_quoted, 0, 0, max(longest, sizes[i])
            for behind in range((min(longest, _LONGEST_NUMBER) + 7) & ~7, 0, -8):
                for i in range(n):
                    words[i] = word_at(stops[i] - behind)
                for i in range(n):
                    digits[i], scales[i] = _appended(digits[i], scales[i], words[i], behind - sizes[i], mark)
            own, odd = values[k, first:], 0
            for i in range(n):
                value = _quotient(digits[i], max(scales[i], 1.0))
                own[i] = signs[i] * value if (value < 2.0**53) & (signs[i] != 0) else ODD
                odd += own[i] == ODD
            n_odd[k] += odd
    return n_odd


@inlined
def _sign_and_size(head: Word, size: int) -> tuple[float, int, bool]:
    """From a cell's first bytes: its sign (NaN for a gap, 0 if odd), its size inside sign and quotes, any quote."""
    is_quoted = head & Word(255) == _QUOTE
    is_gap = (size == 2 * is_quoted) | ((size == 2) & (head & Word(0xFFFF) == _NA))
    head >>= Word(8 * is_quoted)
    is_negative = head & Word(255) == _MINUS
    head >>= Word(8 * is_negative)
    size = 0 if is_gap else size - 2 * is_quoted - is_negative
    one, two = head & Word(255), head >> Word(8) & Word(255)
    is_plain = (one >= _ZERO) & ((one > _ZERO) | (size == 1) | (two < _ZERO)) & (size > 0) & (size <= _LONGEST_NUMBER)
    return 1.0 - 2 * is_negative if is_plain else np.nan if is_gap else 0.0, size, is_quoted


@inlined
def _appended(digits: Word, scale: float, word: Word, n_before: int, mark: int) -> tuple[Word, float]:
    """The number digits / scale with a word's bytes written after it, but for the first `n_before`.

    The scale is 0 until the decimal mark has come, and infinite once the number has turned out to be odd.
    """
    word ^= Word(_ZERO * _EACH_BYTE)
    word ^= _first_bytes(word, n_before)
    point = (word | (word + Word((128 - 10) * _EACH_BYTE))) >> Word(7) & Word(_EACH_BYTE)  # or any other non-digit
    is_odd = (word & point * Word(255) != point * Word(mark ^ _ZERO)) | (point & (point - Word(1)) != 0)
    is_odd |= ((point != 0) & (scale != 0)) | (digits >= Word(10**11))
    left = point - Word(1) if point else Word(0)
    word = (word & left) << Word(8) | word & ~(left | point * Word(255))
    digits = digits * Word(10**7 if point else 10**8) + _eight_digits(word)
    return digits, np.inf if is_odd else scale * 1e8 + float(np.int32(_eight_digits(point)))


@inlined
def _eight_digits(word: Word) -> Word:
    word = (word * Word(10) + (word >> Word(8))) & Word(0x00FF00FF00FF00FF)
    word = (word * Word(100) + (word >> Word(16))) & Word(0x0000FFFF0000FFFF)
    return (word * Word(10000) + (word >> Word(32))) & Word(0xFFFFFFFF)


@inlined
def _quotient(digits: Word, scale: float) -> float:
    """The nearest float, found with twice a float's precision; NaN if even that leaves two candidates."""
    high, low = float(np.int64(digits >> Word(32))) * 2.0**32, float(np.int64(digits & Word(0xFFFFFFFF)))
    whole = high + low
    quotient = whole / scale
    rest = (fused(-quotient, scale, whole) + (low - (whole - high))) / scale
    value: float = quotient + rest * (1 + 2.0**-40)
    return value if value == quotient + rest * (1 - 2.0**-40) else np.nan


@kernel
def read_texts(text: Array, ends: Array, width: int, columns: Ints, codes: Array) -> tuple[Ints, Ints, Array, Mask]:
    """Fills a row of `codes` for each of the columns, which number its distinct cells.

    Gives those cells, without their quotes, for one column after the other: where each column's begin, their offsets,
    their bytes, and which are a bare NA.
    """
    origin, n_rows, bits = np.int64(text.ctypes.data), codes.shape[1], 4
    while 1 << bits < 2 * n_rows:
        bits += 1
    slots = np.empty(1 << bits, np.int32)
    seen = np.empty((n_rows, 4), np.uint64)  # the first two words, the size, the start
    firsts, offsets = np.zeros(len(columns) + 1, np.int64), np.empty(codes.size + 1, np.int64)
    spelled, is_gap = np.empty(len(text), np.uint8), np.empty(codes.size, np.bool_)
    starts, sizes = np.empty(_TILE, np.int64), np.empty(_TILE, np.int64)
    ones, twos, keys = np.empty(_TILE, np.uint64), np.empty(_TILE, np.uint64), np.empty(_TILE, np.uint64)
    offsets[0], target = 0, np.int64(spelled.ctypes.data)
    for k in range(len(columns)):
        for slot in range(len(slots)):
            slots[slot] = -1
        n_seen = 0
        for first in range(0, n_rows, _TILE):
            n = min(_TILE, n_rows - first)
            for i in range(n):
                cell = Word((first + i) * width + columns[k])
                starts[i], end = _cell(origin, ends[cell], ends[cell + Word(1)])
                sizes[i], ones[i], twos[i] = end - starts[i], word_at(starts[i]), word_at(starts[i] + 8)
            for i in range(n):
                ones[i], twos[i] = _first_bytes(ones[i], sizes[i]), _first_bytes(twos[i], sizes[i] - 8)
                keys[i] = _mixed(_mixed(Word(0), ones[i]), twos[i])
            for i in range(n):
                start, size, key = starts[i], sizes[i], keys[i]
                for at in range(16, size, 8):
                    key = _mixed(key, _first_bytes(word_at(start + at), size - at))
                place = key >> Word(64 - bits)
                while slots[place] >= 0:
                    code = Word(slots[place])
                    is_equal = (seen[code, 0] == ones[i]) & (seen[code, 1] == twos[i]) & (seen[code, 2] == Word(size))
                    if is_equal and (size <= 16 or _are_equal(start, np.int64(seen[code, 3]), size)):
                        break
                    place = (place + Word(1)) & Word(len(slots) - 1)
                if slots[place] < 0:
                    slots[place], entry = n_seen, firsts[k] + n_seen
                    seen[n_seen, 0], seen[n_seen, 1], seen[n_seen, 2], seen[n_seen, 3] = ones[i], twos[i], size, start
                    offsets[entry + 1] = offsets[entry] + _copy_unquoted(start, size, target + offsets[entry])
                    is_gap[entry] = ones[i] == _NA
                    n_seen += 1
                codes[k, Word(first + i)] = slots[place]
        firsts[k + 1] = firsts[k] + n_seen
    return firsts, offsets[: firsts[-1] + 1], spelled[: offsets[firsts[-1]]], is_gap[: firsts[-1]]


@kernel
def hash_texts(text: Array, offsets: Ints, place_bits: int, keys: Array) -> None:
    """For each text a hash, whose lowest bits give way to its place."""
    origin = np.int64(text.ctypes.data)
    for place in range(len(keys)):
        key, end = Word(0), offsets[place + 1]
        for at in range(offsets[place], end, 8):
            inside = min(at, len(text) - 8)  # this text is not padded
            key = _mixed(key, _first_bytes(word_at(origin + inside) >> Word(8 * (at - inside)), end - at))
        keys[place] = _mixed(key, Word(0)) >> Word(place_bits) << Word(place_bits) | Word(place)


@inlined
def _first_bytes(word: Word, n: int) -> Word:
    half = Word(32 - 4 * min(max(n, 0), 8))
    return word << half << half >> half >> half


@inlined
def _mixed(key: Word, word: Word) -> Word:
    return (key ^ word ^ (key >> Word(32))) * _GOLDEN


@inlined
def _are_equal(one: Any, other: Any, size: int) -> bool:
    differs = Word(0)
    for at in range(0, size, 8):
        differs |= _first_bytes(word_at(one + at) ^ word_at(other + at), size - at)
    return not differs


@inlined
def _copy_unquoted(start: int, size: int, target: int) -> int:
    """Gives the size of the copy. Up to seven bytes after it are overwritten too."""
    if byte_at(start) != _QUOTE:
        for at in range(0, size, 8):
            put_word(target + at, word_at(start + at))
        return size
    at, copied = start + 1, 0
    while at < start + size - 1:
        put_word(target + copied, word_at(at))
        copied += byte_at(at) != _RETURN
        at += 1 + (byte_at(at) == _QUOTE)
    return copied
