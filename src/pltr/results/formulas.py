"""Takes out of the answers' formulas what filling their holes has doubled."""

from collections.abc import Iterable

import pyarrow as pa
import pyarrow.compute as pc

from pltr.syntax.parser import parse
from pltr.syntax.printer import show

# Quoted text is matched only to be passed over. `not not (a or b)` has more gaps than `a or b`, so it stays, and so
# does a call, which may hide an `or`.
_TWICE_NEGATED = r"""("[^"]*"|`[^`]*`)|\bnot not (`[^`]*`|[^\s()"]+(?:[\s)]|$))"""


def tidied(formulas: pa.Array, events: Iterable[pa.Array]) -> pa.Array:
    """`events` are the texts that fill each hole."""
    may_be_twice_negated = False
    for texts in events:
        for text in texts.filter(pc.starts_with(texts, "(")).to_pylist():
            if text.endswith(")") and text == f"({show(parse(text)[0])})":
                formulas = pc.replace_substring(formulas, f"({text})", text)
        may_be_twice_negated |= bool(pc.any(pc.starts_with(texts, "not ")).as_py())
    if may_be_twice_negated and pc.any(pc.match_substring_regex(formulas, "not not ")).as_py():
        formulas = pc.replace_substring_regex(formulas, _TWICE_NEGATED, r"\1\2")
    return formulas
