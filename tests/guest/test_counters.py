"""The counters source: level mixes worked out from the overflows of cache events."""
import pytest

import support
from guest.qemu import CGROUPS, MAX_RATE
from guest.script import access, cgroup

PERIOD = 1000
ICE_LAKE, SIERRA_FOREST = 106, 175
COUNTERS = ("--source", "counters")

# The events that a read counts in, by the level that serves it.
MONAKA = {
    "L1": [0x201],
    "L2": [0x201, 0x209],
    "L3": [0x201, 0x209, 0x309, 0x39e],
    "DRAM": [0x201, 0x209, 0x309, 0x398, 0x3a6],
    "remote-DRAM": [0x201, 0x209, 0x309, 0x398, 0x3a7],
}
# PERF_TYPE_HW_CACHE: reads of L1D and their misses, then raw events for the misses of L2 and L3.
GENERIC = {
    "L1": [0x0],
    "L2": [0x0, 0x10000],
    "L3": [0x0, 0x10000, 0x10d1],
    "L3-miss": [0x0, 0x10000, 0x10d1, 0x20d1],
}


def reads(events, mix, each=PERIOD):
    return [access(event=event, period=count * each)
            for level, count in mix.items() for event in events[level]]


def pose_as_intel_model(guest, model):
    """QEMU gives its Ice Lake the number of an Atom."""
    guest.cover("/proc/cpuinfo", f"vendor_id: GenuineIntel\ncpu family: 6\nmodel: {model}\n")


def check_exact(guest, events, mixes):
    report = guest.trace([line for path, mix in mixes.items()
                          for line in [cgroup(path), *reads(events, mix)]],
                         *COUNTERS, "-c", PERIOD)
    assert (report["source"], report["estimated"]) == ("counters", True)
    assert support.sums(report["rows"], "cgroup", "level", of="events") == {
        (path, level): count * PERIOD
        for path, mix in mixes.items() for level, count in mix.items()}
    assert {row["samples"] for row in report["rows"]} == {None}


@pytest.mark.on("monaka")
def test_monaka_down_to_local_and_remote_memory(guest):
    guest.pmu("monaka")
    check_exact(guest, MONAKA, {"/a": {"L1": 900, "L2": 60, "L3": 25, "DRAM": 15},
                                "/b": {"L1": 300, "L3": 100, "DRAM": 40, "remote-DRAM": 160}})


def test_an_x86_guest_needs_no_offcore_register(guest):
    guest.pmu("vpmu", hide_registers=True)
    pose_as_intel_model(guest, ICE_LAKE)
    check_exact(guest, GENERIC, {"/a": {"L1": 900, "L2": 60, "L3": 25, "L3-miss": 15},
                                 "/b": {"L1": 300, "L3-miss": 200}})


@pytest.mark.on("monaka")
def test_multiplexed_counters_are_scaled(guest):
    """The twelve events take turns on six counters, under a steady stream."""
    guest.pmu("monaka", counters=6)
    mix, rounds = {"L1": 6, "L2": 2, "DRAM": 2}, 1500
    report = guest.follow(["cpu 1", f"repeat {rounds}", *reads(MONAKA, mix), "sleep 1"],
                          *COUNTERS, "-c", PERIOD)
    assert all(0.2 < event["running_share"] < 0.8 for event in report["events"])
    events = support.sums(report["rows"], "level", of="events")
    assert events.total() == pytest.approx(10 * rounds * PERIOD, rel=0.25)
    for level, count in mix.items():
        assert events[level] / events.total() == pytest.approx(count / 10, abs=0.1)


@pytest.mark.on("monaka")
def test_the_mix_holds_while_the_kernel_adjusts_the_periods(guest):
    guest.pmu("monaka")
    mix = {"L1": 14, "L2": 4, "DRAM": 2}
    report = guest.trace(["cpu 1", "repeat 1500", *reads(MONAKA, mix, each=50), "sleep 1"],
                         *COUNTERS, "-F", 100)
    events = support.sums(report["rows"], "level", of="events")
    assert events.total() == pytest.approx(20 * 50 * 1500, rel=0.1)
    for level, count in mix.items():
        assert events[level] / events.total() == pytest.approx(count / 20, abs=0.05)


@pytest.mark.on("arm")
def test_counters_that_never_fire_are_not_a_result(guest):
    """QEMU's PMUv3 opens a Neoverse's cache events, and never counts them."""
    assert "never" in guest.memtrace("--source", "counters", "-d", 1, status=3).stderr
    report = guest.report("-d", 0.1)
    assert report["source"] == "timer"
    assert any("never" in note for note in report["notes"])


@pytest.mark.on("arm")
def test_real_overflow_interrupts_of_a_pmuv3(guest):
    """QEMU counts only cycles, one a nanosecond, so sysfs offers those as the L1 events."""
    guest.disguise_cores()
    guest.set(MAX_RATE, 100000)  # the kernel lowers it when interrupts are this slow
    events = "/sys/bus/event_source/devices/armv8*/events"
    guest.change(f"mount -t tmpfs none {events}; cd {events}; mkdir {CGROUPS}/busy\n"
                 "echo event=0x11 | tee l1d_cache l1d_cache_refill\n"
                 "echo event=0x17 >l2d_cache_refill", f"umount {events}")
    tracer = guest.tracer(*COUNTERS, "-c", 20_000_000)
    guest.run(f"echo 0 >{CGROUPS}/busy/cgroup.procs; straight 1")
    report = tracer.report()
    assert report["source"] == "counters"
    mix = support.sums([row for row in report["rows"] if row["cgroup"] == "/busy"], "level",
                       of="events")
    assert 0.2e9 < mix.total() < report["duration_s"] * 1e9
    assert mix["L1-miss"] > 0.7 * mix.total()
    assert any("l2d_cache_refill" in note and "never fired" in note for note in report["notes"])


@pytest.mark.on("intel", kernels=["6.12"])
def test_auto_takes_the_counters_only_where_they_tell_more_than_the_timer(guest):
    def choice(*args):
        report = guest.report("-d", 0.1, *args)
        return report["source"], " ".join(report["notes"])

    guest.pmu("vpmu", hide_registers=True)
    pose_as_intel_model(guest, ICE_LAKE)
    assert choice("--no-probes")[0] == "counters"
    source, why = choice("--dram-ns", 100)
    assert source == "timer" and "it measures waits" in why
    pose_as_intel_model(guest, SIERRA_FOREST)
    source, why = choice("--no-probes")
    assert source == "timer" and "only L1 hits" in why
