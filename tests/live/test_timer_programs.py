"""The timer source on Redis, Python and xz, at the default rate."""
import contextlib
import os
import pathlib
import socket
import subprocess
import sys

import support

MIB = 1 << 20

LOOK_UP_KEYS = """
import random
table = {f"key{i}": i for i in range(1500000)}
keys = random.Random(1).choices(list(table), k=len(table))
print(flush=True)
while True:
    total = 0
    for key in keys:
        total += table[key]
"""


def cpu_seconds(process):
    fields = pathlib.Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


@contextlib.contextmanager
def running(*command, stdout=subprocess.DEVNULL):
    with subprocess.Popen(support.words(*command), stdout=stdout) as process:
        try:
            yield process
        finally:
            process.kill()


def profile(process, seconds, directory):
    """The summary and the code view of so much of the process's CPU time."""
    saved = directory / "profile"
    with support.Tracer("--source", "timer", "-p", process.pid, "-f", "json",
                        "--save", saved) as tracer:
        end = cpu_seconds(process) + seconds
        support.wait_until(lambda: cpu_seconds(process) >= end, "CPU time", timeout=300)
        summary = tracer.report()
    print(support.run("code", "-n", 4, "-i", saved).stdout)
    assert summary["undecoded_share"] <= 0.01
    assert summary["no_address_share"] + summary["inferred_address_share"] <= 0.15
    return summary, support.report("code", "-i", saved)


def ask(port, *command):
    return subprocess.run(support.words("redis-cli", "-h", "127.0.0.1", "-p", port, *command),
                          capture_output=True, text=True).stdout


def fill(port, keys):
    """Makes the keys that redis-benchmark asks for."""
    with socket.create_connection(("127.0.0.1", port)) as connection:
        for first in range(0, keys, 1000):
            connection.sendall(b"MSET" + b"".join(b" key:%012d xxx" % key for key in
                                                  range(first, first + 1000)) + b"\r\n")
            assert connection.recv(5, socket.MSG_WAITALL) == b"+OK\r\n"
    # A table that is still growing has dictRehash on top. Each look-up moves it on a step.
    while "rehashing target" in ask(port, "DEBUG", "HTSTATS", 0):
        ask(port, "EVAL", "for i = 1, 1000000 do redis.call('EXISTS', i) end", 0)


@contextlib.contextmanager
def busy_redis(keys, directory):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    with running("redis-server", "--bind", "127.0.0.1", "--port", port, "--save", "",
                 "--dir", directory, "--enable-debug-command", "local") as server:
        support.wait_until(lambda: f"process_id:{server.pid}\n" in ask(port, "INFO"), "Redis")
        fill(port, keys)
        server.used = int(ask(port, "INFO").partition("used_memory:")[2].split()[0])
        with running("redis-benchmark", "-h", "127.0.0.1", "-p", port, "-t", "get", "-r", keys,
                     "-P", 64, "-n", 2000000000, "-q"):
            yield server


def test_a_large_redis_waits_in_dictfind(tmp_path):
    with busy_redis(4000000, tmp_path) as server:
        assert 350 * MIB < server.used < 450 * MIB
        summary, code = profile(server, 10, tmp_path)
    assert code["rows"][0]["sym"] == summary["containers"][0]["top_function"] == "dictFind"
    assert code["rows"][0]["working_set_bytes"] > 100 * MIB
    assert code["rows"][0]["dram_share"] > 0.7


def test_nothing_in_a_small_redis_is_called_large(tmp_path):
    with busy_redis(5000, tmp_path) as server:
        summary, code = profile(server, 3, tmp_path)
    assert summary["total"][0]["large_share"] == 0
    assert max(row["working_set_bytes"] or 0 for row in code["rows"]) < 8 * MIB
    assert not summary["causes"]


def test_a_large_python_dict(tmp_path):
    with running(sys.executable, "-c", LOOK_UP_KEYS, stdout=subprocess.PIPE) as python:
        python.stdout.readline()
        summary, code = profile(python, 4, tmp_path)
    assert summary["total"][0]["memory_share"] > 0.6 and summary["total"][0]["dram_share"] > 0.3
    assert max(row["working_set_bytes"] or 0 for row in code["rows"]) > 20 * MIB


def test_xz(tmp_path):
    with running("xz", "-9", "-c", *[os.path.realpath(sys.executable)] * 100) as xz:
        summary, code = profile(xz, 3, tmp_path)
    assert code["rows"][0]["dso"].startswith("liblzma") and code["rows"][0]["sites"][0]["offset"]
    assert summary["total"][0]["memory_share"] > 0.3
