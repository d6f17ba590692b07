"""Write the tables of docs/measures.md again, from the comments and formulas of the library.

python scripts/measure_table.py
"""

import re
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from pltr.plan.scope import Definition, library
from pltr.procedures.measuring import DEFAULT_MEASURES

PAGE = Path(__file__).parents[1] / "docs/measures.md"
START, END = "<!-- written by scripts/measure_table.py -->\n", "<!-- end -->\n"


def section(definition: Definition) -> str:
    span = definition.span
    return re.findall(r"^# --- (.*) ---$", span.source.text[: span.start], re.MULTILINE)[-1]


def row(definition: Definition) -> str:
    meaning, _, values = " ".join(definition.help.partition("Example:")[0].split()).partition(" Range: ")
    formula = " ".join(definition.span.text.partition("=")[2].split())
    name = f"`{definition.name}`" + " †" * (definition.name in DEFAULT_MEASURES)
    return f"| {name} | `{formula}` | {values} | {meaning} |\n"


def tables() -> Iterator[str]:
    measures = [definition for definition in library().values() if definition.keyword == "measure"]
    yield f"\nThere are {len(measures)}. A † marks the {len(DEFAULT_MEASURES)} of Tan, Kumar and Srivastava.\n"
    for title, members in groupby(measures, section):
        yield f"\n### {title}\n\n| Name | Formula | Range | Meaning |\n|---|---|---|---|\n"
        yield from map(row, members)
    yield "\n"


def current_page() -> str:
    before, _, rest = PAGE.read_text("utf-8").partition(START)
    return "".join([before, START, *tables(), END, rest.partition(END)[2]])


if __name__ == "__main__":
    PAGE.write_text(current_page(), "utf-8")
