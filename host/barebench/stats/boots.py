"""How much the pooled boots of one machine differ."""

from dataclasses import dataclass
from statistics import median

from barebench.results import Row
from barebench.stats.intervals import Estimate, estimate, ratio
from barebench.stats.points import Sweep, samples


@dataclass(frozen=True)
class BootShift:
    """One boot against the others, over the points that it shares with them."""

    boot: str
    points: int
    typical: float  # the median of the ratios
    widest: float  # the ratio furthest from 1
    judged: int  # points with enough repeats on both sides
    differing: int


def boot_shifts(sweep: Sweep, metric: str) -> list[BootShift]:
    pairs: dict[str, list[tuple[Estimate | None, Estimate | None]]] = {}
    for point in sweep.points:
        by_boot: dict[str, list[Row]] = {}
        for row in point.kept:
            by_boot.setdefault(row.boot, []).append(row)
        for boot, own in by_boot.items() if len(by_boot) > 1 else ():
            others = [row for row in point.kept if row.boot != boot]
            inside, outside = (
                estimate(samples(rows, metric), stopped_early=point.stopped_early)
                for rows in (own, others)
            )
            pairs.setdefault(boot, []).append((inside, outside))

    comparisons = sum(map(len, pairs.values()))
    shifts = []
    for boot, estimates in pairs.items():
        ratios = [found for pair in estimates if (found := ratio(*pair, comparisons))]
        if ratios:
            values = [found.value for found in ratios]
            shifts.append(
                BootShift(
                    boot,
                    points=len(ratios),
                    typical=median(values),
                    widest=max(values, key=lambda value: abs(value - 1)),
                    judged=sum(found.interval is not None for found in ratios),
                    differing=sum(found.differs for found in ratios),
                )
            )
    return shifts
