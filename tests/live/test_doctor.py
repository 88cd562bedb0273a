"""memtrace doctor on this machine."""
import json
import re
import subprocess

import pytest

import support
from support import by, doctor


def under(*wrapper, status):
    done = subprocess.run([*wrapper, support.MEMTRACE, "doctor", "-f", "json"], text=True,
                          capture_output=True)
    assert done.returncode == status, done.stderr
    return json.loads(done.stdout)


def test_doctor_names_the_source_of_a_run_and_its_dump_agrees(tmp_path):
    live = doctor("--dump", tmp_path / "dump", "-F", 100)
    copied = doctor("--sysroot", tmp_path / "dump", "-F", 100, "--source",
                    next(row["method"] for row in live["rows"] if row["available"]))
    assert live["source"] == support.report("-d", "100ms")["source"]
    assert (copied["cpu"], copied["groups"]) == (live["cpu"], live["groups"])
    assert all(row["available"] or row["cause"] for row in live["rows"])


def test_perf_takes_the_event_strings():
    for source in ("timer", "faults"):
        for group in doctor("--source", source)["groups"]:
            subprocess.run(["perf", "record", "--dry-run", "-e", group["perf"]], check=True)


def test_missing_capabilities_are_the_cause():
    report = under("setpriv", "--bounding-set=-all", status=3)
    assert (report["source"], report["groups"]) == (None, [])
    assert "CAP_BPF and CAP_PERFMON" in by("method", report["rows"])["timer"]["cause"]


def test_namespaces_are_named_with_their_limits():
    conditions = by("name", under("unshare", "--pid", "--fork", "--mount-proc", "--cgroup",
                                  status=0)["conditions"])
    assert "--pid=host" in conditions["PID namespace"]["trouble"]
    assert "--cgroupns=host" in conditions["cgroup namespace"]["trouble"]


def test_the_timer_passes_verification(tmp_path):
    report = doctor("--verify", "--source", "timer", "--bug-report", tmp_path / "bug")
    assert report["verified"]
    text = (tmp_path / "bug").read_text()
    machine, plans, words = text.split("---\n")
    assert machine.startswith("/proc/cpuinfo ") and plans.startswith("precise: ")
    assert "# fits L1:" in words and re.search(r"^0x\w+ load \S+ \S+ samples=\d", words, re.M)
    assert len(text) < 32768 and not re.search(r"0x[57][0-9a-f]{11}\b|cgroup/|/tmp|/home", text)
    assert {row["workload"] for row in report["verify"]} == {"fits L1", "fits L2", "far beyond L3",
                                                             "shared line", "stream"}
    assert {"latency as it times itself", "traffic as it counts itself"} <= {
        row["check"] for row in report["verify"]}


def test_doctor_measures_what_the_caches_offer():
    report = doctor()
    times = [row["latency_ns"] for row in report["latency_by_size"]]
    assert report["measures_waits"] and report["effective_cache_bytes"] >= 256 << 10
    assert times[0] < 10 < report["dram_latency_ns"] / 3 < times[-1] / 2


@pytest.mark.parametrize("args, status, words", [
    (["--sysroot", "missing"], 1, "not a directory"),
    (["--sysroot", "."], 1, "no readable proc/cpuinfo"),
    (["--dump", "."], 1, "empty directory"),
    (["--dump", "file/below"], 1, "cannot create"),
    (["--verify", "--sysroot", "."], 2, "this machine"),
    (["--verify", "--source", "faults"], 2, "another --source"),
    (["--bug-report", "bug"], 2, "--verify"),
    (["--verify", "--bug-report", "file/below"], 1, "cannot write"),
    (["-e", "mem-loads"], 2, "PMU/TERMS/"),
    (["-d", "1"], 2, "--duration"),
])
def test_bad_input_gets_one_line(args, status, words, tmp_path):
    (tmp_path / "file").touch()
    done = support.run("doctor", *args, status=status, cwd=tmp_path)
    assert words in done.stderr and done.stderr.count("\n") == 1 and not done.stdout
