"""The causes that a PMU's samples can tell, on made-up recordings."""
import pytest

import support
from addresses import HEAP, PAGE, machine, replay
from recording import DATA_PAGE_SIZE, DRAM, HITM, L1, MEMORY, STORE

BLOCKED_ON_DATA, BLOCKED_ON_ADDRESS, DRAM_TLB_MISS = 0x20268100142, 0x40268100142, 0x11a50201042
LINE_FILL_BUFFER = 0x11868100242


def causes(made, tmp_path):
    """The default report has them, and so has that of its saved profile."""
    found = replay(made, tmp_path)["causes"]
    assert support.report("-i", tmp_path / "saved")["causes"] == found
    return {each["cause"]: each for each in found}


def loads(word, count=300, **options):
    """One second, in which these loads have three quarters of the wait."""
    made = machine(sample_type=MEMORY | DATA_PAGE_SIZE)
    made.mmap(100, 0x400000, 0x10000, "/made/up/app")
    for i in range(count):
        made.sample(word, weight=300, addr=HEAP + 7 * PAGE * i, ip=0x400100,
                    time=1 + i * 10**9 // count, **options)
        made.sample(L1, weight=100, addr=HEAP, ip=0x400800, time=1 + i * 10**9 // count, **options)
    return made


@pytest.mark.parametrize("word, names", [
    (BLOCKED_ON_DATA, {"split-access"}), (BLOCKED_ON_ADDRESS, {"set-conflict"}),
    (DRAM, {"random-access"}), (DRAM_TLB_MISS, {"random-access", "translation"}), (L1, set())])
def test_what_a_load_waits_for_is_its_cause(word, names, tmp_path):
    found = causes(loads(word, period=10000), tmp_path)
    assert found.keys() == names
    for each in found.values():
        assert each["cost_share"] == pytest.approx(0.75)
        assert (each["program"], each["sym"], each["data"]) == ("app", "app+0x100", "[anon]")


def test_huge_pages_are_not_advised_where_they_are_in_use(tmp_path):
    made = machine(sample_type=MEMORY | DATA_PAGE_SIZE)
    for i in range(300):
        made.sample(DRAM_TLB_MISS, weight=300, addr=HEAP + 7 * PAGE * i, page_size=2 << 20)
    assert "translation" not in causes(made, tmp_path)


def test_rare_or_few_misses_are_no_cause(tmp_path):
    assert causes(loads(DRAM, period=1), tmp_path) == {}
    assert causes(loads(DRAM, count=10, period=10**6), tmp_path) == {}


def test_loads_behind_a_miss_are_not_called_cached(tmp_path):
    verdict, = replay(loads(LINE_FILL_BUFFER), tmp_path)["findings"]
    assert "25% go to the caches, 75% wait behind an earlier miss" in verdict


def use(made, tid, offset, count, *words):
    for word in words * count:
        made.sample(word, event=int(word == STORE), weight=200, tid=tid, cpu=tid % 4,
                    addr=HEAP + offset)


def test_the_fix_for_false_sharing_has_every_field(tmp_path):
    made = machine()
    for tid in range(4):
        use(made, 1 + tid, 8 * tid, 40, HITM, STORE)
    use(made, 5, 56, 40, HITM)
    assert causes(made, tmp_path)["false-sharing"]["fix"].endswith(
        ": offset 0; offset 8; offset 16; offset 24; offset 56, only read.")


def test_nothing_is_padded_where_most_of_the_cost_is_true_sharing(tmp_path):
    made = machine()
    for tid in (1, 2):
        use(made, tid, 0, 200, HITM, STORE)
    use(made, 3, 32, 60, HITM)
    found = causes(made, tmp_path)
    assert found.keys() == {"true-sharing"} and "pad" not in found["true-sharing"]["fix"].lower()
