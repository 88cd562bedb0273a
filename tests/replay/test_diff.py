"""memtrace diff, on recordings whose differences are known."""
import random

import pytest

import recording as rec
from recording import Event, Recording
from support import diff, row, run


@pytest.fixture
def make(tmp_path):
    def recorded(name, dram, *, loads=4000, weight=100, lost=0, stores=0, event=None):
        """Exactly the share dram of web's loads is from DRAM, and a tenth of db's."""
        fields = dict(sample_type=rec.MEMORY | rec.CGROUP, **(event or {}))
        made = Recording(Event(**fields), rec.stores(**fields))
        for id, share in ((11, dram), (12, 0.1)):
            made.cgroup(id, rec.CGROUPS[id])
            for i in range(loads // 2):
                made.sample(rec.DRAM if i < share * loads / 2 else rec.L1, cgroup=id, time=i + 1,
                            weight=weight + i % 41 - 20)
        for _ in range(stores):
            made.sample(rec.STORE, event=1, cgroup=11, period=100000)
        made.sideband(2, made.pack("QQ", 1, lost))
        (tmp_path / name).parent.mkdir(exist_ok=True)
        return made.write(tmp_path / name)
    return recorded


def test_what_changed_and_where(make):
    old, new = make("old", 0.1), make("new", 0.3, stores=500)
    report = diff(old, new)
    dram = row(report, scope="all", level="DRAM")
    assert [dram[field] for field in ("old", "new", "change")] == pytest.approx([0.1, 0.2, 0.1])
    # Newcombe's interval for 400 and 800 of 4,000.
    assert [dram["low"], dram["high"]] == pytest.approx([0.0845, 0.1155], abs=0.0001)
    assert row(report, owner="/shop/web", level="DRAM")["verdict"] == "rose"
    assert row(report, owner="/shop/db", level="DRAM")["verdict"] == "unclear"
    assert row(report, scope="all", measure="latency")["change"] == 0
    text = run("diff", old, new).stdout
    assert "noise between runs is left out" in text
    assert "/shop/db" not in text.split("Sure changes by container")[1]
    assert max(map(len, text.splitlines())) <= 100


def test_chance_accuses_none_of_many_containers(tmp_path):
    rng = random.Random(1)
    for name in ("old", "new"):
        made = Recording(Event(sample_type=rec.MEMORY | rec.CGROUP))
        for id in range(1, 201):
            made.cgroup(id, f"/job{id}")
        for _ in range(20000):
            id = rng.randrange(1, 201)
            dram = 0.8 if (name, id) == ("new", 7) else 0.2
            made.sample(rec.DRAM if rng.random() < dram else rec.L1, cgroup=id,
                        weight=int(30 + rng.expovariate(0.01)))
        made.write(tmp_path / name)
    rows = diff(tmp_path / "old", tmp_path / "new")["rows"]
    assert {row["owner"] for row in rows if row["verdict"] != "unclear"} - {None} == {"/job7"}


def test_offsets_in_files_are_not_matched_as_functions(tmp_path):
    file = rec.seeded(1)[0].write(tmp_path / "data")
    assert "+0x" in run("-i", file, "--by", "sym").stdout
    assert {row["scope"] for row in diff(file, file)["rows"]} == {"all", "container"}


def test_saved_profiles_give_the_same(make, tmp_path):
    old, new = make("old", 0.1), make("new", 0.3)
    run("-i", old, "--save", tmp_path / "saved")
    assert diff(tmp_path / "saved", new) == diff(old, new)


@pytest.mark.parametrize("gate, status", [
    ("DRAM:+5", 4), ("DRAM:+10", 5), ("DRAM:+15", 0), (" dram : + 5 % ", 4), ("L1:+0", 0),
    ("remote-DRAM:+1", 0), ("latency:+10", 4), ("latency:+30cycles", 0), ("latency:+20%", 5),
    ("latency:15%", 4), ("memory:+5", 5), ("DRAM:+15,DRAM:+10", 5), ("DRAM:+10,DRAM:+5", 4)])
def test_gates(make, gate, status):
    report = diff(make("old", 0.1), make("new", 0.3, weight=120), "--fail-on", gate, status=status)
    assert {0: "pass", 4: "fail", 5: "undecided"}[status] in [
        gate["verdict"] for gate in report["gates"]]


@pytest.mark.parametrize("gate", ["", "DRAM", "DRAM:", "DRAM:-5", "RAM:+5", "none:+1", "DRAM:+5x",
                                  "DRAM:+nan", "DRAM:+0x5", "DRAM:+100", "DRAM:+1.2.3", "L1:+.",
                                  "time:+10", "cause:+100"])
def test_bad_gates(gate):
    assert "--fail-on" in run("diff", "old", "new", "--fail-on", gate, status=2).stderr


def test_noisy_runs_leave_open_what_one_pair_would_claim(make, tmp_path):
    old = [make(f"old/{share}", share) for share in (0.1, 0.3, 0.5)]
    new = [make(f"new/{share}", share) for share in (0.6, 0.2, 0.4)]
    diff(old[0], new[0], "--fail-on", "DRAM:+5", status=4)
    report = diff(",".join(map(str, old)), tmp_path / "new", "--fail-on", "DRAM:+5", status=5)
    dram = row(report, scope="all", level="DRAM")
    # Welch: the runs of each side have a deviation of 0.1, and t is 2.776 for 4 degrees.
    assert dram["high"] - dram["change"] == pytest.approx(2.776 * 0.1 * (2 / 3) ** 0.5, rel=0.001)
    assert report["noise_between_runs"] and "left out" not in " ".join(report["notes"])
    diff(tmp_path / "old", new[0], "--fail-on", "DRAM:+5", status=5)


def test_runs_that_cannot_be_judged(make):
    good, cut = make("good", 0.1), make("cut", 0.1)
    cut.write_bytes(cut.read_bytes()[:100000])
    for other, why in ((make("thin", 0.9, loads=50, stores=500), "thin is too thin"),
                       (make("lossy", 0.1, lost=400), "lossy is too lossy"), (cut, "is partial"),
                       (make("slow", 0.1, event=dict(config1=60)), "do not compare")):
        for sides in ((good, other), (other, good)):
            done = run("diff", *sides, "--fail-on", "DRAM:+5", status=5)
            assert why in done.stderr and not done.stdout
    assert "absent" in run("diff", good, good.with_name("absent"), status=1).stderr
    assert "OLD and NEW" in run("diff", good, status=2).stderr


def test_small_losses_widen_the_interval(make):
    old = make("old", 0.1)
    diff(old, old, "--fail-on", "DRAM:+3")
    diff(old, make("new", 0.1, lost=160), "--fail-on", "DRAM:+3", status=5)


def test_a_level_that_was_not_measured_does_not_pass(tmp_path):
    made = Recording(Event("page-faults", 1, 2))
    for time in range(1, 500):
        made.sample(rec.NA, time=time)
    file = made.write(tmp_path / "faults")
    report = diff(file, file, "--fail-on", "DRAM:+5", status=5)
    assert {row["measure"] for row in report["rows"]} == {"rate", "working_set"}


def test_a_level_that_may_hide_among_misses_does_not_pass(tmp_path):
    l3_miss = 0x2 | (0x4 | 0x40) << 5  # a load that missed L3
    for name, misses in (("old", 40), ("new", 400)):
        made = Recording(Event())
        for i in range(1000):
            made.sample(l3_miss if i < misses else rec.L1, time=i + 1)
        made.write(tmp_path / name)
    old, new = tmp_path / "old", tmp_path / "new"
    diff(old, new, "--fail-on", "DRAM:+5", status=5)
    diff(old, new, "--fail-on", "L3-miss:+5", status=4)
    diff(old, new, "--fail-on", "L2:+5")
    diff(old, old, "--fail-on", "DRAM:+5")


def test_a_run_counts_once(make):
    old, new = make("old", 0.1), make("new", 0.3)
    assert "same run" in run("diff", f"{old},{old.parent}/./old", new, status=2).stderr


def loads(path, *parts):
    """Each part is a cgroup's id, a data source, a latency and how many such loads it made."""
    made = Recording(Event(sample_type=rec.MEMORY | rec.CGROUP))
    for id, source, weight, count in parts:
        made.cgroup(id, rec.CGROUPS[id])
        for i in range(count):
            made.sample(source, cgroup=id, weight=weight, time=1 + i * 10**9 // (count - 1))
    return made.write(path)


def test_a_container_is_compared_with_itself(tmp_path):
    web = (11, rec.DRAM, 300, 1000), (11, rec.L1, 8, 3000)
    report = diff(loads(tmp_path / "old", *web),
                  loads(tmp_path / "new", *web, (12, rec.DRAM, 300, 9000)))
    assert {one["verdict"] for one in report["rows"] if one["owner"] == "/shop/web"} == {"unclear"}
    assert row(report, owner="/shop/db", measure="wait_cycles")["verdict"] == "rose"


def test_a_share_does_not_judge_against_its_wait(tmp_path):
    old = loads(tmp_path / "old", (11, rec.DRAM, 300, 2000), (11, rec.L1, 8, 18000))
    leaner = loads(tmp_path / "leaner", (11, rec.DRAM, 300, 1000), (11, rec.L1, 8, 1000))
    slower = loads(tmp_path / "slower", (11, rec.DRAM, 900, 2000), (11, rec.L1, 8, 18000))
    for sides, way in (((old, leaner), "fell"), ((leaner, old), "rose"), ((old, slower), "rose")):
        report = diff(*sides, "--fail-on", "DRAM:+5", status=5)
        assert f"the wait behind it surely {way}" in " ".join(report["findings"])
    diff(slower, old, "--fail-on", "DRAM:+5")


def test_costs_are_per_operation(tmp_path):
    old = loads(tmp_path / "old", (11, rec.DRAM, 300, 2000))
    new = loads(tmp_path / "new", (11, rec.DRAM, 300, 4000))
    for options, per, factor in (((), "second", 2), (("--ops", "1000, 8k"), "operation", 0.25)):
        report = diff(old, new, *options)
        wait = row(report, scope="all", measure="wait_cycles")
        assert report["per"] == per and wait["new"] / wait["old"] == pytest.approx(factor)


@pytest.mark.parametrize("text", ["", "5", "1,000,2,000", "0,5", "5,-1", "x,y", "nan,1"])
def test_bad_counts_of_operations(text):
    assert "--ops" in run("diff", "old", "new", "--ops", text, status=2).stderr


def test_time_is_not_judged_without_the_timer(make):
    old = make("old", 0.1)
    assert "no CPU time" in " ".join(diff(old, old, "--fail-on", "time:+10%", status=5)["findings"])
