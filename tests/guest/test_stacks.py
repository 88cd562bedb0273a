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
