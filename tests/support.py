"""What the suites share: running memtrace, checking its books, and cgroups of their own."""
import collections
import contextlib
import json
import os
import pathlib
import resource
import subprocess
import time

ROOT = pathlib.Path(__file__).resolve().parent.parent
BUILD = pathlib.Path(os.environ.get("MEMTRACE_BUILD", ROOT / "build"))
# The sanitizers take memory of their own, so bounds on memory are tested on the plain build.
PLAIN_MEMTRACE = BUILD / "memtrace"
MEMTRACE = pathlib.Path(os.environ.get("MEMTRACE_SANITIZED", PLAIN_MEMTRACE))
RECORDINGS = os.environ.get("MEMTRACE_RECORDINGS")
RECORDINGS = pathlib.Path(RECORDINGS) if RECORDINGS else None
# For this report the kernel's records tell of the mappings, and not the samples.
BY_RECORDS = ("code", "--stacks")


def workload(name):
    return BUILD / "workloads" / name


def words(*args):
    return [arg if isinstance(arg, bytes) else str(arg) for arg in args]


def run(*args, status=0, timeout=120, program=MEMTRACE, **options):
    """Runs memtrace to its end, which must come with that status."""
    done = subprocess.run(words(program, *args), capture_output=True, text=True,
                          timeout=timeout, **options)
    assert done.returncode == status, done.stderr
    return done


def run_in_a_gibibyte(*args, **options):
    """As run(), after checking that 1 GiB of address space is enough."""
    run(*args, program=PLAIN_MEMTRACE, **options,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30)))
    return run(*args, **options)


def perf(*args):
    return subprocess.run(words("perf", *args), capture_output=True, text=True, check=True).stdout


def balanced(report):
    """Returns a JSON report after checking that every sample is accounted for."""
    books = report["samples"]
    assert books["seen"] == books["counted"] + books["filtered"] + books["lost"]
    in_rows = sum(row.get("samples") or 0 for row in report["rows"])
    if report["view"] == "lines" or report["source"] == "counters":
        assert in_rows <= books["counted"]
    else:
        assert in_rows == books["counted"]
    return report


def report(*args, **options):
    """The JSON report of a run."""
    return balanced(json.loads(run("-f", "json", *args, **options).stdout))


def folded(*args):
    lines = [line.rsplit(" ", 1) for line in run("-f", "folded", *args).stdout.splitlines()]
    assert len({stack for stack, _ in lines}) == len(lines)
    return collections.Counter({stack: int(weight) for stack, weight in lines})


def diff(*args, status=0):
    return json.loads(run("diff", "-f", "json", *args, status=status).stdout)


def row(report, **fields):
    """The one row that has those fields."""
    found, = (row for row in report["rows"] if fields.items() <= row.items())
    return found


def doctor(*args, **options):
    return json.loads(run("doctor", "-f", "json", *args, **options).stdout)


def by(key, rows):
    return {row[key]: row for row in rows}


def sums(rows, *keys, of="samples"):
    """Adds up one field of the rows by the values of one or more keys."""
    totals = collections.Counter()
    for row in rows:
        totals[row[keys[0]] if len(keys) == 1 else tuple(row[key] for key in keys)] += row[of] or 0
    return totals


def wait_until(condition, what, timeout=30):
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(0.01)
    return result


class Tracer:
    """memtrace in the background. Sampling has begun when the with block is entered."""

    def __init__(self, *args, **options):
        self.process = subprocess.Popen(words(MEMTRACE, "-v", *args), stdout=subprocess.PIPE,
                                        stderr=subprocess.PIPE, text=True, **options)

    def __enter__(self):
        self.said = ""
        for line in self.process.stderr:
            self.said += line
            if line.startswith("memtrace: sampling"):
                self.began = time.monotonic()
                return self
        raise AssertionError(self.said[-2000:])

    def seconds(self):
        return time.monotonic() - self.began

    def stop(self, status=0):
        """Ends it as Ctrl-C would, and returns what it printed. Its stderr is in said."""
        self.process.send_signal(2)
        out, err = self.process.communicate(timeout=60)
        self.said += err
        assert self.process.returncode == status, err
        return out

    def report(self):
        return balanced(json.loads(self.stop()))

    def __exit__(self, *exception):
        self.process.kill()
        self.process.communicate()


def cgroup2_mount():
    for line in pathlib.Path("/proc/mounts").read_text().splitlines():
        if line.split()[2] == "cgroup2":
            return pathlib.Path(line.split()[1])
    raise AssertionError("these tests need cgroup v2 to be mounted")


class Cgroups:
    """A subtree of cgroups that belongs to one test."""

    def __init__(self, mount=None, parent=""):
        self.path = f"{parent}/memtrace-test-{os.getpid()}-{time.monotonic_ns()}"
        self.directory = (mount or cgroup2_mount()) / self.path[1:]
        self.directory.mkdir()

    def make(self, name):
        (self.directory / name).mkdir(parents=True, exist_ok=True)
        return self.directory / name

    def spawn(self, name, *command, **options):
        """Starts a program that is in that cgroup from its exec on."""
        procs = self.make(name) / "cgroup.procs"
        return subprocess.Popen(words(*command), preexec_fn=lambda: procs.write_text("0"),
                                **options)

    def remove(self):
        """Ends what the test left running in the subtree, and removes it."""
        for directory, _, _ in os.walk(self.directory, topdown=False):
            procs = pathlib.Path(directory) / "cgroup.procs"
            for pid in procs.read_text().split():
                try:
                    os.kill(int(pid), 9)
                except ProcessLookupError:
                    pass
            wait_until(lambda: removed(directory), f"{directory} to empty")


def removed(directory):
    try:
        os.rmdir(directory)
    except OSError:
        return False
    return True


FAULTS = workload("faults")


def faults_tracer(*args, **options):
    return Tracer("--source", "faults", "-f", "json", *args, **options)


def fault_in(directories, pages, *flags):
    """Causes exactly that many faults in each cgroup, and a few in the last one's parent."""
    subprocess.run(words(FAULTS, *flags, pages, *directories), check=True)


class Paused:
    """The faults workload, which has no fault but those that go() makes it cause."""

    def __init__(self, *args, cpu=None):
        self.process = subprocess.Popen(words(FAULTS, "-w", *args), stdin=subprocess.PIPE,
                                        stdout=subprocess.PIPE, bufsize=0)
        self.pid = self.process.pid
        assert self.process.stdout.readline()
        if cpu is not None:
            os.sched_setaffinity(self.pid, {cpu})

    def go(self):
        self.process.stdin.write(b"\n")
        assert self.process.stdout.readline()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.process.communicate()


def descriptors(pid):
    """What /proc says of each of a process's descriptors, as dictionaries."""
    found = []
    for path in pathlib.Path(f"/proc/{pid}/fdinfo").iterdir():
        with contextlib.suppress(FileNotFoundError):
            lines = path.read_text().splitlines()
            found.append(dict(line.split(":\t", 1) for line in lines if ":\t" in line))
    return found
