"""Turns points into what a chart plots: scenarios, series and dots."""

import math
from collections.abc import Callable, Sequence

from barebench.report import draw, text
from barebench.report.draw import Dot, Series
from barebench.stats.intervals import LEAST_REPEATS, Ratio
from barebench.stats.points import MACHINE, Point, Sweep, group, samples, varying
from barebench.stats.ranking import (
    EFFICIENCY,
    THROUGHPUT,
)
from barebench.stats.values import in_order

MOST_LINES = len(draw.COLOURS)
MOST_RAMP_LINES = 17  # every duty cycle, and the control
MOST_ROWS = 40
MOST_NAMES_IN_LABEL = 3
RANKED = (THROUGHPUT, EFFICIENCY)  # higher is better

DotOf = Callable[[Point], Dot | None]


def measured_dot(metric: str, point: Point) -> Dot | None:
    found = point.estimate(metric)
    disturbed = samples(point.disturbed, metric)
    if found is None:
        return Dot(math.nan, disturbed=disturbed) if disturbed else None
    spread = (found.least, found.most)
    return Dot(found.median, found.interval, spread, bool(point.marks), disturbed)


def ratio_dot(ratio: Ratio | None, flagged: bool) -> Dot | None:
    if ratio is None:
        return None
    bounded = ratio.interval and math.isfinite(ratio.interval[1])
    return Dot(ratio.value, ratio.interval if bounded else None, flagged=flagged)


def flags_note(points: Sequence[Point]) -> str:
    marks = sorted({mark for point in points for mark in point.marks})
    return f" Hollow: flagged {', '.join(marks)}." if marks else ""


def with_marks(start: str, points: Sequence[Point]) -> str:
    if any(len(point.kept) < LEAST_REPEATS for point in points):
        start += " Where an interval is missing, the repeats are too few."
    return start + flags_note(points)


def x_param(sweep: Sweep, points: Sequence[Point]) -> str | None:
    """The declared parameter if it varies, or else the scenario's with the most values."""
    names = varying(points, [name for name in sweep.scenario_names if name != MACHINE])
    if sweep.experiment.chart_x in names:
        return sweep.experiment.chart_x
    return max(names, key=lambda name: len(group(points, [name])), default=None)


def by_scenario(sweep: Sweep, points: Sequence[Point], *free: str | None) -> list[list[Point]]:
    """The points by scenario, apart from the parameters that are `free` within a chart."""
    return list(group(points, [n for n in sweep.scenario_names if n not in free]).values())


def told_apart_by(sweep: Sweep, names: Sequence[str]) -> Sweep:
    """The sweep for charts in which these parameters of the scenario are lines or rows."""
    view = Sweep(sweep.experiment, sweep.points)
    view.scenario_names = [name for name in sweep.scenario_names if name not in names]
    return view


def few_differences(points: list[Point], names: list[str], most: int) -> list[list[Point]]:
    """A few parts of at most `most` points, in each of which a short label names a point."""
    differing = varying(points, names)
    if len(points) <= most and len(differing) <= MOST_NAMES_IN_LABEL:
        return [points]
    splits = [list(group(points, [name]).values()) for name in differing]
    parts = min(splits, key=lambda parts: sum(1 + len(varying(p, names)) for p in parts))
    return [found for part in parts for found in few_differences(part, names, most)]


def are_lone(sweep: Sweep, facets: list[list[Point]]) -> bool:
    """Whether there is no choice of settings, and most charts would hold a single point."""
    lone = sum(len(facet) == 1 for facet in facets)
    plain = not sweep.setting_names and MACHINE not in sweep.varying
    return plain and lone > 1 and 2 * lone >= len(facets)


def at_largest_x(sweep: Sweep, points: Sequence[Point]) -> list[Point]:
    x = sweep.experiment.chart_x
    if x not in sweep.varying or x is None:
        return list(points)
    # Beyond the machine's processors only a few settings can run, and those are no comparison.
    return max(reversed(group(points, [x]).values()), key=len)


def series_of(sweep: Sweep, points: Sequence[Point], x: str, dot_of: DotOf) -> list[Series]:
    labels = text.setting_labels(sweep, points)
    found = []
    for same in (settings := group(points, sweep.setting_names)).values():
        dots = {text.value_text(p.params.get(x, "")): dot for p in same if (dot := dot_of(p))}
        if dots:
            place = sweep.settings[same[0].key(sweep.setting_names)]
            style = place if len(sweep.settings) <= MOST_LINES else None
            found.append(Series(labels[same[0]] if len(settings) > 1 else "", dots, style=style))
    return found


def x_values(points: Sequence[Point], x: str) -> list[str]:
    return [text.value_text(value) for value in in_order(p.params.get(x, "") for p in points)]
