"""Writes perf.data files, in every form that perf does, from made-up samples."""
import dataclasses
import random
import struct

import zstandard

(IP, TID, TIME, ADDR, READ, CALLCHAIN, ID, CPU, PERIOD, STREAM_ID, RAW, BRANCH_STACK, REGS_USER,
 STACK_USER, WEIGHT, DATA_SRC, IDENTIFIER, TRANSACTION, REGS_INTR, PHYS_ADDR, AUX, CGROUP,
 DATA_PAGE_SIZE, CODE_PAGE_SIZE, WEIGHT_STRUCT) = (1 << bit for bit in range(25))
MEMORY = IP | TID | TIME | ADDR | ID | CPU | PERIOD | WEIGHT_STRUCT | DATA_SRC
EVERYTHING = (1 << 25) - 1 & ~WEIGHT

FORMAT_TIMES, FORMAT_ID, FORMAT_GROUP, FORMAT_LOST = 3, 4, 8, 16
BRANCH_HW_INDEX, BRANCH_COUNTERS = 1 << 17, 1 << 19
KERNEL, USER = 1, 2
NA = 0x1e05080021

# Intel's words, with the level as memtrace names it and as perf mem report does.
LOADS = {0x10268100142: ("L1", "L1"), 0x11868100242: ("LFB", "LFB"), 0x10468100442: ("L2", "L2"),
         0x10668100842: ("L3", "L3"), 0x10668800842: ("L3", "L3"),
         0x11a68201042: ("DRAM", "Local RAM"), 0x13a68502042: ("remote-DRAM", "Remote")}
STORES = {0x1e05080144: ("L1", "L1"), 0x1e05080184: ("L1-miss", "L1")}
L1, L3, HITM, DRAM, STORE = (0x10268100142, 0x10668100842, 0x10668800842, 0x11a68201042,
                             0x1e05080144)


@dataclasses.dataclass
class Event:
    name: str = "cpu/mem-loads,ldlat=30/P"
    type: int = 4
    config: int = 0x1cd
    config1: int = 30
    sample_type: int = MEMORY
    period: int = 1000
    freq: bool = False
    precise: int = 2
    sample_id_all: bool = True
    read_format: int = FORMAT_ID
    branch_type: int = 0
    registers: int = 0b10110
    config3: int = 0
    config4: int = 0


def stores(**fields):
    return Event("cpu/mem-stores/P", config=0x82d0, **{"config1": 0, **fields})


def padded(text, size=8):
    raw = text if isinstance(text, bytes) else text.encode()
    return raw + bytes(size - len(raw) % size)


