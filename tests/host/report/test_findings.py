"""What the summary says about results with known effects."""

import io

import pytest
from rich.console import Console

from barebench.report import print_summary, text
from barebench.report.digest import Digest
from barebench.report.sections.details import points_table
from barebench.results import Experiment, Metric, Results, Row
from barebench.stats.baseline import Baseline
from barebench.stats.points import sweeps
from barebench.stats.ranking import pareto_front
from barebench.stats.values import assignments, in_order, meaning
from host.report.made_up import as_read, grid, made_up

# Throughput and watts.
LOCKS = {
    "none": (9e6, 10),
    "fast": (1e6, 100),
    "nearly": (0.97e6, 70),
    "thrifty": (0.5e6, 20),
    "poor": (0.4e6, 90),
}


def trade_off(**options):
    return made_up(
        grid(lock=LOCKS),
        lambda params: LOCKS[params["lock"]][0],
        lambda params: LOCKS[params["lock"]][1],
        **{"noise": 0.001, **options},
    )


def summary(results, width=250):
    console = Console(file=io.StringIO(), width=width)
    print_summary(results, console)
    return console.file.getvalue()


def check(results, subject):
    return next(check for check in Digest(results).checks if check.subject == subject)


def pooled(a, b):
    return Results(a.boots + b.boots, a.experiments, a.rows + b.rows, flags=a.flags)


def test_the_three_findings():
    (row,) = Digest(trade_off()).findings[0].rows
    assert [cell.text for cell in row[1:]] == ["fast", "thrifty", "nearly"]
    assert row[1].notes[0].startswith("over nearly: +3.")


def test_a_winner_that_starves_threads_is_marked():
    results = trade_off()
    for row in results.rows:
        row.metrics["fairness"] = 0.25 if row.params["lock"] == "fast" else 0.99
    _, fastest, efficient, _ = Digest(results).findings[0].rows[0]
    assert (fastest.tone, fastest.notes[-1]) == ("warn", "unfair: Jain's index is 0.25")
    assert efficient.tone == "good"


def test_the_pareto_front():
    (sweep,) = sweeps(trade_off())
    locks = [point for point in sweep.points if point.params["lock"] != "none"]
    front = pareto_front(locks, sweep.metric("ops_per_s"), "watts")
    assert [point.params["lock"] for point in front] == ["thrifty", "nearly", "fast"]


def test_a_setting_that_failed_once_is_not_advised():
    results = trade_off()
    row = next(row for row in results.rows if row.params["lock"] == "fast")
    row.status, row.reason, row.metrics = "failed", "two threads held the lock", {}
    assert Digest(results).findings[0].rows[0][1].text == "nearly"
    assert "two threads held the lock" in summary(results)
    assert check(results, "Repeats").tone == "bad"


def test_a_lead_inside_the_noise_is_no_difference():
    fastest = Digest(trade_off(noise=0.05)).findings[0].rows[0][1]
    assert fastest.notes[0] in ("no difference from nearly", "no difference from fast")


def test_too_few_repeats_are_said_to_be():
    words = summary(trade_off(repeat=3))
    assert "too few repeats to rank against 3 more" in words
    assert "%" not in Digest(trade_off(repeat=3)).findings[0].rows[0][1].aside


def test_what_was_not_measured_is_not_zero():
    words = summary(made_up(grid(lock=["mcs", "tas"])))
    assert "Not measured: energy, efficiency." in words
    assert "Most efficient" not in words
    assert check(made_up([{}]), "SMIs").text == "Not measured."


@pytest.mark.parametrize(
    ("flags", "metrics", "kept"),
    [
        (["smi"], {}, False),
        (["interrupt"], {}, False),
        (["smi"], {"smis": 3, "smis_injected": 3}, True),
        (["smi"], {"smis": 4, "smis_injected": 3}, False),
        (["unmet"], {}, True),
        (["throttled"], {}, True),
    ],
)
def test_disturbances_stay_out_and_findings_stay_in(flags, metrics, kept):
    results = made_up([{}], noise=0)
    for row in results.rows[:4]:
        row.flags, row.metrics = flags, {"ops_per_s": 5, **metrics}
    (point,) = sweeps(as_read(results))[0].points
    assert point.median("ops_per_s") == (5 if kept else 1e6)
    assert point.marks == (flags if kept else [])
    assert ("kept out of the summary: 4" in summary(results)) != kept


