"""--save of live runs, and diff of what it wrote."""
import json
import os

import pytest

from support import diff, report, row, run, sums, workload


@pytest.mark.parametrize("interval", [[], ["--interval", "100ms"]])
def test_a_live_run(tmp_path, interval):
    lines = run("--source", "faults", "-f", "json", "-o", tmp_path / "live", *interval, "--save",
                tmp_path / "profile", "--", "sh", "-c", "ls /; sleep 0.25; ls /")
    assert "usr" in lines.stdout
    text = (tmp_path / "live").read_text()
    live = [json.loads(one) for one in (text.splitlines() if interval else [text])]
    again = report("-i", tmp_path / "profile")
    assert again["samples"]["counted"] > 100
    assert sums(again["rows"], "cgroup") == sums([r for one in live for r in one["rows"]], "cgroup")
    assert interval or again == {**live[0], "symbol_reader_peak_bytes": None}
    assert "ls" in sums(report("-i", tmp_path / "profile", "--by", "comm")["rows"], "comm")


def test_an_unwritable_path_is_found_before_sampling(tmp_path):
    os.mkfifo(tmp_path / "fifo")
    (tmp_path / "link").symlink_to("elsewhere")
    for path in ("absent/profile", "fifo", "link", "."):
        said = run("--save", tmp_path / path, "--", "touch", tmp_path / "ran", status=1).stderr
        assert "cannot save" in said
    assert sorted(os.listdir(tmp_path)) == ["fifo", "link"]


def test_the_timer_by_function(tmp_path):
    for pattern in ("arithmetic", "list"):
        run("--source", "timer", "-F", "2000", "--save", tmp_path / pattern, "--",
            workload("access"), pattern, 8192, 0.3, input="")
    sides = tmp_path / "arithmetic", tmp_path / "list"
    report = diff(*sides, "--fail-on", "memory:+30", status=4)
    assert row(report, sym="list", measure="share")["verdict"] == "rose"
    assert row(report, sym="arithmetic", measure="share")["verdict"] == "fell"
    assert {row["measure"] for row in report["rows"]} == {"memory_share", "share"}
    diff(*reversed(sides), "--fail-on", "memory_share:+30")
    assert row(diff(sides[0], sides[0]), scope="all")["change"] == 0
