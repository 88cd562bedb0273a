"""The time beyond the duration, and the memory of memtrace and its helpers while it samples."""
import contextlib
import os
import pathlib
import sys
import tempfile
import threading
import time

import footprint
import support
from bench_budget import COMPILERS, running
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


def peak_mib(seconds, *args):
    with support.Tracer(*args) as tracer, footprint.Peak(tracer.process.pid) as peak:
        threading.Thread(target=tracer.process.stdout.read, daemon=True).start()
        time.sleep(seconds)
    return peak.parts.total()


def bounded(what, mib):
    return Result(f"own memory, {what}", mib, "MiB", at_most=footprint.BOUND_MIB)


def among_compilers(folder):
    save = "--save", folder / "saved"
    with running(*[COMPILERS] * os.cpu_count()):
        for what, *args in [("default",), ("--save", *save),
                            ("--save at 5,000 Hz", *save, "-F", 5000),
                            ("--save --stacks --interval", *save, "--stacks", "--interval", "2s"),
                            ("serve --history", "serve", "--listen", "127.0.0.1:0", "--history",
                             folder / "history", "--history-period", "2s")]:
            yield bounded(f"compilers, {what}", peak_mib(10, *args))


def with_large_program(folder):
    program = footprint.large_program(folder, 2_000_000, 1100)
    size = f"{program.stat().st_size / 1e6:.0f} MB program"
    with running([program]):
        yield bounded(f"{size}, default", peak_mib(5))
        yield bounded(f"{size}, data --interval", peak_mib(8, "data", "--interval", "2s"))
        yield Result(f"the reader's peak in the last report, {size}",
                     support.report("data", "-d", 2)["symbol_reader_peak_bytes"] / 2**20, "MiB")


def over_a_minute():
    with busy_machine(), support.Tracer() as tracer:
        with footprint.Peak(tracer.process.pid) as peak:
            time.sleep(6)
            early = peak.parts.total()
            time.sleep(54)
    yield bounded("busy machine, 6 s", early)
    yield Result("the same, 60 s", peak.parts.total(), "MiB", at_most=round(early * 1.1, 1))


def start_and_report():
    ms = interleaved(5, faults=lambda: extra_ms("--source", "faults"),
                     levels=lambda: extra_ms("--by", "cgroup"), default=extra_ms)
    yield Result("start plus report, faults", ms["faults"], "ms", at_most=150)
    yield Result("start plus report, default source, no symbols", ms["levels"], "ms", at_most=150)
    yield Result("start plus report, default summary, idle machine", ms["default"], "ms",
                 at_most=150)
    with busy_machine():
        ms = interleaved(3, summary=extra_ms, code=lambda: extra_ms("code"))
    yield Result("start plus report, summary, busy machine", ms["summary"], "ms", at_most=1000)
    yield Result("start plus report, code, busy machine", ms["code"], "ms", at_most=1000)


def measure():
    yield from start_and_report()
    with tempfile.TemporaryDirectory(dir=support.BUILD) as folder:
        yield from among_compilers(pathlib.Path(folder))
        yield from with_large_program(pathlib.Path(folder))
    yield from over_a_minute()