@pytest.mark.parametrize(
    ("counted", "tone", "sentence"),
    [
        (3, "good", "Only those that the plan injected, in 7 of 7 repeats."),
        (4, "warn", "In 1 of 7 repeats. Another 6 had only those that the plan injected."),
    ],
)
def test_only_smis_from_outside_are_a_warning(counted, tone, sentence):
    results = made_up([{}])
    for row in results.rows:
        row.flags = ["smi"]
        row.metrics |= {"smis": counted if row.rep == 1 else 3, "smis_injected": 3}
    found = check(as_read(results), "SMIs")
    assert (found.tone, found.text) == (tone, sentence)


def test_a_point_whose_repeats_were_all_disturbed_has_no_median():
    results = made_up([{}])
    for row in results.rows:
        row.flags = ["smi"]
    assert sweeps(as_read(results))[0].points[0].estimate("ops_per_s") is None
    assert "+7 disturbed" in summary(results)


def baselines(results):
    (sweep,) = sweeps(results)
    baseline = Baseline.of_plan(sweep, results)
    return {
        text.point_label(sweep, point): text.point_label(sweep, base)
        for point in sweep.points
        if (base := baseline.of(point))
    }


def test_the_default_policy_is_the_baseline_even_where_parameters_differ():
    points = grid(lock=["mcs", "tas"]) + grid(lock=["tas"], wait=["mwait"], cstate=["0x00", "0x20"])
    assert baselines(made_up([*points, {"wait_duty": "50%"}])) == {
        "tas mwait cstate=0x00": "tas pause",
        "tas mwait cstate=0x20": "tas pause",
        "mcs pause wait_duty=50%": "mcs pause",
    }


def test_a_plan_names_its_baseline_as_people_type():
    results = made_up(grid(lock=["mcs", "tas"], wait_pstate=["P3"]), baseline="LOCK=TAS  cs = 0")
    assert baselines(results) == {"mcs": "tas"}
    assert "No point has a counterpart" in summary(made_up(grid(lock="ab"), baseline="lock=c"))


def test_values_are_compared_and_ordered_by_meaning():
    assert meaning("Uniform(0, 3.7 µs)") == meaning("uniform(0,3700ns)") != meaning("3.7us")
    assert meaning("0x10") == meaning("16")
    for values in (
        ["none", "P3", "P10"],
        ["0", "900ns", "3.7us", "1ms"],
        ["6.25%", "100%"],
        ["none", "slow", "base", "turbo"],
    ):
        assert in_order(reversed(values)) == values
    assert assignments("a=x cs=uniform(0, 3us), b=1") == {
        "a": "x",
        "cs": "uniform(0, 3us)",
        "b": "1",
    }


def test_boots_are_pooled_and_their_difference_is_shown():
    first = made_up(grid(threads=[1, 2]))
    second = made_up(grid(threads=[1, 2]), lambda params: 1.2e6, seed=2, boot="0000000b")
    digest = Digest(pooled(first, second))
    assert [len(point.kept) for point in digest.sweeps[0].points] == [14, 14]
    assert digest.boots.rows[1][3].value == pytest.approx(1.2, rel=0.02)
    assert check(pooled(first, second), "Boots").tone == "warn"
    alike = made_up(grid(threads=[1, 2]), seed=2, boot="0000000b")
    assert check(pooled(first, alike), "Boots").tone == "good"


def test_different_machines_are_never_pooled():
    results = pooled(made_up([{}]), made_up([{}], platform="qemu", boot="0000000b"))
    assert [point.params["machine"] for point in sweeps(results)[0].points] == ["metal", "qemu"]
    assert "EMULATED" in summary(results)


def test_a_run_that_may_stop_early_gets_wider_intervals():
    results = made_up([{}], repeat=12)
    low, high = sweeps(results)[0].points[0].estimate("ops_per_s").interval
    results.boots[0].plans[0].lines = ["run locks precision=1%"]
    lower, higher = sweeps(results)[0].points[0].estimate("ops_per_s").interval
    assert lower < low < high < higher


