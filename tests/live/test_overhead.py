"""The rate follows the budget, and counts stay right while it changes."""
import json
import os
import pathlib
import re
import subprocess
import time

import pytest

import support
from support import FAULTS, Tracer, faults_tracer


def rates(tracer):
    return [int(hz) for hz in re.findall(r"rate: (\d+) Hz", tracer.said)]


def timer_rate(*args):
    with Tracer("--source", "timer", "--by", "cgroup", *args) as tracer:
        tracer.stop()
    return rates(tracer)[0]


def test_the_rate_follows_the_budget_down_to_a_floor():
    assert timer_rate("--overhead", "0.001%") == 10
    assert timer_rate("--overhead", "8") > 2 * timer_rate("--overhead", "0.5")


def test_a_frequency_overrides_the_budget():
    report = support.report("--source", "timer", "--by", "cgroup", "--overhead", "0.001",
                            "-F", 1000, "--", "sh", "-c",
                            f"exec {support.workload('spin')} 0.2 >/dev/null")
    [row] = report["rows"]
    assert row["events"] == row["samples"] * 1000000
    assert 0 < report["overhead"] < 0.5


def test_summed_periods_match_cpu_time_across_a_change_of_rate(tmp_path):
    # A report every millisecond uses up the budget, so the rate has to fall.
    with Tracer("--source", "timer", "--by", "pid", "--overhead", "1.5", "--interval", "1ms",
                "-f", "json", "-o", tmp_path / "out") as tracer:
        with subprocess.Popen(["nice", "-n", "-20", support.workload("spin"), "9"],
                              stdout=subprocess.PIPE) as spinner:
            cpu_ns = int(spinner.stdout.read().split()[0])
        tracer.stop()
    rows = [row for line in (tmp_path / "out").read_text().splitlines()
            for row in support.balanced(json.loads(line))["rows"] if row["pid"] == spinner.pid]
    assert len({row["events"] // row["samples"] for row in rows}) > 1
    assert rates(tracer)[-1] < rates(tracer)[0]
    assert sum(row["events"] for row in rows) == pytest.approx(cpu_ns, rel=0.05)


def test_a_budget_makes_faults_an_estimate(cgroups):
    with faults_tracer("--overhead", "1", "-G", cgroups.make("a")) as tracer:
        faults = 0
        for _ in range(100):
            subprocess.run([FAULTS, "1000000", cgroups.make("a")], check=True)
            faults += 1000000
            if tracer.seconds() > 2.5:
                break
        [row] = tracer.report()["rows"]
    assert row["samples"] < 0.8 * faults
    assert row["events"] == pytest.approx(faults, rel=0.01)


@pytest.mark.parametrize("rate, is_exact", [((), False), (("-c", 1), True)])
def test_a_storm_of_faults_is_thinned_unless_a_period_is_given(cgroups, rate, is_exact):
    with faults_tracer(*rate, "--by", "cgroup,page", "-n", 1, "-G", cgroups.make("a")) as tracer:
        support.fault_in([cgroups.make("a")], 400000)
        report = tracer.report()
    assert (report["samples"]["counted"] >= 400000) == is_exact
    assert any("estimates" in note for note in report["notes"]) != is_exact
    assert sum(row["events"] for row in report["rows"]) == pytest.approx(400000, rel=0.02)


def test_the_report_gives_way_but_sampling_and_the_command_do_not():
    script = "trap 'cut -d\" \" -f19 /proc/$PPID/stat /proc/$$/stat; exit' TERM; " \
             "cut -d' ' -f19 /proc/$PPID/stat; sleep 60 & wait"
    done = support.run("--source", "faults", "-d", 2, "-o", "/dev/null", "--", "sh", "-c", script)
    ours = os.nice(0)
    assert list(map(int, done.stdout.split())) == [ours, max(ours, 5), ours]


def test_the_printed_costs_add_up_to_the_cpu_time(cgroups):
    process = cgroups.spawn("a", support.MEMTRACE, "code", "-d", 1, "-F", 1, "-f", "json",
                            stdout=subprocess.PIPE)
    report = json.loads(process.communicate()[0])
    used_s = int((cgroups.make("a") / "cpu.stat").read_text().split()[1]) / 1e6
    sampling_s = report["overhead"] * report["duration_s"] * report["cpus_covered"]
    assert sampling_s + report["start_and_report_cpu_s"] == pytest.approx(used_s, rel=0.25)


def churning(cgroups, kind):
    return cgroups.spawn(kind, support.workload("churn"), kind, 100)


def wait_for_line(tracer, words):
    support.wait_until(lambda: words in tracer.process.stderr.readline(), words, timeout=60)


def test_bystanders_that_keep_mapping_cause_no_records(cgroups, tmp_path):
    with support.Paused(100) as target, \
            faults_tracer(*support.BY_RECORDS, "--save", tmp_path / "profile", "-p",
                          target.pid) as tracer:
        churning(cgroups, "mmap")
        wait_for_line(tracer, "mappings: no records")
        events = pathlib.Path(f"/proc/{tracer.process.pid}/maps").read_text().count("[perf_event]")
        target.go()
        report = tracer.report()
    assert events == os.cpu_count()
    assert any("too often to follow" in note for note in report["notes"])
    assert all(row["sym"] for row in report["rows"])


def test_short_programs_keep_their_names_on_a_small_budget(cgroups):
    with faults_tracer("--overhead", 0.1, "--by", "comm,program,dso,region", "-G",
                       cgroups.path) as tracer:
        churning(cgroups, "shells")
        time.sleep(2)
        rows = [row for row in tracer.report()["rows"] if row["comm"] == "sh"]
    files = support.sums(rows, "dso")
    assert files["libc.so.6"] and files[None] <= 0.02 * files.total()
    assert {row["program"] for row in rows} <= {os.path.basename(os.path.realpath("/bin/sh")), None}


def test_tasks_pay_for_no_records_of_their_mappings():
    with faults_tracer("data") as tracer:
        maps = pathlib.Path(f"/proc/{tracer.process.pid}/maps").read_text()
    assert maps.count("[perf_event]") == os.cpu_count()


def report_on_a_spent_budget(*args):
    work = f"exec {support.workload('access')} arithmetic 16 1.4 </dev/null >/dev/null"
    out = support.run("--source", "timer", "--by", "comm,sym", "--overhead", 0.001, "-f", "json",
                      *args, "--", "sh", "-c", work)
    return support.balanced(json.JSONDecoder().raw_decode(out.stdout)[0])


def test_files_wait_for_the_report_while_the_budget_is_spent():
    report = report_on_a_spent_budget()
    assert "arithmetic" in report["rows"][0]["sym"] and not report["samples"]["folded"]
    assert any("even at its least rate" in note for note in report["notes"])


def test_names_are_given_up_and_counted_where_the_report_has_no_budget_either():
    first = report_on_a_spent_budget("--interval", "1s")
    assert first["samples"]["folded"] == support.sums(first["rows"], "sym")["(other)"] > 0
    assert any("would have exceeded the budget" in note for note in first["notes"])


def test_ticks_that_an_idle_cpu_misses_are_no_loss():
    """One CPU is kept busy, so that there is much to compare with. The others may be idle."""
    work = f"{support.workload('access')} arithmetic 16 1 </dev/null >/dev/null"
    report = support.report("--source", "timer", "--by", "cgroup", "-F", 10000, "--",
                            "taskset", "-c", min(os.sched_getaffinity(0)), "sh", "-c", work)
    assert report["samples"]["counted"] > 5000
    assert report["samples"]["skipped"] <= 0.1 * report["samples"]["seen"]
