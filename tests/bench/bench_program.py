"""The time in the BPF program, by the kernel's own statistics, and the size of its maps."""
import contextlib
import os
import subprocess

import support
from harness import Result, interleaved

FAULTS = 500000


@contextlib.contextmanager
def statistics_on(*args):
    with subprocess.Popen([support.workload("empty_bpf"), *args], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline()
        yield holder.pid


def ns_a_run(pid, *flags):
    support.fault_in([], FAULTS, *flags)
    busiest = max((each for each in support.descriptors(pid) if "run_cnt" in each),
                  key=lambda each: int(each["run_cnt"]))
    return int(busiest["run_time_ns"]) / int(busiest["run_cnt"])


def empty():
    with statistics_on("attach") as pid:
        return ns_a_run(pid)


def ours(view, *flags):
    with statistics_on(), support.faults_tracer("-c", 1, view) as tracer:
        return ns_a_run(tracer.process.pid, *flags)


def map_mib(*args):
    with support.Tracer(*args) as tracer:
        maps = {each["map_id"]: each for each in support.descriptors(tracer.process.pid)
                if "map_type" in each}.values()
    total = 0
    for each in maps:
        # Per-CPU arrays, and arrays with an entry a CPU, grow with the machine.
        grows = each["map_type"] == "6" or int(each["max_entries"]) == os.cpu_count()
        total += int(each["memlock"]) * (256 / os.cpu_count() if grows else 1)
    return total / 2**20


def measure():
    ns = interleaved(7, empty=empty, summary=lambda: ours("summary"), hot=lambda: ours("data"),
                     spread=lambda: ours("data", "-s"))
    yield Result("an empty BPF program", ns["empty"], "ns")
    yield Result("ours above that, summary", ns["summary"] - ns["empty"], "ns", at_most=60)
    yield Result("ours above that, 64 addresses", ns["hot"] - ns["empty"], "ns", at_most=150)
    yield Result("ours above that, every address new", ns["spread"] - ns["empty"], "ns",
                 at_most=150)
    yield Result("maps at their largest, scaled to 256 CPUs", map_mib("--slots", 65536), "MiB",
                 at_most=32)
