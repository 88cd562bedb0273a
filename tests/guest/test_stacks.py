import re

import pytest

import support
from guest.script import access


@pytest.mark.on("arm")
def test_each_caller_gets_its_faults(guest):
    lines = guest.run("memtrace --source faults -f folded -- /workloads/callers faults").stdout
    faults = dict(re.findall(r";main;(heavy|light);touch (\d+)$", lines, re.MULTILINE))
    # On two nodes, a slow run can also take the faults by which the kernel balances them.
    assert 300 <= int(faults["heavy"]) < 310 and 100 <= int(faults["light"]) < 110, lines


def test_a_precise_event_takes_the_program_that_reads_stacks(guest):
    guest.pmu("spr")
    report = guest.trace([access(data_src=0x11a68101042, weight=200, period=1000, count=50)],
                         "code", "--stacks")
    assert report["source"] == "pebs"
    assert support.sums(report["stacks"], "level", of="wait_cycles") == {"DRAM": 50 * 1000 * 200}
    assert [row["stack"] for row in report["stacks"] if ";main;" not in row["stack"]] == []


@pytest.mark.on("intel", also=["7.3"])
@pytest.mark.parametrize("model", ["spr", "ibs"])
def test_a_chain_that_the_driver_took_loses_its_leaf_and_shows_its_cut(guest, model):
    guest.pmu(model)
    load = access(data_src=0x11a68101042, weight=200, period=1000, skid=1)
    tracer = guest.tracer("--by", "comm,stack")
    guest.feed("comm shallow", "descend 100", load, "comm deep", "descend 100", load)
    stacks = {row["comm"]: row["stack"] for row in tracer.report()["rows"]}
    assert "[more callers]" in stacks["deep"] and "[more callers]" not in stacks["shallow"]
    assert (stacks["shallow"].count("descend"), ";main;" in stacks["shallow"]) == (101, True)
