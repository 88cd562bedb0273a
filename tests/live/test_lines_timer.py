"""memtrace lines with the timer, on threads that really run."""
import contextlib
import json
import os
import subprocess

import pytest

import support
from causes import favour

pytestmark = pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two CPUs")


def reports(cgroups, pattern, *options):
    """One after another, while the pattern runs."""
    procs = cgroups.make("work") / "cgroup.procs"
    name, *turn = pattern.split()
    work = subprocess.Popen([support.workload("sharing"), name, "60", *turn],
                            preexec_fn=lambda: (procs.write_text("0"), favour()))
    try:
        with support.Tracer("lines", "--source", "timer", "-F", 1000, "-G", procs.parent, "-d", 40,
                            "--interval", "400ms", "-f", "json", *options) as tracer:
            for line in tracer.process.stdout:
                yield support.balanced(json.loads(line))
    finally:
        os.killpg(work.pid, 9)
        work.wait()


def suspect(cgroups, pattern, *options):
    """The one line of the first report in which both threads had a good part."""
    with contextlib.closing(reports(cgroups, pattern, *options)) as each:
        for report in each:
            if report["rows"] and report["rows"][0]["threads"] == 2 and \
                    report["rows"][0]["samples"] >= 20:
                assert report["rows"][0]["evidence"] == "timer"
                return report["rows"][0]
    raise AssertionError(f"{pattern} was never suspected")


def fields(row):
    return {(at["offset"], at["field"]) for at in row["offsets"]}


@pytest.mark.parametrize("pattern", ["adjacent", "now_and_then"])
def test_adjacent_counters_are_false_sharing(cgroups, pattern):
    row = suspect(cgroups, pattern)
    assert (row["verdict"], row["var"], row["hitm"]) == ("false-sharing", "stats", None)
    assert fields(row) == {(0, "stats.requests"), (8, "stats.errors")}
    assert {at["sym"] for at in row["offsets"]} == {pattern}
    assert all("sharing.c:" in at["srcline"] for at in row["offsets"])
    assert 0.01 <= row["share"] <= 1
    assert all(word in row["advice"] for word in ("Suspected", "stats.requests", "stats.errors"))


def test_one_counter_is_true_sharing(cgroups):
    row = suspect(cgroups, "same")
    assert (row["verdict"], fields(row)) == ("true-sharing", {(0, "stats.requests")})


def test_a_reader_beside_plain_stores_is_false_sharing(cgroups):
    row = suspect(cgroups, "bystander")
    assert row["verdict"] == "false-sharing"
    assert "Writes to quota.used" in row["advice"]


def test_adjacent_locks_are_found_though_their_bytes_end_as_they_were(cgroups):
    row = suspect(cgroups, "two_locks")
    assert (row["verdict"], row["var"]) == ("false-sharing", "locks")


def test_two_processes_on_one_shared_page(cgroups):
    row = suspect(cgroups, "shared_page")
    assert row["verdict"] == "false-sharing"
    assert len({(at["pid"], at["offset"]) for at in row["offsets"]}) == 2
    assert len({at["pid"] for at in row["offsets"]}) == 2


def test_lines_of_128_bytes(cgroups):
    row = suspect(cgroups, "paired", "--line-size", 128)
    assert (row["verdict"], {offset for offset, _ in fields(row)}) == ("false-sharing", {0, 64})


@pytest.mark.parametrize("pattern", [
    "padded", "reading", "private_pages", "migrating 5000", "migrating 100",
    "sleeping_turns 20000", "sleeping_turns 50", "spinning_turns 20000", "spinning_turns 500",
    "spinning_turns 20"])
def test_nobody_is_accused(cgroups, pattern):
    watched = 0
    with contextlib.closing(reports(cgroups, pattern)) as each:
        for report in each:
            assert report["rows"] == []
            watched += report["watched_samples"]
            if watched >= 300:
                assert "plain stores can be missed" in report["findings"][0]
                return
    raise AssertionError(f"only {watched} samples were watched")


def test_a_rarely_touched_counter_is_not_shown(cgroups):
    samples = 0
    with contextlib.closing(reports(cgroups, "rare")) as each:
        while samples < 1500:
            report = next(each)
            assert report["rows"] == []
            samples += report["samples"]["counted"]


def test_a_saved_profile_keeps_the_suspect(tmp_path):
    def sample():
        support.run("lines", "--source", "timer", "-f", "json", "-o", tmp_path / "live", "--save",
                    tmp_path / "saved", "--", support.workload("sharing"), "adjacent",
                    preexec_fn=favour)
        return json.loads((tmp_path / "live").read_text())["rows"]

    live = support.wait_until(sample, "a suspect")
    assert support.report("lines", "-i", tmp_path / "saved")["rows"] == live
    refusal = support.run("lines", "-i", tmp_path / "saved", "--line-size", 256, status=1)
    assert "when saving" in refusal.stderr


def test_faults_say_why_they_show_nothing():
    report = support.report("lines", "--source", "faults", "--", "true")
    assert report["rows"] == [] and "--source timer" in report["findings"][0]
