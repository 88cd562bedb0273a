"""--save of live runs."""
import json
import os
import re
import socket

import pytest

from support import MEMTRACE, Tracer, report, row, run, sums, workload


@pytest.mark.parametrize("interval", [[], ["--interval", "100ms"]])
def test_a_live_run(tmp_path, interval):
    lines = run("--source", "faults", "-f", "json", "-o", tmp_path / "live", *interval, "--save",
                tmp_path / "profile", "--", "sh", "-c", "ls /; sleep 0.25; ls /")
    assert "usr" in lines.stdout
    text = (tmp_path / "live").read_text()
    live = [json.loads(one) for one in (text.splitlines() if interval else [text])]
    again = report("-i", tmp_path / "profile")
    assert again["samples"]["counted"] > 100
    assert sums(again["rows"], "cgroup") == sums([r for one in live for r in one["rows"]], "cgroup")
    assert (again["start"], again["end"]) == (live[0]["start"], live[-1]["end"])
    assert again["host"] == socket.gethostname() and again["command"].endswith("sleep 0.25; ls /")
    page = run("-i", tmp_path / "profile", "-f", "html").stdout
    assert re.search(f'"host">{again["host"]}<.*"time">20.*"command">.*sleep 0.25; ls /<', page)
    assert again["duration_s"] == pytest.approx(sum(one["duration_s"] for one in live))
    assert "ls" in sums(report("-i", tmp_path / "profile", "--by", "comm")["rows"], "comm")


@pytest.mark.parametrize("view", ["summary", "code", "data", "heat"])
def test_a_live_run_is_the_same_from_its_saved_profile(tmp_path, view):
    live = report(view, "--source", "timer", "-F", "2000", "--save", tmp_path / "profile", "-o",
                  "/dev/stdout", "--", "sh", "-c",
                  f"{workload('access')} reads 8192 0.2 </dev/null >/dev/null")
    assert report(view, "-i", tmp_path / "profile") == {**live, "symbol_reader_peak_bytes": None}


def test_saving_takes_no_room_from_the_report(tmp_path):
    """A saved profile tells addresses apart, which fills the table many times over."""
    got = report("--source", "faults", "-c", 1, "--slots", 64, "--by", "comm", "--save",
                 tmp_path / "profile", "--", "sh", "-c",
                 f"for name in one two; do {workload('faults')} -s -n $name 20000; done")
    faults = sums(got["rows"], "comm")
    assert min(faults["one"], faults["two"]) >= 20000 and "(other)" not in faults


def test_intervals_add_up_to_the_working_set_of_the_whole_run(tmp_path):
    run("code", "--source", "timer", "-F", "4000", "--interval", "50ms", "--save",
        tmp_path / "profile", "--", workload("access"), "reads", 262144, 2, input="")
    reads = row(report("code", "-i", tmp_path / "profile"), sym="read_randomly")
    assert 0.9 * 128 < reads["working_set_bytes"] / 2 ** 20 < 0.9 * 384
    assert not reads["working_set_is_lower_bound"]


def test_the_notes_of_a_run_are_told_once():
    text = run("--source", "timer", "-t", "load", "--interval", "100ms", "-f", "json", "--",
               "sleep", "0.35").stdout
    told = [any("as -t asks" in note for note in json.loads(line)["notes"])
            for line in text.splitlines()]
    assert len(told) > 1 and told == [True] + [False] * (len(told) - 1)


def test_runs_at_the_same_time_last_no_longer_together(tmp_path):
    with Tracer("--source", "faults", "--save", tmp_path / "outer", "--", "sleep", "600") as outer:
        run("--source", "faults", "--save", tmp_path / "inner", "--", "sleep", "0.3")
        outer.process.terminate()
        outer.process.communicate()
    both = report("-i", tmp_path / "outer", "-i", tmp_path / "inner")
    assert both["duration_s"] == pytest.approx(report("-i", tmp_path / "outer")["duration_s"])
    assert both["command"] is None and "same time" in " ".join(both["notes"])


def test_an_unwritable_path_is_found_before_sampling(tmp_path):
    os.mkfifo(tmp_path / "fifo")
    (tmp_path / "link").symlink_to("elsewhere")
    for path in ("absent/profile", "fifo", "link", "."):
        said = run("--save", tmp_path / path, "--", "touch", tmp_path / "ran", status=1).stderr
        assert "cannot save" in said
    assert sorted(os.listdir(tmp_path)) == ["fifo", "link"]


def test_an_unreadable_profile_names_the_remedy(tmp_path):
    run("--source", "faults", "--save", tmp_path / "saved", "--", "true")
    os.chown(tmp_path / "saved", 65534, 65534)
    done = run("--bounding-set=-all", "--inh-caps=-all", MEMTRACE, "-i", tmp_path / "saved",
               program="setpriv", status=1)
    assert "Permission denied; such files are private, so use sudo" in done.stderr
