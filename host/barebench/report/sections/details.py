"""The tables that hold every point, and every repeat that is not in a point's estimate."""

import math
from collections import Counter
from dataclasses import replace

from barebench.report import text
from barebench.report.sections.flags import flagged_notes
from barebench.report.table import UNMEASURED, Cell, Table, Tone, count_cell
from barebench.results import Flag, Metric
from barebench.stats.baseline import Baseline
from barebench.stats.intervals import LEAST_REPEATS, Estimate, Ratio
from barebench.stats.points import Point, Sweep, samples
from barebench.stats.values import in_order

VERDICT_TONES: dict[str, Tone] = {
    "works": "good",
    "no effect": "bad",
    "unconfirmed": "warn",
    "absent": "dim",
}
PERCENTILES = {"median": 0.5, "p99": 0.99, "p99.99": 0.9999}
# Shown beside the headline metrics, wherever an experiment has them.
COMPANION_ROLES = ("power", "frequency", "fairness")
MOST_WIDE_ROWS = 1000


def estimate_cell(estimate: Estimate | None, unit: str) -> Cell:
    if estimate is None:
        return UNMEASURED
    return Cell(text.number(estimate.median, unit), estimate.median, text.margin(estimate, unit))


def metric_cell(point: Point, metric: Metric) -> Cell:
    """A number's median, or how often the repeats gave each text."""
    if metric.kind != "text":
        return estimate_cell(point.estimate(metric.name), metric.unit)
    said = Counter(row.metrics[metric.name] for row in point.kept if metric.name in row.metrics)
    if said.total() == len(point.kept) and len(said) == 1:
        return Cell(str(*said))
    counts = ", ".join(f"{words} ×{count}" for words, count in said.most_common())
    return Cell(counts) if said else UNMEASURED


def has_ratios(metric: Metric) -> bool:
    """A percentage is a ratio already, and one near 0 would make any other look huge."""
    return metric.unit != "%"


def ratio_cell(ratio: Ratio | None) -> Cell:
    if ratio is None:
        return UNMEASURED
    if ratio.undecided:
        return Cell("cannot tell", ratio.value, "(repeats jump as far)", tone="warn")
    if ratio.interval is not None and not ratio.differs:
        return Cell("no difference", ratio.value, f"({text.change_interval(ratio)})", tone="dim")
    return Cell(text.percent_change(ratio.value), ratio.value, f"({text.change_interval(ratio)})")


def _baseline_cell(baseline: Baseline, point: Point, metric: str) -> Cell:
    cell, base = ratio_cell(baseline.ratio(point, metric)), baseline.of(point)
    if cell is UNMEASURED or not base or not (notes := flagged_notes([base])):
        return cell
    return replace(cell, notes=(f"baseline {notes[0]}",))


class ParamColumns:
    """A column for each of some parameters, which sorts by what the values mean."""

    def __init__(self, points: list[Point], names: list[str]) -> None:
        self.names = names
        self._cells = {
            name: {
                value: Cell(text.value_text(value), rank)
                for rank, value in enumerate(in_order(p.params.get(name, "") for p in points))
            }
            for name in names
        }

    @classmethod
    def of(cls, sweep: Sweep) -> "ParamColumns":
        return cls(sweep.points, sweep.scenario_names + sweep.setting_names)

    def cells(self, point: Point) -> list[Cell]:
        return [self._cells[name][point.params.get(name, "")] for name in self.names]


def verdict_table(sweep: Sweep) -> Table | None:
    """The rows that have a verdict, such as the self-test's."""
    judged, seen, advised = map(sweep.experiment.metric_as, ("verdict", "detail", "advice"))
    if not sweep.has(judged):
        return None
    params = ParamColumns.of(sweep)
    table = Table(f"Verdicts: {sweep.experiment.name}", [*params.names, "verdict", "detail"])
    for point in sweep.points:
        # Repeats that disagree are each worth a line.
        rows = {row.metrics.get(judged): row for row in point.kept or point.disturbed}
        for verdict, row in rows.items():
            advice = row.metrics.get(advised)
            detail = Cell(
                str(row.metrics.get(seen, "")), notes=(f"Advice: {advice}",) if advice else ()
            )
            shown = Cell(str(verdict or "–"), tone=VERDICT_TONES.get(str(verdict), ""))
            names = [Cell(cell.text) for cell in params.cells(point)]
            table.rows.append([*names, shown, detail])
    return table


