"""A channel's round trip beside that of a pair of Concurrency Kit rings, in one plan."""

from collections import defaultdict
from statistics import median

from loop_speed import PROGRAM
from ratios import Ratio

from support import native


def main(repeat=101):
    windows = f"threads=2 duration=10ms repeat={repeat} placement=cores"
    records = native.converse(
        [PROGRAM],
        "plan",
        f"run messaging {windows}",
        f"run ring-peer copy=1,2 {windows}",
        "end",
        timeout=1800,
    )
    for error in native.of_type(records, "error"):
        raise SystemExit(error["message"])
    ns = defaultdict(dict)
    for row in native.rows(records):
        if row["status"] == "failed":
            raise SystemExit(f"a benchmark point failed: {row['reason']}")
        if row["status"] == "skipped":
            print(f"Channels were not timed: {row['reason']}")
            return
        ns[str(row.get("copy", "ours"))][row["rep"]] = 1e9 / row["messages_per_s"]

    def over_peer(name):
        return Ratio(time / ns["1"][rep] for rep, time in ns[name].items())

    ours, peer = (median(ns[name].values()) for name in ("ours", "1"))
    print(f"A round trip between two cores; medians of {repeat} windows of 10 ms")
    print(f"  Channels {ours:.1f} ns, Concurrency Kit's rings {peer:.1f} ns")
    print(f"  Ratio: {over_peer('ours').judged(1.05)}; peer over itself: {over_peer('2')}")
