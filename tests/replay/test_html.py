"""The page, in a real browser."""
import re
import shutil

import pytest
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By

import addresses
import recording
import support

# A cgroup's name can hold anything but a slash and a line feed.
HOSTILE = {
    b"<img src=x onerror=document.title=1>": "<img src=x onerror=document.title=1>",
    b"\"'><script>document.title=2<!--": "\"'><script>document.title=2<!--",
    b"&lt;\x1b[2J\xff\xe2\x80\xae": "&lt;\\x1b[2J\ufffd\\u202e",
    b"w" * 250: "w" * 250,
}


@pytest.fixture(scope="module")
def browser():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in ("headless disable-gpu disable-quic no-first-run disable-background-networking "
                 "disable-component-update disable-sync window-size=1280,900").split():
        options.add_argument("--" + flag)
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND")
    # Its sandbox needs user namespaces, which containers deny. It opens only our own pages.
    options.add_argument("--no-sandbox")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options) as driver:
        yield driver


@pytest.fixture(scope="module")
def hostile_file(tmp_path_factory):
    directory = tmp_path_factory.mktemp("page")
    made = recording.Recording(recording.Event("page-faults", 1, 2,
                                               sample_type=recording.MEMORY | recording.CGROUP))
    # From under a thousand faults to several thousand, which sort wrongly as text.
    for id, name in enumerate(HOSTILE, 1):
        made.cgroup(id, b"/test/" + name)
        for _ in range(100 * 3 ** id):
            made.sample(recording.NA, cgroup=id, period=1)
    support.run("-i", made.write(directory / "perf.data"), "-f", "html", "-o",
                directory / "report.html")
    return directory / "report.html"


@pytest.fixture
def page(browser, hostile_file):
    browser.get(hostile_file.as_uri())
    yield browser
    assert browser.get_log("browser") == []


def column(table, heading):
    headings = [cell.text for cell in table.find_elements(By.XPATH, "thead/tr/th")]
    cells = table.find_elements(By.XPATH, f"tbody/tr[1]/td[{headings.index(heading) + 1}]")
    return [cell.get_attribute("textContent") for cell in cells]


def test_names_stay_text(page):
    names = column(page.find_element(By.CSS_SELECTOR, "#summary table"), "container")
    assert {name.split("/")[-1] for name in names} == set(HOSTILE.values())
    assert page.title == "memtrace report"
    assert len(page.find_elements(By.CSS_SELECTOR, "script, img")) == 1
    assert page.execute_script("return document.documentElement.scrollWidth <= innerWidth")


def test_it_needs_no_other_file(page):
    assert page.execute_script("return performance.getEntriesByType('resource')") == []
    assert not page.find_elements(By.CSS_SELECTOR, "[src], [href]:not([href^='#'])")


def test_numbers_sort_as_numbers(page):
    table = page.find_element(By.CSS_SELECTOR, "#summary table")
    for descending in True, False:
        table.find_element(By.XPATH, "thead//button[.='faults']").click()
        faults = [int(text.replace(",", "")) for text in column(table, "faults")]
        assert len(set(faults)) == len(HOSTILE)
        assert faults == sorted(faults, reverse=descending)


@pytest.fixture(scope="module")
def recorded_file(tmp_path_factory):
    """Two threads on two nodes fight over two lines, and scan 64 pages."""
    directory = tmp_path_factory.mktemp("recorded")
    fields = recording.MEMORY | recording.CALLCHAIN | recording.PHYS_ADDR
    made = recording.Recording(recording.Event(sample_type=fields),
                               recording.stores(sample_type=fields))
    made.features.update(made.topology())
    made.comm(100, "<img src=x>")
    made.fork(100, 100, 0, tid=101)
    made.mmap(100, 0x400000, 0x10000, "/no/such/<img src=y>")
    made.mmap(100, 0x700000, 0x100000, "/no/such/\"><img src=z>", prot=3)
    for step in range(2000):
        side = step % 2
        who = dict(tid=100 + side, cpu=2 * side, time=(step + 1) * 1000000,
                   chain=(0x401000, 0x402000), phys=0x1000)
        counter = (0x700100 if step % 8 < 2 else 0x700000) + 8 * side
        made.sample(recording.HITM, weight=90, addr=counter, **who)
        made.sample(recording.STORE, event=1, addr=counter, **who)
        made.sample(0x13a68502042 if side else recording.DRAM, weight=300, ip=0x403000,
                    addr=0x710000 + step % 64 * 4096, **who)
    made.write(directory / "perf.data")
    support.run("-i", directory / "perf.data", "--stacks", "-f", "html", "-o",
                directory / "report.html")
    return directory / "report.html"


