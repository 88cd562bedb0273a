"""The exporter, through its socket and through a real Prometheus."""
import contextlib
import gzip
import os
import re
import signal
import socket
import subprocess
import time

import pytest

import exporter
import prometheus
import support

FAULTS = "memtrace_page_faults_total"
CAP_DAC_READ_SEARCH, CAP_SYS_PTRACE, CAP_SYS_ADMIN, CAP_SYSLOG, CAP_PERFMON, CAP_BPF = (
    1 << n for n in (2, 19, 21, 34, 38, 39))


def counting(cgroups, *args):
    return exporter.Exporter("--source", "faults", "-c", 1, "-G", cgroups.path, *args)


def fault(cgroups, pages, *names):
    support.fault_in([cgroups.make(name) for name in names], pages)


def faults_in(metrics, cgroups, name):
    return metrics.sum(FAULTS, cgroup=f"{cgroups.path}/{name}")


def connect(server):
    return socket.create_connection(("127.0.0.1", server.port), timeout=30)


def test_prometheus_returns_known_counts_and_runs_the_dashboard(cgroups, tmp_path):
    worker = cgroups.spawn("lxc.payload.busy", support.workload("access"), "list", 65536, 60,
                           stdin=subprocess.DEVNULL)
    with counting(cgroups) as counter, \
            exporter.Exporter("--source", "timer", "-F", 1000, "--history-period", "500ms",
                              "-G", cgroups.path) as timer, \
            prometheus.Prometheus(tmp_path, counter.port, timer.port) as server:
        support.wait_until(lambda: server.query("up") == [1, 1], "both targets")
        fault(cgroups, 12345, "lxc.payload.web")
        support.wait_until(lambda: server.query(f'{FAULTS}{{container="web",kind="minor"}}')
                           == [12345], "the count")
        # rate() would else miss all of it.
        assert server.query(f'min_over_time({FAULTS}{{container="web",kind="minor"}}[1m])') == [0]
        rows = prometheus.dashboard_queries()
        assert len(rows) == 8
        for title, queries in rows.items():
            for query in queries:
                if title.startswith("Levels"):  # a guest's test has data for these
                    assert server.query(query) == []
                elif title.startswith("Gauges") or "cause" in query:  # other tests have data
                    server.query(query)
                else:
                    support.wait_until(lambda: server.draws(query), query)
        support.wait_until(lambda: {rule["health"] for group in server.ask("rules")["groups"]
                                    for rule in group["rules"]} == {"ok"}, "the rules to run")
        prometheus.check(counter.scrape())
        prometheus.check(timer.scrape())
    worker.kill()
    worker.wait()


def test_each_alert_fires_in_its_case_alone():
    cases = support.ROOT / "tests/fixtures/alerts-test.yml"
    prometheus.promtool("check", "rules", "--lint-fatal", prometheus.ALERTS)
    prometheus.promtool("test", "rules", cases)
    assert (set(re.findall(r"alert: (\w+)", prometheus.ALERTS.read_text()))
            == set(re.findall(r"alertname: (\w+)", cases.read_text())))


def test_the_timer_tells_memory_time_from_arithmetic(cgroups):
    with exporter.Exporter("--source", "timer", "-F", 1000, "-G", cgroups.path) as server:
        for worker in [cgroups.spawn(name, support.workload("access"), name, 8192, 0.6,
                                     stdin=subprocess.DEVNULL) for name in ("list", "arithmetic")]:
            assert worker.wait() == 0
        metrics = server.scrape()

    def share(name):
        cgroup = f"{cgroups.path}/{name}"
        seconds = metrics.sum("memtrace_cpu_seconds_total", cgroup=cgroup)
        assert 0.4 < seconds < 1
        return metrics.sum("memtrace_memory_seconds_total", cgroup=cgroup) / seconds

    assert share("list") > 0.7 and share("arithmetic") < 0.1
    assert not re.search("accesses_total|_cycles|faults|threshold", metrics.text)
    assert {key for each in metrics.series for key in each.labels} - {"cause"} == {
        "cgroup", "op", "outcome", "source", "version"}


