"""The memory that memtrace and its helpers take, read from /proc, and a program that is large."""
import array
import collections
import contextlib
import pathlib
import re
import struct
import threading

from programs import SOURCES, compile, shell

BOUND_MIB = 64
MAPPING = re.compile(r"^\w+-\w+ (\S+) \w+ \S+ (\d+) *(.*)\nSize: *(\d+)(?:.*\n)+?Rss: *(\d+)"
                     r"(?:.*\n)+?Anonymous: *(\d+)", re.M)


def text(pid, name):
    return pathlib.Path(f"/proc/{pid}/{name}").read_text(errors="replace")


def add_process(kib, pid):
    name, mappings = text(pid, "comm").strip(), MAPPING.findall(text(pid, "smaps"))
    code = {inode for access, inode, *_ in mappings if "x" in access}
    for access, inode, path, size, resident, anonymous in mappings:
        if "perf_event" in path:
            kib["perf rings"] += int(size)
        elif "bpf-map" not in path and (inode not in code or access == "---p"):
            kib["mapped files"] += int(resident) - int(anonymous)
    sums = text(pid, "smaps_rollup") + text(pid, "status")
    kib[name] += sum(map(int, re.findall(r"(?:Pss_Anon|VmPTE):\s*(\d+)", sums)))


def parts_mib(pid):
    """Anonymous pages and page tables by process, pages of the files that they read, and what BPF
    and perf hold for them. The code of the program and its libraries is left out."""
    kib, bpf = collections.Counter(), {}
    add_process(kib, pid)
    for child in text(pid, f"task/{pid}/children").split():
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            if text(child, "comm").startswith("memtrace"):
                add_process(kib, child)
    for fd in pathlib.Path(f"/proc/{pid}/fdinfo").iterdir():
        with contextlib.suppress(FileNotFoundError):
            if found := re.search(r"memlock:\s*(\d+)\n(\w+_id:\s*\d+)", fd.read_text()):
                bpf[found[2]] = int(found[1]) / 1024
    kib["BPF"] = sum(bpf.values())
    return collections.Counter({part: size / 1024 for part, size in kib.items()})


class Peak(threading.Thread):
    """Its parts are those at the time within a with block when their sum was largest."""

    def __init__(self, pid):
        super().__init__()
        self.pid, self.parts, self.done = pid, parts_mib(pid), threading.Event()

    def look(self):
        self.parts = max(self.parts, parts_mib(self.pid), key=collections.Counter.total)

    def run(self):
        while not self.done.wait(0.02):
            self.look()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *exception):
        self.done.set()
        self.join()
        self.look()


def add_functions(program, count):
    """Writes the symbol table anew at the end of the file, with that many more in no order."""
    with open(program, "r+b") as file:
        headers, sections = struct.unpack("<40xQ12xH", file.read(62))
        file.seek(headers)
        found = list(struct.iter_unpack("<4xI16xQQI20x", file.read(64 * sections)))
        table = next(number for number, (kind, *_) in enumerate(found) if kind == 2)
        names = found[table][3]
        words = array.array("Q", [0, 0, 16]) * count
        first_name = 0x10012 << 32 | found[names][2]
        words[0::3] = array.array("Q", range(first_name, first_name + 32 * count, 32))
        words[1::3] = array.array("Q", ((1 << 30) + n * 7919 % count * 16 for n in range(count)))
        for number, more in (table, words), (names, b"a_function_that_is_never_called\0" * count):
            file.seek(found[number][1])
            content = file.read(found[number][2]) + bytes(more)
            offset = file.seek(-file.seek(0, 2) % 8, 2)
            file.write(content)
            file.seek(headers + 64 * number + 24)
            file.write(struct.pack("<QQ", offset, len(content)))


def large_program(folder, functions, units):
    """Each unit has about 0.4 MB of DWARF."""
    (folder / "types.c").write_text("".join(
        f"struct s{n} {{ {''.join(f'long m{m}; ' for m in range(30))}}};\n" for n in range(1000)))
    shell("gcc", "-c", "-g", "-fno-eliminate-unused-debug-types", "types.c", cwd=folder)
    program = compile(folder / "large", *[folder / "types.o"] * units, source=SOURCES / "large.c")
    add_functions(program, functions)
    return program
