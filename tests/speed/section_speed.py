"""What the loop makes of sections on a real processor, which overlaps whatever it can."""

from collections import defaultdict
from math import inf
from statistics import median

from loop_speed import DELEGATING, PROGRAM, every_lock, measure
from ratios import ROUNDS, SPREAD, Ratio, print_table, spread

from support import native

LOCKS = ["tas", "ticket", "mcs", "clh", "mutex", "flat-combining"]
SECTIONS = "cs=20ns ncs=20ns"
# Each is a loop of its own, and must take at least as long as its work.
LOOPS = {
    "delegated": "locks lock=flat-combining cs=40ns overlap=on",
    "delegated reads": "locks lock=flat-combining cs=40ns reads=100% overlap=on",
    "workload": f"locks lock=none {SECTIONS} workload=list set_size=1 overlap=on",
    "gil": "gil cs=40ns set_size=1",
    "boost": "boost strategy=spin cs=40ns overlap=on",
    "barriers": "barriers ncs=40ns overlap=on",
}


class Times:
    """Nanoseconds per operation of single points, which run interleaved in one plan."""

    def __init__(self, points):
        self.rows = []
        for number in range(ROUNDS):
            records = measure([points], 1)
            for error in native.of_type(records, "error"):
                raise SystemExit(error["message"])
            rows = (row for row in native.rows(records) if row["status"] == "ok")
            self.rows += [row | {"rep": (number, row["rep"])} for row in rows]

    def repeats(self, point):
        experiment, *settings = point.split()
        wanted = dict(setting.split("=") for setting in settings)
        found = defaultdict(list)
        for row in self.rows:
            if row["experiment"] == experiment and wanted.items() <= row.items():
                found[tuple(row["params"].items())].append(row)
        # Of the points that have these settings, the one with no others.
        defaults = {"cs": "0", "ncs": "0", "lines": "0", "reads": "0%", "overlap": "off"}
        defaults |= {"workload": "none", "data_line": "own"}
        rows = max(found.values(), key=lambda rows: len(defaults.items() & rows[0].items()))
        return {row["rep"]: 1e9 * row["seconds"] / row["ops"] for row in rows}

    def ns(self, point):
        return median(self.repeats(point).values())

    def ratio(self, point, *others):
        """Over the sum of the others. Each repeat is beside its neighbours."""
        below = [self.repeats(other) for other in others]
        return Ratio.of_rounds(
            {
                rep: ns / sum(times[rep] for times in below)
                for rep, ns in self.repeats(point).items()
            }
        )


def alone(lock, settings=""):
    return f"locks lock={lock} threads=1 {settings}"


def print_sums():
    """The sections' own time is that of the loop which ties nothing to them."""
    work, none = alone("none", f"{SECTIONS} overlap=on"), alone("none", SECTIONS)
    loops = {name: f"{point} threads=1" for name, point in LOOPS.items()}
    points = [alone(lock, settings) for lock in LOCKS for settings in ("", SECTIONS)]
    times = Times([work, none, *points, *loops.values()])
    print(f"One thread, {SECTIONS}: no lock takes {times.ns(none):.1f} ns")
    rows = []
    for lock in LOCKS:
        bare, whole = alone(lock), alone(lock, SECTIONS)
        over_sum, over_none = times.ratio(whole, bare, work), times.ratio(whole, none)
        cells = [f"{times.ns(point):.1f} ns" for point in (bare, whole)]
        rows.append([f"`{lock}`", *cells, over_sum.judged(1.1, 0.9), over_none.judged(inf, 1)])
    heading = ["Lock", "Alone", "With the sections", "Over the sum of both (0.9 to 1.1)"]
    print_table([*heading, "Over `none` (at least 1)"], rows)
    rows = [[name, times.ratio(point, work).judged(inf, 0.95)] for name, point in loops.items()]
    print_table(["Loop with 40 ns of work", "Over the plainest (at least 0.95)"], rows)


def print_atomic():
    """Where the two differ, a lock alone takes longer than it adds to its sections."""
    points = [f"peers peer={name} threads=1" for name in ("atomic", "work-atomic", "work")]
    times = Times(points)
    by_itself, between, work = map(times.ns, points)
    print(f"\nBare, an atomic takes {by_itself:.1f} ns after another,", end=" ")
    print(f"and adds {between - work:.1f} ns to work that it depends on and that depends on it.")


def print_counting(cores):
    locks = [name for name in every_lock() if name not in DELEGATING]
    rows = []
    # To speed a lock up would be a fault too.
    for threads, most in [(1, 1.03), (2, 1.08)][:cores]:
        for label, settings in ("empty sections", ""), ("20 ns", SECTIONS):
            pairs = [
                [f"locks lock={name} threads={threads} {settings}" for name in both]
                for both in ((lock, f"uncounted-{lock}") for lock in locks)
            ]
            # A plan for each pair keeps its windows close.
            ratios = [Times(pair).ratio(*pair) for pair in pairs]
            rows.append([f"{threads}", label, *spread(ratios, most), f"{most - 1:.0%}"])
    print_table(
        ["Threads", "Sections", *SPREAD, "Locks beyond the limit", "Limit, either way"], rows
    )


def print_data():
    own, shared = (f"locks lock=tas threads=2 data_line={line}" for line in ("own", "lock"))
    apart, chased = (f"locks lock=mcs threads=2 lines=16 chase={way}" for way in ("off", "on"))
    times = Times([own, shared, apart, chased])
    print(f"\nTwo threads: tas takes {times.ns(own):.0f} ns, {times.ns(shared):.0f} with its data")
    ratio = times.ratio(chased, apart).judged(inf, 1.5)
    print(f"16 lines chased, over the same in parallel (at least 1.5): {ratio}")


def main():
    cores = native.machine(native.converse([PROGRAM]))["cores"]
    print_sums()
    print_atomic()
    print_counting(cores)
    if cores > 1:
        print_data()
