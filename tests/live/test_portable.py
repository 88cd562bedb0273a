"""The static program, and the build on systems other than Debian."""
import json
import os
import shutil
import subprocess

import pytest

import exporter
import support

PORTABLE = support.BUILD / "portable/memtrace"


@pytest.fixture
def in_empty_root(tmp_path):
    """The command that runs it in a root that has nothing else, but the kernel's file systems."""
    shutil.copy(PORTABLE, tmp_path)
    return ["unshare", "--mount", "sh", "-ec", """
        for name in proc sys dev; do mkdir -p "$0/$name"; mount --rbind /$name "$0/$name"; done
        exec chroot "$0" /memtrace "$@" """, tmp_path]


def test_it_is_one_file_of_at_most_20_mib():
    assert os.listdir(PORTABLE.parent) == ["memtrace"]
    assert PORTABLE.stat().st_size <= 20 << 20


def test_it_names_functions_and_lines_in_an_empty_root(in_empty_root, walker):
    said = subprocess.check_output(support.words(*in_empty_root, "-d", 1, *walker,
                                                 "--by", "sym,srcline", "-f", "json"))
    rows = support.balanced(json.loads(said))["rows"]
    (function, line), _ = support.sums(rows, "sym", "srcline").most_common(1)[0]
    assert function == "list" and "access.c:" in line


def test_it_resolves_names_without_the_hosts_plugins(in_empty_root, tmp_path):
    (tmp_path / "etc").mkdir()
    (tmp_path / "etc/nsswitch.conf").write_text("hosts: resolve\n")
    (tmp_path / "etc/hosts").write_text("127.0.0.1 myself\n")
    with exporter.Exporter("--source", "faults", program=in_empty_root,
                           listen="myself:0") as server:
        assert exporter.get(server.port, "/healthz")[0] == 200


def test_the_rpm_holds_it_and_requires_only_a_shell(tmp_path):
    package, = support.BUILD.glob("memtrace-*.rpm")
    needs = subprocess.check_output(["rpm", "--dbpath", tmp_path, "-qpR", package], text=True)
    assert {line for line in needs.splitlines() if not line.startswith("rpmlib(")} == {"/bin/sh"}
    subprocess.run(f"rpm2cpio {package} | cpio --quiet -id", shell=True, cwd=tmp_path, check=True)
    assert (tmp_path / "usr/bin/memtrace").read_bytes() == PORTABLE.read_bytes()


def test_without_apt_make_deps_names_what_is_needed(tmp_path):
    for program in "make", "fold", "id", "nproc", "uname", "pkg-config":
        (tmp_path / program).symlink_to(shutil.which(program))

    def make_deps(**environment):
        return subprocess.run(["make", "deps"], cwd=support.ROOT, capture_output=True, text=True,
                              env={"PATH": str(tmp_path), **environment})

    lacking = make_deps(PKG_CONFIG_LIBDIR=tmp_path)
    assert lacking.returncode and {"libbpf-dev", "clang"} <= set(lacking.stdout.split())
    assert "jansson" in lacking.stderr
    assert make_deps().returncode == 0
