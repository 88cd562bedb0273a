"""The timer's waits at the default rate, against programs that time themselves."""
import os
import statistics
import sys

import support
import timed
from harness import Result

SECONDS = 6
MIB = 1 << 10


def size_words(kib):
    return f"{kib // MIB} MiB" if kib >= MIB else f"{kib} KiB"


def chases():
    for kib in (128, 1 * MIB, 8 * MIB, 64 * MIB, 512 * MIB):
        truth, report = timed.sample("chase", kib, SECONDS)
        row, ns = report["total"][0], truth["step_ns"]
        slack = max(ns / 4, 10)
        yield Result(f"latency of a chase over {size_words(kib)}, truly {ns:.0f} ns",
                     row["latency_ns"], "ns", at_least=round(max(ns - slack, 0), 1),
                     at_most=round(ns + slack, 1))
        if kib == 128:
            yield Result("its dram_share", row["dram_share"], "", at_most=0.05)
        if kib == 512 * MIB:
            yield Result("its dram_share", row["dram_share"], "", at_least=0.8)


def scans():
    for kib in (64 * MIB, 512 * MIB):
        truth, report = timed.sample("scan", kib, SECONDS)
        row, per_s = report["total"][0], truth["bytes"] / report["duration_s"]
        yield Result(f"a scan of {size_words(kib)} is a stream", row["pattern"] == "stream", "",
                     at_least=1)
        yield Result(f"its traffic against the true {per_s / 1e9:.1f} GB/s",
                     row["bytes_per_s"] / per_s, "times", at_least=0.75, at_most=1.25)


def of_command(*command):
    return support.report("--source", "timer", "--", "sh", "-c",
                          'timeout "$@" >/dev/null; true', "sh", SECONDS + 1, *command)


def compressing(*compressor):
    return of_command(*compressor, "-c", *[os.path.realpath(sys.executable)] * 200)


def healthy():
    window = of_command(support.workload("causes"), "healthy_moving_window", "bad", SECONDS)
    for name, report in ("a moving window", window), ("gzip", compressing("gzip")):
        yield Result(f"dram_share of {name}", report["total"][0]["dram_share"], "", at_most=0.05)
        yield Result("its causes", len(report["causes"]), "", at_most=0)


def disturbance():
    """The time of the interrupts is the same on both sides."""
    def step_ns(*args):
        return timed.sample("chase", 512, 0.5, "-F", 400, *args)[0]["step_ns"]
    ratio = statistics.median(step_ns() / step_ns("--no-probes") for _ in range(9))
    yield Result("a chase within L2 with probes, against one without", ratio, "times", at_most=1.02)


def measure():
    yield from chases()
    yield from scans()
    yield from healthy()
    yield from disturbance()
    yield Result("ticks of xz -1 at memory that have an address",
                 100 - 100 * compressing("xz", "-1")["no_address_share"], "%", at_least=85)
