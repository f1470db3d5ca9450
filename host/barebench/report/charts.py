"""Chooses a sweep's charts from its declarations and from what varies in it."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from barebench.report import draw, text
from barebench.report.details import PERCENTILES, histogram_names
from barebench.report.draw import Dot, Grid, Panel, Series
from barebench.report.figure import Chart
from barebench.report.study import StudyChart
from barebench.stats.baseline import Baseline
from barebench.stats.intervals import Ratio
from barebench.stats.points import MACHINE, Point, Sweep, group, samples, varying
from barebench.stats.ranking import (
    EFFICIENCY,
    POWER,
    THROUGHPUT,
    best_first,
    is_candidate,
    pareto_front,
)
from barebench.stats.values import in_order

MOST_LINES = len(draw.COLOURS)
MOST_RAMP_LINES = 17  # every duty cycle, and the control
HIGHLIGHTED_LINES = 6
MOST_FAINT_LINES = 100
MOST_ROWS = 40
RANKED = (THROUGHPUT, EFFICIENCY)  # higher is better
SECTIONS = ("cs", "ncs")
SPREAD_CAPTION = "Medians. Thick bars: 95% intervals. Thin bars: all repeats."

DotOf = Callable[[Point], Dot | None]


def _dot(metric: str, point: Point) -> Dot | None:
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


def _relative_dot(baseline: Baseline, metric: str, point: Point) -> Dot | None:
    return ratio_dot(baseline.ratio(point, metric), bool(point.marks))


def _caption(start: str, points: Sequence[Point]) -> str:
    if marks := sorted({mark for point in points for mark in point.marks}):
        start += f" Hollow: flagged {', '.join(marks)}."
    return start


def x_param(sweep: Sweep, points: Sequence[Point]) -> str | None:
    """The declared parameter if it varies, or else the scenario's with the most values."""
    names = varying(points, [name for name in sweep.scenario_names if name != MACHINE])
    if sweep.experiment.chart_x in names:
        return sweep.experiment.chart_x
    return max(names, key=lambda name: len(group(points, [name])), default=None)


def _facets(sweep: Sweep, points: Sequence[Point], *free: str | None) -> list[list[Point]]:
    """The points by scenario, apart from the parameters that are `free` within a chart."""
    return list(group(points, [n for n in sweep.scenario_names if n not in free]).values())


def _at_largest_x(sweep: Sweep, points: Sequence[Point]) -> list[Point]:
    x = sweep.experiment.chart_x
    if x not in sweep.varying or x is None:
        return list(points)
    return list(group(points, [x]).values())[-1]


def _series(sweep: Sweep, points: Sequence[Point], x: str, dot_of: DotOf) -> list[Series]:
    labels = text.setting_labels(sweep, points)
    found = []
    for same in (settings := group(points, sweep.setting_names)).values():
        dots = {text.value_text(p.params.get(x, "")): dot for p in same if (dot := dot_of(p))}
        if dots:
            place = sweep.settings[same[0].key(sweep.setting_names)]
            style = place if len(sweep.settings) <= MOST_LINES else None
            found.append(Series(labels[same[0]] if len(settings) > 1 else "", dots, style=style))
    return found


def _xs(points: Sequence[Point], x: str) -> list[str]:
    return [text.value_text(value) for value in in_order(p.params.get(x, "") for p in points)]


def _values(series: list[Series], xs: list[str]) -> list[list[float]]:
    return [[one.dots[x].value if x in one.dots else math.nan for x in xs] for one in series]


def _shares_of_best(series: list[Series], xs: list[str]) -> list[list[float]]:
    rows = _values(series, xs)
    locks = [row for row, one in zip(rows, series, strict=True) if "lock=none" not in one.label]
    best = [max((row[i] for row in locks if row[i] > 0), default=math.nan) for i in range(len(xs))]
    return [[value / top for value, top in zip(row, best, strict=True)] for row in rows]


def _by_mean_share(series: list[Series], xs: list[str]) -> list[Series]:
    totals = [sum(share for share in row if share > 0) for row in _shares_of_best(series, xs)]
    return [series[i] for i in sorted(range(len(series)), key=lambda i: -totals[i])]


def _top(count: int) -> str:
    return f" The highest {MOST_ROWS} of {count:,} settings." if count > MOST_ROWS else ""


def _ranking(sweep: Sweep, points: list[Point], metric: str) -> Iterator[Chart]:
    """With nothing to put on an x axis, a row for each setting."""
    labels = text.setting_labels(sweep, points)
    ranked = best_first(points, metric)
    ranked += [point for point in points if not point.estimate(metric)]
    dots = {labels[point]: dot for point in ranked[:MOST_ROWS] if (dot := _dot(metric, point))}
    panel = Panel(text.metric_heading(sweep.metric(metric)), [Series("", dots)])
    yield Chart(
        text.metric_name(metric),
        text.shared_label(sweep, points),
        _caption(SPREAD_CAPTION + _top(len(ranked)), points),
        partial(draw.dot_rows, rows=list(dots), panel=panel),
    )


