"""What open events must not do to the rest of the machine."""
import pytest

import support
from guest.streams import dram_loads

TRY_GUEST = "echo 1 >/sys/module/testpmu/parameters/try_guest"


@pytest.mark.on("intel", kernels=["7.3"])
@pytest.mark.parametrize("model, source", [("spr", "precise"), ("vpmu", "counters")])
def test_a_virtual_machine_can_borrow_the_pmu_while_it_samples(guest, model, source):
    guest.pmu(model)
    other = guest.start("exec perf stat -a -e cpu/event=1/GH sh -c 'echo open >&2; sleep 999'")
    other.wait_for("open")
    assert "busy" in guest.run(TRY_GUEST, status=1).stderr
    other.signal("KILL")
    other.wait(status=None)
    tracer = guest.tracer("--source", source)
    guest.run(TRY_GUEST)
    tracer.stop()


@pytest.mark.on("tickless", kernels=["6.12"])
def test_a_nohz_full_cpu_stays_without_a_tick(guest):
    def tick_is_stopped():
        return guest.run("grep tick_stopped /proc/timer_list").stdout.split()[-1] == "1"

    guest.pmu("spr")
    tracer = guest.tracer("-C", 0)
    guest.feed("cpu 0", dram_loads(10))
    guest.start("exec taskset 2 sh -c 'echo busy >&2; while :; do :; done'").wait_for("busy")
    support.wait_until(tick_is_stopped, "the tick of the busy CPU to stop")
    assert tracer.report()["samples"]["counted"] == 10
