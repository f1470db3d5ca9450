"""What `timeline` takes from a loop's throughput."""

from math import inf

from loop_speed import PROGRAM
from ratios import Ratio

from support import native

PERIODS = {"10ms": 0.99, "1ms": 0}  # with the least share of throughput that is to remain
CASES = ["lock=tas threads=1", "lock=mcs threads=1 cs=1us", "lock=mcs threads=2"]


def remaining(case, repeat):
    """For each period, the throughput over that without a timeline."""
    periods = ",".join(["off", *PERIODS])
    line = f"run locks {case} timeline={periods} duration=40ms repeat={repeat} placement=cores"
    rows = native.rows(native.converse([PROGRAM], line, timeout=900))
    rate = {
        (row["timeline"], row["rep"]): row["ops_per_s"] for row in rows if row["status"] == "ok"
    }
    return {
        period: Ratio(rate[period, rep] / rate["off", rep] for rep in range(1, repeat + 1))
        for period in PERIODS
        if rate
    }


def main(repeat=101):
    facts = native.machine(native.converse([PROGRAM]))
    print("Throughput with a timeline, over that without")
    print(f"  Energy counters read here: {', '.join(facts['energy_domains']) or 'none'}.")
    print("  APERF, MPERF and the temperature are not read, so this is part of the kernel's cost.")
    for case in CASES:
        for period, share in remaining(case, repeat).items():
            limit = f"(at least {PERIODS[period]})" if PERIODS[period] else ""
            print(f"  {case:26} {period:>5} {share.judged(inf, PERIODS[period])} {limit}")