def _over_x(sweep: Sweep, points: list[Point], metric: str, x: str) -> Iterator[Chart]:
    """Lines while they can be told apart; beyond that, a heat map."""
    series, xs = _series(sweep, points, x, partial(_dot, metric)), _xs(points, x)
    heading = text.metric_heading(sweep.metric(metric))
    chart = partial(Chart, f"{text.metric_name(metric)} over {x}", text.shared_label(sweep, points))
    names = varying(points, sweep.setting_names)
    is_matrix = len(names) == 1 and len(xs) > 2 and _xs(points, names[0]) == xs
    if len(series) <= MOST_LINES and not is_matrix:
        lines = partial(draw.lines, x_label=x, xs=xs, panels=[Panel(heading, series)])
        yield chart(_caption(SPREAD_CAPTION, points), lines)
        return

    caption, shades = "Medians. Grey: not measured.", _values(series, xs)
    key = heading
    if metric in RANKED and not is_matrix:
        series = _by_mean_share(series, xs)
        if metric == sweep.headline_metrics[0]:
            faint = [Series(one.label, one.dots, True) for one in series[HIGHLIGHTED_LINES:]]
            panel = Panel(heading, series[:HIGHLIGHTED_LINES] + faint[:MOST_FAINT_LINES])
            note = f"The {HIGHLIGHTED_LINES} best of {len(series):,} settings on average. "
            lines = partial(draw.lines, x_label=x, xs=xs, panels=[panel])
            yield chart(_caption(note + SPREAD_CAPTION, points), lines)
        caption += _top(len(series))
        shares = _shares_of_best(series, xs)[:MOST_ROWS]
        shades = [[min(100 * share, 100) for share in row] for row in shares]
        series = series[:MOST_ROWS]
        key = f"{text.metric_name(metric)} (% of the column's best)"
        texts = [[f"{100 * share:.0f}" if share >= 0 else "" for share in row] for row in shares]
    else:
        texts = [["" if math.isnan(v) else draw.compact(v) for v in row] for row in shades]
    if any(not math.isnan(shade) for row in shades for shade in row):
        grid = Grid([one.label for one in series], xs, shades, texts)
        yield chart(caption, partial(draw.heat_map, grid=grid, x_label=x, key=key, relative=False))


def metric_charts(sweep: Sweep, metric: str) -> Iterator[Chart]:
    measured = [point for point in sweep.measured if _dot(metric, point)]
    for facet in _facets(sweep, measured, x := x_param(sweep, measured)):
        if x and varying(facet, [x]):
            yield from _over_x(sweep, facet, metric, x)
        else:
            yield from _ranking(sweep, facet, metric)


def _relative(
    baseline: Baseline, points: list[Point], metrics: list[str], title: str
) -> Iterator[Chart]:
    """For each scenario, the ratios to the baseline, with a panel for each metric."""
    sweep = baseline.sweep
    points = [p for p in points if any(baseline.ratio(p, metric) for metric in metrics)]
    x = x_param(sweep, points) or sweep.experiment.chart_x
    for facet in _facets(sweep, points, x) if x else ():
        assert x is not None
        panels = [
            Panel(f"relative {text.metric_name(metric)}", series, relative=True)
            for metric in metrics
            if (series := _series(sweep, facet, x, partial(_relative_dot, baseline, metric)))
        ]
        is_ramp = len(varying(facet, sweep.setting_names)) == 1
        if len(panels[0].series) <= (MOST_RAMP_LINES if is_ramp else MOST_LINES):
            yield Chart(
                title,
                text.shared_label(sweep, facet),
                _caption(f"Over the same point with {baseline}. Bars: 95% intervals.", facet),
                partial(draw.lines, x_label=x, xs=_xs(facet, x), panels=panels),
            )


def _compared_metrics(sweep: Sweep) -> list[str]:
    ranked = [name for name in (THROUGHPUT, POWER, EFFICIENCY) if sweep.has(name)]
    return ranked or sweep.headline_metrics[:1]


def relative_charts(baseline: Baseline) -> Iterator[Chart]:
    sweep = baseline.sweep
    if x_param(sweep, sweep.measured):
        yield from _relative(
            baseline, sweep.measured, _compared_metrics(sweep), "over the baseline"
        )


def study_charts(sweep: Sweep, charts: list[StudyChart]) -> Iterator[Chart]:
    for chart in charts:
        if chart.selection.experiment == sweep.experiment.name:
            baseline = Baseline(sweep, chart.selection.baseline)
            yield from _relative(baseline, chart.selection.points(sweep), chart.metrics, chart.name)


def _ratio_text(ratio: Ratio | None) -> str:
    if ratio is None:
        return ""
    if ratio.interval is not None and not ratio.differs:
        return "="
    return text.percent_change(ratio.value).rstrip("%") + ("?" if ratio.interval is None else "")


