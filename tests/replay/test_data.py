"""The data view on a recording with levels, latencies and page sizes."""
import pytest

import support
from recording import DATA_PAGE_SIZE, MEMORY, Event, Recording

DRAM_TLB_MISS, L1_TLB_HIT = 0x11a50201042, 0x10268100142


@pytest.fixture
def recording(tmp_path):
    recording = Recording(Event(sample_type=MEMORY | DATA_PAGE_SIZE))
    recording.comm(100, "db", exec=True)
    recording.mmap(100, 0x400000, 0x1000, "/made/up/db")
    recording.mmap(100, 0x10000000, 1 << 24, "[heap]", prot=3)
    recording.mmap(100, 0x20000000, 1 << 24, "/made/up/index", prot=1)
    for i in range(300):
        recording.sample(DRAM_TLB_MISS if i % 3 else L1_TLB_HIT, weight=400 if i % 3 else 40,
                         addr=0x10000000 + 4096 * i + 70, ip=0x400100)
    for i in range(100):
        recording.sample(L1_TLB_HIT, weight=40, addr=0x20000008, page_size=2 << 20, ip=0x400100)
    recording.sample(L1_TLB_HIT, weight=40, addr=0x30000000, period=1, ip=0x400100)
    return recording.write(tmp_path / "perf.data")


def test_levels_latency_tlb_and_page_size_from_a_recording(recording):
    report = support.report("data", "-i", recording)
    heap, index, unknown = report["regions"]
    assert (heap["region"], index["region"], unknown["region"]) == (
        "[heap]", "/made/up/index", None)
    assert heap["program"] == "db"
    assert heap["levels"] == pytest.approx({"L1": 1 / 3, "DRAM": 2 / 3}, abs=1e-3)
    assert (heap["share"], heap["latency_mean"]) == pytest.approx((0.75, 280), abs=1e-3)
    assert (heap["tlb_misses"], index["tlb_misses"]) == (200, 0)
    assert (heap["page_size_bytes"], index["page_size_bytes"]) == (4096, 2 << 20)
    assert [cause["cause"] for cause in report["causes"]] == ["translation"]


def test_pages_and_lines_from_a_recording(recording):
    rows = support.report("--by", "page,line", "-i", recording)["rows"]
    found = support.sums(rows, "page", "line")
    assert found["0x20000000", "0x20000000"] == 100 and found["0x10001000", "0x10001040"] == 1


def test_one_instruction_gets_the_names_of_each_address_and_time(tmp_path):
    """Its labels are remembered, and there are more of them than the memo or a buffer holds."""
    made, start, places = Recording(), 0x10000000, 20000
    made.comm(100, "web")
    made.mmap(100, 0x400000, 1 << 20, "/made/up/web")
    made.mmap(100, start, 4096, "//anon", prot=3)
    made.mmap(100, start + 4096, 4096, "[heap]", prot=3)
    for time in range(10, 10 + 3 * places):
        made.sample(time=time, ip=0x400000 + time // 3, addr=start + 4096 * (time % 3) + time % 64)
    made.mmap(100, start, 4096, "[stack]", time=10**6, prot=3)
    made.sample(time=10**6 + 1, ip=0x400000 + places, addr=start)
    path = made.write(tmp_path / "perf.data")
    support.run("-i", path, "--save", tmp_path / "saved")
    rows = support.report("--by", "region", "-i", tmp_path / "saved")["rows"]
    assert support.sums(rows, "region") == {
        "[anon]": places, "[heap]": places, None: places, "[stack]": 1}
