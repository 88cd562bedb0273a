"""The budget on the workloads that are worst for it, measured from outside.

memtrace runs in a cgroup of its own, whose CPU time includes that of its helpers. The kernel counts
and times its BPF programs, and their interrupts are priced as in bench_overhead.
"""
import contextlib
import json
import os
import re
import subprocess
import time

import support
from bench_overhead import sample_s
from bench_program import statistics_on
from harness import Result, interleaved

CHURN = support.workload("churn")
CPUS = os.cpu_count()
COMPILERS = ["sh", "-c", f"while cc -O2 -c -o /dev/null -D_GNU_SOURCE "
             f"{support.ROOT}/tests/workloads/churn.c; do :; done"]
SHELLS = [CHURN, "shells", 1000]
STEADY = [support.workload("access"), "list", 65536, 1000]
# What the kernel does for a sampled fault before the program runs, as bench_peers measures it.
FAULT_SAMPLE_S = 190e-9


@contextlib.contextmanager
def running(*commands):
    tree = support.Cgroups()
    try:
        for number, command in enumerate(commands):
            tree.spawn(str(number), *command, stdin=subprocess.DEVNULL,
                       stdout=subprocess.DEVNULL)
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


def in_programs_s(pid, run_s):
    return sum(int(each["run_time_ns"]) / 1e9 + int(each["run_cnt"]) * run_s
               for each in support.descriptors(pid) if "run_cnt" in each)


def sampled(command, seconds, *args, source="timer"):
    """Its share of the CPUs while it samples, its CPU time apart from that, and what it printed."""
    run_s = sample_s() if source == "timer" else FAULT_SAMPLE_S
    with statistics_on(), running(*[command] * CPUS) as tree, \
            support.Tracer("--source", source, *args, **joining(tree)) as tracer:
        own = own_share(tree, lambda: time.sleep(seconds))
        in_programs = in_programs_s(tracer.process.pid, run_s) / seconds / CPUS
        printed = tracer.stop()
        return own + in_programs, used_s(tree) - own * seconds * CPUS, printed


def reported(command, seconds, *args, **options):
    share, apart_s, printed = sampled(command, seconds, "-f", "json", *args, **options)
    return share, apart_s, json.loads(printed)


def by_workload():
    profile = support.BUILD / "bench.memtrace"
    for name, command, *args in [("steady programs, default", STEADY),
                                 ("compilers, default", COMPILERS),
                                 ("compilers, --save", COMPILERS, "--save", profile),
                                 ("short shells, default", SHELLS),
                                 ("short shells, data", SHELLS, "data")]:
        share, _, report = reported(command, 10, *args)
        yield Result(f"overhead among {name}", share * 100, "%", at_most=1)
        yield Result("  its mean rate", report["samples"]["seen"] / 10 / CPUS, "Hz")
        yield Result("  printed against that overhead", report["overhead"] / share, "times",
                     at_least=0.8, at_most=1.25)
    profile.unlink()
    yield Result("overhead of serve among steady programs",
                 100 * sampled(STEADY, 30, "serve", "--listen", "127.0.0.1:0")[0], "%", at_most=0.3)


def short_lived_names():
    for name, command in ("compilers", COMPILERS), ("short shells", SHELLS):
        rows = reported(command, 6, "-F", 400, "--by", "program,dso,sym,activity,region")[2]["rows"]
        user = [row for row in rows if row["dso"] != "[kernel]"]
        for key, among in [("program", rows), ("sym", user),
                           ("region", [row for row in user if row["activity"] == "memory"])]:
            found = support.sums(among, key)
            yield Result(f"samples with a {key}, among {name}",
                         100 - 100 * (found[None] + found["(other)"]) / found.total(), "%",
                         at_least=95)


def printed_overhead():
    real, apart_s, report = reported(COMPILERS, 6, "lines")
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
    share, _, report = reported([CHURN, "faults", 1000], 10, "--save", profile, source="faults")
    yield Result("a storm of faults with --save: own time and samples", share * 100, "%", at_most=1)
    yield Result("  as printed", report["overhead"] * 100, "%", at_most=1)
    yield Result("  the storm is slower by", slowdown("faults", "--source", "faults", "--save",
                                                      profile), "%", at_most=1)
    profile.unlink(missing_ok=True)


def measure():
    for case in by_workload, short_lived_names, printed_overhead, bystanders, fault_storm:
        yield from case()
