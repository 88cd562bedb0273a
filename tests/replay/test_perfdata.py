"""perf.data: generated recordings against what went into them, and against the installed perf."""
import collections
import json
import os
import pty
import re
import signal
import struct
import subprocess

import pytest
import zstandard

import recording as rec
from recording import Event, Recording, seeded
from support import MEMTRACE, balanced, perf, report, run, run_in_a_gibibyte, sums, wait_until

ALL_WORDS = {**rec.LOADS, **rec.STORES}


@pytest.fixture
def file(tmp_path):
    return tmp_path / "perf.data"


def totals(rows, *keys):
    fields = [sums(rows, *keys, of=field) for field in ("samples", "events", "latency_sum")]
    return {key: tuple(field[key] for field in fields) for key in fields[0]}


def expected(samples, *keys):
    return totals([dict(cgroup=rec.CGROUPS[one["cgroup"]], comm=rec.COMMANDS[one["pid"]],
                        level=ALL_WORDS[one["data_src"]][0], op=("load", "store")[one["event"]],
                        cpu=one["cpu"], node=one["cpu"] // 2, tid=one["pid"],
                        line=hex(one["addr"] & ~63), samples=1, events=one["period"],
                        latency_sum=one["weight"]) for one in samples], *keys)


def assert_replays(file, samples, *args):
    keys = ("cgroup", "comm", "tid", "cpu", "node", "op", "level")
    replayed = report("-i", file, "--by", ",".join(keys), *args)
    assert totals(replayed["rows"], *keys) == expected(samples, *keys)
    assert (replayed["source"], replayed["partial"]) == ("pebs", False)


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("pipe", [False, True])
@pytest.mark.parametrize("compress", [None, 81, 83])
def test_every_form_of_file(file, order, pipe, compress):
    made, samples = seeded(1, order=order)
    assert_replays(made.write(file, pipe=pipe, compress=compress), samples)


@pytest.mark.parametrize("pipe", [False, True])
@pytest.mark.parametrize("size", [64, 72, 96, 136, 400])
def test_any_size_of_attr(file, size, pipe):
    made, samples = seeded(2, 200, attr_size=size)
    assert_replays(made.write(file, pipe=pipe), samples)


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("event", [
    {}, dict(read_format=31), dict(read_format=23, branch_type=rec.BRANCH_HW_INDEX),
    dict(read_format=rec.FORMAT_GROUP, branch_type=rec.BRANCH_COUNTERS)])
def test_every_field_before_ours(file, event, order):
    made, samples = seeded(3, 300, rec.EVERYTHING, event, order=order)
    assert_replays(made.write(file), samples)


@pytest.mark.parametrize("pipe", [False, True])
def test_standard_input(file, pipe):
    made, samples = seeded(4)
    with subprocess.Popen(["cat", made.write(file, pipe=pipe)], stdout=subprocess.PIPE) as cat:
        assert totals(report("-i", "-", stdin=cat.stdout)["rows"], "level") == \
            expected(samples, "level")


def perf_level(text):
    if "miss" in text:
        return "L1-miss"
    return next(ours for ours, theirs in rec.LOADS.values() if text.startswith(theirs))


@pytest.mark.parametrize("seed, fields, options", [
    (1, rec.MEMORY, {}), (2, rec.MEMORY ^ rec.WEIGHT_STRUCT | rec.WEIGHT, {}),
    (3, rec.MEMORY | rec.IDENTIFIER | rec.STREAM_ID | rec.RAW | rec.REGS_USER | rec.STACK_USER |
     rec.TRANSACTION | rec.REGS_INTR | rec.PHYS_ADDR | rec.DATA_PAGE_SIZE, {}),
    (4, rec.MEMORY ^ rec.WEIGHT_STRUCT | rec.WEIGHT, dict(order=">"))])
