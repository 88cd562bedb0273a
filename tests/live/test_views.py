"""code, heat and numa on this machine's timer and page faults."""
import json
import pathlib

import pytest

import support
from addresses import MIB, PAGE, sized


def test_the_pages_that_a_function_faults_in():
    report = support.report("code", "--source", "faults", "--", "sh", "-c",
                            f"{support.workload('access')} reads 16384 0 </dev/null >/dev/null")
    top = report["rows"][0]
    assert report["working_set_basis"] == "faults" and top["working_set_unit"] == "page"
    assert top["working_set_bytes"] <= 16 * MIB
    # A huge page is one fault.
    assert top["working_set_bytes"] >= 8 * MIB or top["working_set_is_lower_bound"]


def live(tmp_path, *args):
    support.run("heat", "-f", "json", "-o", tmp_path / "report", *args, input="")
    return support.balanced(json.loads((tmp_path / "report").read_text()))


@pytest.mark.parametrize("pattern", ["reads", "list"])
def test_the_timer_sizes_a_table_against_the_resident_size(pattern, tmp_path):
    report = live(tmp_path, "--source", "timer", "-F", 2000, "--", support.workload("access"),
                  pattern, 32768, 1)
    assert report["basis"] == "time"
    assert 0.5 <= sized(report, 90)[0] / (0.9 * 32 * MIB) <= 2
    assert 32 * MIB <= report["rows"][0]["resident_bytes"] <= 40 * MIB
    assert max(report["maps"][0]["bands"], key=lambda band: band["share"])["region"] == "[anon]"


def test_faults_are_counted_not_estimated():
    """The workload faults the same 64 pages in again and again."""
    with support.Paused(3200) as work, support.faults_tracer("heat", "-p", work.pid) as tracer:
        work.go()
        report = tracer.report()
    assert report["basis"] == "faults"
    assert [sized(report, percent) for percent in (50, 90)] == [
        (32 * PAGE, False), (58 * PAGE, False)]


@pytest.mark.parametrize("source", ["timer", "faults"])
def test_live_samples_fall_on_this_machines_nodes(source, tmp_path):
    nodes = {int(path.name[4:]) for path in pathlib.Path("/sys/devices/system/node").glob("node*")}
    support.run("numa", "--source", source, "--save", tmp_path / "saved", "--",
                support.workload("access"), "reads", 4096, 0.4, input="")
    found = {row["memory-node"] for row in support.report("numa", "-i", tmp_path / "saved")["rows"]}
    assert found & nodes and found <= nodes | {None}
