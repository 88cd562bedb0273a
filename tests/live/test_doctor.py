"""memtrace doctor, on this machine and on the machines of tests/fixtures/machines."""
import json
import os
import re
import subprocess

import pytest

import support

FIXTURES = support.ROOT / "tests/fixtures/machines"
PMUS = "sys/bus/event_source/devices"


def doctor(*args, **options):
    return json.loads(support.run("doctor", "-f", "json", *args, **options).stdout)


def under(*wrapper, status):
    done = subprocess.run([*wrapper, support.MEMTRACE, "doctor", "-f", "json"], text=True,
                          capture_output=True)
    assert done.returncode == status, done.stderr
    return json.loads(done.stdout)


def by(key, rows):
    return {row[key]: row for row in rows}


def unpack(name, root):
    """Makes a tree of the fixture, and returns its expected plans."""
    files, plans = (FIXTURES / f"{name}.txt").read_text().split("---\n")
    for line in files.splitlines():
        path, contents = line.split(" ", 1)
        file = root / path[1:] if path.startswith("/") else root / PMUS / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(contents.encode().decode("unicode_escape") + "\n")
    return plans


@pytest.mark.parametrize("name", sorted(path.stem for path in FIXTURES.glob("*.txt")))
def test_a_copied_tree_gives_the_expected_plan(name, tmp_path):
    verdict, _, lines = unpack(name, tmp_path).split("counters: ")[0].partition("\n")
    expected = [(int(type), *(int(word, 16) for word in configs.split(",")))
                for type, configs in re.findall(r"type=(\d+) config=(\S+)", lines)]
    report = doctor("--sysroot", tmp_path, "--source", "precise", status=0 if expected else 3)
    assert f"precise: {report['source'] or report['rows'][0]['cause']}" == verdict
    assert [(event["type"], *(int(event[word], 16) for word in ("config", "config1", "config2")))
            for group in report["groups"] for event in group["events"]] == expected
    table = support.run("doctor", "--sysroot", tmp_path).stdout
    assert max(map(len, table.splitlines())) <= 100 and "…" not in table


def test_groups_have_their_leader_first_and_a_perf_string(tmp_path):
    unpack("alder-lake", tmp_path)
    group = doctor("--sysroot", tmp_path, "--ldlat", 64, "-c", 1009)["groups"][0]
    assert (group["pmu"], group["cpus"]) == ("cpu_core", "0-7")
    assert [(event["name"], event["precise_ip"], event["sampling"]) for event in group["events"]] \
        == [("mem-loads-aux", 0, False), ("mem-loads", 2, True)]
    assert group["perf"] == "{cpu_core/mem-loads-aux/,cpu_core/mem-loads,ldlat=64,period=1009/pp}"


@pytest.mark.parametrize("name, source", [("monaka", "counters"), ("intel-guest", "counters"),
                                          ("no-pmu-guest", "timer"), ("power-generic", "timer")])
def test_auto_takes_the_next_source(name, source, tmp_path):
    unpack(name, tmp_path)
    assert doctor("--sysroot", tmp_path)["source"] == source


def test_a_copied_tree_needs_no_privilege(tmp_path):
    unpack("zen4", tmp_path)
    done = subprocess.run(["setpriv", "--bounding-set=-all", support.MEMTRACE, "doctor",
                           "--sysroot", tmp_path], capture_output=True, text=True, check=True)
    assert "ibs_op/cnt_ctl=1,freq=1000/" in done.stdout


def test_a_copied_tree_may_hold_anything(tmp_path):
    root = tmp_path / "[odd] {name},*"
    unpack("skylake", root)
    (root / PMUS / "cpu/events/mem-stores").unlink()
    os.mkfifo(root / PMUS / "cpu/events/mem-stores")
    (root / PMUS / "cpu/events/zeros").symlink_to("/dev/zero")
    (root / "proc/cpuinfo").write_bytes(b"model name\t: \x1b[2J\xff\r\n")
    report = doctor("--sysroot", root)
    assert [group["events"][0]["name"] for group in report["groups"]] == ["mem-loads"]
    assert "\x1b" not in support.run("doctor", "--sysroot", root).stdout


def test_an_old_or_locked_kernel_is_named(tmp_path):
    unpack("power9", tmp_path)
    for path, text in (("proc/sys/kernel/osrelease", "5.15.0-91-generic"),
                       ("sys/kernel/security/lockdown", "none integrity [confidentiality]")):
        (tmp_path / path).parent.mkdir(parents=True)
        (tmp_path / path).write_text(text)
    conditions = by("name", doctor("--sysroot", tmp_path)["conditions"])
    assert "Linux 6.0" in conditions["kernel"]["trouble"]
    assert "lockdown=integrity" in conditions["lockdown"]["trouble"]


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


def test_the_timer_passes_verification():
    report = doctor("--verify", "--source", "timer")
    assert report["verified"]
    assert {row["workload"] for row in report["verify"]} == {"fits L1", "fits L2", "far beyond L3",
                                                             "shared line"}


@pytest.mark.parametrize("args, status, words", [
    (["--sysroot", "missing"], 1, "not a directory"),
    (["--sysroot", "."], 1, "no readable proc/cpuinfo"),
    (["--dump", "."], 1, "empty directory"),
    (["--dump", "file/below"], 1, "cannot create"),
    (["--verify", "--sysroot", "."], 2, "this machine"),
    (["--verify", "--source", "faults"], 2, "another --source"),
    (["-e", "mem-loads"], 2, "PMU/TERMS/"),
    (["-d", "1"], 2, "--duration"),
])
def test_bad_input_gets_one_line(args, status, words, tmp_path):
    (tmp_path / "file").touch()
    done = support.run("doctor", *args, status=status, cwd=tmp_path)
    assert words in done.stderr and done.stderr.count("\n") == 1 and not done.stdout
