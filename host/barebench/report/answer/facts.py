"""Sentences on experiments that offer no choice of settings, and on the run as a whole."""

import math
from collections import Counter
from collections.abc import Iterator
from statistics import median

from barebench.report import text
from barebench.report.answer import words
from barebench.report.answer.words import Name, Sentence
from barebench.report.sections.break_even import curve_label
from barebench.report.sections.details import VERDICT_TONES, metric_cell, unmeasured_sentences
from barebench.report.sections.flags import flagged_aside
from barebench.results import Metric
from barebench.stats.crossing import curves, has_level, level_root
from barebench.stats.intervals import LEAST_REPEATS
from barebench.stats.points import Sweep, varying
from barebench.text import counted

MOST_METRICS = 3
LONGEST_HELP = 80  # characters


def _verdicts(sweep: Sweep) -> Iterator[Sentence]:
    judged, seen, advised = map(sweep.experiment.metric_as, ("verdict", "detail", "advice"))
    found = {
        " ".join(point.key(sweep.varying)) or sweep.experiment.name: rows[-1].metrics
        for point in sweep.points
        if (rows := [row for row in point.kept or point.disturbed if judged in row.metrics])
    }
    counts = Counter(str(metrics[judged]) for metrics in found.values())
    tally = text.listed([f"“{verdict}” for {n}" for verdict, n in counts.most_common()], 5)
    yield [f"Of {counted(len(found), 'check')}, the verdict is {tally}."]
    for tone in ("bad", "warn", "dim"):
        names = [n for n, one in found.items() if VERDICT_TONES.get(str(one[judged])) == tone]
        if names:
            first = found[names[0]]
            why = str(first.get(advised) or first.get(seen) or "").rstrip(".")
            which = f" ({names[0]}: {why})" if len(names) > 1 else f" ({why})"
            start = f"{str(first[judged]).capitalize()}: "
            yield [start, Name(text.listed(names, 6)), which * bool(why) + "."]


def _break_evens(sweep: Sweep, metric: str) -> Iterator[Sentence]:
    found = [c for c in curves(sweep, sweep.measured, metric) if not math.isnan(c.measured_us)]
    paying = sorted((c for c in found if c.measured_us < math.inf), key=lambda c: c.measured_us)
    noun, over = text.metric_name(sweep.metric(metric)), sweep.experiment.chart_x
    if not paying:
        yield from ([f"In {noun}, no setting pays at any length of {over}."] for _ in found[:1])
        return
    first = paying[0]
    since = f"from the shortest {over}, {text.length(1000 * min(first.points))}"
    if root := level_root(first, metric):
        since = f"from a {over} of {text.length_between(root.at, root.low, root.high)}"
    name = Name(words.clipped(curve_label(sweep, first, sweep.varying)))
    rest = f"; {len(paying)} of {counted(len(found), 'setting')} pay at some length"
    end = f"{flagged_aside(first.points.values())}, {since}{rest * (len(found) > 1)}."
    yield [f"In {noun}, the first to pay is ", name, end]


def _subject(metric: Metric) -> str:
    """Before a colon, since a metric's name may be a plural, a verb or a code."""
    name, told = text.metric_name(metric), metric.help.partition(";")[0].rstrip(".")
    if told.partition(" ")[0].istitle():
        told = told[0].lower() + told[1:]
    is_helped = 0 < len(told) <= LONGEST_HELP and not metric.label
    if is_helped:
        name = told if name.lower() in told.lower() else f"{name} ({told})"
    return name[:1].upper() + name[1:]


def _extremes(sweep: Sweep, metric: str) -> Iterator[Sentence]:
    points = [point for point in sweep.measured if point.estimate(metric)]
    if not points:
        return
    declared = sweep.metric(metric)
    low, high = (pick(points, key=lambda point: point.median(metric)) for pick in (min, max))
    least, most = (words.amount(point.median(metric), declared.unit) for point in (low, high))
    if least == most:
        where = f" at all {len(points):,} points" if len(points) > 1 else ""
        yield [f"{_subject(declared)}: ", Name(least), f"{where}."]
        return
    names = varying([low, high], sweep.varying) or sweep.varying
    at_low, at_high = (words.clipped(text.own_label(sweep, p.params, names)) for p in (low, high))
    start = f"{_subject(declared)}: from "
    yield [start, Name(least), f" at {at_low} to ", Name(most), f" at {at_high}."]


