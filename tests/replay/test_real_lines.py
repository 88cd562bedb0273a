"""lines, numa and heat on the recordings from real hardware that MEMTRACE_RECORDINGS names."""
import pytest

from support import RECORDINGS, report, sums

pytestmark = pytest.mark.usefixtures("real_recordings")


def view(name, recording):
    return report(name, "-i", RECORDINGS / f"{recording}.data")


def test_coffee_lake_has_perf_c2cs_lines():
    counters, mutex = view("lines", "intel-coffeelake-c2c-false-sharing")["rows"]
    assert (counters["line"], counters["hitm"], counters["verdict"]) == (
        "0x643765f2a280", 295, "false-sharing")
    assert sum(at["hitm"] for at in counters["offsets"]) == 295
    assert (mutex["line"], mutex["hitm"], mutex["verdict"]) == ("0x643765f2a380", 4, "true-sharing")


def test_comet_lake_has_perf_c2cs_hitms():
    assert sum(row["hitm"] for row in view("lines", "intel-cometlake-c2c")["rows"]) == 20


def test_amds_remote_bit_is_not_another_node():
    numa = view("numa", "amd-zen4-ibs-c2c")
    assert sums(numa["rows"], "node", "memory-node", "distance") == {
        (0, 0, "local"): 7156, (0, None, None): 20291}
    assert "one NUMA node" in numa["findings"][0]


@pytest.mark.parametrize("name", ["lines", "numa", "heat"])
def test_every_file_gives_the_view(name):
    for file in RECORDINGS.glob("*.data"):
        answer = view(name, file.stem)
        assert answer["rows"] or answer["findings"]
