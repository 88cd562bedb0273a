"""Names for data on other kernels and on arm64, and the data view with a precise source."""
import pytest

import support
from guest.script import access


@pytest.mark.on("intel", "arm")
def test_mappings_variables_and_fields(guest):
    rows = guest.report("data", "--source", "faults", "--", "/workloads/records",
                        "/tmp/table")["rows"]
    fields, regions = support.sums(rows, "field"), support.sums(rows, "region")
    for field in ("many[].y", "node.hits", "node.key", "point.y", "bag.items[]", "record.value"):
        assert fields[field] == 64, field
    for region in ("[heap]", "[stack]", "[thread stack]", "[shared anon]", "/tmp/table"):
        assert 63 <= regions[region] <= 70, region


def test_levels_latency_and_tlb_misses_by_mapping(guest):
    guest.pmu("spr")
    report = guest.trace(["map 65536",
                          access(data_src=0x11a50201042, weight=300, addr="+0", count=100,
                                 period=1000),
                          access(data_src=0x10268100142, weight=100, addr="+64", count=300,
                                 period=1000)],
                         "data", "-c", 1000)
    (region,) = report["regions"]
    assert (region["program"], region["region"], region["samples"]) == ("feed", "[anon]", 400)
    assert region["levels"] == {"L1": 0.75, "DRAM": 0.25}
    assert (region["latency_mean"], region["tlb_misses"]) == (150, 100)
    # 6.1 looks the page up only after BPF has run.
    assert region["page_size_bytes"] == (None if guest.kernel == "6.1" else 4096)
