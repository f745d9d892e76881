import pytest

from harness.browser import LAPTOP, start_browser
from harness.serve import Server

from .pages import Site
from .past import Past


@pytest.fixture(scope="package")
def past(tmp_path_factory):
    return Past(tmp_path_factory.mktemp("past") / "store")


@pytest.fixture(scope="package")
def server(past):
    with Server(past.store) as started:
        yield started


@pytest.fixture(scope="package")
def browser():
    with start_browser() as started:
        # START is 19:30 there.
        started.execute_cdp_cmd("Emulation.setTimezoneOverride", {"timezoneId": "Asia/Kolkata"})
        # The page asks for new windows ten times as often.
        haste = "{ const wait = setTimeout; setTimeout = (run, ms) => wait(run, ms / 10) }"
        started.execute_cdp_cmd("Page.addScriptToEvaluateOnNewDocument", {"source": haste})
        yield started


@pytest.fixture
def site(browser):
    """An error in the console fails the test, unless it only repeats a request's status."""
    browser.get_log("browser")
    site = Site(browser)
    site.use(LAPTOP)
    yield site
    browser.get("about:blank")
    errors = [entry for entry in browser.get_log("browser") if entry["level"] == "SEVERE"]
    assert [entry for entry in errors if entry["source"] != "network"] == []
