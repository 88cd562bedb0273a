"""PEBS, IBS and POWER samples, from the kernel's overflow handler to the report."""
import pytest

import support
from guest import oracle
from guest.script import access, cgroup
from guest.streams import Stream, by_command, dram_loads, totals

NOTHING_MISSED = {"filtered": 0, "lost": 0, "folded": 0, "throttled": 0}


def play(guest, stream, *args):
    command = stream.command(guest)
    tracer = guest.tracer(*args)
    guest.run(command)
    return tracer.report()


def check_exact(report, stream, source):
    assert report["source"] == source
    assert totals(report) == stream.totals()
    assert {key: report["samples"][key] for key in NOTHING_MISSED} == NOTHING_MISSED
    # POWER's counters also run for samples that its driver drops, so they cannot tell.
    assert report["samples"]["skipped"] == (None if source == "power" else 0)
    assert report["cpus_covered"] == 2


def check_against_perf(guest, model, source, path):
    """BPF and perf mem watch one stream, and memtrace then reads perf's file."""
    guest.pmu(model)
    stream = Stream(model)
    command = stream.command(guest)
    tracer = guest.tracer("-d", "5m")
    oracle.record(guest, command, path)
    live = tracer.report()
    check_exact(live, stream, source)
    assert oracle.totals(guest, path) == by_command(totals(live))
    replayed = support.report("-i", path)
    assert replayed["source"] == source
    assert replayed["rows"] == live["rows"]


@pytest.mark.on("intel", also=["7.3"])
@pytest.mark.parametrize("model", ["skx", "spr", "hybrid"])
def test_pebs_gives_the_script_and_agrees_with_perf(guest, model, tmp_path):
    check_against_perf(guest, model, "pebs", tmp_path / "perf.data")


@pytest.mark.on("amd")
def test_ibs_gives_the_script_and_agrees_with_perf(guest, tmp_path):
    check_against_perf(guest, "ibs", "ibs", tmp_path / "perf.data")


@pytest.mark.on("intel", "arm")
def test_power_gives_the_script(guest):
    """On arm64 this is also the proof of the BPF object's way to the sample."""
    guest.pmu("power10")
    stream = Stream("power10")
    check_exact(play(guest, stream), stream, "power")


def test_power_samples_without_an_address_have_none(guest):
    guest.pmu("power10")
    report = guest.trace([access(data_src=0x200200142, weight=4, addr=addr, count=count)
                          for addr, count in ((2**64 - 1, 3), (0, 4), (0x7000, 5))], "--by", "page")
    assert support.sums(report["rows"], "page") == {None: 7, "0x7000": 5}


@pytest.mark.parametrize("model", ["skx", "spr", "hybrid"])
def test_a_fixed_period_does_not_turn_on_large_pebs(guest, model):
    guest.pmu(model)
    stream = Stream(model, period=5000)
    check_exact(play(guest, stream, "-c", 5000), stream, "pebs")
    assert guest.pmu_count("batched") == 0


@pytest.mark.on("intel", kernels=["6.12"])
def test_a_kernel_that_has_the_cast_but_cannot_call_it_reads_by_probes(guest):
    guest.set("/proc/sys/net/core/bpf_jit_enable", 0)
    guest.pmu("skx")
    assert support.sums(guest.trace([dram_loads(30)])["rows"], "level") == {"DRAM": 30}


def test_records_that_bypass_bpf_are_reported_as_skipped(guest):
    """The PMU batches whatever the attr says, which is what a wrong attr would bring."""
    guest.pmu("skx", always_batch=True)
    counts = guest.trace([dram_loads(3000, period=5000)], "-c", 5000)["samples"]
    assert (counts["seen"], counts["skipped"]) == (3, 2997)


def test_latencies_weigh_by_period_and_flags_are_counted(guest):
    guest.pmu("spr")
    row, = guest.trace([dram_loads(900, weight=100, period=10),
                        dram_loads(90, weight=400, period=1000, data_src=0x11a50201042),
                        dram_loads(2, weight=3000, period=1000, data_src=0x11a68801042)])["rows"]
    assert (row["samples"], row["events"], row["latency_sum"]) == (992, 101000, 132000)
    assert row["latency_mean"] == pytest.approx((9000 * 100 + 90000 * 400 + 2000 * 3000) / 101000)
    assert (row["latency_p50"], row["latency_p99"]) == (400, 3000)
    assert (row["tlb_misses"], row["hitm"]) == (90, 2)


def test_ldlat_and_type_reach_the_hardware(guest):
    guest.pmu("spr")
    stream = Stream("spr")
    report = play(guest, stream, "--ldlat", 96, "-t", "load")
    assert totals(report) == stream.totals(lambda burst: burst.weight > 96)
    assert report["samples"]["filtered"] == 0


