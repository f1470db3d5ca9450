"""What a reader sees in a chart: its lines, scales, colours and labels."""

import math
from itertools import pairwise

import pytest
from matplotlib.colors import LogNorm, Normalize, SymLogNorm
from matplotlib.figure import Figure

from barebench.report.digest import Digest
from barebench.report.drawing import draw, palette
from barebench.report.sections.details import estimate_cell
from barebench.results import Flag, Metric, Param
from barebench.stats.intervals import estimate
from host.report.made_up import grid, made_up
from host.report.test_page import charts


def drawn(chart):
    figure = Figure()
    chart.draw(figure)
    return figure


def looks(chart):
    (legend,) = drawn(chart).legends
    entries = zip(legend.get_texts(), legend.legend_handles, strict=True)
    return {text.get_text(): (line.get_color(), line.get_marker()) for text, line in entries}


@pytest.mark.parametrize("unused", ["l", "cdefghijkl"])
def test_the_best_few_leave_out_what_is_not_ranked(unused):
    results = made_up(grid(lock="abcdefghijkl", threads=[1, 2]), lambda p: ord(p["lock"]) ** 20)
    results.flags["unused"] = Flag("unused", "", ranked=False)
    for row in results.rows:
        row.flags = ["unused"] * (row.params["lock"] in unused)
    (chart,) = (chart for chart in charts(results)["throughput"] if not chart.tall)
    best = [lock for lock in "lkjihgfedcba" if lock not in unused][:6]
    assert list(chart.legend) == best
    assert chart.caption.startswith(f"The {len(best)} best of 12 ")


def measuring(name, unit, points, value):
    """Results whose only charted metric is this one."""
    results = made_up(points, value, noise=0, repeat=1)
    declared = results.experiments["locks"]
    declared.metrics[name], declared.chart_metrics = Metric(name, "real", unit, ""), [name]
    for row in results.rows:
        row.metrics = {name: row.metrics["ops_per_s"]}
    return results


def first_chart(results):
    return next(iter(charts(results).values()))[0]


@pytest.mark.parametrize("faint", [False, True])
@pytest.mark.parametrize(
    ("xs", "joined"),
    [
        ("read write", []),
        ("0x00 0x10", []),
        ("none 100µs 3.3ms", [(1, 2)]),
        ("1 2 4", [(1, 2), (2, 4)]),
        ("P1 P2 base slow", [(0, 1)]),
        ("0 1µs 0–3.7µs 0–366µs", [(0, 1), (2, 3)]),
        ("12.5% 50%", [(0, 1)]),
    ],
)
def test_lines_join_only_quantities(xs, joined, faint):
    figure, xs = Figure(), xs.split()
    series = draw.Series("a", dict.fromkeys(xs, draw.Dot(1)), faint)
    draw.lines(figure, "x", xs, [draw.Panel("y", [series])])
    (line,) = (line for line in figure.axes[0].lines if len(line.get_xdata()))
    at = line.get_xdata()
    assert [pair for pair in pairwise(at) if math.isfinite(sum(pair))] == joined
    assert sum(map(math.isfinite, at)) == len(xs)
    assert joined or line.get_marker() not in ("", "None")


@pytest.mark.parametrize(
    ("name", "unit", "value", "scale"),
    [
        ("cost", "ns", lambda x: 20 + 3000 * x, "linear"),
        ("cost", "ns", lambda x: 3.0**x, "log"),
        ("lost_percent", "%", lambda x: 100 * 3.0**-x, "linear"),
        ("commit_share", "", lambda x: 3.0**-x, "linear"),
    ],
)
def test_an_axis_is_logarithmic_only_where_that_shows_more(name, unit, value, scale):
    results = measuring(name, unit, grid(threads=range(11)), lambda p: value(int(p["threads"])))
    assert drawn(first_chart(results)).axes[0].get_yscale() == scale


@pytest.mark.parametrize(
    ("name", "unit", "value", "norm"),
    [
        ("latency_ns", "ns", lambda x: 100 + x, Normalize),
        ("latency_ns", "ns", lambda x: 3.0**x, LogNorm),
        ("slowdown_percent", "%", lambda x: 3.0**x - 2, SymLogNorm),
        ("lost_percent", "%", lambda x: 100 * 3.0**-x, Normalize),
    ],
)
def test_colours_are_logarithmic_over_decades(name, unit, value, norm):
    points = grid(lock=range(9), threads=[1, 2])
    results = measuring(name, unit, points, lambda p: value(int(p["lock"])))
    (mesh,) = drawn(first_chart(results)).axes[0].collections
    assert type(mesh.norm) is norm
    assert mesh.get_array().count() == len(points)


