"""Names for data, and the data view."""
import pytest

import support
from programs import PAGES, Stepper, compile, heavy, shell, traced

RECORDS = support.workload("records")
FAULTS = 64
TYPED = {
    ("touch_globals", "many", "struct point[262144]", "many[].y"): FAULTS,
    ("touch_node", None, "struct node", "node.hits"): FAULTS,
    ("touch_through", None, "struct node", "node.key"): FAULTS,
    ("touch_points", None, "struct point", "point.y"): FAULTS,
    ("touch_bag", None, "struct bag", "bag.items[]"): FAULTS,
    ("touch_union", None, "struct record", "record.value"): FAULTS,
    ("touch_untyped", None, None, None): FAULTS,
}


def data_report(*args):
    return support.report("data", "--source", "faults", *args)


@pytest.mark.parametrize("compiler,flags", [
    ("gcc", "-O0"), ("gcc", "-O1 -no-pie -fno-pie"), ("gcc", "-O2 -gdwarf-4 -fdebug-types-section"),
    ("gcc", "-O3"), ("clang", "-O0"), ("clang", "-O2"),
])
def test_types_and_fields(tmp_path, compiler, flags):
    program = compile(tmp_path / "records", *flags.split(), compiler=compiler,
                      source=support.ROOT / "tests/workloads/records.c")
    keys = ("sym", "var", "type", "field")
    assert heavy(traced(",".join(keys), program), *keys, least=FAULTS) == TYPED


def test_elements_of_a_short_array_are_told_apart():
    fields = support.sums([row for row in data_report("--", RECORDS)["rows"]
                           if row["var"] == "few"], "field")
    assert fields == {f"few[{i}].corner.y": 1 for i in range(64)}


def test_without_debug_information_types_stay_unknown(tmp_path):
    shell("strip", "--strip-debug", "-o", tmp_path / "records", RECORDS)
    report = traced("dso,var,type,field", tmp_path / "records")
    rows = [row for row in report["rows"] if row["dso"] == "records"]
    assert support.sums(rows, "var")["many"] == FAULTS
    assert {(row["type"], row["field"]) for row in rows if row["samples"] > 2} == {(None, None)}


def test_mappings(tmp_path):
    report = traced("sym,region,region-kind", RECORDS, tmp_path / "table")
    rows = [row for row in report["rows"] if row["sym"] in ("touch_untyped", "touch_globals")]
    found = support.sums(rows, "region", "region-kind")
    assert found.pop((str(tmp_path / "table"), "shared")) > 0
    assert found.pop(("[stack]", "stack")) in (FAULTS - 1, FAULTS)
    assert found.pop(("[thread stack]", "stack")) in (FAULTS - 1, FAULTS)
    assert found == {("[anon]", "anon"): FAULTS, ("[heap]", "heap"): FAULTS,
                     ("[shared anon]", "shared"): FAULTS, (str(RECORDS), "file"): 2 * FAULTS}


def test_memory_that_moved_without_a_record(tmp_path):
    with Stepper(compile(tmp_path / "program"), "wait", "remap", "wait") as stepper, \
            support.faults_tracer("--by", "region,page", "-p", stepper.pid) as tracer:
        stepper.go()
        rows = [row for row in tracer.report()["rows"] if row["page"].startswith("0x20000")]
    assert sorted(int(row["page"], 16) for row in rows) == [
        0x2000000000 + 4096 * page for page in range(PAGES)]
    assert {row["region"] for row in rows} == {"[anon]"}


def test_timer_names_fields_of_globals_and_of_heap_data():
    report = support.report("data", "--source", "timer", "-F", 2000, "--", RECORDS, "--spin")
    shares = support.sums(report["rows"], "field", of="share")
    assert shares["many[].y"] > 0.1 and shares["node.next"] > 0.1
    assert shares["many[].y"] + shares["node.next"] > 0.85
    walk = support.sums([row for row in report["rows"] if row["field"] == "node.next"],
                        "region", "inferred-region")
    assert walk[None, "[anon]"] > walk.total() / 2
    assert all(row["levels"] is None and row["latency_mean"] is None for row in report["rows"])
    assert any("do not tell: TLB misses" in note for note in report["notes"])


def test_table_for_people(tmp_path):
    text = support.run("data", "--source", "faults", "--", RECORDS).stdout
    lines = [line.split("  ")[line.startswith("  ")] for line in text.splitlines()]
    assert lines[lines.index("(struct node)") + 1:][:2] == [".hits", ".key"]
    assert max(map(len, text.splitlines())) <= 100


def test_saved_profile_gives_the_same_rows(tmp_path):
    live = data_report("--save", tmp_path / "saved", "--", RECORDS)
    assert support.report("data", "-i", tmp_path / "saved")["rows"] == live["rows"]


LAYOUT = """
#include <sys/mman.h>
struct account { char flag; struct { long in, out; } bytes; unsigned a : 3, b : 9; char name[40];
                 int spare[4]; long hits; };
struct { long unused; char page[65536]; struct account one; } whole __attribute__((aligned(64)));
__attribute__((noinline)) void hit(struct account *account) { account->hits = 1; }
__attribute__((noinline)) void send(struct account *account) { account->bytes.out = 1; }
int main(void) {
    char *memory = mmap(0, 400 << 16, 3, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(memory, 400 << 16, MADV_NOHUGEPAGE);
    for (int i = 0; i < 400; i++)
        (i % 4 ? hit : send)((struct account *)(memory + (i << 16)));
    *(volatile long *)&whole.one.hits = 1;
}
"""


def test_a_struct_is_laid_out_with_the_cost_and_line_of_each_member(tmp_path):
    (tmp_path / "layout.c").write_text(LAYOUT)
    program = compile(tmp_path / "layout", "-O1", source=tmp_path / "layout.c")
    structs = data_report("--line-size", 64, "--save", tmp_path / "saved", "--", program)["structs"]
    heap = next(each for each in structs if each["type"] == "struct account")
    keys = ("offset", "size", "member", "first_line", "last_line", "samples")
    assert [tuple(member[key] for key in keys) for member in heap["members"]] == [
        (0, 1, "flag", 0, 0, 0), (1, 7, None, 0, 0, 0), (8, 8, "bytes.in", 0, 0, 0),
        (16, 8, "bytes.out", 0, 0, 100), (24, 2, "a, b", 0, 0, 0), (26, 40, "name", 0, 1, 0),
        (66, 2, None, 1, 1, 0), (68, 16, "spare", 1, 1, 0), (84, 4, None, 1, 1, 0),
        (88, 8, "hits", 1, 1, 300)]
    assert heap["members"][-1]["share"] == pytest.approx(0.75 * heap["share"])
    whole, = (each for each in structs if each["var"] == "whole")
    assert [member["member"] for member in whole["members"] if member["samples"]] == ["one.hits"]
    assert support.report("data", "-i", tmp_path / "saved")["structs"] == structs
    for form in ("table", "html"):
        assert "bytes.out" in support.run("data", "-i", tmp_path / "saved", "-f", form).stdout
