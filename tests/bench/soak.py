"""soak.py MINUTES: serve at its defaults on the timer, scraped every 15 s, while cgroups churn."""
import sys

import bench_serve
import exporter
from harness import Result


def soak(seconds):
    with bench_serve.churning(0.01, 0.05) as made, exporter.Exporter("--source", "timer") as server:
        yield from bench_serve.watch(server, made, seconds, 15, "soak")
        metrics = server.scrape()
    yield Result("soak: samples", metrics.sum("memtrace_samples_total"), "")
    yield Result("soak: samples lost", metrics.sum("memtrace_samples_total", outcome="lost"), "",
                 at_most=0)
    cpu_s = seconds * metrics.sum("memtrace_sampled_cpus")
    yield Result("soak: estimated overhead",
                 100 * metrics.sum("memtrace_overhead_seconds_total") / cpu_s, "%")
    yield Result("soak: the exporter's own part of it",
                 100 * metrics.sum("process_cpu_seconds_total") / cpu_s, "%")


if __name__ == "__main__":
    results = list(soak(60 * int(sys.argv[1])))
    print(*results, sep="\n")
    sys.exit(not all(result.met() for result in results))
