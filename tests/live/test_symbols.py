"""Names for code. Page faults are exact, so each test knows how many samples a name must have."""
import json
import os
import pathlib
import random
import re
import resource
import select
import shutil
import signal
import struct
import sys
import zlib

import pytest

import support
from programs import (PAGES, SOURCES, TOUCH, Stepper, build_id, compile, heavy, helper_of, line_of,
                      open_files, opener_of, shell, traced)

STORE = line_of(TOUCH, "/* the store */")
NAMED = {("touch_pages", STORE): PAGES}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """Two programs with the same layout at the same addresses, and one that needs no library."""
    folder = tmp_path_factory.mktemp("built")
    compile(folder / "first", "-no-pie")
    compile(folder / "second", "-no-pie", name="other_pages")
    compile(folder / "static", "-static", "-DSTATIC", name="inside_pages")
    return folder


@pytest.fixture
def program(built, tmp_path):
    return pathlib.Path(shutil.copy(built / "first", tmp_path / "program"))


def names(*command):
    return heavy(traced("sym,srcline", *command), "sym", "srcline")


def tracer_of(stepper, keys="sym,srcline", by_records=False, **options):
    return support.faults_tracer(*support.BY_RECORDS if by_records else ("--by", keys),
                                 "-p", stepper.pid, **options)


def cgroup_tracer(cgroups, keys="sym", **options):
    return support.faults_tracer("--by", keys, "-G", cgroups.directory, **options)


def held_by(tracer):
    return open_files(opener_of(tracer.process.pid)).values()


def is_idle(pid):
    return "poll" in pathlib.Path(f"/proc/{pid}/wchan").read_text()


def split_debug(program, debug):
    debug.parent.mkdir(parents=True, exist_ok=True)
    shell("objcopy", "--only-keep-debug", program, debug)
    shell("strip", program)


def is_file_and_offset(found, name="program"):
    ((sym, srcline), count), = found.items()
    return re.fullmatch(rf"{name}\+0x[0-9a-f]+", sym) and srcline is None and count == PAGES


@pytest.mark.parametrize("compiler,flags", [
    ("gcc", "-pie"), ("gcc", "-no-pie -gdwarf-4"), ("gcc", "-static-pie -DSTATIC"),
    ("gcc", "-gz -Wl,-z,noseparate-code"), ("gcc", "-Wl,-Ttext=0x12345670"), ("clang", "-O2"),
])
def test_program_that_ended_before_the_report(tmp_path, compiler, flags):
    program = compile(tmp_path / "program", *flags.split(), compiler=compiler)
    keys = ("program", "dso", "sym", "inlined", "srcline")
    report = traced(",".join(keys), program, "touch")
    assert heavy(report, *keys) == {
        ("program", "program", "touch_pages", "inner_store", STORE): PAGES}
    assert 1 << 20 < report["symbol_reader_peak_bytes"] < 200 << 20


def test_summary_starts_no_reader():
    assert support.report("--source", "faults", "--", "true")["symbol_reader_peak_bytes"] is None


def test_stripped_function_is_its_file_and_offset(program):
    address = next(int(line.split()[0], 16) for line in shell("nm", program).splitlines()
                   if line.endswith(" touch_pages"))
    shell("strip", program)
    assert names(program, "touch") == {(f"program+{address - 0x400000:#x}", None): PAGES}


@pytest.mark.parametrize("by_records", [False, True])
def test_libraries_that_take_turns_at_one_address(program, tmp_path, by_records):
    libraries = [compile(tmp_path / f"lib{name}.so", "-shared", "-fPIC", "-DLIBRARY", name=name)
                 for name in ("one", "two")]
    with Stepper(program, "dlopen", libraries[0], "dlopen", libraries[1]) as stepper, \
            tracer_of(stepper, "dso,sym", by_records) as tracer:
        first = stepper.address
        stepper.go()
        assert stepper.address == first
        if by_records:
            assert any("replaced some code" in line for line in tracer.process.stderr)
            support.wait_until(lambda: is_idle(tracer.process.pid), "the table to be drained")
        stepper.go()
        found = heavy(tracer.report(), "dso", "sym")
    assert found == {("libone.so", "one"): PAGES, ("libtwo.so", "two"): PAGES}


