"""The timer leaves the program that it samples as it was."""
import pathlib
import re

import support
import timed


def kib(name, text):
    return int(re.search(rf"{name}: +(\d+) kB", text)[1])


def test_pointers_that_the_program_only_loads_are_not_followed(tmp_path):
    done = support.run("--source", "timer", "-F", 5000, "--save", tmp_path / "profile",
                       "--by", "sym,activity", "--", support.workload("pointers"), 1)
    assert (kib("Rss", done.stderr), kib("Referenced", done.stderr)) == (32 << 10, 0)
    rows = support.report("-i", tmp_path / "profile", "--by", "sym,activity")["rows"]
    assert support.sums(rows, "sym", "activity")["load", "memory-inferred"] > 200


def usage_of(pid):
    """Of its mapping of 32 MiB."""
    smaps = pathlib.Path(f"/proc/{pid}/smaps").read_text()
    return re.search(r"Size: +32768 kB\n(.*\n)*?Referenced:.*\n", smaps)[0]


def memory_after_a_run(*tracer_args):
    with timed.Timed("sparse", 32 << 10, 0.5) as workload:
        pid = workload.process.pid
        pathlib.Path(f"/proc/{pid}/clear_refs").write_text("1")
        with support.Tracer("--source", "timer", "-f", "json", "-p", pid, *tracer_args) as tracer:
            workload.run()
            return usage_of(pid), tracer.report()["total"][0]["probes"]


def test_probes_leave_resident_and_referenced_memory_as_they_are():
    """The workload uses one page in four. One more is resident, and two were never touched."""
    plain, no_probes = memory_after_a_run("-F", 100, "--no-probes")
    probed, probes = memory_after_a_run("-F", 5000)
    assert no_probes == 0 and probes > 30
    assert kib("Rss", probed) == kib("Rss", plain) == 16 << 10
    assert kib("Referenced", probed) == kib("Referenced", plain) == 8 << 10
