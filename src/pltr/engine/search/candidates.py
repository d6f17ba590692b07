"""The candidates of one branch of a search, in a fixed order, and the size of its family."""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, partial
from math import comb, prod

import numpy as np

from pltr.arrays import Floats, Ints, Mask
from pltr.engine.chunks import CHUNK_SIZE, NO_HOLES, Chunk, Filling, batched
from pltr.engine.items.catalogue import Catalogue
from pltr.engine.judge import summaries_in
from pltr.engine.rows.summarising import Summariser
from pltr.engine.search.attribute_sets import AttributeSets
from pltr.engine.search.blocks import Block, Split, are_alike, blocks_of, fitting, limits_of, whole_levels
from pltr.engine.search.extending import Thinner
from pltr.engine.search.frequent import delivered, grow, is_sparse
from pltr.engine.search.joining import Join, in_first_order
from pltr.engine.search.limits import check_by_sample, too_many
from pltr.engine.sums.item_counter import MAX_CELLS, ItemCounter
from pltr.engine.sums.lattice import Lattice, Level
from pltr.engine.sums.monomials import Monomial
from pltr.engine.sums.names import Sums, events_key, remember
from pltr.engine.sums.planner import SumPlanner
from pltr.engine.sums.weights import Channels
from pltr.errors import Error
from pltr.plan.branches import Branch
from pltr.plan.claims import tests_of
from pltr.plan.floors import Floor
from pltr.plan.terms import Aggregate, Figure, Rows, Sides, Summary, Terms, Test, and_parts
from pltr.stats.predicates import RANK

type Maker = Callable[[], Chunk]  # so that the threads share the work of making chunks too

_FEW = 3 << 14  # candidates; smaller chunks are joined
_MAX_HELD = 60_000_000  # candidates on one side of a join
_GATHERED_ROWS = 1 << 24  # for one chunk