def test_the_default_budget_is_three_tenths_of_a_percent():
    def rate(*args):
        said = support.run("serve", "-v", "--source", "timer", "--listen", 0, "-d", "10ms", *args)
        hz, us = re.search(r"rate: (\d+) Hz, at ([\d.]+) us", said.stderr).groups()
        return int(hz), int(hz) * float(us) / 1e4

    hz, percent = rate()
    assert percent <= 0.3 or hz == 10
    assert 1 < rate("--overhead", 3)[1] <= 3


def test_cgroups_past_the_limit_are_summed_and_nothing_goes_down(cgroups):
    with counting(cgroups) as server:
        before = {}
        for batch in range(3):
            fault(cgroups, 10, *(f"c{number}" for number in range(200 * batch + 200)))
            total = 10 * sum(200 * each + 200 for each in range(batch + 1))
            metrics = server.scrape_until(lambda now: (now.sum(FAULTS) or 0) >= total, "the faults")
            assert all(metrics.values[key] >= value for key, value in before.items())
            before = {key: value for key, value in metrics.values.items() if "_total" in key[0]}
    assert len(metrics.cgroups() - {"other"}) == metrics.sum("memtrace_cgroups") == 500
    assert metrics.sum(FAULTS, cgroup="other") >= 1000
    assert faults_in(metrics, cgroups, "c0") == 30
    assert metrics.sum(FAULTS) == metrics.sum("memtrace_samples_total", outcome="counted")


@pytest.mark.parametrize("own_namespace", [False, True])
def test_only_dead_cgroups_expire(cgroups, own_namespace):
    procs = cgroups.make("exporter") / "cgroup.procs"
    program = ["unshare", "--cgroup"] * own_namespace + [support.MEMTRACE]
    with exporter.Exporter("--source", "faults", "-c", 1, "--expire", "1s", program=program,
                           preexec_fn=lambda: procs.write_text("0")) as server:
        fault(cgroups, 70, "dead", "idle")
        server.scrape_until(lambda now: faults_in(now, cgroups, "dead") == 70, "the series")
        (cgroups.directory / "dead").rmdir()
        metrics = server.scrape_until(lambda now: not faults_in(now, cgroups, "dead"), "its end")
        assert faults_in(metrics, cgroups, "idle") == 70


def test_names_stay_text(cgroups):
    names = ['a",pid="1"} 5 #\\', "\x1b[31m\r", os.fsdecode(b"x\xfe"), os.fsdecode(b"x\xff"),
             "/".join(["d" * 200] * 5)]
    with counting(cgroups) as server:
        fault(cgroups, 9, *names)
        metrics = server.scrape_until(lambda now: len(now.cgroups() - {cgroups.path}) >= 4, "them")
    prometheus.check(metrics)
    assert faults_in(metrics, cgroups, names[0]) == 9
    assert faults_in(metrics, cgroups, r"\x1b[31m\x0d") == 9
    assert faults_in(metrics, cgroups, "x\ufffd") == 18
    assert max(map(len, metrics.cgroups())) == 400


def test_pages_methods_and_compression(cgroups):
    with counting(cgroups) as server:
        assert exporter.get(server.port, "/healthz") == (200, b"ok\n")
        assert b"/metrics" in exporter.get(server.port, "/")[1]
        assert exporter.get(server.port, "/metrics/x")[0] == 404
        assert exporter.get(server.port, "/metrics", "POST")[0] == 405
        assert exporter.get(server.port, "/metrics?x=1", "HEAD") == (200, b"")
        for accepted, read in ("br, GZIP;q=0.5", gzip.decompress), ("gzip;q=0, br", bytes):
            _, body = exporter.get(server.port, "/metrics", **{"Accept-Encoding": accepted})
            assert b'memtrace_info{source="faults"' in read(body)


