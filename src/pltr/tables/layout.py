"""Where the table is in a file: its separator, and the header under any titles."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice

from pltr.tables.numerals import NUMBER_GAPS
from pltr.tables.options import Options, excerpt
from pltr.words import counted

type Row = Sequence[str]

NO_SEPARATOR = "\x1f"  # for a file of one column
SAMPLE_ROWS = 100
COMMA_NUMBER = re.compile(r"[-+]?\d[\d.]*,\d+")
SEP_LINE = re.compile(r'"?sep=([,;\t| ])"?[,;\t]*\n', re.I)  # as Excel reads it
QUOTED = r'"[^"]*+(?:""[^"]*+)*+"'
_NUMBER = re.compile(r"[-+]?[.,]?\d[\d.,]*(?:[eE][-+]?\d+)?")
_MOST_DETAILS = 20  # lines above the header that are as wide as the table


def records(text: str, sep: str, line: int = 1) -> Iterator[tuple[int, list[str]]]:
    """The first line's number and the cells, still in their quotes, of each record of a text that ends in a newline."""
    mark = re.escape(sep)
    ending = r" *+\n| " if sep == " " else rf"{mark}|\n"
    cell = re.compile(rf" *+((?:{QUOTED})?[^{mark}\n]*+)({ending})")
    position = 0
    while position < len(text):
        start, position = position, text.index("\n", position) + 1
        if '"' not in (plain := text[start : position - 1]):
            yield line, plain.split(None if sep == " " else sep)
            line += 1
            continue
        cells = []
        for found in cell.finditer(text, start):
            cells.append(found[1])
            if found[2].endswith("\n"):
                position = found.end()
                break
        yield line, cells
        line += text.count("\n", start, position)


def unquoted(cell: str) -> str:
    found = re.match(QUOTED, cell)
    return (found[0][1:-1].replace('""', '"') + cell[found.end() :] if found else cell).strip()


def sample(text: str, sep: str, line: int = 1) -> tuple[list[int], list[Row]]:
    """The lines on which the first records and the one after them start, and the cells of those records."""
    first = list(islice(records(text + "\n", sep, line), SAMPLE_ROWS + 1))
    rows: list[Row] = [[unquoted(cell) if '"' in cell else cell.strip() for cell in cells] for _, cells in first[:-1]]
    return [line for line, _ in first], rows


def find_separator(text: str) -> str:
    """The one that gives most lines the same number of cells."""
    fits = {sep: _fit(_filled_rows(text, sep), sep) for sep in "\t;|," if sep in text}
    if any(fits.values()):
        return max(fits, key=fits.__getitem__)
    rows = _filled_rows(text, " ")
    in_columns = len({len(row) for row in rows}) == 1 and len(rows[0]) > 1
    return " " if in_columns and sum(map(_has_number, rows)) > len(rows) // 3 else NO_SEPARATOR


def _filled_rows(text: str, sep: str) -> list[Row]:
    return [row for row in sample(text, sep)[1] if any(row)]


def _fit(rows: list[Row], sep: str) -> int:
    wide = [row for row in rows if len(row) > 1]
    if not wide:
        return 0
    if len(rows[0]) == 1:  # a title, or else the header of a lone column in which the mark occurs
        if len(wide) < 2 or 2 * len(wide) <= len(rows) - rows.index(wide[0]):
            return 0
        if sep == "," and all(COMMA_NUMBER.fullmatch(",".join(row)) for row in wide):
            return 0
    width, count = Counter(map(len, wide)).most_common(1)[0]
    header = next(row for row in wide if len(row) == width)
    explains_commas = sep != "," and not _has_number(header) and has_comma_numbers(wide)
    return count + _MOST_DETAILS * explains_commas


def has_comma_numbers(rows: Sequence[Row]) -> bool:
    return any("," in cell and COMMA_NUMBER.fullmatch(cell) for row in rows for cell in row)


def reach(row: Row) -> int:
    """How far its filled cells go."""
    return next((position for position in range(len(row), 0, -1) if row[position - 1].strip()), 0)


def find_header(rows: Sequence[Row], options: Options) -> int:
    """The position of the table's first row; some row is filled."""
    reaches = [reach(row) for row in rows]
    if options.skip is not None or options.header is False:
        return next(position for position, far in enumerate(reaches) if far)
    counts = Counter(far for far in reaches if far > 1 or max(reaches) == 1)
    usual = max(counts.keys() - {0}, key=lambda far: (far * (counts[far] - 1), far))
    first = next(position for position, far in enumerate(reaches) if far >= usual)
    if _has_number(rows[first]):  # data, perhaps, under a header that lacks its last names
        for position in range(first):
            is_wide = 2 * reaches[position] > usual or (position + 1 == first and reaches[position] + 1 == usual)
            if is_wide and all(reaches[position:first]) and not _has_number(rows[position]):
                return position
    for position in range(first + 1, min(len(rows), _MOST_DETAILS)):
        if _are_details(rows[first:position]) and _heads_numbers(rows[position], rows[position + 1 :], usual):
            return position
    return first


def _are_details(rows: Sequence[Row]) -> bool:
    """Whether these are comments, or pairs of a name and a value that a colon or a blank line sets apart."""
    filled = [row for row in rows if any(row)]
    if all(row[0].startswith("#") or row[0].endswith(":") for row in filled):
        return len(filled[0][0]) > 1
    return not any(rows[-1]) and all(reach(row) <= 2 for row in filled)


def _heads_numbers(row: Row, below: Sequence[Row], usual: int) -> bool:
    if reach(row) < usual or _has_number(row) or any(cell in NUMBER_GAPS for cell in row[1:usual]):
        return False
    return any(map(_has_number, below[:3]))


def _has_number(row: Row) -> bool:
    return any(map(is_number, row))


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def skipped_note(above: Sequence[Row]) -> list[str]:
    titles = [" ".join(filter(None, row)) for row in above if any(row)]
    if not titles:
        return []
    return [f"skipped {counted(len(titles), 'title line')} ({excerpt(titles[0])}); skip = 0 starts at the top"]