def test_agrees_with_perf_by_cgroup_level_and_weight(file, seed, fields, options):
    seeded(seed, 2000, fields | rec.CGROUP, **options)[0].write(file)
    theirs = []
    for line in perf("report", "-i", file, "--mem-mode", "--stdio", "-n", "-t", "|", "-w",
                     "9,9,30,60,9", "--sort=cgroup,mem,local_weight").splitlines():
        if line.strip() and not line.startswith("#"):
            _, count, cgroup, level, weight = map(str.strip, line.split("|"))
            theirs.append(dict(cgroup=cgroup, level=perf_level(level), samples=int(count),
                               latency_sum=int(count) * int(weight)))
    ours = report("-i", file)["rows"]
    assert sums(ours, "cgroup", "level").total() == 2000
    for field in ("samples", "latency_sum"):
        assert sums(ours, "cgroup", "level", of=field) == sums(theirs, "cgroup", "level", of=field)


def comms(file):
    return sums(report("-i", file, "--by", "comm")["rows"], "comm")


@pytest.mark.parametrize("compress", [None, 81])
def test_records_count_by_their_time_and_not_their_place(file, compress):
    made = Recording()
    made.comm(100, "shell")
    # One CPU's buffer comes first, and the other's only in the next round.
    for time, count in ((15, 1), (25, 2), (45, 4), (65, 8)):
        for _ in range(count):
            made.sample(pid=101, time=time)
    made.round()
    made.comm(101, "renamed", 40)
    made.fork(101, 100, 60)
    made.comm(100, "parent", 55)
    made.exit(101, 50)
    made.comm(101, "program", 20, exec=True)
    made.fork(101, 100, 10)
    made.round()
    made.sample(pid=999, time=70)
    made.write(file, compress=compress)
    assert comms(file) == {"shell": 1, "program": 2, "renamed": 4, "parent": 8, None: 1}


def test_without_times_the_order_of_the_file_counts(file):
    made = Recording(Event(sample_type=rec.MEMORY ^ rec.TIME, sample_id_all=False))
    for name, count in (("first", 1), ("second", 2)):
        made.comm(100, name)
        for _ in range(count):
            made.sample()
    assert comms(made.write(file)) == {"first": 1, "second": 2}
    assert report("-i", file)["duration_s"] is None


def test_mappings_are_followed_over_time(file):
    made = Recording()
    made.comm(100, "host")
    for time in (15, 25, 26):
        made.sample(time=time)
    made.sample(time=35, pid=101)
    made.sample(time=45, pid=101)
    made.mmap(100, 0x400000, 0x2000, "/made/up/second.so", 20)
    made.mmap(100, 0x400000, 0x2000, "/made/up/first.so", 10, old=True)
    made.fork(101, 100, 30)
    made.comm(101, "other", 40, exec=True)
    rows = report("-i", made.write(file), "--by", "dso")["rows"]
    assert {key and os.path.basename(key): count for key, count in sums(rows, "dso").items()} == {
        "first.so": 1, "second.so": 3, None: 1}


def test_tasks_that_ended_are_forgotten_but_not_too_soon(file):
    made = Recording()
    made.comm(1, "init")
    for i in range(30000):
        pid, time = 2 + i % 20000, 1000000 * (i + 1)
        made.fork(pid, 1, time)
        made.comm(pid, f"job{i % 7}", time + 1, exec=True)
        made.sample(pid=pid, time=time + 2)
        made.sample(pid=1, time=time + 2)
        made.exit(pid, time + 3)
        if i % 100 == 0:
            made.round()
    assert comms(made.write(file)) == {
        "init": 30000, **collections.Counter(f"job{i % 7}" for i in range(30000))}


def test_a_file_without_cgroups_is_summarised_by_command(file):
    made, samples = seeded(5, sample_type=rec.MEMORY)
    rows = report("-i", made.write(file))["rows"]
    assert totals(rows, "owner") == expected(samples, "comm")
    assert {row["cgroup"] for row in rows} == {None}
    assert "Commands by" in run("-i", file).stdout


@pytest.mark.parametrize("event, options, source, word, meaning", [
    (Event("ibs_op//", 11, 0, 0), dict(pmus={11: "ibs_op"}), "ibs", rec.NA, ("none", "none")),
    (Event("cycles:p", 0, 0, 0), dict(cpuid="AuthenticAMD,25"), "ibs", rec.NA, ("none", "none")),
    (Event("r81d0", 4, 0x81d0, 0), {}, "pebs", 0x5080022, ("load", "unknown")),
    (Event("r42d0", 4, 0x42d0, 0), {}, "pebs", 0x5080184, ("store", "L1-miss")),
    (Event("r01c2", 4, 0x01c2, 0), {}, "pebs", 0x5080021, ("unknown", "unknown")),
    (Event("stores", 4, 0x2cd, 0), {}, "pebs", rec.L1, ("store", "L1")),
    (Event("mem-stores", 4, 0x343c0401e0, 0, precise=0), dict(arch="ppc64le", cpuid="78,4609"),
     "power", 0x200200144, ("store", "L1")),
    (Event("cycles", 0, 0, 0), {}, "unknown", rec.NA, ("unknown", "unknown"))])
