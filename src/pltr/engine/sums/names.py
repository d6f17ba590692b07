"""The names under which sums are remembered with a chunk, or with a list of events."""

from typing import Any, NamedTuple

from pltr.arrays import Floats
from pltr.engine.chunks import Chunk
from pltr.engine.sums.weights import Channels
from pltr.tables.relation import Relation


class Sums(NamedTuple):
    """Names the sums over the rows where some holes are true and some are known."""

    table: Relation
    true: frozenset[str]
    known: frozenset[str]
    channels: Channels

    @property
    def key(self) -> tuple[frozenset[str], Sums]:
        return self.true | self.known, self


def events_key(table: Relation, channels: Channels, *, true: bool = True, known: bool = False) -> tuple[Any, ...]:
    return table, channels, true, known


def remember(chunk: Chunk, name: Sums, sums: Floats) -> None:
    chunk.memo[name.key] = sums
    if name.channels.lanes:
        chunk.memo[name._replace(channels=name.channels._replace(lanes=())).key] = sums[:, :, :1]
