"""The timer source on workloads whose answers are known.

Each runs for so much of its own CPU time, so that a busy machine yields as many samples.
"""
import collections
import json
import os
import pathlib
import subprocess

import pytest

import support

KIB, MIB, GIB = 1 << 10, 1 << 20, 1 << 30
# About what the default budget allows on a quiet machine. On a busy one it allows less.
USUAL_HZ = 400
x86_only = pytest.mark.skipif(os.uname().machine != "x86_64", reason="x86 instructions")


class Run:
    """Patterns of tests/workloads/access.c, each in a cgroup of its own, in one saved profile."""

    def __init__(self, directory, *options, program=support.workload("access"), **patterns):
        self.profile = directory / "profile"
        tree = support.Cgroups()
        try:
            workers = [tree.spawn(name, program, pattern, size // KIB, seconds, bufsize=0,
                                  stdin=subprocess.PIPE, stdout=subprocess.PIPE)
                       for name, (pattern, size, seconds) in patterns.items()]
            assert all(worker.stdout.readline() for worker in workers)
            with support.Tracer("--source", "timer", "-G", tree.path, "-f", "json",
                                "--save", self.profile, *options) as tracer:
                for worker in workers:
                    worker.stdin.write(b"\n")
                assert all(worker.stdout.readline() for worker in workers)
                self.summary = tracer.report()
            for worker in workers:
                worker.communicate()
        finally:
            tree.remove()
        self.containers = {row["owner"].split("/")[-1]: row for row in self.summary["containers"]}
        self.code = support.report("code", "-i", self.profile)
        self.functions = {row["sym"]: row for row in self.code["rows"]}


def assert_about(row, size):
    assert size / 2 <= row["working_set_bytes"] <= size * 2
    assert not row["working_set_is_lower_bound"]


def beyond_caches():
    """256 MiB, unless this machine has a cache of about that size."""
    caches = pathlib.Path("/sys/devices/system/cpu/cpu0/cache").glob("index*/size")
    largest = max((int(path.read_text().strip("K\n")) * KIB for path in caches), default=0)
    return max(256 * MIB, 1 << (2 * largest).bit_length())


LARGE = beyond_caches()


@pytest.fixture(scope="module")
def sets(tmp_path_factory):
    return Run(tmp_path_factory.mktemp("sets"), "-F", USUAL_HZ,
               tiny=("reads", 16 * KIB, 3), medium=("reads", 8 * MIB, 3),
               large=("reads", LARGE, 5), list=("list", LARGE, 5), split=("split", LARGE, 7),
               skewed=("skewed", LARGE, 4), arithmetic=("arithmetic", 16 * KIB, 3))


@pytest.fixture(scope="module")
def traps(tmp_path_factory):
    return Run(tmp_path_factory.mktemp("traps"), "-F", 1000,
               stores=("stores", 256 * MIB, 1), string=("move_string", 256 * MIB, 1),
               divide=("divide", 16 * KIB, 1), rewrite=("rewrite", 16 * KIB, 1))


def test_random_reads_are_sized(sets):
    for name, size in {"tiny": 16 * KIB, "medium": 8 * MIB, "large": LARGE}.items():
        assert sets.containers[name]["top_function"] == "read_randomly"
        assert_about(sets.containers[name], size)
    assert sets.containers["large"]["memory_share"] >= 0.9


def test_arithmetic_in_registers_is_not_memory_time(sets):
    assert sets.containers["arithmetic"]["memory_share"] < 0.02
    assert sets.functions["arithmetic"]["memory_share"] < 0.02


def test_cpu_time_is_what_the_kernel_accounts(sets):
    assert sets.containers["large"]["cpu_time_s"] == pytest.approx(5, rel=0.15)


def test_a_list_walk_shows_and_its_size_is_marked_as_inferred(sets):
    walk = sets.functions["list"]
    assert walk["memory_share"] >= 0.9 and walk["working_set_is_inferred"]
    assert_about(walk, LARGE)
    site = walk["sites"][0]
    assert site["srcline"].startswith("access.c:") and site["op"] == "load"
    assert site["disassembly"].startswith(("mov ", "ldr ")) and int(site["offset"], 16)
    assert_about(site, LARGE)