class Recording:
    """Collects records. Event i has the id i + 1."""

    def __init__(self, *events, order="<", attr_size=128, cpuid="GenuineIntel,6,85,4",
                 arch="x86_64", pmus=None, nodes=("0-1", "2-3")):
        self.events = events or (Event(),)
        self.order, self.attr_size, self.records = order, attr_size, []
        self.junk = random.Random(1)
        pmus = pmus or {4: "cpu", 1: "software"}
        self.features = {
            3: self.string("made-up"), 6: self.string(arch), 7: self.pack("II", 4, 4),
            8: self.string("A made-up CPU"), 9: self.string(cpuid),
            12: self.pack("II", len(self.events), attr_size) + b"".join(
                self.attr(event) + self.pack("I", 1) + self.string(event.name) +
                self.pack("Q", i + 1) for i, event in enumerate(self.events)),
            14: self.pack("I", len(nodes)) + b"".join(
                self.pack("IQQ", node, 1 << 20, 0) + self.string(cpus)
                for node, cpus in enumerate(nodes)),
            16: self.pack("I", len(pmus)) + b"".join(
                self.pack("I", type) + self.string(name) for type, name in pmus.items())}

    def pack(self, layout, *values):
        return struct.pack(self.order + layout, *values)

    def string(self, text):
        return self.pack("I", len(padded(text, 64))) + padded(text, 64)

    def topology(self):
        """More features: two caches, 128 MiB of memory on each node, and two types of core."""
        caches = [(1, "Instruction", "32K"), (1, "Data", "48K"), (2, "Unified", "2048K")]
        return {
            20: self.pack("II", 1, len(caches)) + b"".join(
                self.pack("4I", level, 64, 64, 8) + self.string(type) + self.string(size) +
                self.string("0") for level, type, size in caches),
            22: self.pack("11Q", 1, 1 << 27, 2, 0, 1, 1, 0b01, 1, 2, 2, 0b10),
            30: self.pack("I", 2) + b"".join(
                map(self.string, ("cpu_core", "0", "cpu_atom", "1-3")))}

    def attr(self, event):
        bits = event.freq << 10 | event.precise << 15 | event.sample_id_all << 18
        flags = bits.to_bytes(8, "little")
        if self.order == ">":
            flags = bytes(int(f"{byte:08b}"[::-1], 2) for byte in flags)
        whole = (self.pack("IIQQQQ", event.type, self.attr_size, event.config, event.period,
                           event.sample_type, event.read_format) + flags +
                 self.pack("IIQQQQIIQ", 0, 0, event.config1, 0, event.branch_type,
                           event.registers, 64, 0, event.registers) +
                 self.pack("24xQQ", event.config3, event.config4))
        return whole.ljust(self.attr_size, b"\0")[:self.attr_size]

    def record(self, type, body=b"", misc=0):
        return self.pack("IHH", type, misc, 8 + len(body)) + body

    def add(self, type, body=b"", misc=0):
        self.records.append(self.record(type, body, misc))

    def words(self, count):
        return self.junk.randbytes(8 * count)

    def counts(self, event, id):
        times = self.words(bin(event.read_format & FORMAT_TIMES).count("1"))
        value = self.pack("Q", 1)
        rest = (self.pack("Q", id) if event.read_format & FORMAT_ID else b"") + \
            self.words(bool(event.read_format & FORMAT_LOST))
        if event.read_format & FORMAT_GROUP:
            return self.pack("Q", 2) + times + 2 * (value + rest)
        return value + times + rest

    def varying(self, event, field, id, chain):
        """The fields whose size differs from sample to sample."""
        count = self.junk.randrange(4)
        if field == READ:
            return self.counts(event, id)
        if field == CALLCHAIN:
            return self.pack(f"{len(chain) + 1}Q", len(chain), *chain)
        if field == RAW:
            return self.pack("II", 4 + 8 * count, 0) + self.words(count)
        if field == BRANCH_STACK:
            each = 4 if event.branch_type & BRANCH_COUNTERS else 3
            return self.pack("Q", count) + self.words(
                bool(event.branch_type & BRANCH_HW_INDEX) + each * count)
        if field in (REGS_USER, REGS_INTR):
            return self.pack("Q", 2 if count else 0) + self.words(
                bin(event.registers).count("1") if count else 0)
        tail = self.pack("Q", 8) if field == STACK_USER and count else b""
        return self.pack("Q", 8 * count) + self.words(count) + tail

    def sample(self, data_src=L1, *, event=0, time=1, pid=100, tid=None, cpu=0, period=1000,
               weight=0, ip=0x401000, addr=0x7000, phys=0, cgroup=0, page_size=4096, chain=(),
               mode=USER, id=None):
        id = event + 1 if id is None else id
        fields = (
            (IDENTIFIER, id), (IP, ip), (TID, (pid, tid or pid)), (TIME, time), (ADDR, addr),
            (ID, id), (STREAM_ID, 77), (CPU, (cpu, 0)), (PERIOD, period), (READ, None),
            (CALLCHAIN, None), (RAW, None), (BRANCH_STACK, None), (REGS_USER, None),
            (STACK_USER, None), (WEIGHT, weight), (WEIGHT_STRUCT, weight | 0xbad00bad << 32),
            (DATA_SRC, data_src), (TRANSACTION, 5), (REGS_INTR, None), (PHYS_ADDR, phys),
            (CGROUP, cgroup), (DATA_PAGE_SIZE, page_size), (CODE_PAGE_SIZE, 4096), (AUX, None))
        event = self.events[event]
        self.add(9, b"".join(
            self.varying(event, field, id, chain) if value is None else self.word(value)
            for field, value in fields if event.sample_type & field), mode)

    def word(self, value):
        return self.pack("II", *value) if isinstance(value, tuple) else self.pack("Q", value)

    def sideband(self, type, body, time=0, pid=0, tid=0, cpu=0, misc=0):
        event = self.events[0]
        fields = ((TID, (pid, tid)), (TIME, time), (ID, 1), (STREAM_ID, 77), (CPU, (cpu, 0)),
                  (IDENTIFIER, 1))
        self.add(type, body + b"".join(self.word(value) for field, value in fields
                                       if event.sample_id_all and event.sample_type & field), misc)

    def comm(self, pid, name, time=0, tid=None, exec=False):
        self.sideband(3, self.pack("II", pid, tid or pid) + padded(name), time, pid, tid or pid,
                      misc=exec << 13)

    def fork(self, pid, parent, time, tid=None, type=7):
        self.sideband(type, self.pack("IIIIQ", pid, parent, tid or pid, parent, time), time, pid,
                      tid or pid)

    def exit(self, pid, time, tid=None):
        self.fork(pid, 1, time, tid, type=4)

    def mmap(self, pid, start, size, name, time=0, offset=0, prot=5, old=False):
        details = b"" if old else self.pack("IIQQII", 8, 1, 1234, 0, prot, 2)
        self.sideband(1 if old else 10, self.pack("IIQQQ", pid, pid, start, size, offset) +
                      details + padded(name), time, pid, pid,
                      misc=USER | (0 if prot & 4 else 1 << 13))

    def cgroup(self, id, path, time=0):
        self.sideband(19, self.pack("Q", id) + padded(path), time)

    def deferred(self, cookie, frames, time, pid=100):
        self.sideband(22, self.pack(f"{len(frames) + 2}Q", cookie, len(frames), *frames), time, pid,
                      pid, misc=USER)

    def round(self):
        self.add(68)

    def aux(self, payload, index=0, offset=0, tid=0xffffffff):
        payload += bytes(-len(payload) % 8)
        self.records.append(self.record(71, self.pack("QQQIIII", len(payload), offset, 0, index,
                                                      tid, index, 0)) + payload)

    def data(self, compress=None):
        """compress is the type of record, 81 or 83. Records straddle them, as they do in perf's."""
        if not compress:
            return b"".join(self.records)
        stream, out, batch = zstandard.ZstdCompressor().compressobj(), [], []
        for record in self.records + [self.record(68)]:
            if struct.unpack_from(self.order + "I", record)[0] < 64:
                batch.append(record)
                continue
            plain = b"".join(batch)
            for at in range(0, len(plain), 50001):
                packed = stream.compress(plain[at:at + 50001]) + \
                    stream.flush(zstandard.COMPRESSOBJ_FLUSH_BLOCK)
                if compress == 83:
                    packed = self.pack("Q", len(packed)) + packed + bytes(-len(packed) % 8)
                out.append(self.record(compress, packed))
            out.append(record)
            batch = []
        return b"".join(out)

    def head(self, data_size):
        """The part of a file on disk that comes before data of that size."""
        count, entry = len(self.events), self.attr_size + 16
        ids = b"".join(self.pack("Q", i + 1) for i in range(count))
        attrs = b"".join(self.attr(event) + self.pack("QQ", 104 + 8 * i, 8)
                         for i, event in enumerate(self.events))
        return self.pack("13Q", 0x32454c4946524550, 104, entry, 104 + len(ids), len(attrs),
                         104 + len(ids) + len(attrs), data_size, 0, 0,
                         sum(1 << bit for bit in self.features), 0, 0, 0) + ids + attrs

    def tail(self, data_size):
        at = len(self.head(0)) + data_size + 16 * len(self.features)
        table, features = b"", [self.features[bit] for bit in sorted(self.features)]
        for feature in features:
            table += self.pack("QQ", at, len(feature))
            at += len(feature)
        return table + b"".join(features)

    def bytes(self, pipe=False, compress=None):
        data = self.data(compress)
        if not pipe:
            return self.head(len(data)) + data + self.tail(len(data))
        return b"".join([
            self.pack("QQ", 0x32454c4946524550, 16),
            *(self.record(64, self.attr(event) + self.pack("Q", i + 1))
              for i, event in enumerate(self.events)),
            *(self.record(80, self.pack("Q", bit) + feature)
              for bit, feature in sorted(self.features.items())), data])

    def write(self, path, **form):
        path.write_bytes(self.bytes(**form))
        return path


