"""Time at a prefetch is time at memory, in every view alike."""
import pytest

import support


def test_views_agree_on_a_loop_of_prefetches(tmp_path):
    saved = tmp_path / "profile"
    summary = support.report(
        "--source", "timer", "-F", 1000, "-U", "--save", saved, "--", "sh", "-c",
        f"{support.workload('access')} prefetch 262144 1 </dev/null >/dev/null")
    code, data = (support.report(view, "-i", saved) for view in ("code", "data"))
    total, function = summary["total"][0], code["rows"][0]
    at_memory = total["memory_share"] * total["samples"]

    assert total["top_function"] == function["sym"] == "prefetch"
    assert function["sites"][0]["op"] == "prefetch" and function["share"] > 0.5
    assert function["share"] * at_memory == pytest.approx(
        function["memory_share"] * function["samples"], rel=0.05)
    assert sum(row["samples"] for row in data["regions"]) == pytest.approx(at_memory, rel=0.05)
    assert sum(row["share"] for row in data["regions"]) == pytest.approx(1)
