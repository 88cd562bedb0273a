"""memtrace heat on recordings whose hot sets are known."""
import random

import pytest

import support
from addresses import HEAP, MIB, PAGE, flood, machine, map_shared, replay, sized
from recording import DRAM, STORE


def touch(made, pages, base=HEAP, **more):
    for i, page in enumerate(pages):
        made.sample(DRAM, addr=base + page * PAGE, **{"time": 1000000 + 100000 * i, **more})


def test_a_hot_tenth_is_sized_though_most_pages_are_unseen(tmp_path):
    made, pages = machine(), 102400
    weights = [81] * (pages // 10) + [1] * (pages - pages // 10)
    touch(made, random.Random(2).choices(range(pages), weights, k=10000))
    report = replay(made, tmp_path, "heat")
    for percent, truth in ((50, 22.2 * MIB), (90, 40 * MIB), (99, 364 * MIB)):
        assert truth / 2 <= sized(report, percent)[0] <= 2 * truth
    assert report["rows"][0]["seen_bytes"] < 30 * MIB
    assert {"bytes": sized(report, 90)[0], "share": 0.9, "is_lower_bound": False} in report["curve"]


def test_a_set_without_repeats_is_a_lower_bound(tmp_path):
    made = machine()
    touch(made, random.Random(1).sample(range(1 << 28), 600))
    report = replay(made, tmp_path, "heat")
    size, is_bound = sized(report, 90)
    assert is_bound and 500 * PAGE <= size <= 1 << 40
    assert "at least" in report["findings"][0]


def test_too_few_samples_give_no_size(tmp_path):
    made = machine()
    touch(made, range(4))
    assert sized(replay(made, tmp_path, "heat"), 90) == (None, None)


def test_the_basis_is_named_and_stores_stay_out_of_it(tmp_path):
    made = machine()
    touch(made, [page % 100 for page in range(2000)])
    for page in range(5000):
        made.sample(STORE, event=1, addr=HEAP + page * PAGE)
    report = replay(made, tmp_path, "heat")
    assert (report["basis"], sized(report, 90)) == ("slow loads", (90 * PAGE, False))
    assert report["rows"][0]["resident_bytes"] is None


@pytest.mark.parametrize("shared, pages", [(True, 100), (False, 200)])
def test_shared_pages_count_once(shared, pages, tmp_path):
    made = machine(pids=(100, 200))
    for pid in (100, 200):
        made.comm(pid, "app")
        map_shared(made, pid, pid << 24)
        touch(made, [page % 100 for page in range(1000)], pid << 24 if shared else HEAP, pid=pid)
    assert replay(made, tmp_path, "heat")["rows"][0]["seen_bytes"] == pages * PAGE


def test_the_map_follows_the_heat_and_calls_nothing_cold(tmp_path):
    made = machine()
    touch(made, [page % 4 + (8 if 1600 <= page < 3200 else 0) for page in range(4800)])
    heat_map, = replay(made, tmp_path, "heat")["maps"]
    seen = {int(band["address"], 16): "".join(
        "x" if amount else "." for amount in band["over_time"])
        for band in heat_map["bands"]}
    assert seen == {HEAP + page * PAGE: "." * 16 + "x" * 16 + "." * 16 if page >= 8 else
                    "x" * 16 + "." * 16 + "x" * 16 for page in (0, 1, 2, 3, 8, 9, 10, 11)}
    text = support.run("heat", "-i", tmp_path / "saved").stdout
    assert "16 KiB not seen" in text and "cold" not in text
    assert max(map(len, text.splitlines())) <= 100


def test_ten_million_lines_take_bounded_memory():
    report, peak_mib = flood("heat", 10_000_000, [dict(data_src=DRAM, addr=HEAP)])
    size, is_bound = sized(report, 90)
    assert 0.8 <= size / (0.9 * 64 * 10_100_000) <= 1.25 and not is_bound
    assert any("folded" in note for note in report["notes"])
    assert peak_mib < 100
