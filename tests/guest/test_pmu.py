"""The test PMU itself, seen through perf. The other tests rely on it to be as strict as drivers."""
import pytest

from guest import oracle
from guest.script import access

LOADS = access(data_src=0x11a68101042, weight=200, addr=0x1000, count=500, spe_source=14)
RECORD = "perf record --no-buildid --no-bpf-event -d -W"


def test_the_obvious_attr_turns_on_large_pebs(guest):
    guest.pmu("skx")
    guest.run(f"{RECORD} -e cpu/mem-loads/pp -c 1000 feed", LOADS)
    assert (guest.pmu_count("delivered"), guest.pmu_count("batched")) == (1, 499)


def test_loads_need_the_aux_event_in_their_group(guest):
    guest.pmu("spr")
    assert "auxiliary" in guest.run(f"{RECORD} -e cpu/mem-loads/pp true", status=255).stderr


@pytest.mark.on("arm")
def test_perf_decodes_spe_across_wraps_of_the_buffer(guest, tmp_path):
    guest.pmu("spe")
    guest.put("script", f"repeat 30\n{LOADS}\nsleep 30")
    path = oracle.record(guest, "feed <script", tmp_path / "perf.data", "-m", "64,64")
    count = guest.pmu_count("delivered")
    assert count > 64 * 4096 // 40
    assert oracle.totals(guest, path, "--itrace=M") == {
        ("feed", "load", "DRAM"): (count, count, 200 * count)}
