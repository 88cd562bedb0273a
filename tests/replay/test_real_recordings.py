"""Other people's recordings from real hardware, in the folder that MEMTRACE_RECORDINGS names."""
import pytest

from support import RECORDINGS, report, run, sums

pytestmark = pytest.mark.usefixtures("real_recordings")

# Worked out from the raw data_src words that perf script prints.
LEVELS = {
    "amd-zen4-ibs-c2c": ("ibs", {
        ("none", "none"): 20291, ("load", "L1"): 6065, ("load", "L2"): 4,
        ("load", "node-cache"): 7, ("load", "DRAM"): 2, ("store", "L1"): 633,
        ("store", "L2"): 365, ("store", "L2-miss"): 80}),
    "intel-cometlake-c2c": ("pebs", {
        ("load", "L1"): 2380, ("load", "LFB"): 3070, ("load", "L2"): 125, ("load", "L3"): 3769,
        ("load", "DRAM"): 501, ("load", "L3-miss"): 18, ("store", "L1"): 12047,
        ("store", "L1-miss"): 43}),
    "intel-coffeelake-c2c-false-sharing": ("pebs", {
        ("load", "L1"): 1189, ("load", "LFB"): 1509, ("load", "L2"): 4, ("load", "L3"): 792,
        ("load", "DRAM"): 1, ("load", "L3-miss"): 1, ("store", "L1"): 8470,
        ("store", "L1-miss"): 281}),
    "intel-skylake-server-load-latency": ("pebs", {
        ("load", "L1"): 4, ("load", "LFB"): 5, ("load", "L2"): 1, ("load", "L3"): 4}),
    "intel-ivybridge-mem-loads-perf4.4": ("pebs", {
        ("load", "L1"): 14, ("load", "LFB"): 1, ("load", "L2"): 1}),
    "intel-ivybridge-mem-loads-rhel6": ("pebs", {("load", "L1"): 253}),
}

# As perf script counts them. No perf at hand reads record type 83, so those two have no count.
WITHOUT_LEVELS = {
    "plain-pipe-perf6.12": 9, "plain-pipe-perf3.4": 1414, "plain-i686": 703, "plain-armv7": 700,
    "plain-lost-samples": 191, "plain-intel-pt-aux": 15, "plain-raptorlake-hybrid": 7,
    "plain-arm64-zstd": 8, "nolevels-alderlake-hybrid-zstd": 539, "plain-power9": 21095,
    "plain-zstd-compressed2": None, "nolevels-pipe-zstd-compressed2": None,
}


def path(name):
    return RECORDINGS / f"{name}.data"


def test_every_file_opens_and_saves(tmp_path):
    files = sorted(RECORDINGS.glob("*.data"))
    assert {file.stem for file in files} >= {*LEVELS, *WITHOUT_LEVELS}
    for file in files:
        replayed = report("-i", file, "--save", tmp_path / "saved")
        assert not replayed["partial"], file
        assert report("-i", tmp_path / "saved") == {
            **replayed, "symbol_reader_peak_bytes": None}, file


@pytest.mark.parametrize("name", LEVELS)
def test_levels_are_those_of_perf(name):
    replayed = report("-i", path(name))
    assert (replayed["source"], sums(replayed["rows"], "op", "level")) == LEVELS[name]


@pytest.mark.parametrize("name", WITHOUT_LEVELS)
def test_a_file_without_levels_gives_its_count_and_the_command(name):
    replayed = report("-i", path(name))
    assert replayed["source"] == "unknown"
    assert replayed["samples"]["counted"] == (WITHOUT_LEVELS[name] or replayed["samples"]["seen"])
    assert set(sums(replayed["rows"], "level")) == {"unknown"}
    assert "perf mem record" in " ".join(replayed["notes"])


def test_only_ibs_loads_that_missed_l1_have_a_latency():
    rows = report("-i", path("amd-zen4-ibs-c2c"))["rows"]
    assert sum(row["latency_sum"] or 0 for row in rows) == 4525
    assert {row["latency_sum"] for row in rows if row["level"] == "L1"} == {None}


def test_shares_weigh_by_period_within_loads():
    rows = report("-i", path("intel-cometlake-c2c"), "--by", "op,level")["rows"]
    events = sums([row for row in rows if row["op"] == "load"], "level", of="events")
    assert events["DRAM"] / events.total() == pytest.approx(0.0525, abs=0.0001)


def test_events_losses_and_core_types():
    rows = report("-i", path("plain-i686"), "--by", "event")["rows"]
    assert sums(rows, "event") == {
        "branch-misses": 101, "branches": 95, "cache-misses": 89, "cache-references": 116,
        "cycles": 147, "instructions": 155}
    assert report("-i", path("plain-lost-samples"))["samples"]["lost_by_perf"] == 2
    rows = report("-i", path("plain-raptorlake-hybrid"), "--by", "core-type")["rows"]
    assert sums(rows, "core-type") == {"cpu_core": 7}


@pytest.mark.parametrize("name", ["amd-zen4-ibs-c2c", "intel-cometlake-c2c"])
def test_the_source_is_told_without_the_features(name, tmp_path):
    killed = bytearray(path(name).read_bytes()[:1500000])
    killed[48:56] = bytes(8)
    (tmp_path / "killed").write_bytes(killed)
    assert report("-i", tmp_path / "killed")["source"] == LEVELS[name][0]


def test_amd_and_intel_do_not_merge():
    said = run("-i", path("amd-zen4-ibs-c2c"), "-i", path("intel-cometlake-c2c"), status=1).stderr
    assert "ibs and pebs" in said


def test_no_verdict_rests_on_thirteen_latencies():
    findings = report("-i", RECORDINGS / "amd-zen4-ibs-c2c.data")["findings"]
    assert len(findings) == 1 and "Of the loads, 100% go to the caches" in findings[0]