def test_exec_to_the_same_addresses(built):
    report = traced("program,sym", built / "first", "touch", "exec", built / "second", "touch",
                    "touch")
    assert heavy(report, "program", "sym") == {("first", "touch_pages"): PAGES,
                                               ("second", "other_pages"): 2 * PAGES}


def test_short_lived_processes(program):
    assert names("sh", "-c", f"for i in $(seq 100); do {program} touch; done")[
        "touch_pages", STORE] == 100 * PAGES


def test_threads_that_outlive_the_first(program):
    with Stepper(program, "orphan", "wait", "touch") as stepper:
        support.wait_until(lambda: not pathlib.Path(f"/proc/{stepper.pid}/maps").read_text(),
                           "the first thread to end")
        with tracer_of(stepper) as tracer:
            stepper.go()
            assert heavy(tracer.report(), "sym", "srcline") == NAMED


@pytest.mark.parametrize("change", ["deleted", "replaced"])
def test_binary_that_left_its_path_before_the_run(built, program, change):
    with Stepper(program, "wait", "touch") as stepper:
        program.unlink()
        if change == "replaced":
            shutil.copy(built / "second", program)
        with tracer_of(stepper) as tracer:
            stepper.go()
            assert heavy(tracer.report(), "sym", "srcline") == NAMED


@pytest.mark.parametrize("in_place", [False, True])
def test_binary_swapped_while_we_do_not_look_gets_no_wrong_name(built, program, cgroups, in_place):
    with cgroup_tracer(cgroups) as tracer:
        tracer.process.send_signal(signal.SIGSTOP)
        assert cgroups.spawn("a", program, "touch").wait() == 0
        ended = program.stat().st_ctime_ns
        shell("sleep", "0.03")
        if not in_place:
            program.unlink()
        shutil.copy(built / "second", program)
        assert program.stat().st_ctime_ns > ended
        with Stepper("sh", "-c", f"echo 0 >{cgroups.make('a')}/cgroup.procs; "
                     f"exec {program} touch touch wait"):
            tracer.process.send_signal(signal.SIGCONT)
            report = tracer.report()
    found = heavy(report, "sym")
    assert found.pop("other_pages") == 2 * PAGES
    assert [sym.split("+")[0] for sym in found] == ["program"]
    assert any("Names are missing for program" in note for note in report["notes"])


def test_lost_records_are_made_up_for_from_proc(built):
    with Stepper(built / "first", "wait", "storm", "exec", built / "second", "touch", "wait",
                 "touch", "touch", "wait") as stepper, \
            tracer_of(stepper, "sym", by_records=True) as tracer:
        os.sched_setaffinity(stepper.pid, {min(os.sched_getaffinity(0))})
        tracer.process.send_signal(signal.SIGSTOP)
        stepper.go()
        tracer.process.send_signal(signal.SIGCONT)
        assert any("may have been lost" in line for line in tracer.process.stderr)
        shell("sleep", "0.6")
        stepper.go()
        found = support.sums(tracer.report()["rows"], "sym")
    assert found["touch_pages"] == 0
    assert found["other_pages"] + found[None] >= 3 * PAGES
    assert found["other_pages"] >= 2 * PAGES


def test_samples_whose_mappings_find_no_room_are_folded(built, cgroups):
    loop = f"for i in $(seq 600); do {built}/first touch; {built}/second touch; done"
    with cgroup_tracer(cgroups, "comm,sym") as tracer:
        tracer.process.send_signal(signal.SIGSTOP)
        assert cgroups.spawn("a", "sh", "-c", loop).wait() == 0
        tracer.process.send_signal(signal.SIGCONT)
        report = tracer.report()
    found = support.sums(report["rows"], "comm", "sym")
    assert found["first", "touch_pages"] and found["second", "other_pages"]
    assert not found["first", "other_pages"] and not found["second", "touch_pages"]
    assert report["samples"]["folded"] > PAGES


def test_descriptors_are_bounded(built, tmp_path, cgroups):
    for i in range(150):
        shutil.copy(built / "first", tmp_path / f"copy{i}")

    def few_descriptors():
        resource.setrlimit(resource.RLIMIT_NOFILE, (128, 128))

    with cgroup_tracer(cgroups, "dso,srcline", preexec_fn=few_descriptors) as tracer:
        loop = f"for copy in {tmp_path}/copy*; do $copy touch; done"
        assert cgroups.spawn("a", "sh", "-c", loop).wait() == 0
        assert len({path for path in held_by(tracer) if "/copy" in path}) <= 40
        report = tracer.report()
    assert heavy(report, "srcline")[STORE] == 150 * PAGES