def test_the_events_tell_the_source(file, event, options, source, word, meaning):
    made = Recording(event, **options)
    made.sample(word)
    replayed = report("-i", made.write(file))
    assert (replayed["source"], sums(replayed["rows"], "op", "level")) == (source, {meaning: 1})


def test_other_events_stay_out_of_the_shares(file):
    made = Recording(Event("cycles", 0, 0, 0), Event("mem-loads-aux", 4, 0x8203, 0), Event())
    for event in (0, 0, 1, 2):
        made.sample(event=event)
    replayed = report("-i", made.write(file))
    assert (replayed["samples"]["counted"], replayed["samples"]["filtered"]) == (1, 3)
    assert "such as cycles" in " ".join(replayed["notes"])


@pytest.mark.parametrize("event, events", [(dict(period=5000), 10000), (dict(freq=True), 2)])
def test_samples_without_a_period(file, event, events):
    made = Recording(Event(sample_type=rec.MEMORY ^ rec.PERIOD, **event))
    made.sample()
    made.sample()
    assert sums(report("-i", made.write(file))["rows"], "op", of="events") == {"load": events}


def test_the_machine_is_the_recorded_one(file):
    made = Recording(nodes=("1,3", "0,2", "4-700"))
    made.features.update(made.topology())
    for cpu in (0, 1, 3, 700):
        made.sample(cpu=cpu)
    rows = report("-i", made.write(file), "--by", "node,core-type")["rows"]
    assert sums(rows, "node", "core-type") == {(1, "cpu_core"): 1, (0, "cpu_atom"): 2, (2, None): 1}


@pytest.mark.parametrize("read_format, lost", [(rec.FORMAT_ID, 19), (rec.FORMAT_LOST, 12)])
def test_losses_count_once(file, read_format, lost):
    made = Recording(Event(read_format=read_format))
    made.sample()
    made.sideband(2, made.pack("QQ", 1, 7), time=5)
    made.sideband(13, made.pack("Q", 5), time=6)
    # Where the kernel can tell, perf repeats the losses of the rings at the end, without a time.
    made.sideband(13, made.pack("Q", 7))
    made.sideband(13, made.pack("Q", 1000), misc=1 << 15)
    for type in (5, 6, 5, 6):
        made.sideband(type, made.pack("QQQ", 7, 1, 1), time=7)
    counts = report("-i", made.write(file))["samples"]
    assert (counts["lost_by_perf"], counts["throttled"], counts["seen"]) == (lost, 2, 1)


@pytest.mark.parametrize("pipe", [False, True])
def test_unknown_records_and_foreign_payloads_are_skipped(file, pipe):
    made = Recording()
    made.sample()
    decoy = made.records[0]
    made.add(55, decoy)
    made.add(1234, decoy)
    made.add(70, made.pack("IIQ", 1, 0, 9))
    made.aux(decoy * 5000)
    made.records.append(made.record(66, made.pack("II", len(decoy), 0)) + decoy)
    made.sample()
    assert report("-i", made.write(file, pipe=pipe))["samples"]["seen"] == 2


@pytest.mark.parametrize("context", [True, False])
def test_arm_spe(file, context):
    made, loads = rec.with_spe(context, 500)
    for flags in (1, 8, 9, 8):
        made.sideband(11, made.pack("QQQ", 0, 0, flags), time=1 << 40)
    replayed = report("-i", made.write(file))
    assert replayed["source"] == "spe"
    assert (replayed["samples"]["truncated"], replayed["samples"]["collisions"]) == (2, 3)
    assert totals(replayed["rows"], "owner", "level") == totals(
        [dict(comm=comm, level=level, samples=1, events=4096, latency_sum=latency)
         for comm, level, latency in loads], "comm", "level")
    lines = perf("script", "-i", file, "--itrace=M", "-F", "comm,weight").splitlines()
    theirs = sums([dict(comm=comm, weight=int(weight)) for comm, weight in map(str.split, lines)],
                  "comm", of="weight")
    ours = sums(replayed["rows"], "owner", of="latency_sum")
    # Going by switches, perf itself gives the odd record to the task before.
    assert ours == theirs if context else ours.total() == theirs.total()


