"""--save, and -i of what it wrote."""
import json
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


def answer(*args):
    """A saved profile has the notes and facts of all views, and was made by another process."""
    return {**report(*args), "notes": None, "machine": None, "symbol_reader_peak_bytes": None}


@pytest.fixture
def data(tmp_path):
    return seeded(1)[0].write(tmp_path / "perf.data")


@pytest.fixture
def profile(data):
    run("-i", data, "--save", data.with_name("profile"))
    return data.with_name("profile")


def test_every_view_is_the_same_from_the_saved_profile(data, profile):
    for view in views():
        assert report(view, "-i", profile)["rows"] == report(view, "-i", data)["rows"], view
        assert run(view, "-i", profile).stdout == \
            run(view, "-i", data, "--save", profile).stdout, view


@pytest.mark.parametrize("keys", [
    "cgroup,container,pod,namespace,op,level,snoop,tlb,lock", "pid,comm,tid,level",
    "cgroup,cpu,core-type,node,event", "comm,dso,sym,srcline", "region,var,level", "page", "line"])
def test_the_usual_keys_are_kept(data, profile, keys):
    assert answer("-i", profile, "--by", keys) == answer("-i", data, "--by", keys)


def test_other_keys_are_refused_by_name_unless_they_were_saved(data, profile):
    assert "by cpu,line" in run("-i", profile, "--by", "cpu,line", status=1).stderr
    assert "--pid" in run("-i", profile, "-p", "100", status=2).stderr
    replayed = report("-i", data, "--by", "cpu,line", "--save", profile)
    assert report("-i", profile, "--by", "cpu,line") == replayed


@pytest.mark.parametrize("source, samples, expected", [
    ("pebs", 160, {"code": dict(sym="db+0xc4"), "data": dict(owner="/shop/web", region="[anon]"),
                   "lines": dict(line="0x10800000", verdict="false-sharing", hitm=60),
                   "numa": dict(node=0), "heat": dict(owner="/shop/web", samples=133)}),
    ("timer", 537, {"code": dict(sym="adjacent", working_set_bytes=64),
                    "data": dict(field="stats.errors", samples=267),
                    "lines": dict(var="stats", verdict="false-sharing"),
                    "numa": dict(distance="local"),
                    "heat": dict(hot_90_bytes=4096, resident_bytes=1458176)})])
def test_version_1_stays_readable(source, samples, expected):
    """From a generated recording and from the workload "sharing". Never save these again."""
    file = FIXTURES / f"version1-{source}.memtrace"
    summary = report("-i", file)
    assert (summary["source"], summary["samples"]["counted"]) == (source, samples)
    for view, fields in expected.items():
        rows = report(view, "-i", file)["rows"]
        assert any(fields.items() <= row.items() for row in rows), view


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
    assert sums(report("-i", profile, "-i", data, "--by", "tid")["rows"], "tid").total() == 9000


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
    assert "version 2" in refusal(profile, whole[:8] + struct.pack("<I", 2) + whole[12:])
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


def test_a_profile_that_unpacks_without_end(profile):
    head = next(saved.blocks(profile.read_bytes()))
    spec = saved.text(b"lines") + struct.pack("<III", 0, 1 << 31, 1) + saved.text(b"line") + \
        struct.pack("<II", 0, 1)
    cell = struct.pack("<QQdQQII", 1, 1, 1, 0, 0, 0, 128) + bytes(16 * 128)
    rows = (("R", b"".join(struct.pack("<Q", block << 20 | i) + cell for i in range(1900)))
            for block in range(100))
    assert "384 MiB" in refusal(profile, saved.packed([head, ("T", spec), *rows]))
