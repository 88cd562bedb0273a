"""--save, and -i of what it wrote."""
import json
import math
import os
import re
import resource
import signal
import struct

import pytest

import recording as rec
import saved
from recording import Event, Recording, seeded
from support import ROOT, balanced, report, run, run_in_a_gibibyte, sums

FIXTURES = ROOT / "tests/fixtures"


def views():
    listed = run("--help").stdout.split("Views:")[1].split("Other commands:")[0]
    return ["summary", *re.findall(r"^  (\w+) ", listed, re.MULTILINE)]


class Real(float):
    """A sketch keeps the mean period of samples that were added up, as a float."""

    def __eq__(self, other):
        return other is not None and math.isclose(self, other, rel_tol=1e-4)


def answer(*args):
    """Only a run that needed names can say which are missing, and what reading them took."""
    whole = json.loads(json.dumps(report(*args)), parse_float=Real)
    notes = [note for note in whole["notes"] if not note.startswith("Names are missing")]
    return {**whole, "notes": notes, "symbol_reader_peak_bytes": None}


def text(*args):
    return re.sub(r"(?m)^Note: Names are missing.*\n(  .*\n)*", "", run(*args).stdout).split()


@pytest.fixture
def data(tmp_path):
    return seeded(1)[0].write(tmp_path / "perf.data")


@pytest.fixture
def profile(data):
    run("-i", data, "--save", data.with_name("profile"))
    return data.with_name("profile")


@pytest.mark.parametrize("seed", [1, 2])
def test_every_view_is_the_same_from_the_saved_profile(tmp_path, seed):
    data, profile = seeded(seed)[0].write(tmp_path / "perf.data"), tmp_path / "profile"
    run("-i", data, "--save", profile)
    for view in views():
        assert answer(view, "-i", profile) == answer(view, "-i", data), view
        assert text(view, "-i", profile) == text(view, "-i", data), view


@pytest.mark.parametrize("keys", [
    "cgroup,container,pod,namespace,op,level,snoop,tlb,lock", "pid,comm,tid,level",
    "cgroup,cpu,core-type,node,event", "comm,dso,sym,srcline", "region,var,level", "page", "line",
    "comm", "sym", "cpu"])
def test_the_usual_keys_are_kept(data, profile, keys):
    assert answer("-i", profile, "--by", keys) == answer("-i", data, "--by", keys)
    assert text("-i", data, "--by", keys, "--save", profile) == text("-i", data, "--by", keys)


def test_other_keys_are_refused_by_name_unless_they_were_saved(data, profile):
    assert "by cpu,line" in run("-i", profile, "--by", "cpu,line", status=1).stderr
    assert "--pid" in run("-i", profile, "-p", "100", status=2).stderr
    replayed = report("-i", data, "--by", "cpu,line", "--save", profile)
    assert report("-i", profile, "--by", "cpu,line") == replayed


@pytest.mark.parametrize("version, source, samples, expected", [
    (1, "pebs", 160, {
        "code": dict(sym="db+0xc4"), "data": dict(owner="/shop/web", region="[anon]"),
        "lines": dict(line="0x10800000", verdict="false-sharing", hitm=60),
        "numa": dict(node=0), "heat": dict(owner="/shop/web", samples=133)}),
    (1, "timer", 537, {
        "code": dict(sym="adjacent", working_set_bytes=64),
        "data": dict(field="stats.errors", samples=267),
        "lines": dict(var="stats", verdict="false-sharing"), "numa": dict(distance="local"),
        "heat": dict(hot_90_bytes=4096, resident_bytes=1458176)}),
    (2, "pebs", 300, {
        "code": dict(sym="web+0x88", latency_sum=6693), "data": dict(owner="/shop/db", samples=43),
        "lines": dict(line="0x10002d00", hitm=1), "numa": dict(node=1, events=306371),
        "heat": dict(owner="/shop/db", seen_bytes=94208)}),
    (2, "timer", 481, {
        "code": dict(sym="count_due_records", stride_bytes=192, probes=191),
        "data": dict(field="entity.due", samples=254, page_size_bytes=4096),
        "numa": dict(container="game", distance="local"),
        "heat": dict(seen_bytes=1040384, resident_bytes=193409024)})])
def test_every_version_stays_readable(version, source, samples, expected):
    """From generated recordings and from the tests' workloads. Never save these again."""
    file = FIXTURES / f"version{version}-{source}.memtrace"
    summary = report("-i", file)
    assert (summary["source"], summary["samples"]["counted"]) == (source, samples)
    for view, fields in expected.items():
        rows = report(view, "-i", file)["rows"]
        assert any(fields.items() <= row.items() for row in rows), view


def test_version_2_keeps_its_origin_and_causes():
    kept = report("-i", FIXTURES / "version2-timer.memtrace")
    assert kept["host"] == "shop-1" and kept["command"].startswith("memtrace -G /shop")
    assert [(each["cause"], each["owner"]) for each in kept["causes"]] == [
        ("sparse-lines", "game"), ("fault-storm", "mail")]


