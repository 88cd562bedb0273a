import os
import pty
import re
import subprocess

import support
from support import folded

CALLERS = support.workload("callers")
FAULTS = ("--source", "faults")


def ending(stacks, frames):
    return sum(weight for stack, weight in stacks.items() if stack.endswith(frames))


def pprof(path, *args):
    done = subprocess.run(["go", "tool", "pprof", *args, path], capture_output=True, text=True,
                          env={**os.environ, "HOME": str(path.parent)})
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_each_caller_gets_exactly_its_faults():
    stacks = folded(*FAULTS, "--", CALLERS, "faults")
    assert ending(stacks, ";main;heavy;touch") == 300
    assert ending(stacks, ";main;light;touch") == 100
    assert all(stack.startswith("callers;") for stack in stacks if stack.endswith(";touch"))


def test_the_timer_splits_memory_time_between_callers():
    report = support.report("code", "--stacks", "--source", "timer", "-F", 1000, "-U", "--",
                            CALLERS, "reads")
    assert sum(row["samples"] for row in report["stacks"]) == report["samples"]["counted"]
    stacks = support.sums(report["stacks"], "stack", of="memory_ns")
    heavy, light = (ending(stacks, f";main;{name};scatter") for name in ("heavy", "light"))
    assert heavy + light > 0.8 * sum(stacks.values())
    assert 1.5 * light < heavy < 6 * light


def test_kernel_frames_stand_on_user_frames():
    report = support.report("--stacks", "--source", "timer", "-F", 1000, "--", CALLERS, "paths",
                            10000)
    assert any(re.search(r";left;.*touch;.*handle_mm_fault", row["stack"])
               for row in report["stacks"])


def test_more_stacks_than_fit_lose_detail_but_no_fault():
    paths = 20000
    report = support.report("--stacks", *FAULTS, "--", CALLERS, "paths", paths)
    whole = [row for row in report["stacks"] if row["stack"].endswith(";touch")]
    assert 1000 < len(whole) < paths
    for row in whole:
        if row["stack"] == "[callers lost];touch":
            assert any("callers of" in note for note in report["notes"])
        else:
            assert row["faults"] == 1 and re.search(r";main(;left|;right){41};touch$", row["stack"])
    assert sum(row["faults"] for row in report["stacks"]) == report["samples"]["counted"]
    assert paths <= report["samples"]["counted"] < paths + 1000


def test_the_table_shows_callers():
    out = support.run("code", "--stacks", *FAULTS, "--", CALLERS, "faults").stdout
    assert re.search(r"% +300  touch ← heavy ← main", out)
    assert max(map(len, out.splitlines())) <= 100


def test_pprof_reads_the_profile(tmp_path):
    path = tmp_path / "faults.pb"
    support.run("-f", "pprof", "-o", path, *FAULTS, "--", CALLERS, "faults")
    top = pprof(path, "-top", "-focus=touch")
    assert "Type: faults" in top and "Source faults:" in top
    counts = {name: (int(flat), int(total)) for flat, total, name in
              re.findall(r"^ *(\d+) +\S+% +\S+% +(\d+) +\S+% +(\S+)$", top, re.M)}
    assert (counts["touch"], counts["heavy"], counts["light"]) == ((400, 400), (0, 300), (0, 100))
    assert re.search(r"400 .* touch \S*callers\.c:\d+", pprof(path, "-top", "-lines"))
    assert re.search(r"comm: Total.*\n.*: callers", pprof(path, "-tags"))


def test_saved_stacks_come_back(tmp_path):
    saved = tmp_path / "profile"
    support.run("--stacks", "--save", saved, *FAULTS, "--", CALLERS, "faults")
    assert ending(folded("-i", saved), ";main;heavy;touch") == 300


def test_a_profile_without_stacks_gives_functions_and_says_so(tmp_path):
    saved = tmp_path / "profile"
    support.run("--save", saved, *FAULTS, "--", CALLERS, "faults")
    assert ending(folded("-i", saved), ";touch") == 400
    assert "saved without --stacks" in support.run("-i", saved, "-f", "folded").stderr


def test_perf_s_own_recording(tmp_path):
    path = tmp_path / "perf.data"
    subprocess.run(["perf", "record", "-qgN", "-e", "page-faults:u", "-c", "1", "-o", path, CALLERS,
                    "faults"], check=True)
    stacks = folded("-i", path)
    assert (ending(stacks, ";main;heavy;touch"), ending(stacks, ";main;light;touch")) == (300, 100)


def test_pprof_is_not_written_to_a_terminal():
    ours, theirs = pty.openpty()
    done = subprocess.run([support.MEMTRACE, "-f", "pprof", "-d", "1"], stdout=theirs,
                          stderr=subprocess.PIPE, text=True)
    os.close(ours)
    os.close(theirs)
    assert done.returncode == 2 and "-o" in done.stderr
