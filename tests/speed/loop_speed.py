"""The measuring loop's cost beside bare loops.

It prints the first tables under "Speed" in docs/validation.md, ready to be copied.
"""

from collections import defaultdict
from functools import cache
from itertools import pairwise
from statistics import median

from ratios import REPEATS, ROUNDS, SPREAD, Ratio, print_table, spread

from barebench.artifacts import artifact
from barebench.own.adoption import adopt_sources, forget_sources
from support import native

PROGRAM = native.BUILD / "speed" / "barebench-linux"
CK = [f"ck-{name}" for name in ("fas", "ticket", "anderson", "mcs", "clh")]
BARE = [
    "tas",
    "ttas",
    "ticket",
    "partitioned",
    "twa",
    "anderson",
    "graunke-thakkar",
    "mcs",
    "clh",
    "hemlock",
    "reciprocating",
]
DELEGATING = ["cc-synch", "ffwd", "flat-combining", "rcl"]
MUTEXES = ["mutex", "mutex-adaptive"]
SHAPES = ["ticket", "mcs", "clh"]
SECTIONS = {"100ns": (100, 0.05), "3.7us": (3700, 0.02)}
WINDOW = "2ms"
# Settings that make a point another one, with the value that they have otherwise.
VARIANTS = {"cs": "0", "wait": "pause", "retry_after": "200ns"}


def point(side, name, threads=1, **variant):
    return side, name, int(threads), *(variant.get(key, usual) for key, usual in VARIANTS.items())


def ours(*arguments, **variant):
    return point("locks", *arguments, **variant)


def bare(*arguments):
    return point("peers", *arguments)


class Times:
    """Nanoseconds per operation, for each point by plan and repeat."""

    def __init__(self, records):
        for error in native.of_type(records, "error"):
            raise SystemExit(error["message"])
        self.by_point = defaultdict(dict)
        ends = [at for at, record in enumerate(records) if record["type"] == "done"]
        self.work_mhz, mhz = {}, None  # by plan, as its process calibrated it
        for start, end in pairwise([0, *ends]):
            self.work_mhz[start] = mhz = native.machine(records[start:end]).get("work_mhz", mhz)
            for row in native.rows(records[start:end]):
                if row["status"] != "ok":
                    raise SystemExit(f"a benchmark point was not measured: {row['reason']}")
                side, name = ("peers", row["peer"]) if "peer" in row else ("locks", row["lock"])
                variant = {key: row[key] for key in VARIANTS if key in row}
                key = point(side, name, row["threads"], **variant)
                self.by_point[key][start, row["rep"]] = 1e9 / row["ops_per_s"]

    def ns(self, key):
        return median(self.by_point[key].values())

    def ratio(self, first, second):
        """Each repeat is compared with its neighbour in time."""
        times, others = self.by_point[first], self.by_point[second]
        return Ratio.of_rounds({rep: times[rep] / others[rep] for rep in times.keys() & others})

    def cells(self, first, second, *limits):
        ratio = self.ratio(first, second)
        times = (f"{self.ns(key):.2f} ns" for key in (first, second))
        return [*times, ratio.judged(*limits) if limits else str(ratio)]


def print_loop(times):
    rows = [[f"`{name[3:]}`", *times.cells(ours(name), bare(name), 1.02)] for name in CK]
    heading = ["Concurrency Kit's lock", "In barebench's loop", "In a bare loop"]
    print_table([*heading, "Ratio (at most 1.02)"], rows)
    alone = times.ns(ours("none"))
    share = alone / times.ns(bare("ck-fas"))
    print(f"\nThe loop alone, `lock = none`, takes {alone:.2f} ns an operation:", end=" ")
    print(f"{share:.2f} of a bare `fas` (at most 0.5{'' if share <= 0.5 else ', **missed**'}).")


