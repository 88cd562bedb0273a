"""The timer's waits in real programs, with small data and with large. There is no known truth."""
import json
import tempfile

import real_programs as programs
import support
from harness import Result

SECONDS = 6


def results(name, *target):
    row = json.loads(support.run("--source", "timer", "-d", SECONDS, "-f", "json",
                                 *target).stdout)["total"][0]
    yield Result(f"{name}: waiting, mostly {row['pattern']}", 100 * row["wait_share"], "%")
    yield Result("  for DRAM", 100 * row["dram_share"], "%")
    yield Result("  latency", row["latency_ns"], "ns")
    yield Result("  in the kernel", 100 * row["kernel_share"], "%")
    yield Result("  not measured", 100 * row["unmeasured_share"], "%")


def redis():
    for keys in 5000, 4000000:
        with tempfile.TemporaryDirectory() as folder, programs.busy_redis(keys, folder) as server:
            yield from results(f"Redis, {keys:,} keys", "-p", server.pid)


def postgres():
    for scale in 1, 30:
        cgroups = support.Cgroups()
        try:
            with programs.busy_postgres(scale, cgroups):
                yield from results(f"PostgreSQL, scale {scale}", "-G", cgroups.path)
        finally:
            cgroups.remove()


def python():
    for keys in 1000, 1500000:
        with programs.busy_python(keys) as process:
            yield from results(f"a Python dict, {keys:,} keys", "-p", process.pid)


def xz():
    for level in "-0", "-9":
        with programs.busy_xz(level) as process:
            yield from results(f"xz {level}", "-p", process.pid)


def measure():
    for program in redis, postgres, python, xz:
        yield from program()