def test_every_view_is_drawn(browser, recorded_file):
    browser.get(recorded_file.as_uri())
    for drawn in ("#summary .mix [data-part=remote-DRAM]", "#latency .histogram", "#code table",
                  "#data table", "#numa td[style*=shade]", "#heat .series", "#heat polyline",
                  "#stacks table"):
        assert browser.find_element(By.CSS_SELECTOR, drawn).is_displayed(), drawn
    line = browser.find_elements(By.CSS_SELECTOR, "#lines .bytes i")
    assert len(line) == 2 * 64
    assert [line[at].get_attribute("title") for at in (0, 8)] == [
        "tid 100: byte 0, written", "tid 101: byte 8, written"]
    assert "<img src=x>" in browser.find_element(By.ID, "summary").text
    assert not browser.find_elements(By.TAG_NAME, "img") and browser.get_log("browser") == []


def test_details_fold_and_move_with_their_row(browser, recorded_file):
    browser.get(recorded_file.as_uri())
    table = browser.find_element(By.CSS_SELECTOR, "#lines table")
    first, second = table.find_elements(By.XPATH, "tbody")
    details = second.find_element(By.CLASS_NAME, "details")
    assert not details.is_displayed()
    second.find_element(By.CLASS_NAME, "fold").click()
    for _ in range(2):
        table.find_element(By.XPATH, "thead//button[.='share']").click()
    assert details.is_displayed()
    assert second.location["y"] < details.location["y"] < first.location["y"]


def test_a_named_view_stands_alone(recorded_file):
    page = support.run("lines", "-i", recorded_file.with_name("perf.data"), "-f", "html").stdout
    assert page.count("<section") == 1 and '<section id="lines">' in page


@pytest.fixture(scope="module")
def shop_file(tmp_path_factory):
    """db makes the most loads, all from L1. web waits, for DRAM and for a line that it shares."""
    directory = tmp_path_factory.mktemp("shop")
    made = addresses.machine(pids=(100, 200), sample_type=recording.MEMORY | recording.CGROUP)
    made.mmap(100, 0x400000, 0x10000, "/made/up/web")
    for id in 11, 12:
        made.cgroup(id, recording.CGROUPS[id])
    for step in range(1000):
        web = dict(cgroup=11, time=1 + step * 10**6, period=10000)
        counter = dict(tid=100 + step % 2, cpu=step % 2, addr=addresses.HEAP + 8 * (step % 2))
        made.sample(recording.HITM, weight=400, ip=0x400100, **counter, **web)
        made.sample(recording.STORE, event=1, ip=0x400100, **counter, **web)
        made.sample(recording.DRAM, weight=300, ip=0x400800, **web,
                    addr=addresses.HEAP + (1 + step % 100) * 4096 + step % 64 * 64)
        for _ in range(20):
            made.sample(recording.L1, weight=5, pid=200, cgroup=12, time=web["time"],
                        period=10000, addr=addresses.HEAP + step % 2 * 4096)
    support.run("-i", made.write(directory / "perf.data"), "-o", directory / "report.html")
    return directory / "report.html"


@pytest.fixture
def shop(browser, shop_file):
    browser.get(shop_file.as_uri())
    yield browser
    browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
    assert browser.get_log("browser") == []


def is_in_view(page, element):
    return page.execute_script("const box = arguments[0].getBoundingClientRect();"
                               "return box.top < innerHeight && box.bottom > 0", element)


