"""Finds the point that another is measured against."""

from collections.abc import Sequence

from barebench.results import Results
from barebench.stats.intervals import Ratio
from barebench.stats.pairs import point_ratio
from barebench.stats.points import Key, Point, Sweep
from barebench.stats.values import assignments, meaning


def plan_key(results: Results, key: str) -> str:
    """A key of the last plan that has it; empty if none does."""
    values = [plan.header.get(key) for boot in results.boots for plan in boot.plans]
    return next((str(value) for value in reversed(values) if value), "")


def holds(point: Point, wanted: dict[str, str]) -> bool:
    """Whether the point has these values, for those of the parameters that apply to it."""
    return all(
        meaning(point.params[name]) == meaning(value)
        for name, value in wanted.items()
        if name in point.params
    )


def _untouched_subject(sweep: Sweep) -> dict[str, str]:
    """The subject's default, if that alone takes no policy, as a program's own mutexes do."""
    subject = sweep.experiment.param_as("subject")
    if subject not in sweep.setting_names:
        return {}
    bare = {name for name, param in sweep.experiment.params.items() if param.bare}
    applying: dict[bool, set[str]] = {True: set(), False: set()}
    for point in sweep.points:
        applying[point.params.get(subject) == sweep.default(subject)] |= bare & point.params.keys()
    return {subject: sweep.default(subject)} if set() < applying[True] < applying[False] else {}


def default_policy(sweep: Sweep) -> dict[str, str]:
    """Each setting but the subject at its default, where the sweep includes that default."""
    if untouched := _untouched_subject(sweep):
        return untouched
    policy = {}
    for name in sweep.setting_names:
        ran = {meaning(point.params[name]) for point in sweep.points if name in point.params}
        if name != sweep.experiment.param_as("subject") and meaning(sweep.default(name)) in ran:
            policy[name] = sweep.default(name)
    return policy


class Baseline:
    """A point's baseline is the point that differs from it only by having `settings`."""

    def __init__(self, sweep: Sweep, settings: dict[str, str]) -> None:
        self.sweep = sweep
        self.settings = {
            name: value
            for name, value in settings.items()
            if name in sweep.names or name in sweep.experiment.params
        }
        # A change of policy changes which parameters apply, so candidates are
        # filed under the names that they have.
        self._candidates: dict[Key, dict[Key, Point]] = {}
        self._defaults = {name: sweep.default(name) for name in sweep.names} | sweep.fixed
        self._applying: set[str] = set()
        self._found: dict[Point, Point | None] = {}
        self._ratios: dict[tuple[Point, str], Ratio | None] = {}
        for point in sweep.points if self.settings else ():
            if holds(point, self.settings):
                self._applying.update(point.params)
                names = tuple(sorted(point.params.keys() - self.settings.keys()))
                self._candidates.setdefault(names, {})[_meanings(point.params, names)] = point
        self._shapes = sorted(self._candidates, key=len, reverse=True)

    @classmethod
    def of_plan(cls, sweep: Sweep, results: Results) -> "Baseline":
        """The baseline that the plan names, or else the default policy."""
        named = cls(sweep, assignments(plan_key(results, "baseline")))
        return named if named.settings else cls(sweep, default_policy(sweep))

    def of(self, point: Point) -> Point | None:
        """None if the point is its own baseline, or if its baseline was not run."""
        if point not in self._found:
            self._found[point] = self._look_up(point)
        return self._found[point]

    def with_bases(self, points: Sequence[Point]) -> list[Point]:
        """Both sides of these points' ratios."""
        return [*points, *filter(None, map(self.of, points))]

    def _look_up(self, point: Point) -> Point | None:
        if holds(point, self.settings):
            return None
        wanted = self._defaults | point.params
        for names in self._shapes:
            found = self._candidates[names].get(_meanings(wanted, names))
            if found is not None:
                return found
        return None

    def ratio(self, point: Point, metric: str, comparisons: int = 1) -> Ratio | None:
        base = self.of(point)
        if base is None:
            return None
        if comparisons > 1:
            return point_ratio(point, base, metric, comparisons)
        if (point, metric) not in self._ratios:
            self._ratios[point, metric] = point_ratio(point, base, metric)
        return self._ratios[point, metric]

    def is_one(self, point: Point) -> bool:
        return bool(self.settings) and holds(point, self.settings)

    def controls(self, point: Point) -> int:
        """How many of its settings, the subject aside, are neither the baseline's nor a default."""
        subject = self.sweep.experiment.param_as("subject")
        return sum(
            meaning(point.params[name]) != meaning(self.settings.get(name, self._defaults[name]))
            for name in self.sweep.setting_names
            if name in point.params and name != subject
        )

    def __str__(self) -> str:
        names = [name for name in self.settings if name in self._applying] or self.settings
        return " ".join(f"{name}={self.settings[name]}" for name in names)


def _meanings(params: dict[str, str], names: Key) -> Key:
    return tuple([meaning(params[name]) for name in names])
