"""The budget, checked from outside: the time that a spinning thread on each CPU loses."""
import functools
import json
import os
import re
import subprocess
import time

import support
from harness import Result, interleaved

HIGH_HZ = 5000


def share_taken(seconds=1):
    spin = [support.workload("spin"), str(seconds)]
    spinners = [subprocess.Popen(["taskset", "-c", str(cpu), *spin], stdout=subprocess.PIPE)
                for cpu in range(os.cpu_count())]
    taken_ns = sum(int(spinner.communicate()[0].split()[1]) for spinner in spinners)
    return taken_ns / 1e9 / seconds / len(spinners)


def share_taken_at_high_rate():
    with support.Tracer("--source", "timer", "-F", HIGH_HZ, "--by", "cgroup"):
        return share_taken()


def process_cpu_s(pid):
    with open(f"/proc/{pid}/schedstat") as file:
        return int(file.read().split()[0]) / 1e9


def observe(seconds, *args):
    """Returns the last rate, the process's share of all CPUs, and what it printed."""
    with support.Tracer("--source", "timer", *args) as tracer:
        began, used = time.monotonic(), process_cpu_s(tracer.process.pid)
        share_taken(seconds)
        own = (process_cpu_s(tracer.process.pid) - used) / (time.monotonic() - began)
        printed = tracer.stop()
    return float(re.findall(r"rate: (\d+) Hz", tracer.said)[-1]), own / os.cpu_count(), printed


@functools.cache
def sample_s():
    """The machine takes more than our budget by itself, so a sample is priced at a high rate."""
    taken = interleaved(7, alone=share_taken, sampled=share_taken_at_high_rate)
    return (taken["sampled"] - taken["alone"]) / HIGH_HZ


def measure():
    yield Result("taken from a spinning thread with no memtrace", share_taken() * 100, "%")
    yield Result("cost of one timer sample", sample_s() * 1e6, "us")

    hz, own, printed = observe(10, "-f", "json")
    outside = hz * sample_s() + own
    yield Result(f"overhead at the defaults, {hz:.0f} Hz", outside * 100, "%", at_most=1)
    yield Result("printed estimate against that", json.loads(printed)["overhead"] / outside,
                 "times", at_least=0.67, at_most=1.5)
    hz, own, _ = observe(20, "serve", "--listen", "127.0.0.1:0")
    yield Result(f"overhead of serve, {hz:.0f} Hz", (hz * sample_s() + own) * 100, "%",
                 at_most=0.3)
