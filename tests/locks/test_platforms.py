"""Every lock under every policy, on each platform. The experiment itself checks exclusion."""

import shlex

import pytest

from support import emulated, native
from support.lock_library import LOCKS, NUMA_LOCKS
from support.modelled import model

ALL = ",".join(LOCKS)
GIVE_WAY = {"park", "spin-park", "yield"}
SPIN = {"spin", "pause"}
# Short and uneven sections, and bounds so tight that a short run reaches them.
WORK = "cs=uniform(0,2us) ncs=uniform(0,2us) reads=30% repeat=1"
TIGHT = (
    "batch_limit=2 promote_every=5 flush_every=5 cleanup_every=2 adapt_every=4 grant_slots=2"
    " give_up_after=5us stale_after=2us longest_hold=2us server_spin=1us"
    " grace_tries=2 inner_flush_every=5 combine_rounds=1 reader_slots=4 reader_patience=1us"
)
TWO_NODES = (
    "-m 512M -smp 4,sockets=2,cores=2 -object memory-backend-ram,id=low,size=256M"
    " -object memory-backend-ram,id=high,size=256M"
    " -numa node,memdev=low,cpus=0-1 -numa node,memdev=high,cpus=2-3"
)
full = pytest.mark.full


def run_line(waits, threads, duration, locks=ALL, more=""):
    tight = TIGHT if locks == ALL else "batch_limit=2"
    point = f"lock={locks} wait={waits} threads={threads} duration={duration}"
    return f"run locks {point} {WORK} {tight} {more}"


def check(records, waits, threads, locks=LOCKS):
    """Nothing failed, and each lock worked under each of these policies and thread counts."""
    assert not native.of_type(records, "error")
    rows = native.rows(records)
    assert not [row for row in rows if row["status"] == "failed"]
    assert all(row["reason"] for row in rows if row["status"] == "skipped")
    worked = {
        (row["lock"], row["wait"], int(row["threads"]))
        for row in rows
        if row["status"] == "ok" and row["ops"] > 0
    }
    wanted = {(lock, wait, count) for lock in locks for wait in waits for count in threads}
    # A server needs a client.
    assert wanted - worked <= {(lock, wait, 1) for lock in ("rcl", "ffwd") for wait in waits}


def test_the_product_has_these_locks():
    records = native.converse([native.BUILD / "barebench-linux"], "describe")
    assert sorted(lock["name"] for lock in native.of_type(records, "lock")) == sorted(
        [*LOCKS, "none"]
    )
    assert len(LOCKS) >= 39


@pytest.mark.parametrize("threads", [(2,), pytest.param((1, 3, 5), marks=full)], ids=str)
@pytest.mark.parametrize("sanitizer", ["asan", "tsan"])
def test_linux_under_the_sanitizers(sanitizer, threads):
    line = run_line("all", ",".join(map(str, threads)), "2ms", more="backstop=60s")
    records = native.converse([native.TESTING / f"barebench-{sanitizer}"], line, timeout=550)
    check(records, SPIN | GIVE_WAY, threads)


def test_on_linux_alerts_need_a_processor_for_each_thread():
    line = run_line("alert", "max,2*max", "2ms", locks="ticket")
    rows = native.rows(native.converse([native.BUILD / "barebench-linux"], line))
    alone, sharing = sorted(rows, key=lambda row: int(row["threads"]))
    assert alone["status"] == "ok"
    assert (sharing["status"], "a processor per thread" in sharing["reason"]) == ("skipped", True)


@pytest.mark.parametrize(
    ("dump", "sleeps"),
    [
        ("haswell-2s", {"mwait", "adaptive"}),
        pytest.param("zen-cppc", {"mwait", "mwaitx"}, marks=full),
    ],
)
def test_the_model(dump, sleeps):
    check(model(dump, run_line("all", "1,2,8", "200us")), SPIN | GIVE_WAY | sleeps, (1, 2, 8))


def test_sleeps_that_only_an_interrupt_ends():
    """AMD's C-states are entered through a port."""
    check(model("zen-cppc", run_line("mwait", 8, "1ms", more="cstate=all")), {"mwait"}, [8])