def test_it_opens_with_the_causes_and_links_to_their_evidence(shop, shop_file):
    causes = support.report("-i", shop_file.with_name("perf.data"))["causes"]
    items = shop.find_elements(By.CSS_SELECTOR, "main > section:first-child .causes > li")
    assert [each["cause"] for each in causes][:2] == ["false-sharing", "random-access"]
    for cause, item in zip(causes, items, strict=True):
        assert item.text.startswith(cause["cause"]) and cause["fix"] in item.text
    items[0].find_element(By.TAG_NAME, "a").click()
    cited = shop.find_element(By.CSS_SELECTOR, "#lines .cited")
    support.wait_until(lambda: is_in_view(shop, cited), "the evidence")
    assert not is_in_view(shop, items[0])
    shop.find_element(By.CSS_SELECTOR, "#lines .top").click()
    assert is_in_view(shop, items[0])
    assert not re.search(r"memtrace (code|data|lines|heat|numa)", shop.page_source)


def test_each_container_has_a_curve_and_the_one_that_waits_is_first(shop):
    curves = [[tip.get_attribute("textContent") for tip in one.find_elements(By.TAG_NAME, "title")]
              for one in shop.find_elements(By.CSS_SELECTOR, "#heat .curve g")]
    assert [tips[0].split(":")[0] for tips in curves] == ["/shop/web", "/shop/db"]
    for tips in curves:
        sizes = [re.fullmatch(r".*: \d+% of its loads.* in (?:about|at least) (.*B)", tip)[1]
                 for tip in tips]
        assert len(set(sizes)) == len(sizes) > 1


def test_shades_have_a_scale(shop):
    unit = "% of the process's samples"
    assert unit in shop.find_element(By.CSS_SELECTOR, "#heat .scale").text
    cell = shop.find_element(By.CSS_SELECTOR, "#heat .series i[style]")
    assert cell.get_attribute("title").endswith(unit)


def test_bars_go_by_the_wait(shop):
    """L1 has 91% of the loads, and an eighth of the wait."""
    table = shop.find_element(By.CSS_SELECTOR, "#summary table")
    widths = {bar.get_attribute("data-part"): bar.size["width"]
              for bar in table.find_elements(By.CSS_SELECTOR, ".bar i")}
    assert widths["DRAM"] > 2 * widths["L1"]


CUT_OFF = """
return [...document.querySelectorAll("main *, header *")].filter(each =>
    !each.children.length && each.textContent && !each.closest(".axis, title") &&
    each.getBoundingClientRect().right > Math.min(innerWidth,
        each.closest(".grid")?.getBoundingClientRect().right ?? Infinity) + 1
).map(each => each.textContent)"""


@pytest.mark.parametrize("width", [360, 600, 900])
def test_nothing_is_cut_off_in_a_narrow_window(shop, recorded_file, hostile_file, width):
    shop.execute_cdp_cmd("Emulation.setDeviceMetricsOverride",
                         dict(width=width, height=700, deviceScaleFactor=1, mobile=False))
    for address in shop.current_url, recorded_file.as_uri(), hostile_file.as_uri():
        shop.get(address)
        assert shop.execute_script(CUT_OFF) == []
        assert shop.execute_script("return document.documentElement.scrollWidth") <= width


def luminance(colour):
    channels = [int(part) / 255 for part in colour.strip("rgba()").split(",")[:3]]
    return sum(weight * part ** 2.2 for weight, part in zip((0.21, 0.72, 0.07), channels))


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_text_is_legible(page, scheme):
    page.execute_cdp_cmd("Emulation.setEmulatedMedia",
                         {"features": [{"name": "prefers-color-scheme", "value": scheme}]})
    card = page.find_element(By.ID, "summary")
    ground = luminance(card.value_of_css_property("background-color"))
    assert (ground > 0.5) == (scheme == "light")
    for tag in "th", "td":
        ink = luminance(page.find_element(By.TAG_NAME, tag).value_of_css_property("color"))
        assert (max(ink, ground) + 0.05) / (min(ink, ground) + 0.05) >= 4.5