TEN_SPE_LOADS = [rec.spe_load(0xe, 300, 1000 + i, 100) for i in range(10)]


@pytest.mark.parametrize("release, events", [("6.12.122", 10240), ("6.9.1", 10240),
                                             ("7.3.8+deb13-arm64", 2560)])
def test_a_short_period_of_spe_is_that_of_the_recorded_driver(file, release, events):
    made = rec.of_spe_records(TEN_SPE_LOADS, release=release, period=256)
    assert sums(report("-i", made.write(file))["rows"], "level", of="events") == {"DRAM": events}


@pytest.mark.parametrize("settings", [{}, {"config1": 8}, {"config3": 8}, {"config4": 1},
                                      {"config": 1 | 1 << 39}])
def test_the_filters_of_spe_are_mentioned(file, settings):
    notes = report("-i", rec.of_spe_records(TEN_SPE_LOADS, **settings).write(file))["notes"]
    assert any("of the filtered ops" in note for note in notes) == bool(settings)


def test_the_events_of_power_are_not_called_accesses(file):
    made = Recording(Event("cpu/mem-loads/", config=0x35340401e0, config1=0), cpuid="128,512")
    made.sample(0x200200142)
    assert "not a count of accesses" in " ".join(report("-i", made.write(file))["notes"])


@pytest.mark.parametrize("order", "<>")
def test_deferred_frames_join_their_samples_from_anywhere_in_the_file(file, order):
    made = Recording(Event(sample_type=rec.MEMORY | rec.CALLCHAIN), order=order)
    for pid, name in rec.COMMANDS.items():
        made.comm(pid, name)
        made.mmap(pid, 0x400000, 0x10000, f"/made/up/{name}")
    made.deferred(7, [0x401000, 0x402000], time=9, pid=200)
    for pid in (100, 100, 200, 300):
        made.sample(pid=pid, chain=[2**64 - 640, 7])
    for _ in range(5):
        made.round()
    made.deferred(7, [0x401000, 0x402000, 0x403000], time=9, pid=100)
    rows = report("-i", made.write(file), "--by", "comm,stack")["rows"]
    assert {row["comm"]: (row["samples"], row["stack"].count(";") + 1) for row in rows} == {
        "web": (2, 3), "db": (1, 2), "batch": (1, 1)}


@pytest.mark.parametrize("compress", [None, 83])
def test_a_directory_of_perf_record_threads(tmp_path, compress):
    """The records that name the tasks and cgroups are in the last file."""
    made, samples = seeded(7, 900)
    names, rest = made.records[:12], made.records[12:]
    for number, made.records in enumerate([rest[::2], [], rest[1::2] + names]):
        (tmp_path / f"data.{number}").write_bytes(made.data(compress))
    made.records, made.features[24] = [made.record(82)], made.pack("Q", 1)
    made.write(tmp_path / "data")
    assert_replays(tmp_path, samples)
    assert_replays(tmp_path / "data", samples)
    os.truncate(tmp_path / "data.0", 1001)
    assert report("-i", tmp_path)["partial"]
    (tmp_path / "data.1").unlink()
    assert "data.1" in run("-i", tmp_path, status=1).stderr
    (tmp_path / "data").rename(tmp_path / "alone")
    assert "whole directory" in run("-i", tmp_path / "alone", status=1).stderr


def test_hitms_are_unknown_where_spe_cannot_tell_them(file):
    def hitm(*loads, **options):
        records = [rec.spe_load(9, 50, 1000, 100, events) for events in loads]
        made = rec.of_spe_records(records, **options)
        return report("-i", made.write(file))["rows"][0]["hitm"]
    assert hitm(0x11e) is None and "HITM" not in run("-i", file).stdout
    assert hitm(0x11e, events=1 << 23) == 0
    assert hitm(0x11e, 0xa0011e) == 1


