"""Page faults are exact, so they show whether each sample lands where it belongs."""
import csv
import io
import json
import os
import pathlib
import resource
import signal
import subprocess

import pytest

import support
from support import FAULTS, Paused, Tracer, fault_in, faults_tracer, sums


def test_each_cgroup_gets_its_exact_count(cgroups):
    wanted = {"web": 1000, "db": 25000, "db/replica": 7}
    with faults_tracer() as tracer:
        for name, pages in wanted.items():
            fault_in([cgroups.make(name)], pages)
        counted = sums(tracer.report()["rows"], "cgroup")
    assert counted[f"{cgroups.path}/web"] == 1000
    assert counted[f"{cgroups.path}/db/replica"] == 7
    # The replica's workload ends its life one level up.
    assert 25000 <= counted[f"{cgroups.path}/db"] < 25020


def test_intervals_lose_nothing_between_them(cgroups, tmp_path):
    names = ["a", "b"]
    with faults_tracer("--interval", "20ms", "-G", cgroups.path, "-o", tmp_path / "out") as tracer:
        workloads = [subprocess.Popen([FAULTS, "300000", cgroups.make(name)]) for name in names]
        assert [workload.wait() for workload in workloads] == [0, 0]
        assert tracer.stop() == ""
    reports = [support.balanced(json.loads(line))
               for line in (tmp_path / "out").read_text().splitlines()]
    counted = sums([row for report in reports for row in report["rows"]], "cgroup")
    assert sum(bool(report["rows"]) for report in reports) > 3
    assert [counted[f"{cgroups.path}/{name}"] for name in names] == [300000, 300000]


def test_a_full_table_loses_detail_but_not_the_total(cgroups):
    directories = [cgroups.make(str(number)) for number in range(160)]
    with Paused(100, *directories, cpu=0) as workload, \
            faults_tracer("--slots", 16, "-p", workload.pid) as tracer:
        # Stopped, it cannot empty the table.
        tracer.process.send_signal(signal.SIGSTOP)
        workload.go()
        tracer.process.send_signal(signal.SIGCONT)
        report = tracer.report()
    counted = sums(report["rows"], "cgroup")
    assert report["samples"]["counted"] == 16000
    assert report["samples"]["folded"] == counted.pop("(other)") > 10000
    assert set(counted.values()) == {100}


def test_cpus_that_compete_for_a_small_table_lose_nothing(cgroups):
    with faults_tracer("-c", 1, "--slots", 256, "--by", "cgroup,page",
                       "-G", cgroups.path) as tracer:
        workloads = [subprocess.Popen([FAULTS, "-s", "100000", cgroups.make(name)])
                     for name in "abc"]
        assert [workload.wait() for workload in workloads] == [0, 0, 0]
        counted = sums(tracer.report()["rows"], "cgroup")
    assert [counted[f"{cgroups.path}/{name}"] for name in "abc"] == [100000] * 3


def test_the_programs_are_the_same_with_all_of_the_kernels_types():
    """With no room for a file, libbpf gets the kernel's BTF in place of the extract."""
    def tags(**options):
        with support.Tracer("--source", "timer", "--stacks", "code", "-p", os.getpid(),
                            **options) as tracer:
            return {each["prog_tag"] for each in support.descriptors(tracer.process.pid)
                    if "prog_type" in each}

    extracted = tags()
    assert len(extracted) >= 2 and extracted == tags(
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (8192, 8192)))


def test_a_cgroup_born_and_removed_meanwhile_keeps_its_name(cgroups):
    names = [f"short-{number}" for number in range(200)]
    with faults_tracer("-G", cgroups.directory) as tracer:
        fault_in([cgroups.directory / name for name in names], 5, "-r")
        counted = sums(tracer.report()["rows"], "cgroup")
    assert [counted[f"{cgroups.path}/{name}"] for name in names] == [5] * 200


def test_major_faults_are_told_apart(cgroups):
    data = support.BUILD / f"major-{os.getpid()}"
    with open(data, "wb") as file:
        file.write(bytes(64 * os.sysconf("SC_PAGESIZE")))
        file.flush()
        os.fsync(file.fileno())
    with faults_tracer("-G", cgroups.make("disk")) as tracer:
        fault_in([cgroups.make("disk")], 40, "-m", data)
        fault_in([cgroups.make("disk")], 300)
        report = tracer.report()
    data.unlink()
    [row] = report["containers"]
    assert (row["major_faults"], row["minor_faults"]) == (40, 300)
    assert "40 major faults" in report["findings"][0]


