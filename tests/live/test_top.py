"""top, as a user sees it in tmux."""
import os
import re
import select
import shlex
import signal
import subprocess

import pytest

import managed
import support
import tmux


class Terminal(tmux.Tmux):
    """A shell script that runs top, and notes the terminal's modes before and after."""

    def start(self, *args, environment=""):
        top = shlex.join(support.words(support.MEMTRACE, "top", "--interval", "300ms", *args))
        self.open(120, 24, "sh", "-c", f"""
            trap : INT; ulimit -c 0; echo the shell; stty -g >before
            {environment} sh -c 'echo $$ >pid; exec "$@"' sh {top}
            status=$?; stty -g >after; echo status $status; read line""")
        self.shows("Source|status")
        self.pid = int((self.directory / "pid").read_text())

    def is_restored(self, status):
        self.shows(f"status {status}$")
        assert self.screen().startswith("the shell\n")
        assert self.tmux("display", "-p", "#{alternate_on}#{cursor_flag}#{keypad_flag}") == "010\n"
        return (self.directory / "before").read_text() == (self.directory / "after").read_text()


@pytest.fixture
def terminal(tmp_path):
    with Terminal(tmp_path) as terminal:
        yield terminal


@pytest.fixture
def busy(cgroups):
    """Starts the workload access in a container of that name."""
    workers = []

    def start(name, pattern):
        workers.append(cgroups.spawn(f"lxc.payload.{name}", support.workload("access"), pattern,
                                     8192, 120, stdin=subprocess.DEVNULL))
        return workers[-1]

    yield start
    for worker in workers:
        worker.kill()
        worker.wait()


def in_order(*names):
    return "".join(rf"^{name} .*\n" for name in names)


def test_enter_goes_down_to_processes_functions_and_lines(terminal, cgroups, busy):
    worker = busy("walker", "list")
    busy("adder", "arithmetic")
    terminal.start("--source", "timer", "-F", 1000, "-G", cgroups.path)
    terminal.shows(r"^walker +(9\d|100|>99)\.\d% .*[KM]iB  █{17}.*[▁-█]{3}\nadder .*░{17}")
    terminal.shows("█ load .*░ compute")
    terminal.press("Enter")
    terminal.shows(rf"^{worker.pid} access +100\.0%")
    terminal.press("Enter")
    terminal.shows(r"^function .*\nlist in access ")
    terminal.press("Enter")
    terminal.shows(rf"^memtrace top  walker > {worker.pid} access > list in access$")
    line = int(terminal.shows(r"^source line .*\naccess\.c:(\d+) ")[1])
    source = (support.ROOT / "tests/workloads/access.c").read_text()
    assert re.findall(r"^PATTERN (\w+)", "\n".join(source.split("\n")[:line]), re.M)[-1] == "list"
    terminal.press("Enter", "Left", "BSpace", "Escape")
    terminal.shows(in_order("container", "walker", "adder"))
    terminal.press("Down", "Enter")
    terminal.shows("^memtrace top  adder$")


def test_sort_filter_pause_help_and_resize(terminal, cgroups, busy):
    busy("walker", "list")
    busy("adder", "arithmetic")
    terminal.start("--source", "timer", "-F", 1000, "-G", cgroups.path)
    terminal.shows(r"share▼.*\n" + in_order("walker", "adder"))
    terminal.shows("[KM]iB")
    terminal.press("r")
    terminal.shows(r"share▲.*\n" + in_order("adder", "walker"))
    terminal.press("s", "s")
    terminal.shows(r"waits▼.* ns .*\n")
    terminal.shows(r"^walker .*% +\d+ +(chase|resident) ")
    terminal.press("s", "s", "s")
    terminal.shows(r"container▲.*\n" + in_order("adder", "walker"))

    terminal.press("/", "q")
    terminal.shows("No name matches")
    terminal.press("BSpace", "W", "a", "Enter")
    terminal.shows(r"^container.*\nwalker .*\n\n[\s\S]*Filter: Wa ")
    terminal.press("Escape")
    terminal.shows(in_order("adder", "walker"))

    terminal.press("p")
    frozen = terminal.shows(r"PAUSED[\s\S]*quit").string
    late = busy("late", "reads")
    support.wait_until(lambda: int(open(f"/proc/{late.pid}/schedstat").read().split()[0]) > 7e8,
                       "two intervals of work")
    assert terminal.screen() == frozen
    terminal.press("p")
    terminal.shows(r"^late .*[▁-█]{2}$")

    terminal.press("?")
    terminal.shows("any key goes back")
    terminal.press("q")
    for columns, lines in (1, 1), (9, 5), (200, 50), (50, 12):
        terminal.tmux("resize-window", "-x", columns, "-y", lines)
        terminal.press("End", "NPage", "PPage")
    terminal.shows(r"\A(.*\n){5}adder .*%.*░+.*\n(.*\n){5}Enter down.*q quit\n\Z")


