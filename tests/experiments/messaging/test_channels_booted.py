"""Channels and alerts on real threads and real interrupts. Every run checks its own messages."""

import pytest

from support import emulated, native

SHORT = "repeat=1 duration=2ms backstop=120s"
CARRY = f"run messaging traffic=all channels=1,70 slots=4 interval=20000 {SHORT}"
REGISTERS = "run alert-registers by=all repeat=1"
XCR0_AVX, XCR0_AVX512 = 0x07, 0xE7
full = pytest.mark.full


def outcomes(records, key="way", experiment="messaging"):
    """For each value of the key, `ok` or why it was skipped."""
    assert not native.of_type(records, "error")
    found = {}
    for row in native.rows(records):
        assert row["status"] != "failed", row
        if row["experiment"] != experiment:
            continue
        if row["status"] == "ok" and experiment == "messaging":
            assert row["messages"] > 0
            # A stream that never runs dry needs no alert.
            assert row.get("alerts", 1) > 0 or row["traffic"] == "stream"
            assert row.get("interrupts", 0) == 0
        found.setdefault(row[key], set()).add(row.get("reason") or "ok")
    return found


def check_registers(records, xcr0):
    found = {row["by"]: row for row in native.rows(records) if "by" in row}
    alert, call = found["alert"], found["call"]
    assert (alert["xcr0"], alert["handled"]) == (xcr0, 8)
    assert (alert["general_changed"], alert["vector_changed"]) == (0, 0)
    assert call["general_changed"] >= 8 * 9
    assert call["vector_changed"] > 8 * {0: 300, XCR0_AVX: 550, XCR0_AVX512: 2100}[xcr0]


def test_qemu():
    records = emulated.boot(
        f"{CARRY} way=poll,bitmap,alert receiver=all",
        f"{CARRY} way=mwait,helper,helper-rtm",
        f"run locks lock=mcs,ticket,mutex wait=alert threads=2 cs=10us {SHORT}",
        REGISTERS,
        testing=True,
        cpus=2,
    )
    found = outcomes(records)
    assert found.pop("helper") == {"processor 0 has no SMT sibling"}
    assert all("RTM" in reason for reason in found.pop("helper-rtm"))
    assert found == {way: {"ok"} for way in ("poll", "bitmap", "mwait", "alert")}
    assert outcomes(records, "wait", "locks") == {"alert": {"ok"}}
    check_registers(records, XCR0_AVX)


@full
def test_qemu_with_siblings_and_many_senders():
    records = emulated.boot(
        f"run messaging way=helper,alert-watcher receiver=all channels=1000 {SHORT}",
        f"run messaging way=poll,alert threads=3 channel_kind=shared traffic=all {SHORT}",
        f"run smt-interference kernel=all sibling=all footprint_mib=1 {SHORT}",
        cpu="max,vendor=GenuineIntel,family=6,model=60",
        extra_args=("-smp", "6,cores=3,threads=2"),
    )
    assert outcomes(records) == {
        way: {"ok"} for way in ("helper", "alert-watcher", "poll", "alert")
    }
    assert list(outcomes(records, "sibling", "smt-interference").values()) == [{"ok"}] * 6


@full
def test_registers_without_xsave():
    check_registers(emulated.boot(REGISTERS, testing=True, cpus=1, cpu="qemu64"), 0)


def test_bochs_with_x2apic_and_avx512():
    records = emulated.boot(
        "probe stores",
        # Bochs 3 makes siblings of its two processors.
        f"{CARRY} way=poll,mwait,alert placement=compact",
        f"run messaging way=alert receiver=busy placement=compact {SHORT}",
        REGISTERS,
        on="bochs",
        cpu="corei7_skylake_x",
        testing=True,
        cpus=2,
    )
    assert outcomes(records) == {way: {"ok"} for way in ("poll", "mwait", "alert")}
    check_registers(records, XCR0_AVX512)


@pytest.mark.parametrize("sanitizer", ["tsan", "asan"])
def test_linux_under_the_sanitizers(sanitizer):
    records = native.converse(
        [native.TESTING / f"barebench-{sanitizer}"],
        f"{CARRY} way=poll,bitmap,alert channel_kind=all placement=compact",
        f"{CARRY} way=bitmap,alert receiver=busy placement=compact",
        f"run messaging way=mwait {SHORT}",
    )
    if native.machine(records)["threads"] < 2:
        pytest.skip("this process may use only one processor")
    found = outcomes(records)
    assert "ok" not in found.pop("mwait")
    assert found == {way: {"ok"} for way in ("poll", "bitmap", "alert")}