def test_names_are_kept_byte_for_byte(tmp_path):
    made = Recording(Event(sample_type=rec.MEMORY | rec.CGROUP))
    names = [b"/\xff\x1b[2J", b"/\xfe\x1b[2J", b"/(other)", b'/"a"\n']
    for id, name in enumerate(names, 1):
        made.cgroup(id, name)
        made.sample(cgroup=id)
    replayed = report("-i", made.write(tmp_path / "data"), "--save", tmp_path / "profile")
    assert report("-i", tmp_path / "profile") == replayed
    assert all(saved.text(name) in saved.unpacked((tmp_path / "profile").read_bytes())
               for name in names)


def test_saved_and_recorded_runs_merge(data, profile, tmp_path):
    other = seeded(2)[0].write(tmp_path / "other.data")
    one, two = report("-i", data), report("-i", other)
    both = report("-i", profile, "-i", other, "--save", profile)
    assert both["duration_s"] == pytest.approx(one["duration_s"] + two["duration_s"])
    for field in ("samples", "events", "latency_sum"):
        assert sums(both["rows"], "cgroup", "op", "level", of=field) == \
            sums(one["rows"] + two["rows"], "cgroup", "op", "level", of=field)
    assert report("-i", profile) == both
    third = seeded(3)[0].write(tmp_path / "third.data")
    assert sums(report("-i", profile, "-i", third, "--by", "tid")["rows"], "tid").total() == 9000


def test_a_run_never_counts_twice(data, profile, tmp_path):
    copy, other = tmp_path / "copy", seeded(2)[0].write(tmp_path / "other.data")
    copy.write_bytes(profile.read_bytes())
    run("-i", other, "-i", data, "--save", tmp_path / "sum")
    old = FIXTURES / "version1-pebs.memtrace"
    run("-i", old, "--save", tmp_path / "migrated")
    for one, again in [(profile, profile), (profile, copy), (data, data), (data, profile),
                       (tmp_path / "sum", profile)]:
        assert "count twice" in run("-i", one, "-i", again, status=1).stderr
        assert "same run" in run("diff", f"{one},{again}", other, status=2).stderr
    for again in (old, tmp_path / "migrated"):
        assert "count twice" in run("-i", old, "-i", again, status=1).stderr


@pytest.mark.parametrize("fault, cause", [("cut", "is cut off"), ("--stacks", "no callers"),
                                          ("--by=cpu,line", "--by"), ("narrowed", "the target")])
