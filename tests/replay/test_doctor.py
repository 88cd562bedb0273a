"""memtrace doctor on the machines of tests/fixtures/machines."""
import os
import re

import pytest

import support
from support import by, doctor

FIXTURES = support.ROOT / "tests/fixtures/machines"
PMUS = "sys/bus/event_source/devices"


def unpack(name, root):
    """Makes a tree of the fixture, and returns its expected plans."""
    files, plans, *_ = (FIXTURES / f"{name}.txt").read_text().split("---\n")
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
    for path, text in (("proc/sys/kernel/osrelease", "5.4.0-91-generic"),
                       ("sys/kernel/security/lockdown", "none integrity [confidentiality]")):
        (tmp_path / path).parent.mkdir(parents=True)
        (tmp_path / path).write_text(text)
    conditions = by("name", doctor("--sysroot", tmp_path)["conditions"])
    assert "Linux 5.10" in conditions["kernel"]["trouble"]
    assert "lockdown=integrity" in conditions["lockdown"]["trouble"]


def test_the_table_has_the_perf_string(tmp_path):
    unpack("zen4", tmp_path)
    assert "ibs_op/cnt_ctl=1,freq=1000/" in support.run("doctor", "--sysroot", tmp_path).stdout
