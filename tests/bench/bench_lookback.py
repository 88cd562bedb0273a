"""Reading a history of 50 busy containers that has reached its default size."""
import os
import pathlib
import shutil
import subprocess
import tempfile

import support
from harness import Result, interleaved, usage

PATTERNS = ["list", "reads", "arithmetic", "copy", "scan"]
DAY_S = 86400


def real_period(folder):
    """Of five containers, with about 3,000 samples on any machine."""
    tree = support.Cgroups()
    names = [f"lxc.payload.{pattern}" for pattern in PATTERNS]
    workers = [tree.spawn(name, support.workload("access"), pattern, 32768, 600,
                          stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
               for name, pattern in zip(names, PATTERNS)]
    try:
        support.run("serve", "--listen", 0, "--history", folder, "--history-period", 3, "-d", 7,
                    "-F", 1000 // min(os.cpu_count(), len(PATTERNS)),
                    *(f"--container={pattern}" for pattern in PATTERNS))
    finally:
        for worker in workers:
            worker.kill()
            worker.wait()
        tree.remove()
    return max(folder.glob("*_0_*.memtrace"), key=lambda path: path.stat().st_size)


def wall_s(*words):
    return interleaved(3, run=lambda: usage(support.MEMTRACE, *words).wall_s)["run"]


def measure():
    with tempfile.TemporaryDirectory() as directory:
        live, history = (pathlib.Path(directory) / name for name in ("live", "history"))
        subprocess.run([support.BUILD / "fill-history", real_period(live), history], check=True)
        shutil.rmtree(history / "aside")
        size = sum(path.stat().st_blocks * 512 for path in history.iterdir())
        yield Result("its size", size / 2**20, "MiB", at_most=256)
        whole = support.report("--by", "op", "-i", history)
        yield Result("how far back it reaches", whole["duration_s"] / DAY_S, "days", at_least=7)
        for name, seconds, limit in ("an hour", 3600, 1), ("a week", 7 * DAY_S, 5):
            for form in "table", "html":
                yield Result(f"reading {name}, as {form}",
                             wall_s("-i", history, "--since", seconds, "-f", form), "s",
                             at_most=limit)
        yield Result("diff --at", wall_s("diff", history, "--at", "15m"), "s")
