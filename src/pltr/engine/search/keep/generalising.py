"""`keep minimal`, `closed` and `maximal`: which answers are generalisations of which."""

from collections.abc import Iterator

import numpy as np

from pltr.arrays import Floats, Ints, Mask
from pltr.engine.chunks import Chunk, Filling, distinct, piled, sizes_of, united
from pltr.engine.search.candidates import Candidates
from pltr.engine.search.keep.productive import left_holes
from pltr.errors import Error

_MAX_LINKS = 200_000_000


class Generalisations:
    """A graph of the answers and all their generalisations, linked one step at a time. The answers come first."""

    def __init__(self, candidates: Candidates, answers: Chunk) -> None:
        self.candidates, self.answers = candidates, answers
        branch = candidates.branch
        self._holes = left_holes(branch.rule) if branch.rule else list(answers.fillings)
        self._width = max(filling.events.items.shape[1] for filling in answers.fillings.values())
        self._wider = _wider_items(candidates)
        self._nodes, links = self._graph()
        self._special, self._general = links

    def _graph(self) -> tuple[int, Ints]:
        """The number of nodes, and the two ends of each link."""
        nodes = frontier = self._matrix(self.answers)
        links = [np.zeros((2, 0), np.int32)]
        while len(frontier):
            self.candidates.run.check()
            steps = [(rows, self._matrix(chunk)) for rows, chunk in self._steps(frontier) if len(rows)]
            if not steps:
                break
            if sum(link.shape[1] for link in links) + sum(len(rows) for rows, _ in steps) > _MAX_LINKS:
                hint = "raise the floor, or lower a size"
                raise Error("these answers have too many generalisations to compare", hint)
            stack = np.concatenate([nodes, *(matrix for _, matrix in steps)])
            firsts, numbers = distinct(stack)
            special = np.concatenate([rows for rows, _ in steps]) + len(nodes) - len(frontier)
            links.append(np.array([special, numbers[len(nodes) :]], np.int32))
            nodes, frontier = stack[firsts], stack[firsts[len(nodes) :]]
        return len(nodes), np.hstack(links)

    def _matrix(self, chunk: Chunk) -> Ints:
        """One row a candidate, in the form in which it would be reported."""
        sets, symmetric = self.candidates.attribute_sets, self.candidates.branch.symmetric
        chunk = sets.as_reported(chunk) if sets.holes else chunk
        padding = np.zeros((0, self._width), np.int32)
        matrices = {name: piled([padding, chunk.fillings[name].items]) for name in self.answers.fillings}
        if symmetric:
            subjects = np.stack([matrices[name] for name in symmetric])
            order = np.argsort(subjects[:, :, :1], axis=0)
            matrices |= dict(zip(symmetric, np.take_along_axis(subjects, order, axis=0), strict=True))
        return np.hstack(list(matrices.values()))

    def _steps(self, matrix: Ints) -> Iterator[tuple[Ints, Chunk]]:
        """Some of the rows, each with one item dropped or widened."""
        matrices = dict(zip(self.answers.fillings, np.hsplit(matrix, len(self.answers.fillings)), strict=True))
        chunk = Chunk({name: Filling.of(items) for name, items in matrices.items()}, len(matrix))
        for name in self._holes:
            items = matrices[name]
            may_drop = sizes_of(items) > self.candidates.branch.holes[name].least
            for position, column in enumerate(items.T):
                changes = [(may_drop & (column >= 0), np.full(len(items), -1))]
                changes += [(wider >= 0, wider) for wider in self._wider[column].T]
                for mask, new in changes:
                    rows = np.flatnonzero(mask)
                    changed = items[rows]
                    changed[:, position] = new[rows]
                    yield rows, chunk.take(rows).but({name: Filling.of(united(changed))})

    def _largest(self, values: Floats, sources: Ints, targets: Ints) -> Floats:
        """For each answer, the largest value of another answer that leads to it."""
        own, reached = np.full((2, self._nodes), -np.inf)
        own[: len(values)] = values
        while True:
            self.candidates.run.check()
            before = reached.copy()
            np.maximum.at(reached, targets, np.maximum(own, before)[sources])
            if np.array_equal(before, reached):
                return np.asarray(reached[: len(values)])

    def minimal(self) -> Mask:
        return self._largest(np.zeros(self.answers.size), self._general, self._special) < 0

    def maximal(self) -> Mask:
        return np.equal(np.bincount(self._general, minlength=self._nodes)[: self.answers.size], 0)

    def closed(self, sizes: Floats) -> Mask:
        is_closed: Mask = self._largest(sizes, self._special, self._general) < sizes * (1 - 1e-14)
        return is_closed


def _wider_items(candidates: Candidates) -> Ints:
    """For each item, and last for the padding, those that cover one value more."""
    wider = candidates.catalogue.wider()
    matrix = np.full((candidates.catalogue.size + 1, max(map(len, wider.values()), default=0)), -1, np.int32)
    for number, others in wider.items():
        matrix[number, : len(others)] = others
    return matrix
