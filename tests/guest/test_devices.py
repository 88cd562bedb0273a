"""To read a device's register may change it. QEMU logs each read of its SD host controller."""
import pathlib
import re

import pytest

CAPABILITIES = 0x40


def reads_so_far(guest):
    return pathlib.Path(guest.console.name).read_bytes().count(b"sdhci_access rd")


@pytest.mark.on("intel", "arm", also=["5.10"])
def test_the_timer_never_reads_a_device(guest):
    device = guest.run("dirname $(grep -l 0x080501 /sys/bus/pci/devices/*/class)").stdout.strip()
    guest.set(f"{device}/enable", 1)
    start = int(guest.get(f"{device}/resource").split()[0], 16)
    before = reads_so_far(guest)
    # --save turns on all that the timer does, and --dram-ns its probes, though this is an emulator.
    done = guest.memtrace("--source", "timer", "-F", 250, "--save", "profile", "--dram-ns", 100,
                          "--by", "sym,activity", "--", "registers",
                          f"{device}/resource0", start % 4096 + CAPABILITIES, 2)
    assert reads_so_far(guest) - before == int(re.search(r"(\d+) reads", done.stderr)[1]) > 0

    rows = guest.report("-i", "profile", "--by", "sym,activity")["rows"]
    tempted = {row["sym"] for row in rows if row["activity"] == "memory-no-address"}
    assert tempted >= {"load_pointers", "read_register"}
