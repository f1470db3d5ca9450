"""The answer: the best settings of each scenario, in words."""

from collections import Counter

from barebench.report import text
from barebench.report.sections.flags import flagged_aside, flagged_notes, reason_notes
from barebench.report.table import UNMEASURED, Cell, Table
from barebench.results import Metric
from barebench.stats.analysis import Analysis
from barebench.stats.baseline import Baseline
from barebench.stats.intervals import LEAST_REPEATS
from barebench.stats.points import Key, Point, Sweep
from barebench.stats.ranking import (
    THROUGHPUT_TO_KEEP,
    Finding,
    Pick,
)
from barebench.stats.values import order
from barebench.text import counted

LEAST_FAIRNESS = 0.8
# Beyond the machine's processors only a few settings can run, and those are no comparison.
FULL_ENOUGH = 0.75  # of the settings at the fullest thread count


def _pick_cell(
    baseline: Baseline, pick: Pick | None, labels: dict[Point, str], told: set[str], *extra: str
) -> Cell:
    """`told` gathers the reasons for flags, which a row gives only once."""
    if pick is None:
        return UNMEASURED
    sweep, notes = baseline.sweep, []
    if pick.point is not pick.leader:
        best = text.with_unit(pick.leader.median(pick.metric), sweep.metric(pick.metric).unit)
        notes.append(f"named as the simplest; {labels[pick.leader]} has the best median, {best}")
    if pick.ties:
        notes.append(f"no difference from {text.some_of([labels[tie] for tie in pick.ties], 2)}")
    elif pick.runner_up and pick.lead and not pick.unjudged and not pick.undecided:
        rival = labels[pick.runner_up] + flagged_aside([pick.runner_up])
        notes.append(f"over {rival}: {text.change(pick.lead)}")
    if pick.undecided:
        names = text.some_of([labels[other] for other in pick.undecided], 2)
        notes.append(f"cannot be told from {names}: repeats jump as far")
    if pick.unjudged:
        notes.append(f"too few repeats to rank against {len(pick.unjudged):,} more")
    if pick.over_baseline and (base := baseline.of(pick.point)):
        notes.append(f"over its baseline{flagged_aside([base])}: {text.change(pick.over_baseline)}")
    notes += extra
    # A lock that starves some of its threads is often the fastest.
    fairness = pick.point.median(sweep.experiment.metric_as("fairness"))
    if unfair := fairness < LEAST_FAIRNESS:
        notes.append(f"unfair: Jain's index is {fairness:.2f}")
    flagged = flagged_notes([pick.point])
    reasons = [reason for reason in reason_notes(pick.point) if reason not in told]
    told.update(reasons)
    notes += [*flagged, *reasons]

    estimate = pick.point.estimate(pick.metric)
    assert estimate is not None
    amount = text.with_unit(estimate.median, sweep.metric(pick.metric).unit)
    return Cell(
        labels[pick.point],
        aside=f"{amount} {text.margin(estimate)}".rstrip(),
        notes=tuple(notes),
        tone="warn" if flagged or unfair else "good" if pick.stands_out else "",
    )


def _throughput_kept(speed: Metric, finding: Finding) -> list[str]:
    kept = finding.frugal_throughput
    if finding.frugal and finding.frugal.lead is None and kept is None:
        return ["no other median is within 5%"]
    if kept is None:
        return []
    low, high = kept.interval or (1, 1)
    unsure = high * THROUGHPUT_TO_KEEP > 1 if speed.lower_is_better else low < THROUGHPUT_TO_KEEP
    doubt = ", so it may lose over 5%" if unsure else ""
    return [f"{text.metric_name(speed)}: {text.change(kept)}{doubt}"]


def _headings(speed: Metric) -> list[str]:
    if speed.role == "throughput":
        return ["Fastest", "Most efficient", "Most efficient within 5% of the fastest"]
    best = f"{'Lowest' if speed.lower_is_better else 'Highest'} {text.metric_name(speed)}"
    return [best, "Most efficient", "Most efficient within 5% of the best"]


def fullest_first(sweep: Sweep, found: list[Finding]) -> list[Finding]:
    """The most threads first, apart from counts at which few of the settings ran."""
    x = sweep.experiment.chart_x or ""
    others = [name for name in sweep.scenario_names if name != x]
    fullest: Counter[Key] = Counter()
    for finding in found:
        scenario = finding.fastest.point.key(others)
        fullest[scenario] = max(fullest[scenario], len(finding.candidates))

    def rank(finding: Finding) -> tuple[bool, tuple[tuple[str, float], ...]]:
        point = finding.fastest.point
        is_full = len(finding.candidates) >= FULL_ENOUGH * fullest[point.key(others)]
        return is_full, order(point.params.get(x, ""))

    return sorted(found, key=rank, reverse=True)


def findings_table(analysis: Analysis) -> Table | None:
    """None if the sweep offers no choice."""
    sweep, baseline, found = analysis.sweep, analysis.baseline, analysis.findings
    if not found:
        return None

    speed = sweep.metric(sweep.ranked_by)
    table = Table(f"Best settings: {sweep.title}", ["Scenario", *_headings(speed)])
    for finding in fullest_first(sweep, found):
        params = finding.fastest.point.params
        labels = text.setting_labels(sweep, finding.candidates)
        scenario = text.label(sweep, params, sweep.scenario_names, unused=True) or "all points"
        told: set[str] = set()
        table.rows.append(
            [
                Cell(scenario, notes=(counted(len(labels), "setting"),)),
                _pick_cell(baseline, finding.fastest, labels, told),
                _pick_cell(baseline, finding.efficient, labels, told),
                _pick_cell(
                    baseline, finding.frugal, labels, told, *_throughput_kept(speed, finding)
                ),
            ]
        )

    notes = ["Medians with 95% intervals; those of ratios allow for picking the best of many."]
    if any(p and p.point is not p.leader for f in found for p in (f.fastest, f.efficient)):
        notes.append("Of settings that cannot be told apart, the simplest is named.")
    if baseline.settings:
        notes.append(f"A setting's baseline is the same point with {baseline}.")
    if any(finding.fastest.unjudged for finding in found):
        notes.append(f"An interval needs {LEAST_REPEATS} undisturbed repeats.")
    if barred := [point for point in sweep.points if point.barred_by]:
        flags = ", ".join(sorted({flag for point in barred for flag in point.barred_by}))
        notes.append(f"Not ranked: {counted(len(barred), 'point')} flagged {flags}.")
    efficiency = sweep.experiment.metric_as("efficiency")
    if not sweep.has(efficiency) and (efficiency or not sweep.measured_as("power")):
        notes.append("Energy was not measured, so nothing is ranked by efficiency.")
    table.note = " ".join(notes)
    return table.without_empty_columns()
