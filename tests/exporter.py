"""memtrace serve in the background, and what it exports."""
import collections
import http.client
import os
import re
import subprocess

import support

LINE = re.compile(r'([a-z_]+)(?:\{(.*)\})? (\S+)')
LABEL = re.compile(r'([a-z_]+)="((?:[^"\\]|\\["\\n])*)"(?:,|$)')

Series = collections.namedtuple("Series", "name labels value")


class Metrics:
    def __init__(self, text):
        self.text, self.series = text, []
        for line in text.split("\n")[:-1]:
            if line.startswith("#"):
                continue
            name, labels, value = LINE.fullmatch(line).groups("")
            assert not LABEL.sub("", labels), line
            labels = {key: re.sub(r"\\(.)", r"\1", raw) for key, raw in LABEL.findall(labels)}
            self.series.append(Series(name, labels, float(value)))
        self.values = {(each.name, *sorted(each.labels.items())): each.value
                       for each in self.series}
        assert len(self.values) == len(self.series), "a series is there twice"

    def select(self, name, **labels):
        return [each for each in self.series
                if each.name == name and labels.items() <= each.labels.items()]

    def sum(self, name, **labels):
        """None if there is no such series."""
        found = self.select(name, **labels)
        return sum(each.value for each in found) if found else None

    def cgroups(self):
        return {each.labels["cgroup"] for each in self.series if "cgroup" in each.labels}


def get(port, path, method="GET", **headers):
    """The status and the body."""
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=30)
    try:
        connection.request(method, path, headers=headers)
        response = connection.getresponse()
        return response.status, response.read()
    finally:
        connection.close()


class Exporter:
    """It serves, on a free port of loopback, when the with block is entered."""

    def __init__(self, *args, program=(support.MEMTRACE,), listen="127.0.0.1:0", **options):
        self.process = subprocess.Popen(support.words(*program, "serve", "--listen", listen, *args),
                                        stderr=subprocess.PIPE, text=True, **options)
        self.pid = self.process.pid

    def __enter__(self):
        said = []
        for line in self.process.stderr:
            said.append(line)
            if found := re.search(r"serving http://(.*):(\d+)/metrics", line):
                self.host, self.port = found[1], int(found[2])
                return self
        raise AssertionError("".join(said))

    def scrape(self):
        status, body = get(self.port, "/metrics")
        assert status == 200
        return Metrics(body.decode())

    def scrape_until(self, condition, what):
        return support.wait_until(lambda: condition(metrics := self.scrape()) and metrics, what)

    def status(self, field):
        with open(f"/proc/{self.pid}/status") as file:
            return re.search(rf"^{field}:\s*(\S+)", file.read(), re.M)[1]

    def descriptors(self):
        return len(os.listdir(f"/proc/{self.pid}/fd"))

    def __exit__(self, failure, *exception):
        self.process.terminate()
        try:
            _, said = self.process.communicate(timeout=30)
        finally:
            self.process.kill()
        assert failure or self.process.returncode == 0, said
