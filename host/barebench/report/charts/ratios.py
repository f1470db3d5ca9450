"""Charts of the ratios of points to their baselines."""

import math
from collections.abc import Iterator, Sequence
from functools import partial

from barebench.report import text
from barebench.report.charts.plotted import (
    MOST_LINES,
    MOST_RAMP_LINES,
    at_largest_x,
    by_scenario,
    flags_note,
    labelled_parts,
    ratio_dot,
    series_legend,
    series_of,
    with_marks,
    x_param,
    x_values,
)
from barebench.report.drawing import draw
from barebench.report.drawing.draw import Dot, Panel
from barebench.report.drawing.figure import Chart
from barebench.report.drawing.heat_map import Grid, heat_map
from barebench.report.sections.details import has_ratios
from barebench.report.sections.flags import doubts
from barebench.report.sections.study import StudyChart
from barebench.stats.baseline import Baseline
from barebench.stats.intervals import Ratio
from barebench.stats.points import Point, Sweep, group, varying


def _in_doubt(baseline: Baseline, point: Point) -> bool:
    return any(map(doubts, baseline.with_bases([point])))


def _relative_dot(baseline: Baseline, metric: str, point: Point) -> Dot | None:
    return ratio_dot(baseline.ratio(point, metric), _in_doubt(baseline, point))


def _in_percent(dot: Dot) -> Dot:
    ends = dot.interval and (100 * (dot.interval[0] - 1), 100 * (dot.interval[1] - 1))
    return Dot(100 * (dot.value - 1), ends, flagged=dot.flagged)


def _ratio_text(ratio: Ratio | None) -> str:
    if ratio is None:
        return ""
    if ratio.interval is not None and not ratio.differs:
        return "="
    return text.percent_change(ratio.value).rstrip("%") + ("?" if ratio.interval is None else "")


def _shade(ratio: Ratio | None) -> float:
    """A difference inside the noise gets no colour."""
    if ratio is None:
        return math.nan
    return ratio.value if ratio.interval is None or ratio.differs else 1


def _subtitle(baseline: Baseline, points: list[Point]) -> str:
    """A figure in a paper has lost its caption, and must still say what it divides by."""
    return f"{text.shared_label(baseline.sweep, points)}\nbaseline: {baseline}".lstrip()


def _heat_maps(
    baseline: Baseline, points: list[Point], metrics: Sequence[str], across: list[str], title: str
) -> Iterator[Chart]:
    """For each metric, a row for each setting and a column for each value of `across`."""
    sweep = baseline.sweep
    columns, labels = list(group(points, across)), text.setting_labels(sweep, points)
    settings = list(group(points, sweep.setting_names).values())
    for metric in metrics:
        found = [{p.key(across): baseline.ratio(p, metric) for p in same} for same in settings]
        ratios = [[row.get(column) for column in columns] for row in found]
        if not any(map(any, ratios)):
            continue
        grid = Grid(
            [labels[same[0]] for same in settings],
            [" / ".join(map(text.value_text, column)) for column in columns],
            [[_shade(ratio) for ratio in row] for row in ratios],
            [[_ratio_text(ratio) for ratio in row] for row in ratios],
            flagged=[
                (columns.index(point.key(across)), row)
                for row, same in enumerate(settings)
                for point in same
                if _in_doubt(baseline, point)
            ],
            dots={
                (columns.index(point.key(across)), row): _in_percent(dot)
                for row, same in enumerate(settings)
                for point in same
                if (dot := _relative_dot(baseline, metric, point))
            },
        )
        name = text.metric_name(sweep.metric(metric))
        labelled = partial(heat_map, x_label=" / ".join(across), key=f"change in {name} (%)")
        yield Chart(
            f"{name}: {title}",
            _subtitle(baseline, points),
            f"Change in %, over the same point with {baseline}. "
            "=: no difference. ?: too few repeats. Grey: not measured."
            + flags_note(baseline.with_bases(points)),
            partial(labelled, grid=grid, scale="ratio"),
        )


def _over_x(
    baseline: Baseline, points: list[Point], metrics: list[str], title: str
) -> Iterator[Chart]:
    """For each scenario, a panel for each metric; heat maps where the lines would be too many."""
    sweep = baseline.sweep
    metrics = [sweep.comparable(name) for name in metrics if has_ratios(sweep.metric(name))]
    points = [p for p in points if any(baseline.ratio(p, metric) for metric in metrics)]
    x = x_param(sweep, points) or sweep.experiment.chart_x
    if x is None:
        return
    for facet in by_scenario(sweep, points, x):
        is_ramp = len(varying(facet, sweep.setting_names)) == 1
        if len(group(facet, sweep.setting_names)) > (MOST_RAMP_LINES if is_ramp else MOST_LINES):
            for part in labelled_parts(sweep, facet):
                yield from _heat_maps(baseline, part, metrics, [x], title)
            continue
        panels = [
            Panel(f"relative {text.metric_name(sweep.metric(metric))}", series, relative=True)
            for metric in metrics
            if (series := series_of(sweep, facet, x, partial(_relative_dot, baseline, metric)))
        ]
        yield Chart(
            title,
            _subtitle(baseline, facet),
            with_marks(
                f"Over the same point with {baseline}. Bars: 95% intervals.",
                baseline.with_bases(facet),
            ),
            partial(draw.lines, x_label=x, xs=x_values(facet, x), panels=panels),
            legend=series_legend(sweep, facet, [one for panel in panels for one in panel.series]),
        )


def _compared_metrics(sweep: Sweep) -> list[str]:
    names = sweep.ranked_by, *sweep.measured_as("power", "efficiency")
    ranked = [name for name in dict.fromkeys(names) if sweep.has(name)]
    return ranked if sweep.has(sweep.ranked_by) else sweep.headline_metrics[:1] or ranked


def relative_charts(baseline: Baseline) -> Iterator[Chart]:
    sweep = baseline.sweep
    if x_param(sweep, sweep.measured):
        yield from _over_x(baseline, sweep.measured, _compared_metrics(sweep), "over the baseline")


def study_charts(sweep: Sweep, charts: list[StudyChart]) -> Iterator[Chart]:
    for chart in charts:
        if chart.selection.experiment == sweep.experiment.name:
            baseline = Baseline(sweep, chart.selection.baseline)
            points = list(filter(chart.selection.requires.met_by, chart.selection.points(sweep)))
            yield from _over_x(baseline, points, chart.metrics, chart.name)


def section_maps(baseline: Baseline) -> Iterator[Chart]:
    """Each setting's ratio to its baseline, against the sections' lengths."""
    sweep = baseline.sweep
    points = [point for point in sweep.measured if baseline.of(point)]
    lengths = [name for name in map(sweep.experiment.param_as, ("inside", "outside")) if name]
    for facet in by_scenario(sweep, points, *lengths, sweep.experiment.chart_x):
        facet = at_largest_x(sweep, facet)
        if sections := varying(facet, lengths):
            for part in labelled_parts(sweep, facet):
                yield from _heat_maps(
                    baseline, part, sweep.ranked_metrics, sections, "by section length"
                )
