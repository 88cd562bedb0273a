"""The timer leaves the program that it samples as it was."""
import re

import support


def kib(name, text):
    return int(re.search(rf"{name}: +(\d+) kB", text)[1])


def test_pointers_that_the_program_only_loads_are_not_followed(tmp_path):
    done = support.run("--source", "timer", "-F", 5000, "--save", tmp_path / "profile", "--",
                       support.workload("pointers"), 1)
    assert (kib("Rss", done.stderr), kib("Referenced", done.stderr)) == (32 << 10, 0)
    rows = support.report("-i", tmp_path / "profile", "--by", "sym,activity")["rows"]
    assert support.sums(rows, "sym", "activity")["load", "memory-inferred"] > 200
