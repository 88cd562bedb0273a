"""memtrace lines on recordings, whose evidence is HITM or peer snoops."""
import random

import pytest

import recording as rec
import support
from addresses import HEAP, LOCKED, PEER, flood, machine, map_shared, replay
from recording import HITM, L1, MEMORY, ADDR, STORE

LINE = HEAP + 0x1040
KINDS = {"load": dict(data_src=HITM, weight=200), "hit": dict(data_src=L1),
         "peer": dict(data_src=PEER), "atomic": dict(data_src=HITM | LOCKED),
         "store": dict(data_src=STORE, event=1)}


def use(made, tid, kinds, offset, count=40, line=LINE, pid=100, **more):
    for kind in kinds.split():
        for _ in range(count):
            made.sample(pid=pid, tid=tid, cpu=tid % 4, addr=line + offset, **KINDS[kind], **more)


def verdicts(report):
    return [(int(row["line"], 16), row["verdict"]) for row in report["rows"]]


BOTH = "load store"
CASES = {
    "adjacent counters": ("false-sharing", [(1, BOTH, 0), (2, BOTH, 8)]),
    "adjacent bytes": ("false-sharing", [(1, BOTH, 62), (2, BOTH, 63)]),
    "reader beside a writer": ("false-sharing", [(1, "store", 0), (2, "load", 32)]),
    "one sample each": ("false-sharing", [(1, "store", 0, 1), (2, "load", 8, 1)]),
    "adjacent atomics": ("false-sharing", [(1, "atomic", 0), (2, "atomic", 8)]),
    "unsampled writers": ("false-sharing", [(1, "load", 0), (2, "load", 8)]),
    "own counters beside a shared one": ("false-sharing", [
        (1, BOTH, 0), (2, BOTH, 0), (1, BOTH, 8), (2, BOTH, 16)]),
    "constant beside a shared counter": ("false-sharing", [
        (1, BOTH, 0), (2, BOTH, 0), (1, "load", 8), (2, "load", 8)]),
    "head and tail": ("false-sharing", [
        (1, "store", 0), (2, "load", 0), (2, "store", 8), (1, "load", 8)]),
    "one counter": ("true-sharing", [(1, BOTH, 8), (2, BOTH, 8)]),
    "one atomic": ("true-sharing", [(1, "atomic", 8), (2, "atomic", 8)]),
    "two shared counters": ("true-sharing", [(tid, BOTH, at) for tid in (1, 2) for at in (0, 8)]),
    "a message": ("true-sharing", [
        (1, "store", 0), (1, "store", 8), (2, "load", 0), (2, "load", 8)]),
    "a stray read": ("true-sharing", [(1, BOTH, 0, 200), (2, BOTH, 0, 200), (3, "hit", 8, 1)]),
    "clean lines from a peer": ("read-shared", [(1, "peer", 0), (2, "peer", 8)]),
    "readers": ("read-shared", [(1, "load", 0), (2, "load", 0)]),
    "one thread": (None, [(1, BOTH, 0), (1, BOTH, 8)]),
}


@pytest.mark.parametrize("case", CASES)
def test_verdict(case, tmp_path):
    verdict, uses = CASES[case]
    made = machine()
    use(made, 9, "store", 0, line=HEAP)
    for each in uses:
        use(made, *each)
    assert verdicts(replay(made, tmp_path, "lines")) == [(LINE, verdict)]


def test_each_wait_goes_to_the_writes_of_other_threads(tmp_path):
    made, code = machine(), {"push": 0x400010, "count": 0x400020, "poll": 0x400030}
    made.mmap(100, 0x400000, 0x1000, "/made/up/app")
    use(made, 1, "store", 0, 30, ip=code["push"])
    use(made, 2, "store", 8, 10, ip=code["count"])
    use(made, 3, "load", 0, 40, ip=code["poll"])
    use(made, 2, "load", 8, 40, ip=code["count"])
    use(made, 1, "load", 0, 10, LINE + 64, ip=code["push"])
    use(made, 2, "load", 8, 10, LINE + 64, ip=code["poll"])
    names = {f"app+{ip - 0x400000:#x}": name for name, ip in code.items()}
    pairs = replay(made, tmp_path, "lines")["pairs"]
    assert {(names.get(pair["writer"]), names[pair["reader"]]):
            (round(100 * pair["share"]), pair["false_share"]) for pair in pairs} == {
        ("push", "count"): (40, 1), ("push", "poll"): (30, 0), ("count", "poll"): (10, 1),
        (None, "push"): (10, 1), (None, "poll"): (10, 1)}