@pytest.mark.parametrize("unit", ["%", "ns"])
def test_a_percentage_gets_no_ratio(unit):
    results = measuring("cost", unit, grid(wait=["pause", "spin"], threads=[1, 2]), lambda p: 3)
    (table,) = Digest(results).points(brief=False)
    assert ("over the baseline" in charts(results)) == (unit != "%")
    assert ("cost over baseline" in table.columns) == (unit != "%")


@pytest.mark.parametrize(("unit", "margin"), [("%", "±1"), ("ns", "±50%")])
def test_the_margin_of_a_percentage_is_in_points(unit, margin):
    assert estimate_cell(estimate([1, 1, 1, 2, 2, 2, 3, 3, 3]), unit).aside == margin


@pytest.mark.parametrize("side", ["spin", "pause"])
def test_a_map_of_ratios_names_its_baseline_its_flags_and_what_it_clips(side):
    points = grid(wait=["pause", "spin"], cs=["0", "1us"])
    results = made_up(points, lambda p: 1 if p["wait"] == "pause" else 9)
    row = next(r for r in results.rows if (r.params["wait"], r.params["cs"]) == (side, "1us"))
    row.flags = ["unmet"]
    (chart,) = charts(results)["by section length"]
    assert "flagged unmet" in chart.caption
    assert chart.subtitle.endswith("baseline: wait=pause")
    assert chart.draw.keywords["grid"].flagged == [(1, 0)]
    assert list(looks(chart)) == ["flagged"]
    ticks = drawn(chart).axes[1].get_xticklabels()
    assert [tick.get_text() for tick in ticks] == ["−75%", "0", "≥ +300%"]


def test_a_difference_inside_the_noise_gets_no_colour():
    results = made_up(grid(wait=["pause", "spin"], cs=["0", "1us"]), noise=0.2)
    (chart,) = charts(results)["by section length"]
    cells = chart.draw.keywords["grid"]
    assert (cells.texts, cells.shades) == ([["=", "="]], [[1, 1]])
    assert list(looks(chart)) == ["= no difference"]


def test_a_break_even_chart_explains_its_lines():
    figure = Figure()
    curve = draw.Crossing("ownr", {1: draw.Dot(1), 10: draw.Dot(3)}, level=2, expected_x=4)
    draw.crossings(figure, ("cs", "frequency"), [curve])
    labels = [label.get_text() for label in figure.legends[0].get_texts()]
    assert labels == ["ownr", "to beat", "predicted break-even"]


def test_single_buckets_share_a_chart_that_ends_at_1():
    results = made_up(grid(cs=["1us", "2us"]) + grid(cs=["3us"], wait=["spin"]))
    for row in results.rows[:14]:
        row.series["acquire_ns"] = [49152 if row.params["cs"] == "1us" else 50176, 5]
    (chart,) = charts(results)["distributions"]
    (axes,) = drawn(chart).axes
    assert axes.get_ylim()[1] == 1
    assert axes.get_xlabel() == "acquire (µs)"
    assert axes.get_xlim()[1] > 2 * axes.get_xlim()[0]
    assert [list(line.get_xdata()) for line in axes.lines] == [[49.152] * 2, [50.176] * 2]


@pytest.mark.parametrize(
    "points",
    [
        grid(lock="abcd", wait=["pause", "spin"], threads=[1, 2])
        + grid(lock="bcd", wait=["yield"], threads=[1, 2]),
        grid(lock="abcdefghijkl", cs=["1", "5", "7"], threads=[1, 2]),
    ],
    ids=["split", "best of many"],
)
def test_a_lock_looks_the_same_in_every_chart(points):
    def speed(params):
        return 1 + ord(params["lock"]) * max(int(params["cs"]), 1) % 13

    found = [looks(c) for c in charts(made_up(points, speed))["throughput"] if not c.tall]
    assert len(found) == 3
    assert len({tuple(legend) for legend in found}) > 1
    everywhere = {name: look for legend in found for name, look in legend.items()}
    for legend in found:
        assert legend.items() <= everywhere.items()
        assert len({colour for colour, _ in legend.values()}) == len(legend)


def test_a_setting_looks_the_same_in_every_kind_of_chart():
    speeds = {"a": 3, "b": 2, "c": 1}
    results = made_up(grid(lock=speeds, threads=[1, 2]), *2 * [lambda p: speeds[p["lock"]]])
    found = charts(results)
    on_front = looks(found["throughput against power"][0])
    assert looks(found["throughput"][0]).items() < on_front.items()


def test_a_setting_keeps_its_look_in_the_trade_off():
    results = measuring("latency_ns", "ns", grid(lock=["mcs", "tas"], threads=[1, 2]), lambda p: 5)
    results.experiments["locks"].chart_metrics.append("slowdown_percent")
    for row in results.rows:
        row.metrics["slowdown_percent"] = 1
    found = charts(results)
    assert looks(found["slowdown against latency"][0]) == looks(found["latency"][0])


