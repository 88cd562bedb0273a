"""A tmux server of the test's own, with one window."""
import os
import re
import subprocess

import support


class Tmux:
    def __init__(self, directory):
        self.directory = directory

    def tmux(self, *args):
        return subprocess.run(support.words("tmux", "-u", "-S", self.directory / "socket",
                                            "-f", os.devnull, *args), check=True, text=True,
                              stdout=subprocess.PIPE, cwd=self.directory,
                              env={"PATH": os.environ["PATH"], "LANG": "C.UTF-8"}).stdout

    def open(self, columns, lines, *command):
        self.tmux("new-session", "-d", "-x", columns, "-y", lines, *command)

    def screen(self):
        return self.tmux("capture-pane", "-p")

    def shows(self, pattern):
        try:
            return support.wait_until(lambda: re.search(pattern, self.screen(), re.M), pattern)
        except AssertionError as error:
            raise AssertionError(f"{error}\n{self.screen()}") from None

    def press(self, *keys):
        self.tmux("send-keys", "--", *keys)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        if (self.directory / "socket").exists():
            self.tmux("kill-server")
