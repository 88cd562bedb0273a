"""File systems that stop answering, helpers that are stopped, and mounts that must come free."""
import contextlib
import json
import os
import re
import shutil
import signal
import subprocess

import pytest

import support
from programs import (PAGES, SOURCES, TOUCH, Stepper, compile, heavy, helper_of, line_of,
                      open_files, opener_of, shell)

STORE = line_of(TOUCH, "/* the store */")
EVERYTHING = ("getattr", "open", "read", "flush")


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("built")
    compile(folder / "program", "-static", "-DSTATIC")
    compile(folder / "healthy", name="healthy_pages")
    compile(folder / "libone.so", "-shared", "-fPIC", "-DLIBRARY", name="one")
    shell("gcc", "-D_GNU_SOURCE", SOURCES / "stallfs.c", "-lfuse3", "-o", folder / "stallfs")
    return folder


class StallFs:
    def __init__(self, built, top):
        self.flags, self.path = top / "flags", top / "mount"
        self.flags.mkdir()
        self.path.mkdir()
        self.process = subprocess.Popen([built / "stallfs", built, self.flags, self.path])
        support.wait_until(self.path.is_mount, "the mount")

    @contextlib.contextmanager
    def stalled(self, *operations):
        try:
            for operation in operations:
                (self.flags / operation).touch()
            yield
        finally:
            for operation in operations:
                (self.flags / operation).unlink()


@pytest.fixture
def stallfs(built, tmp_path):
    mounted = StallFs(built, tmp_path)
    yield mounted
    mounted.process.terminate()
    mounted.process.wait()


def cgroup_tracer(cgroups, keys, *options):
    return support.faults_tracer("--by", keys, "-G", cgroups.directory, *options)


def in_cgroup(cgroups, *command):
    return Stepper("sh", "-c", f'echo 0 >{cgroups.make("a")}/cgroup.procs; exec "$@"', "sh",
                   *command)


def test_idle_process_on_a_dead_mount_is_not_noticed(stallfs):
    with Stepper(stallfs.path / "program", "wait"), stallfs.stalled(*EVERYTHING):
        report = support.report("-d", 0.5, timeout=20)
    assert not any("not answer" in note for note in report["notes"])


@pytest.mark.parametrize("operations", [EVERYTHING, ("read",), ("flush",)])
def test_code_on_a_dead_mount_is_its_file_and_offset(built, stallfs, cgroups, operations):
    with in_cgroup(cgroups, stallfs.path / "program", "touch", "wait", "touch", "wait") as stuck:
        with open(stallfs.path / "program") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        with stallfs.stalled(*operations), cgroup_tracer(cgroups, "sym,srcline") as tracer:
            stuck.go()
            assert cgroups.spawn("a", built / "healthy", "touch").wait() == 0
            assert not any(path.startswith(str(stallfs.path))
                           for path in open_files(tracer.process.pid).values())
            report = tracer.report()
    found = heavy(report, "sym", "srcline")
    assert found.pop(("healthy_pages", STORE)) == PAGES
    ((sym, _), count), = found.items()
    assert count == PAGES
    if "open" in operations:
        assert sym.startswith("program+0x")
        assert any("program: the file system does not answer" in note for note in report["notes"])


def test_the_main_process_makes_no_call_that_a_target_could_hang(tmp_path):
    program = shutil.copy(support.workload("callers"), tmp_path / "target")
    shell("strace", "-o", tmp_path / "calls", "-e", "trace=%file,move_pages,process_vm_readv",
          support.MEMTRACE, "--source", "timer", "-F", 2000, "--stacks", "--save", tmp_path / "p",
          "--", "sh", "-c", f"{program} reads; {program} paths 5000")
    calls = (tmp_path / "calls").read_text()
    assert not re.findall(r"^(?!execve).*(?:/target|move_pages|process_vm_readv).*", calls, re.M)
    # fd is its own, for /dev/stdout.
    assert set(re.findall(r"/proc/\d+/(\w+)", calls)) <= {
        "fd", "status", "statm", "task", "cgroup", "cpuset", "cpu_resctrl_groups"}


def test_memtrace_can_be_killed_while_its_helper_hangs(stallfs, cgroups):
    with in_cgroup(cgroups, stallfs.path / "program", "touch", "wait", "touch", "wait") as stuck, \
            stallfs.stalled(*EVERYTHING), cgroup_tracer(cgroups, "sym") as tracer:
        stuck.go()
        assert any("does not answer" in line for line in tracer.process.stderr)
        tracer.process.kill()
        tracer.process.communicate(timeout=10)


