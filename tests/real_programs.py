"""Keeps Redis, PostgreSQL, Python and xz busy."""
import contextlib
import os
import pathlib
import shutil
import signal
import socket
import subprocess
import sys
import tempfile

import support

LOOK_UP_KEYS = """
import random, sys
table = {f"key{i}": i for i in range(int(sys.argv[1]))}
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


@contextlib.contextmanager
def busy_python(keys):
    with running(sys.executable, "-c", LOOK_UP_KEYS, keys, stdout=subprocess.PIPE) as python:
        python.stdout.readline()
        yield python


def busy_xz(level):
    return running("xz", level, "-c", *[os.path.realpath(sys.executable)] * 100)


@contextlib.contextmanager
def busy_postgres(scale, cgroups):
    """Read-only pgbench with the default buffer pool. The server is in the cgroup "postgres"."""
    programs = max(pathlib.Path("/usr/lib/postgresql").glob("*/bin"))
    with tempfile.TemporaryDirectory() as directory:
        shutil.chown(directory, "nobody")
        as_nobody = ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"]
        quietly = dict(cwd=directory, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        pgbench = [programs / "pgbench", "-h", directory, "-U", "nobody"]
        subprocess.run([*as_nobody, programs / "initdb", "-N", "data"], check=True, **quietly)
        with cgroups.spawn("postgres", *as_nobody, programs / "postgres", "-D", "data", "-F",
                           "-h", "", "-k", directory, **quietly) as server:
            try:
                support.wait_until(lambda: not subprocess.run(support.words(
                    *pgbench, "-i", "-I", "dtGvp", "-s", scale, "--unlogged-tables", "postgres"),
                    **quietly).returncode, "PostgreSQL")
                with running(*pgbench, "-n", "-S", "-M", "prepared", "-T", 600, "postgres"):
                    yield
            finally:
                server.send_signal(signal.SIGQUIT)