def test_verdicts_make_one_table():
    results = made_up([])
    results.experiments["selftest"] = Experiment("selftest")
    for name, verdict in (("duty", "works"), ("turbo", "no effect")):
        metrics = {"verdict": verdict, "detail": f"about {name}", "advice": "[b]enable it"}
        params = {"check": name}
        row = Row(name, "0000000a", "metal", "selftest", params, 1, 1, "ok", "", [], metrics, {})
        results.rows.append(row)
    lines = [" ".join(line.split()) for line in summary(as_read(results)).splitlines()]
    assert "turbo no effect about turbo" in lines
    assert "Advice: [b]enable it" in lines
    assert "Self-test: works: 1, no effect: 1." in lines


def test_lost_records_are_reported():
    results = made_up([{}])
    results.problems, results.damaged_lines = ["3 records are missing."], 2
    assert "Records: 3 records are missing. Ignored: 2 damaged lines." in summary(results)


def test_a_narrow_terminal_breaks_headings_before_values():
    points = grid(lock=["mcs", "flat-combining"], cs=["exponential(1us)", "2us"], threads=[1, 2])
    lines = summary(made_up(points, watts=lambda params: 50), width=90).splitlines()
    assert sum("exponential(1µs)  flat-combining" in line for line in lines) == 2
    assert max(len(line) for line in lines if "─" in line) <= 90


def test_a_row_of_findings_gives_a_flag_s_reason_once():
    results = trade_off()
    for row in results.rows:
        row.flags, row.flag_reasons = ["unmet"], {"unmet": "too slow"}
    (cells,) = Digest(results).findings[0].rows
    notes = [note for cell in cells for note in cell.notes]
    assert (notes.count("flagged unmet"), notes.count("unmet: too slow")) == (3, 1)


def test_a_comparison_names_the_flags_of_its_other_side():
    speeds = {"pause": 1e6, "spin": 3e6, "mwait": 2e6}
    results = made_up(grid(wait=speeds), lambda params: speeds[params["wait"]])
    for row in results.rows:
        row.flags = {"pause": ["crowded"], "mwait": ["unmet"], "spin": []}[row.params["wait"]]
    digest = Digest(results)
    notes = [note.partition(":")[0] for note in digest.findings[0].rows[0][1].notes]
    assert notes == ["over mwait (flagged unmet)", "over its baseline (flagged crowded)"]
    assert "throughput of pause (flagged crowded)" in str(digest.answer)
    analysis = digest.analyses[0]
    cells = [cell for row in points_table(analysis.sweep, analysis.baseline).rows for cell in row]
    assert sum("baseline flagged crowded" in cell.notes for cell in cells) == 2


def test_percentiles_have_columns_only_for_what_their_rows_differ_in():
    results = made_up(grid(lock=["mcs", "clh"], threads=[1, 2]))
    results.experiments["locks"].metrics["wait_ns"] = Metric("wait_ns", "histogram", "ns", "")
    for row in results.rows:
        row.series = {"wait_ns": [64, 5]} if row.params["threads"] == "2" else {}
    (table,) = Digest(results).percentiles
    assert (table.columns[:2], len(table.rows)) == (["lock", "samples"], 2)
    assert table.note.startswith("All rows have threads=2. ")


def test_a_title_stays_text_in_the_terminal():
    words = summary(made_up([{}], title="[red]x[/blue] :smile: \x1b[2J\x9b\u202e"))
    assert words.startswith("[red]x[/blue] :smile: \\x1b[2J\\x9b\\u202e\n")


@pytest.mark.parametrize(
    ("value", "unit", "shown"),
    [
        (999_960, "1/s", "1.00M"),
        (123_456, "1/s", "123k"),
        (2200.4, "MHz", "2,200"),
        (150_000, "ns", "150,000"),
        (99.97, "W", "100"),
        (0.01234, "J", "0.0123"),
    ],
)
def test_numbers(value, unit, shown):
    assert text.number(value, unit) == shown
