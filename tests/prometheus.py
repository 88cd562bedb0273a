"""Debian's Prometheus on loopback, and the dashboard's queries."""
import json
import re
import subprocess
import urllib.parse

import exporter
import support

BIN = support.BUILD / "prometheus/usr/bin"
ALERTS = support.ROOT / "packaging/prometheus/alerts.yml"
DASHBOARD = support.ROOT / "packaging/grafana/dashboard.json"


def promtool(*args, **options):
    done = subprocess.run(support.words(BIN / "promtool", *args), text=True,
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT, **options)
    assert done.returncode == 0, done.stdout
    return done.stdout


def check(metrics):
    assert promtool("check", "metrics", input=metrics.text) == ""


def dashboard_queries():
    """Maps the title of each row to its panels' queries, with Grafana's variables filled in."""
    rows = {}
    for panel in json.loads(DASHBOARD.read_text())["panels"]:
        if panel["type"] == "row":
            queries = rows[panel["title"]] = []
        for target in panel.get("targets", []):
            queries.append(target["expr"].replace("$instance", ".*").replace("$container", ".*")
                           .replace("$__rate_interval", "1m"))
    return rows


class Prometheus:
    """Scrapes those ports every second, with the alert rules loaded."""

    def __init__(self, directory, *ports):
        (directory / "config.yml").write_text(json.dumps({
            "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
            "rule_files": [str(ALERTS)],
            "scrape_configs": [{"job_name": "memtrace", "static_configs": [
                {"targets": [f"127.0.0.1:{port}" for port in ports]}]}]}))
        self.log = directory / "log"
        with self.log.open("w") as log:
            self.process = subprocess.Popen([BIN / "prometheus", "--config.file=config.yml",
                                             "--storage.tsdb.path=data",
                                             "--scrape.discovery-reload-interval=100ms",
                                             "--web.listen-address=127.0.0.1:0"],
                                            cwd=directory, stderr=log)

    def __enter__(self):
        try:
            self.port = int(support.wait_until(lambda: re.search(
                r'"Listening on" address=127.0.0.1:(\d+)', self.log.read_text()), "its port")[1])
            support.wait_until(lambda: exporter.get(self.port, "/-/ready")[0] == 200, "Prometheus")
        except BaseException:
            self.__exit__()
            raise
        return self

    def ask(self, what, **arguments):
        query = urllib.parse.urlencode(arguments)
        status, body = exporter.get(self.port, f"/api/v1/{what}?{query}")
        assert status == 200, body
        return json.loads(body)["data"]

    def query(self, text):
        return [float(each["value"][1]) for each in self.ask("query", query=text)["result"]]

    def draws(self, query):
        """Whether a panel would show a number."""
        return any(value >= 0 for value in self.query(query))

    def __exit__(self, *exception):
        self.process.kill()
        self.process.wait()