def print_locks(times):
    rows = [
        [
            f"`{name}`",
            *times.cells(ours(name), bare(name), 1.03),
            *times.cells(ours(name, 2), bare(name, 2), 1.08),
        ]
        for name in BARE
    ]
    alone, paired = "Ratio (at most 1.03)", "Ratio (at most 1.08)"
    print_table(["Lock", "1 thread", "Bare", alone, "2 threads", "Bare", paired], rows)


@cache
def every_lock():
    """Each lock, and whether it can run on one thread."""
    names = [
        each["name"] for each in native.of_type(native.converse([PROGRAM], "describe"), "lock")
    ]
    locks = [name for name in names if f"twin-{name}" in names and name != "none"]
    line = f"run locks lock={','.join(locks)} threads=1 duration=10us repeat=1"
    statuses = {row["lock"]: row["status"] for row in native.rows(native.converse([PROGRAM], line))}
    return {name: statuses[name] == "ok" for name in locks}


def print_other_locks(times, others):
    rows = []
    for name, runs_alone in others.items():
        alone = times.cells(ours(name), ours(f"bare-{name}"), 1.03) if runs_alone else [""] * 3
        paired = times.cells(ours(name, 2), ours(f"bare-{name}", 2), 1.08)
        rows.append([f"`{name}`", *alone, *paired])
    alone, paired = "Ratio (at most 1.03)", "Ratio (at most 1.08)"
    print_table(["Lock", "1 thread", "Stripped", alone, "2 threads", "Stripped", paired], rows)


def print_controls(times, locks):
    """How far a ratio strays with no change of the code, and with no speculation past the wait."""

    def over(first, second):
        names = (name for name in locks if name not in DELEGATING)
        return [times.ratio(ours(first + name, 2), ours(second + name, 2)) for name in names]

    rows = {
        "barebench over stripped": over("", "bare-"),
        "A second copy of the stripped code, over the first": over("twin-", "bare-"),
        "Stripped with the fence, over stripped without": over("fenced-bare-", "bare-"),
        "barebench over stripped, both with the fence": over("fenced-", "fenced-bare-"),
    }
    cells = [[label, *spread(ratios, 1.08)] for label, ratios in rows.items()]
    print_table(["2 threads", *SPREAD, "Locks beyond 8% either way"], cells)


def print_mutexes(times):
    rows = []
    for name in MUTEXES:
        limits = (1.25, 0.8) if name == "mutex-adaptive" else ()
        alone = times.cells(ours(name), bare(name))
        rows.append([f"`{name}`", *alone, *times.cells(ours(name, 2), bare(name, 2), *limits)])
        eager = times.cells(ours(name, 2, retry_after="0"), bare(name, 2))
        rows.append([f"`{name}`, `retry_after = 0`", "", "", "", *eager])
    paired = "Ratio (`mutex-adaptive`: 0.8 to 1.25)"
    print_table(["Lock", "1 thread", "glibc's", "Ratio", "2 threads", "glibc's", paired], rows)
    ours_by, glibc_by = (
        times.ns(side("mutex-adaptive", 2)) / times.ns(side("mutex-adaptive"))
        for side in (ours, bare)
    )
    print(f"\nA second thread makes `mutex-adaptive` {ours_by:.2f} times as slow,", end=" ")
    print(f"and glibc's {glibc_by:.2f} times.")


def print_shapes(times):
    rows = [
        [f"`{name}`", *times.cells(bare(f"{name}-called", 2), bare(name, 2))] for name in SHAPES
    ]
    print_table(["Bare lock, 2 threads", "Spin in a function", "Spin inline", "Ratio"], rows)
    rows = [[f"`{name}`", *times.cells(ours(name, wait="park"), ours(name))] for name in SHAPES]
    print_table(["Lock, 1 thread", "Under `park`", "Under `pause`", "Ratio"], rows)


def error_in_time(cs, nominal_ns, starts=21):
    """Just after a calibration, since the clock wanders, and in windows that few ticks hit."""
    line = f"run locks lock=none cs={cs} threads=1 duration=200us repeat=21"
    found = [Times(native.converse([PROGRAM], line)).ns(ours("none", cs=cs)) for _ in range(starts)]
    return median(abs(ns / nominal_ns - 1) for ns in found)


