"""memtrace numa on recordings of machines with several nodes."""
import pytest

import support
from addresses import HEAP, machine, map_shared, replay
from recording import CGROUP, DRAM, L1, MEMORY, PHYS_ADDR, STORE

REMOTE_DRAM, CXL = 0x13a68502042, 0x1229080002
BLOCK = 1 << 27


def with_nodes(*cpus, sample_type=MEMORY | CGROUP | PHYS_ADDR, blocks=None):
    """Node N has the Nth block of physical memory."""
    made = machine(sample_type=sample_type, nodes=cpus)
    made.features[22] = made.pack("3Q", 1, BLOCK, len(cpus)) + b"".join(
        made.pack("4Q", node, 64, 64, blocks[node] if blocks else 1 << node)
        for node in range(len(cpus)))
    made.cgroup(1, "/web")
    made.cgroup(2, "/db")
    return made


def loads(made, count, cpu, node, data_src=DRAM, cgroup=1, addr=HEAP, **more):
    for _ in range(count):
        made.sample(data_src, cpu=cpu, phys=node * BLOCK + 0x1000, cgroup=cgroup, addr=addr, **more)


def shares(report):
    return {row["owner"]: [row[f"{kind}_share"] for kind in ("local", "remote", "tier")]
            for row in report["containers"]}


def test_the_matrix_of_each_container(tmp_path):
    made = with_nodes("0-1", "2-3")
    map_shared(made, 100, 0x10000000)
    loads(made, 60, 0, 1, REMOTE_DRAM, addr=0x10000000)
    loads(made, 10, 1, 1, REMOTE_DRAM, period=2000)
    loads(made, 20, 1, 0)
    loads(made, 50, 3, 1, cgroup=2)
    loads(made, 500, 3, 0, L1, cgroup=2)
    loads(made, 500, 3, 0, STORE | 0x80, cgroup=2, event=1)
    report = replay(made, tmp_path, "numa")
    assert support.sums(report["rows"], "cgroup", "node", "memory-node") == {
        ("/web", 0, 1): 70, ("/web", 0, 0): 20, ("/db", 1, 1): 50, ("/db", 1, 0): 1000}
    assert shares(report) == {"/web": [0.2, 0.8, 0], "/db": [1, 0, 0]}
    assert [(row["region"], row["share"]) for row in report["mappings"]] == [
        ("/dev/shm/ring", 0.75), ("[anon]", 0.25)]
    cause, = report["causes"]
    assert (cause["cause"], cause["owner"], cause["cost_share"]) == ("remote-node", "/web", 0.8)
    assert "cpuset.mems to 0, or its cpuset.cpus to 2-3" in cause["fix"]
    text = support.run("numa", "-i", tmp_path / "saved").stdout
    assert ["node", "0", "20.0%", "80.0%"] in [
        line.translate(dict.fromkeys(map(ord, "░▒▓█·"))).split() for line in text.splitlines()]


@pytest.mark.parametrize("data_src, heading", [(DRAM, "tier 2"), (CXL, "CXL 2")])
def test_a_node_without_cpus_is_a_tier_whatever_data_src_says(data_src, heading, tmp_path):
    made = with_nodes("0-1", "2-3", "")
    loads(made, 30, 0, 2, data_src)
    loads(made, 10, 0, 0)
    report = replay(made, tmp_path, "numa")
    assert shares(report) == {"/web": [0.25, 0, 0.75]}
    assert [node["is_tier"] for node in report["nodes"]] == [False, False, True]
    assert heading in support.run("numa", "-i", tmp_path / "saved").stdout


def test_without_physical_addresses_only_the_level_tells(tmp_path):
    made = with_nodes("0-1", "2-3", sample_type=MEMORY | CGROUP)
    loads(made, 30, 0, 1, REMOTE_DRAM)
    loads(made, 10, 0, 0)
    report = replay(made, tmp_path, "numa")
    assert {row["memory-node"] for row in report["rows"]} == {None}
    assert shares(report) == {"/web": [0.25, 0.75, 0]}
    assert any("--phys-data" in note for note in report["notes"])


def test_a_block_that_two_nodes_list_belongs_to_neither(tmp_path):
    made = with_nodes("0-1", "2-3", blocks=(0b011, 0b110))
    for block in range(4):
        loads(made, 1 + block, 0, block)
    assert support.sums(replay(made, tmp_path, "numa")["rows"], "memory-node") == {
        0: 1, 1: 3, None: 6}


def test_sixteen_nodes_fit_100_columns(tmp_path):
    made = with_nodes(*map(str, range(16)))
    for cpu in range(16):
        for node in range(16):
            loads(made, 1, cpu, node)
    text = support.run("numa", "-i", made.write(tmp_path / "perf.data")).stdout
    assert "other nodes" in text and "several nodes" in " ".join(text.split())
    assert max(map(len, text.splitlines())) <= 100


def test_one_node_is_told_in_a_line(tmp_path):
    made = with_nodes("0-3")
    loads(made, 30, 0, 0)
    text = support.run("numa", "-i", made.write(tmp_path / "perf.data")).stdout
    assert text.startswith("This machine has one NUMA node, so no memory is remote.\n\n")