def test_more_threads_than_processors():
    check(model("haswell-2s", run_line(",".join(sorted(GIVE_WAY)), 30, "300us")), GIVE_WAY, [30])


def test_preemption_at_any_point():
    line = run_line("pause,park", 5, "2ms", more="placement=cpus(0,2,4) timeslice=100us")
    check(model("haswell-2s", line), {"pause", "park"}, [5])


# Each turn of these wakes or visits a share of all the threads, so a round takes quadratic time.
HERDING = {"ticket", "ticket-backoff", "partitioned", "c-tkt-tkt", "c-ptl-tkt", "rw-phase-fair"}
HERDING |= {"bravo", "rw-cohort", "rw-per-core"}


@full
@pytest.mark.parametrize("lock", LOCKS)
def test_thousands_of_threads(lock):
    threads = 1000 if lock in HERDING else 10000
    line = f"run locks lock={lock} wait=park threads={threads} cs=1us duration=1ms repeat=1"
    check(model("haswell-2s", line), {"park"}, [threads], [lock])


@pytest.mark.parametrize(
    ("cpus", "waits"),
    [
        (2, {"pause", "park"}),
        *(pytest.param(cpus, SPIN | GIVE_WAY, marks=full) for cpus in (1, 2, 5)),
    ],
    ids=["quick", "1", "2", "5"],
)
def test_qemu(cpus, waits):
    crowded = cpus + 2
    records = emulated.boot(
        run_line(
            "all" if waits > SPIN else ",".join(sorted(waits)), cpus, "2ms", more="backstop=60s"
        ),
        run_line(",".join(sorted(waits & GIVE_WAY)), crowded, "2ms", more="backstop=60s"),
        cpus=cpus,
        timeout=550,
    )
    check(records, waits, [cpus])
    check(records, waits & GIVE_WAY, [crowded])


@pytest.mark.parametrize(
    ("locks", "waits"),
    [(NUMA_LOCKS, {"park"}), pytest.param(LOCKS, SPIN | GIVE_WAY, marks=full)],
    ids=["quick", "all"],
)
def test_qemu_with_two_numa_nodes(locks, waits):
    line = run_line(",".join(sorted(waits)), 4, "2ms", ",".join(locks), "nodes=srat backstop=60s")
    records = emulated.boot(line, extra_args=tuple(shlex.split(TWO_NODES)), timeout=550)
    assert native.machine(records)["nodes"] == 2
    check(records, waits, [4], locks)


@pytest.mark.parametrize(
    ("locks", "cpus"),
    [
        (["hemlock", "hmcs", "mutex", "qspinlock", "rcl"], 3),
        *(pytest.param(LOCKS, cpus, marks=full) for cpus in (2, 3)),
    ],
    ids=["quick", "2", "3"],
)
def test_mwait_in_bochs(locks, cpus):
    line = run_line("mwait", cpus, "1ms", ",".join(locks), "backstop=200ms")
    check(emulated.boot(line, on="bochs", cpus=cpus, timeout=550), {"mwait"}, [cpus], locks)


def test_no_sleeper_is_stranded_by_the_other_processor_s_monitor_in_bochs():
    line = "run locks lock=monitoring wait=mwait,mwaitx threads=2 cs=100us duration=3ms"
    records = emulated.boot(
        f"{line} backstop=20ms repeat=1", on="bochs", cpu="ryzen", cpus=2, testing=True
    )
    rows = {row["wait"]: row for row in native.rows(records)}
    assert (rows["mwait"]["status"], rows["mwaitx"]["status"]) == ("ok", "skipped")
    assert "a store may not end" in rows["mwaitx"]["reason"]


def test_a_store_alone_ends_an_mwait_in_bochs():
    """These wakers work before they next wait, so no two MONITORs come close together."""
    locks = ["anderson", "clh", "ticket", "ttas"]
    records = emulated.boot(
        "probe stores",
        f"run locks lock={','.join(locks)} wait=mwait threads=2 cs=100us ncs=30us duration=3ms"
        " backstop=20ms repeat=1",
        on="bochs",
        cpus=2,
        testing=True,
    )
    check(records, {"mwait"}, [2], locks)
