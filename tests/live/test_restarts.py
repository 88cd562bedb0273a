"""Targets whose cgroup is removed and made again."""
import json
import pathlib

import pytest

import exporter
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


@pytest.mark.parametrize("by_name", [False, True])
def test_the_exporter_says_while_its_target_is_absent(cgroups, by_name):
    unit = cgroups.make(f"{cgroups.directory.name}.service")
    target = ("--container", unit.name) if by_name else ("-G", unit)
    with exporter.Exporter("--source", "faults", "-c", 1, *target) as server:
        def wait_for(absent, status):
            server.scrape_until(lambda now: now.sum("memtrace_absent_targets") == absent, "it")
            support.wait_until(lambda: exporter.get(server.port, "/healthz")[0] == status, "health")

        for restarts in range(1, 3):
            unit.rmdir()
            wait_for(1, 503)
            assert f"'{target[1]}' is absent" in exporter.get(server.port, "/healthz")[1].decode()
            unit.mkdir()
            wait_for(0, 200)
            support.fault_in([unit], 1000)
            server.scrape_until(
                lambda now: now.sum("memtrace_page_faults_total") == 1000 * restarts, "the faults")
        children = pathlib.Path(f"/proc/{server.pid}/task/{server.pid}/children").read_text()
        for child in children.split():
            assert server.status("CapEff") in pathlib.Path(f"/proc/{child}/status").read_text()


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