def test_slow_and_malformed_clients_hold_nothing_up(cgroups):
    requests = [b"", b"GET /met", b"GET /metrics HTTP/1.1\r\nHost: x\r\n",
                b"\0\xff" * 999 + b"\r\n\r\n", b"GET /" + b"a" * 60000,
                b"GET /metrics HTTP/1.1\r\nContent-Length: -1\r\n\r\n",
                b"GET /metrics HTTP/1.1\r\nHost: x\r\n\r\n" * 50]
    with counting(cgroups) as server, contextlib.ExitStack() as clients:
        fault(cgroups, 1, *(f"{'n' * 200}{number}" for number in range(300)))
        server.scrape()
        quiet = server.descriptors()
        for request in requests * 20:
            with contextlib.suppress(ConnectionError):
                clients.enter_context(connect(server)).sendall(request)
        fault(cgroups, 5000, "during")
        metrics = server.scrape_until(lambda now: faults_in(now, cgroups, "during") == 5000, "them")
        assert metrics.sum("memtrace_samples_total", outcome="lost") == 0
        assert server.descriptors() <= quiet + 64
        clients.close()
        support.wait_until(lambda: server.descriptors() <= quiet, "the connections to close")


def test_a_flood_of_scrapes_gets_few_fresh_answers(cgroups):
    with counting(cgroups) as server:
        fault(cgroups, 1, *(f"c{number}" for number in range(400)))
        answers = [exporter.get(server.port, "/metrics", **{"Accept-Encoding": encoding})[1]
                   for encoding in ("identity", "gzip") * 100]
    assert len({*answers[::2], *map(gzip.decompress, answers[1::2])}) < 150


def test_it_sheds_capabilities_and_can_still_change_its_rate(cgroups):
    with open("/proc/sys/kernel/perf_event_paranoid") as file:
        paranoid = int(file.read()) > 2
    needed = CAP_DAC_READ_SEARCH | CAP_SYS_PTRACE | CAP_SYSLOG | CAP_PERFMON | CAP_BPF
    needed |= CAP_SYS_ADMIN * paranoid
    with exporter.Exporter("--source", "faults", "-G", cgroups.path) as server:
        for field in "CapEff", "CapPrm", "CapBnd":
            assert int(server.status(field), 16) == needed
        assert (server.status("NoNewPrivs"), server.status("Threads")) == ("1", "1")

        def is_thinned():
            before = server.scrape().sum("memtrace_samples_total")
            fault(cgroups, 100000, "storm")
            time.sleep(0.1)
            return server.scrape().sum("memtrace_samples_total") - before < 50000

        support.wait_until(is_thinned, "a lower rate")


@pytest.mark.parametrize("given, taken", [(0, -10), (3, 3)])
def test_it_takes_precedence_unless_a_niceness_was_chosen(given, taken):
    with exporter.Exporter("--source", "faults",
                           preexec_fn=lambda: os.setpriority(os.PRIO_PROCESS, 0, given)) as server:
        assert os.getpriority(os.PRIO_PROCESS, server.pid) == taken


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_ends_it_with_status_0(cgroups, number):
    with counting(cgroups) as server, connect(server):
        server.process.send_signal(number)
        assert server.process.wait(30) == 0


@pytest.mark.parametrize("listen", ["0", ":0", " 127.0.0.1:0\n"])
def test_an_address_that_is_left_out_is_loopback(listen):
    with exporter.Exporter("--source", "faults", listen=listen) as server:
        assert server.host == "127.0.0.1"


def test_a_port_in_use_is_named(cgroups):
    with counting(cgroups) as server:
        said = support.run("serve", "--listen", server.port, status=1).stderr
    assert f"port {server.port}" in said and "already in use" in said


@pytest.mark.parametrize("args, cause", [
    (["--listen", "127.0.0.1:70000"], "port of --listen"),
    (["--listen", "127.0.0.1:"], "port of --listen"),
    (["--listen", "http://127.0.0.1:0"], "ADDRESS:PORT"),
    (["--listen", "::1:0"], "ADDRESS:PORT"),
    (["--listen", "[::1]0"], "ADDRESS:PORT"),
    (["--by", "pid"], "--by"),
    (["--listen", "0", "--source", "timer", "-t", "load"], "--type"),
    (["--", "true"], "COMMAND"),
])
def test_wrong_usage(args, cause):
    assert cause in support.run("serve", *args, status=2).stderr
