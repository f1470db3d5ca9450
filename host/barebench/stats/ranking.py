"""Which setting is best in a scenario, allowing for the luck of picking the best of many."""

from collections.abc import Sequence
from dataclasses import dataclass

from barebench.stats.baseline import Baseline
from barebench.stats.intervals import Ratio
from barebench.stats.pairs import point_ratio
from barebench.stats.points import Point, Sweep, group

THROUGHPUT = "ops_per_s"
EFFICIENCY = "ops_per_joule"
POWER = "watts"
THROUGHPUT_TO_KEEP = 0.95


@dataclass(frozen=True)
class Pick:
    """The setting with the highest median. Its ratios' intervals allow for its having won."""

    point: Point
    metric: str
    ties: list[Point]  # not shown to be worse
    unjudged: list[Point]  # either side has too few repeats to tell
    runner_up: Point | None  # None also if it is the baseline
    lead: Ratio | None
    over_baseline: Ratio | None

    @property
    def stands_out(self) -> bool:
        """Whether it had rivals, and is shown to beat them all."""
        return self.lead is not None and not self.ties and not self.unjudged


@dataclass(frozen=True)
class Finding:
    candidates: list[Point]
    fastest: Pick
    efficient: Pick | None
    # The most efficient of those that keep THROUGHPUT_TO_KEEP of the fastest's throughput.
    frugal: Pick | None
    frugal_throughput: Ratio | None


def is_candidate(point: Point) -> bool:
    """The bare loop is no lock, and a setting that failed once cannot be advised."""
    return point.params.get("lock") != "none" and not point.failed


def best_first(points: Sequence[Point], metric: str) -> list[Point]:
    measured = [point for point in points if point.estimate(metric)]
    return sorted(measured, key=lambda point: -point.median(metric))


def _pairs(among: int) -> int:
    """Any of the settings could have come first, and is then set against each of the others."""
    return among * (among - 1) // 2


def pick(points: Sequence[Point], metric: str, baseline: Baseline, among: int) -> Pick | None:
    """The best of `points`, which were themselves chosen from `among` settings."""
    ranked = best_first(points, metric)
    if not ranked:
        return None
    best, *others = ranked
    leads = [point_ratio(best, other, metric, _pairs(among)) for other in others]
    ties, unjudged = [], []
    for other, lead in zip(others, leads, strict=True):
        if lead is None:  # the other did nothing at all
            ties += [other] * (best.median(metric) == 0)
        elif lead.interval is None:
            unjudged.append(other)
        elif not lead.differs or lead.value < 1:
            ties.append(other)
    return Pick(
        best,
        metric,
        ties,
        unjudged,
        runner_up=others[0] if others and others[0] is not baseline.of(best) else None,
        lead=leads[0] if leads else None,
        over_baseline=baseline.ratio(best, metric, among - 1),
    )


def findings(sweep: Sweep, baseline: Baseline) -> list[Finding]:
    """One finding for each scenario that has a choice of settings."""
    found = []
    for points in group(sweep.points, sweep.scenario_names).values():
        candidates = best_first([point for point in points if is_candidate(point)], THROUGHPUT)
        among = len(candidates)
        fastest = pick(candidates, THROUGHPUT, baseline, among)
        if fastest is None or among < 2:
            continue
        floor = THROUGHPUT_TO_KEEP * fastest.point.median(THROUGHPUT)
        fast = [point for point in candidates if point.median(THROUGHPUT) >= floor]
        frugal = pick(fast, EFFICIENCY, baseline, among)
        kept = None
        if frugal and frugal.point is not fastest.point:
            kept = point_ratio(frugal.point, fastest.point, THROUGHPUT, _pairs(among))
        efficient = pick(candidates, EFFICIENCY, baseline, among)
        found.append(Finding(candidates, fastest, efficient, frugal, kept))
    return found


def pareto_front(points: Sequence[Point]) -> list[Point]:
    """The points that no other beats in both throughput and power, by rising power."""
    front: list[Point] = []
    for point in sorted(points, key=lambda point: (point.median(POWER), -point.median(THROUGHPUT))):
        if not front or point.median(THROUGHPUT) > front[-1].median(THROUGHPUT):
            front.append(point)
    return front
