"""The cause evicted, against the victim's own timing: two CPUs of a guest may share no cache."""
import contextlib
import json
import os
import pathlib
import subprocess

import pytest

import causes
import support
from support import Tracer, workload

SECONDS = 3  # of the victim's CPU time


def victim_kib():
    """Just too much for the core's own cache: other tenants leave little of the last one."""
    files = pathlib.Path("/sys/devices/system/cpu/cpu0/cache").glob("index*/size")
    return sorted(int(file.read_text().strip("K\n")) for file in files)[-2] * 5 // 4


@contextlib.contextmanager
def working(cgroups, name, cpu, *command):
    procs = cgroups.make(f"lxc.payload.{name}") / "cgroup.procs"

    def enter():
        causes.favour()
        os.sched_setaffinity(0, {sorted(os.sched_getaffinity(0))[cpu]})
        procs.write_text("0")

    with subprocess.Popen(support.words(*command), preexec_fn=enter, text=True,
                          stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == "ready\n"
        yield process
        process.kill()


def hops(cgroups, cpu, neighbour, *command):
    with working(cgroups, neighbour, cpu, *command, 60), \
            working(cgroups, "victim", 0, workload("timed"), "chase", victim_kib(),
                    SECONDS) as victim:
        return json.loads(victim.stdout.readline())


@pytest.mark.parametrize("cpu", [0, -1], ids=["the same CPU", "another"])
def test_the_neighbour_is_named_only_if_the_victim_got_slower(cpu, cgroups, tmp_path):
    sampling = "--source", "timer", "-F", 1000, "-G", cgroups.path, "-f", "json"
    with Tracer(*sampling) as whole:
        with Tracer(*sampling, "--save", tmp_path / "old") as tracer:
            usual = hops(cgroups, -1, "calculator", workload("access"), "arithmetic", 64)
            tracer.stop()
        with Tracer(*sampling, "--save", tmp_path / "new") as tracer:
            slow = hops(cgroups, cpu, "hog", workload("timed"), "scan", 524288)
            tracer.stop()
        live = whole.report()
    for report in live, support.diff(tmp_path / "old", tmp_path / "new"):
        found = [each for each in report["causes"] if each["cause"] == "evicted"]
        suspects = {each["suspect"] for each in found} - {None}
        assert suspects <= {"hog"} and {each["owner"] for each in found} <= {"victim"}
        # Other tenants slow it down too, so only a steady difference is the hog's.
        if slow["fastest_ns"] > 3 * usual["slowest_ns"]:
            assert suspects, (usual, slow)
        elif slow["step_ns"] < 1.1 * usual["step_ns"]:
            assert not suspects, (usual, slow)