SAPPHIRE_RAPIDS, SIERRA_FOREST = "GenuineIntel,6,143,8", "GenuineIntel,6,175,3"


@pytest.mark.parametrize("cpuid, word, writes, verdict", [
    (SAPPHIRE_RAPIDS, HITM, False, "read-shared"), (SAPPHIRE_RAPIDS, HITM, True, "false-sharing"),
    (SAPPHIRE_RAPIDS, 0x13668800042, False, "false-sharing"),  # from the other socket
    (SIERRA_FOREST, HITM, False, "false-sharing"),
    ("GenuineIntel,19,1,0", 0x1010668800842, True, None)])  # from a device's agent
def test_a_hitm_proves_a_write_only_where_clean_lines_have_another_code(cpuid, word, writes,
                                                                        verdict, tmp_path):
    made = machine(cpuid=cpuid)
    use(made, 1, "store", 0, line=LINE if writes else HEAP)
    for tid in (1, 2) * 40:
        made.sample(word, tid=tid, addr=LINE + 8 * (tid - 1), weight=100)
    report = replay(made, tmp_path, "lines")
    assert [(row["verdict"], row["evidence"], row["hitm"]) for row in report["rows"]] == (
        [(verdict, "hitm", 80)] if verdict else [])
    assert bool(report["causes"]) == (verdict == "false-sharing")


def test_the_other_socket_of_arm_is_evidence_only_where_another_thread_writes(tmp_path):
    loads = [rec.spe_load(0xd, 400, 1000 + i, 100, addr=HEAP + 64 * i) for i in range(300)]
    stores = [rec.spe_load(0, 5, 2000 + i, 101, addr=HEAP + 8).replace(b"\x49\0", b"\x49\1", 1)
              for i in range(20)]
    assert replay(rec.of_spe_records(loads), tmp_path, "lines")["rows"] == []
    summary = replay(rec.of_spe_records(loads), tmp_path, "--by", "level,snoop")
    assert support.sums(summary["rows"], "level", "snoop") == {("remote", "unknown"): 300}
    row, = replay(rec.of_spe_records(loads + loads[:1] * 19 + stores), tmp_path, "lines")["rows"]
    assert [row[key] for key in ("verdict", "evidence", "remote", "hitm", "share")] == [
        "false-sharing", "remote", 20, None, 1]


@pytest.mark.parametrize("threads, samples", [(2, 100), (8, 100), (64, 200), (64, 2000)])
def test_chance_gaps_do_not_make_true_sharing_false(threads, samples, tmp_path):
    made, rng = machine(), random.Random(threads)
    for line in range(10):
        for _ in range(samples):
            use(made, 1 + rng.randrange(threads), rng.choice(["load", "store"]),
                rng.choice([0, 0, 0, 8, 16]), 1, LINE + 64 * line)
    assert {row["verdict"] for row in replay(made, tmp_path, "lines")["rows"]} == {"true-sharing"}


def test_a_mutex_is_not_padded_inside(tmp_path):
    made = machine()
    made.mmap(100, 0x400000, 0x10000, "/made/up/libc.so.6")
    for tid in (1, 2):
        use(made, tid, "atomic store", 0)
        use(made, tid, "load", 16)
    assert verdicts(replay(made, tmp_path, "lines")) == [(LINE, "true-sharing")]


def test_rows_have_exact_counts_and_the_worst_is_first(tmp_path):
    made = machine()
    use(made, 1, BOTH, 0, 5, LINE + 64)
    use(made, 1, BOTH, 0, 30)
    use(made, 2, "load hit", 24, 20)
    use(made, 1, "hit", 0, 500, LINE + 128)
    worst, second = replay(made, tmp_path, "lines")["rows"]
    assert [worst[key] for key in ("line", "evidence", "hitm", "samples", "threads")] == [
        hex(LINE), "hitm", 50, 100, 2]
    assert second["hitm"] == 5
    assert [(at["offset"], at["tid"], at["op"], at["samples"], at["hitm"])
            for at in worst["offsets"]] == [
        (0, 1, "load", 30, 30), (0, 1, "store", 30, 0), (24, 2, "load", 40, 20)]
    assert {"field", "sym", "srcline"} <= worst["offsets"][0].keys()
    _, rest = support.report("lines", "-i", tmp_path / "saved", "-n", 1)["rows"]
    assert (rest["line"], rest["hitm"]) == ("(other)", 5)


