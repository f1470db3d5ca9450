"""Histograms pooled over repeats, and the percentiles that their samples support."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import accumulate

from barebench.stats.intervals import CONFIDENCE


@dataclass(frozen=True)
class Histogram:
    """The buckets that are not empty, by rising lower bound."""

    bounds: list[int]
    counts: list[int]

    @property
    def samples(self) -> int:
        return sum(self.counts)

    def percentile(self, share: float) -> int | None:
        """The lower bound of the percentile's bucket; None if the samples are too few.

        They are too few if all of them could well lie below the true percentile.
        """
        samples = self.samples
        if share**samples > 1 - CONFIDENCE:
            return None
        reached = zip(self.bounds, accumulate(self.counts), strict=True)
        return next(bound for bound, count in reached if count >= share * samples)

    def shares_at_or_above(self) -> list[float]:
        samples = self.samples
        return [count / samples for count in accumulate(reversed(self.counts))][::-1]


def pool(histograms: Iterable[list[int]]) -> Histogram | None:
    """The sum of histograms given as pairs of lower bound and count; None if it is empty."""
    buckets: Counter[int] = Counter()
    for pairs in histograms:
        for bound, count in zip(pairs[::2], pairs[1::2], strict=False):
            buckets[bound] += count
    bounds = sorted(bound for bound, count in buckets.items() if count > 0)
    return Histogram(bounds, [buckets[bound] for bound in bounds]) if bounds else None
