"""The table that sets a study's figures beside the measured ones."""

import math
from collections import Counter
from dataclasses import replace

from barebench.report import text
from barebench.report.sections.break_even import measured_cell
from barebench.report.sections.details import metric_cell, ratio_cell
from barebench.report.sections.flags import flagged_notes
from barebench.report.sections.study import PublishedFigure, Selection, Study
from barebench.report.table import UNMEASURED, Cell, Table
from barebench.stats.baseline import Baseline
from barebench.stats.crossing import Curve, crossing, curves, level_root
from barebench.stats.intervals import Ratio
from barebench.stats.pairs import point_ratio
from barebench.stats.points import MACHINE, Point, Sweep, machine_and_setup
from barebench.text import counted
from barebench.undeclared import unknown_metric


def _as_printed(value: float, unit: str) -> str:
    """With every digit of the source."""
    if float(f"{value:.3g}") == value:
        return text.with_unit(value, unit)
    return f"{value:,.12g} {text.unit_text(unit)}".rstrip()


def _published(figure: PublishedFigure, unit: str) -> str:
    if isinstance(figure.published, str):
        return figure.published
    if figure.as_ratio:
        return " to ".join(f"{value:g}" for value in figure.published)
    if figure.selection.baseline and not figure.crossing:
        return " to ".join(map(text.percent_change, figure.published))
    return " to ".join(_as_printed(value, unit) for value in figure.published)


def _plain_ratio_cell(ratio: Ratio) -> Cell:
    ends = " to ".join(f"{end:.3f}" for end in ratio.interval or ())
    return Cell(f"{ratio.value:.3f}", ratio.value, f"({ends or 'no interval'})")


def _base_of(selection: Selection, baseline: Baseline, point: Point) -> Point | None:
    """A baseline that fails the requirements gives way to one under another firmware setup."""
    own = baseline.of(point)
    if not selection.baseline_requires.ranges or MACHINE not in point.params:
        return own
    machine = machine_and_setup(point.params[MACHINE])[0]
    names = dict.fromkeys(other.params[MACHINE] for other in baseline.sweep.points)
    others = [
        baseline.of(Point(point.params | {MACHINE: name}))
        for name in names
        if machine_and_setup(name)[0] == machine
    ]
    measured = (base for base in (own, *others) if base and base.kept)
    return next(filter(selection.baseline_requires.met_by, measured), own)


def _measured(figure: PublishedFigure, baseline: Baseline, point: Point) -> Cell:
    selection, metric = figure.selection, baseline.sweep.metric(figure.metric)
    base = _base_of(selection, baseline, point)
    needs_base = point.kept and selection.baseline_requires.ranges
    has_base = base and selection.baseline_requires.met_by(base)
    if not selection.requires.met_by(point) or (needs_base and not has_base):
        notes = (selection.remedy,) if selection.remedy else ()
        return Cell(selection.otherwise, notes=notes, tone="dim")
    if selection.baseline:
        ratio = point_ratio(point, base, metric.name) if base else None
        cell = _plain_ratio_cell(ratio) if ratio and figure.as_ratio else ratio_cell(ratio)
    elif histogram := point.histogram(metric.name):
        bound = histogram.percentile(figure.percentile)
        words = "too few samples" if bound is None else text.with_unit(bound, metric.unit)
        return Cell(words, bound)
    elif found := point.estimate(metric.name):
        margin = text.margin(found, metric.unit)
        cell = Cell(text.with_unit(found.median, metric.unit), found.median, margin)
    else:
        cell = UNMEASURED
    if cell.value is not None:
        sides = [point, base] if selection.baseline and base else [point]
        return Cell(cell.text, cell.value, cell.aside, flagged_notes(sides), cell.tone)

    if not_ok := point.not_ok + (base.not_ok if base else []):
        return Cell(not_ok[0].status, notes=(not_ok[0].reason,), tone="dim")
    lacks_baseline = selection.baseline and base is None
    # A text among the headlines, such as `transition`, says why there is no number.
    texts = map(baseline.sweep.metric, baseline.sweep.experiment.chart_metrics)
    said = [(one.name, metric_cell(point, one)) for one in texts if one.kind == "text"]
    why = tuple(f"{name}: {cell.text}" for name, cell in said if cell is not UNMEASURED)
    return Cell("baseline not run" if lacks_baseline else "not measured", notes=why, tone="dim")


