"""serve --history with 50 busy containers."""
import contextlib
import http.client
import subprocess
import tempfile
import time

import exporter
import footprint
import support
from bench_budget import joining, running
from bench_overhead import sample_s
from bench_serve import overhead
from harness import Result

CONTAINERS = 50
PATTERNS = ["list", "reads", "arithmetic", "copy", "scan"]


def cost(tree, folder):
    """Each minute has a sum of periods. To watch the memory slows memtrace, so that comes apart."""
    with exporter.Exporter("--history", folder, **joining(tree)) as server:
        yield Result("the first 15 s", overhead(tree, server, 1)[0], "%")
        percent, rate = overhead(tree, server, 4)
        yield Result("the next minute", percent, "%", at_most=0.5)
        yield Result("samples a second", rate, "")
        with footprint.Peak(server.pid) as peak:
            overhead(tree, server, 4)
    yield Result("peak memory of its processes and maps", peak.parts.total(), "MiB", at_most=64)


def at_a_high_rate(folder, seconds=10):
    """That takes more than an equal share of the crowded CPUs."""
    with exporter.Exporter("--history", folder, "--history-period", 2, "-F", 5000,
                           "-d", seconds) as server:
        began, slowest_s = time.monotonic(), 0
        while time.monotonic() < began + seconds - 1:
            asked = time.monotonic()
            with contextlib.suppress(ConnectionError, http.client.HTTPException):
                server.scrape()
            slowest_s = max(slowest_s, time.monotonic() - asked)
            time.sleep(0.5)
        server.process.wait()
        late_s = time.monotonic() - began - seconds
    yield Result("at 5,000 Hz: slowest scrape", slowest_s, "s", at_most=5)
    yield Result("at 5,000 Hz: it ends late by", late_s, "s", at_most=5)


def measure():
    sample_s()
    with running() as tree, tempfile.TemporaryDirectory() as directory:
        for number in range(CONTAINERS):
            tree.spawn(f"lxc.payload.c{number}", support.workload("access"),
                       PATTERNS[number % len(PATTERNS)], 1024 << number % 6, 600,
                       stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
        yield from cost(tree, f"{directory}/usual")
        yield from at_a_high_rate(f"{directory}/fast")
