"""The time beyond the duration, and resident memory, while real programs keep every CPU busy."""
import contextlib
import json
import os
import pathlib
import re
import sys

import support
from harness import Result, interleaved, usage

BUSY = [["sh", "-c", "exec xz -6 </dev/urandom >/dev/null"],
        [sys.executable, "-c", "d = {}\nwhile True: d[len(d) % 999983 * 7] = str(len(d))"]]


@contextlib.contextmanager
def busy_machine():
    tree = support.Cgroups()
    try:
        for cpu in range(os.cpu_count()):
            tree.spawn(str(cpu), "nice", *BUSY[cpu % len(BUSY)])
        yield
    finally:
        tree.remove()


def extra_ms(*args):
    return (usage(support.MEMTRACE, "-d", 1, *args).wall_s - 1) * 1000


def peaks_mib(seconds):
    """memtrace's own peak, report included, and that of its child for symbols."""
    with support.Tracer("-f", "json", "--interval", seconds) as tracer:
        child = json.loads(tracer.process.stdout.readline())["symbol_reader_peak_bytes"]
        status = pathlib.Path(f"/proc/{tracer.process.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) / 1024, child / 2**20


def measure():
    ms = interleaved(5, faults=lambda: extra_ms("--source", "faults"),
                     levels=lambda: extra_ms("--by", "cgroup"), default=extra_ms)
    yield Result("start plus report, faults", ms["faults"], "ms", at_most=150)
    yield Result("start plus report, default source, no symbols", ms["levels"], "ms", at_most=150)
    yield Result("start plus report, default summary, idle machine", ms["default"], "ms")
    with busy_machine():
        ms = interleaved(3, summary=extra_ms, code=lambda: extra_ms("code"))
        (short, _), (long, child) = peaks_mib(6), peaks_mib(60)
    yield Result("start plus report, summary, busy machine", ms["summary"], "ms", at_most=1000)
    yield Result("start plus report, code, busy machine", ms["code"], "ms", at_most=1000)
    yield Result("peak resident memory, 6 s", short, "MiB", at_most=50)
    yield Result("peak resident memory, 60 s", long, "MiB", at_most=min(50, round(short * 1.1, 1)))
    yield Result("peak of the child that reads symbols, 60 s", child, "MiB")
