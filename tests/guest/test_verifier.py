"""Every BPF program, with every feature switched on, must pass each kernel's verifier."""
import re
import subprocess

import pytest

import support


def programs_in_the_object():
    symbols = subprocess.run(["readelf", "-sW", support.BUILD / "bpf/memtrace.bpf.o"],
                             capture_output=True, text=True, check=True).stdout
    return set(re.findall(r"FUNC +GLOBAL.* (\w+)$", symbols, re.MULTILINE))


@pytest.mark.on("intel", "arm")
def test_every_program_loads(guest):
    """The verifier skips what the settings leave out, and --save asks for every field."""
    guest.set("/proc/sys/net/core/bpf_jit_kallsyms", 1)
    loaded = set()
    for model, source in (("spr", "precise"), ("spe", "precise"), ("spr", "timer")):
        guest.pmu(model)
        stacks = "" if model == "spe" else "--stacks"
        guest.run(f"unshare -p -f --mount-proc memtrace code {stacks} --source {source} -G / "
                  "--save profile -o report -- sh -c 'grep bpf_prog_ /proc/kallsyms >loaded'")
        loaded |= set(re.findall(r"bpf_prog_[0-9a-f]+_(\w+)", guest.get("loaded").decode()))
    assert programs_in_the_object() <= loaded
