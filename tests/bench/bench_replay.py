"""Reading perf.data, beside perf mem report."""
import array
import pathlib
import tempfile

import recording
from harness import Result, interleaved, usage
from support import MEMTRACE, report

ROUND = 20000
WORDS, TIME_WORD = 10, 3  # of a sample with recording.MEMORY


def write(path, samples):
    """One round of random samples again and again, ever later. They go by command."""
    made, _ = recording.seeded(1, ROUND, recording.MEMORY)
    start = b"".join(record for record in made.records if record[0] not in (9, 68))
    words = array.array("Q", b"".join(record for record in made.records if record[0] == 9))
    size = len(start) + samples // ROUND * (8 * len(words) + 8)
    with open(path, "wb") as file:
        file.write(made.head(size) + start)
        for first in range(1, samples, ROUND):
            words[TIME_WORD::WORDS] = array.array("Q", range(first * 1000, (first + ROUND) * 1000,
                                                             1000))
            file.write(words.tobytes() + made.record(68))
        file.write(made.tail(size))
    assert report("-i", path)["samples"]["counted"] == samples


def measure():
    with tempfile.TemporaryDirectory() as directory:
        path = pathlib.Path(directory) / "perf.data"
        ours = [MEMTRACE, "-i", path]
        # By level alone, which is perf's cheapest report of the kind.
        theirs = ["perf", "mem", "report", "-i", path, "--stdio", "--sort=mem"]
        write(path, 2000000)
        cpu = interleaved(5, ours=lambda: usage(*ours).cpu_s, perf=lambda: usage(*theirs).cpu_s)
        peak = usage(*ours).peak_mib
        yield Result("2 million samples: CPU time", cpu["ours"] * 1000, "ms")
        yield Result("  perf mem report --sort=mem", cpu["perf"] * 1000, "ms")
        yield Result("  perf's time over ours", cpu["perf"] / cpu["ours"], "times", at_least=10)
        yield Result("2 million samples: peak memory", peak, "MiB", at_most=50)
        yield Result("  perf mem report --sort=mem", usage(*theirs).peak_mib, "MiB")
        saving = [*ours, "--save", path.with_name("profile")]
        cpu = interleaved(5, saving=lambda: usage(*saving).cpu_s)
        yield Result("2 million samples with --save: CPU time", cpu["saving"] * 1000, "ms",
                     at_most=1000)
        yield Result("2 million samples with --save: peak memory", usage(*saving).peak_mib, "MiB")
        write(path, 20000000)
        yield Result("20 million samples: peak memory above that", usage(*ours).peak_mib - peak,
                     "MiB", at_most=1)