def _against(baseline: Baseline, curve: Curve, metric: str) -> Curve:
    """With the length from which it stays above the baseline's curve, and not above its level."""
    ratios = {us: baseline.ratio(point, metric) for us, point in curve.points.items()}
    gains = {us: ratio.value for us, ratio in ratios.items() if ratio}
    points = {us: curve.points[us] for us in gains} or curve.points
    return replace(curve, points=points, level=math.nan, measured_us=crossing(gains, 1))


def _in_cycles(curve: Curve, figure: PublishedFigure) -> Cell:
    cell = measured_cell(curve)
    if cell is UNMEASURED:
        return cell
    mhz = curve.points[max(curve.points)].median(figure.cycles_at)
    if math.isnan(mhz):
        return UNMEASURED

    def cycles(us: float) -> str:
        return text.with_unit(us * mhz, "cycles")

    at, aside = curve.measured_us, ""
    if at == 0:
        words = f"below {cycles(min(curve.points))}"
    elif math.isinf(at):
        words = f"not by {cycles(max(curve.points))}"
    else:
        words = cycles(at)
        root = level_root(curve, figure.metric) if curve.level > 0 else None
        if root and root.low and root.high:
            aside = f"({cycles(root.low / 1000)} to {cycles(root.high / 1000)})"
    return Cell(words, at * mhz, aside, cell.notes)


def _crossings(figure: PublishedFigure, baseline: Baseline) -> list[tuple[str, Cell]]:
    sweep = baseline.sweep
    names = [n for n in figure.selection.open_params(sweep) if n != sweep.experiment.chart_x]
    points = figure.selection.points(sweep)
    found = []
    for curve in curves(sweep, points, figure.metric):
        where = text.label(sweep, next(iter(curve.points.values())).params, names)
        shown = _against(baseline, curve, figure.metric) if figure.selection.baseline else curve
        cell = _in_cycles(shown, figure) if figure.cycles_at else measured_cell(shown)
        if cell is UNMEASURED:
            continue
        if figure.selection.baseline:
            sides = baseline.with_bases(list(shown.points.values()))
            cell = replace(cell, notes=flagged_notes(sides))
        found.append((where, cell))
    if found or not points:
        return found
    involved = baseline.with_bases(points)
    if row := next((row for point in involved for row in point.not_ok), None):
        return [("", Cell(row.status, notes=(row.reason,), tone="dim"))]
    return [("", Cell("not measured", tone="dim"))]


def split_published(table: Table) -> tuple[Table, Table]:
    """The figures that have a counterpart here, and the others with the reason in one line."""
    here = table.columns.index("Here")
    measured = [row for row in table.rows if row[here].value is not None]
    others = [row for row in table.rows if row[here].value is None]
    causes = Counter(row[here].text for row in others)
    counts = ", ".join(f"{count:,} {cause}" for cause, count in causes.most_common())
    line = f"{counted(len(others), 'published figure')} without a counterpart here: {counts}"
    return replace(table, rows=measured), Table(line, table.columns, others)


def published_table(study: Study, sweeps: list[Sweep]) -> Table:
    table = Table(
        f"Beside the published figures: {study.title}",
        ["Setting", "Metric", "Here", "Published", "Published for"],
        note=study.note,
    )
    by_name = {sweep.title: sweep for sweep in sweeps}
    for figure in study.figures:
        measured, declared = [], unknown_metric(figure.metric)
        if sweep := by_name.get(figure.selection.experiment):
            declared = sweep.metric(figure.metric)
            baseline = Baseline(sweep, figure.selection.baseline)
            names = figure.selection.open_params(sweep)
            measured = [
                (text.label(sweep, point.params, names), _measured(figure, baseline, point))
                for point in figure.selection.points(sweep)
            ]
            if figure.crossing:
                measured = _crossings(figure, baseline)
        unit = "cycles" if figure.cycles_at else "µs" if figure.crossing else declared.unit
        metric = "break-even length" if figure.crossing else text.metric_name(declared)
        for where, here in measured or [("", Cell("not run", tone="dim"))]:
            table.rows.append(
                [
                    Cell(figure.name, aside=where),
                    Cell(metric),
                    here,
                    Cell(_published(figure, unit), notes=(figure.source,)),
                    Cell(figure.processor, notes=(figure.note,) if figure.note else ()),
                ]
            )
    return table
