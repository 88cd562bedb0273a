"""The timer source on Redis, Python and xz, at the default rate."""
import pytest

import support
from real_programs import busy_python, busy_redis, busy_xz, cpu_seconds

MIB = 1 << 20


def profile(process, seconds, directory, exact=True):
    """The summary and the code view of so much of the process's CPU time."""
    saved = directory / "profile"
    with support.Tracer("--source", "timer", "-F", 400, "-p", process.pid, "-f", "json",
                        "--save", saved) as tracer:
        end = cpu_seconds(process) + seconds
        support.wait_until(lambda: cpu_seconds(process) >= end, "CPU time", timeout=300)
        summary = tracer.report()
    print(support.run("code", "-n", 4, "-i", saved).stdout)
    assert summary["undecoded_share"] <= 0.01
    assert summary["no_address_share"] + summary["inferred_address_share"] * exact <= 0.15
    return summary, support.report("code", "-i", saved)


def test_a_large_redis_waits_in_dictfind(tmp_path):
    with busy_redis(4000000, tmp_path) as server:
        assert 350 * MIB < server.used < 450 * MIB
        summary, code = profile(server, 10, tmp_path)
    assert code["rows"][0]["sym"] == summary["containers"][0]["top_function"] == "dictFind"
    assert code["rows"][0]["working_set_bytes"] > 100 * MIB
    assert code["rows"][0]["dram_share"] > 0.7


def test_nothing_in_a_small_redis_is_called_large(tmp_path):
    with busy_redis(5000, tmp_path) as server:
        summary, code = profile(server, 3, tmp_path)
    assert summary["total"][0]["large_share"] == 0
    assert max(row["working_set_bytes"] or 0 for row in code["rows"]) < 8 * MIB
    assert not summary["causes"]


def test_a_large_python_dict(tmp_path):
    with busy_python(1500000) as python:
        summary, code = profile(python, 4, tmp_path)
    assert summary["total"][0]["memory_share"] > 0.6 and summary["total"][0]["dram_share"] > 0.3
    assert max(row["working_set_bytes"] or 0 for row in code["rows"]) > 20 * MIB


@pytest.mark.parametrize("level", ["-1", "-9"])
def test_xz(tmp_path, level):
    with busy_xz(level) as xz:
        summary, code = profile(xz, 3, tmp_path, exact=level == "-9")
    assert code["rows"][0]["dso"].startswith("liblzma") and code["rows"][0]["sites"][0]["offset"]
    assert summary["total"][0]["memory_share"] > 0.3