def print_sections(times, machine):
    """In cycles, the error is against a chain of multiplications timed in the same round."""
    rows = []
    for cs, (nominal_ns, limit) in SECTIONS.items():
        section = ours("none", cs=cs)
        cycle_ns = times.by_point[bare("clock")]
        shares = {
            rep: ns / cycle_ns[rep] / (nominal_ns * times.work_mhz[rep[0]] / 1000)
            for rep, ns in times.by_point[section].items()
        }
        errors = [abs(Ratio.of_rounds(shares).value - 1)]
        drift = ""
        if machine["work_source"] == "measured":
            errors.append(error_in_time(cs, nominal_ns))
            drift = f"{times.ns(section) / nominal_ns - 1:+.1%}"
        cells = [f"{error:.1%}{'' if error <= limit else ', **missed**'}" for error in errors]
        rows.append([f"{cs}", *[*cells, ""][:2], f"{limit:.0%}", drift])
    print_table(
        ["`cs`", "Error in cycles", "Error in time", "Limit", f"In windows of {WINDOW}"], rows
    )


def comparisons(locks):
    """The runs of each plan. What is compared lies milliseconds apart, since a hypervisor can
    move two processors from one cache to two at any time."""
    for name in BARE + MUTEXES:
        waits = "pause,park" if name in SHAPES else "pause"
        yield f"locks lock={name} wait={waits} threads=1", f"peers peer={name} threads=1"
    for name in BARE:
        shapes = f"{name},{name}-called" if name in SHAPES else name
        yield f"locks lock={name} threads=2", f"peers peer={shapes} threads=2"
    for name, runs_alone in locks.items():
        if runs_alone and name not in BARE:
            yield (f"locks lock={name},bare-{name} threads=1",)
        controls = [] if name in DELEGATING else ["twin-", "fenced-", "fenced-bare-"]
        variants = ["", "bare-", *controls]
        yield (f"locks lock={','.join(each + name for each in variants)} threads=2",)
    for name in MUTEXES:
        retries = f"retry_after=0,{VARIANTS['retry_after']}"
        yield f"locks lock={name} {retries} threads=2", f"peers peer={name} threads=2"
    yield f"locks lock=none cs={','.join(SECTIONS)} threads=1", "peers peer=clock threads=1"


def measure_as_sources(rounds):
    """Concurrency Kit's locks come in as a user's do. So do the bare loops, in native form."""
    sources = ["tests/speed/ck/own.c", "tests/speed/peers/*.c", "."]
    adopt_sources(str(native.ROOT / "bench.toml"), {"sources": sources}, {})
    program = artifact("barebench-linux")
    forget_sources()
    plans = [(f"locks lock={name} threads=1", f"peers peer={name} threads=1") for name in CK]
    return measure([*plans, ("locks lock=none threads=1",)], rounds, program)


def measure(plans, rounds, program=PROGRAM):
    lines = []
    for runs in plans:
        windows = f"duration={WINDOW} repeat={REPEATS} placement=cores"
        lines += ["plan", *(f"run {run} {windows}" for run in runs), "end"]
    return [r for _ in range(rounds) for r in native.converse([program], *lines, timeout=600)]


def main():
    locks = every_lock()
    records = measure(list(comparisons(locks)), ROUNDS)
    machine, times = native.machine(records), Times(records)
    print(f"{machine['brand']}, {machine['cores']} cores, {machine['work_mhz']:.0f} MHz", end="; ")
    print(f"medians of {ROUNDS * REPEATS} windows of {WINDOW}")
    print_loop(Times(measure_as_sources(ROUNDS)))
    print_locks(times)
    print_other_locks(times, {name: locks[name] for name in locks if name not in BARE})
    print_controls(times, locks)
    print_mutexes(times)
    print_shapes(times)
    print_sections(times, machine)
