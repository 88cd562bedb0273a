"""Made-up recordings for the views that go by address."""
import array
import json
import random
import subprocess

import recording
import support
from recording import Event, Recording

HEAP, HEAP_BYTES = 0x7f0000000000, 1 << 40
PAGE, MIB = 4096, 1 << 20
PEER = 0x10668100842 & ~(0x1f << 19) | 2 << 38
LOCKED = 2 << 24


def machine(pids=(100,), sample_type=recording.MEMORY, stores=True, **options):
    """A recording whose processes each have a large private mapping at HEAP."""
    events = [Event(sample_type=sample_type)]
    if stores:
        events.append(recording.stores(sample_type=sample_type))
    made = Recording(*events, **options)
    for pid in pids:
        made.comm(pid, f"app{pid}")
        made.mmap(pid, HEAP, HEAP_BYTES, "//anon", prot=3)
    return made


def map_shared(made, pid, start, offset=0):
    made.sideband(10, made.pack("IIQQQIIQQII", pid, pid, start, MIB, offset, 0, 1, 77, 0, 3, 1) +
                  recording.padded("/dev/shm/ring"), 0, pid, pid, misc=recording.USER | 1 << 13)


def replay(made, directory, *args):
    """The JSON report, after checking that a saved profile gives the same rows."""
    direct = support.report(*args, "-i", made.write(directory / "perf.data"),
                            "--save", directory / "saved")
    assert support.report(*args, "-i", directory / "saved")["rows"] == direct["rows"]
    return direct


def flood(view, count, hot):
    """Pipes in samples of that many distinct lines, and after each 99 one of the hot samples.

    Returns the report and memtrace's peak memory in MiB.
    """
    made = machine()
    command = ["/usr/bin/time", "-f", "%M", support.PLAIN_MEMTRACE, view, "-i", "-", "-f", "json"]
    tracer = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                              stderr=subprocess.PIPE)
    tracer.stdin.write(made.bytes(pipe=True))
    made.records, lines = [], random.Random(1)
    for i in range(100 * len(hot)):
        made.sample(**hot[i // 100] if i % 100 == 99 else dict(
            data_src=recording.HITM if i % 10 == 0 else recording.DRAM, addr=1,
            tid=100 + lines.randrange(8)))
    words = array.array("Q", made.data())
    size = len(words) // len(made.records)
    words *= 100000 // len(made.records)
    addresses, chunk = slice(4, None, size), len(words) // size
    hot_ones = words[addresses][99::100]
    for first in range(0, count * 100 // 99, chunk):
        column = array.array("Q", range(HEAP + MIB + 64 * first, HEAP + MIB + 64 * (first + chunk),
                                        64))
        column[99::100] = hot_ones
        words[addresses] = column
        tracer.stdin.write(words.tobytes() + made.record(68))
    out, err = tracer.communicate()
    assert tracer.returncode == 0, err
    return support.balanced(json.loads(out)), int(err.split()[-1]) / 1024


def sized(report, percent):
    row = report["rows"][0]
    return row[f"hot_{percent}_bytes"], row[f"hot_{percent}_is_lower_bound"]