@pytest.mark.parametrize("folder", [".", ".debug"])
@pytest.mark.parametrize("flags", ["-Wl,--build-id", "-Wl,--build-id=none"])
def test_debuglink_counts_only_if_it_matches(tmp_path, folder, flags):
    program, debug = compile(tmp_path / "program", flags), tmp_path / folder / "names.debug"
    split_debug(program, debug)
    shell("objcopy", f"--add-gnu-debuglink={debug}", program)
    assert names(program, "touch") == NAMED
    compile(debug, flags, name="other_pages")
    assert is_file_and_offset(names(program, "touch"))


def test_debug_information_shared_by_dwz(built, program, tmp_path):
    other = shutil.copy(built / "second", tmp_path)
    shell("dwz", "-m", "common", "program", other, cwd=tmp_path)
    assert "inner_store" in shell("strings", tmp_path / "common")
    assert heavy(traced("inlined", program, "touch"), "inlined") == {"inner_store": PAGES}


def test_symbols_embedded_in_a_stripped_file(program, tmp_path):
    split_debug(program, tmp_path / "mini")
    shell("strip", "--strip-debug", tmp_path / "mini")
    shell("xz", tmp_path / "mini")
    shell("objcopy", "--add-section", f".gnu_debugdata={tmp_path}/mini.xz", program)
    assert names(program, "touch") == {("touch_pages", None): PAGES}


def test_stripped_go_program(program, tmp_path):
    """The table has the layout of Go 1.20, for one function."""
    start, size = next([int(word, 16) for word in line.split()[:2]]
                       for line in shell("nm", "-S", program).splitlines()
                       if line.endswith(" touch_pages"))
    name = b"main.(*Cart).Total".ljust(24, b"\0")
    (tmp_path / "table").write_bytes(
        struct.pack("<IxxBB8Q", 0xfffffff1, 1, 8, 1, 0, start - 16, 72, 0, 0, 0, 96) + name +
        struct.pack("<6I", 16, 16, 16 + size, 0, 16, 0))
    shell("objcopy", "--strip-all", "--add-section", f".gopclntab={tmp_path}/table", program)
    assert names(program, "touch") == {("main.(*Cart).Total", None): PAGES}


@pytest.mark.parametrize("symbol,name", [
    ("_ZN4shop4cart5total17h0123456789abcdefE", "shop::cart::total"),
    ("_RNvNtCs1234_4shop4cart5total", "shop::cart::total"),
    ("_ZN4shop4ItemIlE9set_priceEl", "shop::Item<long>::set_price"),
])
def test_rust_and_cpp_names_are_demangled(program, symbol, name):
    shell("objcopy", "--redefine-sym", f"touch_pages={symbol}", program)
    assert names(program, "touch") == {(name, STORE): PAGES}


def test_cpp_methods_and_members(tmp_path):
    program = compile(tmp_path / "shapes", compiler="g++", source=SOURCES / "shapes.cpp")
    found = heavy(traced("sym,var,field", program), "sym", "var", "field")
    assert found == {("shop::Item<long>::set_price", None, "Item<long int>.price"): PAGES,
                     ("shop::Item<long>::set_id", None, "Item<long int>.id"): PAGES,
                     ("main", "shop::slots", "shop::slots[].count"): PAGES}


def test_kernel(program):
    functions = {line.split()[2] for line in open("/proc/kallsyms")}
    ((dso, sym), _), = heavy(traced("dso,sym", program, "kernel"), "dso", "sym").items()
    assert dso == "[kernel]" and sym in functions and re.search("zero|clear|stos", sym)


def test_vdso():
    report = support.report("--source", "timer", "-F", 5000, "--by", "dso,sym", "--",
                            sys.executable, "-c", "import time\n"
                            "while time.process_time() < 0.3:\n"
                            "    for _ in range(9999): time.monotonic()")
    found = [row["sym"] for row in report["rows"] if row["dso"] == "[vdso]"]
    # Without its symbols and frame entries, each instruction would have a name of its own.
    assert 0 < len(found) <= 4
    assert all(re.match(r"\[vdso\]\+0x|.*clock_gettime", sym) for sym in found)


