import pytest

import support


def pytest_addoption(parser):
    parser.addoption("--require-recordings", action="store_true",
                     help="fail, rather than skip, the tests on recordings from real hardware")


@pytest.fixture
def real_recordings(request):
    if not support.RECORDINGS:
        end = pytest.fail if request.config.getoption("--require-recordings") else pytest.skip
        end("MEMTRACE_RECORDINGS is not set")
    assert any(support.RECORDINGS.glob("*.data")), f"no recording is in {support.RECORDINGS}"