def test_blocked_loads_and_memory_regions_are_keys(file):
    made = Recording()
    for word in (rec.L1, 0x20268100142, 0x40268100142, 0x2011a68101042, 0x2411a68101042):
        made.sample(word)
    rows = report("-i", made.write(file), "--by", "level,blocked,memory-region")["rows"]
    assert set(sums(rows, "level", "blocked", "memory-region")) == {
        ("L1", "unknown", None), ("L1", "data", None), ("L1", "address", None),
        ("DRAM", "unknown", 0), ("DRAM", "unknown", 1)}


def test_one_mode_can_be_chosen(file, tmp_path):
    made = Recording()
    for mode in (rec.USER, rec.USER, rec.KERNEL) * 100:
        made.sample(mode=mode)
    for option, counted in (("-U", 200), ("-K", 100)):
        replayed = report("-i", made.write(file), option, "--save", tmp_path / option[1])
        counts = replayed["samples"]
        assert (counts["counted"], counts["filtered"]) == (counted, 300 - counted)
        assert any(option in note for note in replayed["notes"])
    assert "-U, -K" in run("diff", tmp_path / "U", tmp_path / "K", status=5).stderr
    assert "exclude each other" in run("-i", file, "-U", "-K", status=2).stderr


@pytest.mark.parametrize("event, args, reason", [
    (1, [], "all 2 were of other events"), (0, ["-t", "store"], "all 2 were not of the kind"),
    (0, ["-p", 7], "all 2 were outside the target")])
def test_a_report_without_samples_names_the_true_reason(file, event, args, reason):
    made = Recording(Event(), Event("cycles", type=0, config=0, precise=0))
    made.sample(event=event)
    made.sample(event=event)
    finding, = report("-i", made.write(file), *args)["findings"]
    assert reason in finding


@pytest.mark.parametrize("args, keep", [
    (["-G", "/shop"], lambda one: one["cgroup"] != 13),
    (["-G", "shop/web/", "-C", "0,3"], lambda one: one["cgroup"] == 11 and one["cpu"] in (0, 3)),
    (["-p", "200"], lambda one: one["pid"] == 200), (["-t", "store"], lambda one: one["event"]),
    (["-t", "Both"], lambda one: True)])
def test_targets_filter_a_recording(file, args, keep):
    made, samples = seeded(6, 500)
    assert_replays(made.write(file), list(filter(keep, samples)), *args)


def test_options_that_do_not_apply_are_refused_by_name(file):
    seeded(7, 10)[0].write(file)
    before = file.read_bytes()
    assert "no cgroup /sho;" in run("-i", file, "-G", "/sho", status=1).stderr
    assert "--duration" in run("-i", file, "-d", "1", status=2).stderr
    assert "overwrite" in run("-i", file, "-o", file, status=2).stderr
    assert "other than a profile" in run("-i", file, "--save", file, status=1).stderr
    assert file.read_bytes() == before


def test_a_slow_input_shows_progress_and_outlives_the_first_interrupt():
    made = Recording()
    made.sample()
    ours, theirs = pty.openpty()
    os.set_blocking(ours, False)
    with subprocess.Popen([MEMTRACE, "-i", "-", "-f", "json"], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE, stderr=theirs) as process:
        process.stdin.write(made.bytes(pipe=True))
        written = [1]

        def feed_until_it_shows():
            process.stdin.write(made.records[0] * 2000)
            written[0] += 2000
            shown = open(ours, "rb", 0, closefd=False).read()
            return re.search(rb"reading: [\d.]+ .iB", shown or b"")

        wait_until(feed_until_it_shows, "progress")
        process.send_signal(signal.SIGINT)
        assert json.loads(process.communicate()[0])["samples"]["counted"] == written[0]
    os.close(ours)
    os.close(theirs)


def refusal(file, contents):
    file.write_bytes(contents)
    said = run_in_a_gibibyte("-i", file, status=1, timeout=30).stderr
    assert str(file) in said and said.count("\n") == 1
    return said


def partial(file, contents):
    file.write_bytes(contents)
    done = run_in_a_gibibyte("-i", file, "-f", "json")
    replayed = balanced(json.loads(done.stdout))
    assert replayed["partial"] and "partial" in " ".join(replayed["notes"])
    assert f"{file} is partial" in done.stderr
    return replayed["samples"]["counted"]