CGROUPS = {11: "/shop/web", 12: "/shop/db", 13: "/batch"}
COMMANDS = {100: "web", 200: "db", 300: "batch"}


def seeded(seed, count=3000, sample_type=MEMORY | CGROUP, event=None, **options):
    """A recording of loads and stores, and the list of its samples."""
    rng = random.Random(seed)
    fields = dict(sample_type=sample_type, **(event or {}))
    recording = Recording(Event(**fields), stores(**fields), **options)
    for id, path in CGROUPS.items():
        recording.cgroup(id, path)
    for pid, name in COMMANDS.items():
        recording.comm(pid, name)
        recording.mmap(pid, 0x400000, 0x10000, f"/made/up/{name}")
        recording.mmap(pid, 0x10000000, 1 << 24, "//anon", prot=3)
    samples = []
    for i in range(count):
        is_store = rng.random() < 0.3
        samples.append(dict(
            data_src=rng.choice(list(STORES if is_store else LOADS)), event=int(is_store),
            time=1000000 + 1000 * i, pid=rng.choice(list(COMMANDS)), cpu=rng.randrange(4),
            period=rng.randrange(1, 50000), weight=0 if is_store else rng.randrange(31, 2000),
            cgroup=rng.choice(list(CGROUPS)), ip=0x400000 + 4 * rng.randrange(50),
            addr=0x10000000 + 8 * rng.randrange(4096)))
        recording.sample(**samples[-1])
        if i % 700 == 699:
            recording.round()
    return recording, samples


