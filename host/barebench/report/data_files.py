"""summary.csv and crossings.csv: what the report says, for a paper's own tables and plots."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from barebench.folder.export import claim, safe_cells, write_csv
from barebench.report.sections.details import has_ratios
from barebench.stats.analysis import Analysis
from barebench.stats.crossing import curves, has_level, level_root
from barebench.stats.points import Point
from barebench.stats.roots import Root
from barebench.stats.summary import summaries

SUMMARY = (
    *("metric", "median", "low", "high", "repeats", "ratio", "ratio_low", "ratio_high"),
    *("unit", "baseline", "flags", "platform"),
)
CROSSINGS = (
    "metric",
    "over",
    "at",
    "low",
    "high",
    "outcome",
    "earlier",
    "baseline",
    "flags",
    "platform",
)
Rows = tuple[list[str], Iterator[list[Any]]]


def _header(names: list[str], tail: tuple[str, ...]) -> list[str]:
    taken = {"experiment", *tail}
    return ["experiment", *(claim(name, "given_", taken) for name in names), *tail]


def _varying(analyses: list[Analysis]) -> list[str]:
    return list(dict.fromkeys(name for one in analyses for name in one.sweep.varying))


def _origin(baseline: str, points: list[Point]) -> list[str]:
    """The last three columns."""
    marks = sorted({mark for point in points for mark in point.marks})
    platform = next(row.platform for point in points for row in point.kept)
    return [baseline, " ".join(marks), platform]


def summary_rows(analyses: list[Analysis]) -> Rows:
    names = _varying(analyses)

    def rows() -> Iterator[list[Any]]:
        for analysis in analyses:
            sweep, baseline = analysis.sweep, str(analysis.baseline)
            metrics = [sweep.metric(name) for name in sweep.number_names]
            compared = [has_ratios(metric) for metric in metrics]
            for point, figures in summaries(analysis.baseline, sweep.number_names):
                start, end = (
                    [sweep.experiment.name, *map(point.params.get, names)],
                    _origin(baseline, [point]),
                )
                for metric, has_ratio, own in zip(metrics, compared, figures, strict=True):
                    if own:
                        ratio = own[4:] if has_ratio else (None,) * 3
                        yield [*start, metric.name, *own[:4], *ratio, metric.unit, *end]

    return _header(names, SUMMARY), rows()


def _ends(root: Root | None) -> list[int | None]:
    """In whole nanoseconds, rounded outwards."""
    if root is None:
        return [None] * 3
    low = None if root.low is None else math.floor(root.low)
    return [round(root.at), low, None if root.high is None else math.ceil(root.high)]


def _crossings(analysis: Analysis) -> Iterator[tuple[dict[str, str], list[Any]]]:
    sweep = analysis.sweep
    for payoff in analysis.payoffs:
        last = payoff.turns[-1].root if payoff.turns else None
        earlier = " ".join(f"{turn.root.at:.0f}" for turn in payoff.turns[:-1])
        found = [payoff.metric.name, payoff.over, *_ends(last), payoff.outcome, earlier]
        params = payoff.first.params | {payoff.over: payoff.form}
        yield (
            params,
            found + _origin(str(analysis.baseline), payoff.sides),
        )
    for metric in (name for name in sweep.headline_metrics if has_level(sweep, name)):
        over = sweep.experiment.chart_x or ""
        for curve in curves(sweep, sweep.measured, metric):
            if not math.isnan(curve.measured_us):
                root, points = level_root(curve, metric), list(curve.points.values())
                outcome = "ahead from" if root else "behind" if curve.measured_us else "ahead"
                found = [metric, over, *_ends(root), outcome, ""]
                yield points[0].params | {over: ""}, found + _origin("", points)


def crossing_rows(analyses: list[Analysis]) -> Rows:
    found = [(one.sweep.experiment.name, *row) for one in analyses for row in _crossings(one)]
    names = [name for name in _varying(analyses) if any(row[1].get(name) for row in found)]
    rows = ([name, *(params.get(n) or None for n in names), *tail] for name, params, tail in found)
    return _header(names, CROSSINGS), rows


def write_data_files(analyses: list[Analysis], folder: Path) -> None:
    header, rows = summary_rows(analyses)
    write_csv(folder / "summary.csv", header, map(safe_cells, rows))
    header, rows = crossing_rows(analyses)
    if crossed := list(map(safe_cells, rows)):
        write_csv(folder / "crossings.csv", header, crossed)
    else:
        (folder / "crossings.csv").unlink(missing_ok=True)
