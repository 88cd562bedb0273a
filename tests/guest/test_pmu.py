"""The test PMU itself, seen through perf. The other tests rely on it to be as strict as drivers."""
import pytest

from guest.script import access

LOADS = access(data_src=0x11a68101042, weight=200, addr=0x1000, count=500)


def test_perf_sees_the_script(guest):
    guest.pmu("spr")
    guest.run("perf mem record -o perf.data feed", LOADS)
    assert guest.run("perf script -F weight").stdout.split() == ["200"] * 500


def test_the_obvious_attr_turns_on_large_pebs(guest):
    guest.pmu("skx")
    guest.run("perf record -e cpu/mem-loads/pp -c 1000 -d -W feed", LOADS)
    assert (guest.pmu_count("delivered"), guest.pmu_count("batched")) == (1, 499)


@pytest.mark.on("arm")
def test_perf_decodes_spe_across_wraps_of_the_buffer(guest):
    guest.pmu("spe")
    guest.run("perf mem record -m 64,64 feed", f"repeat 30\n{LOADS}\nsleep 30")
    weights = guest.run("perf script --itrace=M -F weight").stdout.split()
    assert weights == ["200"] * guest.pmu_count("delivered")
    assert len(weights) > 64 * 4096 // 40
