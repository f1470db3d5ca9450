"""Ratios of times, and their tables in the form that docs/validation.md has."""

from collections import defaultdict
from math import floor, sqrt
from statistics import geometric_mean, median


class Ratio:
    """The median over the repeats, with the half-width of its 95% interval by ranks."""

    def __init__(self, ratios):
        ordered = sorted(ratios)
        rank = max(floor(len(ordered) / 2 - 0.98 * sqrt(len(ordered))), 0)
        self.value, self.error = median(ordered), (ordered[-1 - rank] - ordered[rank]) / 2

    @classmethod
    def of_rounds(cls, ratios):
        """From ratios by (round, repeat). A round's repeats share a process, and so count once."""
        rounds = defaultdict(list)
        for (number, _), ratio in ratios.items():
            rounds[number].append(ratio)
        return cls(map(median, rounds.values()))

    def __str__(self):
        return f"{self.value:.3f} ± {self.error:.3f}"

    def judged(self, most, least=0):
        return str(self) if least <= self.value <= most else f"{self}, **missed**"


# Each is a process of its own. Where its code and data lie moves a contended lock by up to 10%.
ROUNDS, REPEATS = 15, 11
SPREAD = ["Geometric mean", "Least", "Most"]


def spread(ratios, most):
    """The cells under SPREAD for one Ratio a lock, and how many are beyond `most` either way."""
    values = [ratio.value for ratio in ratios]
    cells = [f"{of(values):.2f}" for of in (geometric_mean, min, max)]
    return [*cells, f"{sum(not 1 / most <= value <= most for value in values)} of {len(values)}"]


def print_table(heading, rows):
    print()
    for cells in heading, ["---"] * len(heading), *rows:
        print(f"| {' | '.join(cells)} |".replace(" --- ", "---"))