def section_maps(baseline: Baseline) -> Iterator[Chart]:
    """Heat maps of each setting's ratio to its baseline, against the sections' lengths."""
    sweep = baseline.sweep
    points = [point for point in sweep.measured if baseline.of(point)]
    for facet in _facets(sweep, points, *SECTIONS, sweep.experiment.chart_x):
        facet = _at_largest_x(sweep, facet)
        sections = varying(facet, SECTIONS)
        columns, labels = list(group(facet, sections)), text.setting_labels(sweep, facet)
        settings = list(group(facet, sweep.setting_names).values())
        for metric in RANKED if sections else ():
            found = [
                {p.key(sections): baseline.ratio(p, metric) for p in same} for same in settings
            ]
            ratios = [[row.get(column) for column in columns] for row in found]
            if not any(map(any, ratios)):
                continue
            grid = Grid(
                [labels[same[0]] for same in settings],
                [" / ".join(map(text.value_text, column)) for column in columns],
                [[ratio.value if ratio else math.nan for ratio in row] for row in ratios],
                [[_ratio_text(ratio) for ratio in row] for row in ratios],
            )
            name, x_label = text.metric_name(metric), " / ".join(sections)
            yield Chart(
                f"{name} by section length",
                text.shared_label(sweep, facet),
                f"Change in %, over the same point with {baseline}. "
                "=: no difference. ?: too few repeats. Grey: not measured.",
                partial(
                    draw.heat_map, grid=grid, x_label=x_label, key=f"relative {name}", relative=True
                ),
            )


def section_rankings(sweep: Sweep) -> Iterator[Chart]:
    """Where there is no baseline, the settings against each other over the critical section."""
    x = sweep.experiment.chart_x
    for metric in RANKED if x in sweep.varying else ():
        measured = [point for point in sweep.measured if point.estimate(metric)]
        for facet in _facets(sweep, measured, "cs", x):
            facet = _at_largest_x(sweep, facet)
            if varying(facet, ["cs"]) and varying(facet, sweep.setting_names):
                yield from _over_x(sweep, facet, metric, "cs")


def pareto_charts(sweep: Sweep) -> Iterator[Chart]:
    measured = [
        point
        for point in sweep.measured
        if is_candidate(point) and point.estimate(POWER) and point.estimate(THROUGHPUT)
    ]
    for facet in _facets(sweep, measured, sweep.experiment.chart_x):
        if len(points := _at_largest_x(sweep, facet)) < 2:
            continue
        labels, front = text.setting_labels(sweep, points), pareto_front(points)
        spots = [
            (labels[point] if point in front[-MOST_RAMP_LINES:] else "", power, throughput)
            for point in dict.fromkeys(front + points)
            if (power := _dot(POWER, point)) and (throughput := _dot(THROUGHPUT, point))
        ]
        x_label, y_label = (text.metric_heading(sweep.metric(n)) for n in (POWER, THROUGHPUT))
        yield Chart(
            "throughput against power",
            text.shared_label(sweep, points),
            _caption("No setting is both faster and thriftier than one on the front.", points),
            partial(draw.front, axis_labels=(x_label, y_label), spots=spots),
        )


def distribution_charts(sweep: Sweep) -> Iterator[Chart]:
    """A curve for each setting; for many settings, a row of percentiles each."""
    for metric in map(sweep.metric, histogram_names(sweep)):
        pooled = {p: histogram for p in sweep.measured if (histogram := p.histogram(metric.name))}
        for facet in _facets(sweep, list(pooled), sweep.experiment.chart_x):
            if varying(facet, sweep.setting_names):
                facet = _at_largest_x(sweep, facet)
            names = varying(facet, sweep.varying)
            curves = {text.label(p.params, names) or "default": pooled[p] for p in facet}
            heading = text.metric_heading(metric)
            chart = partial(
                Chart, f"distribution of {metric.name}", text.shared_label(sweep, facet)
            )
            if len(curves) <= MOST_LINES:
                caption = "All repeats together. The marker is the highest bucket."
                yield chart(caption, partial(draw.tails, x_label=heading, histograms=curves))
                continue
            rows = sorted(curves, key=lambda row: -curves[row].bounds[-1])[:MOST_ROWS]
            series = [Series(name) for name in (*PERCENTILES, "highest")]
            for row in rows:
                bounds = [
                    *map(curves[row].percentile, PERCENTILES.values()),
                    curves[row].bounds[-1],
                ]
                for one, bound in zip(series, bounds, strict=True):
                    if bound is not None:
                        one.dots[row] = Dot(bound)
            panel = Panel(heading, [one for one in series if one.dots])
            caption = "Percentiles that the samples support, over all repeats." + _top(len(curves))
            yield chart(caption, partial(draw.dot_rows, rows=rows, panel=panel))


def series_charts(sweep: Sweep) -> Iterator[Chart]:
    """A series that the experiment asks to have charted, from each point's first repeat."""
    metrics = [m for m in map(sweep.metric, sweep.experiment.chart_metrics) if m.kind == "series"]
    for metric in metrics:
        for point in sweep.measured:
            rows = [row for row in point.kept if row.series.get(metric.name)]
            if rows:
                values, heading = rows[0].series[metric.name], text.metric_heading(metric)
                yield Chart(
                    metric.name,
                    text.shared_label(sweep, [point]),
                    f"Repeat {rows[0].rep}.",
                    partial(draw.trace, y_label=heading, values=values),
                )
