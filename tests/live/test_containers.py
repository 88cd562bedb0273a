"""A real container on a busybox root, and cgroups that look like a runtime's."""
import contextlib
import json
import os
import shutil
import subprocess

import support

PAGES = 400  # too few for a huge page
FILL = f"dd if=/dev/zero of=/dev/null count=1 bs={PAGES * os.sysconf('SC_PAGE_SIZE')} 2>/dev/null"


def make_bundle(directory, name, script):
    (directory / "rootfs/bin").mkdir(parents=True)
    shutil.copy(shutil.which("busybox"), directory / "rootfs/bin")
    for applet in "sh", "dd":
        (directory / "rootfs/bin" / applet).symlink_to("busybox")
    (directory / "config.json").write_text(json.dumps({
        "ociVersion": "1.0.2",
        "root": {"path": "rootfs"},
        "process": {"args": ["/bin/sh", "-c", script], "cwd": "/", "env": ["PATH=/bin"],
                    "user": {"uid": 0, "gid": 0}},
        "mounts": [{"destination": "/proc", "type": "proc", "source": "proc"},
                   {"destination": "/dev", "type": "tmpfs", "source": "tmpfs"}],
        "linux": {"cgroupsPath": f"/{name}",
                  "namespaces": [{"type": kind} for kind in ("pid", "mount", "network", "cgroup")]},
    }))


@contextlib.contextmanager
def container(directory):
    """Yields its name, and a function that has it fill a buffer."""
    name = f"memtrace-test-runc-{os.getpid()}"
    make_bundle(directory, name, f"echo; while read line; do {FILL}; echo; done")
    process = subprocess.Popen(["runc", "run", "--bundle", directory, name], text=True, bufsize=1,
                               stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def fill():
        process.stdin.write("\n")
        assert process.stdout.readline()

    try:
        assert process.stdout.readline(), "runc did not start the container"
        yield name, fill
    finally:
        process.communicate(timeout=30)


def test_a_real_container_is_found_by_name(tmp_path):
    with container(tmp_path) as (name, fill):
        with support.Tracer("--source", "faults", "--container", name, "--by", "container,comm",
                            "-f", "json") as tracer:
            fill()
            faults = support.sums(tracer.report()["rows"], "container", "comm")
    assert {owner for owner, _ in faults} == {name}
    assert PAGES <= sum(faults.values()) < 2 * PAGES


def test_pods_keep_their_names_after_they_end(cgroups):
    uid, ids = "7b2e4c1a-90d3-4f6e-8a15-c3d9e0b7f246", ["a" * 64, "b" * 64]
    pod = f"kubepods.slice/kubepods-pod{uid.replace('-', '_')}.slice"
    with support.Tracer("--source", "faults", "-G", cgroups.path, "--by", "pod,container",
                        "-f", "json") as tracer:
        for path in [f"{pod}/cri-containerd-{each}.scope" for each in ids] + ["lxc.payload.web"]:
            cgroups.spawn(path, "true").wait()
            support.wait_until(lambda: support.removed(cgroups.directory / path), "its end")
        rows = tracer.report()["rows"]
    assert {(row["pod"], row["container"]) for row in rows} == {
        (uid, "a" * 12), (uid, "b" * 12), (None, "web")}
