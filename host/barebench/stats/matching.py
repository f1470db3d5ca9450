"""Matches the points of two runs, and takes their ratios."""

from dataclasses import dataclass, field

from barebench.stats.intervals import Ratio, ratio
from barebench.stats.points import Key, Point, Sweep
from barebench.stats.values import meaning


@dataclass
class Match:
    a: Point
    b: Point
    ratios: dict[str, Ratio] = field(default_factory=dict)  # B over A, by metric


@dataclass
class Pairing:
    """One experiment in both runs."""

    a: Sweep
    b: Sweep
    matches: list[Match]
    # Parameters with one value in A and another in B. They are what is being compared.
    contrasts: dict[str, tuple[str, str]]

    @property
    def metrics(self) -> list[str]:
        return [name for name in self.a.headline_metrics if self.a.has(name) and self.b.has(name)]


def _pair(a: Sweep, b: Sweep) -> Pairing:
    contrasts = {
        name: (value, b.fixed[name])
        for name, value in a.fixed.items()
        if name in b.fixed and meaning(value) != meaning(b.fixed[name])
    }
    names = [name for name in dict.fromkeys(a.names + b.names) if name not in contrasts]

    def key(point: Point) -> Key:
        # A parameter that only one release has counts as being at its default in the other.
        values = (point.params.get(name) or a.default(name) or b.default(name) for name in names)
        return tuple(map(meaning, values))

    in_b = {key(point): point for point in b.measured}
    matches = [Match(point, in_b[key(point)]) for point in a.measured if key(point) in in_b]
    return Pairing(a, b, matches, contrasts)


def pair_up(a: list[Sweep], b: list[Sweep]) -> list[Pairing]:
    """The intervals hold together: equal runs show any difference at most 1 time in 20."""
    in_b = {sweep.experiment.name: sweep for sweep in b}
    pairings = [_pair(one, in_b[one.experiment.name]) for one in a if one.experiment.name in in_b]
    pairings = [pairing for pairing in pairings if pairing.matches and pairing.metrics]
    comparisons = sum(len(pairing.matches) * len(pairing.metrics) for pairing in pairings)
    for pairing in pairings:
        for metric in pairing.metrics:
            for match in pairing.matches:
                if found := ratio(match.b.estimate(metric), match.a.estimate(metric), comparisons):
                    match.ratios[metric] = found
    return pairings
