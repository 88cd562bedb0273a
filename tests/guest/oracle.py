"""perf as a second opinion: it records in the guest, and reads the file on the host."""
import subprocess

import support
from guest.qemu import quoted
from guest.streams import added_up


def perf_of(guest):
    """The perf that the guest has, as the host runs it."""
    own = support.BUILD / "guest/amd64" / guest.kernel / "kernel/perf"
    return own if own.exists() else "perf"


def script(guest, path, *options):
    return subprocess.run([perf_of(guest), "script", "-i", path, *options], capture_output=True,
                          text=True, check=True).stdout.splitlines()


def record(guest, command, path, *options):
    guest.run(quoted("perf", "mem", "record", "-a", "--all-cgroups", "--no-buildid",
                     "--no-bpf-event", "-o", "perf.data", *options, "sh"), stdin=command)
    path.write_bytes(guest.get("perf.data"))
    return path


# How perf words the levels that the streams use, where that differs from memtrace.
LEVELS = {
    "L1 miss": "L1-miss",
    "LFB/MAB": "LFB",
    "core, same node Any cache": "node-cache",
    "Remote Any cache": "remote-cache",
    "Local RAM": "DRAM",
    "RAM": "DRAM",
    "Remote RAM": "remote-DRAM",
    "Remote RAM (1 hop)": "remote-DRAM",
    "N/A": "unknown",
}


def totals(guest, path, *options):
    """Samples, events and summed latency by command, op and level."""
    return added_up(map(parsed, script(guest, path, "-F", "comm,period,data_src,weight", *options)))


def parsed(line):
    start, op, level, *_, end = line.split("|")
    comm, period, _ = start.split()
    op = op.removeprefix("OP ").lower()
    level = level.removeprefix("LVL ").removesuffix(" hit").split(" or ")[0]
    key = (comm, "none", "none") if op == "n/a" else (comm, op, LEVELS.get(level, level))
    return key, 1, int(period), int(end.split()[-1])
