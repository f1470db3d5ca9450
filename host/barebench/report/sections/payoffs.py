"""The table of the lengths from which each setting beats its baseline."""

import math

from barebench.report import text
from barebench.report.sections.flags import flagged_notes
from barebench.report.table import UNMEASURED, Cell, Table
from barebench.stats.analysis import Analysis
from barebench.stats.payoffs import Payoff, Turn
from barebench.stats.points import Key
from barebench.stats.values import order

_NO_CROSSING = {"ahead": "never behind", "behind": "never ahead", "no difference": "no difference"}


def turn_text(turn: Turn) -> str:
    between = text.length_between(turn.root.at, turn.root.low, turn.root.high)
    return f"{'ahead' if turn.ahead else 'behind'} from {between}"


def _cell(payoff: Payoff | None) -> Cell:
    if payoff is None:
        return UNMEASURED
    notes = flagged_notes(payoff.sides)
    if not payoff.turns:
        notes += ("too few repeats for an interval",) * payoff.by_medians
        is_ahead = payoff.outcome == "ahead"
        words = f"no crossing: {_NO_CROSSING[payoff.outcome]}"
        return Cell(words, 0 if is_ahead else math.inf, notes=notes, tone="" if is_ahead else "dim")
    *earlier, last = payoff.turns
    if earlier:
        notes += (f"before that, {'; '.join(map(turn_text, earlier))}",)
    if last.root.high is None:
        notes += ("too few repeats for an interval",)
    return Cell(turn_text(last), last.root.at, notes=notes, tone="good" if last.ahead else "warn")


def payoffs_table(analysis: Analysis) -> Table:
    sweep = analysis.sweep
    rows: dict[tuple[str, str, Key], dict[str, Payoff]] = {}
    for payoff in analysis.payoffs:
        others = [name for name in sweep.varying if name != payoff.over]
        place = payoff.over, payoff.form, payoff.first.key(others)
        rows.setdefault(place, {})[payoff.metric.name] = payoff
    metrics = [sweep.metric(name) for name in sweep.ranked_metrics]
    table = Table(
        f"Where each setting starts to pay: {sweep.title}",
        ["Scenario", "Setting", "Over", *map(text.metric_name, metrics)],
        note=f"Against the same point with {analysis.baseline}. In brackets: the 95% interval.",
    )
    if any(form for _, form, _ in rows):
        table.note += " Of a range of lengths, the longest is given."

    # As in the findings, the most threads come first.
    x, overs = sweep.experiment.chart_x or "", list(dict.fromkeys(over for over, _, _ in rows))
    firsts = [(next(iter(by_metric.values())), by_metric) for by_metric in rows.values()]
    firsts.sort(key=lambda row: order(row[0].first.params.get(x, "")), reverse=True)
    for one, by_metric in sorted(firsts, key=lambda row: overs.index(row[0].over)):
        params = one.first.params
        scenario = [name for name in sweep.scenario_names if name != one.over]
        span = f"{text.length(min(one.points))} to {text.length(max(one.points))}"
        table.rows.append(
            [
                Cell(text.label(sweep, params, scenario, unused=True)),
                Cell(text.own_label(sweep, params, sweep.setting_names)),
                Cell(one.over, aside=span),
                *(_cell(by_metric.get(metric.name)) for metric in metrics),
            ]
        )
    return table.without_empty_columns()
