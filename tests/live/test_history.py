"""serve --history, and reading it back."""
import contextlib
import os
import re
import stat
import subprocess

import pytest

import exporter
import support
import tmux
from support import report, run, sums

PERIOD = 0.2


def keeping(folder, cgroups, *args, source=("faults", "-c", 1), **options):
    return exporter.Exporter("--source", *source, "-G", cgroups.path, "--history", folder,
                             "--history-period", PERIOD, *args, **options)


def periods(folder, level=0):
    return sorted(folder.glob(f"*_{level}_*.memtrace"))


def next_periods(folder, count=2):
    """Waits until all that has happened is written, and returns the end of the last period."""
    for _ in range(count):
        newest = periods(folder)[-1:]
        support.wait_until(lambda: periods(folder)[-1:] != newest, "a period")
    return report("-i", folder)["end"]


def fault(cgroups, name, pages):
    support.fault_in([cgroups.make(name)], pages)


def faults(cgroups, *args):
    by_cgroup = sums(report(*args)["rows"], "cgroup")
    return {path.removeprefix(f"{cgroups.path}/"): count for path, count in by_cgroup.items()}


def test_a_range_has_its_own_samples_while_serve_runs(cgroups, tmp_path):
    folder = tmp_path / "new/history"
    with keeping(folder, cgroups) as server:
        fault(cgroups, "early", 700)
        between = next_periods(folder)
        fault(cgroups, "late", 300)
        for _ in range(20):
            server.scrape()
        support.wait_until(lambda: periods(folder, 1), "a coarser period")
        next_periods(folder)
        assert faults(cgroups, "-i", folder) == {"early": 700, "late": 300}
        assert faults(cgroups, "-i", folder, "--until", between) == {"early": 700}
        assert faults(cgroups, "-i", folder, "--since", between) == {"late": 300}
        assert faults(cgroups, "-i", folder, "--since", " 5 M ago", "-G",
                      f"{cgroups.path}/late") == {"late": 300}
        assert not any("gap" in note for note in report("-i", folder)["notes"])
        assert exporter.get(server.port, "/" + periods(folder)[0].name)[0] == 404
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    assert {stat.S_IMODE(path.stat().st_mode) for path in folder.iterdir()} == {0o600}
    lengths = [report("-i", path)["duration_s"] for path in periods(folder)[1:-1]]
    assert sorted(lengths)[len(lengths) // 2] == pytest.approx(PERIOD, rel=0.25)
    assert "reaches from" in run("-i", folder, "--until", "1d", status=1).stderr


def test_every_view_and_format_and_top(cgroups, tmp_path):
    with keeping(tmp_path, cgroups, source=("timer", "-F", 2000)) as server:
        cgroups.spawn("lxc.payload.web", support.workload("access"), "list", 65536, 1.5,
                      stdin=subprocess.DEVNULL).wait()
        next_periods(tmp_path)
        assert server.scrape().sum("memtrace_history_failures_total") == 0
    for view in ("summary", "data", "lines", "numa", "heat", "--by=comm,sym"):
        assert report(view, "-i", tmp_path)["samples"]["counted"] > 1000
    assert report("code", "-i", tmp_path, "--container", "web")["rows"][0]["sym"] == "list"
    assert "list" in run("-i", tmp_path, "-f", "folded").stdout
    assert "Waiting for memory over time" in run("-i", tmp_path, "-f", "html").stdout
    run("-i", tmp_path, "--save", tmp_path / "sum")
    assert report("code", "-i", tmp_path / "sum") == report("code", "-i", tmp_path)
    with tmux.Tmux(tmp_path) as screen:
        screen.open(120, 24, support.MEMTRACE, "top", "-i", tmp_path, "--since", "1h")
        screen.shows(r"^memtrace top +[\d:]+ to [\d:]+")

        def reaches_web():
            screen.press(".")
            return re.search(r"^web +100", screen.screen(), re.M)

        support.wait_until(reaches_web, "a period with samples")
        screen.press("Enter", "Enter")
        screen.shows(r"web > \d+ access")
        support.wait_until(lambda: screen.press(".") or "list in access" in screen.screen(), "it")


def test_a_kill_or_a_torn_file_loses_only_its_period(cgroups, tmp_path):
    with contextlib.suppress(AssertionError), keeping(tmp_path, cgroups) as server:
        fault(cgroups, "first", 100)
        next_periods(tmp_path)
        assert "another memtrace" in run("serve", "--history", tmp_path, status=1).stderr
        server.process.kill()
    with keeping(tmp_path, cgroups):
        fault(cgroups, "second", 200)
        next_periods(tmp_path, 7)
    for torn in periods(tmp_path, 1):
        torn.write_bytes(torn.read_bytes()[:torn.stat().st_size // 2])
    assert faults(cgroups, "-i", tmp_path) == {"first": 100, "second": 200}
    assert any("has a gap: from" in note for note in report("-i", tmp_path)["notes"])
    periods(tmp_path)[-3].write_bytes(b"")
    assert any("has gaps: from" in note for note in report("-i", tmp_path)["notes"])


def test_a_full_disk_leaves_a_gap_and_serve_goes_on(cgroups, tmp_path):
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=2m,mode=700", "none", tmp_path], check=True)
    try:
        with keeping(tmp_path, cgroups) as server:
            fault(cgroups, "before", 100)
            next_periods(tmp_path)
            with contextlib.suppress(OSError), open(tmp_path / "filler", "wb", 0) as filler:
                while True:
                    filler.write(bytes(4096))
            server.scrape_until(lambda now: now.sum("memtrace_history_failures_total") > 1, "it")
            (tmp_path / "filler").unlink()
            next_periods(tmp_path)
            fault(cgroups, "after", 200)
        assert faults(cgroups, "-i", tmp_path) == {"before": 100, "after": 200}
        assert any("gap" in note for note in report("-i", tmp_path)["notes"])
    finally:
        subprocess.run(["umount", tmp_path], check=True)


def test_diff_says_what_changed_at_a_time(cgroups, tmp_path):
    def work(pattern):
        cgroups.spawn("lxc.payload.web", support.workload("access"), pattern, 8192, 1,
                      stdin=subprocess.DEVNULL).wait()

    with keeping(tmp_path, cgroups, source=("timer", "-F", 1000)):
        work("arithmetic")
        at = next_periods(tmp_path)
        work("list")
    changes = support.diff(tmp_path, "--at", at)
    assert support.row(changes, sym="list", measure="share")["verdict"] == "rose"
    assert support.row(changes, sym="arithmetic", measure="share")["verdict"] == "fell"


def test_containers_get_waits_sizes_and_causes(cgroups):
    worker = cgroups.spawn("lxc.payload.web", support.workload("access"), "list", 262144, 60,
                           stdin=subprocess.DEVNULL, stdout=subprocess.PIPE)
    assert worker.stdout.readline() == b"ready\n"
    with exporter.Exporter("--source", "timer", "-F", 2000, "-G", cgroups.path,
                           "--history-period", "500ms") as server:
        metrics = server.scrape_until(
            lambda now: (now.sum("memtrace_working_set_bytes") or 0) > 64 << 20 and
            (now.sum("memtrace_wait_seconds_total") or 0) > 1 and
            now.sum("memtrace_cause_cost_ratio"), "the figures")
        worker.kill()
        worker.communicate()

    def value(name):
        series, = metrics.select(f"memtrace_{name}")
        assert series.labels == {"container": "web"}
        return series.value

    assert 0.5 < value("wait_seconds_total") / value("measured_seconds_total") <= 1
    costliest = max(metrics.select("memtrace_cause_cost_ratio"), key=lambda series: series.value)
    assert costliest.labels == {"container": "web", "cause": "dependent-loads"}
    assert 0.5 < costliest.value <= 1
    assert 30e-9 < value("latency_seconds") < 2e-6
    assert value("working_set_bytes") < 512 << 20
    assert 64 / 2e-6 < value("traffic_bytes_total") / value("wait_seconds_total") < 64 / 20e-9


@pytest.mark.parametrize("args, cause", [
    (["serve", "--history-size", "1G"], "needs --history"),
    (["serve", "--history", "h", "--history-size", "5k"], "at least 1 MiB"),
    (["serve", "--history", "h", "--history-period", "1ms"], "from 100ms"),
    (["--since", "5m"], "anything but a history, the folder of serve --history; leave it out"),
    (["-i", "h", "--since", "25:00"], "not a time"),
    (["-i", "h", "--since", "1m", "--until", "2m"], "before --until"),
    (["diff", "a", "b", "--at", "5m"], "a history and --at"),
    (["top", "-i", "/dev/null"], "one history"),
])
def test_wrong_usage(args, cause, tmp_path):
    assert cause in run(*args, status=2, cwd=tmp_path).stderr
    assert not os.listdir(tmp_path)
