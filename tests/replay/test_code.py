"""The code view for sources that have levels and latencies."""
import random

import pytest

import support
from recording import DRAM, L1, STORE, Event, Recording

MIB = 1 << 20
CODE = 0x400000


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    """Many quick loads of one line, fewer slow ones over 4 MiB in two processes, and stores."""
    stores = Event("cpu/mem-stores/P", config=0x2cd, config1=0)
    recording, chance = Recording(Event(), stores), random.Random(1)
    for pid in (100, 200):
        recording.mmap(pid, CODE, 0x10000, "/gone/server")
        for _ in range(2000):
            recording.sample(L1, pid=pid, ip=CODE + 0x100, addr=0x7000, weight=40)
            recording.sample(STORE, event=1, pid=pid, ip=CODE + 0x300, addr=0x8000, period=99999)
        for i in range(1000):
            recording.sample(DRAM if i % 4 else L1, pid=pid, ip=CODE + 0x200, weight=320,
                             addr=(pid << 32) + chance.randrange(4 * MIB))
    return recording.write(tmp_path_factory.mktemp("code") / "perf.data")


def test_functions_rank_by_the_cycles_that_their_loads_wait(recorded):
    report = support.report("code", "-i", recorded)
    slow, quick, stores = report["rows"]
    assert [row["sym"] for row in report["rows"]] == [f"server+0x{n}00" for n in (2, 1, 3)]
    assert (slow["share"], quick["share"], stores["share"]) == pytest.approx((0.8, 0.2, 0))
    assert slow["levels"] == {"L1": 0.25, "DRAM": 0.75} and slow["latency_mean"] == 320
    assert stores["latency_mean"] is None and stores["store_share"] == 1
    assert slow["memory_share"] == 1 and slow["cpu_time_s"] is None
    assert report["working_set_basis"] == "slow loads"


def test_a_working_set_is_that_of_one_process(recorded):
    slow, quick, _ = support.report("code", "-i", recorded)["rows"]
    assert slow["working_set_bytes"] == pytest.approx(0.9 * 4 * MIB, rel=0.1)
    assert (quick["working_set_bytes"], quick["working_set_unit"]) == (64, "line")
    [site] = slow["sites"]
    assert site["working_set_bytes"] == slow["working_set_bytes"]
    assert (site["offset"], site["disassembly"], site["srcline"]) == ("0x200", None, None)


def test_the_top_sums_the_rest_and_gives_it_no_size(recorded):
    _, rest = support.report("code", "-i", recorded, "-n", 1)["rows"]
    assert (rest["sym"], rest["samples"], rest["working_set_bytes"]) == ("(other)", 8000, None)
