"""The timer and the faults on other kernels. An emulator's timing says nothing about caches."""
import pytest

import support
from guest.qemu import CGROUPS

pytestmark = pytest.mark.on("intel", "arm", also=["5.10"])


def test_the_timer_decodes_instructions_and_derives_their_addresses(guest):
    report = guest.report("--source", "timer", "-F", 250, "--by", "sym,activity,op,var", "--",
                          "straight", 3)
    seen = set(support.sums(report["rows"], "sym", "activity", "op", "var"))
    assert {key[1:] for key in seen if key[0] == "calculate"} == {("compute", "none", None)}
    assert {key[1:] for key in seen if key[0] == "access_table"} == {
        ("memory", "load", "table"), ("memory", "store", "table"), ("compute", "none", None)}


def test_page_faults_are_exact(guest):
    guest.pmu("spr")  # the feeder needs its device
    feeder = guest.start("exec feed", "\n".join(
        ["map 4096", f"cgroup {CGROUPS}/a", "pause", "map 4096000"])).wait_for("paused")
    tracer = guest.tracer("--source", "faults", "-G", "/a", "--by", "page")
    feeder.signal("USR1")
    start = int(feeder.wait().stdout.split()[-1], 16)
    pages = support.sums(tracer.report()["rows"], "page")
    assert [pages[hex(start + 4096 * i)] for i in range(1000)] == [1] * 1000


def timed(guest, pattern, kib=4096, seconds=4):
    """At a higher rate, a loaded emulator does little but take ticks."""
    return guest.report("--source", "timer", "-F", 100, "--", "sh", "-c",
                        f"exec /workloads/timed {pattern} {kib} {seconds} </dev/null >/dev/null")


def test_the_kernels_work_is_charged_to_the_function_that_led_to_it(guest):
    top = timed(guest, "refault", 36 << 10)["kernel_callers"][0]
    assert top["caller"] == "refault" and top["kernel_fault_share"] > 0.2
    # An emulator can take seconds over the first files, and callers are learned only then.
    top = timed(guest, "read_file", seconds=10)["kernel_callers"][0]
    assert top["caller"] == "read_file" and top["kernel_copy_share"] > 0.2


def test_an_emulator_has_no_waits_to_measure(guest):
    report = timed(guest, "chase", seconds=2)
    assert report["total"][0]["latency_ns"] is None
    assert any("Waits are not measured" in note for note in report["notes"])
