"""lines, numa and heat on two nodes, with scripted samples."""
import pytest

import support
from guest.qemu import CGROUPS
from guest.script import access, cgroup
from guest.streams import SPE_LOAD

DRAM, HITM, STORE = 0x11a68101042, 0x10668800842, 0x1e05080144
PAGE = 4096


def loads(count, **settings):
    return access(**{"data_src": DRAM, "weight": 200, "period": 1000, "addr": "+0", "count": count,
                     **settings})


def played(guest, script, *args):
    """The feeder is still there at the end, for kernels that must be asked about its pages."""
    tracer = guest.tracer(*args)
    guest.start("exec feed", "\n".join([*script, "pause"])).wait_for("paused")
    return tracer.report()


def cells(report):
    return support.sums(report["rows"], "cgroup", "node", "memory-node")


def test_memory_bound_to_the_other_node_fills_that_cell(guest):
    """BPF gets physical addresses on 6.12, and none on 6.1. data_src says local throughout."""
    guest.pmu("spr")
    guest.change(f"echo +cpuset >{CGROUPS}/cgroup.subtree_control; mkdir {CGROUPS}/far\n"
                 f"echo 0 >{CGROUPS}/far/cpuset.cpus",
                 f"echo -cpuset >{CGROUPS}/cgroup.subtree_control")
    report = played(guest, [
        cgroup("/near"), "cpu 1", "map 65536 1", loads(200, stride=256), cgroup("/far"), "cpu 0",
        loads(300, stride=64), "map 65536 0", loads(100, stride=64)], "numa")
    assert cells(report) == {("/near", 1, 1): 200, ("/far", 0, 1): 300, ("/far", 0, 0): 100}
    far = report["containers"][0]
    assert [far[key] for key in ("owner", "cpuset_cpus", "cpuset_mems", "remote_share")] == [
        "/far", "0", "0-1", 0.75]
    assert [(row["owner"], row["region"]) for row in report["mappings"]] == [("/far", "[anon]")]


@pytest.mark.on("intel", kernels=["6.12"])
def test_a_physical_address_outlives_its_process_and_finds_a_tier(guest):
    guest.pmu("spr")
    guest.cover("/sys/devices/system/node/node1/cpulist", "\n")
    report = guest.trace([cgroup("/a"), "cpu 0", "map 65536 1", loads(300, stride=64)], "numa")
    assert support.sums(report["rows"], "memory-node", "distance") == {(1, "tier"): 300}


@pytest.mark.on("intel", kernels=["6.1"])
def test_the_kernel_is_asked_about_faulted_pages(guest):
    guest.pmu("spr")
    report = played(guest, ["cpu 0", cgroup("/a"), f"map {400 * PAGE} 1"], "numa", "--source",
                    "faults")
    assert 400 <= cells(report)["/a", 0, 1] <= 420


@pytest.mark.on("intel", kernels=["6.1"])
def test_scripted_hitms_come_back_exactly(guest):
    guest.pmu("spr")
    report = guest.trace([
        "map 65536", "cpu 0", loads(120, data_src=HITM, addr="+64"),
        access(data_src=STORE, addr="+64", count=30), loads(7, data_src=HITM, addr="+256"),
        loads(500, stride=64), "thread", "cpu 1", loads(80, data_src=HITM, addr="+72"),
        access(data_src=STORE, addr="+256", count=5)], "lines")
    assert [(int(row["line"], 16) % PAGE, row["evidence"], row["hitm"], row["verdict"])
            for row in report["rows"]] == [
        (64, "hitm", 200, "false-sharing"), (256, "hitm", 7, "true-sharing")]


@pytest.mark.on("intel", kernels=["6.12"])
def test_a_scripted_hot_set_is_sized_within_a_factor_of_two(guest):
    guest.pmu("spr")
    hot, rest = 256 * PAGE, 2304 * PAGE
    report = played(guest, [f"map {hot + rest}", loads(2700, stride=37 * PAGE, span=hot),
                            loads(300, addr=f"+{hot}", stride=1001 * PAGE, span=rest)], "heat")
    row, = report["rows"]
    assert row["basis"] == "slow loads"
    assert hot / 2 <= row["hot_90_bytes"] <= 2 * hot
    assert row["resident_bytes"] >= hot + rest


@pytest.mark.on("arm", kernels=["6.12"])
def test_spe_gives_peer_snoops_and_nodes(guest):
    guest.pmu("spe")
    peer = dict(data_src=SPE_LOAD, spe_events=0x1e, spe_source=9, period=0)
    guest.trace(["cpu 0", "map 65536 1", loads(60, **peer), "thread", "cpu 1",
                 loads(40, **peer, addr="+8")], "--save", "/tmp/saved")
    row, = guest.report("lines", "-i", "/tmp/saved")["rows"]
    assert (row["evidence"], row["peer"], row["verdict"]) == ("peer", 100, "read-shared")
    assert support.sums(guest.report("numa", "-i", "/tmp/saved")["rows"], "node",
                        "memory-node") == {(0, 1): 60, (1, 1): 40}