def _leading_metrics(sweep: Sweep, *, brief: bool) -> list[Metric]:
    texts = [name for name in sweep.experiment.chart_metrics if sweep.metric(name).kind == "text"]
    wanted = sweep.headline_metrics + texts + ([] if brief else sweep.measured_as(*COMPANION_ROLES))
    return [sweep.metric(name) for name in dict.fromkeys(wanted) if sweep.has(name)]


def points_table(sweep: Sweep, baseline: Baseline, *, brief: bool = False) -> Table | None:
    """Each point's medians. Unless `brief`, with more metrics and the ratios to the baseline."""
    metrics = _leading_metrics(sweep, brief=brief)
    if not metrics:
        return None
    compared = [name for name in sweep.ranked_metrics if sweep.has(name)] or [metrics[0].name]
    if brief or not baseline.settings or not has_ratios(sweep.metric(compared[0])):
        compared = []

    # A control that every measured point leaves alone needs no column.
    names = [
        name
        for name in sweep.scenario_names + sweep.setting_names
        if name == sweep.experiment.param_as("subject")
        or any(p.params.get(name, "none") != "none" for p in sweep.measured)
    ]
    params = ParamColumns(sweep.measured, names)
    table = Table(
        f"Points: {sweep.title}",
        params.names
        + [text.metric_heading(metric) for metric in metrics]
        + [f"{text.metric_name(sweep.metric(name))} over baseline" for name in compared]
        + ["repeats", "flags"],
    )
    for point in sweep.measured:
        disturbed = f"+{len(point.disturbed)} disturbed" if point.disturbed else ""
        table.rows.append(
            params.cells(point)
            + [metric_cell(point, metric) for metric in metrics]
            + [_baseline_cell(baseline, point, name) for name in compared]
            + [Cell(str(len(point.kept)), len(point.kept), disturbed)]
            + [Cell(" ".join(point.marks), tone="bad" if point.failed else "warn")]
        )

    notes = ["Medians, ± the further end of their 95% interval."]
    if any(len(point.kept) < LEAST_REPEATS for point in sweep.measured):
        notes.append(f"Fewer than {LEAST_REPEATS} repeats are too few for an interval.")
    if compared and any(map(baseline.of, sweep.measured)):
        notes.append(f"The baseline is the same point with {baseline}; each ratio stands alone.")
    if missing := [
        text.metric_name(sweep.metric(name))
        for name in sweep.headline_metrics
        if not sweep.has(name)
    ]:
        notes.append(f"Not measured: {', '.join(missing)}.")
    table.note = " ".join(notes)
    return table.without_empty_columns()


def is_listed_apart(sweep: Sweep, metric: Metric) -> bool:
    """items.py shows these."""
    return metric.role in ("item", "plan") or sweep.metric(metric.of).role == "item"


def other_metrics_table(sweep: Sweep) -> Table | None:
    leading = _leading_metrics(sweep, brief=False)
    metrics = [
        metric
        for metric in sweep.experiment.metrics.values()
        if metric.kind in ("real", "count", "text")
        and metric not in leading
        and not is_listed_apart(sweep, metric)
        and sweep.has(metric.name)
    ]
    if not metrics or sweep.measured_as("verdict"):
        return None
    params = ParamColumns.of(sweep)
    points = sweep.measured[:MOST_WIDE_ROWS]
    note = f"The first {len(points):,} points. " if len(points) < len(sweep.measured) else ""
    return Table(
        f"Other metrics: {sweep.title}",
        params.names + [text.metric_heading(metric) for metric in metrics],
        [params.cells(point) + [metric_cell(point, m) for m in metrics] for point in points],
        note + "Medians. results.csv has every repeat.",
    )


def histogram_names(sweep: Sweep) -> list[str]:
    metrics = sweep.experiment.metrics.values()
    histograms = [m for m in metrics if m.kind == "histogram" and not is_listed_apart(sweep, m)]
    return [metric.name for metric in histograms if sweep.has(metric.name)]


