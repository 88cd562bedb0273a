"""memtrace under the limits that containers and service managers set."""
import ctypes
import errno
import json
import struct
import subprocess

import pytest

import support

X86_64_CALLS = {"bpf": 321, "perf_event_open": 298}
IN_PID_NAMESPACE = ["unshare", "--pid", "--fork", "--mount-proc"]


def under(wrapper, *args, status=0):
    done = subprocess.run(support.words(*wrapper, support.MEMTRACE, *args), text=True,
                          stdin=subprocess.DEVNULL, capture_output=True)
    assert done.returncode == status, done.stderr
    return done


def report(wrapper, *args):
    return support.balanced(json.loads(under(wrapper, "-f", "json", *args).stdout))


@pytest.fixture
def outsider(walker):
    return ["-d", 0.5, *walker]


def test_a_pid_namespace_is_named_where_it_costs_names(outsider):
    assert "--pid=host" in str(report(IN_PID_NAMESPACE, "code", *outsider)["notes"])
    inside = report(IN_PID_NAMESPACE, "code", "--", "sh", "-c",
                    f"exec {support.workload('access')} list 1024 0.3 >/dev/null")
    assert inside["rows"][0]["sym"] == "list" and "--pid=host" not in str(inside["notes"])


def test_no_name_is_taken_from_another_namespaces_proc():
    assert "--mount-proc" in under(IN_PID_NAMESPACE[:-1], "code", "-d", 0.1, status=3).stderr


def test_counting_needs_no_proc_self():
    """As after nsenter --mount into a container."""
    script = 'unshare --pid --fork mount -t proc proc /proc && exec "$@"'
    counted = report(["unshare", "--mount", "sh", "-c", script, "sh"], "--source", "faults", "--",
                     support.FAULTS, 100)["samples"]["counted"]
    assert counted >= 100


def test_data_fits_its_buffers_to_the_limit_on_locked_memory(outsider):
    """Each user has an allowance besides, so this is one that runs nothing else."""
    capabilities = "+bpf,+perfmon,+sys_admin,+dac_read_search,+sys_ptrace"
    limited = ["prlimit", "--memlock=65536", "setpriv", "--reuid=64123", "--inh-caps", capabilities,
               "--ambient-caps", capabilities]
    assert report(limited, "data", *outsider)["samples"]["counted"] > 0


def refuse(call, error):
    """Installs a seccomp filter that fails that system call."""
    load_number, jump_if_equal, answer, fail, allow = 0x20, 0x15, 0x06, 0x50000, 0x7fff0000
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *each) for each in (
        (load_number, 0, 0, 0), (jump_if_equal, 0, 1, X86_64_CALLS[call]),
        (answer, 0, 0, fail | error), (answer, 0, 0, allow))))
    set_seccomp, mode_filter = 22, 2
    assert not ctypes.CDLL(None).prctl(set_seccomp, mode_filter,
                                       struct.pack("HP", 4, ctypes.addressof(code)))


@pytest.mark.parametrize("error", [errno.ENOSYS, errno.EPERM])
@pytest.mark.parametrize("call", X86_64_CALLS)
def test_a_seccomp_filter_is_named(call, error):
    said = support.run("-d", 0.1, status=3, preexec_fn=lambda: refuse(call, error)).stderr
    assert "seccomp" in said and "Linux" not in said and len(said.splitlines()) == 1
    said = support.run("doctor", status=3, preexec_fn=lambda: refuse(call, error)).stdout
    assert "seccomp" in said and "baseline" not in said
