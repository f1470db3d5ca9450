"""The `locks` experiment's numbers, against what the model was told to do."""

import pytest

from support.modelled import model, model_rows
from support.native import machine


def run(settings, dump="haswell-2s", **plants):
    return model_rows(dump, "plan seed=1", f"run locks {settings}", "end", **plants)


def one(settings, **plants):
    (row,) = run(f"{settings} repeat=1", **plants)
    assert row["status"] == "ok", row["reason"]
    return row


def test_a_section_is_work_so_a_slower_core_takes_longer():
    base_mhz = machine(model("haswell-2s"))["base_mhz"]
    section = "lock=none threads=1 cs=100us duration=20ms"
    base, half = one(f"{section} pstate=base"), one(f"{section} pstate=base duty=50%")
    assert base["cs_cycles"] == half["cs_cycles"] == 100 * base_mhz
    assert base["ops_per_s"] == pytest.approx(10_000, rel=0.005)
    assert half["ops_per_s"] == pytest.approx(5_000, rel=0.005)


def test_a_uniform_section_has_its_mean():
    row = one(
        "lock=none threads=1 cs=uniform(1us,3us) ncs=uniform(0,4us) duration=50ms pstate=base"
    )
    assert row["ops_per_s"] == pytest.approx(1e6 / 4, rel=0.01)


def test_a_repeat_gives_every_setting_the_same_lengths_and_address():
    found = run("lock=tas,clh threads=1 cs=uniform(0,1ms) duration=20ms pstate=base repeat=4")
    by_rep = {}
    for row in found:
        by_rep.setdefault(row["rep"], set()).add((row["ops"], row["lock_line_used"]))
    assert all(len(seen) == 1 for seen in by_rep.values())
    assert len({line for ((_, line),) in by_rep.values()}) == 4
    assert len({ops for ((ops, _),) in by_rep.values()}) > 1


def test_the_counts_add_up():
    row = one("lock=tas threads=4 cs=2us duration=5ms")
    counts = row["thread_ops"]
    assert (len(counts), sum(counts)) == (4, row["ops"])
    assert row["fairness"] == pytest.approx(sum(counts) ** 2 / (4 * sum(n * n for n in counts)))
    assert row["ops_per_s"] == pytest.approx(row["ops"] / row["seconds"])
    assert row["ops_per_joule"] == pytest.approx(row["ops"] / row["joules"])
    assert one("lock=ticket threads=4 cs=2us duration=5ms")["fairness"] > 0.999


@pytest.mark.parametrize("lock", ["tas", "mcs"])
def test_the_window_ends_within_a_round_of_its_deadline(lock):
    assert 0.010 <= one(f"lock={lock} threads=8 cs=10us duration=10ms")["seconds"] < 0.0103


@pytest.mark.parametrize("lock", ["ticket", "mcs", "clh"])
def test_sleepers_that_share_processors_end_within_a_round_of_time_slices(lock):
    """Their first slice is fast, and says nothing of the waits that follow it."""
    shared = "threads=8 placement=cpus(0,2) timeslice=1ms wait=mwait"
    assert one(f"lock={lock} {shared} duration=6500us")["seconds"] < 0.0091


def test_sleepers_do_not_go_on_from_one_rare_long_section_to_the_next():
    rows = run("lock=mcs threads=4 wait=mwait cs=bimodal(50ns,1ms,2%) duration=20ms repeat=40")
    assert max(row["seconds"] for row in rows) < 0.0215


def test_the_window_needs_no_agreement_between_the_tscs():
    settings = "threads=2 placement=spread cs=5us duration=5ms profile=on"
    even, skewed = one(settings), one(settings, tsc_offset="4:-900000000")
    assert skewed["ops_per_s"] == pytest.approx(even["ops_per_s"], rel=0.001)
    assert "handover_p50_ns" in even
    assert "handover_p50_ns" not in skewed


def test_a_long_window_is_measured_whole():
    row = one("lock=none threads=2 cs=10ms duration=100s pstate=base")
    assert row["seconds"] == pytest.approx(100, rel=0.001)
    assert row["ops"] == pytest.approx(20_000, rel=0.001)


def test_shared_lines_cost_their_transfers():
    settings = "lock=mcs threads=2 placement=cores duration=1ms pstate=base"
    few, many = (1e9 / one(f"{settings} lines={n}", line_ns=100)["ops_per_s"] for n in (4, 14))
    assert many - few >= 10 * 100


def test_the_profile_recovers_a_planted_wake_up():
    row = one(
        "threads=2 placement=cores wait=mwait cstate=0x20 cs=400us duration=100ms pstate=base "
        "profile=on sample_every=1",
        wake_c6_ns=80_000,
    )
    assert row["handover_p50_ns"] == pytest.approx(80_000, rel=0.03)
    assert row["acquire_p50_ns"] == pytest.approx(400_000 + 2 * 80_000, rel=0.03)
    assert row["holding_share"] == pytest.approx(400 / 960, rel=0.03)
    assert row["waiting_share"] + row["holding_share"] + row["outside_share"] == pytest.approx(1)
    assert row["handovers_within_node"] > 0.98
    assert "acquire_p99_ns" in row
    assert "acquire_p9999_ns" not in row  # 200 samples cannot tell
    assert sum(row["acquire_ns"][1::2]) == pytest.approx(100 / 0.48, rel=0.03)


@pytest.mark.parametrize("extra", ["", "reads=50%", "cs=1us"])
def test_a_lock_that_does_not_exclude_fails_the_point(extra):
    (row,) = run(f"lock=broken threads=4 placement=cores {extra} duration=1ms repeat=1")
    assert (row["status"], row["metrics"]) == ("failed", {})
    assert "mutual exclusion" in row["reason"]
