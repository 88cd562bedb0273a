"""Names of Java, JavaScript and Python code and objects, in services that are already running."""
import itertools
import json
import os
import pathlib
import re
import signal
import subprocess

import pytest

import managed
import programs
import support
from managed import at_memory, service, share

KEYS = "runtime,sym,inlined,srcline,activity,type,field"
TIMER = ("--source", "timer", "-F", 1000)


def rows_of(pid, keys=KEYS, samples=400):
    """Of the periods after the process was first read, which takes longer on a loaded machine."""
    rows, period = [], 0.2
    with support.Tracer(*TIMER, "-p", pid, "--by", keys, "--interval", period, "-d", 60,
                        "-f", "json") as tracer:
        assert any("is being read" in line for line in tracer.process.stderr)
        earlier = int(tracer.seconds() / period) + 1
        for line in itertools.islice(tracer.process.stdout, earlier, None):
            rows += support.balanced(json.loads(line))["rows"]
            if sum(row["samples"] for row in rows) >= samples:
                break
    return rows


def heaviest(rows, key):
    return support.sums((row for row in rows if row[key]), key).most_common(1)[0][0]


@pytest.mark.parametrize("name", managed.KNOWN)
def test_a_walk_is_named_in_its_own_language(name):
    language = managed.Language(name)
    with service(name) as pid:
        rows = rows_of(pid, KEYS + ",stack")
    walk = [row for row in rows if language.settle in (row["stack"] or "").split(";")]
    assert {row["runtime"] for row in rows} == {language.runtime}
    assert share(rows, lambda row: row in walk) > 0.9
    assert heaviest(rows, "sym") in (language.settle, language.prefix + "main")
    assert share(walk, lambda row: row["srcline"] in language.lines(), at_memory) > 0.9
    assert share(walk, lambda row: row["type"] == language.account, at_memory) > 0.7
    assert {row["field"] for row in walk if row["type"] == language.account} <= {
        None, *(f"{language.account}.{field}" for field in ("next", "balance", "(header)"))}
    assert re.search(rf"(^|;){language.prefix}main;(serve;)?{language.settle}(;|$)",
                     heaviest(walk, "stack"))


@pytest.mark.parametrize("name, large, small, holder", [
    ("java21", "Ledger.inLarge", "Ledger.inSmall", "java.util.HashMap$Node"),
    ("node20", "inLarge", "inSmall", "Map"),
    ("python3.11", "in_large", "in_small", "dict")])
def test_callers_tell_two_maps_apart(name, large, small, holder):
    with service(name, "maps", 500000) as pid:
        rows = rows_of(pid, "stack,type")
    of_maps = [row for row in rows if row["type"] == holder]
    assert share(rows, lambda row: row in of_maps) > 0.1
    assert share(of_maps, lambda row: large in row["stack"].split(";"),
                 lambda row: {large, small} & set(row["stack"].split(";"))) > 0.7


@pytest.mark.parametrize("name, flags", [
    ("java17", ["-XX:+UseSerialGC", "-XX:-UseCompressedOops", "-XX:-UseCompressedClassPointers"]),
    ("java21", ["-XX:+UseG1GC", "-Xmx6g"])])
def test_names_hold_while_java_moves_objects_and_replaces_code(name, flags):
    with service(name, "churn", 300000, *flags) as pid:
        rows = rows_of(pid, samples=1000)
    walk = [row for row in rows if row["sym"] == "Ledger$Clerk.settle"]
    assert share(rows, lambda row: row in walk) > 0.05
    assert share(rows, lambda row: row["sym"] == "[jvm collector]") > 0.02
    assert share(rows, lambda row: row["sym"] == "[jit]") < 0.05
    assert share(walk, lambda row: row["type"] == "Ledger$Account", at_memory) > 0.7
    assert share(walk, lambda row: row["type"] not in (None, "Ledger$Account")) < 0.02


def test_names_hold_while_node_moves_objects_and_replaces_code():
    with service("node26", "churn", 1000000) as pid:
        rows = rows_of(pid, samples=1000)
    walk = [row for row in rows if row["sym"] == "settle"]
    assert share(rows, lambda row: row in walk) > 0.1
    assert share(rows, lambda row: row["sym"] == "[jit]") < 0.1
    assert share(walk, lambda row: row["type"] == "Account", at_memory) > 0.7
    assert share(walk, lambda row: row["type"] not in (None, "Account")) < 0.02


def test_the_interpreter_and_the_middle_of_a_large_array():
    with service("java17", "array", 300000, "-Xint") as pid:
        rows = rows_of(pid, "sym,stack,field")
    assert heaviest(rows, "sym") == "[jvm interpreter]"
    assert heaviest(rows, "stack") == "Ledger.main;Ledger.audit;[jvm interpreter]"
    assert heaviest(rows, "field") == "long[][]"


@pytest.mark.parametrize("name, mode, key, expected", [
    ("python3.12", "thread", "sym", "Ledger.settle"),
    ("python3.13", "slots", "type", "Slotted"),
    ("python3.11", "collect", "sym", "[python collector]")])
def test_python_threads_slots_and_collector(name, mode, key, expected):
    with service(name, mode, 100000) as pid:
        assert heaviest(rows_of(pid, key), key) == expected


@pytest.mark.parametrize("name, note", [
    ("node18", r"JavaScript names are missing for node: it runs V8 10\.2.*--perf-basic-prof"),
    ("python3.10", r"Python names are missing for python3\.10: .* older than 3\.11")])
def test_an_unknown_version_keeps_native_names(name, note):
    with service(name, "walk", 1000) as pid:
        report = support.report(*TIMER, "-d", 0.7, "-p", pid, "--by", "runtime,sym")
    assert any(re.match(note, each) for each in report["notes"])
    assert heaviest(report["rows"], "runtime") == managed.Language(name).runtime
    assert not [row for row in report["rows"] if "settle" in (row["sym"] or "")]


