"""The default command names a fault's cause. make bench has all the cases, and their fixes."""
import pytest

import support
from causes import FAULTS, report_on

QUICK = ("--source", "timer", "-F", 1000)


@pytest.mark.parametrize("case", [
    "four_counters", "spinlock_beside_data", "shared_refcount", "power_of_two_stride",
    "straddling_field", "fat_struct_scan", "column_walk", "list_chase", "hash_lookups",
    "needless_copy", "malloc_trim_storm"])
def test_the_cause_is_named_at_its_function_with_its_fix(case):
    report = report_on(case, "bad", 1.5, *QUICK)
    assert FAULTS[case].is_explained_by(report), report["findings"]
    assert not FAULTS[case].false_causes(report)
    assert FAULTS[case].found_in(report)[0]["srcline"].startswith("causes.c:")


@pytest.mark.parametrize("case", [
    "healthy_moving_window", "healthy_unaligned", "healthy_few_rows", "healthy_growth",
    "power_of_two_stride", "straddling_field"])
def test_nobody_is_accused(case):
    assert report_on(case, "fixed", 1, *QUICK)["causes"] == []


def test_small_pages_are_told_from_huge_ones():
    for version, size in {"bad": 4096, "fixed": 2 << 20}.items():
        report = report_on("small_pages", version, 1, "data", *QUICK)
        assert report["regions"][0]["page_size_bytes"] == size
    assert not FAULTS["small_pages"].found_in(report)


def test_views_keep_the_causes_of_their_subject(tmp_path):
    causes = report_on("atomic_neighbours", "bad", 1, *QUICK, "--save", tmp_path / "p")["causes"]
    assert [each["cause"] for each in causes] == ["false-sharing"]
    for view, kept in {"code": causes, "data": causes, "lines": causes, "heat": []}.items():
        assert support.report(view, "-i", tmp_path / "p")["causes"] == kept
    assert support.run("-i", tmp_path / "p").stdout.startswith("false-sharing in count_event")


def test_time_in_the_kernel_is_no_all_clear():
    report = support.report(*QUICK, "--", "dd", "if=/dev/urandom", "of=/dev/null", "bs=1M",
                            "count=200", "status=none")
    assert "no all-clear" in report["findings"][0] and "% in the kernel" in report["findings"][0]


def test_time_at_atomics_is_no_all_clear():
    report = report_on("atomic_neighbours", "fixed", 0.5, *QUICK)
    assert report["causes"] == [] and "% at atomic instructions" in report["findings"][0]