def test_time_split_between_a_small_and_a_large_table_shows_both(sets):
    split = sets.containers["split"]
    assert split["fits_l1_share"] == pytest.approx(0.5, abs=0.15)
    assert split["large_share"] == pytest.approx(0.5, abs=0.15)


def test_missing_the_caches_ranks_above_being_as_busy_within_them(sets):
    assert list(sets.containers)[-3:] == ["medium", "tiny", "arithmetic"]
    assert sets.containers["large"]["wait_share"] > 0.8 > sets.containers["tiny"]["wait_share"] * 10


def test_hits_in_l1_take_time_too_but_are_not_called_waiting(sets):
    tiny = sets.containers["tiny"]
    assert tiny["fits_l1_share"] > 0.5 and tiny["large_share"] == 0
    assert tiny["owner"] not in [cause["owner"] for cause in sets.summary["causes"]]


def test_it_samples_time_not_accesses_and_says_so(sets):
    assert sets.containers["skewed"]["large_share"] > 0.6
    assert sets.summary["working_set_basis"] == sets.code["working_set_basis"] == "time"
    assert any("time, not accesses" in note for note in sets.summary["notes"])


def test_it_never_gives_a_level_or_a_latency_in_cycles(sets):
    assert {row["level"] for row in sets.summary["rows"]} == {"unknown", "none"}
    for row in sets.summary["rows"] + sets.code["rows"]:
        assert row["latency_sum"] is None and row.get("levels") is None


def test_the_tables_fit_and_the_top_keeps_the_total(sets):
    for view in ([], ["code"]):
        text = support.run(*view, "-i", sets.profile).stdout
        assert max(map(len, text.splitlines())) <= 100
    top = support.report("-i", sets.profile, "-n", 2)["containers"]
    assert [row["owner"] for row in top][2:] == ["(other)"]
    assert sum(row["samples"] for row in top) == sets.summary["samples"]["counted"]


def test_a_scan_and_a_memcpy_of_a_gibibyte(tmp_path):
    run = Run(tmp_path, "-F", USUAL_HZ, scan=("scan", GIB, 10), copy=("copy", GIB, 10))
    for name in ("scan", "copy"):
        assert 512 * MIB <= run.containers[name]["working_set_bytes"] <= 1.01 * GIB, name


@x86_only
def test_a_string_move_is_interrupted_in_place(traps):
    move = traps.functions["move_string"]
    assert move["memory_share"] > 0.95 and move["sites"][0]["disassembly"] == "rep movsb"
    assert_about(move, 128 * MIB)


@x86_only
def test_division_by_memory_is_counted_apart(traps):
    divide = traps.containers["divide"]
    assert divide["division_share"] > 0.3 and divide["memory_share"] < 0.05
    assert traps.functions["divide"]["division_share"] > 0.3


@x86_only
def test_where_stores_dominate_an_earlier_one_may_be_the_cause(traps):
    for report in (traps.summary, traps.code):
        assert any("an earlier store may be the cause" in note for note in report["notes"])
        assert "innocent" not in [cause["sym"] for cause in report["causes"]]


@x86_only
def test_code_that_is_rewritten_in_place_is_decoded_anew(traps):
    assert traps.containers["rewrite"]["memory_share"] == pytest.approx(0.5, abs=0.2)


def test_a_stripped_program_still_has_functions_and_instructions(tmp_path):
    subprocess.run(["strip", "-o", tmp_path / "bare", support.workload("access")], check=True)
    top = Run(tmp_path, program=tmp_path / "bare", reads=("reads", MIB, 1)).code["rows"][0]
    assert top["sym"].startswith("bare+0x") and top["sites"][0]["disassembly"]
    assert top["sites"][0]["srcline"] is None
    assert_about(top, MIB)


def test_too_few_samples_give_a_lower_bound_and_no_verdict(tmp_path):
    run = Run(tmp_path, "-F", 100, reads=("reads", 256 * MIB, 0.15))
    reads = run.functions["read_randomly"]
    assert reads["working_set_is_lower_bound"] and reads["working_set_bytes"] < 256 * MIB
    assert "too little to judge" in run.summary["findings"][0]


