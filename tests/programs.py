"""Programs that tests of names compile in many ways, and control step by step."""
import contextlib
import os
import pathlib
import subprocess

import support

SOURCES = support.ROOT / "tests/fixtures/symbols"
TOUCH = SOURCES / "touch.c"
PAGES = 200


def shell(*command, **options):
    return subprocess.run(support.words(*command), check=True, capture_output=True, text=True,
                          **options).stdout


def compile(path, *flags, name="touch_pages", compiler="gcc", source=TOUCH):
    path.parent.mkdir(parents=True, exist_ok=True)
    shell(compiler, "-O1", "-g", "-D_GNU_SOURCE", f"-DNAME={name}", "-pthread", *flags, source,
          "-o", path)
    return path


def line_of(source, comment):
    lines = source.read_text().splitlines()
    return f"{source.name}:{next(n for n, line in enumerate(lines, 1) if comment in line)}"


def build_id(path):
    return shell("readelf", "-n", path).split("Build ID: ")[1].split()[0]


def heavy(report, *keys, least=PAGES):
    """The samples by those keys, without the few faults that starting a program takes."""
    return {key: count for key, count in support.sums(report["rows"], *keys).items()
            if count >= least}


def traced(keys, *command, **options):
    return support.report("--source", "faults", "--by", keys, "--", *command, **options)


class Stepper:
    """touch.c, halted at its first "wait", "dlopen" or "jit"."""

    def __init__(self, *command):
        self.process = subprocess.Popen(support.words(*command), stdin=subprocess.PIPE,
                                        stdout=subprocess.PIPE, bufsize=0)
        self.pid = self.process.pid
        self.address = int(self.process.stdout.readline(), 16)

    def go(self):
        """Lets it run until it halts again, or has ended."""
        self.process.stdin.write(b"\n")
        line = self.process.stdout.readline()
        assert line or self.process.wait() == 0
        self.address = int(line, 16) if line else None

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.process.communicate()


def open_files(pid):
    files = {}
    for fd in os.listdir(f"/proc/{pid}/fd"):
        try:
            files[fd] = os.readlink(f"/proc/{pid}/fd/{fd}")
        except FileNotFoundError:
            pass
    return files


def helper_of(pid, name):
    """The running helper of that name, or None."""
    for child in pathlib.Path(f"/proc/{pid}/task/{pid}/children").read_text().split():
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            status = pathlib.Path(f"/proc/{child}/status").read_text()
            if f"Name:\t{name}\n" in status and "State:\tZ" not in status:
                return int(child)
    return None


def opener_of(pid):
    return support.wait_until(lambda: helper_of(pid, "memtrace-files"), "the opener to start")
