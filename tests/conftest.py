import subprocess

import pytest

import support


@pytest.fixture
def cgroups():
    tree = support.Cgroups()
    yield tree
    tree.remove()


@pytest.fixture
def walker(cgroups):
    """The options that aim memtrace at root's container "web", in which list() keeps running."""
    process = cgroups.spawn("lxc.payload.web", support.workload("access"), "list", 8192, 120,
                            stdin=subprocess.DEVNULL, stdout=subprocess.PIPE)
    assert process.stdout.readline()
    yield ["-G", cgroups.path]
    process.kill()
    process.communicate()
