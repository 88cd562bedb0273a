"""serve --history with 50 busy containers."""
import os
import pathlib
import re
import subprocess
import tempfile
import time

import exporter
import support
from harness import Result

CONTAINERS = 50
PATTERNS = ["list", "reads", "arithmetic", "copy", "scan"]


def used_s(pid):
    """With its children, living or not."""
    fields = pathlib.Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()
    children = pathlib.Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return sum(map(int, fields[11:15])) / 100 + sum(map(used_s, children))


def shared_mib(pid):
    children = pathlib.Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    own = re.search(r"^Pss: +(\d+)", pathlib.Path(f"/proc/{pid}/smaps_rollup").read_text(), re.M)
    return (int(own[1]) / 1024 if own else 0) + sum(map(shared_mib, children))


def cost(folder, cpus):
    with exporter.Exporter("--history", folder) as server:
        time.sleep(25)
        before, began, peak = server.scrape(), time.monotonic(), 0
        own_s = used_s(server.pid)
        for _ in range(8):
            time.sleep(15)
            after = server.scrape()
            peak = max(peak, shared_mib(server.pid))
        cpu_s = (time.monotonic() - began) * cpus
        name = "memtrace_overhead_seconds_total"
        yield Result("its processes' CPU time", 100 * (used_s(server.pid) - own_s) / cpu_s, "%")
        yield Result("with interrupts, by its own estimate",
                     100 * (after.sum(name) - before.sum(name)) / cpu_s, "%", at_most=0.5)
        yield Result("memory of its processes", peak, "MiB", at_most=64)


def measure():
    tree = support.Cgroups()
    with tempfile.TemporaryDirectory() as directory:
        workers = [tree.spawn(f"lxc.payload.c{number}", support.workload("access"),
                              PATTERNS[number % len(PATTERNS)], 1024 << number % 6, 600,
                              stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
                   for number in range(CONTAINERS)]
        try:
            yield from cost(pathlib.Path(directory) / "history", os.cpu_count())
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()
            tree.remove()