def percentile_tables(sweep: Sweep) -> list[Table]:
    tables = []
    for metric in map(sweep.metric, histogram_names(sweep)):
        points = [p for p in sweep.points if any(metric.name in row.series for row in p.kept)]
        names = sweep.scenario_names + sweep.setting_names
        # What all rows share needs no column.
        differing = [name for name in names if len({p.params.get(name) for p in points}) > 1]
        params = ParamColumns(points, differing if len(points) > 1 else names)
        shared = [name for name in names if name not in params.names]
        alike = text.label(sweep, points[0].params, shared) if points else ""
        count = "samples taken" if "samples" in params.names else "samples"
        table = Table(
            f"Percentiles: {sweep.title}, {text.metric_heading(metric)}",
            [*params.names, count, *PERCENTILES, "highest"],
            note=f"All rows have {alike}. " * bool(alike)
            + "Each figure is the lower bound of its bucket, over all repeats together.",
        )
        for point in points:
            if histogram := point.histogram(metric.name):
                bounds = [*map(histogram.percentile, PERCENTILES.values()), histogram.bounds[-1]]
                cells = [
                    Cell("too few samples", math.nan, tone="dim")
                    if bound is None
                    else Cell(text.number(bound, metric.unit), bound)
                    for bound in bounds
                ]
                table.rows.append([*params.cells(point), count_cell(histogram.samples), *cells])
        if table.rows:
            tables.append(table)
    return tables


def unmeasured_sentences(sweeps: list[Sweep]) -> list[str]:
    """For each experiment without a single result, the most frequent reason."""
    sentences = []
    for sweep in (sweep for sweep in sweeps if not sweep.measured):
        reasons = Counter(row.reason for point in sweep.points for row in point.not_ok)
        why = "The commonest reason" if len(reasons) > 1 else "The reason"
        for reason, _ in reasons.most_common(1):
            sentences.append(f"No point of {sweep.title} has a result. {why}: {reason}.")
    return sentences


def not_run_table(sweeps: list[Sweep]) -> Table | None:
    """What failed and what was skipped, by reason."""
    points: dict[tuple[str, str, str], list[str]] = {}
    repeats: Counter[tuple[str, str, str]] = Counter()
    for sweep in sweeps:
        for point in sweep.points:
            causes = [(row.status, sweep.experiment.name, row.reason) for row in point.not_ok]
            repeats.update(causes)
            for cause in dict.fromkeys(causes):
                points.setdefault(cause, []).append(text.point_label(sweep, point))
    if not points:
        return None
    table = Table("Failed and skipped", ["status", "experiment", "reason", "points", "repeats"])
    for cause in sorted(points, key=lambda cause: cause[0] != "failed"):
        status, experiment, reason = cause
        table.rows.append(
            [
                Cell(status, tone="bad" if status == "failed" else "warn"),
                Cell(experiment),
                Cell(reason, notes=(text.some_of(points[cause], 2),)),
                count_cell(len(points[cause])),
                count_cell(repeats[cause]),
            ]
        )
    return table


def disturbed_table(sweep: Sweep, flags: dict[str, Flag]) -> Table | None:
    if not any(point.disturbed for point in sweep.points):
        return None
    causes = [flag.name for flag in flags.values() if flag.kind == "disturbance"]
    witnesses = [sweep.experiment.metric_as("witness", cause) for cause in causes]
    names = [*sweep.headline_metrics[:1], *filter(None, witnesses)]
    metrics = [sweep.metric(name) for name in dict.fromkeys(names)]
    params = ParamColumns.of(sweep)
    table = Table(
        f"Disturbed repeats: {sweep.title}",
        [*params.names, "rep", "flags", *map(text.metric_heading, metrics)],
        note="These are in no median, interval or ranking. Charts show them as crosses.",
    )
    for point in sweep.points:
        for row in point.disturbed:
            cells = [*params.cells(point), count_cell(row.rep), Cell(" ".join(row.flags))]
            for metric in metrics:
                values = samples([row], metric.name)
                shown = [Cell(text.number(value, metric.unit), value) for value in values]
                cells += shown or [UNMEASURED]
            table.rows.append(cells)
    return table.without_empty_columns()


def has_charts(sweep: Sweep) -> bool:
    return bool(sweep.measured) and bool(sweep.experiment.chart_metrics or histogram_names(sweep))
