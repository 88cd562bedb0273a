"""How much of a walk over a large graph gets the right names in a default run, and at what cost."""
import json
import time

import managed
import support
from harness import Result
from managed import at_memory, share

SECONDS = 3
ACCOUNTS = {"jvm": 4000000, "v8": 2000000, "python": 1000000}


def is_right(row, language):
    """Where the walk was inlined, its caller is the function that runs."""
    return row["sym"] in (language.settle, language.prefix + "main", "Ledger$Clerk.settle")


def is_the_runtimes_own(row):
    """The collector and the JIT are right as they are named."""
    return row["dso"] != "[jit]" or row["sym"].startswith("[jvm ")


def measure_one(name, mode):
    language = managed.Language(name)
    with managed.service(name, mode, ACCOUNTS[language.runtime] // (4 if mode == "churn" else 1)) \
            as pid:
        rows = support.report("-d", SECONDS, "-p", pid, "--source", "timer",
                              "--by", "dso,sym,activity,type")["rows"]
        began = time.monotonic()
        report = json.loads(support.run("-d", SECONDS, "-p", pid, "-f", "json").stdout)
        extra_s = time.monotonic() - began - SECONDS
    what = f"{name}, {mode}: "
    among = (lambda row: not is_the_runtimes_own(row)) if mode == "churn" else (lambda row: True)
    walk = [row for row in rows if is_right(row, language)]
    yield Result(what + "samples with the right function",
                 100 * share(rows, lambda row: row in walk, among), "%", at_least=90)
    yield Result(what + "time at memory with the right class",
                 100 * share(walk, lambda row: row["type"] == language.account, at_memory), "%",
                 at_least=70)
    yield Result(what + "overhead", 100 * report["overhead"], "%", at_most=1)
    yield Result(what + "start and report", extra_s, "s", at_most=1)


def measure():
    for name in managed.KNOWN:
        yield from measure_one(name, "walk")
    for name in "java17", "java21", "node20", "node26":
        yield from measure_one(name, "churn")