@pytest.mark.parametrize("mode", ["count", "volatile"])
def test_a_cause_has_the_runtimes_names_and_fix(mode):
    def false_sharing():
        causes = support.report("lines", *TIMER, "-d", 1.5, "-p", pid)["causes"]
        return support.by("cause", causes).get("false-sharing")

    # Its two threads must run at the same time, which on a loaded machine takes a few tries.
    with service("java17", mode) as pid:
        cause = support.wait_until(false_sharing, "false sharing", timeout=90)
    assert "Ledger$Counters.hits" in cause["evidence"] and "Contended" in cause["fix"]


def test_names_reach_saved_profiles_and_every_format(tmp_path):
    with service("python3.13") as pid:
        support.run("code", *TIMER, "-d", 1.5, "-p", pid, "--stacks", "--save", tmp_path / "p")
    saved = ("-i", tmp_path / "p")
    assert heaviest(support.report("code", *saved)["rows"], "sym") == "Ledger.settle"
    assert heaviest(support.report("data", *saved)["rows"], "type") == "Account"
    assert heaviest(support.report("--by", "runtime", *saved)["rows"], "runtime") == "python"
    assert support.folded(*saved).most_common(1)[0][0].endswith(";main;serve;Ledger.settle")
    support.run(*saved, "-f", "pprof", "-o", tmp_path / "p.pb")
    assert b"Ledger.settle" in (tmp_path / "p.pb").read_bytes()


def test_faults_of_a_command_are_named_too():
    script = ("import time\ndef grow(): return [b'x' * 9999999 for _ in range(9)]\n"
              "for _ in range(4): time.sleep(.3); grow()\ntime.sleep(.6)")
    rows = support.report("--source", "faults", "--by", "stack", "--", "/usr/bin/python3", "-c",
                          script)["rows"]
    assert ";grow" in heaviest(rows, "stack")


def test_a_service_of_another_user_in_a_container(tmp_path):
    """Its runtime is at a path, and it has a pid, that mean something else on the host."""
    (tmp_path / "rootfs").mkdir()
    for folder in "bin", "lib", "lib64":
        (tmp_path / "rootfs" / folder).symlink_to(f"usr/{folder}")
    binds = {"/usr": "/usr", "/opt/java": managed.FETCHED.resolve() / "newest",
             "/opt/app": support.BUILD.resolve() / "workloads/classes"}
    name = f"memtrace-test-jvm-{os.getpid()}"
    (tmp_path / "config.json").write_text(json.dumps({
        "ociVersion": "1.0.2", "root": {"path": "rootfs"},
        "process": {"args": "/opt/java/bin/java -cp /opt/app Ledger walk 300000".split(),
                    "cwd": "/", "user": {"uid": 4321, "gid": 4321}},
        "mounts": [{"destination": "/proc", "type": "proc", "source": "proc"},
                   {"destination": "/dev", "type": "tmpfs", "source": "tmpfs"},
                   *({"destination": inside, "source": str(outside), "options": ["bind", "ro"]}
                     for inside, outside in binds.items())],
        "linux": {"cgroupsPath": f"/{name}",
                  "namespaces": [{"type": kind} for kind in ("pid", "mount", "network")]}}))
    with managed.running(["runc", "run", "--bundle", tmp_path, name]):
        try:
            rows = support.report(*TIMER, "-d", 1, "--container", name, "--by", "sym,type")["rows"]
        finally:
            subprocess.run(["runc", "delete", "--force", name], check=True)
    assert heaviest(rows, "sym") in ("Ledger.settle", "Ledger.main")
    assert heaviest(rows, "type") == "Ledger$Account"


def test_the_inspector_is_confined_and_can_be_lost():
    with service("python3.11", "walk", 1000) as pid, \
            support.Tracer(*TIMER, "-p", pid, "--by", "sym", "-f", "json") as tracer:
        def attached():
            helper = programs.helper_of(tracer.process.pid, "memtrace-heap")
            files = programs.open_files(helper).values() if helper else []
            return f"/proc/{pid}/mem" in files and helper

        inspector = support.wait_until(attached, "the inspector")
        status = pathlib.Path(f"/proc/{inspector}/status").read_text()
        assert re.search(r"Uid:\t65534\t.*CapEff:\t0+\n.*Seccomp:\t2", status, re.S)
        assert {int(each["flags"], 8) & os.O_ACCMODE for each in support.descriptors(inspector)[3:]
                } == {os.O_RDONLY}
        support.wait_until(lambda: tracer.seconds() > 1, "some samples")
        os.kill(inspector, signal.SIGSTOP)
        support.wait_until(lambda: tracer.seconds() > 1.6, "more samples")
        report = tracer.report()
        assert "TracerPid:\t0" in pathlib.Path(f"/proc/{pid}/status").read_text()
    assert any("memtrace-heap" in note for note in report["notes"])
    assert "Ledger.settle" in support.sums(report["rows"], "sym")


def test_the_runtime_of_compiled_programs(tmp_path):
    source = tmp_path / "spin.c"
    source.write_text('int mark __attribute__((section(SECTION))) = 1;\n'
                      'int main(void) { for (;;); }\n')
    for section, runtime in (".go.buildinfo", "go"), (".other", "native"):
        programs.shell("gcc", f'-DSECTION="{section}"', source, "-o", tmp_path / runtime)
        report = support.report(*TIMER, "-d", 0.3, "--by", "runtime", "--", tmp_path / runtime)
        assert heaviest(report["rows"], "runtime") == runtime
