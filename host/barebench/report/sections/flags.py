"""Which points were flagged, and what was asked and measured there."""

from collections.abc import Iterable, Iterator

from barebench.report import text
from barebench.report.table import Cell, Table, count_cell
from barebench.results import Row
from barebench.stats.points import Point, Sweep


def doubts(point: Point) -> list[str]:
    """A point's marks, less the disturbances that the plan asked for."""
    if not point.disturbed and not point.not_ok and not any(row.flags for row in point.kept):
        return []
    excused = {flag for row in point.kept for flag in row.excused}
    unasked = {flag for row in point.kept for flag in row.flags if flag not in row.excused}
    return [mark for mark in point.marks if mark in unasked or mark not in excused]


def flagged_notes(points: Iterable[Point]) -> tuple[str, ...]:
    """One note that names the doubts about these points, if there are any."""
    marks = sorted({mark for point in points for mark in doubts(point)})
    return (f"flagged {', '.join(marks)}",) if marks else ()


def flagged_aside(points: Iterable[Point]) -> str:
    """The same, to follow a name in a sentence."""
    return "".join(f" ({note})" for note in flagged_notes(points))


def _explained(point: Point) -> dict[str, list[Row]]:
    """For each flag, the repeats that give a reason for it."""
    rows: dict[str, list[Row]] = {}
    for row in point.kept + point.disturbed:
        for flag in row.flag_reasons:
            if flag not in row.excused:
                rows.setdefault(flag, []).append(row)
    return rows


def reason_notes(point: Point) -> tuple[str, ...]:
    """The first reason for each doubt about the point."""
    rows = _explained(point)
    return tuple(f"{f}: {rows[f][0].flag_reasons[f]}" for f in doubts(point) if f in rows)


def _reasons(sweeps: list[Sweep]) -> Iterator[tuple[Sweep, Point, str, list[Row]]]:
    for sweep in sweeps:
        for point in sweep.measured:
            for flag, rows in _explained(point).items():
                yield sweep, point, flag, rows


def examples(sweeps: list[Sweep]) -> dict[str, str]:
    """For each flag that has reasons, the first as a sentence."""
    found: dict[str, str] = {}
    for sweep, point, flag, rows in _reasons(sweeps):
        if flag not in found:
            found[flag] = (
                f"First at {text.point_label(sweep, point)}: {rows[0].flag_reasons[flag]}."
            )
    return found


def reasons_table(sweeps: list[Sweep]) -> Table:
    table = Table(
        "Why points were flagged",
        ["flag", "experiment", "point", "reason", "repeats"],
        note="The reason is that of the first flagged repeat. results.csv has those of all.",
    )
    for sweep, point, flag, rows in _reasons(sweeps):
        words = sweep.experiment.name, text.point_label(sweep, point), rows[0].flag_reasons[flag]
        table.rows.append([Cell(flag, tone="warn"), *map(Cell, words), count_cell(len(rows))])
    return table
