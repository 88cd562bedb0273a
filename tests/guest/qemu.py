"""A QEMU guest with no network, and the commands that run in it."""
import collections
import json
import pathlib
import shlex
import socket
import struct
import subprocess
import tempfile

import support

Kernel = collections.namedtuple("Kernel", "series architectures suite tools tests")
KERNELS = {line.split()[0]: Kernel(*line.split())
           for line in pathlib.Path(__file__).with_name("kernels.txt").read_text().splitlines()
           if not line.startswith("#")}
CGROUPS = "/sys/fs/cgroup"
MAX_RATE = "/proc/sys/kernel/perf_event_max_sample_rate"

Machine = collections.namedtuple("Machine", "arch cpu smp append", defaults=("2,sockets=2", ""))

# Each has two CPUs online, and a NUMA node for each.
MACHINES = {
    "intel": Machine("amd64", "Icelake-Server,check=off"),
    "amd": Machine("amd64", "EPYC-Milan,check=off"),
    # No cgroup hierarchy is mounted, and 62 more CPUs are never started.
    "bare": Machine("amd64", "Icelake-Server,check=off", "64,sockets=64", "CGROUPS=none maxcpus=2"),
    "tickless": Machine("amd64", "Icelake-Server,check=off", append="nohz_full=1"),
    "arm": Machine("arm64", "neoverse-n1"),
    "monaka": Machine("arm64", "neoverse-n1,pmu=off,midr=0x460f0030"),
}

BOARDS = {"amd64": ("x86_64", "q35", "ttyS0"), "arm64": ("aarch64", "virt", "ttyAMA0")}

START, WAIT, RESET = range(3)  # as in programs/agent.c
STILL_RUNNING = -1

Result = collections.namedtuple("Result", "status stdout stderr")


def quoted(*args):
    return shlex.join(map(str, args))


def qemu_command(machine, kernel, port):
    system, board, console = BOARDS[machine.arch]
    files = support.BUILD / "guest" / machine.arch / kernel
    assert (files / "initramfs").exists(), f"run make guest-{machine.arch} first"
    # With a thread a CPU, QEMU now and then runs stale code while the kernel patches itself.
    command = shlex.split(f"""
        qemu-system-{system} -M {board} -cpu {machine.cpu} -accel tcg,thread=single
        -smp {machine.smp} -m 1G -nodefaults -nic none -display none -serial stdio -no-reboot
        -object memory-backend-ram,id=m0,size=512M -numa node,nodeid=0,cpus=0,memdev=m0
        -object memory-backend-ram,id=m1,size=512M -numa node,nodeid=1,cpus=1,memdev=m1
        -chardev socket,id=agent,fd={port} -device virtio-serial-pci,max_ports=2
        -device virtserialport,chardev=agent -device sdhci-pci -trace sdhci_access
        -append 'console={console} quiet panic=-1 mitigations=off cryptomgr.notests
                 nowatchdog no_timer_check rcupdate.rcu_expedited=1 {machine.append}'""")
    return command + ["-kernel", files / "kernel/vmlinuz", "-initrd", files / "initramfs"]


class Job:
    """A shell command that runs in the background. It stops at the first that fails."""

    def __init__(self, guest, command, stdin):
        self.guest, self.command = guest, command
        self.pid = guest.ask(START, text=command, stdin=stdin).status

    def wait_for(self, text):
        """Returns when it has written that to stderr."""
        result = self.guest.ask(WAIT, self.pid, text)
        assert result.status == STILL_RUNNING, result.stderr.decode(errors="replace")[-4000:]
        return self

    def signal(self, name):
        self.guest.run(f"kill -{name} {self.pid}")

    def wait(self, status=0, text=True):
        """Its result, which must come with that status unless that is None."""
        ended, out, err = self.guest.ask(WAIT, self.pid)
        err = err.decode(errors="replace")
        assert status in (ended, None), f"{self.command}: status {ended}\n{err[-4000:]}"
        return Result(ended, out.decode() if text else out, err)

    def stop(self, status=0):
        """Ends it as Ctrl-C would."""
        self.signal("INT")
        return self.wait(status)

    def report(self):
        return support.balanced(json.loads(self.stop().stdout))


