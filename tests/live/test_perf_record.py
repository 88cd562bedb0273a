"""What the installed perf records here, read by memtrace and by perf."""
import collections
import json
import os
import signal
import subprocess

import pytest

from support import balanced, perf, report, run, sums, wait_until, words


@pytest.fixture
def file(tmp_path):
    return tmp_path / "perf.data"


def record_faults(*options):
    return ["record", "-q", "-N", "-e", "page-faults", "-c", "1", "-d", *options, "--", "sh", "-c",
            "for i in 1 2 3; do ls / | sort | cat >/dev/null; done"]


@pytest.mark.parametrize("options", [
    [], ["-z"], ["--call-graph", "dwarf,512", "--intr-regs", "--phys-data", "-W", "-m", "1024"],
    ["-e", "{minor-faults,major-faults}:S", "--sample-cpu", "-g"]])
def test_agrees_with_perf_on_a_real_recording(file, options):
    perf(*record_faults("-o", file, *options))
    lines = perf("script", "-i", file, "-G", "-F", "comm,tid,event").splitlines()
    theirs = collections.Counter((comm, int(tid), event.rstrip(":"))
                                 for comm, tid, event in map(str.split, lines))
    replayed = report("-i", file, "--by", "comm,tid,event")
    assert replayed["source"] == "faults"
    assert {comm for comm, _, _ in theirs} >= {"sh", "ls", "sort", "cat"}
    assert sums(replayed["rows"], "comm", "tid", "event") == theirs


def test_real_cgroups_through_a_real_pipe(file, cgroups):
    command = words("perf", *record_faults("-o", "-", "--all-cgroups"))
    with cgroups.spawn("job", *command, stdout=subprocess.PIPE) as recorder, \
            subprocess.Popen(["tee", file], stdin=recorder.stdout, stdout=subprocess.PIPE) as tee:
        rows = report("-i", "-", "--by", "cgroup", stdin=tee.stdout)["rows"]
    lines = perf("report", "-i", file, "--stdio", "-n", "-q", "--sort=cgroup").split("\n")
    theirs = {line.split()[2]: int(line.split()[1]) for line in lines if line.strip()}
    assert sums(rows, "cgroup") == theirs


def test_a_killed_perf_record(file):
    command = words("perf", "record", "-q", "-N", "-m", "4", "-e", "page-faults", "-c", "1", "-o",
                    file, "--", "sh", "-c", "while :; do /bin/true; done")
    with subprocess.Popen(command, start_new_session=True) as recorder:
        try:
            wait_until(lambda: file.exists() and file.stat().st_size > 200000, "samples")
        finally:
            os.killpg(recorder.pid, signal.SIGKILL)
    done = run("-i", file, "-f", "json")
    replayed = balanced(json.loads(done.stdout))
    assert replayed["partial"] and replayed["samples"]["counted"] > 100
    assert "partial: perf record did not finish it" in done.stderr
