"""The price of an interrupt: the time that a spinning thread on each CPU loses."""
import functools
import os
import subprocess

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


@functools.cache
def sample_s():
    """The machine takes more than our budget by itself, so a sample is priced at a high rate."""
    taken = interleaved(7, alone=share_taken, sampled=share_taken_at_high_rate)
    return (taken["sampled"] - taken["alone"]) / HIGH_HZ


def measure():
    yield Result("taken from a spinning thread with no memtrace", share_taken() * 100, "%")
    yield Result("cost of one timer sample", sample_s() * 1e6, "us")
