"""AMD's boost, P-state limit, CCX, SMI count and power register, on the model."""

import json

import pytest

from support import native
from support.processors import (
    BULLDOZER,
    ZEN2,
    ZEN5,
    by,
    checked,
    converse,
    near,
    registers,
    row,
    rows,
)

CASES = native.MACHINES.parent / "cases/cpus"
DUMPS = native.MACHINES / "cpus"
HWCR, LIMIT, STATUS, DEFINITION, COFVID = 0xC0010015, 0xC0010061, 0xC0010063, 0xC0010064, 0xC0010071
CPB_DIS = 1 << 25
HOLDER = "pstate=base hold_pstate=turbo cs=5ms duration=50ms"
POWER = {"package_w": 30, "uncore_w": 0, "core_static_w": 0, "core_dynamic_w": 20}


def real(path, *rest):
    return pytest.param(path, *rest, marks=native.needs_machines, id=path.stem)


def test_on_family_15h_one_core_can_stop_all_boosting():
    read = f"rdmsr {COFVID} cpu=0"
    lines = ["set pstate=turbo", read, "set pstate=base cpu=3", read]
    states = [value >> 16 for value in registers(converse(BULLDOZER, *lines, msr="c0010071:0"))]
    assert states == [1, 2]  # the lower boosted state, then the base


@pytest.mark.parametrize(
    ("machine", "plants", "base"),
    [
        (BULLDOZER, {}, 3000),
        (BULLDOZER.but(msrs={HWCR: CPB_DIS}), {}, 3000),
        (ZEN5, {"boost_shared": 1}, 3000),
        real(DUMPS / "amd-bulldozer-fx-8150.txt", {}, 3600),
    ],
)
def test_the_holder_boosts_where_the_switch_is_shared(machine, plants, base):
    alone, pair = (
        row(machine, f"{HOLDER} threads={n} placement=cpus(0,2)", **plants) for n in (1, 2)
    )
    assert min(alone["hold_mhz"], pair["hold_mhz"]) > 1.05 * base
    assert alone["flags"] == []
    assert "share one boost switch" in pair["flag_reasons"]["conflict"]


def test_a_lone_worker_has_both_the_base_and_the_boost():
    line = "run pstate-latency from_pstate=base,turbo to_pstate=base,turbo samples=3 repeat=1"
    found = checked(converse(BULLDOZER, line))
    mhz = {"base": 3000, "turbo": 3600}
    assert len(found) == 4
    for each in found:
        assert (each["from_mhz"], each["to_mhz"]) == near(
            (mhz[each["from_pstate"]], mhz[each["to_pstate"]])
        )


def test_set_can_return_to_the_base_after_a_boost():
    replies = native.of_type(converse(BULLDOZER, "set pstate=turbo", "set pstate=base"), "reply")
    assert [reply["mhz"] for reply in replies] == near([3300, 3000])


def opteron(enabled, slowest, msrs=()):
    """Two boosted states, then 2600, 2300, 1900, 1600, 1400 and 500 MHz."""
    codes = [0x10, 0x0D, 0x0A, 0x07, 0x03, 0x00, 0x4C, 0x84]
    states = {DEFINITION + i: (on == "1") << 63 | codes[i] for i, on in enumerate(enabled)}
    return BULLDOZER.but(msrs={**states, LIMIT: slowest << 4, **dict(msrs)})


AT_BASE = {HWCR: CPB_DIS, STATUS: 0, COFVID: 2 << 16}
ALL_MHZ = [3200, 2900, 2600, 2300, 1900, 1600, 1400]


@pytest.mark.parametrize(
    ("machine", "base", "listed"),
    [
        (opteron("11111110", 5), None, ALL_MHZ),
        (opteron("11111110", 5, AT_BASE), 2600, ALL_MHZ),
        (opteron("11111110", 4, {DEFINITION + 7: 0}), 2600, ALL_MHZ),
        (opteron("11100010", 5, AT_BASE), 2600, [3200, 2900, 2600, 1400]),
        real(CASES / "amd-boost-count.txt", None, ALL_MHZ),
        real(CASES / "real-opteron-interlagos.txt", 2600, [3200, 2900, 2600, 1400]),
    ],
)
def test_the_boost_count_is_never_guessed(barebench, tmp_path, machine, base, listed):
    dump = tmp_path / "cpu.txt"
    dump.write_text(machine.dump() if hasattr(machine, "dump") else machine.read_text())
    facts = json.loads(barebench("inspect", dump, "--json").out)
    assert (facts["base_mhz"], facts["amd_pstates_mhz"]) == (base, listed)


def test_a_state_after_a_disabled_one_is_asked_for_by_its_own_number():
    found = row(opteron("11100010", 5, AT_BASE), "pstate=slow")
    assert (found["mhz"], found["flags"]) == (near(1400), [])


def test_the_boost_count_comes_from_the_northbridge():
    assert row(opteron("11111110", 5), "pstate=base", boost_states=1)["mhz"] == near(2900)


@pytest.mark.parametrize(
    ("machine", "mhz"),
    [
        (opteron("11111110", 5), 2600),
        (opteron("11111110", 5, {DEFINITION + 7: 0}), 2900),
        (opteron("11111110", 5, {**AT_BASE, COFVID: 1 << 16}), 2900),
        real(CASES / "amd-boost-count.txt", 2600),
    ],
)
def test_the_model_has_two_boosted_states_unless_the_dump_tells(machine, mhz):
    assert native.machine(converse(machine, "inspect"))["work_mhz"] == near(mhz)


