"""From what length on each setting beats its baseline."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Literal

from barebench.results import Metric
from barebench.stats.baseline import Baseline
from barebench.stats.crossing import has_level
from barebench.stats.intervals import LEAST_REPEATS, SMALLEST_DIFFERENCE, Ratio
from barebench.stats.pairs import partners
from barebench.stats.points import Point, Sweep, group
from barebench.stats.ranking import is_candidate
from barebench.stats.roots import Root, Step, rising_root
from barebench.stats.values import length_of

Outcome = Literal["ahead from", "behind from", "ahead", "behind", "no difference"]


@dataclass(frozen=True)
class Turn:
    root: Root
    ahead: bool  # what the setting is beyond it


@dataclass(frozen=True)
class Payoff:
    """One setting against its baseline, over the lengths of the parameter `over`."""

    over: str
    form: str  # of those lengths: empty, or such as `uniform(0, *)`
    metric: Metric
    points: dict[float, Point]  # by rising length, in ns
    bases: list[Point]
    signs: list[int]  # at each length: shown to be ahead, behind, or neither

    @property
    def first(self) -> Point:
        return next(iter(self.points.values()))

    @property
    def sides(self) -> list[Point]:
        """Every point that it rests on."""
        return [*self.points.values(), *self.bases]

    @property
    def by_medians(self) -> bool:
        """Whether some sign rests on too few repeats for an interval."""
        return any(len(point.values(self.metric.name)) < LEAST_REPEATS for point in self.sides)

    @property
    def outcome(self) -> Outcome:
        if self.turns:
            return "ahead from" if self.turns[-1].ahead else "behind from"
        return "ahead" if 1 in self.signs else "behind" if -1 in self.signs else "no difference"

    @cached_property
    def turns(self) -> list[Turn]:
        """By rising length. A gain that only appears, after no difference, is one too."""
        shown = [index for index, sign in enumerate(self.signs) if sign]
        changes: list[tuple[int | None, int]] = [
            (before, after)
            for before, after in pairwise(shown)
            if self.signs[before] != self.signs[after]
        ]
        if shown and shown[0] > 0 and self.signs[shown[0]] > 0:
            changes.insert(0, (None, shown[0]))
        if not changes:
            return []
        steps = [
            _step(length, point, base, self.metric)
            for (length, point), base in zip(self.points.items(), self.bases, strict=True)
        ]
        turns = []
        for before, after in changes:
            ahead = self.signs[after] > 0
            rising = steps if ahead else [step.negated() for step in steps]
            turns.append(Turn(rising_root(rising, before, after), ahead))
        return turns


def _step(length: float, point: Point, base: Point, metric: Metric) -> Step:
    pairs = partners(point, base, metric.name)
    if len(pairs) < LEAST_REPEATS:  # any other pairing is as valid, only less sharp
        pairs = list(zip(point.values(metric.name), base.values(metric.name), strict=False))
    if metric.lower_is_better:
        savings = [theirs - own for own, theirs in pairs]
    else:
        savings = [1 / theirs - 1 / own for own, theirs in pairs]
    cost = base.median(metric.name) ** (1 if metric.lower_is_better else -1)
    return Step(length, savings, point.stopped_early or base.stopped_early, cost)


def _sign(ratio: Ratio | None, metric: Metric) -> int:
    """With too few repeats for an interval, the medians decide."""
    if ratio is None or abs(ratio.value - 1) < SMALLEST_DIFFERENCE:
        return 0
    if ratio.interval is not None and not ratio.differs:
        return 0
    return 1 if (ratio.value < 1) == metric.lower_is_better else -1


def length_names(sweep: Sweep) -> list[str]:
    """The parameters of the scenario that are swept times: the critical section first."""
    names = [
        name
        for name in sweep.scenario_names
        if (param := sweep.experiment.params.get(name))
        and (param.kind in ("duration", "section") or param.role in ("inside", "outside"))
    ]
    roles = {"inside": 0, "outside": 1}
    return sorted(names, key=lambda name: roles.get(sweep.experiment.params[name].role, 2))


def _by_form(points: Sequence[Point], over: str) -> Iterator[tuple[str, dict[float, Point]]]:
    forms: dict[str, dict[float, Point]] = {}
    for point in points:
        if length := length_of(point.params.get(over, "")):
            forms.setdefault(length[0], {})[length[1]] = point
    for form, by_length in forms.items():
        if len(by_length) > 1:
            yield form, dict(sorted(by_length.items()))


def _is_comparable(point: Point, base: Point | None, metric: str) -> bool:
    found = (point.estimate(metric), base.estimate(metric)) if base else (None,)
    return is_candidate(point) and all(one and one.least > 0 for one in found)


def payoffs(baseline: Baseline) -> list[Payoff]:
    """Nothing for an experiment that declares its own level to beat."""
    sweep = baseline.sweep
    if any(has_level(sweep, metric) for metric in sweep.headline_metrics):
        return []
    found = []
    metrics = [sweep.metric(name) for name in sweep.ranked_metrics if sweep.has(name)]
    for over in length_names(sweep) if metrics else ():
        others = [name for name in sweep.scenario_names + sweep.setting_names if name != over]
        for same in group(sweep.measured, others).values():
            for metric in metrics:
                usable = [p for p in same if _is_comparable(p, baseline.of(p), metric.name)]
                for form, points in _by_form(usable, over):
                    bases = [base for p in points.values() if (base := baseline.of(p))]
                    ratios = (baseline.ratio(p, metric.name, len(points)) for p in points.values())
                    signs = [_sign(ratio, metric) for ratio in ratios]
                    found.append(Payoff(over, form, metric, points, bases, signs))
    return found
