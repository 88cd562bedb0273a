"""What a user sees: statuses, messages, the terminal, and the command after --."""
import csv
import io
import json
import os
import pty
import re
import resource
import subprocess
import time

import pytest

import support
from support import FAULTS, MEMTRACE, Paused, run


@pytest.mark.parametrize("args, status, words", [
    (["-d", "10x"], 2, "'10x' is not a time"),
    (["-d", "0"], 2, "--duration"),
    (["-F", "99z"], 2, "--freq: '99z'"),
    (["-n", "-1"], 2, "--top"),
    (["-C", "1-0"], 2, "list of CPUs"),
    (["-C", "8000"], 2, "no CPU 8000"),
    (["--by", "cgroup,colour"], 2, "'colour' is not one of cgroup, container"),
    (["--by", ","], 2, "--by"),
    (["-f", "xml"], 2, "'xml' is not one of table, json"),
    (["-t", "fetch"], 2, "load, store"),
    (["--overhead", "0"], 2, "percentage"),
    (["-F", "9", "-c", "9"], 2, "give one"),
    (["--nonsense"], 2, "--nonsense"),
    (["ls"], 2, "put -- before"),
    (["decode", "0x1", "-p", "1"], 2, "--pid makes no sense with decode"),
    (["-p", "nginx"], 2, "pidof"),
    (["-p", "4194303"], 1, "no process 4194303"),
    (["-G", "/no/such\033[2J"], 1, "no cgroup '/no/such\\x1b[2J'"),
    (["-G", "/tmp"], 1, "no cgroup '/tmp'"),
    (["--container", "no-such-name"], 1, "'no-such-name'"),
    (["-o", "/no/such/file"], 1, "cannot write the report to /no/such/file"),
    (["--", "/no/such/program"], 1, "cannot run /no/such/program"),
])
def test_bad_input_gets_one_line_at_once(args, status, words):
    done = subprocess.run([MEMTRACE, *args], capture_output=True, text=True, timeout=10)
    assert done.returncode == status
    [line] = done.stderr.splitlines()
    assert line.startswith("memtrace: ") and words in line
    assert done.stdout == ""


def test_missing_privilege_is_named():
    done = subprocess.run(["setpriv", "--bounding-set=-all", "--inh-caps=-all", MEMTRACE,
                           "-d", "1"], capture_output=True, text=True)
    [line] = done.stderr.splitlines()
    assert done.returncode == 3 and "CAP_BPF and CAP_PERFMON" in line


def test_missing_btf_is_named():
    script = f"mount -t tmpfs none /sys/kernel/btf && exec {MEMTRACE} -d 1"
    done = subprocess.run(["unshare", "-m", "sh", "-c", script], capture_output=True, text=True)
    [line] = done.stderr.splitlines()
    assert done.returncode == 3 and "CONFIG_DEBUG_INFO_BTF" in line


def test_a_low_file_limit_is_raised_but_not_for_the_command(tmp_path):
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    done = run("-o", tmp_path / "out", "--", "sh", "-c", "ulimit -n",
               preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (12, hard)))
    assert done.stdout == "12\n"


@pytest.mark.parametrize("limit", [6, 12, 27, 63, 64])
def test_a_file_limit_that_cannot_be_raised_is_named(limit):
    done = subprocess.run(["setpriv", "--bounding-set=-sys_resource", "prlimit", f"-n{limit}",
                           MEMTRACE, "--source", "faults", "-d", "10ms"],
                          capture_output=True, text=True)
    assert (done.returncode == 3 and "ulimit -n" in done.stderr) or (
        done.returncode == 0 and limit == 64)


def test_option_values_ignore_case_and_spaces():
    report = support.report("--source", " Faults", "--by", "COMM, core_type ,comm", "-d", "10 ms")
    assert report["source"] == "faults"
    assert report["duration_s"] >= 0.01


def test_the_command_keeps_its_streams_and_passes_on_its_status(tmp_path):
    done = run("-o", tmp_path / "out", "-f", "json", "--", "sh", "-c",
               "cat; echo err >&2; ls /proc/$$/fd; exit 7", input="in\n", status=7)
    assert (done.stdout.split(), done.stderr) == (["in", "0", "1", "2"], "err\n")
    support.balanced(json.loads((tmp_path / "out").read_text()))
    run("--", "sh", "-c", "kill -9 $$", status=137)


def test_the_duration_ends_a_longer_command():
    began = time.monotonic()
    run("-d", "0.1", "--", "sleep", "60")
    assert time.monotonic() - began < 30


def test_a_failed_run_leaves_the_output_file_as_it_was(tmp_path):
    (tmp_path / "old").write_text("yesterday's report " * 1000)
    for name in ("old", "new"):
        run("-o", tmp_path / name, "-G", "/no/such", status=1)
    assert [path.stat().st_size for path in tmp_path.iterdir()] == [19000]
    run("-o", tmp_path / "old", "-d", "10ms", "-f", "json")
    assert json.loads((tmp_path / "old").read_text())["schema"] == 1


def test_no_samples_is_said_in_words(cgroups):
    text = run("-G", cgroups.path, "-d", "50ms").stdout
    assert text.startswith("No samples")
    assert "0.0%" not in text


def on_terminal(*args, **environment):
    ours, theirs = pty.openpty()
    process = subprocess.Popen([MEMTRACE, *args], stdout=theirs, stderr=theirs,
                               env={"TERM": "xterm", **environment})
    os.close(theirs)
    shown = b""
    try:
        while chunk := os.read(ours, 65536):
            shown += chunk
    except OSError:
        os.close(ours)
    assert process.wait() == 0
    return shown.decode()


def test_progress_and_colour_are_for_terminals():
    colour = re.compile(r"\033\[[0-9;]+m")
    args = ("--source", "faults", "-d", "0.6")
    shown = on_terminal(*args)
    assert "Ctrl-C" in shown and colour.search(shown)
    assert not colour.search(on_terminal(*args, NO_COLOR="1"))
    done = run(*args)
    assert done.stderr == "" and "\033" not in done.stdout


def test_the_summary_fits_and_ends_with_the_status_line(cgroups):
    lines = run("--source", "faults", "--", FAULTS, 500,
                cgroups.make("long-name-" * 20)).stdout.splitlines()
    assert max(map(len, lines)) <= 100
    assert re.match(r"Source faults: [\d,]+ samples in .* on \d+ of \d+ CPUs, none lost", lines[-1])
    assert "p99" not in "".join(lines)


@pytest.mark.parametrize("name", [b'=1+2,"x"', b"\033[2J\t\r", b"\xff\xfe caf\xc3"])
def test_strangers_names_stay_text(cgroups, name):
    directory = cgroups.make(os.fsdecode(name))
    shown = {}
    for form in ("table", "json", "csv"):
        with Paused("-n", name, 10, directory) as workload, \
                support.Tracer("--source", "faults", "-p", workload.pid, "--by", "comm,cgroup",
                               "-f", form) as tracer:
            workload.go()
            shown[form] = tracer.stop()
        assert not re.search("[\0-\t\v-\x1f]", shown[form])
    [row] = json.loads(shown["json"])["rows"]
    assert row["comm"] == name.decode(errors="replace")
    [row] = csv.DictReader(io.StringIO(shown["csv"]))
    assert row["samples"] == "10" and not row["comm"].startswith("=")