def test_what_faults_cannot_tell_is_null(cgroups):
    with faults_tracer("-G", cgroups.make("a")) as tracer:
        fault_in([cgroups.make("a")], 10)
        [row] = tracer.report()["rows"]
    assert (row["op"], row["level"], row["events"]) == ("unknown", "unknown", 10)
    assert {row[name] for name in ("latency_sum", "latency_p99", "hitm", "tlb_misses")} == {None}


def test_a_period_scales_the_events():
    with Paused(100000, cpu=0) as workload, faults_tracer("-c", 100, "-p", workload.pid) as tracer:
        workload.go()
        [row] = tracer.report()["rows"]
    assert row["events"] == 100 * row["samples"] == pytest.approx(100000, rel=0.05)


@pytest.mark.parametrize("spell", [lambda tree: tree.path + "/in",
                                   lambda tree: tree.path[1:] + "/in/",
                                   lambda tree: f"0::{tree.path}/in\n",
                                   lambda tree: tree.directory / "in"])
def test_cgroup_target_takes_descendants_and_no_others(cgroups, spell):
    cgroups.make("in")
    with faults_tracer("-G", spell(cgroups)) as tracer:
        fault_in([cgroups.make("in/deep/er"), cgroups.make("in-not")], 50)
        report = tracer.report()
    assert +sums(report["rows"], "cgroup") == {f"{cgroups.path}/in/deep/er": 50}
    assert report["samples"]["filtered"] >= 50


def test_container_target_finds_a_name_in_the_path(cgroups):
    name = f"web{os.getpid()}"
    directories = [cgroups.make(f"lxc.payload.{name}/init.scope"), cgroups.make("lxc.payload.db")]
    with faults_tracer("--container", name, "--by", "container") as tracer:
        fault_in(directories, 30)
        assert sums(tracer.report()["rows"], "container") == {name: 30}


def test_pid_target_takes_later_threads_and_no_other_process():
    with Paused("-t", 4, 5000) as workload, \
            faults_tracer("-p", workload.pid, "--by", "pid,tid") as tracer:
        fault_in([], 1000)
        workload.go()
        rows = tracer.report()["rows"]
    assert {row["pid"] for row in rows} == {workload.pid}
    later = [row["samples"] for row in rows if row["tid"] != workload.pid]
    assert later == pytest.approx([5025] * 4, abs=25)


def test_cpu_target():
    with Paused(100, cpu=0) as outside, Paused(200, cpu=1) as inside, \
            faults_tracer("-C", 1, "-p", f"{outside.pid},{inside.pid}",
                          "--by", "cpu,node") as tracer:
        outside.go()
        inside.go()
        report = tracer.report()
    node = next(pathlib.Path("/sys/devices/system/cpu/cpu1").glob("node*")).name
    assert sums(report["rows"], "cpu", "node") == {(1, int(node[4:])): 200}
    assert report["cpus_covered"] == 1


def test_command_takes_its_children_into_any_cgroup(cgroups):
    script = f"{FAULTS} 700 {cgroups.make('a')} & ({FAULTS} 900 {cgroups.make('b')}); wait"
    report = support.report("--source", "faults", "--by", "cgroup,comm", "--", "sh", "-c", script)
    counted = sums(report["rows"], "cgroup", "comm")
    assert counted[f"{cgroups.path}/a", "faults"] == 700
    assert counted[f"{cgroups.path}/b", "faults"] == 900
    assert {row["comm"] for row in report["rows"]} == {"sh", "faults"}


def test_top_sums_the_rest(cgroups):
    with Paused(10, *[cgroups.make(name) for name in "abcde"], cgroups.make("e")) as workload, \
            Tracer("--source", "faults", "-p", workload.pid, "--by", "cgroup", "-n", 2,
                   "-f", "csv") as tracer:
        workload.go()
        rows = list(csv.DictReader(io.StringIO(tracer.stop())))
    assert [(row["cgroup"], row["samples"]) for row in rows] == [
        (f"{cgroups.path}/e", "20"), (f"{cgroups.path}/a", "10"), ("(other)", "30")]


@pytest.mark.parametrize("depth, start", [(40, "/memtrace-test"), (60, "/.../")])
def test_a_deep_cgroup_is_named_up_to_the_limit(cgroups, depth, start):
    below = "/".join(map(str, range(depth)))
    with Paused(10, cgroups.make(below)) as workload, faults_tracer("-p", workload.pid) as tracer:
        workload.go()
        [row] = tracer.report()["rows"]
    assert row["cgroup"].startswith(start) and row["cgroup"].endswith(below[-100:])
