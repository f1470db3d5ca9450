"""The first screen's picture: the setting to use, over the sections' length and the threads."""

from collections.abc import Iterator
from functools import partial

from barebench.report import text
from barebench.report.answer import words
from barebench.report.answer.focus import Focus
from barebench.report.charts.plotted import MOST_LINES
from barebench.report.drawing.choices import MOST_WRITTEN, Choice, choice_map
from barebench.report.drawing.figure import Chart
from barebench.report.sections.flags import doubts
from barebench.stats.points import Point, group
from barebench.stats.ranking import Finding

MOST_FOLDED_COLUMNS = 4


def _label(point: Point, names: list[str]) -> str:
    return " / ".join(map(text.value_text, point.key(names)))


def _axes(focus: Focus) -> tuple[list[str], list[str]]:
    """The parameters along the columns and along the rows, with as many others as have room."""
    names = [name for name in (focus.over, focus.x, *focus.rest) if name]
    across, up = names[:1], names[1:2]
    for name in names[2:]:
        if len(group(focus.winners, [*across, name])) <= MOST_FOLDED_COLUMNS:
            across.append(name)
    return across, up


def _note(focus: Focus, finding: Finding) -> str:
    ratio = focus.baseline.ratio(finding.advised.point, finding.advised.metric)
    if ratio is None:
        return ""
    return text.percent_change(ratio.value) + "?" * (ratio.interval is None)


def _choice(focus: Focus, finding: Finding, across: list[str], up: list[str]) -> Choice:
    point, gain = finding.advised.point, focus.gain(finding)
    return Choice(
        _label(point, across),
        _label(point, up),
        words.clipped(focus.name(finding)),
        _note(focus, finding) if gain else "",
        focus.keeps(finding),
        bool(doubts(point) or (gain and doubts(gain.over))),
    )


def best_charts(focus: Focus) -> Iterator[Chart]:
    """None where one chart of lines over the threads holds all settings: that says more."""
    across, up = _axes(focus)
    if not across or (across + up == [focus.x] and len(focus.sweep.settings) <= MOST_LINES):
        return
    sweep, shown = focus.sweep, focus.main[-1].advised
    fixed = [name for name in focus.rest if name not in across + up]
    found = [f for f in focus.findings if f.advised.point.key(fixed) == shown.point.key(fixed)]
    points = [finding.advised.point for finding in found]
    choices = [_choice(focus, finding, across, up) for finding in found]
    columns, rows = (
        [_label(same[0], names) for same in group(points, names).values()] for names in (across, up)
    )
    noun, speed = (words.noun(sweep.metric(name)) for name in (shown.metric, sweep.ranked_by))
    caption = f"The best in {noun}"
    if shown.metric != sweep.ranked_by:
        caption += f", of the settings within 5% of the best {speed}"
    if any(choice.note for choice in choices) and max(len(rows), len(columns)) <= MOST_WRITTEN:
        caption += f", with its change in {noun} over the baseline"
    labels = " / ".join(across), " / ".join(up)
    yield Chart(
        "the setting to use",
        focus.where(shown.point, fixed),
        f"{caption}. Of settings that cannot be told apart, the simplest.",
        partial(choice_map, axis_labels=labels, columns=columns, rows=rows, choices=choices),
    )
