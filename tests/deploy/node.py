"""A guest that is a whole Debian, with systemd, podman, containerd and a kubelet."""
import json
import shlex
import shutil
import subprocess
import time

import exporter
import support
from deploy.roots import FILES, run_in
from guest import qemu

START = ("modprobe -a virtio_pci virtio_blk virtio_console && ln -s nvme0n1 /dev/root && "
         "mkdir /payload && tar -xC /payload -f /dev/vda && exec /payload/agent /dev/vport0p1")


def build_images(scratch):
    """Leaves memtrace.tar, from the Containerfile, and work.tar, which has a load, in out/."""
    (scratch / "out/work").mkdir(parents=True)
    for program in FILES / "access", shutil.which("busybox"):
        shutil.copy(program, scratch / "out/work")
    subprocess.run(["tar", "-cC", FILES / "root-bookworm", "-f", scratch / "out/base.tar", "."],
                   check=True)
    run_in("node", scratch, """
        podman="podman --root /out/storage --cgroup-manager cgroupfs --events-backend none"
        $podman import /out/base.tar debian:12-slim
        $podman build --pull=never --isolation chroot --network host --layers=false \
            -f packaging/Containerfile -t localhost/memtrace .
        tar -cC /out/work . |
            $podman import --change 'CMD ["/busybox", "sleep", "inf"]' - localhost/work
        for image in memtrace work; do $podman save -o /out/$image.tar localhost/$image; done""")
    return [scratch / "out/memtrace.tar", scratch / "out/work.tar"]


class Node(qemu.Guest):
    """The files are in its /payload."""
    timeout = 900

    def __init__(self, directory, files):
        self.payload = directory / "payload.tar"
        files = [FILES / "agent", FILES / "access", FILES / "kubelet", *files]
        subprocess.run(["tar", "-chf", self.payload,
                        *(word for file in files for word in ("-C", file.parent, file.name))],
                       check=True)
        super().__init__("node", None)

    def command(self, port):
        root = (FILES / "root-node").resolve()
        kernel, = (root / "boot").glob("vmlinuz-*")
        # With -icount its time passes by instructions, so a busy host sets off no timeout.
        return shlex.split(f"""
            qemu-system-x86_64 -M q35 -cpu Nehalem -icount 2 -m 3G -nodefaults -nic none
            -display none -serial stdio -no-reboot -kernel {kernel}
            -drive file={root}.ext4,format=raw,if=none,id=root,snapshot=on
            -device nvme,drive=root,serial=root
            -drive file={self.payload},format=raw,if=virtio,readonly=on
            -chardev socket,id=agent,fd={port} -device virtio-serial-pci,max_ports=2
            -device virtserialport,chardev=agent""") + ["-append", (
                "console=ttyS0 quiet panic=-1 mitigations=off cryptomgr.notests nowatchdog "
                "root=/dev/nvme0n1 rw rootwait systemd.hostname=node systemd.wants=dbus.socket "
                f"systemd.default_timeout_start_sec=600 systemd.run=\"sh -c '{START}'\"")]

    def eventually(self, command, explanation):
        """What the command prints when it first succeeds. Else fails with another's output."""
        deadline = time.monotonic() + self.timeout
        while (result := self.run(command, status=None)).status:
            assert time.monotonic() < deadline, self.run(explanation, status=None)
            time.sleep(2)
        return result.stdout

    def metrics(self, address, text, explanation):
        """The exporter's, once they hold that text."""
        return exporter.Metrics(self.eventually(
            f"curl -sf http://{address}:9738/metrics >/tmp/metrics; "
            f"grep -qF {shlex.quote(text)} /tmp/metrics; cat /tmp/metrics", explanation))

    def rows(self, program, *args):
        """Those of a report by that command line for memtrace."""
        said = self.run(f"{program} " + qemu.quoted(*args, "-F", 100, "-d", 5, "-f", "json")).stdout
        return support.balanced(json.loads(said))["rows"]