def test_a_save_never_leaves_less_than_the_file_held(data, tmp_path, fault, cause):
    total, today = tmp_path / "total", tmp_path / "today"
    run("-i", data, "--save", total, *[fault] * fault.startswith("--"))
    run("-i", seeded(2)[0].write(tmp_path / "other.data"), "--save", today)
    if fault == "cut":
        today.write_bytes(today.read_bytes()[:today.stat().st_size // 2])
    target = ["-G", "/shop"] * (fault == "narrowed")
    before = total.read_bytes()
    for one, other in ((total, today), (today, total)):
        said = run("-i", one, "-i", other, "--save", total, *target, status=1).stderr
        assert cause in said.splitlines()[-1] and total.read_bytes() == before
    said = run("-i", total, "-i", today, "--save", tmp_path / "new", *target).stderr
    assert target or cause in said.splitlines()[-1]


def test_a_running_sum_of_version_1_goes_on(tmp_path):
    total, old = tmp_path / "total", FIXTURES / "version1-pebs.memtrace"
    total.write_bytes(old.read_bytes())
    today = seeded(2)[0].write(tmp_path / "today")
    run("-i", total, "-i", today, "--save", total)
    for view in ("summary", "code", "data", "heat"):
        assert report(view, "-i", total)["samples"]["counted"] == 3160
    assert report("heat", "-i", total)["rows"][0]["sized_samples"] > 133


def test_runs_of_other_ops_do_not_compare(data, tmp_path):
    for op in ("load", "store"):
        run("-i", seeded(op)[0].write(data), "-t", op, "--save", tmp_path / op)
    sides = tmp_path / "load", tmp_path / "store"
    assert "--type" in run("-i", sides[0], "-i", sides[1], status=1).stderr
    assert "--type" in run("diff", *sides, "--fail-on", "DRAM:+5", status=5).stderr


@pytest.mark.parametrize("target", [["-G", "/shop/web"], ["-G", " /sys/fs/cgroup/shop/ "]])
def test_a_profile_is_narrowed_as_its_recording_would_be(data, profile, target):
    whole = report("-i", profile)["samples"]["counted"]
    for view in [*views(), "--by=comm,sym"]:
        narrowed = answer(view, "-i", profile, *target)
        assert 0 < narrowed["samples"]["counted"] < whole == narrowed["samples"]["seen"]
        assert narrowed == answer(view, "-i", data, *target), view
    assert text("diff", profile, profile, *target) == text("diff", data, data, *target)


def test_a_profile_is_narrowed_by_container(tmp_path):
    made = Recording(Event(sample_type=rec.MEMORY | rec.CGROUP))
    for id, path in enumerate(["/system.slice/db.service", "/docker/" + "ab" * 32, "/x"], 1):
        made.cgroup(id, path)
        for _ in range(id):
            made.sample(cgroup=id)
    run("-i", made.write(tmp_path / "data"), "--save", tmp_path / "profile")
    for name, samples in (("db", 1), ("ABabababababab", 2)):
        assert report("code", "-i", tmp_path / "profile", "--container", name)["samples"][
            "counted"] == samples
    assert "no container web" in \
        run("-i", tmp_path / "profile", "--container", "web", status=1).stderr


@pytest.mark.parametrize("one, other, why", [
    (Event(), Event("page-faults", 1, 2), "pebs and faults"),
    (Event(), Event(config1=3), "30 and 3 cycles"),
    (Event("cycles", 0, 0), Event("branches", 0, 4), "event cycles"),
    (Event("ibs_op", 11, 1 << 19, 0), Event("ibs_op", 11, 9 << 16, 0), "l3missonly"),
    (Event("ibs_op", 11, 1 << 19, 0), Event("ibs_op", 11, 0, 0), "cnt_ctl"),
    (Event(), rec.stores(), None)])
def test_what_does_not_compare_does_not_merge(tmp_path, one, other, why):
    for name, event in (("one", one), ("other", other)):
        made = Recording(event)
        made.sample()
        run("-i", made.write(tmp_path / "data"), "--save", tmp_path / name)
    said = run("-i", tmp_path / "one", "-i", tmp_path / "other", status=1 if why else 0).stderr
    assert why in said if why else not said


def test_a_failed_write_leaves_the_old_file(data, profile):
    def small_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    before = profile.read_bytes()
    said = run("-i", data, "--save", profile, status=1, preexec_fn=small_files).stderr
    assert "cannot save" in said and profile.read_bytes() == before
    assert sorted(os.listdir(profile.parent)) == ["perf.data", "profile"]


def refusal(profile, contents):
    profile.write_bytes(contents)
    said = run_in_a_gibibyte("-i", profile, status=1, timeout=60).stderr
    assert str(profile) in said and said.count("\n") == 1
    return said


def test_a_cut_off_profile_gives_its_whole_tables(profile):
    whole, rows = profile.read_bytes(), report("-i", profile)["rows"]
    profile.write_bytes(whole[:len(whole) // 2])
    done = run("-i", profile, "-f", "json")
    cut = balanced(json.loads(done.stdout))
    assert cut["partial"] and cut["rows"] == rows and "is partial" in done.stderr
    assert "by line" in run("-i", profile, "--by", "line", status=1).stderr
    for end in (8, 12, 30, 600):
        assert "cut off" in refusal(profile, whole[:end])


def test_newer_and_damaged_profiles(profile):
    whole = profile.read_bytes()
    blocks = list(saved.blocks(whole))
    assert "version 3" in refusal(profile, whole[:8] + struct.pack("<I", 3) + whole[12:])
    assert "checksum" in refusal(profile, whole[:60] + bytes([whole[60] ^ 1]) + whole[61:])
    assert "impossible" in refusal(profile, whole[:16] + b"\xff" * 4 + whole[20:])
    assert "out of order" in refusal(profile, saved.packed(blocks[1:]))
    assert "'DRAX' of a newer" in refusal(profile, saved.packed(
        (kind, plain.replace(b"DRAM", b"DRAX")) for kind, plain in blocks))


def test_what_a_later_release_adds_is_passed_over(profile):
    before = report("-i", profile)
    blocks = [(kind, plain.replace(saved.text(b"lock"), saved.text(b"mood")))
              for kind, plain in saved.blocks(profile.read_bytes())]
    profile.write_bytes(saved.packed([blocks[0], ("X", b"news"), *blocks[1:]]))
    assert sums(report("-i", profile)["rows"], "level") == sums(before["rows"], "level")
    assert "newer memtrace" in run("-i", profile, "--save", profile, status=1).stderr


def test_a_profile_that_unpacks_without_end(profile):
    head = next(saved.blocks(profile.read_bytes()))
    spec = saved.text(b"lines") + struct.pack("<III", 0, 1 << 31, 1) + saved.text(b"line") + \
        struct.pack("<IIIII", 0, 1, 0, 0, 0)
    cell = struct.pack("<QQdQQII", 1, 1, 1, 0, 0, 0, 128) + bytes(16 * 128)
    rows = (("R", b"".join(struct.pack("<Q", block << 20 | i) + cell for i in range(1900)))
            for block in range(100))
    assert "384 MiB" in refusal(profile, saved.packed([head, ("T", spec), *rows]))
