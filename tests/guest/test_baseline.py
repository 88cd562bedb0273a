"""What is particular to a kernel that gets the baseline's BPF programs."""
import json

import pytest

import support
from guest.qemu import CGROUPS
from guest.script import access, cgroup
from guest.streams import dram_loads
from guest.test_verifier import load

pytestmark = pytest.mark.on("intel", kernels=["5.10"])


@pytest.mark.on("intel", "arm", kernels=["5.10"])
@pytest.mark.parametrize("model, source",
                         [("spr", "precise"), ("spe", "precise"), ("spr", "timer")])
def test_the_programs_load_with_every_feature(guest, model, source):
    guest.pmu(model)
    load(guest, "--source", source, *["--stacks"] * (model != "spe"), "--dram-ns", 100)


def test_doctor_says_what_is_left_out(guest):
    report = json.loads(guest.memtrace("doctor", "-f", "json").stdout)
    assert report["source"] == "timer"
    assert "IBS" in support.by("name", report["conditions"])["BPF features"]["trouble"]


def test_events_are_told_apart_without_cookies(guest):
    guest.pmu("spr")
    store = access(data_src=0x1e05080144, period=1000, count=7)
    guest.run(f"mkdir {CGROUPS}/a")
    report = guest.trace([cgroup("/a"), dram_loads(10), store, cgroup("/b"), dram_loads(5)],
                         "-G", "/a", "--by", "event")
    assert support.sums(report["rows"], "event") == {"mem-loads": 10, "mem-stores": 7}


def test_the_limit_on_locked_memory_is_named(guest):
    guest.set("/proc/sys/kernel/perf_event_paranoid", 2)
    said = guest.run("ulimit -l 64; confine user bpf,perfmon memtrace -d 0.1", status=3).stderr
    assert "CAP_SYS_RESOURCE" in said