def _texts(sweep: Sweep) -> Iterator[Sentence]:
    for metric in map(sweep.metric, sweep.experiment.chart_metrics):
        if metric.kind == "text" and sweep.has(metric.name):
            said = Counter(metric_cell(point, metric).text for point in sweep.measured)
            tally = [f"“{one}” at {counted(n, 'point')}" for one, n in said.most_common()]
            yield [f"{_subject(metric)}: {text.listed(tally)}."]


def description(sweep: Sweep) -> list[Sentence]:
    """The most important first."""
    if not sweep.measured:
        return [[sentence] for sentence in unmeasured_sentences([sweep])]
    if sweep.measured_as("verdict"):
        return list(_verdicts(sweep))
    said: list[Sentence] = []
    for metric in [name for name in sweep.headline_metrics if sweep.has(name)][:MOST_METRICS]:
        crossed = list(_break_evens(sweep, metric)) if has_level(sweep, metric) else []
        said += crossed or _extremes(sweep, metric)
    return [*said, *_texts(sweep)] or [[f"It ran at {counted(len(sweep.measured), 'point')}."]]


def _energy(sweeps: list[Sweep]) -> Iterator[Sentence]:
    ranked = [
        sweep for sweep in sweeps if sweep.measured and sweep.experiment.metric_as("efficiency")
    ]
    if ranked and not any(sweep.measured_as("efficiency") for sweep in ranked):
        yield ["Energy was not measured, so this says nothing about it."]


def _left_out(sweeps: list[Sweep]) -> Sentence:
    points = [point for sweep in sweeps for point in sweep.points]
    lost = [point for point in points if point.not_ok and (point.failed or not point.kept)]
    if not lost:
        return [f"Nothing failed or was skipped, in {counted(len(points), 'point')}."]
    status = "failed" if any(point.failed for point in lost) else "skipped"
    rows = [[row for row in point.not_ok if row.status == status] for point in lost]
    reasons = Counter(own[0].reason for own in rows if own)
    which = "the commonest reason" if len(reasons) > 1 else "the reason"
    verb = "failed" if status == "failed" else "did not run"
    share = f"{reasons.total():,} of {counted(len(points), 'point')}"
    return [f"{share} {verb}; {which}: {reasons.most_common(1)[0][0].rstrip('.')}."]


def _precision(sweeps: list[Sweep]) -> Sentence:
    found = [
        estimate
        for sweep in sweeps
        for metric in sweep.headline_metrics[:1]
        for point in sweep.measured
        if (estimate := point.estimate(metric))
    ]
    margins = [
        max(abs(end / one.median - 1) for end in one.interval)
        for one in found
        if one.interval and one.median
    ]
    if margins and 2 * len(margins) >= len(found):
        typical = f"±{words.share(max(median(margins), 0.001))}"
        return [f"A typical median is known to within {typical}."]
    most = max((len(point.kept) for sweep in sweeps for point in sweep.points), default=0)
    needed = f", and an interval needs {LEAST_REPEATS}" if found and most < LEAST_REPEATS else ""
    if not most:
        return ["No point has an undisturbed repeat with a result."]
    return [f"No point has more than {counted(most, 'undisturbed repeat')}{needed}."]


def has_failures(sweeps: list[Sweep]) -> bool:
    return any(point.failed for sweep in sweeps for point in sweep.points)


def overall(sweeps: list[Sweep]) -> list[Sentence]:
    """At least two sentences. Failures come first."""
    said = [*_energy(sweeps), _precision(sweeps)]
    said.insert(0 if has_failures(sweeps) else len(said) - 1, _left_out(sweeps))
    return said