def test_equal_addresses_in_two_processes_are_two_lines(tmp_path):
    made = machine(pids=(100, 200))
    use(made, 100, BOTH, 0)
    use(made, 200, BOTH, 8, pid=200)
    assert verdicts(replay(made, tmp_path, "lines")) == [(LINE, None)] * 2


def test_shared_memory_at_two_addresses_is_one_line(tmp_path):
    made = machine(pids=(100, 200))
    map_shared(made, 100, 0x10000000)
    map_shared(made, 200, 0x20000000, offset=0x3000)
    use(made, 100, BOTH, 0, 50, line=0x10003040)
    use(made, 200, BOTH, 8, line=0x20000040, pid=200)
    row, = replay(made, tmp_path, "lines")["rows"]
    assert (row["line"], row["verdict"], row["hitm"]) == ("0x10003040", "false-sharing", 90)


def test_line_size(tmp_path):
    made = machine()
    use(made, 1, BOTH, 0, line=HEAP)
    use(made, 2, BOTH, 72, line=HEAP)
    assert verdicts(replay(made, tmp_path, "lines")) == [(HEAP, None), (HEAP + 64, None)]
    row, = support.report("lines", "-i", tmp_path / "saved", "--line-size", 128)["rows"]
    assert (row["verdict"], {at["offset"] for at in row["offsets"]}) == ("false-sharing", {0, 72})
    assert replay(made, tmp_path, "lines", "--line-size", 128)["rows"] == [row]
    refusal = support.run("lines", "-i", tmp_path / "saved", "--line-size", 64, status=1)
    assert "lines of 128 bytes" in refusal.stderr
    assert "power of two" in support.run("lines", "--line-size", 100, status=2).stderr


def test_the_recorded_line_size_is_the_default(tmp_path):
    made = machine(arch="ppc64le")
    made.features[20] = made.pack("6I", 1, 1, 1, 128, 64, 8) + b"".join(
        map(made.string, ("Data", "32K", "0")))
    use(made, 1, BOTH, 0, line=HEAP)
    use(made, 2, BOTH, 72, line=HEAP)
    assert verdicts(replay(made, tmp_path, "lines")) == [(HEAP, "false-sharing")]


def test_the_table_says_what_to_pad_within_100_columns(tmp_path):
    made = machine()
    made.mmap(100, 0x400000, 0x10000, "/made/up/" + "long" * 30)
    for tid in range(16):
        use(made, 4000000 + tid, BOTH, 4 * tid)
    text = support.run("lines", "-i", made.write(tmp_path / "perf.data")).stdout
    assert "false-sharing" in text and "to 64 bytes" in " ".join(text.split())
    assert max(map(len, text.splitlines())) <= 100


def test_no_evidence_and_no_address_are_told_apart(tmp_path):
    made, blind = machine(), machine(sample_type=MEMORY & ~ADDR)
    use(made, 1, "hit", 0)
    use(blind, 1, "load", 0)
    assert "none of the 40 samples" in replay(made, tmp_path, "lines")["findings"][0]
    assert "No sample has a data address" in replay(blind, tmp_path, "lines")["findings"][0]


def test_one_line_among_ten_million():
    hot = [dict(KINDS[kind], tid=200 + tid, addr=LINE + 4 * tid, ip=0x400000 + ip)
           for kind in ("load", "store") for tid in range(10) for ip in range(5)]
    report, peak_mib = flood("lines", 10_000_000, hot)
    worst = report["rows"][0]
    assert (worst["line"], worst["verdict"]) == (hex(LINE), "false-sharing")
    assert worst["hitm"] == report["samples"]["counted"] // 200
    assert report["folded_samples"] > 9_000_000
    assert any("were folded" in note for note in report["notes"])
    assert peak_mib < 100
