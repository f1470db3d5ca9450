"""What the `locks` loop does around its sections, and what it counts of them."""

import re
import subprocess

import pytest

from support.lock_library import LOCKS
from support.modelled import model_rows
from support.native import BUILD, TESTING, converse, rows


def run(settings, **plants):
    return model_rows(
        "haswell-2s", "plan seed=1", f"run locks {settings} repeat=1", "end", **plants
    )


def one(settings, **plants):
    (row,) = run(settings, **plants)
    assert row["status"] == "ok", row["reason"]
    return row


@pytest.mark.parametrize("loop", ["cs=0", "cs=2us", "cs=2us workload=hashset set_size=16"])
def test_a_queue_hands_over_every_time(loop):
    row = one(f"lock=ticket threads=4 placement=cores {loop} duration=1ms")
    # The last thread to stop ends its batch alone.
    assert row["handover_share"] > 0.9
    assert row["longest_run"] <= 2
    assert row["most_over_fewest"] == max(row["thread_ops"]) / min(row["thread_ops"])


def test_the_batch_that_the_last_thread_ends_alone_is_not_the_longest_run():
    found = run("lock=ticket,rcl threads=3..5 cs=uniform(0,400ns),uniform(0,900ns) duration=1ms")
    assert max(row["longest_run"] for row in found) <= 3


def test_a_lock_that_is_fair_only_in_the_long_run_shows_it():
    """Two threads share a processor, and are nearly always preempted outside the lock."""
    row = one(
        "lock=tas threads=2 placement=cpus(0) ncs=10us timeslice=1ms duration=100ms pstate=base"
    )
    assert row["fairness"] > 0.99
    assert row["handover_share"] == pytest.approx(0.01, rel=0.1)
    assert row["longest_run"] == pytest.approx(100, abs=5)


def test_a_holder_that_starves_the_rest_has_one_long_run():
    row = one("lock=tas threads=2 placement=cores cs=100us duration=5ms")
    assert min(row["thread_ops"]) == 1
    assert row["longest_run"] == row["most_over_fewest"] == row["ops"] - 1
    assert row["handover_share"] == pytest.approx(1 / (row["ops"] - 1))


@pytest.mark.parametrize("limit", [4, 16])
def test_hand_overs_agree_with_the_profiles(limit):
    row = one(
        f"lock=mcs threads=3 cs=uniform(0,2us) ncs=uniform(0,{limit}us) duration=5ms profile=on"
    )
    profiled = row["handovers_within_node"] + row["handovers_across_nodes"]
    assert row["handover_share"] == pytest.approx(profiled, abs=0.03)


@pytest.mark.parametrize("cs", ["0", "5us"])
@pytest.mark.parametrize(("lock", "threads"), [("mcs", 1), ("flat-combining", 1), ("rcl", 2)])
def test_a_lone_client_has_one_run_without_the_warm_up(lock, threads, cs):
    row = one(f"lock={lock} threads={threads} cs={cs} duration=200us")
    assert (row["handover_share"], row["longest_run"]) == (0, row["ops"])
    assert row["most_over_fewest"] == 1


def test_delegated_sections_count_as_their_requesters():
    row = one("lock=rcl threads=4 placement=cores cs=5us duration=2ms")
    assert (row["handover_share"] > 0.95, row["longest_run"] < 10) == (True, True)


@pytest.mark.parametrize("settings", ["lock=none", "lock=rw-central reads=100%"])
def test_without_a_writer_that_holds_a_lock_there_are_no_runs(settings):
    assert "handover_share" not in one(f"{settings} threads=2 cs=5us duration=200us")


@pytest.mark.parametrize("lock", ["flat-combining", "rcl", "mcs", "hemlock", "mutexee"])
def test_all_time_between_sections_is_waiting_when_there_is_no_work_outside(lock):
    row = one(f"lock={lock} threads=4 cs=10us profile=on duration=10ms")
    assert row["outside_share"] < 0.005


def test_a_combiners_work_outside_is_still_outside():
    row = one("lock=flat-combining threads=1 cs=10us ncs=30us profile=on duration=5ms")
    assert (row["holding_share"], row["outside_share"]) == pytest.approx((0.25, 0.75), abs=0.01)


def test_data_on_the_locks_line_saves_a_transfer():
    settings = "lock=ticket threads=2 placement=cores ncs=uniform(0,20us) duration=10ms pstate=base"
    own, shared = (
        one(f"{settings} data_line={line} profile=on sample_every=1", line_ns=200)
        for line in ("own", "lock")
    )
    saved_ns = own["hold_ns"] - shared["hold_ns"]
    assert saved_ns > 0.5 * 200 * own["handover_share"]
    assert shared["hold_ns"] < 0.25 * own["hold_ns"]


def test_every_lock_has_room_for_its_data_and_still_excludes():
    settings = "threads=3 placement=spread data_line=lock reads=0%,50% cs=1us duration=50us"
    found = run(f"lock={','.join(LOCKS)} {settings}")
    assert len(found) == 2 * len(LOCKS)
    assert [(row["lock"], row["reason"]) for row in found if row["status"] != "ok"] == []


def test_a_lock_that_fills_its_line_is_skipped():
    (row,) = run("lock=wide threads=2 data_line=lock duration=50us")
    assert (row["status"], "first cache line of wide" in row["reason"]) == ("skipped", True)
    one("lock=wide threads=2 duration=50us")


@pytest.mark.parametrize("lock", ["none", "mcs", "flat-combining", "rw-central"])
def test_a_chase_reaches_every_line(lock):
    """Each run checks that all lines were written as often as the counter."""
    found = run(f"lock={lock} threads=2 lines=0,1,2,37 chase=on reads=0%,50% duration=100us")
    assert [row["status"] for row in found] == ["ok"] * 8
    assert {row.get("chase") for row in found if row["lines"] == "0"} == {None}


@pytest.mark.parametrize("more", ["profile=on", "locks=3"])
def test_the_mutexes_leave_room_for_the_largest_data_on_their_line(more):
    found = run(f"lock=mutex,mutex-adaptive threads=2 data_line=lock {more} duration=100us")
    assert [row["status"] for row in found] == ["ok", "ok"]


def test_real_threads_chase_and_share_the_line():
    line = "run locks lock=mcs,rcl threads=2 lines=8 chase=on data_line=lock wait=park duration=1ms"
    found = rows(converse([TESTING / "barebench-linux"], f"{line} repeat=1"))
    assert [row["status"] for row in found] == ["ok", "ok"]


@pytest.mark.parametrize("lock", ["none", "tas", "ticket", "mcs", "clh"])
def test_the_loop_has_no_fence_and_its_work_follows_the_atomics(lock):
    command = ["objdump", "-d", "--disassemble=run_sections", "--no-show-raw-insn"]
    path = BUILD / "obj" / "kernel" / "locks" / f"{lock}.o"
    listing = subprocess.run([*command, path], capture_output=True, text=True, check=True).stdout
    assert "add    %r11," in listing
    assert not re.search(r"fence|cpuid|rdtsc|lock or", listing)
