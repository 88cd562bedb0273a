"""doctor's verdicts and causes, where the guest's kernel really is in that state."""
import json
import subprocess

import pytest

import support
from guest.qemu import CGROUPS


def doctor(guest, *args, under="", status=0):
    return json.loads(guest.run(f"{under} memtrace doctor -f json {' '.join(args)}",
                                status=status).stdout)


def cause(report, method):
    row, = (row for row in report["rows"] if row["method"] == method)
    assert bool(row["available"]) == (row["cause"] is None)
    return row["cause"]


def configs(report):
    return [(group["pmu"], group["cpus"], [event["config"] for event in group["events"]])
            for group in report["groups"]]


def troubles(report):
    return {row["name"] for row in report["conditions"] if row["trouble"]}


def test_a_dump_plans_the_same_groups_on_another_machine(guest, tmp_path):
    guest.pmu("hybrid")
    report = doctor(guest, "--dump", "dump")
    assert (report["source"], cause(report, "precise"), troubles(report)) == ("pebs", None, set())
    assert configs(report) == [
        ("cpu_core", "0", ["0x8203", "0x1cd"]), ("cpu_core", "0", ["0x2cd"]),
        ("cpu_atom", "1", ["0x5d0"]), ("cpu_atom", "1", ["0x6d0"])]
    archive = guest.start("tar c dump").wait(text=False).stdout
    subprocess.run(["tar", "x", "-C", tmp_path], input=archive, check=True)
    elsewhere = support.run("doctor", "-f", "json", "--sysroot", tmp_path / "dump").stdout
    assert configs(json.loads(elsewhere)) == configs(report)


@pytest.mark.on("intel", "amd")
def test_a_guest_without_a_pmu(guest):
    report = doctor(guest)
    assert report["source"] == "timer"
    assert "virtual machine" in cause(report, "precise")
    refusal = guest.memtrace("--source", "precise", "-d", 1, status=3).stderr
    assert "virtual machine" in refusal and len(refusal.splitlines()) == 1


def test_a_pmu_whose_counters_are_all_taken(guest):
    guest.pmu("skx", counters=1)
    guest.start("exec perf stat -a -e cpu/event=1/D -- sh -c 'echo held >&2; sleep 999'"
                ).wait_for("held")
    assert "no counter" in cause(doctor(guest, "--source", "precise", status=3), "precise")
    assert any("never got a counter" in note for note in guest.report("-d", 0.2)["notes"])


@pytest.mark.on("arm")
def test_spe_that_another_reader_holds(guest):
    guest.pmu("spe")
    guest.tracer()
    assert "another program" in cause(doctor(guest, "--source", "precise", status=3), "precise")


def test_missing_capabilities_and_btf(guest):
    guest.pmu("spr")
    assert "sudo" in cause(doctor(guest, under="confine user none", status=3), "precise")
    report = doctor(guest, under="confine user bpf,perfmon", status=3)
    assert "perf_event_paranoid" in cause(report, "timer")
    guest.change("mount -t tmpfs none /sys/kernel/btf", "umount /sys/kernel/btf")
    assert "BTF" in cause(doctor(guest, status=3), "precise")


def test_namespaces(guest):
    guest.pmu("spr")
    report = doctor(guest, under=f"confine cgroup-namespace {CGROUPS} unshare -pf --mount-proc")
    assert troubles(report) == {"PID namespace", "cgroup namespace"}
