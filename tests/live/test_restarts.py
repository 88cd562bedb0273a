"""Targets whose cgroup is removed and made again."""
import json

import pytest

import support
from live.test_containers import PAGES, container


@pytest.mark.parametrize("by_name", [False, True])
def test_a_report_follows_a_restart_and_notes_the_absence(cgroups, by_name):
    unit = f"{cgroups.directory.name}.service"
    first = cgroups.make(f"one/{unit}")
    target = ("--container", unit) if by_name else ("-G", first)
    with support.faults_tracer("-c", 1, *target, "--by", "cgroup", "--interval", "50ms") as tracer:
        def reports():
            return map(json.loads, tracer.process.stdout)

        assert not any("absent" in note for note in next(reports())["notes"])
        first.rmdir()
        support.wait_until(lambda: "absent" in str(next(reports())["notes"]), "the note")
        again = cgroups.make(f"{'two' if by_name else 'one'}/{unit}/worker")
        other = cgroups.make("one/other.service")

        def is_counted():
            support.fault_in([other, again], 100)
            rows = next(reports())["rows"]
            assert all(unit in row["cgroup"] for row in rows)
            return any(row["cgroup"].endswith("/worker") for row in rows)

        support.wait_until(is_counted, "the new cgroup's faults")


def test_a_real_container_is_followed_through_a_restart(tmp_path):
    first = container(tmp_path / "first")
    name, _ = first.__enter__()
    with support.faults_tracer("-c", 1, "--container", name, "--by", "container", "--interval",
                               "50ms") as tracer:
        first.__exit__(None, None, None)
        with container(tmp_path / "second") as (_, fill):
            def is_counted():
                fill()
                rows = json.loads(tracer.process.stdout.readline())["rows"]
                return support.sums(rows, "container")[name] >= PAGES

            support.wait_until(is_counted, "the new container's faults")
