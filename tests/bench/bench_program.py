"""The time in the BPF program, by the kernel's own statistics, and the size of its maps."""
import contextlib
import re
import subprocess
import tempfile

import support
from harness import Result, interleaved

FAULTS = 500000
MAP_CREATION = r"map_type=BPF_MAP_TYPE_(\w+), key_size=(\d+), value_size=(\d+), max_entries=(\d+)"
HASH_ELEMENT_BYTES = 64  # with its bucket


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


def map_mib(cpus):
    """memtrace is shown that many CPUs. It makes its maps, and stops at the first that is none."""
    with tempfile.NamedTemporaryFile("w") as listed:
        print(f"0-{cpus - 1}", file=listed, flush=True)
        script = f"""for name in online possible; do
                         mount --bind {listed.name} /sys/devices/system/cpu/$name || exit
                     done; exec strace -e trace=bpf {support.MEMTRACE} --source timer -d 0.1"""
        calls = subprocess.run(["unshare", "-m", "sh", "-c", script], capture_output=True,
                               text=True).stderr
    assert 'prog_name="on_tick"' in calls, calls
    total = 0
    for kind, key, value, entries in re.findall(MAP_CREATION, calls):
        entry = 1 if kind == "RINGBUF" else -(-int(value) // 8) * 8
        entry += HASH_ELEMENT_BYTES + int(key) if "HASH" in kind else 0
        total += entry * int(entries) * (cpus if "PERCPU" in kind else 1)
    return total / 2**20


def measure():
    ns = interleaved(7, empty=empty, summary=lambda: ours("summary"), hot=lambda: ours("data"),
                     spread=lambda: ours("data", "-s"))
    yield Result("an empty BPF program", ns["empty"], "ns")
    yield Result("ours above that, summary", ns["summary"] - ns["empty"], "ns", at_most=60)
    yield Result("ours above that, 64 addresses", ns["hot"] - ns["empty"], "ns", at_most=150)
    yield Result("ours above that, every address new", ns["spread"] - ns["empty"], "ns",
                 at_most=200)
    yield Result("maps of a default run on 256 CPUs", map_mib(256), "MiB", at_most=32)
