"""Sentences on which setting to use, and from what length on."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby

from barebench.report import text
from barebench.report.answer import words
from barebench.report.answer.focus import Focus
from barebench.report.answer.words import Name, Sentence
from barebench.report.sections.findings import LEAST_FAIRNESS
from barebench.report.sections.flags import flagged_aside, flagged_notes
from barebench.stats.intervals import SMALLEST_DIFFERENCE
from barebench.stats.pairs import point_ratio
from barebench.stats.payoffs import Payoff
from barebench.stats.points import Point
from barebench.stats.ranking import THROUGHPUT_TO_KEEP, Finding, best_first, is_gain
from barebench.stats.values import length_of

MOST_NAMED_STRETCHES = 3


def _name(focus: Focus, point: Point) -> Name:
    return Name(words.clipped(focus.names[point]))


def _rival(focus: Focus, point: Point) -> Sentence:
    """A comparison is in doubt if either side is."""
    return [_name(focus, point), flagged_aside([point])]


def _lengths(focus: Focus, stretch: list[Finding]) -> str:
    values = [finding.advised.point.params.get(focus.over, "") for finding in stretch]
    first, last = map(words.length_text, (values[0], values[-1]))
    return first if len(values) == 1 else f"{first} to {last.removeprefix('up to ')}"


def _rivals(focus: Focus, finding: Finding) -> Sentence:
    """Without a gain over a baseline: how the advised setting stands among the others."""
    pick = finding.advised
    if pick.lead is None:  # no other is fast enough to be a rival in efficiency
        pick = finding.fastest
    metric = focus.sweep.metric(pick.metric)
    point = finding.advised.point
    if point is not pick.leader:
        doubt = "the repeats are too few to tell it" if pick.unjudged else "it cannot be told"
        lead = point_ratio(pick.leader, point, metric.name)
        size = f" by {words.share(abs(lead.value - 1))}" if lead else ""
        better = f", whose median {words.noun(metric)} is better{size}"
        is_even = lead is not None and abs(lead.value - 1) < SMALLEST_DIFFERENCE
        return [
            f"it is simpler, and {doubt} from ",
            *_rival(focus, pick.leader),
            better * (not is_even),
        ]
    if pick.unjudged:
        return [f"it has the best {words.noun(metric)}, but the repeats are too few to be sure"]
    if alike := [pick.point if one is point else one for one in pick.ties + pick.undecided]:
        more = f" and {len(alike) - 1:,} more" if len(alike) > 1 else ""
        return ["it cannot be told from ", *_rival(focus, alike[0]), more]
    pool = finding.candidates if pick is finding.fastest else finding.fast
    rival = next(one for one in best_first(pool, metric) if one is not point)
    ratio = point_ratio(point, rival, metric.name)
    if ratio is None or not is_gain(ratio, metric):
        return ["nothing else is shown to be better"]
    return [f"{words.difference(ratio, metric)} the next best, ", *_rival(focus, rival)]


def _why(focus: Focus, finding: Finding) -> Sentence:
    point, gain = finding.advised.point, focus.gain(finding)
    if gain is None:
        return _rivals(focus, finding)
    speed = focus.sweep.metric(focus.sweep.ranked_by)
    said = [words.difference(gain.ratio, focus.sweep.metric(gain.metric)) + " "]
    said += _rival(focus, gain.over)
    if gain.metric != speed.name:
        said.append(words.at_cost(focus.baseline.ratio(point, speed.name), speed))
    if gain.ratio.interval is None:
        said.append(", though the repeats are too few to be sure")
    return said


def _caveats(focus: Focus, point: Point) -> str:
    notes = list(flagged_notes([point]))
    if point.median(focus.sweep.experiment.metric_as("fairness")) < LEAST_FAIRNESS:
        notes.append("unfair to some threads")
    return f" ({'; '.join(notes)})" if notes else ""


def _payoffs(focus: Focus) -> list[Payoff]:
    """Those along the lengths that the sentences speak of."""
    shown = {point for finding in focus.main for point in finding.candidates}
    return [
        payoff
        for payoff in focus.analysis.payoffs
        if payoff.over == focus.over and not shown.isdisjoint(payoff.points.values())
    ]


def _from(focus: Focus, payoff: Payoff) -> str:
    root = payoff.turns[-1].root
    ranges = f"{words.of_length(focus.sweep, focus.over)} of up to " if payoff.form else ""
    about = "about " if root.high is None and not ranges else ""
    return f"from {ranges}{about}{text.length_between(root.at, root.low, root.high)}"


def _first_cost(focus: Focus, payoff: Payoff) -> str:
    """Why a setting may not be advised as soon as it saves energy."""
    speed = focus.sweep.metric(focus.sweep.ranked_by)
    length, point = next(
        pair for pair in payoff.points.items() if pair[0] >= payoff.turns[-1].root.at
    )
    ratio = focus.baseline.ratio(point, speed.name)
    if ratio is None or ratio.value ** (-1 if speed.lower_is_better else 1) >= THROUGHPUT_TO_KEEP:
        return ""
    share = f"{words.share(ratio.value)} of the {words.noun(speed)}"
    return f", though at {'up to ' * bool(payoff.form)}{text.length(length)} it has {share}"


def _pays_from(focus: Focus, finding: Finding) -> str:
    gain = focus.gain(finding)
    for payoff in _payoffs(focus) if gain else ():
        is_own = finding.advised.point in payoff.points.values()
        if gain and is_own and payoff.metric.name == gain.metric and payoff.outcome == "ahead from":
            again = ", after crossing more than once" if len(payoff.turns) > 1 else ""
            return f"; it pays {_from(focus, payoff)}{again}"
    return ""


def _stretch(focus: Focus, stretch: list[Finding], *, with_place: bool) -> Sentence:
    """Neighbouring lengths with the same advice. The figures are those of the longest."""
    last = stretch[-1]
    point = last.advised.point
    conditions = []
    if focus.over:
        conditions.append(
            f"{words.of_length(focus.sweep, focus.over)} of {_lengths(focus, stretch)}"
        )
    if with_place and (place := focus.where(point, [focus.x, *focus.rest])):
        conditions.append(words.clipped(place))
    verb = "keep" if focus.keeps(last) else "use"
    start = f"With {' at '.join(conditions)}, {verb} " if conditions else f"{verb.capitalize()} "
    at = f"at {_lengths(focus, [last])}, " if len(stretch) > 1 else ""
    why = [at, *_why(focus, last), _pays_from(focus, last)]
    return [start, _name(focus, point), _caveats(focus, point), ": ", *why, "."]


def _between(focus: Focus, stretches: list[list[Finding]]) -> Sentence:
    if len(stretches) == 1:
        return _stretch(focus, stretches[0], with_place=False)
    said: Sentence = ["With shorter ones, use "]
    for index, stretch in enumerate(stretches[:MOST_NAMED_STRETCHES]):
        point = stretch[-1].advised.point
        is_last = index == len(stretches) - 1
        said += ["" if not index else " and " if is_last else ", ", _name(focus, point)]
        said.append(f"{_caveats(focus, point)} at {_lengths(focus, stretch)}")
    more = len(stretches) > MOST_NAMED_STRETCHES
    return [*said, ", and others below." if more else "."]


def _first_to_pay(focus: Focus) -> Iterator[Sentence]:
    """The shortest length from which anything stays ahead of its baseline, in each metric."""
    clauses: list[Sentence] = []
    for metric in reversed(focus.sweep.ranked_metrics):
        own = [payoff for payoff in _payoffs(focus) if payoff.metric.name == metric]
        if not own:
            continue
        noun = words.noun(own[0].metric)
        always = [payoff for payoff in own if payoff.outcome == "ahead"]
        rising = [payoff for payoff in own if payoff.outcome == "ahead from"]
        if always:
            name = _payer(focus, always[0])
            clauses.append([f"in {noun}, ", *name, " is ahead from the shortest length"])
        elif rising:
            first = min(rising, key=lambda payoff: payoff.turns[-1].root.at)
            name = _payer(focus, first)
            since = f", {_from(focus, first)}{_first_cost(focus, first)}"
            clauses.append([f"in {noun}, the first to pay is ", *name, since])
        else:
            clauses.append([f"in {noun}, no setting stays ahead of its baseline"])
    if clauses:
        said = [part for clause in clauses for part in (*clause, "; ")][:-1]
        is_unsure = any(
            finding.fastest.lead and not finding.fastest.lead.interval for finding in focus.main
        )
        start = "By the medians alone: i" if is_unsure else "I"
        yield [start + said[0][1:], *said[1:], "."]


def _payer(focus: Focus, payoff: Payoff) -> Sentence:
    named = next(point for point in payoff.points.values() if point in focus.names)
    return [_name(focus, named), flagged_aside(payoff.sides)]


def _fastest(focus: Focus) -> Iterator[Sentence]:
    """Where the advice is not the best in one of the metrics, what is."""
    last = focus.main[-1]
    for pick in filter(None, (last.fastest, last.efficient)):
        metric = focus.sweep.metric(pick.metric)
        ratio = point_ratio(pick.point, last.advised.point, metric.name)
        if pick.point is not last.advised.point and ratio and is_gain(ratio, metric):
            start = f"For {words.noun(metric)} alone, use "
            name, gain = _name(focus, pick.point), words.difference(ratio, metric)
            advised = _name(focus, last.advised.point)
            yield [start, name, _caveats(focus, pick.point), f": {gain} ", advised, "."]


def _elsewhere(focus: Focus) -> Iterator[Sentence]:
    """How far the advice holds in the scenarios that the other sentences leave out."""
    advised = {f.advised.point.params.get(focus.over): focus.name(f) for f in focus.main}
    others = [f for f in focus.findings if not any(f is main for main in focus.main)]
    if not others:
        return

    def differs(finding: Finding) -> bool:
        """At a length that the other sentences do not have, any of their advice is the same."""
        length = finding.advised.point.params.get(focus.over)
        return focus.name(finding) not in (
            [advised[length]] if length in advised else advised.values()
        )

    unlike = list(filter(differs, others))
    varied = text.listed([name for name in (focus.x, *focus.rest) if name])
    if not unlike:
        yield [f"The advice is the same for every other value of {varied}."]
        return
    name, count = Counter(map(focus.name, unlike)).most_common(1)[0]
    example = next(f.advised.point for f in unlike if focus.name(f) == name)
    place = words.clipped(focus.where(example, [focus.x, *focus.rest, focus.over]))
    start = (
        f"With other values of {varied}, the advice differs in {len(unlike):,} of {len(others):,}"
    )
    if len(others) == 1:
        yield [f"At {place}, use ", _name(focus, example), _caveats(focus, example), "."]
    elif count == 1:
        yield [f"{start} cases: at {place} it is ", *_rival(focus, example), "."]
    else:
        yield [f"{start} cases: in {count:,} it is ", _name(focus, example), f", as at {place}."]


def _length_order(focus: Focus, finding: Finding) -> float:
    found = length_of(finding.advised.point.params.get(focus.over, ""))
    return found[1] if found else 0


def advice(focus: Focus) -> list[Sentence]:
    """The most important first."""
    by_length = sorted(focus.main, key=lambda finding: _length_order(focus, finding))
    stretches = [list(same) for _, same in groupby(by_length, focus.name)]
    said = [_stretch(focus, stretches[-1], with_place=True)]
    if len(stretches) > 2:
        said.append(_between(focus, stretches[-2:0:-1]))
    if len(stretches) > 1:
        said.append(_stretch(focus, stretches[0], with_place=False))
    first_to_pay = list(_first_to_pay(focus))
    return [*said, *(first_to_pay or _fastest(focus)), *_elsewhere(focus)]
