"""The README's commands, on a Debian that has nothing but make."""
import shutil

import pytest

from deploy.roots import run_in
from guest import qemu


def load_every_feature(program, kernel):
    """Each clang lays the BPF programs out in its own way, and old verifiers mind that."""
    guest = qemu.Guest("intel", kernel)
    try:
        guest.put("/bin/memtrace", program)
        for source in "timer", "faults":
            guest.tracer("--source", source, "--save", source, "--stacks", "--dram-ns", 100, "-G",
                         "/", "--", "sleep", 999, under="unshare -p -f --mount-proc")
    finally:
        guest.power_off()


@pytest.mark.parametrize("suite", ["trixie", "bookworm"])
def test_it_builds_and_runs_with_either_compiler(suite, tmp_path):
    said = run_in(suite, tmp_path, """
        make deps run
        make deps portable; cp build/portable/memtrace /out
        make build/workloads/access
        /out/memtrace --by srcline -- build/workloads/access list 1024 1
        make CC=clang BUILD=clang; clang/memtrace -d 1""")
    assert said.count("\nSource ") == 3 and "access.c:" in said
    program = (tmp_path / "out/memtrace").read_bytes()
    shutil.rmtree(tmp_path)
    for kernel in "5.10", "6.1":
        load_every_feature(program, kernel)