def test_faults_with_hostile_names_and_no_unicode(terminal, cgroups):
    terminal.start("--source", "faults", "-G", cgroups.path, environment="LC_ALL=C")
    storm = cgroups.spawn("lxc.payload.a\x1b]2;owned\x07é%s", support.FAULTS,
                          "-n", "\x1b[2J\n", 10**9)
    terminal.shows(r"faults/s.*\na\\x1b\]2;owned\\x07\?%s +100\.0% +[\d,]+ +0  -{20}")
    terminal.press("Enter")
    assert terminal.shows(rf"^{storm.pid} \\x1b\[2J\\x0a ").string.isascii()
    assert "owned" not in terminal.tmux("display", "-p", "#{pane_title}")
    storm.kill()
    storm.wait()


def test_the_selection_scrolls(terminal, cgroups):
    terminal.start("--source", "faults", "-G", cgroups.path, "--interval", "1s")
    support.fault_in([cgroups.make(f"lxc.payload.c{number}") for number in range(40)], 100)
    terminal.shows("^c1 ")
    terminal.press("p", "/", "c", "Enter", "s", "s", "s", "End")
    terminal.shows(r"^c39 .*\nc39: minor 100%")
    assert "c1 " not in terminal.screen()


@pytest.mark.parametrize("how, status", [
    ("q", 0), ("C-c", 0), (signal.SIGTERM, 0), (signal.SIGHUP, 0), (signal.SIGQUIT, 131),
    (signal.SIGSEGV, 139), (signal.SIGABRT, 134), (signal.SIGUSR1, 138)])
def test_every_exit_restores_the_terminal(terminal, cgroups, how, status):
    terminal.start("--source", "faults", "-G", cgroups.path)
    assert terminal.tmux("display", "-p", "#{alternate_on}#{cursor_flag}") == "10\n"
    if isinstance(how, str):
        terminal.press(how)
    else:
        os.kill(terminal.pid, how)
    assert terminal.is_restored(status)


def test_it_ends_with_its_terminal_even_under_nohup(terminal, cgroups):
    terminal.start("--source", "faults", "-G", cgroups.path, environment="trap '' HUP;")
    terminal.tmux("new-window", "cat")
    with open(os.pidfd_open(terminal.pid)) as process:
        terminal.tmux("kill-window", "-a")
        assert select.select([process], [], [], 30)[0]


def test_two_signals_at_once_restore_it_too(terminal, cgroups):
    terminal.start("--source", "faults", "-G", cgroups.path)
    for number in signal.SIGSTOP, signal.SIGINT, signal.SIGTERM, signal.SIGCONT:
        os.kill(terminal.pid, number)
    assert terminal.is_restored(0)


def test_it_ends_with_its_target(terminal, busy):
    worker = busy("walker", "list")
    terminal.start("-p", worker.pid)
    worker.kill()
    assert terminal.is_restored(0)


@pytest.mark.parametrize("args, environment, status, cause", [
    (["-G", "/no/such/cgroup"], "", 1, "no cgroup"), ([], "TERM=dumb", 1, "'dumb'"),
    ([], "TERM=no-such-type", 1, "'no-such-type'")])
def test_a_failure_leaves_its_message_on_the_screen(terminal, args, environment, status, cause):
    terminal.start(*args, environment=environment)
    assert terminal.is_restored(status) and cause in terminal.screen()


def test_it_needs_a_terminal():
    assert "--interval" in support.run("top", status=2).stderr


def test_a_python_service_has_its_own_functions_and_lines(terminal):
    with managed.service("python3.11", "walk", 1000) as pid:
        terminal.start("--source", "timer", "-F", 1000, "-p", pid)
        terminal.shows("█ load")
        terminal.press("Enter")
        terminal.shows(rf"^{pid} python3")
        terminal.press("Enter")
        terminal.shows(r"^function .*\nLedger\.settle in python3")
        terminal.press("Enter")
        terminal.shows(r"^source line .*\nledger\.py:\d+ ")
