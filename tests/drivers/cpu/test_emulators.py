"""The real kernel's drivers, on registers that are make-believe."""

import re

import pytest

from barebench.targets import bochs
from support import emulated, native
from support.processors import CLOCK_MODULATION, MISC_ENABLE, PERF_CTL, locks, ratios, registers

INTEL = "max,vendor=GenuineIntel,family=6,model=60"
CONTROLS = [
    "duty=50%",
    "pstate=all",
    "turbo=off",
    "turbo=on",
    "wait_duty=12.5%",
    "wait_pstate=slow",
    "hold_pstate=turbo",
    "hwp=on",
    "cppc=on",
    "epp=0",
    "uncore=2GHz",
    "hdc=off",
    "c1e=off",
    "demotion=off",
    "power_limit=20W",
    "max_temp=60",
]


@pytest.mark.parametrize("cpu", ["max", INTEL])
def test_qemu_has_no_energy_and_no_states(cpu):
    points = [locks(f"duration=5ms {setting}") for setting in ["", *CONTROLS]]
    records = emulated.boot("plan", *points, "run selftest repeat=1", "end", cpu=cpu)
    assert not native.of_type(records, "error")
    found = native.rows(records)
    (plain,) = [each for each in found if each["experiment"] == "locks" and each["status"] == "ok"]
    assert plain["idle_cstate_used"] == "HLT"
    for word in ("joule", "watts", "mhz", "temperature", "residency"):
        assert not [name for name in plain["metrics"] if word in name]
    assert len([each for each in found if each["status"] == "skipped" and each["reason"]]) == len(
        CONTROLS
    )
    assert native.machine(records)["idle_watts"] is None
    assert ("smis" in plain) == (cpu == INTEL)

    verdicts = {each["check"]: each["verdict"] for each in found if "check" in each}
    for check in ("aperf", "duty", "pstate", "turbo-off", "energy", "temperature"):
        assert verdicts[check] == "absent"


def test_safe_mode_probes_nothing():
    records = emulated.boot(locks("duty=50%"), cpu=INTEL, image={"safe": True})
    assert "safe mode" in native.rows(records)[0]["reason"]
    assert native.machine(records)["smi_counter"] is None


# PERF_CTL has turbo disengaged, which a request for a lower ratio must not undo.
FOUND = {CLOCK_MODULATION: 0, PERF_CTL: 1 << 32 | 0x2200}
HASWELL = {**FOUND, 0xCE: ratios(34, 8), 0x1AD: 0x25262727, MISC_ENABLE: 0x850089}
MWAIT_ECX = re.compile(r"MWAIT instruction executed ECX = (\w+)")


@pytest.mark.parametrize("before", [[], ["probe stores"]], ids=["ipi", "store"])
def test_bochs_sees_the_interrupt_break_of_an_mwait(tmp_path, before):
    records = emulated.boot(
        *before,
        locks("threads=2 wait=mwait cs=500us ncs=30us duration=3ms interrupt_break=on"),
        on="bochs",
        testing=True,
        workdir=tmp_path,
        bochs_log_msrs=True,
    )
    assert [row["status"] for row in native.rows(records)] == ["ok"]
    seen = {found[1] for found in bochs.logged(tmp_path, MWAIT_ECX)}
    (tmp_path / bochs.LOG).unlink()  # it is large
    assert seen == {"0x00000001"}


def test_bochs_sees_the_writes_of_a_wait(tmp_path):
    waiting = "wait=mwait cs=500us duration=3ms"
    records = emulated.boot(
        "plan",
        locks(f"threads=1 {waiting} wait_duty=25% wait_pstate=1600MHz"),
        locks(f"threads=2 {waiting} wait_duty=12.5% wait_pstate=1200MHz"),
        "run selftest check=duty:50%,cstate:C6 repeat=1",
        "end",
        *(f"rdmsr {msr} cpu=all" for msr in FOUND),
        on="bochs",
        workdir=tmp_path,
        bochs_msrs=bochs.write_msrs(tmp_path / "haswell.def", HASWELL),
        bochs_log_msrs=True,
    )
    assert native.machine(records)["threads"] == 2
    found = native.rows(records)
    assert [(each["status"], "unconfirmed" in each["flags"]) for each in found] == [
        ("ok", True)
    ] * 4
    assert not any({"mhz", "joules"} & set(each) for each in found)
    assert all(each["ops"] > 1 for each in found if each["experiment"] == "locks")

    # The lone thread always gets the lock at once.
    writes = bochs.msr_writes(tmp_path)
    (tmp_path / bochs.LOG).unlink()  # it is large
    never = {(CLOCK_MODULATION, 0x14), (PERF_CTL, 1 << 32 | 0x1000)}
    assert not [write for write in writes if write[1:] in never]

    one_wait = [(CLOCK_MODULATION, 0x12), (PERF_CTL, 1 << 32 | 0x0C00), *FOUND.items()]
    for cpu in (0, 1):
        own = [write[1:] for write in writes if write.cpu == cpu and write.msr in FOUND]
        starts = [at for at, write in enumerate(own) if write == one_wait[0]]
        assert starts
        assert all(own[at : at + 4] == one_wait for at in starts)
    assert registers(records) == [value for value in FOUND.values() for _ in (0, 1)]
