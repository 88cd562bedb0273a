"""Hosts that differ from this one: their cgroup layouts, namespaces and restrictions."""
import json

import pytest

import support
from guest.qemu import CGROUPS
from guest.script import cgroup
from guest.streams import dram_loads

DOCKER_ID = "ab" * 32
DOCKER = f"/docker/{DOCKER_ID}"


def mount_v1(guest, controllers):
    guest.spent = True
    guest.run(f"mount -t tmpfs cgroups {CGROUPS}; cd {CGROUPS}; for name in {controllers}; do "
              "mkdir $name; mount -t cgroup -o $name cgroup $name; done")


def by_cgroup(report):
    return support.sums(report["rows"], "cgroup")


def check_cgroups(guest, under):
    """Three cgroups are attributed, one of them short-lived, and each can be the target."""
    script = [cgroup(f"{under}{DOCKER}"), dram_loads(10), cgroup(f"{under}/batch/night"),
              dram_loads(20), cgroup(f"{under}/brief"), dram_loads(30)]
    tracer = guest.tracer()
    guest.feed(*script)
    guest.run(f"rmdir {CGROUPS}{under}/brief")
    report = tracer.report()
    assert by_cgroup(report) == {DOCKER: 10, "/batch/night": 20, "/brief": 30}
    assert support.sums(report["rows"], "container")[DOCKER_ID[:12]] == 10
    assert by_cgroup(guest.trace(script, "-G", "/batch")) == {"/batch/night": 20}
    assert by_cgroup(guest.trace(script, "--container", DOCKER_ID[:12])) == {DOCKER: 10}


def test_cgroup_v2_only(guest):
    guest.pmu("spr")
    check_cgroups(guest, "")


@pytest.mark.on("bare")
def test_64_possible_cpus(guest):
    assert guest.get("/sys/devices/system/cpu/possible") == b"0-63\n"
    guest.pmu("spr")
    report = guest.trace(["cpu 0", dram_loads(10), "cpu 1", dram_loads(20)], "--by", "cpu")
    assert support.sums(report["rows"], "cpu") == {0: 10, 1: 20}
    assert (report["cpus_covered"], report["cpus_online"]) == (2, 2)
    assert "offline" in guest.memtrace("-C", "40-63", "-d", 1, status=3).stderr


# Debian builds 6.12 without the memory controller of v1.
@pytest.mark.on("bare", kernels=["6.1"])
def test_cgroup_v1_only_and_then_hybrid(guest):
    guest.pmu("spr")
    mount_v1(guest, "memory cpuset")
    assert b"0::" not in guest.get("/proc/self/cgroup")
    check_cgroups(guest, "/memory")

    guest.run(f"mkdir {CGROUPS}/unified; mount -t cgroup2 cgroup2 {CGROUPS}/unified")
    check_cgroups(guest, "/memory")
    check_cgroups(guest, "/unified")


@pytest.mark.on("bare", kernels=["6.12"])
def test_cgroup_v1_without_its_memory_controller(guest):
    guest.pmu("spr")
    mount_v1(guest, "cpu,cpuacct pids")
    check_cgroups(guest, "/cpu,cpuacct")


def test_in_a_pid_namespace_ids_are_its_own(guest):
    guest.pmu("spr")
    guest.put("script", "\n".join(["comm inside", "fork", dram_loads(10)]))
    tracer = guest.tracer("--by", "pid,comm", under="unshare -p -f --mount-proc")
    memtrace = guest.run("pidof memtrace").stdout.strip()
    inner_pid = int(guest.run(f"nsenter -t {memtrace} -p feed <script").stdout.split()[1])
    guest.feed("comm outside", dram_loads(20))
    guest.run(f"kill -INT {memtrace}")
    report = support.balanced(json.loads(tracer.wait().stdout))
    assert support.sums(report["rows"], "pid", "comm") == {(inner_pid, "inside"): 10,
                                                           (None, "outside"): 20}


def test_in_a_pid_namespace_a_command_is_followed(guest):
    guest.pmu("spr")
    guest.start("exec feed", f"repeat 100000\n{dram_loads(1)}\nsleep 20")
    guest.run("unshare -p -f --mount-proc memtrace -f json -o report -- feed",
              "\n".join([dram_loads(10), "sleep 200", "fork", dram_loads(20)]))
    books = json.loads(guest.get("report"))["samples"]
    assert books["counted"] == 30 and books["filtered"] > 0


def test_in_a_cgroup_namespace_paths_are_the_hosts(guest):
    guest.pmu("spr")
    script = [cgroup("/pod/app"), dram_loads(10), cgroup("/other"), dram_loads(20)]
    guest.feed(*script)
    enter = f"confine cgroup-namespace {CGROUPS}/pod"
    tracer = guest.tracer(under=enter)
    guest.feed(*script)
    assert by_cgroup(tracer.report()) == {"/pod/app": 10, "/other": 20}
    tracer = guest.tracer("-G", "/app", under=enter)
    guest.feed(*script)
    assert by_cgroup(tracer.report()) == {"/pod/app": 10}


def refusal(guest, under=""):
    """The one line with which memtrace gives up."""
    result = guest.run(f"{under} memtrace -d 0.1", status=3)
    assert result.stdout == "" and len(result.stderr.splitlines()) == 1, result.stderr
    return result.stderr


def test_without_btf(guest):
    guest.pmu("spr")
    guest.change("mount -t tmpfs none /sys/kernel/btf", "umount /sys/kernel/btf")
    assert "CONFIG_DEBUG_INFO_BTF" in refusal(guest)


def test_without_privilege(guest):
    guest.pmu("spr")
    assert "sudo" in refusal(guest, "confine user none")
    assert "CAP_PERFMON" in refusal(guest, "confine user bpf")
    assert "user namespace" in refusal(guest, "unshare -r")


def test_two_capabilities_are_enough_unless_the_kernel_is_paranoid(guest):
    guest.pmu("spr")
    guest.set("/proc/sys/kernel/perf_event_paranoid", 3)
    assert "perf_event_paranoid" in refusal(guest, "confine user bpf,perfmon")
    guest.set("/proc/sys/kernel/perf_event_paranoid", 2)
    tracer = guest.tracer(under="confine user bpf,perfmon")
    guest.feed(cgroup("/a"), dram_loads(10))
    assert by_cgroup(tracer.report()) == {"/a": 10}


@pytest.mark.on("amd")
def test_lockdown(guest):
    guest.pmu("ibs")
    guest.spent = True
    guest.run("mount -t securityfs none /sys/kernel/security")
    guest.put("/sys/kernel/security/lockdown", "integrity")
    assert by_cgroup(guest.trace([cgroup("/a"), dram_loads(10)])) == {"/a": 10}
    guest.put("/sys/kernel/security/lockdown", "confidentiality")
    assert "lockdown" in refusal(guest)
    assert "lockdown=confidentiality" in guest.memtrace("doctor", status=3).stdout
