"""What a load tells: rows, column types, gaps, whatever was assumed, and every doubt."""

from collections.abc import Sequence

from pltr.tables.baskets import Baskets
from pltr.tables.column import Kind
from pltr.tables.relation import Relation
from pltr.words import counted

_PLURALS = {Kind.CATEGORY: "categories", Kind.ORDERED: "ordered categories"}
_MOST_DOUBTS = 8


def load_report(name: str, relation: Relation) -> list[str]:
    if isinstance(relation, Baskets):
        names = list(relation.hidden)
        size = f"{counted(len(relation), 'basket')} of {counted(len(relation.items), 'item')}"
        size += f", {len(relation.entries) / max(len(relation), 1):.1f} in a basket on average"
    else:
        names = relation.names
        size = f"{counted(len(relation), 'row')}, {counted(len(names), 'column')}"
    lines = [*_types(relation, names), *_gaps(relation, names), *relation.notes, *_doubts(relation, names)]
    return [f"{name}: {size}", *(f"  {line}" for line in lines)]


def listed(words: Sequence[str], most: int = 6) -> str:
    return ", ".join(words) if len(words) <= most + 1 else f"{', '.join(words[:most])} and {len(words) - most:,} more"


def _types(relation: Relation, names: list[str]) -> list[str]:
    by_kind = {kind: [name for name in names if relation.type(name).kind is kind] for kind in Kind}
    return [f"{counted(len(of), kind, _PLURALS.get(kind))}: {listed(of)}" for kind, of in by_kind.items() if of]


def _gaps(relation: Relation, names: list[str]) -> list[str]:
    counts = {name: relation.n_gaps(name) for name in names}
    most_first = [f"{name} {counts[name]:,}" for name in sorted(names, key=lambda name: -counts[name]) if counts[name]]
    return [f"gaps: {listed(most_first, 5)}"] if most_first else []


def _doubts(relation: Relation, names: list[str]) -> list[str]:
    doubts = [doubt for doubt in dict.fromkeys([relation.doubt, *(relation.type(n).doubt for n in names)]) if doubt]
    lines = [f"in doubt: {doubt.message} ({doubt.hint})" for doubt in doubts[:_MOST_DOUBTS]]
    if others := [name for name in names if relation.type(name).doubt in doubts[_MOST_DOUBTS:]]:
        lines.append(f"also in doubt: {listed(others)}")
    return lines
