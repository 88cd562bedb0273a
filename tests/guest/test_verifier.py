"""Every BPF program, with every feature switched on, must pass each kernel's verifier."""
import re
import subprocess

import pytest

import support


def programs_in_the_object():
    symbols = subprocess.run(["readelf", "-sW", support.BUILD / "bpf/memtrace.bpf.o"],
                             capture_output=True, text=True, check=True).stdout
    return set(re.findall(r"FUNC +GLOBAL.* (\w+)$", symbols, re.MULTILINE))


def load(guest, *args):
    """The verifier skips what the settings leave out, so these ask for all that there is."""
    return guest.tracer("code", "--save", "profile", "-G", "/", *args, "--", "sleep", 999,
                        under="unshare -p -f --mount-proc")


@pytest.mark.on("intel", "arm", also=["7.3"])
def test_the_program_for_precise_events_loads(guest):
    guest.pmu("spr")
    load(guest, "--source", "precise", "--stacks")


@pytest.mark.on("intel", "arm", also=["7.3"])
def test_every_other_program_loads(guest):
    guest.set("/proc/sys/net/core/bpf_jit_kallsyms", 1)
    guest.pmu("spe")
    load(guest, "--source", "precise")
    load(guest, "--source", "timer", "--stacks", "--dram-ns", 100)
    guest.tracer("--source", "faults", "-G", "/", "--by", "comm,tid,cpu")
    loaded = re.findall(r"bpf_prog_[0-9a-f]+_(\w+)", guest.get("/proc/kallsyms").decode())
    # A kernel keeps its mappings in one kind of tree, and may leave out the walk of the other.
    assert programs_in_the_object() - set(loaded) - {"rb_child", "maple_child"} == {"on_sample"}
