"""What the timer's probes and pairs measure. The bounds of make bench are tighter."""
import pytest

import support
import timed

KIB, MIB = 1, 1 << 10
# As many samples in two seconds as the default rate gives in about ten.
FAST = ("-F", 2000)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    return tmp_path_factory.mktemp("waits") / "profile"


@pytest.fixture(scope="module")
def chase(saved):
    return timed.sample("chase", 256 * MIB, 1.5, *FAST, "--save", saved)


def total(pattern, kib, *args):
    truth, report = timed.sample(pattern, kib, 1.5, *FAST, *args)
    return truth, report, report["total"][0]


def test_a_chase_beyond_the_caches_waits_for_dram(chase):
    truth, report = chase
    for row in report["total"] + report["containers"]:
        assert row["pattern"] == "chase" and row["stride_bytes"] is None
        assert row["latency_ns"] == pytest.approx(truth["step_ns"], rel=0.35)
        assert 0 < row["translation_ns"] < row["latency_ns"] and row["dram_share"] > 0.8
        assert row["bytes_per_s"] * report["duration_s"] == pytest.approx(truth["bytes"], rel=0.5)


def test_functions_instructions_and_data_have_the_same_fields(chase, saved):
    function = support.report("code", "-i", saved)["rows"][0]
    for row in function, function["sites"][0], support.report("data", "-i", saved)["rows"][0]:
        assert row["pattern"] == "chase" and row["dram_share"] > 0.8
        assert row["latency_ns"] == pytest.approx(chase[1]["total"][0]["latency_ns"], rel=0.1)
    assert support.report("-i", saved)["total"] == chase[1]["total"]


def test_a_chase_within_the_cores_caches_does_not():
    _, _, row = total("chase", 64 * KIB)
    assert row["pattern"] == "resident" and row["dram_share"] < 0.05 and row["latency_ns"] < 20


def test_a_window_that_moves_through_a_large_buffer_does_not():
    _, report, row = total("window", 128 * MIB)
    assert row["pattern"] == "resident" and row["dram_share"] < 0.05 and not report["causes"]
    assert 0 < row["first_touch_share"] < 0.25


@pytest.mark.parametrize("pattern, kind, stride", [("scan", "stream", 64),
                                                   ("records", "stride", 192),
                                                   ("gather", "random", None)])
def test_traffic_is_what_the_program_counts(pattern, kind, stride):
    truth, report, row = total(pattern, 256 * MIB)
    assert (row["pattern"], row["stride_bytes"]) == (kind, stride)
    assert row["bytes_per_s"] * report["duration_s"] == pytest.approx(truth["bytes"], rel=0.35)
    assert row["dram_share"] > 0.5 and not row["bytes_per_s_is_lower_bound"]


def test_without_probes_nothing_is_measured():
    _, report = timed.sample("chase", 16 * MIB, 0.3, *FAST, "--no-probes")
    row = report["total"][0]
    assert row["probes"] == 0 and row["unmeasured_share"] > 0.9
    assert {row[name] for name in ("latency_ns", "dram_share", "pattern", "bytes_per_s")} == {None}


def shares_by(keys, pattern, kib):
    _, report = timed.sample(pattern, kib, 0.7, *FAST, "--by", keys, "-n", 1000)
    samples = support.sums(report["rows"], *keys.split(","))
    return {key: count / samples.total() for key, count in samples.items()}, report


def test_the_caller_of_memcpy_is_found_without_frame_pointers():
    shares, _ = shares_by("caller,dso", "copy", 64 * MIB)
    assert shares["copy", "libc.so.6"] > 0.8


def test_the_kernels_copy_is_decoded_and_charged_to_the_caller_of_pread():
    shares, report = shares_by("caller,kernel-work", "read_file", 16 * MIB)
    assert shares["read_file", "copy"] > 0.4
    top = report["rows"][0]
    assert top["kernel-work"] == "copy" and top["share"] + (top["store_share"] or 0) > 0.4


def test_faults_and_unmapping_are_charged_through_the_allocator():
    _, report = timed.sample("refault", 64 * MIB, 0.7, *FAST)
    top, whole = report["kernel_callers"][0], report["total"][0]
    assert top["caller"] == "refault"
    assert top["kernel_time_s"] > 0.9 * whole["kernel_share"] * whole["cpu_time_s"]
    assert top["kernel_fault_share"] > 0.2 and top["kernel_mapping_share"] > 0.02
    assert top["kernel_clear_share"] > 0.005 and top["kernel_copy_share"] < 0.02