def test_core_types_are_told_apart(guest):
    guest.pmu("hybrid")
    report = guest.trace(["cpu 0", dram_loads(11), "cpu 1", dram_loads(22)],
                         "--by", "core-type,cpu")
    assert support.sums(report["rows"], "core-type", "cpu") == {("cpu_core", 0): 11,
                                                                ("cpu_atom", 1): 22}


def test_a_core_type_without_the_events_is_left_out_and_named(guest):
    guest.pmu("lopsided")
    stream = Stream("hybrid")
    report = play(guest, stream)
    assert totals(report) == stream.totals(lambda burst: burst.cgroup == "/shop/web")
    assert (report["source"], report["cpus_covered"], report["cpus_online"]) == ("pebs", 1, 2)
    assert any("cpu_atom" in note for note in report["notes"])


def test_a_datala_event_gives_addresses_and_no_level(guest):
    guest.pmu("skx")
    report = guest.trace([access(event=0x81d0, data_src=0x5080022, addr=0x5040, count=7),
                          access(event=0x81d0, data_src=0x5080021, addr=0x6000, count=5),
                          dram_loads(100)],
                         "-e", "cpu/event=0xd0,umask=0x81/", "--by", "op,level,page")
    assert support.sums(report["rows"], "op", "level", "page") == {
        ("load", "unknown", "0x5000"): 7, ("unknown", "unknown", "0x6000"): 5}


@pytest.mark.on("amd")
def test_fields_that_the_driver_did_not_set_are_not_trusted(guest):
    """The test PMU leaves 0xa5 bytes in them, and 6.1 hands those to BPF."""
    guest.pmu("ibs")
    report = guest.trace([access(data_src=0x1e05080021, count=30),
                          access(data_src=0x229080142, count=20),
                          access(data_src=0x229080144, addr=0x9000, count=10)],
                         "--by", "op,level,page")
    assert {(row["op"], row["level"], row["page"], row["samples"], row["latency_sum"])
            for row in report["rows"]} == {("none", "none", None, 30, None),
                                           ("load", "L1", None, 20, None),
                                           ("store", "L1", "0x9000", 10, None)}


@pytest.mark.on("amd")
def test_ibs_takes_a_period_that_is_no_multiple_of_16(guest):
    guest.pmu("ibs")
    row, = guest.trace([dram_loads(10, period=0)], "-c", 1001)["rows"]
    assert row["events"] == 10 * 992


@pytest.mark.on("amd")
def test_ibs_follows_a_pid_and_its_later_threads(guest):
    """6.1 has no IBS events for a task."""
    guest.pmu("ibs")
    target = guest.start("exec feed", "\n".join(["pause", dram_loads(10), "thread", "cpu 1",
                                                 dram_loads(20)])).wait_for("paused")
    tracer = guest.tracer("-p", target.pid, "--by", "pid")
    guest.feed(dram_loads(500))
    target.signal("USR1")
    target.wait()
    report = tracer.report()
    assert support.sums(report["rows"], "pid") == {target.pid: 30}
    assert report["samples"]["filtered"] == 500


@pytest.mark.on("amd")
def test_ibs_follows_a_command_and_its_children(guest):
    guest.pmu("ibs")
    guest.start("exec feed", f"repeat 100000\n{dram_loads(1)}\nsleep 20")
    report = guest.follow([dram_loads(10), "sleep 200", "fork", cgroup("/moved"), "cpu 1",
                           dram_loads(20)])
    assert support.sums(report["rows"], "cgroup") == {"/": 10, "/moved": 20}
    assert report["samples"]["filtered"] > 0


@pytest.mark.on("intel", kernels=["6.12"])
@pytest.mark.parametrize("model", ["spr", "ibs"])
@pytest.mark.parametrize("option, counted", [("-U", 10), ("-K", 20)])
def test_one_mode_can_be_chosen(guest, model, option, counted):
    """PEBS leaves the other out itself. IBS cannot."""
    guest.pmu(model)
    counts = guest.trace([dram_loads(10), dram_loads(20, ip=2**64 - 2**31)], option)["samples"]
    assert (counts["counted"], counts["filtered"]) == (counted, (30 - counted) * (model == "ibs"))


def test_pebs_without_memory_data_is_named_and_passed_over(guest):
    guest.pmu("spr", basic_pebs=True)
    report = guest.trace([access(data_src=0x10268100144, count=200)], "--source", "precise")
    assert any("hypervisor" in note and "--source timer" in note for note in report["notes"])
    report = guest.report("-d", 0.1)
    assert report["source"] == "timer" and "no memory data" in " ".join(report["notes"])


def test_a_hidden_threshold_register_is_named(guest):
    guest.pmu("spr", hide_registers=True)
    assert "hypervisor hides" in guest.memtrace("--source", "precise", "-d", 1, status=3).stderr