@pytest.fixture
def root(built, tmp_path):
    """A container whose program has the same path as another one outside."""
    shutil.copy(built / "second", tmp_path / "program")
    root = tmp_path / "root"
    for folder in ("tmp", "old", tmp_path.relative_to("/")):
        (root / folder).mkdir(parents=True, exist_ok=True)
    shutil.copy(built / "static", inside(root))
    shutil.copy(shutil.which("busybox"), root)
    return root


def inside(root):
    return root / root.parent.relative_to("/") / "program"


def contained(root, *steps, overlay=False):
    """The command that runs its program in new mount and PID namespaces."""
    top = root.parent
    mount = (f"mount -t tmpfs none {root}/old && mkdir {root}/old/u {root}/old/w && "
             f"mount -t overlay none -o lowerdir={root},upperdir={root}/old/u,"
             f"workdir={root}/old/w {root}" if overlay else f"mount --bind {root} {root}")
    return ("unshare", "--mount", "--pid", "--fork", "sh", "-c",
            f"{mount} && cd {root} && pivot_root . old && exec {top}/program {' '.join(steps)}")


def run_contained(cgroups, command, keys="sym,srcline", between=None):
    """Traces a container from its start. It lives until memtrace has met it."""
    with cgroup_tracer(cgroups, keys) as tracer:
        enter = f'echo 0 >{cgroups.make("a")}/cgroup.procs; exec "$@"'
        with Stepper("sh", "-c", enter, "sh", *command) as stepper:
            support.wait_until(lambda: any(path.endswith("/program") for path in held_by(tracer)),
                               "the program to be opened")
            if between:
                between(stepper, tracer)
            stepper.go()
        return heavy(tracer.report(), *keys.split(","))


@pytest.mark.parametrize("overlay", [False, True])
def test_container_that_ended_before_the_report(root, cgroups, overlay):
    found = run_contained(cgroups, contained(root, "wait", "touch", overlay=overlay))
    assert found["inside_pages", STORE] == PAGES


@pytest.mark.parametrize("link", ["none", "inside", "outside", "fifo"])
def test_debug_file_by_build_id_is_looked_up_inside_the_root(root, tmp_path, cgroups, link):
    id = build_id(inside(root))
    debug = root / f"usr/lib/debug/.build-id/{id[:2]}/{id[2:]}.debug"
    split_debug(inside(root), debug)
    if link != "none":
        debug.rename(root / "moved" if link == "inside" else tmp_path / "moved")
        if link == "fifo":
            os.mkfifo(debug)
        else:
            debug.symlink_to("/moved" if link == "inside" else tmp_path / "moved")
    found = run_contained(cgroups, contained(root, "wait", "touch"))
    assert (("inside_pages", STORE) in found) == (link in ("none", "inside"))
    assert PAGES in found.values()


@pytest.mark.parametrize("state,name", [("fresh", "LazyCompile:*total cart.js:7"),
                                        ("stale", "[jit]"), ("foreign", "[jit]")])
def test_jit_map_in_a_container(root, cgroups, state, name):
    def write_map(stepper, tracer):
        draft = root / "tmp/draft"
        draft.write_text(f"junk\n{stepper.address:x} 80 replaced\n"
                         f"0x{stepper.address:016x} 0x80 LazyCompile:*total cart.js:7\r\n")
        if state == "stale":
            os.utime(draft, (1e9, 1e9))
        if state == "foreign":
            os.chown(draft, 12345, 12345)
        draft.rename(root / "tmp/perf-1.map")
        stepper.go()
        # The opener learns of the generated code from its first sample.
        shell("sleep", "0.3")

    assert run_contained(cgroups, contained(root, "jit", "wait"), "dso,sym", write_map)[
        "[jit]", name] == PAGES


def test_jit_that_uses_an_address_again(program):
    with Stepper(program, "jit", "jit", "wait") as stepper, \
            support.faults_tracer("--by", "sym", "--interval", "100ms", "-p",
                                  stepper.pid) as tracer, \
            open(f"/tmp/perf-{stepper.pid}.map", "w") as names:
        try:
            for name in ("old", "new"):
                print(f"{stepper.address:x} 80 {name}", file=names, flush=True)
                stepper.go()
                assert collect(tracer, "sym", name) == PAGES
        finally:
            os.unlink(names.name)


