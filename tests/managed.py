"""The managed runtimes that tests run on, and a service in each: tests/workloads/runtimes/."""
import contextlib
import pathlib
import subprocess

import support

SOURCES = support.ROOT / "tests/workloads/runtimes"
FETCHED = support.BUILD / "runtimes"
JAVA = ["-cp", support.BUILD / "workloads/classes", "Ledger"]
COMMANDS = {
    "java17": [*pathlib.Path("/usr/lib/jvm").glob("java-17-openjdk-*/bin/java"), *JAVA],
    "java21": [FETCHED / "newest/bin/java", *JAVA],
    "node18": [FETCHED / "unknown/bin/node", SOURCES / "ledger.js"],
    "node20": [FETCHED / "older/bin/node", SOURCES / "ledger.js"],
    "node22": [FETCHED / "node22/bin/node", SOURCES / "ledger.js"],
    "node24": [FETCHED / "node24/bin/node", SOURCES / "ledger.js"],
    "node26": [FETCHED / "newest/bin/node", SOURCES / "ledger.js"],
    "python3.10": [FETCHED / "unknown/bin/python3", SOURCES / "ledger.py"],
    "python3.11": ["/usr/bin/python3", SOURCES / "ledger.py"],
    "python3.12": [FETCHED / "older/bin/python3", SOURCES / "ledger.py"],
    "python3.13": [FETCHED / "newest/bin/python3", SOURCES / "ledger.py"],
}
UNKNOWN = ["node18", "python3.10"]
KNOWN = [name for name in COMMANDS if name not in UNKNOWN]


class Language:
    """The names that the service has in one runtime."""

    def __init__(self, name):
        self.runtime, self.file, self.settle, self.account, self.prefix = {
            "j": ("jvm", "Ledger.java", "Ledger.settle", "Ledger$Account", "Ledger."),
            "n": ("v8", "ledger.js", "settle", "Account", ""),
            "p": ("python", "ledger.py", "Ledger.settle", "Account", ""),
        }[name[0]]

    def lines(self):
        """Those that are marked as part of the walk."""
        text = (SOURCES / self.file).read_text().splitlines()
        return {f"{self.file}:{i}" for i, line in enumerate(text, 1) if line.endswith(" walk")}


def command(name, mode, accounts, *flags):
    program, *rest = COMMANDS[name]
    return support.words(program, *flags, *rest, mode, accounts)


@contextlib.contextmanager
def running(words, **options):
    """Yields the pid of a service that is ready."""
    process = subprocess.Popen(words, stdout=subprocess.PIPE, **options)
    try:
        assert process.stdout.readline() == b"ready\n"
        yield process.pid
    finally:
        process.kill()
        process.communicate()


def service(name, mode="walk", accounts=300000, *flags):
    return running(command(name, mode, accounts, *flags))


def share(rows, holds, among=lambda row: True):
    """Each sample counts for its period, as in reports: the rate may change during a run."""
    rows = [row for row in rows if among(row)]
    return sum(row["events"] for row in rows if holds(row)) / sum(row["events"] for row in rows)


def at_memory(row):
    return (row["activity"] or "").startswith("memory")
