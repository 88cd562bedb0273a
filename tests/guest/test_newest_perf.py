"""The forms of recording that only a recent perf makes, and its reading of Arm SPE."""
import collections
import itertools
import json
import re

import pytest

import recording as rec
import support
from guest import oracle

pytestmark = pytest.mark.on("intel", kernels=["7.3"])

RECORD = "perf record -q --no-bpf-event -o perf.data"
FAULTS = "-e page-faults -c 1 -d"


@pytest.mark.parametrize("options", ["--threads -a -z", "--kcore"])
def test_a_directory_has_the_samples_that_perf_finds(guest, options):
    guest.run(f"{RECORD} {FAULTS} {options} sh -c 'taskset 1 callers faults; taskset 2 uname'")
    theirs = guest.run("test -d perf.data; perf script -i perf.data -F comm").stdout.split()
    report = guest.report("-i", "perf.data", "--by", "comm")
    assert not report["partial"] and theirs.count("callers") > 400
    assert support.sums(report["rows"], "comm") == collections.Counter(theirs)


@pytest.mark.parametrize("output", ["perf.data", "- >perf.data"])
def test_deferred_chains_and_build_ids_in_mappings_name_the_callers(guest, output):
    guest.run(f"{RECORD} {FAULTS} --call-graph fp,defer -o {output} callers faults")
    assert "CALLCHAIN_DEFERRED" in guest.run("perf report -i perf.data --stats").stdout
    lines = guest.run("cat perf.data | memtrace -i - -f folded").stdout
    faults = dict(re.findall(r";main;(heavy|light);touch (\d+)$", lines, re.MULTILINE))
    assert 300 <= int(faults["heavy"]) < 310 and 100 <= int(faults["light"]) < 110, lines


def test_the_vdso_has_names_though_its_mapping_has_no_build_id(guest):
    """The first read of the clock faults in the page that the vDSO reads."""
    guest.pmu("spr")  # the feeder needs its device
    guest.run(f"{RECORD} {FAULTS} feed", "clock 1")
    rows = guest.report("-i", "perf.data", "--by", "dso,sym")["rows"]
    assert [row["sym"] for row in rows if row["dso"] == "[vdso]"] == ["time"]


# Of loads: hits and misses of each cache, a recent fetch, the other socket, and snoops.
EVENTS = [0x16, 0x1e, 0x8001e, 0x18001e, 0x11e, 0x31e, 0x40001e, 0x71e, 0x80011e, 0xa0011e]
CORES = {"neoverse": (rec.NEOVERSE_N1, [0, 8, 9, 10, 11, 12, 13, 14, 99]),
         "olympus": (0x4e0f0100, [9, 14]),
         "hisilicon": (0x480fd060, [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 13, 16, 17, 18]),
         "unlisted": (0x510f0010, [0])}


@pytest.mark.parametrize("core", CORES)
def test_spe_records_mean_what_perf_says(guest, core, tmp_path):
    midr, sources = CORES[core]
    cases = list(itertools.product(sources, EVENTS))
    path = rec.of_spe_records([rec.spe_load(source, 10, 1000 + i, 100, events, (i + 1) << 12)
                               for i, (source, events) in enumerate(cases)], midr,
                              period=4096).write(tmp_path / "perf.data")
    words = [line.split()[0] for line in oracle.script(guest, path, "--itrace=M", "-F", "data_src")]
    theirs = json.loads(support.run("decode", "-f", "json", *words).stdout)["rows"]
    ours = sorted(support.report("-i", path, "--by", "page,level,snoop")["rows"],
                  key=lambda row: int(row["page"], 16))
    assert len(ours) == len(theirs) == len(cases)
    assert [(case, one["level"], one["snoop"]) for case, one in zip(cases, ours)] == [
        (case, one["level"], one["snoop"]) for case, one in zip(cases, theirs)]