def test_a_default_in_a_label_does_not_change_its_colour():
    points = grid(lock="abc", cs=["1"], threads=[1, 2]) + grid(
        lock="ghijkl", cs=["3"], threads=[1, 2]
    )
    points += grid(lock="bc", wait=["pause", "spin"], cs=["2"], threads=[1, 2])
    plain, with_policy, _ = map(looks, charts(made_up(points))["throughput"])
    assert (plain["b"], plain["c"]) == (with_policy["b pause"], with_policy["c pause"])


def test_the_few_locks_that_run_oversubscribed_do_not_lead():
    points = grid(lock=range(1, 11), threads=[1, 2]) + grid(lock=[1, 2], threads=[4])
    results = made_up(points, lambda params: 20 + int(params["lock"]), noise=0)
    assert list(looks(first_chart(results))) == ["10", "9", "8", "7", "6", "5", "others"]
    scenarios = [row[0].text for row in Digest(results).findings[0].rows]
    assert scenarios == ["threads=2", "threads=1", "threads=4"]


def test_names_that_must_share_a_colour_differ_in_their_marker():
    names = list("abcdefghij")
    found = palette.assign([a, b] for a in names for b in names if a < b)
    assert len(set(found.values())) == len(names)


def test_none_is_named_where_nothing_else_would_be():
    results = made_up(grid(smi=["none", "real"], threads=[1, 2]))
    assert list(looks(first_chart(results))) == ["smi=none", "smi=real"]

    results = made_up(grid(smi=["none", "real"], lock="ab", threads=[1, 2]))
    results.experiments["locks"].params["smi"] = Param("smi", "choice", "none", "", scenario=True)
    assert [chart.subtitle for chart in charts(results)["throughput"]] == ["smi=none", "smi=real"]
    assert Digest(results).findings[0].rows[0][0].text == "threads=2 smi=none"


def test_a_control_for_one_thread_does_not_decide_the_thread_count():
    points = grid(lock="abc", threads=[1, 4]) + grid(lock="d", threads=[1])
    (chart,) = charts(made_up(points, watts=lambda params: 10))["throughput against power"]
    assert chart.subtitle == "threads=4"


@pytest.mark.parametrize(("waits", "states"), [(["pause", "spin"], 30), (["pause"], 60)])
def test_heat_maps_are_split_until_each_row_has_its_name(waits, states):
    duties = ["none", *(f"{step}%" for step in range(states))]
    points = grid(wait=waits, wait_duty=duties, threads=[1, 2])
    found = charts(measuring("cost", "ns", points, lambda params: 5))
    for name, rows in (("cost", len(points) // 2), ("over the baseline", len(points) // 2 - 1)):
        named = [len(drawn(chart).axes[0].get_yticks()) for chart in found[name]]
        assert (len(named), sum(named)) == (2, rows)
    assert list(looks(found["over the baseline"][0])) == ["? too few repeats"]


def test_a_long_front_is_drawn_whole():
    results = made_up(grid(lock=range(1, 21)), *2 * [lambda p: int(p["lock"])], noise=0, repeat=1)
    (chart,) = charts(results)["throughput against power"]
    assert list(drawn(chart).axes[0].lines[0].get_xdata()) == list(range(1, 21))
    assert "17 of its 20" in chart.caption


@pytest.mark.parametrize(("name", "line"), [("thread_ops", "None"), ("rate", "-")])
def test_a_series_of_threads_is_not_joined(name, line):
    results = made_up([{}])
    declared = results.experiments["locks"]
    declared.metrics[name], declared.chart_metrics = Metric(name, "series", "", ""), [name]
    results.rows[0].series[name] = [3, 1, 2]
    assert drawn(first_chart(results)).axes[0].lines[0].get_linestyle() == line


@pytest.mark.parametrize(("counted", "hollow"), [(3, False), (4, True)])
def test_injected_smis_leave_a_dot_filled(counted, hollow):
    results = made_up([{}])
    results.experiments["locks"].about_disturbances = True
    results.rows[0].flags = ["smi"]
    results.rows[0].metrics |= {"smis": counted, "smis_injected": 3}
    chart = first_chart(results)
    assert ("flagged smi" in chart.caption) == bool(drawn(chart).legends) == hollow
    assert chart.draw.keywords["rows"] == ["locks"]


@pytest.mark.parametrize(("value", "tick"), [(3200, "3000"), (32000, "30k")])
def test_only_large_ticks_get_a_prefix(value, tick):
    chart = first_chart(measuring("mhz", "MHz", grid(threads=[1, 2]), lambda params: value))
    assert tick in [label.get_text() for label in drawn(chart).axes[0].get_yticklabels()]
