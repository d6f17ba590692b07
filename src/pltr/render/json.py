"""A result as one line of JSON."""

import json
import math
from datetime import datetime
from typing import IO, Any

import numpy as np

from pltr.render.rows import columns_of
from pltr.render.text import Shown
from pltr.results.result import Figures, Result, Text
from pltr.results.table import Answers, Table
from pltr.results.verdict import Verdict
from pltr.tables.writing import json_lines


def write_json(result: Shown, stream: IO[bytes]) -> None:
    """A relation's rows go out in blocks, so that they are never all held as text."""
    fields = json.dumps({name: _plain(value) for name, value in _fields(result).items()}, allow_nan=False).encode()
    if not isinstance(result, Table):
        stream.write(fields + b"\n")
        return
    stream.write(fields[:-1] + b', "rows": [')
    columns = columns_of(result.relation)
    for number, lines in enumerate(json_lines(columns) if columns else ()):
        stream.write(b"," * bool(number) + lines[:-1].replace(b"\n", b","))
    stream.write(b"]}\n")


def _fields(result: Shown) -> dict[str, Any]:
    match result:
        case Verdict():
            test = {"alpha": result.alpha, "sidedness": result.sidedness or None}
            return {"kind": result.kind, "formula": result.formula, **result.to_dict(), **test, "notes": result.notes}
        case Figures():
            return {"kind": result.kind, "formula": result.formula, **result.to_dict()}
        case Answers():
            return {"kind": result.kind, "tested": result.tested, "correction": result.account.correction}
        case Text():
            return {"kind": result.kind, "value": result.text}
        case Result():
            return {"kind": result.kind}
        case datetime():
            return {"kind": "date", "value": result.isoformat()}
    return {"kind": "text" if isinstance(result, str) else "number", "value": result}


def _plain(value: object) -> object:
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"
    return value
