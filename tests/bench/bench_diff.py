"""How often diff fails a program that has not changed, with one default run a side."""
import itertools
import pathlib
import subprocess
import tempfile

import support
from harness import Result

PAIRS = 20
CASES = ["list_chase", "malloc_trim_storm", "fat_struct_scan", "healthy_compute", "needless_copy"]
GATES = "time:+10%,cause:+10,memory:+5,latency:+10%"


def measure():
    failures = 0
    with tempfile.TemporaryDirectory() as folder:
        sides = [pathlib.Path(folder, name) for name in ("old", "new")]
        for case in itertools.islice(itertools.cycle(CASES), PAIRS):
            for side in sides:
                support.run("--save", side, "--", support.workload("causes"), case, "bad", 3)
            done = subprocess.run([support.MEMTRACE, "diff", *sides, "--fail-on", GATES],
                                  capture_output=True, text=True, check=False)
            assert done.returncode in (0, 4, 5), done.stderr
            if done.returncode == 4:
                failures += 1
                print(case, done.stdout)
    yield Result(f"diff: status 4 in {PAIRS} pairs of identical runs", failures, "pairs", at_most=0)
