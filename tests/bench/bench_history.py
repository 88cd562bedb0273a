"""serve --history with 50 busy containers, and reading an hour and a week of such files."""
import os
import pathlib
import re
import socket
import struct
import subprocess
import tempfile
import time

import exporter
import saved
import support
from harness import Result, usage

CONTAINERS = 50
PATTERNS = ["list", "reads", "arithmetic", "copy", "scan"]
# The seconds of a file of each level, and how many the default size holds at the least.
LEVELS = [(10, 180), (60, 180), (600, 180), (3600, 180), (21600, 28)]
WEEK_S = 7 * 86400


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


def as_period(blocks, start_s, length_s):
    """The same samples at another time. The profile's block ends with its one origin."""
    kind, head = blocks[0]
    at = head.rindex(saved.text(socket.gethostname().encode())) - 40
    origin = struct.pack("<5Q", 1, start_s // 10, (start_s + length_s) // 10 - 1, start_s * 10**9,
                         (start_s + length_s) * 10**9)
    return saved.packed([(kind, head[:at] + origin + head[at + 40:])]) + blocks[1]


def fill(folder, full):
    """A week of files that are each as large as the default size lets them be."""
    contents = full.read_bytes()
    rest = contents[20 + struct.unpack_from("<I", contents, 16)[0]:]
    blocks, now_s = (next(saved.blocks(contents)), rest), int(time.time())
    for level, (length_s, count) in enumerate(LEVELS):
        end_s = now_s - now_s % length_s
        for start_s in range(end_s - count * length_s, end_s, length_s):
            name = time.strftime("%Y%m%dT%H%M%S", time.gmtime(start_s))
            numbers = f"{start_s // 10}-{(start_s + length_s) // 10 - 1}"
            (folder / f"{name}.000Z_{length_s}000ms_00000001_{level}_{numbers}.memtrace"
             ).write_bytes(as_period(blocks, start_s, length_s))


def measure():
    tree = support.Cgroups()
    with tempfile.TemporaryDirectory() as directory:
        live, fast, week = (pathlib.Path(directory) / name for name in ("live", "fast", "week"))
        workers = [tree.spawn(f"lxc.payload.c{number}", support.workload("access"),
                              PATTERNS[number % len(PATTERNS)], 1024 << number % 6, 600,
                              stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
                   for number in range(CONTAINERS)]
        try:
            yield from cost(live, os.cpu_count())
            # At this rate it needs more than a fifty-first of the CPUs.
            support.run("serve", "--listen", 0, "--history", fast, "--history-period", 2,
                        "-F", 5000, "-d", 26, preexec_fn=lambda: os.nice(-20))
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()
            tree.remove()
        full = max(fast.glob("*_1_*.memtrace"), key=lambda path: path.stat().st_size)
        week.mkdir()
        fill(week, full)
        size = sum(path.stat().st_size for path in week.iterdir())
        yield Result("a week of the largest files", size / 2**20, "MiB", at_most=256)
        for since, limit in ("1h", 1), (WEEK_S, 5):
            for form, target in ("table", limit), ("html", None):
                used = usage(support.MEMTRACE, "-i", week, "--since", since, "-f", form)
                yield Result(f"reading {'an hour' if limit == 1 else 'a week'}, as {form}",
                             used.wall_s, "s", at_most=target)
