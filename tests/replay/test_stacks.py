"""Call stacks in recordings."""
import pytest

import recording
import support
from support import folded


@pytest.mark.parametrize("order", "<>")
def test_loads_are_weighed_by_their_wait(order, tmp_path):
    fields = recording.MEMORY | recording.CALLCHAIN
    made = recording.Recording(recording.Event(sample_type=fields),
                               recording.stores(sample_type=fields), order=order)
    made.comm(100, "a;b\x1b")
    made.mmap(100, 0x400000, 0x10000, "/no/such/app")
    chain = (2 ** 64 - 512, 0x401000, 0x402001, 0xdead0000, 0x403001)
    made.sample(recording.DRAM, weight=200, period=10, chain=chain)
    made.sample(recording.STORE, event=1, period=1000000, chain=chain)
    path = tmp_path / "perf.data"
    made.write(path)
    assert folded("-i", path) == {"a:b\\x1b;app+0x2000;app+0x1000": 2000}


@pytest.mark.parametrize("args", [("data", "--stacks"), ("--by", "pid", "--stacks"),
                                  ("data", "-f", "folded"), ("decode", "142", "-f", "pprof")])
def test_other_views_refuse_stacks(args):
    assert "makes no sense with" in support.run(*args, status=2).stderr