def test_files_that_are_no_recording(file):
    assert "is empty" in refusal(file, b"")
    assert "not a perf.data" in refusal(file, b"\x7fELF" + bytes(200))
    assert "zcat" in refusal(file, b"\x1f\x8b\x08")
    assert "is a directory" in run("-i", file.parent, status=1).stderr
    assert "No such file" in run("-i", file.parent / "absent", status=1).stderr
    assert "not a perf.data" in run("-i", "/dev/zero", status=1).stderr


@pytest.mark.parametrize("pipe", [False, True])
def test_a_cut_anywhere_gives_the_samples_before_it(file, pipe):
    made = Recording()
    for _ in range(3):
        made.sample()
    whole, size = made.bytes(pipe=pipe), len(made.records[0])
    start = whole.index(made.records[0])
    for end in (9, 20, 110):
        assert "cut off" in refusal(file, whole[:end])
    for end in range(start + 1, len(whole), 53):
        if not pipe or (end - start) % size:
            assert partial(file, whole[:end]) == min(3, (end - start) // size)
    assert "partial" in run("-i", file).stdout


def test_damage_ends_the_reading(file):
    made, _ = seeded(9, 1400)
    packed = made.bytes(pipe=True, compress=81)
    assert partial(file, packed[:-100]) >= 700
    made.records.insert(-5, made.pack("IHH", 9, 0, 0))
    assert partial(file, made.bytes()) == 1396
    made.records[-6] = made.record(71, made.pack("6Q", 1 << 62, 0, 0, 0, 0, 0))
    assert partial(file, made.bytes()) == 1396


def test_bad_samples_are_lost_and_the_rest_goes_on(file):
    made = Recording(*[Event(sample_type=rec.MEMORY | rec.CALLCHAIN)] * 2)
    made.sample(id=99)
    made.add(9, bytes(16))
    made.add(9, made.pack("10Q", 0, 0, 1, 0, 1, 0, 1, 1 << 61, 0, 0))
    made.sample()
    counts = report("-i", made.write(file))["samples"]
    assert (counts["counted"], counts["lost"]) == (1, 3)


@pytest.mark.parametrize("offset", [8, 16, 24, 32, 40, 48, 104 + 8 + 136])
@pytest.mark.parametrize("value", [1 << 40, (1 << 64) - 16])
def test_no_size_in_the_header_is_trusted(file, offset, value):
    made = Recording()
    made.sample()
    contents = bytearray(made.bytes())
    struct.pack_into("<Q", contents, offset, value)
    if offset in (40, 48) and value == 1 << 40:
        assert partial(file, contents) == (offset == 48)
    else:
        assert re.search("damaged|cut off", refusal(file, contents))


def test_the_limits_are_refused(file):
    assert "4096 events" in refusal(file, Recording(*[Event()] * 4097).bytes())
    made = Recording(*(Event(f"e{i}") for i in range(33)))
    made.sample()
    assert "32 memory events" in refusal(file, made.bytes())
    made = Recording()
    made.add(81, zstandard.compress(made.record(55, bytes(65000)) * 3000))
    assert "times its size" in refusal(file, made.bytes())
    made = Recording()
    made.comm(100, "again")
    made.records *= 1000001
    assert "1000000 forks" in refusal(file, made.bytes())


def test_a_mean_latency_is_of_one_op(file):
    made = Recording(Event(), rec.stores())
    made.sample(rec.DRAM, weight=300, period=100)
    made.sample(next(iter(rec.STORES)), event=1, weight=10, period=100000)
    row, = report("-i", made.write(file), "--by", "pid")["rows"]
    assert (row["latency_mean"], row["latency_p50"], row["latency_sum"]) == (300, 300, 310)


def test_a_few_latencies_are_said_to_be_few_and_make_no_verdict(file):
    made = Recording()
    made.comm(100, "app")
    for _ in range(200):
        made.sample(rec.L1, time=5)
    made.sample(rec.DRAM, time=5, weight=300)
    summary = report("-i", made.write(file))
    assert ["go to the caches" in finding for finding in summary["findings"]] == [True]
    for result in (summary, report("-i", file, "--by", "pid")):
        assert any("Only 1 of the 201 samples" in note for note in result["notes"])