def test_last_line_of_a_jit_map_needs_no_newline(program):
    with Stepper(program, "jit", "wait") as stepper, tracer_of(stepper, "sym") as tracer, \
            open(f"/tmp/perf-{stepper.pid}.map", "w") as names:
        try:
            print(f"{stepper.address:x} 80 old\n{stepper.address:x} 80 Cart.to", end="", file=names,
                  flush=True)
            stepper.go()
            shell("sleep", "0.5")
            print("tal", end="", file=names, flush=True)
            assert heavy(tracer.report(), "sym") == {"Cart.total": PAGES}
        finally:
            os.unlink(names.name)


def test_program_that_is_rewritten_between_two_runs(built, program, cgroups):
    with cgroup_tracer(cgroups) as tracer:
        for name in ("first", "second", "first"):
            shutil.copy(built / name, program)
            shell("sleep", "0.02")
            assert cgroups.spawn("a", program, "touch").wait() == 0
            shell("sleep", "0.7")
        assert heavy(tracer.report(), "sym") == {"touch_pages": 2 * PAGES, "other_pages": PAGES}


def collect(tracer, key, label):
    """Reads intervals until one step's samples have come."""
    seen = 0
    while seen < PAGES:
        assert tracer.seconds() < 30
        seen += support.sums(json.loads(tracer.process.stdout.readline())["rows"], key)[label]
    return seen


def reader_of(tracer):
    def child():
        pid = helper_of(tracer.process.pid, "memtrace-elf")
        return pid and "Seccomp:\t2" in pathlib.Path(f"/proc/{pid}/status").read_text() and pid
    return support.wait_until(child, "the reader to start")


def test_reader_has_no_privilege_and_can_be_replaced(program):
    with Stepper(program, "wait", "touch", "wait", "touch") as stepper, \
            tracer_of(stepper) as tracer:
        stepper.go()
        reader = reader_of(tracer)
        status = dict(line.split(":\t", 1) for line in open(f"/proc/{reader}/status"))
        assert status["Uid"].split() == status["Gid"].split() == ["65534"] * 4
        assert status["Groups"].split() == []
        assert int(status["CapPrm"], 16) == 0 and int(status["NoNewPrivs"]) == 1
        limits = pathlib.Path(f"/proc/{reader}/limits").read_text()
        assert int(re.search(r"Max data size +(\d+) +\1 ", limits)[1]) < 16 << 20
        assert all(int(fd) < 3 or os.path.isfile(path) for fd, path in open_files(reader).items())
        assert "bpf" not in pathlib.Path(f"/proc/{reader}/maps").read_text().replace("libbpf", "")
        support.wait_until(lambda: pathlib.Path(f"/proc/{reader}/wchan").read_text() != "0"
                           and str(program) in open_files(reader).values(), "it to be idle")
        shell("sleep", "0.3")
        os.kill(reader, signal.SIGKILL)
        stepper.go()
        assert heavy(tracer.report(), "sym", "srcline") == {("touch_pages", STORE): 2 * PAGES}


def test_reader_ends_with_memtrace(program):
    with Stepper(program, "wait", "touch", "wait") as stepper, tracer_of(stepper) as tracer:
        stepper.go()
        reader = os.pidfd_open(reader_of(tracer))
        tracer.process.kill()
        assert select.select([reader], [], [], 30)[0]
        os.close(reader)


def test_damaged_files_cost_only_names(built, tmp_path):
    """Everything that the loader ignores is damaged at random."""
    image, rng = (built / "first").read_bytes(), random.Random(5)
    first = image.index(b"GCC: (")
    for i in range(60):
        damaged = bytearray(image)
        for _ in range(rng.choice([3, 30, 300])):
            damaged[rng.randrange(first, len(image))] = rng.choice([0, 0xff, rng.randrange(256)])
        (tmp_path / f"bad{i}").write_bytes(damaged[:rng.choice([None, None, len(image) - 900])])
        (tmp_path / f"bad{i}").chmod(0o755)
    report = support.report(
        "--source", "faults", "--slots", 65536, "--by", "dso,sym,inlined,srcline,var,field", "--",
        "sh", "-c", f"for bad in {tmp_path}/bad*; do $bad touch; done; {built}/second touch")
    assert all(support.sums(report["rows"], "dso")[f"bad{i}"] >= PAGES for i in range(60))
    assert heavy(report, "dso", "sym", "srcline")["second", "other_pages", STORE] == PAGES


