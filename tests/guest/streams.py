"""Seeded streams of accesses for each model, and the totals that they must give."""
import collections
import random

from guest.script import access, cgroup

# An op and level as memtrace must name them, and what the hardware reports for such an access.
Kind = collections.namedtuple("Kind", "op level latencies settings")


def kind(op, level, data_src, *latencies, **settings):
    return Kind(op, level, latencies or (0,), dict(settings, data_src=data_src))


# perf 6.1 ORs its threshold of 30 into the event's own 3, and so misses loads of 31 cycles.
INTEL_LOADS = [
    kind("load", "L1", 0x10268100142, 32, 40),
    kind("load", "LFB", 0x11868100242, 45, 300),
    kind("load", "L2", 0x10468100442, 33),
    kind("load", "L3", 0x10668100842, 70, 95),
    kind("load", "L3", 0x10668800842, 120),  # HITM
    kind("load", "DRAM", 0x11a68201042, 250, 900),
    kind("load", "DRAM", 0x11a50201042, 70000),  # with a TLB miss
    kind("load", "remote-DRAM", 0x13a68100042, 480),
    kind("load", "remote-cache", 0x13668800042, 390),
]
GOLDEN_COVE = INTEL_LOADS + [kind("store", "L1", 0x10268100144), kind("store", "L3", 0x10668100844)]

SPE_LOAD, SPE_STORE = 0x2, 0x4

KINDS = {
    "skx": INTEL_LOADS + [kind("store", "L1", 0x5080144), kind("store", "L1-miss", 0x5080184)],
    "spr": GOLDEN_COVE,
    "hybrid": GOLDEN_COVE,
    # Only loads that miss L1 have a latency, and most ops are not accesses at all.
    "ibs": [
        kind("load", "L1", 0x229080142),
        kind("load", "L2", 0x29080442, 14),
        kind("load", "node-cache", 0x81629088842, 60, 110),
        kind("load", "DRAM", 0x1a29081042, 280, 700),
        kind("load", "remote-DRAM", 0x29082042, 520),
        kind("store", "L1", 0x229080144),
        kind("none", "none", 0x1e05080021),
    ],
    "power10": [
        kind("load", "L1", 0x200200142, 4),
        kind("load", "L2", 0x400200442, 12),
        kind("load", "node-cache", 0x82600200842, 96),
        kind("load", "DRAM", 0x1a00201042, 256, 384),
        kind("load", "remote-DRAM", 0x183a00202042, 640),
        kind("load", "unknown", 0x1e05080023, 8),
        kind("store", "L2", 0x400200444, 16),
    ],
    # Neoverse's source codes. The events: retired, L1D and TLB access, refill, LLC access, miss.
    "spe": [
        kind("load", "L1", SPE_LOAD, 4, 9, spe_events=0x16, spe_source=0),
        kind("load", "L2", SPE_LOAD, 17, spe_events=0x1e, spe_source=8),
        kind("load", "L3", SPE_LOAD, 80, 110, spe_events=0x11e, spe_source=11),
        kind("load", "DRAM", SPE_LOAD, 300, 4000, spe_events=0x31e, spe_source=14),
        kind("store", "unknown", SPE_STORE, 6, spe_events=0x16),
    ],
}

Burst = collections.namedtuple("Burst", "cgroup kind count weight period")

# Each runs on a CPU of its own, and under the last part of its path as its name.
CGROUPS = ("/shop/web", "/batch")


class Stream:
    """Bursts of every kind of a model's accesses. With no fixed period, each has its own."""

    def __init__(self, model, period=None):
        pick = random.Random(model)
        self.bursts = [Burst(path, one, pick.randint(1, 300), weight,
                             period or 16 * pick.randint(10, 5000))
                       for path in CGROUPS for one in KINDS[model] for weight in one.latencies]
        pick.shuffle(self.bursts)

    def script(self, path):
        return [cgroup(path), f"cpu {CGROUPS.index(path)}", f"comm {path.rsplit('/')[-1]}",
                "map 65536",
                *(access(**burst.kind.settings, weight=burst.weight, period=burst.period,
                         addr="+0", stride=64, count=burst.count)
                  for burst in self.bursts if burst.cgroup == path)]

    def command(self, guest):
        """A shell command that plays the cgroups' scripts side by side."""
        for index, path in enumerate(CGROUPS):
            guest.put(f"script{index}", "\n".join(self.script(path)))
        return "feed <script0 >/dev/null & feed <script1 >/dev/null && wait $!"

    def totals(self, wanted=lambda burst: True):
        return added_up(((burst.cgroup, burst.kind.op, burst.kind.level), burst.count,
                         burst.count * burst.period, burst.count * burst.weight)
                        for burst in self.bursts if wanted(burst))


def added_up(entries):
    sums = {}
    for key, *values in entries:
        sums[key] = tuple(a + b for a, b in zip(sums.get(key, (0,) * len(values)), values))
    return sums


def totals(report, keys=("cgroup", "op", "level")):
    """Samples, events and summed latency by those keys, in the form of Stream.totals()."""
    return added_up((tuple(row[key] for key in keys), row["samples"], row["events"],
                     row["latency_sum"] or 0) for row in report["rows"])


def by_command(sums):
    """The same totals under the names of the feeders, for what has no cgroups."""
    return {(path.rsplit("/")[-1], *rest): values for (path, *rest), values in sums.items()}


def dram_loads(count, **settings):
    """A line for any Intel model, or for IBS."""
    return access(**{"data_src": 0x11a68201042, "weight": 200, "period": 1024, "addr": 0x1000,
                     "count": count, **settings})