# Neoverse's codes for the source of a load.
SPE_LEVELS = {0x0: "L1", 0x8: "L2", 0xb: "L3", 0xe: "DRAM"}


def spe_load(source, latency, time, tid=None, events=0x16, addr=0x10000000):
    context = b"" if tid is None else struct.pack("<BI", 0x64, tid)
    return (struct.pack("<BQ", 0xb0, 0x401000 | 1 << 63) + context + bytes([0x49, 0]) +
            struct.pack("<BIBHBQBBBQ", 0x62, events, 0x98, latency, 0xb2, addr, 0x43, source,
                        0x71, time))


NEOVERSE_N1 = 0x410fd0c0


def of_spe_records(records, midr=NEOVERSE_N1, release="6.12.0", events=0, **settings):
    """With perf's later description of the CPU, whose shortest period is 1024."""
    fields = dict(sample_type=IP | TID | TIME | CPU | IDENTIFIER, config1=0, precise=0)
    made = Recording(Event("arm_spe_0//", **{**fields, "type": 8, "config": 1, **settings}),
                     Event("dummy:u", type=1, config=9, **fields), arch="aarch64", attr_size=144,
                     cpuid=f"{midr:#018x}", pmus={8: "arm_spe_0", 1: "software"})
    made.features.update({4: made.string(release), 18: made.pack("Q", 0)})
    made.add(79, made.pack("QQQ", 1, 4, 5000))
    made.add(70, made.pack("II11Q", 4, 0, 2, 4, 8, 1, 0x1010101010101010, 0, 4, midr, 8, 1024,
                           events))
    made.comm(100, "web")
    made.comm(100, "web", tid=101)
    made.aux(b"".join(records))
    return made


def with_spe(context, count=10):
    """Two commands take turns on each of two CPUs. Also gives (comm, level, latency) of each."""
    rng = random.Random(count)
    fields = dict(sample_type=IP | TID | TIME | CPU | IDENTIFIER, config1=0, precise=0)
    made = Recording(Event("arm_spe_0//", type=8, config=1, period=4096, **fields),
                     Event("dummy:u", type=1, config=9, **fields), arch="aarch64",
                     cpuid="0x00000000410fd0c0", pmus={8: "arm_spe_0", 1: "software"})
    made.features[18] = made.pack("Q", 0)
    made.add(79, made.pack("QQQ", 1, 4, 5000))
    made.add(70, made.pack("IIQQ", 4, 0, 8, 1))
    for pid, name in COMMANDS.items():
        made.comm(pid, name)
    loads, payloads = [], [b"", b""]
    for ticks in range(1000, 1000 + 100 * count, 100):
        cpu, pid = rng.randrange(2), rng.choice([100, 200])
        source, latency = rng.choice(list(SPE_LEVELS)), rng.randrange(4, 900)
        if not context:
            made.sideband(15, made.pack("II", pid, pid), 5000 + 2 * ticks - 10, 300, 300, cpu,
                          misc=1 << 13)
        payloads[cpu] += spe_load(source, latency, ticks, pid if context else None)
        loads.append((COMMANDS[pid], SPE_LEVELS[source], latency))
        made.round()
    for cpu, payload in enumerate(payloads):
        made.aux(payload, cpu)
    return made, loads