class Candidates:
    def __init__(self, branch: Branch, catalogue: Catalogue, summariser: Summariser) -> None:
        self.branch, self.catalogue, self.run = branch, catalogue, summariser.run
        self.planner = SumPlanner(catalogue, summariser)
        self.counter = ItemCounter(self.planner)
        self.blocks = blocks_of(branch)
        self.planner.may_scan = not any(summary.kind == "histogram" for summary in self._further_summaries())
        self.attribute_sets = AttributeSets(branch, self.counter)
        self._lattices: dict[tuple[object, ...], Lattice] = {}
        self._mined: list[tuple[Block, Lattice]] = []
        subjects = [branch.holes[name] for name in branch.symmetric]
        self._subjects_are_alike = are_alike(subjects, self.catalogue)
        first = {hole.name for block in self.blocks[:1] for hole in block.holes}
        self._ordered = branch.symmetric if self._subjects_are_alike and first >= set(branch.symmetric) else ()

    @cached_property
    def summaries(self) -> list[Summary]:
        """What judging a candidate takes."""
        wanted = list(summaries_in(self.branch.claim))
        for sides in dict.fromkeys(test.sides for test in tests_of(self.branch.claim)):
            left, right = sides.left, sides.right
            if sides.predicate.needs != "histogram" or not isinstance(right, Rows):
                continue
            ranks = self.planner.pooled_ranks(left, right) if sides.predicate is RANK and sides.margin == 0 else None
            if ranks or self.planner.is_scanned(left, right):
                wanted = [*(ranks or ()), *(summary for summary in wanted if summary.rows not in (left, right))]
        return [summary for summary in dict.fromkeys(wanted) if summary.holes]

    @cached_property
    def chunk_size(self) -> int:
        """So many candidates' summaries fit in little memory."""
        sizes = [2 * CHUNK_SIZE]
        for summary in *self.summaries, *self._further_summaries():
            channels, rows = self.planner.channels(summary), len(summary.rows.table)
            sizes.append(MAX_CELLS // prod(channels.shape) if channels else _GATHERED_ROWS // (rows + 1))
        return max(min(sizes), 1)

    def _further_summaries(self) -> Iterator[Summary]:
        """What the figures and conditions take, beside the comparisons themselves and plain counts."""
        branch, tests = self.branch, tests_of(self.branch.claim)
        waiting = [branch.claim, branch.where, branch.key.term, *branch.figures.values()]
        for term in waiting:
            match term:
                case Test(Sides(right=Rows())) if term in tests:
                    pass
                case Aggregate() | Test() | Figure("max_delta"):
                    yield from (summary for summary in summaries_in(term) if summary.holes)
                case _ if term.holes and not isinstance(term, Summary):
                    waiting += term.children

    def makers(self) -> Iterator[Maker]:
        if not self.attribute_sets.holes:
            return self._events() if self.blocks else self._batches([NO_HOLES])
        contexts = (make() for make in self._events()) if self.blocks else [NO_HOLES]
        return self._batches(chunk for each in contexts for chunk in self.attribute_sets.chunks(each))

    def _batches(self, chunks: Iterable[Chunk]) -> Iterator[Maker]:
        return (ready(piece) for chunk in batched(chunks, _FEW) for piece in chunk.pieces(self.chunk_size))

    def _events(self) -> Iterator[Maker]:
        block, *others = self.blocks
        if others:
            makers = self._joined()
        else:
            makers = self._batches(self._streamed(block) if len(block.holes) == 1 else self._split(block))
        if len(self.branch.symmetric) < 2 or self._ordered:
            return makers
        return (partial(self._in_first_order, make) for make in makers)

    def _in_first_order(self, make: Maker) -> Chunk:
        return in_first_order(make(), self.branch, self.catalogue)

    def floor_channels(self, floor: Floor) -> Channels:
        return Channels(self.planner.mask(floor.table, frozenset(and_parts(floor.within))))

    def _levels(self, block: Block, channels: Channels) -> Iterable[Level]:
        tally = self.planner.tally(block.floor.table)
        limits, floor = limits_of(block.holes, self.catalogue), block.floor.least
        may_deliver = not channels.lanes and is_sparse(tally, limits, channels, floor)
        if may_deliver and (levels := delivered(tally, limits, channels, floor, self.run)) is not None:
            return levels

        def counting(sets: Ints) -> tuple[Mask, Floats]:
            sums = tally.sums(sets, channels)
            return sums[:, 0, 0] >= floor, sums

        threads, thinner = 1 if tally.is_remote else self.run.threads, Thinner(tally, channels, floor, limits.items)
        return grow(self.catalogue, limits, counting, tally.batch, threads, self.run, thinner)

    def _streamed(self, block: Block) -> Iterator[Chunk]:
        """One hole's events as they are found, with the sums that a test needs if one pass gives them too."""
        [hole], floor = block
        channels = self.floor_channels(floor)
        if not len(self.catalogue.basket_items):
            channels = channels._replace(lanes=self._lanes_to_sum(floor, channels))
        for level in self._levels(block, channels):
            if level.sets.shape[1] >= hole.least:
                chunk = Chunk({hole.name: Filling.of(level.sets)}, len(level.sets))
                remember(chunk, Sums(floor.table, floor.holes, frozenset(), channels), level.sums)
                yield from chunk.pieces(CHUNK_SIZE)

    def _lanes_to_sum(self, floor: Floor, channels: Channels) -> Terms:
        """Those of the first summary that is over the very rows which the floor counts."""
        rows = Monomial(floor.holes, fixed=channels.mask)
        for summary in self.summaries:
            summed = self.planner.channels(summary)
            parts = self.planner.polynomial(summary.rows.table, summary.rows.condition) or ()
            if summed and summed.lanes and not summed.strata and summary.rows.table is floor.table and rows in parts:
                return summed.lanes
        return ()

    def _lattice(self, block: Block) -> Lattice:
        floor, channels, limits = block.floor, self.floor_channels(block.floor), limits_of(block.holes, self.catalogue)
        caps = sorted((own.tobytes(), cap) for own, cap in limits.caps)
        key = floor.table, channels, floor.least, limits.items.tobytes(), limits.most, *caps
        if key not in self._lattices:
            levels = whole_levels(self._levels(block, channels))
            lattice = self._lattices[key] = Lattice(levels)
            total = self.counter.total(floor.table, channels)
            lattice.sums[events_key(floor.table, channels)] = np.concatenate([total, *(level.sums for level in levels)])
            self.counter.lattices.append(lattice)
        self._mined.append((block, self._lattices[key]))
        return self._lattices[key]

    def _split(self, block: Block) -> Iterator[Chunk]:
        lattice, floor, channels = self._lattice(block), block.floor, self.floor_channels(block.floor)
        ordered = self._ordered if floor.holes >= set(self._ordered) else ()
        split = Split(lattice, block.holes, self.catalogue, ordered)
        total = split.size
        if total > self.run.settings.max_candidates and split.is_exact:
            raise too_many(self.run, f"{total:,}")
        counts = lattice.sums[events_key(floor.table, channels)]
        label = f"{total:,} candidates" if split.is_exact else f"up to {total:,} candidates"
        counted = (summary.holes for summary in self.summaries if summary.kind == "count")
        unions = [floor.holes, *dict.fromkeys(holes for holes in counted if len(holes) > 1 and holes < floor.holes)]
        done = 0
        for chunk, together in split.chunks(unions):
            for holes, sets in zip(unions, together, strict=True):
                remember(chunk, Sums(floor.table, holes, frozenset(), channels), counts.take(sets, axis=0))
            done += chunk.size
            self.run.progress(label, done, total)
            yield chunk

    def _held(self, chunks: Iterable[Chunk]) -> Chunk | None:
        """All of one side of a join, as one chunk."""
        held: list[Chunk] = []
        for chunk in batched(chunks, _FEW):
            held.append(chunk)
            if sum(each.size for each in held) > _MAX_HELD:
                hint = "raise the support, lower a size, or list fewer columns in from"
                raise Error(f"?{' and ?'.join(chunk.fillings)} alone have more than {_MAX_HELD:,} fillings", hint)
        return Chunk.joined(held) if held else None

    def _joined(self) -> Iterator[Maker]:
        chunks: Iterable[Chunk] = self._split(self.blocks[0])
        for block in self.blocks[1:]:
            left, right = self._held(chunks), self._held(self._split(block))
            if left is None or right is None:
                return
            join = Join(left, right, self.branch, self.catalogue)
            if join.size > self.run.settings.max_candidates:
                check_by_sample(join.size, join.survivors, self.run)
            counts = [summary for summary in self.summaries if summary.kind == "count" and not summary.rows.strata]
            for side in left, right:
                self.counter.count([summary for summary in counts if summary.holes <= side.fillings.keys()], side)
            chunks = map(join.chunk, join.spans())
        for span in join.spans():
            self.run.progress(f"up to {join.size:,} candidates", span[0], join.size)
            yield partial(join.chunk, span)

    def family(self) -> int | None:
        """The product of the events that reach the floor alone, if that is what the family is."""
        if self.branch.own_floors is None:
            return None
        sizes = {min(floor.holes): self._events_alone(floor) for floor in self.branch.own_floors}
        subjects = [sizes.pop(name) for name in self.branch.symmetric if self._subjects_are_alike]
        return prod(sizes.values()) * (comb(subjects[0], len(subjects)) if subjects else 1)

    def _events_alone(self, floor: Floor) -> int:
        hole = self.branch.holes[min(floor.holes)]
        mined = (
            lattice
            for block, lattice in self._mined
            if block.floor._replace(holes=block.floor.holes & floor.holes) == floor
        )
        lattice = next(mined, None) or self._lattice(Block((hole,), floor))
        small = lattice.items[: lattice.starts[min(hole.most, lattice.depth) + 1]]
        return int(np.count_nonzero(fitting(hole, small, self.catalogue)))


def ready(chunk: Chunk) -> Maker:
    return lambda: chunk
