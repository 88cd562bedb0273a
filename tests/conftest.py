import pytest

import support


@pytest.fixture
def cgroups():
    tree = support.Cgroups()
    yield tree
    tree.remove()