@pytest.mark.parametrize(
    ("msrs", "state", "mhz", "throttling"),
    [
        ({LIMIT: 0x21, STATUS: 0}, "base", 3000, "none"),  # as a Ryzen 9000 shows it
        ({LIMIT: 0x21, STATUS: 1}, "P1", 2400, "none"),
        ({LIMIT: 0x21, STATUS: 1}, "slow", 1600, "none"),
        ({LIMIT: 0x21, STATUS: 1}, "base", 2400, "pstate-limit"),
    ],
)
def test_a_pstate_limit_throttles_only_where_it_holds_the_core(msrs, state, mhz, throttling):
    found = row(ZEN5.but(msrs=msrs), f"pstate={state}")
    assert (found["mhz"], found["throttling"]) == (near(mhz), throttling)
    assert ("throttled" in found["flags"]) == (throttling != "none")


def test_zen2_latencies_do_not_depend_on_the_pause():
    line = "run pstate-latency from_pstate=slow to_pstate=P1 watch=1ms,2ms,8ms samples=5 repeat=1"
    found = checked(converse(ZEN2, line, pstate_latency_ns=400_000))
    assert [each["effect_us"] for each in found] == pytest.approx([400] * 3, rel=0.02)


def test_zen2_boost_costs_are_those_of_a_change_from_rest():
    line = "run boost strategy=ownr threads=2 placement=cpus(0,4) cs=1ms duration=20ms repeat=1"
    quick, plain = (
        checked(converse(ZEN2, line, pstate_latency_ns=400_000, quick_return_ns=ns))[0]
        for ns in (5e6, 0)
    )
    assert plain["ramp_us"] > 400
    assert (quick["ramp_us"], quick["fall_us"]) == near((plain["ramp_us"], plain["fall_us"]))


def test_a_faster_core_in_the_ccx_is_a_conflict():
    settings = "threads=2 pstate=base wait_pstate=slow cs=5ms duration=50ms"
    found = by("placement", rows(ZEN2, f"{settings} placement=cpus(0,2),cpus(0,4)"))
    together, apart = sorted(found.values(), key=lambda each: each["wait_mhz"])
    assert (apart["wait_mhz"], apart["flags"]) == (near(1600), [])
    assert "can slow the other cores of its CCX" in together["flag_reasons"]["conflict"]


def test_a_hold_too_short_to_boost_is_not_blamed_on_the_ccx():
    (row,) = rows(ZEN2, "threads=2 pstate=base hold_pstate=turbo cs=100ns placement=cpus(0,2)")
    assert row["flags"] == ["unmet"]


@pytest.mark.parametrize(
    "machine",
    [
        ZEN5.but(leaves={(0x80000000, 0): (0x80000022, 0, 0, 0), (0x80000022, 0): (1, 6, 0, 0)}),
        ZEN5.but(signature=0xA60F12, msrs=ZEN2.msrs),
        real(DUMPS / "amd-zen5-ryzen9-9950x.txt"),
    ],
)
def test_zen_4_and_5_count_smis(machine):
    assert row(machine, "duration=100ms", smi_every_ns=1e7)["smis"] in (10, 11)


@pytest.mark.parametrize(
    ("machine", "plants"),
    [
        (BULLDOZER, {}),
        (BULLDOZER, {"power_average_range": 14}),
        (BULLDOZER.but(packages=2), {"nodes_per_package": 2}),
        (BULLDOZER.but(signature=0x660F01), {"power_average_range": 14}),
    ],
)
def test_family_15h_has_joules_from_its_power_register(machine, plants):
    settings = "lock=none threads=2 placement=cpus(0,2) pstate=base duration=200ms settle=700ms"
    found = row(machine, settings, **{**POWER, **plants})
    watts = 30 * machine.packages + 2 * 20
    assert (found["watts"], found["joules"]) == near((watts, watts * found["seconds"]))
    assert (found["interrupts"], found["flags"]) == (0, [])


def test_the_samples_cover_the_whole_window():
    # The waiter of each 100 ms section sleeps, and the last section has nobody beside it.
    settings = "threads=2 placement=cpus(0,2) pstate=base cs=100ms ncs=50ms wait=mwait duration=3s"
    assert row(BULLDOZER, settings, **POWER)["watts"] == pytest.approx(30 + 20 * 1.5, rel=0.02)


def test_with_no_processor_to_take_samples_the_row_says_so():
    found = row(BULLDOZER, "lock=none threads=4 pstate=base duration=200ms", **POWER)
    assert (found["watts"], found["flags"]) == (near(110), ["sampled"])


def test_a_window_shorter_than_the_average_is_flagged():
    found = by("duration", rows(BULLDOZER, "duration=15ms,20ms"))
    assert "too short for the power register" in found["15ms"]["short"]
    assert not found["20ms"]["short"]


@pytest.mark.parametrize(
    ("machine", "plants"),
    [(BULLDOZER, {"package_w": 900}), (BULLDOZER.but(signature=0x610F01), {})],
    ids=["saturated", "trinity"],
)
def test_without_a_good_reading_there_are_no_joules(machine, plants):
    assert "joules" not in row(machine, "duration=50ms", heat_c_per_w=0, **plants)
