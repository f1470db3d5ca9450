"""The preloaded library beside glibc: a pair, a whole program, and the memory for a mutex."""

import re
import subprocess
from statistics import median

from ratios import Ratio

from support.native import BUILD
from support.preloading import SCENES, launch

TARGETS = {"mcs": 1.25, "ticket": 0.9}
MOST_BYTES = 256
CACHE_TEST = ["kccachetest", "wicked", "-th", "2", "100000"]
# Its seed decides how much work it does.
SAME_WORK = ("env", "KCRNDSEED=1")


def pairs(repeat):
    print(f"An uncontended lock and unlock, over glibc's; medians of {repeat} turns")
    for lock, target in TARGETS.items():
        for mutexes in (1, 500):
            command = [BUILD / "speed" / "pairs", str(mutexes), str(repeat)]
            lines = launch(*command, lock=lock, wait="pause").out.splitlines()
            ours, glibc, again = zip(*(map(float, line.split()) for line in lines), strict=True)
            print(
                f"  {lock:6} {mutexes:3} mutexes: {median(ours):.1f} ns and {median(glibc):.1f} ns,"
                f" ratio {ratio(ours, glibc).judged(target)};"
                f" glibc over itself: {ratio(again, glibc)}"
            )


def ratio(these, those):
    return Ratio(this / that for this, that in zip(these, those, strict=True))


def own_seconds(output):
    return float(re.findall(r"^time: ([\d.]+)", output, re.MULTILINE)[-1])


def cache_test(repeat):
    ours, plain, again = [], [], []
    for _ in range(repeat):
        plain.append(own_seconds(subprocess.check_output([*SAME_WORK, *CACHE_TEST], text=True)))
        swapped = launch(*CACHE_TEST, lock="mutex", wait="park", before=SAME_WORK)
        ours.append(own_seconds(swapped.out))
        again.append(own_seconds(subprocess.check_output([*SAME_WORK, *CACHE_TEST], text=True)))
    print(f"{' '.join(CACHE_TEST)}, under `mutex` and alone; medians of {repeat} runs")
    print(
        f"  {median(ours):.3f} s and {median(plain):.3f} s,"
        f" ratio {ratio(ours, plain).judged(1.05)};"
        f" alone over itself: {ratio(again, plain)}"
    )


def memory():
    each = int(launch(SCENES, "many", lock="mcs", rounds=10**6).out.split()[0])
    verdict = "" if each <= MOST_BYTES else ", **missed**"
    print(f"Bytes for each of a million mutexes in use, under `mcs`: {each}{verdict}")


def main():
    pairs(repeat=301)
    cache_test(repeat=41)
    memory()
