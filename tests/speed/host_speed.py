"""How the host scales with the size of a stream, and what the demo costs beyond a boot."""

import json
import random
import statistics
import subprocess
import sys
import tempfile
import time
import zlib
from pathlib import Path

from barebench.stream.reader import read_results, read_stream

ROUNDS = 3
SMALL, LARGE = 10_000, 100_000
TEMPLATE = """\
repeat = 1
duration = "1ms"
[[run]]
experiment = "locks"
lock = ["tas", "ttas", "ticket", "mcs", "clh"]
threads = 1
"""
REPEATS = 7
# Linux counts a parent's peak as its child's too, so a small process stands between.
PRINT_PEAK = """\
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def barebench(*arguments):
    """The seconds and the peak bytes of memory that a command takes."""
    started = time.perf_counter()
    command = [sys.executable, "-m", "barebench", *map(str, arguments)]
    peak_kib = subprocess.check_output([sys.executable, "-c", PRINT_PEAK, *command])
    return time.perf_counter() - started, int(peak_kib) * 1024


def stretched(records, count):
    """A real run's records, with its repeats copied into a sweep of about `count` records."""
    first = next(i for i, record in enumerate(records) if record["type"] == "begin")
    last = max(i for i, record in enumerate(records) if record["type"] == "end")
    head, body, tail = records[:first], records[first : last + 1], records[last + 1 :]
    copies = -(-(count - len(head)) // len(body))
    total = copies * sum(record["type"] == "end" for record in body)
    yield from ({**record, "total": total} if "total" in record else record for record in head)
    chance = random.Random(1)
    for copy in range(copies):
        point, rep = divmod(copy, REPEATS)
        for record in body:
            record = {**record, "id": f"{copy:08x}{record['id'][8:]}"}
            if record["type"] == "begin":
                swept = {"threads": str(1 + point % 32), "cs": f"{100 * (1 + point // 32)}ns"}
                record.update(rep=rep + 1, params=record["params"] | swept)
            elif record["type"] == "end":
                rate = round(record["metrics"]["ops_per_s"] * chance.uniform(0.99, 1.01), 1)
                record["metrics"] = record["metrics"] | {"ops_per_s": rate}
            yield record
    yield from tail


def write_log(path, records):
    with path.open("wb") as log:
        for number, record in enumerate(records):
            text = f"BB1 0000b007 {number} {json.dumps(record, separators=(',', ':'))}".encode()
            log.write(b"%b %08x\r\n" % (text, zlib.crc32(text)))


def processor_seconds(action):
    started = time.process_time()
    action()
    return time.process_time() - started


def reading_ratio(log):
    """Against one json.loads of all the log's objects as an array."""
    text = b"[%b]" % b",".join(read_stream(log).boots[0].bodies.values())
    pairs = [
        (processor_seconds(lambda: read_results(log)), processor_seconds(lambda: json.loads(text)))
        for _ in range(ROUNDS)
    ]
    return statistics.median(ours / theirs for ours, theirs in pairs)


def show(figure, value, limit, detail=""):
    verdict = "ok" if value <= limit else "MISSED"
    print(f"{figure:<58}{value:6.2f}  at most {limit:<3} {verdict:<7}{detail}", flush=True)


def scale(folder):
    (folder / "template.toml").write_text(TEMPLATE)
    barebench("run", folder / "template.toml", "--on", "linux", "-o", folder / "template")
    records = [record for _, record in read_stream(folder / "template").boots[0].records()]
    costs = {}
    for count in SMALL, LARGE:
        write_log(folder / f"{count}.log", stretched(records, count))
        costs[count] = barebench("collect", folder / f"{count}.log", "-o", folder / str(count))
    (small_s, _), (large_s, peak_bytes) = costs.values()
    detail = f"{large_s:.1f} s and {small_s:.1f} s"
    show("Collect and report 100,000 records, over 10,000", large_s / small_s, 12, detail)
    show("Peak memory for 100,000 records, in GiB", peak_bytes / 2**30, 1)
    show("Read 100,000 records, over json.loads", reading_ratio(folder / f"{LARGE}.log"), 5)


def demo(folder):
    (folder / "empty.toml").touch()
    times = [
        [
            barebench("run", plan, "--on", "qemu", "-o", folder / f"{name}{turn}")[0]
            for name, plan in (("demo", "demo"), ("empty", folder / "empty.toml"))
        ]
        for turn in range(ROUNDS)
    ]
    demo_s, empty_s = map(statistics.median, zip(*times, strict=True))
    detail = f"{demo_s:.1f} s and {empty_s:.1f} s"
    show("The demo in QEMU with its report, over an empty plan", demo_s / empty_s, 8, detail)


def main():
    with tempfile.TemporaryDirectory() as folder:
        scale(Path(folder))
        demo(Path(folder))


if __name__ == "__main__":
    main()