class Guest:
    timeout = 120

    def __init__(self, name, kernel):
        self.name, self.kernel = name, kernel
        self.spent = False  # set it after a change that only a reboot undoes
        self.undo = []
        self.console = tempfile.NamedTemporaryFile()
        ours, theirs = socket.socketpair()
        with ours, theirs:
            ours.settimeout(self.timeout)
            self.port = ours.makefile("rwb")
            self.qemu = subprocess.Popen(self.command(theirs.fileno()),
                                         pass_fds=[theirs.fileno()], stdin=subprocess.DEVNULL,
                                         stdout=self.console, stderr=self.console)
        self.answer()

    def command(self, port):
        return qemu_command(MACHINES[self.name], self.kernel, port)

    def power_off(self):
        self.spent = True
        self.qemu.kill()
        self.qemu.wait()

    def answer(self):
        try:
            value, out, err = struct.unpack("<iII", self.port.read(12))
            return Result(value, self.port.read(out), self.port.read(err))
        except (OSError, struct.error) as error:
            self.power_off()
            console = pathlib.Path(self.console.name).read_text(errors="replace")
            raise AssertionError(f"the guest does not answer:\n{console[-6000:]}") from error

    def ask(self, verb, pid=0, text="", stdin=b""):
        text, stdin = text.encode(), stdin if isinstance(stdin, bytes) else stdin.encode()
        self.port.write(struct.pack("<4I", verb, pid, len(text), len(stdin)) + text + stdin)
        self.port.flush()
        return self.answer()

    def start(self, command, stdin=b""):
        return Job(self, command, stdin)

    def run(self, command, stdin=b"", status=0):
        return self.start(command, stdin).wait(status)

    def put(self, path, data):
        self.run(f"cat >{quoted(path)}", data)

    def get(self, path):
        return self.start(quoted("cat", path)).wait(text=False).stdout

    def change(self, command, undo):
        """Runs a command now, and another when the test is over."""
        self.run(command)
        self.undo.append(undo)

    def set(self, path, value):
        """Writes to a file in /proc or /sys for the length of the test."""
        before = self.run(f"cat {path}; echo {value} >{path}").stdout.strip()
        self.undo.append(f"echo {before} >{path}")

    def set_online(self, cpu, online):
        self.set(f"/sys/devices/system/cpu/cpu{cpu}/online", int(online))

    def cover(self, path, data):
        """Makes a file read as that for the length of the test."""
        self.put(cover := f"/tmp/cover{len(self.undo)}", data)
        self.change(f"mount --bind {cover} {path}", f"umount {path}")

    def disguise_cores(self):
        """Gives the CPUs a MIDR that memtrace has no table for."""
        for cpu in (0, 1):
            self.cover(f"/sys/devices/system/cpu/cpu{cpu}/regs/identification/midr_el1",
                       "0x00000000510f0010\n")

    def pmu(self, model, **parameters):
        """Loads a model of pmu/models.c, with a rate limit that no script reaches."""
        options = " ".join(f"{name}={int(value)}" for name, value in parameters.items())
        unload = "[ ! -e /dev/testpmu ] || rmmod testpmu"
        self.change(f"{unload}; insmod /modules/testpmu.ko model={model} {options}\n"
                    f"echo 100000000 >{MAX_RATE}", unload)

    def pmu_count(self, name):
        """One of struct tp_counts."""
        return int(self.get(f"/sys/module/testpmu/parameters/{name}"))

    def feed(self, *lines):
        """Plays a script (see programs/feed.c) to its end, and returns what feed printed."""
        return self.run("exec feed", "\n".join(map(str, lines))).stdout

    def wait_until_sampled(self, *lines):
        """Plays those lines under the name "probe" until an event takes a sample of them."""
        before = self.pmu_count("delivered")

        def sampled():
            self.feed("comm probe", *lines, "sleep 100")
            return self.pmu_count("delivered") > before
        support.wait_until(sampled, "a sample")

    def memtrace(self, *args, **options):
        return self.run("exec " + quoted("memtrace", *args), **options)

    def report(self, *args, **options):
        """The JSON report of a run."""
        return support.balanced(json.loads(self.memtrace("-f", "json", *args, **options).stdout))

    def tracer(self, *args, under=""):
        """memtrace as a job that has begun to sample. Its report() ends it."""
        job = self.start(f"exec {under} " + quoted("memtrace", "-v", "-f", "json", *args))
        return job.wait_for("memtrace: sampling")

    def trace(self, script, *args):
        """The JSON report of a run during which that script was played."""
        tracer = self.tracer(*args)
        self.feed(*script)
        return tracer.report()

    def follow(self, script, *args):
        """The same, with the feeder as memtrace's COMMAND."""
        return self.report(*args, "--", "sh", "-c", "exec feed >/dev/null", stdin="\n".join(script))

    def clean_up(self):
        """Returns the guest to how it was, and fails if its kernel complained."""
        spent, self.spent = self.spent, True
        if self.qemu.poll() is not None:
            return
        self.ask(RESET)
        undo, self.undo = [] if spent else self.undo[::-1], []
        log = self.run("\n".join([f"find {CGROUPS} -mindepth 1 -depth -type d -exec rmdir {{}} +"
                                  " || true", *undo, "rm -rf /tmp/*", "dmesg -c"])).stdout
        assert not any(sign in log for sign in ("WARNING:", "BUG:", "Oops")), log
        self.spent = spent
