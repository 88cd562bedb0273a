"""The exporter on the test PMU, and what it must still do once it has shed its capabilities."""
import http.server

import pytest

import exporter
import prometheus
import support
from guest.script import access, cgroup

L1, DRAM = 0x10268100142, 0x11a68101042
ACCESSES, LATENCY = "memtrace_accesses_total", "memtrace_access_latency_cycles"
SCRIPT = [cgroup("/lxc.payload.web"), access(data_src=L1, weight=31, period=1000, count=300),
          access(data_src=DRAM, weight=256, period=2000, count=100)]


def serve(guest, *args):
    guest.run("ip link set lo up")
    return guest.start("exec memtrace serve " + " ".join(args)).wait_for("//127.0.0.1:9738/")


def scrape(guest):
    return exporter.Metrics(guest.run("wget -qO- http://127.0.0.1:9738/metrics").stdout)


def scrape_until(guest, name, value):
    return support.wait_until(lambda: (metrics := scrape(guest)).sum(name) == value and metrics,
                              f"{name} to be {value}")


def test_levels_and_latencies_are_exact(guest):
    guest.pmu("spr")
    server = serve(guest, "--source", "precise", "--ldlat", "30")
    guest.feed(*SCRIPT)
    metrics = scrape(guest)
    prometheus.check(metrics)
    assert {(each.labels["op"], each.labels["level"]): each.value
            for each in metrics.select(ACCESSES, container="web")} == {
        ("load", "L1"): 300000, ("load", "DRAM"): 200000}
    assert {each.labels["le"]: each.value for each in metrics.select(f"{LATENCY}_bucket")} == {
        **dict.fromkeys(["31", "63", "127", "255"], 300000),
        **dict.fromkeys(["511", "1023", "2047", "+Inf"], 500000)}
    assert metrics.sum(f"{LATENCY}_sum") == 31 * 300000 + 256 * 200000
    assert metrics.sum("memtrace_level_latency_cycles_count", level="DRAM") == 200000
    assert metrics.sum("memtrace_load_threshold_cycles") == 30
    assert "memtrace_memory_seconds" not in metrics.text
    server.stop()


class Relay(http.server.BaseHTTPRequestHandler):
    """The guest has no network, so its scrapes reach Prometheus from here."""

    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(self.server.metrics.text.encode())


@pytest.mark.on("intel", kernels=["6.12"])
def test_the_dashboard_draws_levels(guest, tmp_path):
    guest.pmu("spr")
    queries, = (each for title, each in prometheus.dashboard_queries().items() if "Levels" in title)
    with http.server.HTTPServer(("127.0.0.1", 0), Relay) as relay, \
            prometheus.Prometheus(tmp_path, relay.server_port) as server:
        serve(guest, "--source", "precise")
        for loads in 500000, 1000000:
            guest.feed(*SCRIPT)
            relay.metrics, relay.timeout = scrape_until(guest, ACCESSES, loads), 1
            support.wait_until(lambda: relay.handle_request()
                               or server.query(f"sum({ACCESSES})") == [loads], "a scrape")
        assert sorted(server.query(queries[0])) == pytest.approx([0.4, 0.6])
        assert all(map(server.draws, queries))


@pytest.mark.parametrize("paranoid, capabilities", [(2, 0xc400080004), (3, 0xc400280004)])
def test_a_cpu_that_comes_online_later_is_sampled(guest, paranoid, capabilities):
    guest.set("/proc/sys/kernel/perf_event_paranoid", paranoid)
    guest.set("/sys/devices/system/cpu/cpu1/online", 0)
    server = serve(guest, "--source", "timer")
    held = guest.run(f"grep CapEff /proc/{server.pid}/status").stdout.split()[1]
    assert int(held, 16) == capabilities
    assert scrape(guest).sum("memtrace_sampled_cpus") == 1
    guest.run("echo 1 >/sys/devices/system/cpu/cpu1/online")
    scrape_until(guest, "memtrace_sampled_cpus", 2)
    server.stop()


@pytest.mark.on("intel", kernels=["6.12"])
def test_it_is_unhealthy_without_a_cpu(guest):
    serve(guest, "--source", "faults", "-C", "1")
    health = "wget -qO- http://127.0.0.1:9738/healthz"
    assert guest.run(health).stdout == "ok\n"
    guest.set("/sys/devices/system/cpu/cpu1/online", 0)
    scrape_until(guest, "memtrace_sampled_cpus", 0)
    assert "503" in guest.run(health, status=1).stderr
