"""What only a kernel of our own allows: throttling, multiplexing, and CPUs that come and go."""
import json

import pytest

import support
from guest.qemu import MAX_RATE
from guest.script import access
from guest.streams import dram_loads


@pytest.mark.on("intel", also=["7.3"])
def test_throttling_is_reported(guest):
    guest.pmu("spr")
    guest.set(MAX_RATE, 1000)
    # These loads do not lead their group, so on Linux 6.12 only a drain ends their throttling.
    report = guest.trace(["repeat 12", dram_loads(2000), "sleep 250"], "-c", 1024)
    assert 0 < report["samples"]["seen"] == guest.pmu_count("delivered") < 24000
    assert report["samples"]["throttled"] == guest.pmu_count("throttled") >= 5
    table = guest.memtrace("-c", 1024, "--", "feed", stdin=dram_loads(200)).stdout
    assert "throttled" in table.split("Source pebs")[1]


def test_multiplexing_is_reported(guest):
    guest.pmu("skx", counters=1)
    script = ["repeat 100", dram_loads(1), access(data_src=0x5080144, period=1024), "sleep 7"]
    report = guest.trace(script)
    loads, stores = (event["running_share"] for event in report["events"])
    assert loads + stores == pytest.approx(1, abs=0.1) and min(loads, stores) > 0.02
    assert 0 < report["samples"]["seen"] == guest.pmu_count("delivered") < 200
    table = guest.memtrace("--", "feed", stdin="\n".join(script)).stdout
    assert "multiplexed" in table


def test_the_default_rate_respects_a_low_maximum(guest):
    guest.pmu("spr")
    guest.set(MAX_RATE, 250)
    report = guest.trace([dram_loads(1)])
    assert (report["source"], report["samples"]["counted"]) == ("pebs", 1)


def test_the_rate_follows_a_maximum_that_drops(guest):
    guest.set(MAX_RATE, 1000)
    tracer = guest.tracer("--source", "timer", "-F", 200, "--by", "comm")
    guest.set(MAX_RATE, 80)
    tracer.wait_for("rate: 60 Hz")
    guest.run("straight 0.5")
    report = tracer.report()
    row, = (row for row in report["rows"] if row["comm"] == "straight")
    assert row["events"] / row["samples"] == pytest.approx(1e9 / 60)
    assert any("perf_event_max_sample_rate" in note for note in report["notes"])


def test_an_offline_cpu_is_left_out(guest):
    guest.pmu("spr")
    guest.set_online(1, False)
    report = guest.trace([dram_loads(10)])
    assert report["samples"]["counted"] == 10
    assert (report["cpus_covered"], report["cpus_online"]) == (1, 1)
    assert "offline" in guest.memtrace("-C", 1, "-d", 1, status=3).stderr


@pytest.mark.on("intel", "arm")
def test_cpus_may_go_and_come_while_sampling(guest):
    guest.pmu("spr")
    tracer = guest.tracer("--by", "cpu,comm")
    guest.feed("comm before", "cpu 1", dram_loads(10))
    guest.set_online(1, False)
    guest.feed("comm meanwhile", dram_loads(20))
    guest.set_online(1, True)
    guest.wait_until_sampled("cpu 1", dram_loads(1))
    guest.feed("comm after", "cpu 1", dram_loads(30))
    report = tracer.report()
    counts = support.sums(report["rows"], "cpu", "comm")
    del counts[1, "probe"]
    assert counts == {(1, "before"): 10, (0, "meanwhile"): 20, (1, "after"): 30}
    assert report["samples"]["seen"] == guest.pmu_count("delivered")
    assert any("came online" in note for note in report["notes"])


def test_a_cpu_that_was_offline_at_the_start_is_picked_up(guest):
    guest.pmu("spr")
    guest.set_online(1, False)
    tracer = guest.tracer("--by", "comm")
    guest.set_online(1, True)
    guest.wait_until_sampled("cpu 1", dram_loads(1))
    guest.feed("cpu 1", dram_loads(30))
    report = tracer.report()
    assert (support.sums(report["rows"], "comm")["feed"], report["cpus_covered"]) == (30, 2)


def test_intervals_add_up_while_both_cpus_sample(guest):
    guest.pmu("spr")
    tracer = guest.tracer("--interval", "100ms")
    feeders = [guest.start("exec feed", f"cpu {cpu}\nrepeat 50\n{dram_loads(500)}\nsleep 150")
               for cpu in (0, 1)]
    for feeder in feeders:
        feeder.wait()
    reports = [support.balanced(json.loads(line)) for line in tracer.stop().stdout.splitlines()]
    busy = [report["rows"][0] for report in reports if report["rows"]]
    assert len(busy) > 2
    assert sum(row["samples"] for row in busy) == 50000
    assert sum(row["latency_sum"] for row in busy) == 50000 * 200
