"""The Arm SPE decoder, from bytes to samples."""
import statistics
import subprocess

import support
from harness import Result


def measure():
    rates = [float(subprocess.check_output(support.BUILD / "bench-spe")) for _ in range(3)]
    yield Result("SPE records decoded on one core", statistics.median(rates) / 1e6, "M/s",
                 at_least=5)
