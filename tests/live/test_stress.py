"""Under abuse the books balance, and nothing crashes, hangs or stays behind."""
import json
import os
import random
import signal
import subprocess
import time

import pytest

import support
from support import FAULTS, MEMTRACE, Paused, Tracer, fault_in, faults_tracer, run, sums

BPFTOOL = "/usr/sbin/bpftool"


def test_5000_cgroups_churning(cgroups):
    names = [f"c{number}" for number in range(5000)]
    with faults_tracer("-G", cgroups.path) as tracer:
        fault_in([cgroups.directory / name for name in names], 3, "-r")
        counted = sums(tracer.report()["rows"], "cgroup")
    assert {counted[f"{cgroups.path}/{name}"] for name in names} == {3}


@pytest.mark.parametrize("source", ["faults", "timer"])
def test_a_storm_of_fork_and_exec(source):
    storm = "for j in 1 2; do (for i in $(seq 700); do /bin/true; done) & done; wait"
    report = support.report("--source", source, "--by", "pid,comm,dso", "--", "sh", "-c", storm)
    assert {row["comm"] for row in report["rows"]} <= {"sh", "seq", "true", "(other)"}
    assert not any("true" in (row["dso"] or "") for row in report["rows"] if row["comm"] == "seq")
    if source == "faults":
        assert len({row["pid"] for row in report["rows"] if row["comm"] == "true"}) == 1400


def test_a_reused_pid_is_not_the_target(tmp_path):
    """In a PID namespace of its own, the test can choose the next pid."""
    script = f"""
        sleep 60 & keeper=$!
        sleep 60 & victim=$!
        {MEMTRACE} -v --source faults -p $keeper,$victim --by comm -f json -o out 2>log & tracer=$!
        until grep -q 'memtrace: sampling' log; do sleep 0.01; done
        kill $victim; wait $victim
        echo $((victim - 1)) >/proc/sys/kernel/ns_last_pid
        {FAULTS} 5000 & test $! = $victim || exit 9
        wait $victim; kill $keeper; wait $tracer"""
    subprocess.run(["unshare", "--pid", "--fork", "--kill-child", "--mount-proc",
                    "sh", "-c", script], cwd=tmp_path, check=True, timeout=60)
    report = support.balanced(json.loads((tmp_path / "out").read_text()))
    assert "faults" not in sums(report["rows"], "comm")
    assert report["samples"]["filtered"] >= 5000


def test_2000_threads_under_one_pid():
    with Paused("-t", 2000, 20) as workload, \
            faults_tracer("-p", workload.pid, "--by", "tid") as tracer:
        workload.go()
        threads = sums(tracer.report()["rows"], "tid")
    del threads[workload.pid]
    assert len(threads) == 2000 and min(threads.values()) >= 20


def test_the_run_ends_when_the_target_dies():
    with Paused(100) as workload, faults_tracer("-p", workload.pid, "-d", 600) as tracer:
        workload.go()
        workload.process.kill()
        printed, _ = tracer.process.communicate(timeout=30)
    assert support.balanced(json.loads(printed))["samples"]["counted"] == 100


def test_every_table_full(cgroups, tmp_path):
    directories = [cgroups.make(str(number)) for number in range(60)]
    with Paused("-s", 4000, *directories) as workload, \
            faults_tracer("-c", 1, "--slots", 4, "-p", workload.pid,
                          "--save", tmp_path / "all") as tracer:
        workload.go()
        assert tracer.report()["samples"]["folded"] > 0
    for view in ("summary", "code", "data", "heat"):
        report = json.loads(run(view, "-i", tmp_path / "all", "-f", "json").stdout)
        assert report["samples"]["counted"] == 240000


def test_two_memtraces_at_once(cgroups):
    with faults_tracer("-G", cgroups.make("a")) as one, \
            faults_tracer("-c", 1, "-G", cgroups.make("a"), "--by", "page") as other:
        fault_in([cgroups.make("a")], 50000)
        assert [each.report()["samples"]["counted"] for each in (one, other)] == [50000, 50000]


def test_samples_that_map_calls_make_the_kernel_skip_are_estimated(cgroups):
    with Tracer("--source", "timer", "-F", 2000, "--by", "cgroup", "-f", "json") as tracer:
        hammer = cgroups.spawn("a", "nice", "-n", "-20", support.workload("map_hammer"), 1,
                               stdout=subprocess.PIPE)
        due = int(hammer.communicate()[0]) / 500000
        report = tracer.report()
    counted = sums(report["rows"], "cgroup")[f"{cgroups.path}/a"]
    assert counted < 0.95 * due
    assert report["samples"]["skipped"] >= 0.7 * (due - counted)


def test_a_closed_pipe_ends_the_run():
    with Tracer("--interval", "10ms", "-f", "json") as tracer:
        tracer.process.stdout.readline()
        tracer.process.stdout.close()
        assert tracer.process.wait(timeout=30) == 1
        assert "Broken pipe" in tracer.process.stderr.read()


@pytest.mark.parametrize("option", ["-o", "--save"])
def test_a_full_disk_is_an_error(tmp_path, option):
    script = f"""mount -t tmpfs -o size=4k none {tmp_path} && echo full >{tmp_path}/other &&
                 exec {MEMTRACE} -d 50ms {option} {tmp_path}/out"""
    done = subprocess.run(["unshare", "-m", "sh", "-c", script], capture_output=True, text=True)
    assert done.returncode == 1 and "No space left" in done.stderr


def test_signals_at_any_moment(cgroups):
    chance = random.Random(8)
    for _ in range(25):
        number = chance.choice([signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
        process = cgroups.spawn("a", MEMTRACE, "-f", "json", "-d", "0.1", stdout=subprocess.PIPE)
        time.sleep(chance.uniform(0, 0.35))
        process.send_signal(number)
        printed, _ = process.communicate(timeout=30)
        if process.returncode == 0:
            support.balanced(json.loads(printed))
        else:
            assert (process.returncode, printed) == (-number, b"")
    support.wait_until(lambda: not (cgroups.make("a") / "cgroup.procs").read_text(), "its children")


def test_nothing_is_left_after_sigkill(cgroups):
    def exists(kind, number):
        return not subprocess.run([BPFTOOL, kind, "show", "id", number],
                                  capture_output=True).returncode

    procs = cgroups.make("a") / "cgroup.procs"
    with Tracer("code", "--", "sh", "-c", "exec sleep 60 >/dev/null 2>&1",
                preexec_fn=lambda: procs.write_text("0")) as tracer:
        held = {(kind, each[f"{kind}_id"]) for each in support.descriptors(tracer.process.pid)
                for kind in ("prog", "map", "link") if f"{kind}_id" in each}
        assert {kind for kind, _ in held} == {"prog", "map", "link"}
        assert all(exists(*each) for each in held)
        os.kill(tracer.process.pid, signal.SIGKILL)
    # An open event would keep its program. Only the user's own command lives on.
    support.wait_until(lambda: not any(exists(*each) for each in held), "BPF objects to go")
    support.wait_until(lambda: len(procs.read_text().split()) <= 1, "its helper to end")
