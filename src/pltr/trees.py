"""What the syntax tree and the typed tree share: walking and rewriting immutable nodes."""

from collections.abc import Callable, Iterator
from dataclasses import fields, replace
from functools import cache, cached_property
from operator import is_not
from typing import Any, Self


class Tree:
    """A frozen dataclass whose fields may hold other trees, alone or in tuples."""

    @cached_property
    def children(self) -> tuple[Any, ...]:
        found = []
        for name in compared_fields(type(self)):
            value = getattr(self, name)
            if isinstance(value, Tree):
                found.append(value)
            elif isinstance(value, tuple):
                found += [part for part in value if isinstance(part, Tree)]
        return tuple(found)

    def walk(self) -> Iterator[Any]:
        """This node and all below it, in reading order."""
        waiting = [self]
        while waiting:
            node = waiting.pop()
            yield node
            waiting += node.children[::-1]

    def map_children(self, change: Callable[[Any], Any]) -> Self:
        changed: dict[str, Any] = {}
        for name in compared_fields(type(self)):
            value = getattr(self, name)
            if isinstance(value, Tree):
                if (new := change(value)) is not value:
                    changed[name] = new
            elif isinstance(value, tuple) and value:
                parts = tuple([change(part) if isinstance(part, Tree) else part for part in value])
                if any(map(is_not, parts, value, strict=True)):
                    changed[name] = parts
        return replace(self, **changed) if changed else self  # type: ignore[type-var]


def compared_values(node: Tree) -> list[Any]:
    return [getattr(node, name) for name in compared_fields(type(node))]


def _compared_fields(kind: Any) -> tuple[str, ...]:
    return tuple(field.name for field in fields(kind) if field.compare)


compared_fields: Callable[[Any], tuple[str, ...]] = cache(_compared_fields)
