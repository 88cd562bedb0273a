"""Names in Rust and C++, and callers in code without frame pointers."""
import re

import pytest

import support
from programs import SOURCES, TOUCH, compile, line_of, shell

CPP = SOURCES / "native.cpp"


def timed(keys, *command):
    return support.report("--source", "timer", "-F", 2000, "--by", keys, "--", *command)["rows"]


def share_of(rows, key, value):
    return support.sums(rows, key, of="share")[value] / sum(row["share"] or 0 for row in rows)


def test_rust_data_through_iterators_box_and_vec(tmp_path):
    shell("/usr/bin/rustc", "-O", "-g", SOURCES / "native.rs", "-o", tmp_path / "native")
    rows = timed("sym,field", tmp_path / "native")
    for function, field in (("weigh", "Particle.mass"), ("warm", "Cell.heat"),
                            ("count", "Link.next")):
        own = [row for row in rows if row["sym"] == f"native::{function}"]
        assert share_of(own, "field", field) > 0.8


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_cpp_containers_as_the_user_wrote_them(tmp_path, compiler):
    program = compile(tmp_path / "native", "-O2", compiler=compiler, source=CPP)
    rows = timed("sym,srcline,type,field", program, "maps")
    for container in ("std::map<long, Session>", "std::unordered_map<long, Session>"):
        own = [row for row in rows if row["sym"] == f"look_up<{container}>"]
        # clang picks a tree's child without a branch, and that address has no type.
        assert share_of(own, "type", f"{container} node") + \
            share_of(own, "type", f"{container} buckets") > (0.8 if compiler == "g++" else 0.4)
        assert share_of(own, "field", f"{container} node.first") > 0
        assert any(re.fullmatch(rf"{line_of(CPP, '/* the look-up */')} via \w+\.h:\d+",
                                row["srcline"] or "") for row in own)


@pytest.mark.parametrize("flag", ["-s", "-fno-rtti"])
def test_cpp_class_from_its_vtable(tmp_path, flag):
    program = compile(tmp_path / "native", "-O2", "-g0", flag, compiler="g++", source=CPP)
    rows = timed("sym,type", program, "objects")
    hottest = max(rows, key=lambda row: row["share"] or 0)
    assert hottest["type"] == "shop::Account"
    assert {row["type"] for row in rows if row["sym"].startswith("std::shuffle")} <= {None}


@pytest.fixture(scope="module")
def callers(tmp_path_factory):
    return compile(tmp_path_factory.mktemp("built") / "callers", "-fomit-frame-pointer",
                   "-fno-inline", source=support.ROOT / "tests/workloads/callers.c")


def ending(stacks, frames):
    return sum(weight for stack, weight in stacks.items() if re.search(frames + "$", stack))


def test_callers_without_frame_pointers_from_the_first_sample(callers):
    stacks = support.folded("--source", "faults", "--", callers, "faults")
    assert ending(stacks, ";_start;.*;main;heavy;touch") == 300
    assert ending(stacks, ";_start;.*;main;light;touch") == 100


def test_a_storm_of_new_stacks_gives_no_wrong_caller(callers):
    report = support.report("--stacks", "--source", "faults", "-c", 1, "--", callers,
                            "paths", 20000)
    stacks = {row["stack"] for row in report["stacks"] if row["stack"].endswith(";touch")}
    whole = stacks - {"[more callers];touch", "[callers lost];touch"}
    assert len(whole) > 100
    assert all(re.search(r";main(;left|;right){41};touch$", stack) for stack in whole)


def test_callers_of_a_system_call_in_a_thread(tmp_path):
    program = compile(tmp_path / "program", "-fomit-frame-pointer", source=TOUCH)
    stacks = support.folded("--source", "faults", "--", program, "orphan", "kernel")
    assert ending(stacks, r";take_steps;\w*read;.*zero.*") >= 200