def test_file_that_unpacks_to_gigabytes_costs_only_its_lines(built, program, tmp_path):
    packer = zlib.compressobj(9)
    head, more = (packer.compress(bytes(1 << 24)) + packer.flush(zlib.Z_FULL_FLUSH) for _ in "ab")
    (tmp_path / "bomb").write_bytes(b"ZLIB" + struct.pack(">Q", 3 << 30) + head + more * 191)
    shell("objcopy", "--remove-section", ".debug_info", "--add-section",
          f".zdebug_info={tmp_path}/bomb", program)
    report = traced("sym,srcline", program, "touch", "exec", built / "second", "touch")
    assert heavy(report, "sym", "srcline") == {("touch_pages", None): PAGES,
                                               ("other_pages", STORE): PAGES}
    assert report["symbol_reader_peak_bytes"] < 1 << 30


def test_file_that_takes_too_long_is_given_up(built, tmp_path):
    """A debug file without a build-id is checked by its CRC, and this one is a terabyte."""
    program, debug = compile(tmp_path / "program", "-Wl,--build-id=none"), tmp_path / "debug"
    split_debug(program, debug)
    shell("objcopy", f"--add-gnu-debuglink={debug}", program)
    os.truncate(debug, 1 << 40)
    report = traced("sym,srcline", program, "touch", "exec", built / "second", "touch")
    debug.unlink()
    found = heavy(report, "sym", "srcline")
    assert found.pop(("other_pages", STORE)) == PAGES and is_file_and_offset(found)
    assert any("program: damaged, or too large" in note for note in report["notes"])


def recorded(tmp_path, *options_and_command):
    shell("perf", "record", "-q", "-e", "page-faults", "-c", 1, "-d", "-m", 512, "-N",
          "--no-bpf-event", "-o", tmp_path / "perf.data", *options_and_command,
          env={**os.environ, "HOME": str(tmp_path)})
    return tmp_path / "perf.data"


def replayed(path, *keys, home="/nonexistent"):
    return heavy(support.report("-i", path, "--by", ",".join(keys), env={"HOME": str(home)}), *keys)


@pytest.mark.parametrize("option", ["--buildid-all", "--buildid-mmap", "--no-buildid"])
def test_replay_uses_only_the_recorded_file(built, program, tmp_path, option):
    path = recorded(tmp_path, option, program, "touch")
    assert replayed(path, "sym", "srcline") == NAMED
    shell("sleep", "0.03")
    shutil.copy(built / "second", program)
    assert is_file_and_offset(replayed(path, "sym", "srcline"))
    id = build_id(built / "first")
    cached = tmp_path / f".debug/.build-id/{id[:2]}/{id[2:]}/elf"
    cached.parent.mkdir(parents=True)
    shutil.copy(built / "first", cached)
    assert (replayed(path, "sym", "srcline", home=tmp_path) == NAMED) == (option != "--no-buildid")


def test_replay_names_only_the_kernel_that_was_recorded(program, tmp_path):
    path = recorded(tmp_path, program, "kernel")
    live = heavy(traced("dso,sym", program, "kernel"), "dso", "sym")
    assert replayed(path, "dso", "sym").keys() == live.keys()
    id = bytes.fromhex(shell("perf", "buildid-list", "-k").strip())
    path.write_bytes(path.read_bytes().replace(id, id[::-1]))
    assert list(replayed(path, "dso", "sym")) == [("[kernel]", "[kernel]")]


def test_saved_profile_keeps_its_names(program, tmp_path):
    support.run("--source", "faults", "--by", "sym,srcline", "--save", tmp_path / "saved", "--",
                program, "touch")
    program.unlink()
    assert replayed(tmp_path / "saved", "sym", "srcline") == NAMED


def test_each_interval_has_names(program):
    with Stepper(program, "wait", "touch", "wait", "touch", "wait") as stepper, \
            support.faults_tracer("--by", "srcline", "--interval", "100ms", "-p",
                                  stepper.pid) as tracer:
        for _ in range(2):
            stepper.go()
            assert collect(tracer, "srcline", STORE) == PAGES
