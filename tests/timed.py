"""Samples the workload that times itself."""
import json
import os
import subprocess

import support


class Timed:
    """The workload, with its memory prepared and waiting to run."""

    def __init__(self, pattern, kib, seconds, huge_pages=False):
        self.process = subprocess.Popen(
            support.words(support.workload("timed"), pattern, kib, seconds), text=True,
            stdin=subprocess.PIPE, stdout=subprocess.PIPE,
            env=os.environ | ({"HUGE_PAGES": "1"} if huge_pages else {}))
        assert self.process.stdout.readline()

    def run(self):
        """Returns what it says of itself."""
        print(file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.process.kill()
        self.process.communicate()


def sample(pattern, kib, seconds, *args, **options):
    """What the workload says of itself, and memtrace's report of that time."""
    with Timed(pattern, kib, seconds, **options) as workload:
        with support.Tracer(*args, "--source", "timer", "-f", "json",
                            "-p", workload.process.pid) as tracer:
            return workload.run(), tracer.report()
