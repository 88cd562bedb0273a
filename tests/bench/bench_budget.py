"""The budget on the workloads that are worst for it, measured from outside.

memtrace runs in a cgroup of its own, whose CPU time includes that of its helpers. Interrupts are
priced as in bench_overhead.
"""
import contextlib
import json
import os
import re
import subprocess
import time

import support
from bench_overhead import sample_s
from harness import Result, interleaved

CHURN = support.workload("churn")
CPUS = os.cpu_count()
COMPILERS = ["sh", "-c", f"while cc -O2 -c -o /dev/null -D_GNU_SOURCE "
             f"{support.ROOT}/tests/workloads/churn.c; do :; done"]
SHELLS = [CHURN, "shells", 1000]


@contextlib.contextmanager
def running(*commands):
    tree = support.Cgroups()
    try:
        for number, command in enumerate(commands):
            tree.spawn(str(number), *command, stdout=subprocess.DEVNULL)
        yield tree
    finally:
        tree.remove()


def joining(tree):
    procs = tree.make("memtrace") / "cgroup.procs"
    return {"preexec_fn": lambda: procs.write_text("0")}


def used_s(tree):
    return int(re.search(r"usage_usec (\d+)", (tree.make("memtrace") / "cpu.stat").read_text())[1]
               ) / 1e6


def own_share(tree, wait):
    began, before = time.monotonic(), used_s(tree)
    wait()
    return (used_s(tree) - before) / (time.monotonic() - began) / CPUS


def sampled(command, seconds, *args):
    """Its share of the CPUs while it samples, its CPU time apart from that, and its report."""
    with running(*[command] * CPUS) as tree, \
            support.Tracer("--source", "timer", "-f", "json", *args, **joining(tree)) as tracer:
        own = own_share(tree, lambda: time.sleep(seconds))
        report = json.loads(tracer.stop())
        apart_s = used_s(tree) - own * seconds * CPUS
    return own + report["samples"]["seen"] * sample_s() / seconds / CPUS, apart_s, report


def under_churn():
    profile = support.BUILD / "bench.memtrace"
    for name, command, *args in [("compilers, default", COMPILERS),
                                 ("compilers, --save", COMPILERS, "--save", profile),
                                 ("short shells, default", SHELLS),
                                 ("short shells, data", SHELLS, "data")]:
        yield Result(f"overhead among {name}", sampled(command, 12, *args)[0] * 100, "%", at_most=1)
    profile.unlink()
    for name, command in ("compilers", COMPILERS), ("short shells", SHELLS):
        rows = support.sums(sampled(command, 6, "--by", "dso")[2]["rows"], "dso")
        del rows["[kernel]"]
        yield Result(f"user samples whose file is named, among {name}",
                     100 - 100 * rows[None] / rows.total(), "%", at_least=95)


def printed_overhead():
    real, apart_s, report = sampled(COMPILERS, 6, "lines")
    yield Result("lines for 6 s: printed overhead against real", report["overhead"] / real, "times",
                 at_least=0.8, at_most=1.25)
    yield Result("lines for 6 s: printed start and report against real",
                 report["start_and_report_cpu_s"] / apart_s, "times", at_least=0.8, at_most=1.25)


def batch_ns(kind):
    return int(subprocess.check_output(support.words("taskset", "-c", 0, CHURN, kind, 0.5)))


def slowdown(kind, *args):
    """Of that loop in percent, once memtrace has had a second to settle."""
    def beside_memtrace():
        with support.Tracer(*args):
            batch_ns(kind), batch_ns(kind)
            return batch_ns(kind)

    ns = interleaved(9, alone=lambda: batch_ns(kind), beside=beside_memtrace)
    return 100 * (ns["beside"] / ns["alone"] - 1)


def bystanders():
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as idle:
        for kind in "mmap", "shells":
            yield Result(f"an unrelated loop of {kind} under data -p: slower by",
                         slowdown(kind, "data", "--source", "timer", "-p", idle.pid), "%",
                         at_most=1)


def fault_storm():
    profile = support.BUILD / "bench.memtrace"
    with running(*[[CHURN, "faults", 1000]] * CPUS) as tree, \
            support.faults_tracer("--save", profile, **joining(tree)) as tracer:
        own = own_share(tree, lambda: time.sleep(12))
        printed = tracer.report()["overhead"]
    profile.unlink()
    yield Result("a storm of faults with --save: own time", own * 100, "%")
    yield Result("the same with its samples, as printed", printed * 100, "%", at_most=1)


def measure():
    for case in under_churn, printed_overhead, bystanders, fault_storm:
        yield from case()