def test_debug_files_in_a_dead_home_cost_only_lines(built, stallfs, tmp_path):
    shell("strip", "--strip-debug", built / "healthy", "-o", tmp_path / "stripped")
    with stallfs.stalled(*EVERYTHING):
        report = support.report("--source", "faults", "--by", "sym,srcline", "--",
                                tmp_path / "stripped", "touch", timeout=20,
                                env={"HOME": str(stallfs.path)})
    assert heavy(report, "sym", "srcline") == {("healthy_pages", None): PAGES}
    assert any(f"with {stallfs.path}/" in note for note in report["notes"])


def test_runtime_on_a_dead_mount_leaves_short_ids(stallfs, cgroups, tmp_path):
    settings = tmp_path / "etc/docker/daemon.json"
    settings.parent.mkdir(parents=True)
    settings.write_text(json.dumps({"data-root": f"{stallfs.path}/docker"}))
    container = cgroups.make(f"docker-{'5a' * 32}.scope")
    with stallfs.stalled(*EVERYTHING):
        done = shell("unshare", "--mount", "sh", "-c", 'mount --bind "$0" /etc && exec "$@"',
                     tmp_path / "etc", support.MEMTRACE, "--source", "faults", "-f", "json",
                     "--by", "container", "--", support.FAULTS, PAGES, container, timeout=20)
    report = json.loads(done)
    assert support.sums(report["rows"], "container")["5a" * 6] >= PAGES
    assert any("runtime's files does not answer" in note for note in report["notes"])


@pytest.mark.parametrize("helper", ["memtrace-elf", "memtrace-files"])
def test_stopped_helper_is_replaced(built, cgroups, helper):
    with cgroup_tracer(cgroups, "sym,srcline") as tracer, \
            in_cgroup(cgroups, built / "program", "touch", "wait") as stepper:
        pid = support.wait_until(lambda: helper_of(tracer.process.pid, helper), helper)
        os.kill(pid, signal.SIGSTOP)
        stepper.go()
        assert cgroups.spawn("a", built / "healthy", "touch").wait() == 0
        found = heavy(tracer.report(), "sym", "srcline")
    assert found == {("touch_pages", STORE): PAGES, ("healthy_pages", STORE): PAGES}


def test_run_ends_on_time_while_a_file_takes_long(built, tmp_path):
    """A debug file without a build-id is checked by its CRC, and this one is a terabyte."""
    program, debug = compile(tmp_path / "program", "-Wl,--build-id=none"), tmp_path / "debug"
    shell("objcopy", "--only-keep-debug", program, debug)
    shell("objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", program)
    os.truncate(debug, 1 << 40)
    with Stepper(program, "wait", "touch", "wait") as stepper, \
            support.faults_tracer("--by", "sym", "-d", 1, "-p", stepper.pid) as tracer:
        stepper.go()
        report = json.loads(tracer.process.communicate(timeout=60)[0])
    debug.unlink()
    # The reader has 2 s of CPU time for it.
    assert any("too large" in note for note in report["notes"]) and report["duration_s"] < 1.9


@pytest.fixture
def mount(built, tmp_path):
    path = tmp_path / "mount"
    path.mkdir()
    shell("mount", "-t", "tmpfs", "none", path)
    for name in ("program", "libone.so"):
        shutil.copy(built / name, path)
    yield path
    subprocess.run(["umount", "--lazy", "--quiet", path])


def unmount(path):
    support.wait_until(lambda: subprocess.run(["umount", "--quiet", path],
                                              stderr=subprocess.DEVNULL).returncode == 0,
                       "the mount to come free")


def test_mount_comes_free_when_the_program_has_gone(mount, cgroups):
    keys = ("sym", "inlined", "srcline")
    with cgroup_tracer(cgroups, ",".join(keys)) as tracer:
        with in_cgroup(cgroups, mount / "program", "touch", "wait"):
            support.wait_until(lambda: str(mount / "program") in open_files(
                opener_of(tracer.process.pid)).values(), "the program to be held")
        unmount(mount)
        assert heavy(tracer.report(), *keys) == {("touch_pages", "inner_store", STORE): PAGES}


def test_mount_comes_free_when_the_library_is_unloaded(built, mount, cgroups):
    with cgroup_tracer(cgroups, "sym,srcline") as tracer, \
            in_cgroup(cgroups, built / "healthy", "dlopen", mount / "libone.so", "wait") as stepper:
        support.wait_until(lambda: str(mount / "libone.so") in open_files(
            opener_of(tracer.process.pid)).values(), "the library to be held")
        stepper.go()
        unmount(mount)
        assert heavy(tracer.report(), "sym", "srcline")["one", STORE] == PAGES
