"""Finding a trace, and the requests of a period, in Chromium."""

import pytest

from e2e.fleet.traced_store import Shop
from e2e.fleet.wire import read_pprof
from harness.browser import PHONE
from harness.serve import Server

from .pages import ENTER
from .past import START, unix_ms, utc

ABSENT = "ab" * 16


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    return Shop(tmp_path_factory.mktemp("shop") / "store", START, thinned={35: 250})


@pytest.fixture(scope="module")
def server(shop):
    with Server(shop.store) as started:
        yield started


def find(site, text):
    site.choose("#find-trace")
    site.press(text + ENTER)


def test_a_pasted_trace_shows_its_graph_and_its_requests(site, server, shop):
    trace, span = shop.slow[0].trace, shop.slow[0].span
    site.open(server.url)
    find(site, f"traceparent: 00-{trace}-{span}-01")

    def assert_shows_trace():
        assert site.amounts() == [len(shop.slow) + len(shop.callee)]
        assert [line.split("\n") for line in site.texts("#trace li")] == [
            ["cart", "POST /checkout", "2026-03-01 19:30:59.000", "at least 2.5 s"],
            ["search", "GET /cart", "2026-03-01 19:31:00.100", "at least 700 ms"],
        ]

    assert_shows_trace()
    assert site.query()["match"] == [f"trace_id={trace}"]
    assert (site.query()["since"], site.query()["until"]) == ([utc(49)], [utc(72)])
    link = site.script("return location.href")
    site.back()
    assert (site.texts("#trace li"), site.rows("#services")[1][0]) == ([], "cart")
    site.use(PHONE)
    site.open(link)
    assert_shows_trace()
    site.assert_fits()


def test_an_id_is_taken_in_the_forms_that_tools_give_it(site, server, shop):
    zeroed = next(each for each in shop.quick if each[0].trace.startswith("0"))
    forms = [
        (shop.parked, lambda text: f"  {text.upper()} "),
        (shop.quick[1], lambda text: " ".join(text[i : i + 8] for i in range(0, 32, 8))),
        (shop.quick[2], lambda text: f'ERROR "trace_id":"{text}","span_id":"{text[:16]}"'),
        (zeroed, lambda text: text.lstrip("0")),
    ]
    site.open(server.url)
    for request, form in forms:
        find(site, form(request[0].trace))
        assert site.query()["match"] == [f"trace_id={request[0].trace}"]
        assert site.amounts() == [len(request)]


def test_what_is_not_found_is_explained(site, server):
    site.open(server.url)
    find(site, "checkout")
    assert "32 hex digits" in site.script("return all('#find-trace')[0].validationMessage")
    assert site.query() == {}
    site.open(server.url)
    find(site, ABSENT)
    message = site.text("#message")
    assert "No sample in the store has this trace id." in message
    assert "It may have been thinned away: 1 of the 40 windows" in message
    assert not site.texts("iframe")
    assert server.get("trace").status == server.get("trace", match="trace_id=*").status == 400


def test_the_chart_of_a_trace_has_only_its_samples(server, shop):
    period = {"since": unix_ms(50), "until": unix_ms(70), "step": 10_000}
    usage = server.get("usage", by="service", match=f"trace_id={shop.slow[0].trace}", **period)
    assert {each["value"]: each["weights"] for each in usage.json()["series"]} == {
        "cart": [100 * 10**7, 151 * 10**7],
        "search": [0, 71 * 10**7],
    }


def test_a_short_range_lists_its_requests_and_a_long_one_if_asked(site, server, shop):
    def slowest():
        return site.texts("graph #request-rows code")[:2]

    site.open(f"{server.url}?show=profile&since={utc(30)}&until={utc(90)}")
    assert not site.texts("#list-requests")
    site.choose("graph #panes button", "Requests")
    assert slowest() == [shop.slow[0].trace, shop.callee[0].trace]

    site.open(f"{server.url}?show=profile")
    assert not site.texts("graph #panes button")
    site.choose("#list-requests")
    assert slowest() == [shop.parked[0].trace, shop.slow[0].trace]
    assert site.amounts() == [len(shop.ticks)]
    assert "GC pauses" in site.texts("graph #request-rows tr")[0]
    saved = read_pprof(server.get("profile.pb.gz", requests=1).body).samples
    assert {each.labels.get("trace_id", "") for each in saved} == {t.trace for t in shop.ticks}
