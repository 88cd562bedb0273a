"""memtrace outside the checkout: from the package, from a fresh clone, and without root."""
import json
import os
import pathlib
import re
import shutil
import subprocess
import tempfile

import pytest
import yaml

import exporter
import support
import tmux

UNIT = "lib/systemd/system/memtrace.service"
# What "make test" passes down must not reach a user's own make.
ENVIRONMENT = {key: value for key, value in os.environ.items()
               if key in ("PATH", "HOME", "SUDO_UID")} | {"LANG": "C.UTF-8"}


def output(*command, status=0, cwd="/", **options):
    done = subprocess.run(support.words(*command), capture_output=True, text=True, cwd=cwd,
                          env=ENVIRONMENT, **options)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout


def package():
    version = support.run("--version").stdout.split()[1]
    path, = support.BUILD.glob(f"memtrace_{version}_*.deb")
    return path


def dpkg(root, *args):
    """The libraries that it depends on are the host's, which this root's database does not list."""
    (root / "var/lib/dpkg").mkdir(parents=True, exist_ok=True)
    output("dpkg", f"--root={root}", "--log=/dev/null", "--force-depends",
           "--force-script-chrootless", "--path-include=*", *args)


@pytest.fixture(scope="module")
def root():
    """The package, installed where any user may read it."""
    directory = pathlib.Path(tempfile.mkdtemp())
    directory.chmod(0o755)
    dpkg(directory, "--install", package())
    yield directory
    shutil.rmtree(directory)


def as_nobody(capabilities):
    listed = ",".join(["-all"] + ["+" + each[len("CAP_"):].lower() for each in capabilities])
    return ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups",
            *(f"--{kind}={listed}" for kind in ("inh-caps", "ambient-caps", "bounding-set"))]


def capabilities_in_manual():
    """Those that sampling needs on this machine, and those that add names."""
    rows = re.findall(r"^\| `(CAP_\w+)` \| (\w+)", (support.ROOT / "docs/install.md").read_text(),
                      re.M)
    paranoid = int(pathlib.Path("/proc/sys/kernel/perf_event_paranoid").read_text()) > 2
    return ([name for name, use in rows if use == "sampling" and (paranoid or "ADMIN" not in name)],
            [name for name, use in rows if use != "sampling"])


@pytest.fixture
def worker(walker):
    return ["-d", 1, *walker]


def does_the_main_job(worker, *program):
    assert re.search(r"^web +\d", output(*program, *worker), re.M)


def top_function(worker, *program):
    report = json.loads(output(*program, "code", "-f", "json", *worker))
    return support.balanced(report)["rows"][0]["sym"]


def test_lintian_passes():
    assert output("lintian", "--fail-on", "error,warning", package()) == ""


def test_the_package_runs(root, worker):
    does_the_main_job(worker, root / "usr/bin/memtrace")
    assert top_function(worker, root / "usr/bin/memtrace") == "list"


def test_the_package_enables_nothing_and_leaves_nothing(tmp_path):
    def files():
        return {str(path.relative_to(tmp_path)) for path in tmp_path.rglob("*")
                if not path.is_dir() and "var/lib/dpkg" not in str(path)}

    dpkg(tmp_path, "--install", package())
    assert {name for name in files() if not name.startswith("usr/")} == {UNIT}
    dpkg(tmp_path, "--purge", "memtrace")
    assert not files()


def test_a_fresh_clone_installs_runs_and_uninstalls(tmp_path, worker):
    clone, stage = tmp_path / "clone", tmp_path / "a stage"
    output("git", "clone", "-q", f"file://{support.ROOT}", clone)
    settings = ["PREFIX=/opt/mt", f"DESTDIR={stage}"]
    output("make", "install", *settings, cwd=clone)
    shutil.rmtree(clone / "build")
    does_the_main_job(worker, stage / "opt/mt/bin/memtrace")
    assert "ExecStart=/opt/mt/bin/memtrace serve" in (stage / "opt/mt" / UNIT).read_text()
    output("make", "uninstall", *settings, cwd=clone)
    assert not [path for path in stage.rglob("*") if path.is_file()]


def test_the_capabilities_in_the_manual_are_enough(root, worker):
    program = root / "usr/bin/memtrace"
    needed, for_names = capabilities_in_manual()
    does_the_main_job(worker, *as_nobody(needed), program)
    assert top_function(worker, *as_nobody(needed + for_names), program) == "list"
    for missing in needed[:2]:
        output(*as_nobody({*needed[:2], *for_names} - {missing}), program, "-d", 0.1, status=3)


def test_the_unit_is_valid_and_hardened(root, tmp_path):
    unit = tmp_path / "memtrace.service"
    unit.write_text((root / UNIT).read_text().replace("=/usr/bin", f"={root}/usr/bin"))
    # With that option, a warning about this unit is a failure.
    output("systemd-analyze", "verify", "--man=no", "--recursive-errors=no", unit)
    output("systemd-analyze", "security", "--offline=true", "--threshold=25", unit)