def test_the_vdso_is_decoded():
    report = support.report("code", "--source", "timer", "--", "sh", "-c",
                            f"{support.workload('spin')} 1 >/dev/null")
    in_vdso = [row for row in report["rows"] if row["dso"] == "[vdso]"]
    assert in_vdso and all(row["memory_share"] is not None for row in in_vdso)
    assert report["undecoded_share"] < 0.01


def test_asking_for_one_op_keeps_all_cpu_time():
    report = support.report("--source", "timer", "-F", 1000, "-t", "store", "--", "sh", "-c",
                            f"{support.workload('access')} list 64 0.6 </dev/null >/dev/null")
    assert report["total"][0]["cpu_time_s"] > 0.4 and report["total"][0]["memory_share"] < 0.1
    assert report["causes"] == []


def test_kernel_time_is_shown_as_such():
    report = support.report("--source", "timer", "--", "dd", "if=/dev/urandom", "of=/dev/null",
                            "bs=1M", "count=400", "status=none")
    assert report["total"][0]["kernel_share"] > 0.9
    assert "in the kernel" in report["findings"][0]


def test_idle_is_left_out():
    report = support.report("--source", "timer", "-d", 0.5, "--by", "pid")
    assert 0 not in {row["pid"] for row in report["rows"]}


def test_known_code_is_added_up_in_the_kernel_and_memory_stays_bounded(tmp_path):
    """At this rate, seconds bring as many addresses as minutes do by default."""
    access = f"{support.workload('access')} list 8192 3 </dev/null >/dev/null"
    subprocess.run(support.words(
        "/usr/bin/time", "-f", "%M", "-o", tmp_path / "peak", support.MEMTRACE, "--source", "timer",
        "-F", 10000, "-f", "json", "-o", tmp_path / "out", "--",
        "sh", "-c", f"{access} & {access}; wait"), check=True)
    report = json.loads((tmp_path / "out").read_text())
    assert report["samples"]["counted"] > 30000
    # Only BPF can check an inferred address, so these samples never left the kernel.
    assert report["inferred_address_share"] > 0.95
    assert report["symbol_reader_peak_bytes"] > 0
    assert int((tmp_path / "peak").read_text()) * KIB < 50 * MIB


def test_an_inferred_address_is_never_given_as_the_one_accessed():
    report = support.report("--source", "timer", "--by", "activity,line", "--", "sh", "-c",
                            f"{support.workload('access')} list 64 0.3 </dev/null >/dev/null")
    assert {row["line"] for row in report["rows"] if row["activity"] == "memory-inferred"} == {None}


@pytest.mark.parametrize("level", ["-O0", "-O1", "-O2", "-O3"])
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_addresses_fall_inside_the_buffer_in_use(compiler, level, tmp_path):
    program, output = tmp_path / "buffers", tmp_path / "out"
    subprocess.run([compiler, level, *["-march=native"] * (level == "-O3"), "-o", program,
                    support.ROOT / "tests/workloads/buffers.c"], check=True)
    printed = support.run("--source", "timer", "-F", 5000, "--by", "sym,activity,line", "-f",
                          "json", "-o", output, "--", program, 0.2).stdout
    bounds = {name: range(int(start, 16) & ~63, int(end, 16) + 64)
              for name, start, end in map(str.split, printed.splitlines())}
    inside, outside, unknown = (collections.Counter() for _ in range(3))
    for row in json.loads(output.read_text())["rows"]:
        name, line = row["sym"], row["line"] and int(row["line"], 16)
        if name in bounds and row["activity"] == "memory-no-address":
            unknown[name] += row["samples"]
        elif name in bounds and line and line not in bounds["stack"]:
            (inside if line in bounds[name] else outside)[name] += row["samples"]
    assert outside.total() <= 0.01 * inside.total()
    assert unknown.total() <= 0.15 * inside.total()
    assert {"in_thread_storage", "in_global", "shuffle", "fields", "atomics"} <= set(inside)
    if "vectors" in bounds:
        assert inside["vectors"] and inside["strings"]
