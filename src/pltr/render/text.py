"""Any result, or an error, as text for a terminal."""

import re
from datetime import datetime

from pltr.errors import Error
from pltr.render.cells import plain_number
from pltr.render.errors import error_lines
from pltr.render.screen import Screen
from pltr.render.tables import answer_lines, table_lines
from pltr.render.verdicts import rank_rule_lines, rule_lines, verdict_lines
from pltr.results.result import Result, Text
from pltr.results.rule import RankRule, Rule
from pltr.results.table import Answers, Table
from pltr.results.verdict import Verdict

type Shown = int | float | str | datetime | Result


def as_text(result: Shown | Error, screen: Screen | None = None) -> str:
    """Without a screen, it is plain text of the default width."""
    return "\n".join(_lines(result, screen or Screen()))


def _lines(result: Shown | Error, screen: Screen) -> list[str]:
    match result:
        case Verdict():
            return verdict_lines(result, screen)
        case Rule():
            return rule_lines(result, screen)
        case RankRule():
            return rank_rule_lines(result, screen)
        case Answers():
            return answer_lines(result, screen)
        case Table():
            return table_lines(result, screen)
        case Text():
            return prose_lines(result.text, screen)
        case Error():
            return error_lines(result, screen)
        case Result():
            return [f"<{result.kind}>"]
        case bool():
            return [str(result).lower()]
        case int() | float():
            return [plain_number(result)]
    return [screen.safe(str(result).removesuffix(" 00:00:00") if isinstance(result, datetime) else result)]


def prose_lines(text: str, screen: Screen, style: str = "") -> list[str]:
    """A long line wraps under the text that follows its label, or else under its own start."""
    lines = []
    for line in text.split("\n"):
        body = line.lstrip(" ")
        indent = line.removesuffix(body)
        label = re.match(r"\S.*?  +", screen.safe(body))
        if label and len(indent + label[0]) < screen.width // 2:
            start = indent + label[0]
            lines += screen.paragraph(screen.safe(body)[label.end() :], style, start, " " * len(start))
        else:
            lines += screen.paragraph(body, style, indent, indent + "  " * bool(indent))
    return lines