def system_calls(*names):
    calls = set()
    for name in names:
        if not name.startswith("@"):
            calls.add(name)
            continue
        listed = output("systemd-analyze", "syscall-filter", name)
        calls |= system_calls(*re.findall(r"^ +([@\w-]+)$", listed, re.M))
    return calls


def test_the_unit_allows_what_serve_does(root, worker, tmp_path):
    unit, allowed = (root / UNIT).read_text(), set()
    for denies, names in re.findall(r"^SystemCallFilter=(~?)(.*)", unit, re.M):
        calls = system_calls(*names.split())
        allowed = allowed - calls if denies else allowed | calls
    capabilities = re.search(r"^AmbientCapabilities=(.*)", unit, re.M)[1].split()
    program = ["strace", "-D", "-o", tmp_path / "calls", *as_nobody(capabilities),
               root / "usr/bin/memtrace"]
    with exporter.Exporter(*worker[2:], program=program) as server:
        server.scrape_until(lambda now: 'container="web"' in now.text, "the container")
        assert server.status("CapAmb") == server.status("CapEff"), "the opener needs those it kept"
    trace = (tmp_path / "calls").read_text().split("\nexecve(")[-1]
    used = set(re.findall(r"^(\w+)\(", trace, re.M))
    assert "bpf" in used and used <= allowed


def test_the_daemonset_and_the_image_agree_on_port_and_health():
    packaging = support.ROOT / "packaging"
    daemonset = yaml.safe_load((packaging / "kubernetes/daemonset.yaml").read_text())
    container, = daemonset["spec"]["template"]["spec"]["containers"]
    image = (packaging / "Containerfile").read_text()
    command = json.loads(re.search(r"^CMD (.*)", image, re.M)[1])
    port = container["ports"][0]["containerPort"]
    assert command == container["args"][:3] == ["serve", "--listen", f"0.0.0.0:{port}"]
    with exporter.Exporter("--source", "faults") as server:
        assert exporter.get(server.port, container["livenessProbe"]["httpGet"]["path"])[0] == 200


def in_help():
    """The words of --help, by kind."""
    text = support.run("--help", env={"ARGP_HELP_FMT": "rmargin=1000"}).stdout
    options = re.findall(r"^  (?:(-.), |    )(--[a-z-]+)", text, re.M)
    return {"commands": set(re.findall(r"^  ([a-z]+) ", text, re.M)),
            "short": {short for short, _ in options if short},
            "options": {long for _, long in options},
            "keys": set(re.search(r"^Keys: (.*)", text, re.M)[1].split()),
            "formats": set(re.search(r"^Formats: (.*)", text, re.M)[1].split())}


def test_the_man_page_keeps_up_with_help(root):
    text = output("man", "--local-file", root / "usr/share/man/man1/memtrace.1.gz")
    entries = "\n".join(re.findall(r"^ {7}(\S.*?)(?:  .*)?$", text, re.M))
    words = in_help()
    assert set(re.findall(r"(?:^|, )(--[a-z][a-z-]+)", entries, re.M)) == words["options"]
    assert set(re.findall(r"^(-.), --", entries, re.M)) == words["short"]
    assert words["commands"] <= set(re.findall(r"^[a-z]+", entries, re.M))
    assert words["keys"] <= set(text.split("\nKEYS\n")[1].split("\nCAPABILITIES\n")[0].split())
    assert words["formats"] <= set(re.findall(r"\w+", text.split("--format=")[1].split("\n\n")[0]))
    assert set(re.findall(r"CAP_\w+", text)) == {"CAP_SYS_ADMIN"}.union(*capabilities_in_manual())
    assert "@" not in text


SHELLS = {
    "bash": ("bash --norc", "bind 'set show-all-if-ambiguous on'; "
             ". {0}/usr/share/bash-completion/completions/memtrace"),
    "zsh": ("zsh -f", "fpath=({0}/usr/share/zsh/vendor-completions $fpath); "
            "autoload compinit; compinit -uD; setopt nolistambiguous"),
}


@pytest.mark.parametrize("shell", SHELLS)
def test_completion(root, tmp_path, shell):
    command, setup = SHELLS[shell]
    words = in_help()
    (tmp_path / "yesterday.mt").touch()

    def complete(typed, pattern):
        terminal.press("C-u", "clear; echo $((6 * 7))", "Enter")
        terminal.shows(r"\A42\n.*\n*\Z")
        terminal.press(f"memtrace {typed}", "Tab")
        terminal.shows(pattern)

    with tmux.Tmux(tmp_path) as terminal:
        terminal.open(200, 100, *command.split())
        terminal.press(f"unset HISTFILE; PATH={root}/usr/bin:$PATH; {setup.format(root)}", "Enter")
        for kind, typed in dict(commands="", options="--", keys="--by ", formats="-f ").items():
            complete(typed, r"\A" + "".join(rf"(?=[\s\S]*\s{word}\s)" for word in words[kind]))
        complete("code --by cgroup,srcl", "--by cgroup,srcline")
        complete("--source=ti", "--source=timer")
        complete("-i yes", "-i yesterday.mt")
        complete("diff yes", "diff yesterday.mt")
        complete("-d 1 -- whoam", "-- whoami")
