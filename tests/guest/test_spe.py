"""Arm SPE, from packets in the AUX buffer to the report."""
import json

import pytest

import support
from guest import oracle
from guest.script import access, cgroup
from guest.streams import SPE_LOAD, Stream, by_command, totals

pytestmark = pytest.mark.on("arm")

PERIOD = 4096


def loads(count, **settings):
    return access(**{"data_src": SPE_LOAD, "spe_events": 0x31e, "spe_source": 14, "weight": 300,
                     "addr": 0x1000, "count": count, **settings})


@pytest.mark.parametrize("context", [True, False], ids=["context-packets", "timestamps"])
def test_spe_gives_the_script_live_and_from_perf_data(guest, context, tmp_path):
    """SPE takes one reader at a time, so the stream is played twice."""
    guest.pmu("spe", context=context)
    stream = Stream("spe", PERIOD)
    command = stream.command(guest)
    tracer = guest.tracer("-c", PERIOD)
    guest.run(command)
    live = tracer.report()
    assert live["source"] == "spe"
    assert totals(live) == stream.totals()
    assert [live["samples"][key] for key in ("lost", "truncated", "collisions")] == [0, 0, 0]

    path = oracle.record(guest, command, tmp_path / "perf.data", "-c", PERIOD, "--ldlat", 1)
    replayed = support.report("-i", path, "--by", "comm,op,level")
    assert totals(replayed, ("comm", "op", "level")) == by_command(stream.totals())
    # perf gives every record a period of 1.
    assert {key: (samples, samples * PERIOD, latency) for key, (samples, _, latency)
            in oracle.totals(guest, path, "--itrace=M").items()} == by_command(stream.totals())


@pytest.mark.parametrize("context", [True, False], ids=["context-packets", "timestamps"])
def test_tasks_that_share_a_cpu_are_told_apart(guest, context):
    """Each sleeps before it moves. If it were switched out in the middle of a move, all of that
    time slice would go to its new cgroup."""
    guest.pmu("spe", context=context)
    tracer = guest.tracer("--by", "cgroup,comm,pid")
    feeders = {name: guest.start("exec feed", "\n".join(
        ["cpu 1", f"comm {name}", "repeat 50", cgroup(f"/{name}/a"), loads(3), "sleep 1",
         cgroup(f"/{name}/b"), loads(4), "sleep 1"])) for name in ("one", "two")}
    for feeder in feeders.values():
        feeder.wait()
    assert support.sums(tracer.report()["rows"], "cgroup", "comm", "pid") == {
        (f"/{name}/{leaf}", name, feeder.pid): count
        for name, feeder in feeders.items() for leaf, count in (("a", 150), ("b", 200))}


def test_targets_and_filters(guest):
    guest.pmu("spe")
    stream = Stream("spe", PERIOD)
    command = stream.command(guest)
    guest.feed(cgroup("/shop"))
    tracer = guest.tracer("-c", PERIOD, "-G", "/shop", "-t", "load", "--ldlat", 50)
    guest.run(command)
    report = tracer.report()
    assert totals(report) == stream.totals(
        lambda burst: burst.cgroup == "/shop/web" and burst.weight >= 50)
    assert report["samples"]["seen"] == guest.pmu_count("delivered")


def test_a_command_is_followed(guest):
    guest.pmu("spe")
    guest.start("exec feed", f"repeat 100000\n{loads(1)}\nsleep 20")
    report = guest.follow([loads(10), "sleep 200", "fork", "comm child", loads(20)], "--by", "comm")
    assert support.sums(report["rows"], "comm") == {"feed": 10, "child": 20}
    assert report["samples"]["filtered"] > 0


def test_the_buffer_wraps_and_intervals_add_up(guest):
    """These records are many times the size of the buffer. A busy host may leave it full."""
    guest.pmu("spe")
    guest.put("reports", "")
    tracer = guest.tracer("--interval", "200ms", "--by", "level", "-o", "reports")
    while guest.pmu_count("delivered") < 40000 or guest.get("reports").count(b'"DRAM"') < 3:
        guest.feed("repeat 20", loads(500), "sleep 20")
    tracer.stop()
    reports = [support.balanced(json.loads(line)) for line in guest.get("reports").splitlines()]
    rows = [row for report in reports for row in report["rows"]]
    assert len(rows) > 2
    assert support.sums(rows, "level") == {"DRAM": guest.pmu_count("delivered")}
    assert support.sums(rows, "level", of="latency_sum") == {
        "DRAM": 300 * guest.pmu_count("delivered")}


def test_a_full_buffer_is_reported_and_sampling_goes_on(guest):
    guest.pmu("spe")
    tracer = guest.tracer("--by", "comm")
    tracer.signal("STOP")
    guest.feed("comm flood", loads(50000))
    fitted = guest.pmu_count("delivered")
    assert 0 < fitted < 50000
    tracer.signal("CONT")
    guest.wait_until_sampled(loads(1))
    guest.feed("comm later", loads(100))
    report = tracer.report()
    counts = support.sums(report["rows"], "comm")
    assert (counts["flood"], counts["later"], report["samples"]["truncated"]) == (fitted, 100, 1)


def test_a_slow_cpu_is_sampled_across_flushes(guest):
    """Each flush comes after less than a period of ops."""
    guest.pmu("spe")
    report = guest.trace(["cpu 1", "repeat 10", loads(1, period=100_000), "sleep 270"],
                         "-c", 262144)
    assert report["samples"]["counted"] == 3


def test_collisions_are_counted(guest):
    guest.pmu("spe")
    counts = guest.trace([loads(10), access(spe_collision=1), loads(10)])["samples"]
    assert (counts["counted"], counts["collisions"]) == (20, 1)


def test_an_unknown_core_gets_levels_from_event_bits(guest):
    guest.pmu("spe")
    guest.disguise_cores()
    report = guest.trace([loads(1, spe_events=0x16), loads(2, spe_events=0x1e),
                          loads(3, spe_events=0x11e), loads(4, spe_events=0x31e)])
    assert support.sums(report["rows"], "level") == {"L1": 1, "L1-miss": 2, "L3": 3, "L3-miss": 4}


def test_records_name_their_code_and_data(guest):
    guest.pmu("spe")
    schedule = guest.run("grep ' T schedule$' /proc/kallsyms").stdout.split()[0]
    tracer = guest.tracer("--by", "sym,page")
    address = int(guest.feed("map 4096", loads(10, addr="+8"),
                             loads(20, addr="+8", ip=int(schedule, 16))).split()[1], 16)
    assert support.sums(tracer.report()["rows"], "sym", "page") == {
        ("send_burst", hex(address)): 10, ("schedule", hex(address)): 20}


def test_a_cpu_that_goes_keeps_its_records_and_is_sampled_when_back(guest):
    guest.pmu("spe")
    tracer = guest.tracer("--by", "comm")
    guest.feed("comm before", "cpu 1", loads(10))
    guest.set_online(1, False)
    guest.set_online(1, True)
    guest.wait_until_sampled("cpu 1", loads(1))
    guest.feed("comm after", "cpu 1", loads(20))
    counts = support.sums(tracer.report()["rows"], "comm")
    assert (counts["before"], counts["after"]) == (10, 20)
