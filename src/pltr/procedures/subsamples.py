"""Many small samples of a few rows, in the form that a predicate reads."""

from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np

from pltr.arrays import Array, Floats, Ints
from pltr.stats.comparison import Sample
from pltr.stats.summaries import CoMoments, Histogram, Moments, Shape, Share


class SubSamples(NamedTuple):
    """Sample i holds row j of `values` `counts[i, j]` times."""

    values: Floats  # distinct rows in rising order, with a column for each tested column
    counts: Floats

    @classmethod
    def draw(cls, rows: Floats, sizes: Ints, random: np.random.Generator) -> Self:
        """With replacement, so that even a short column yields many."""
        values, frequencies = np.unique(rows, axis=0, return_counts=True)
        return cls(values, random.multinomial(sizes, frequencies / len(rows)).astype(np.float64))

    def take(self, samples: Ints) -> SubSamples:
        return SubSamples(self.values, self.counts[samples])

    def sample(self, i: int) -> Floats:
        return np.repeat(self.values, self.counts[i].astype(np.intp), axis=0)

    def moments(self) -> Moments:
        return Moments.weighted(self.values[:, 0], self.counts)

    def share(self) -> Share:
        return Share(self.counts.sum(axis=1), self.counts @ self.values[:, 0])

    def co_moments(self, order: int = 2) -> CoMoments:
        origins = self.values[self.counts.argmax(axis=1), None]  # a sample's own value keeps a zero variance exact
        x, y = np.moveaxis((self.values - origins) / np.fmax(np.ptp(self.values, axis=0), 1e-300), -1, 0)
        return CoMoments(np.stack([(self.counts * x**i * y**j).sum(axis=1) for i, j in CoMoments.exponents(order)], -1))

    def shape(self) -> Shape:
        return self.co_moments(4).shape()

    def histogram(self) -> Histogram:
        return Histogram(self.values[:, 0], self.counts)

    def rows(self) -> Iterator[Array]:
        return (self.sample(i)[:, 0] for i in range(len(self.counts)))

    def rank_moments(self, other: Sample, margin: float) -> None:
        return None

    def distances(self) -> None:
        return None

    def whole(self) -> Sample:
        return self

    def unstratified(self) -> Sample:
        return self
