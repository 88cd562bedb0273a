"""The score of the default command on programs with a known fault, their fixes and healthy ones."""
import pathlib
import subprocess
import tempfile

import support
from causes import FAULTS, HEALTHY, Fault, favour, report_on
from harness import Result

SECONDS = 5
PROGRAMS = pathlib.Path(__file__).parent / "programs"
SCATTERED = "translation random-access dependent-loads"
OTHERS = {
    "orders.cpp": ("g++ -O2 -g -std=c++17", Fault("sparse-lines", "total", also=SCATTERED)),
    "boxes.rs": ("rustc -O -g", Fault("random-access", "total_mass", also=SCATTERED)),
    "shards.go": ("go build", Fault("false-sharing", "count")),
}
REAL = {
    "gzip": "cat /usr/bin/python3 /usr/bin/python3 /usr/bin/python3 | gzip -9 >/dev/null",
    "gcc": f"for i in 1 2 3; do g++ -O2 -std=c++17 -c {PROGRAMS}/orders.cpp -o /dev/null; done",
}


def traced(*command):
    return support.report("--", *command, preexec_fn=favour)


def pairs(directory):
    for name, fault in FAULTS.items():
        yield name, fault, *(report_on(name, version, SECONDS) for version in ("bad", "fixed"))
    for name, (compiler, fault) in OTHERS.items():
        program = directory / name.split(".")[0]
        subprocess.run([*compiler.split(), "-o", program, PROGRAMS / name], check=True)
        yield name, fault, traced(program, "bad"), traced(program, "fixed")
    yield ("lookups.py", Fault("random-access", "look_up", also=SCATTERED),
           *(traced("/usr/bin/python3", PROGRAMS / "lookups.py", version)
             for version in ("bad", "fixed")))


def names(report):
    return ", ".join(f"{each['cause']} {each['cost_share']:.0%}" for each in report["causes"])


def measure():
    faults = found = gone = wrong = 0
    with tempfile.TemporaryDirectory() as directory:
        for name, fault, bad, fixed in pairs(pathlib.Path(directory)):
            print(f"  {name}: {names(bad) or 'none'}; fixed: {names(fixed) or 'none'}", flush=True)
            faults += 1
            found += fault.is_explained_by(bad)
            gone += not fault.found_in(fixed)
            wrong += len(fault.false_causes(bad))
    healthy = {name: report_on(name, "bad", SECONDS) for name in HEALTHY}
    healthy |= {name: traced("sh", "-c", command) for name, command in REAL.items()}
    for name, report in healthy.items():
        print(f"  {name}: {names(report) or 'none'}")
    yield Result("faults named, at their function", found, "", at_least=faults)
    yield Result("of those, gone from the fixed version", gone, "", at_least=faults)
    yield Result("other causes named that are not true", wrong, "", at_most=0)
    yield Result(f"accused, of {len(healthy)} healthy programs",
                 sum(bool(report["causes"]) for report in healthy.values()), "", at_most=0)
