"""diff of live runs of programs with a known fault, and of their fixes."""
import subprocess

import pytest

import causes
from support import diff, row, run, workload

TIMER = "--source", "timer", "-F", 1000


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder, rates = tmp_path_factory.mktemp("runs"), {}

    def of(case, *versions):
        """The profiles, and then --ops for them."""
        for version in set(versions):
            if (case, version) not in rates:
                done = run(*TIMER, "--save", folder / f"{case}.{version}", "--", workload("causes"),
                           case, version, 2, preexec_fn=causes.favour)
                rates[case, version] = done.stderr.split(" operations")[0].split()[-1]
        return ([folder / f"{case}.{version}" for version in versions],
                "--ops=" + ",".join(rates[case, version] for version in versions))
    return of


def cause_of(report, name):
    found, = (each for each in report["cause_changes"] if each["cause"] == name)
    return found


@pytest.mark.parametrize("case, factor", [("malloc_trim_storm", 3), ("list_chase", 10)])
def test_a_fix_passes_and_the_return_of_its_fault_fails(saved, case, factor):
    cause = causes.FAULTS[case].cause
    sides, ops = saved(case, "bad", "fixed")
    fixed = diff(*sides, ops, "--fail-on", "time:+10%")
    time = row(fixed, scope="all", measure="cpu_time")
    assert fixed["per"] == "operation" and time["old"] > factor * time["new"]
    assert row(fixed, scope="all", measure="wait")["verdict"] == "fell"
    assert cause_of(fixed, cause)["verdict"] == "went"

    sides, ops = saved(case, "fixed", "bad")
    diff(*sides, ops, "--fail-on", "time:+10%", status=4)
    back = diff(*sides, "--fail-on", "cause:+10", status=4)
    assert cause_of(back, cause)["verdict"] == "came"
    assert cause_of(back, cause)["fix"] in " ".join(back["findings"])


def test_a_share_neither_fails_a_fix_nor_passes_its_undoing(saved):
    for versions, way in ((("bad", "fixed"), "fell"), (("fixed", "bad"), "rose")):
        sides, _ = saved("malloc_trim_storm", *versions)
        report = diff(*sides, "--fail-on", "memory:+5", status=5)
        assert f"the wait behind it surely {way}" in " ".join(report["findings"])


def test_a_share_does_not_pass_a_chase_that_runs_as_long(saved):
    sides, _ = saved("list_chase", "fixed", "bad")
    diff(*sides, "--fail-on", "memory:+30", status=5)
    diff(*sides, "--fail-on", "latency:+50%", status=4)


@pytest.mark.parametrize("source", [TIMER, ("--source", "faults", "-c", 1)])
def test_a_command_is_judged_by_its_cpu_seconds(source, tmp_path):
    for name, seconds in (("old", 0.5), ("new", 1)):
        run(*source, "--save", tmp_path / name, "--", workload("access"), "arithmetic", 1024,
            seconds, stdin=subprocess.DEVNULL)
    report = diff(tmp_path / "old", tmp_path / "new", "--fail-on", "time:+50%", status=4)
    time = row(report, scope="all", measure="cpu_time")
    assert report["per"] == "run"
    assert (time["old"], time["new"]) == pytest.approx((0.5, 1), abs=0.03)
    diff(tmp_path / "new", tmp_path / "old", "--fail-on", "time:+0%")


def test_the_timer_by_function(tmp_path):
    for pattern in ("arithmetic", "list"):
        run("--source", "timer", "-F", "2000", "--save", tmp_path / pattern, "--",
            workload("access"), pattern, 8192, 0.3, stdin=subprocess.DEVNULL)
    sides = tmp_path / "arithmetic", tmp_path / "list"
    report = diff(*sides, "--fail-on", "memory:+30", status=4)
    for measure in ("share", "cpu_time"):
        assert row(report, sym="list", measure=measure)["verdict"] == "rose"
        assert row(report, sym="arithmetic", measure=measure)["verdict"] == "fell"
    diff(*reversed(sides), "--fail-on", "memory_share:+30")
    assert row(diff(sides[0], sides[0]), scope="all", measure="memory_share")["change"] == 0
