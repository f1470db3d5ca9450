"""The preloaded library in the kernel, where its system calls can be counted."""

import errno
import re
import shutil
import zlib

import pytest

from barebench.planning.program_files import Gatherer
from barebench.targets import bochs
from programs.plans import build
from support import emulated, native
from support.preloading import SCENES
from support.processors import CLOCK_MODULATION, MISC_ENABLE, PERF_CTL, ratios

# The kernel has no fork.
PLAYED = (
    "exclusion mixed tries kinds liberties hundreds churn conditions cancel barriers spin rwlocks"
)
WAITERS_STEP = re.compile(
    r"\[CPU1 *\] (?:WRMSR: write 00000000:000000|MWAIT instruction executed )"
    r"(ECX = \w+|\w\w to MSR 19a)"
)


def run_programs(folder, *runs, before=(), **options):
    """Each run is a command and its settings. Gives the rows in the same order."""
    shutil.copy(SCENES, folder)
    gatherer = Gatherer(folder)
    for command, _ in runs:
        gatherer.add_command(command, "the test")
    image = {"files": gatherer.finish("the test")}
    lines = [f'run program command="{command}" repeat=1 {settings}' for command, settings in runs]
    records = emulated.boot(*before, "plan", *lines, "end", image=image, cpus=2, **options)
    found = native.rows(records)
    assert all(row["status"] == "ok" for row in found), [row["reason"] for row in found]
    order = [command for command, _ in runs]
    return sorted(found, key=lambda row: order.index(row["command"]))


def test_an_uncontended_pair_makes_no_system_call_and_waiters_give_way(tmp_path):
    settings = "lock=mcs,clh wait=park threads=1"
    *pairs, crowded = run_programs(
        tmp_path,
        ("ROUNDS=10 ./scenes alone", settings),
        ("ROUNDS=10000 ./scenes alone", settings),
        (f"ROUNDS=32 ./scenes {PLAYED}", "lock=mcs wait=spin threads=1"),
    )
    calls = {(row["lock"], row["acquisitions"]): row["system_calls"] for row in pairs}
    assert calls["mcs", 10] == calls["mcs", 10000]
    assert calls["clh", 10] == calls["clh", 10000]
    assert crowded["gave_way"] >= crowded["contended"] > 0


@pytest.mark.full
def test_every_policy_serves(tmp_path):
    settings = "lock=ticket,hmcs wait=pause,park,spin-park,yield,alert,adaptive,mwait threads=2"
    found = run_programs(tmp_path, (f"ROUNDS=32 ./scenes {PLAYED}", settings))
    passed = "".join(f"{scene} passed\n" for scene in PLAYED.split()).encode()
    assert [row["output_crc32"] for row in found] == [zlib.crc32(passed)] * 14


@pytest.mark.full
def test_bochs_sees_a_program_sleep_and_change_its_state(tmp_path):
    source = native.ROOT / "tests/programs/preload/marked.c"
    build(tmp_path / "marked", source.read_text(), f"-I{native.ROOT}/include")
    found = {CLOCK_MODULATION: 0, PERF_CTL: 1 << 32 | 0x2200}
    haswell = {**found, 0xCE: ratios(34, 8), 0x1AD: 0x25262727, MISC_ENABLE: 0x850089}
    waiting = "lock=mcs wait=mwait threads=2"
    short, slowed, marked = run_programs(
        tmp_path,
        ("ROUNDS=10000 ./scenes wait", waiting),
        ("ROUNDS=40000 ./scenes wait", f"{waiting} wait_duty=12.5% interrupt_break=on"),
        ("./marked", "lock=mcs threads=1 hold_pstate=1600MHz"),
        before=["probe stores"],
        testing=True,
        on="bochs",
        workdir=tmp_path,
        bochs_msrs=bochs.write_msrs(tmp_path / "haswell.def", haswell),
        bochs_log_msrs=True,
    )
    writes = bochs.msr_writes(tmp_path)
    waiter = [found[1] for found in bochs.logged(tmp_path, WAITERS_STEP)]
    (tmp_path / bochs.LOG).unlink()  # it is large

    # A sleep that returned at once would be called again and again in the longer wait.
    assert short["contended"] == slowed["contended"] == 1
    assert slowed["system_calls"] - short["system_calls"] == slowed["state_changes"] == 2
    at = waiter.index("12 to MSR 19a")
    assert waiter[at + 1 : at + 3] == ["ECX = 0x00000001", "00 to MSR 19a"]

    # Bochs has neither an energy counter nor APERF.
    answers = {"early": errno.EINVAL, "begin": 0, "mhz": 0, "duty": 0, "sleep_32": 0, "sleep_64": 0}
    answers |= {"energy": errno.ENOTSUP, "counters": errno.ENOTSUP, "avx": 0}
    answers |= {"end": 0, "again": errno.EALREADY}
    printed = "".join(f"{name} {-error}\n" for name, error in answers.items())
    assert (marked["acquisitions"], marked["output_crc32"]) == (7, zlib.crc32(printed.encode()))
    assert (0, CLOCK_MODULATION, 0x18) in writes
    # Seven holds, then the program's 2400 MHz, and 700 less for its heavy phase.
    asked = [write.value >> 8 & 0xFF for write in writes if write[:2] == (0, PERF_CTL)]
    own = asked.index(24)
    assert asked[own - 14 : own + 2] == [16, 34] * 7 + [24, 17]
