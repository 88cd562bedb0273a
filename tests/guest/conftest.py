"""The guest fixture. A test marked @pytest.mark.on("amd", "arm") runs on those machines of
qemu.MACHINES, and any other on "intel", once for each kernel that takes all tests (see
kernels.txt). kernels=["6.1"] replaces that list, and also=["7.3"] adds to it."""
import pytest

from guest import qemu


def pytest_addoption(parser):
    parser.addoption("--kernel", choices=qemu.KERNELS, help="use only this guest kernel")


def pytest_configure(config):
    config.addinivalue_line("markers", "on(*machines, kernels, also): where a guest test runs")


def pytest_generate_tests(metafunc):
    if "guest" in metafunc.fixturenames:
        mark = metafunc.definition.get_closest_marker("on") or pytest.mark.on("intel").mark
        usual = [series for series, kernel in qemu.KERNELS.items() if kernel.tests == "all"]
        places = [(machine, series) for machine in mark.args
                  for series in mark.kwargs.get("kernels", usual) + mark.kwargs.get("also", [])
                  if qemu.MACHINES[machine].arch in qemu.KERNELS[series].architectures]
        metafunc.parametrize("guest", places, indirect=True, ids="-".join)


def place(item):
    return item.callspec.params["guest"] if "guest" in item.fixturenames else ()


def pytest_collection_modifyitems(config, items):
    """Sorts the tests by guest, so that boots are few."""
    if kernel := config.getoption("kernel", None):
        items[:] = [item for item in items if kernel in place(item)]
    items.sort(key=place)


@pytest.fixture(scope="session")
def booted():
    guests = []
    yield guests
    for guest in guests:
        guest.power_off()


@pytest.fixture
def guest(request, booted):
    if booted and (booted[0].spent or (booted[0].name, booted[0].kernel) != request.param):
        booted.pop().power_off()
    if not booted:
        booted.append(qemu.Guest(*request.param))
    yield booted[0]
    booted[0].clean_up()
