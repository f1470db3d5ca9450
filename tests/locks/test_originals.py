"""The steps and the layout in which a lock follows its original's code, from the explorer's log."""

import re
import subprocess

import pytest

from support.exploring import EXPLORER

LINE_BYTES = 128


def executions(lock, turns, *more, budget=1):
    """Each is a list of (thread, operation, number). An address counts from the lock's start."""
    command = [EXPLORER, lock, "--turns", turns, "--budget", str(budget), "--log", *more]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60, check=True)
    steps = (re.findall(r"(\w):([\w-]+):(\d+)", line) for line in done.stderr.splitlines())
    return [[(who, what, int(number)) for who, what, number in run] for run in steps]


def threads_of(runs):
    """Each thread's own (operation, number), for each execution."""
    return [[step[1:] for step in run if step[0] == thread] for run in runs for thread in "ABCD"]


def numbers(runs, operation):
    return {number for run in runs for _, what, number in run if what == operation}


@pytest.mark.parametrize(
    ("lock", "atomic"),
    [
        ("ttas", "swap"),
        ("tas-backoff", "swap"),
        ("c-bo-mcs", "swap"),
        ("mutexee", "cas"),
        ("reciprocating", "cas"),
    ],
)
def test_the_word_is_read_before_it_is_tried(lock, atomic):
    (alone,) = executions(lock, "w", budget=0)
    steps = [step[1:] for step in alone]
    assert steps[steps.index((atomic, 0)) - 1] == ("load", 0)


@pytest.mark.parametrize("lock", ["tas-backoff", "c-bo-mcs"])
def test_threads_back_off_for_different_times(lock):
    delays = numbers(executions(lock, "ww,ww", "--nodes", "01", "--tunables", "1000"), "delay")
    assert len(delays) > 1
    assert max(delays) < 2000


def test_the_adaptive_mutex_doubles_its_pauses_with_jitter():
    """Its first bound is ten PAUSEs."""
    runs = executions("mutex-adaptive", "w,w,w,w", "--tunables", "100")
    series = {tuple(n for what, n in own if what == "pauses") for own in threads_of(runs)}
    longest = [pauses for pauses in series if len(pauses) > 1]
    assert len(set(longest)) > 1
    for pauses in longest:
        assert sum(pauses) < 10
        assert all(2**step <= count < 2 ** (step + 1) for step, count in enumerate(pauses))


def test_the_adaptive_mutex_touches_its_line_as_glibc_does():
    """Its word comes first, and its records of kind, owner and users share the next."""
    (alone,) = executions("mutex-adaptive", "w", budget=0)
    steps = " ".join(f"{what}{at}" for _, what, at in alone if what != "section" and at <= 8)
    assert steps == "load8 cas0 load8 load8 store8 store8 load8 store8 load8 store8 load8 swap0"


@pytest.mark.parametrize(("nodes", "units"), [("0000", 4), ("0123", 2)])
def test_hticket_backs_off_by_its_place_unless_it_is_next(nodes, units):
    runs = executions("hticket", "w,w,w,w", "--nodes", nodes, "--tunables", "10")
    assert numbers(runs, "delay") == {2 * units * 10, 3 * units * 10}


def test_a_combiner_scans_again_when_a_scan_was_worth_it():
    """Between taking and giving the lock, it can serve the other thread twice."""
    passes = [
        part
        for own in threads_of(executions("flat-combining", "w,ww", "--sequential", budget=3))
        for part in " ".join(f"{what}{n}" for what, n in own).split("cas0")
    ]
    assert max(part.count("section") for part in passes) == 3


def test_twa_takes_and_grants_tickets_on_different_lines():
    (alone,) = executions("twa", "w", budget=0)
    (_, _, taken), (_, _, granted) = alone[:2]
    assert taken // LINE_BYTES != granted // LINE_BYTES


def test_mcs_tp_writes_no_time_on_a_line_that_is_polled_or_swapped():
    """Of the words on one line, only a node's link and its stamp are ever both used."""
    runs = executions("mcs-tp", "w,w")
    words = set().union(*(numbers(runs, what) for what in ("load", "store", "swap", "cas")))
    assert {word % LINE_BYTES for word in words} == {0, 16}
    assert all(word % LINE_BYTES == 0 for word in numbers(runs, "cas"))


def test_qspinlock_takes_linuxs_steps():
    runs = executions("qspinlock", "w,w,w,w", "--sequential", budget=2)
    assert numbers(runs, "set-bit") == numbers(runs, "swap") == {0}
    assert numbers(runs, "prefetch")
    assert not numbers(runs, "add")


def test_ffwd_answers_a_group_with_one_store_and_no_atomic():
    """A client's only atomic dismisses the server."""
    runs = executions("ffwd", "w,w", "--sequential", budget=0)
    served = [" ".join(what for who, what, _ in run if who == "A") for run in runs]
    assert any(re.search(r"section (load )*section store", steps) for steps in served)
    assert not numbers(runs, "swap") | numbers(runs, "cas")
    assert all(sum(what == "add" for _, what, _ in run) <= 1 for run in runs)


@pytest.mark.parametrize(
    ("lock", "steps"),
    [
        ("shfl", "cas store"),
        ("fissile", "cas load store"),
        ("hapax", "swap load store store"),
        ("cc-synch", "store store swap store store load prefetch load store store"),
    ],
)
def test_a_thread_alone_takes_one_atomic_step(lock, steps):
    (alone,) = executions(lock, "w", budget=0)
    assert [what for _, what, _ in alone if what != "section"] == steps.split()
