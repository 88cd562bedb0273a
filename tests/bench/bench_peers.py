"""CPU time added to a million page faults, from start to report, beside perf and bpftrace."""
import subprocess
import tempfile

import support
from harness import Result, interleaved, usage

FAULTS = 1000000
WORK = f"{support.FAULTS} {FAULTS}"


def perf_s():
    with tempfile.TemporaryDirectory() as folder:
        record = usage("perf", "record", "-q", "-a", "-e", "minor-faults", "-c", 1, "--all-cgroups",
                       "-m", 1024, "-B", "--no-bpf-event", "--", *WORK.split(), cwd=folder)
        report = usage("perf", "report", "--stdio", "--sort", "cgroup", "-n", cwd=folder)
    return record.cpu_s + report.cpu_s


def with_empty_program_s():
    with subprocess.Popen([support.workload("empty_bpf"), "attach", "untimed"],
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline()
        return usage(*WORK.split()).cpu_s


def measure():
    # A fault alone varies by more than these tools add to it, and disturbances only add time.
    cpu_s = interleaved(
        9, min, alone=lambda: usage(*WORK.split()).cpu_s, perf=perf_s, empty=with_empty_program_s,
        bpftrace=lambda: usage("bpftrace", "-e", "software:minor-faults:1 { @[cgroup] = count(); }",
                               "-c", WORK).cpu_s,
        memtrace=lambda: usage(support.MEMTRACE, "--source", "faults", "--", *WORK.split()).cpu_s)
    added = {name: (seconds - cpu_s["alone"]) / FAULTS * 1e9 for name, seconds in cpu_s.items()}
    for name, what in (("empty", "an empty BPF program, already loaded"), ("memtrace", "memtrace"),
                       ("bpftrace", "bpftrace"), ("perf", "perf record and perf report")):
        yield Result(f"CPU added to a fault by {what}", added[name], "ns")
    yield Result("perf against memtrace", added["perf"] / added["memtrace"], "times", at_least=3.5)
    yield Result("bpftrace against memtrace", added["bpftrace"] / added["memtrace"], "times",
                 at_least=1.5)
