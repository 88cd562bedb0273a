"""serve among cgroups with Kubernetes' long paths: 2,000 that come and go, and 5,000 busy ones."""
import collections
import contextlib
import gzip
import hashlib
import itertools
import mmap
import multiprocessing
import statistics
import time
import uuid

import exporter
import support
from bench_budget import CPUS, joining, own_share, running
from bench_overhead import sample_s
from harness import Result

CGROUPS = 2000
MIB = 1 << 20

Scrape = collections.namedtuple("Scrape", "ms mib cgroups resident_mib descriptors")


def container_path(number):
    digest = hashlib.sha256(str(number).encode()).hexdigest()
    pod = str(uuid.UUID(digest[:32])).replace("-", "_")
    return (f"kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod{pod}.slice/"
            f"cri-containerd-{digest}.scope")


def work(seconds):
    """Loads, stores and a page fault."""
    end = time.process_time() + seconds
    with mmap.mmap(-1, mmap.PAGESIZE) as page:
        page[0] = 1
    while time.process_time() < end:
        sorted(range(2000, 0, -1))


def churn(tree, made, work_s, rest_s):
    """Works in one new cgroup after another, and removes the oldest."""
    alive = collections.deque()
    for number in itertools.count():
        alive.append(tree.make(container_path(number)))
        if len(alive) <= CGROUPS:
            continue
        (alive[-1] / "cgroup.procs").write_text("0")
        work(work_s)
        oldest = alive.popleft()
        oldest.rmdir()
        oldest.parent.rmdir()
        made.value += 1
        time.sleep(rest_s)


@contextlib.contextmanager
def churning(work_s, rest_s):
    """Yields the number of cgroups that have come and gone so far."""
    tree, made = support.Cgroups(), multiprocessing.Value("l", lock=False)
    process = multiprocessing.Process(target=churn, args=(tree, made, work_s, rest_s))
    process.start()
    try:
        support.wait_until(lambda: made.value, "the cgroups", timeout=300)
        yield made
        assert process.is_alive()
    finally:
        process.kill()
        process.join()
        tree.remove()


def scrape(server):
    began = time.monotonic()
    _, body = exporter.get(server.port, "/metrics")
    ms = (time.monotonic() - began) * 1000
    metrics = exporter.Metrics(body.decode())
    return Scrape(ms, len(body) / MIB, metrics.sum("memtrace_cgroups"),
                  metrics.sum("process_resident_memory_bytes") / MIB,
                  metrics.sum("process_open_fds"))


def watch(server, made, seconds, every_s, name):
    """The first third is for filling the tables; the other two are compared."""
    scrapes = []
    for _ in range(seconds // every_s):
        time.sleep(every_s)
        scrapes.append(scrape(server))
    third = len(scrapes) // 3

    def growth(field):
        values = [getattr(each, field) for each in scrapes]
        return statistics.median(values[-third:]) - statistics.median(values[third:-third])

    yield Result(f"{name}: cgroups that came and went", made.value, "", at_least=CGROUPS)
    yield Result(f"{name}: most cgroups with series", max(each.cgroups for each in scrapes), "",
                 at_least=500, at_most=500)
    yield Result(f"{name}: median scrape", statistics.median(each.ms for each in scrapes), "ms")
    yield Result(f"{name}: slowest scrape", max(each.ms for each in scrapes), "ms", at_most=100)
    yield Result(f"{name}: largest scrape, uncompressed", max(each.mib for each in scrapes), "MiB",
                 at_most=1)
    yield Result(f"{name}: peak resident memory", int(server.status("VmHWM")) / 1024, "MiB",
                 at_most=50)
    yield Result(f"{name}: resident memory at the end", scrapes[-1].resident_mib, "MiB")
    yield Result(f"{name}: its growth, middle third to last", growth("resident_mib"), "MiB",
                 at_most=1)
    yield Result(f"{name}: growth in descriptors", growth("descriptors"), "", at_most=0)


def visit(directories):
    """Not too fast: each move holds up every fork and exit on the machine."""
    for directory in itertools.cycle(directories):
        (directory / "cgroup.procs").write_text("0")
        work(0.02)


@contextlib.contextmanager
def visiting(directories):
    visitors = [multiprocessing.Process(target=visit, args=(directories[cpu::CPUS],), daemon=True)
                for cpu in range(CPUS)]
    for visitor in visitors:
        visitor.start()
    try:
        yield
    finally:
        for visitor in visitors:
            visitor.kill()
            visitor.join()


def overhead(tree, server, scrapes):
    """In percent of the CPUs, while it is scraped every 15 s; and its samples a second."""
    def scrape_on_time():
        for _ in range(scrapes):
            time.sleep(15)
            bodies.append(exporter.get(server.port, "/metrics", **{"Accept-Encoding": "gzip"})[1])

    price_s, before, bodies = sample_s(), server.scrape(), []
    own = own_share(tree, scrape_on_time)
    after = exporter.Metrics(gzip.decompress(bodies[-1]).decode())
    rate = (after.sum("memtrace_samples_total") - before.sum("memtrace_samples_total")) / (
        15 * scrapes)
    return 100 * (own + rate * price_s / CPUS), rate


def many_cgroups():
    sample_s()
    with running() as tree:
        directories = [tree.make(container_path(number)) for number in range(5000)]
        with visiting(directories), \
                exporter.Exporter("--source", "timer", **joining(tree)) as server:
            yield Result("5,000 busy cgroups: the first 15 s", overhead(tree, server, 1)[0], "%")
            percent, rate = overhead(tree, server, 4)
            yield Result("5,000 busy cgroups: the next minute", percent, "%", at_most=0.3)
            yield Result("5,000 busy cgroups: samples a second", rate, "")


def measure():
    for source, *rate in ("timer", "-F", 1000), ("faults", "-c", 1):
        with churning(0.003, 0) as made, \
                exporter.Exporter("--source", source, *rate, "--expire", 10) as server:
            yield from watch(server, made, 90, 1, source)
    yield from many_cgroups()
