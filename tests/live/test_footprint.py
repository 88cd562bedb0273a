"""The bound on memory while sampling."""
import json

import footprint
import support
from programs import SOURCES, line_of

ACCESS = line_of(SOURCES / "large.c", "/* the access */")


def test_large_program_is_named_within_the_bound(tmp_path, cgroups):
    """Its symbols exceed the reader's share, and its DWARF the whole bound."""
    process = cgroups.spawn("a", footprint.large_program(tmp_path, 1_000_000, 200))
    with support.Tracer("--source", "timer", "-F", 1000, "-f", "json", "--by", "sym,srcline,field",
                        "--interval", "500ms", "-p", process.pid) as tracer, \
            footprint.Peak(tracer.process.pid) as peak:
        reports = (json.loads(line) for line in tracer.process.stdout)
        while not support.sums(next(reports)["rows"], "sym", "srcline", "field")[
                "count_slots", ACCESS, "slots[].count"]:
            assert tracer.seconds() < 30
    assert 8 < peak.parts["memtrace-elf"] and 0 < peak.parts["mapped files"] < 3
    assert peak.parts.total() < footprint.BOUND_MIB


def test_rows_give_way_to_the_bound_and_totals_stay(tmp_path):
    pages = 200_000
    with support.Paused("-s", pages) as workload, \
            support.faults_tracer("-c", 1, "--by", "page", "--save", tmp_path / "saved", "-p",
                                  workload.pid) as tracer:
        with footprint.Peak(tracer.process.pid) as peak:
            workload.go()
        report = tracer.report()
    assert peak.parts.total() < footprint.BOUND_MIB
    assert report["samples"]["counted"] == pages
    assert any("To stay within 64 MiB" in note and "light rows" in note for note in report["notes"])
