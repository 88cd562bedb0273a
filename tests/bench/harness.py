"""Runs the benchmarks. Each bench_NAME.py has a function measure() that yields Results."""
import dataclasses
import importlib
import os
import pathlib
import statistics
import subprocess
import sys
import time

import support


@dataclasses.dataclass
class Result:
    what: str
    value: float
    unit: str
    at_most: float | None = None
    at_least: float | None = None

    def met(self):
        return ((self.at_most is None or self.value <= self.at_most)
                and (self.at_least is None or self.value >= self.at_least))

    def __str__(self):
        targets = [f"{words} {limit:g}" for words, limit in
                   (("at least", self.at_least), ("at most", self.at_most)) if limit is not None]
        verdict = "" if not targets else "met: " if self.met() else "MISSED: "
        return f"{self.what:<62}{self.value:>10.2f} {self.unit:<6}{verdict}{', '.join(targets)}"


@dataclasses.dataclass
class Usage:
    wall_s: float
    cpu_s: float
    peak_mib: float


def usage(*command, **options):
    """Runs a command quietly. The figures include the children that it waited for."""
    peak = support.BUILD / f"bench-peak-{os.getpid()}"
    began = time.monotonic()
    # A child inherits our peak memory, so a small program in between measures it.
    process = subprocess.Popen(support.words("/usr/bin/time", "-f", "%M", "-o", peak, *command),
                               stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options)
    _, status, used = os.wait4(process.pid, 0)
    wall_s = time.monotonic() - began
    assert status == 0, f"{command} ended with status {status:#x}"
    kib = int(peak.read_text())
    peak.unlink()
    return Usage(wall_s, used.ru_utime + used.ru_stime, kib / 1024)


def interleaved(rounds, pick=statistics.median, **measurements):
    """The median of each function's results, taken in turns so that drift hits all alike."""
    results = [{name: measure() for name, measure in measurements.items()} for _ in range(rounds)]
    return {name: pick(each[name] for each in results) for name in measurements}


def main(names):
    folder = pathlib.Path(__file__).parent
    missed = 0
    for name in names or sorted(path.stem[len("bench_"):] for path in folder.glob("bench_*.py")):
        print(f"== {name}", flush=True)
        for result in importlib.import_module(f"bench_{name}").measure():
            print(result, flush=True)
            missed += not result.met()
    print(f"{missed} targets missed")
    return bool(missed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
