"""The pages of `jprof serve` in Chromium. Every figure is worked out from the windows."""

import shutil
from collections import Counter

import pytest

from e2e.fleet.wire import read_pprof, stored, totals
from harness import default_jdk, run_jprof, start_java, wait_until
from harness.browser import LAPTOP, PHONE
from harness.daemon import Daemon, windows
from harness.findings import report_findings
from harness.serve import Server
from viewer.firefox import start_firefox

from .pages import DOWN, ENTER, ESCAPE, HOME, RIGHT, FirefoxSite, number
from .past import DEPLOY, END, HOSTILE, START, Past, add_window, sample, utc

CART = "?show=profile&match=service=cart"


def three_digits(value):
    return pytest.approx(value, rel=0.0051)


def assert_lists_services(site, past, since=0, until=END):
    rows = site.rows("#services")
    assert [row[0] for row in rows] == ["All services", "cart", "search", HOSTILE]
    for name, _, mean, peak, _, share in rows:
        labels = {} if name == "All services" else {"service": name}
        seconds = [second for second in past.windows if since <= second < until]
        part = past.total(since, until, **labels) / past.total(since, until)
        assert number(mean) == three_digits(past.cores(since, until, **labels))
        assert number(peak) == three_digits(max(past.cores(s, s + 1, **labels) for s in seconds))
        assert number(share) == pytest.approx(100 * part, abs=0.051)


def assert_shows(site, past, *period, **labels):
    assert site.amounts() == [past.total(*period, **labels)]
    assert number(site.text("#chosen .mean")) == three_digits(past.cores(*period, **labels))


def assert_compares(site, past, before, after):
    sides = [(side.pop("period", ()), side) for side in (before, after)]
    assert site.amounts() == [past.total(*period, **labels) for period, labels in sides]
    assert [number(text) for text in site.texts(".mean")] == [
        three_digits(past.cores(*period, **labels)) for period, labels in sides
    ]


def is_dark(site, root):
    color = site.script("return getComputedStyle(all(arguments[0])[0]).backgroundColor", root)
    return number(color) < 128


@pytest.mark.parametrize(
    "screen, dark", [(LAPTOP, False), (PHONE, True)], ids=["mouse-light", "touch-dark"]
)
def test_from_the_services_to_a_method(site, server, past, screen, dark):
    site.use(screen, dark)
    site.open(server.url).assert_fits()
    assert_lists_services(site, past)
    assert site.text(".when") == "2026-03-01 19:30:00 – 19:40:01"

    site.drag(".plot", 105 / END, 345 / END)
    assert site.query() == {"since": [utc(100)], "until": [utc(350)]}
    assert_lists_services(site, past, 100, 350)

    site.choose("#services a", "cart")
    site.assert_fits()
    assert_shows(site, past, 100, 350, service="cart")
    assert is_dark(site, "body") == is_dark(site, "graph body") == dark
    site.pick("#chosen .add", "pod", "cart-b")
    assert_shows(site, past, 100, 350, pod="cart-b")

    site.choose("graph #show-table")
    site.await_fragment("view=table")
    selves = Counter({stack[-1]: n for stack, n in past.stacks(100, 350, pod="cart-b").items()})
    assert [
        (name, number(site.text(f"graph #methods tr:nth-child({row}) td:first-child .faint")))
        for row, name in enumerate(site.texts("graph #methods td.method")[:3], 1)
    ] == selves.most_common()

    # The URL holds all of it, and Back undoes each step.
    site.browser.refresh()
    site.settle()
    assert_shows(site, past, 100, 350, pod="cart-b")
    assert site.texts("graph #methods")
    site.back()
    wait_until(lambda: site.texts("graph #graph"), "the graph")
    site.back()
    assert_shows(site, past, 100, 350, service="cart")
    site.back()
    assert_lists_services(site, past, 100, 350)


@pytest.mark.parametrize(
    "screen, dark", [(LAPTOP, True), (PHONE, False)], ids=["mouse-dark", "touch-light"]
)
def test_comparing_versions_pods_and_ranges(site, server, past, screen, dark):
    site.use(screen, dark)
    site.open(f"{server.url}{CART}#view=table").pick("#compare", "One version")
    site.assert_fits()
    old = {"version": "1.9", "period": (0, DEPLOY)}
    assert_compares(site, past, old, {"version": "1.10", "period": (DEPLOY, END)})
    assert "validate" in site.texts("graph #methods td.method")[0]
    assert is_dark(site, "body") == is_dark(site, "graph body") == dark

    site.back()
    site.pick("#compare", "One pod")
    assert_compares(site, past, {"pod": "cart-a"}, {"pod": "cart-b"})
    site.pick("#compare", "Swap")
    assert_compares(site, past, {"pod": "cart-b"}, {"pod": "cart-a"})

    site.open(f"{server.url}{CART}&since={utc(200)}&until={utc(350)}")
    site.pick("#compare", "the time just before")
    cart = {"service": "cart"}
    assert_compares(site, past, {**cart, "period": (50, 200)}, {**cart, "period": (200, 350)})
    site.pick("#compare", "Stop comparing")
    assert_shows(site, past, 200, 350, **cart)


def test_the_keyboard_does_it_all(site, server, past):
    site.open(server.url).tab_to(".plot")
    site.press(HOME + RIGHT)
    site.press(RIGHT * 4, shift=True)
    assert number(site.text(".mean")) == three_digits(past.cores(10, 60))
    site.press(ENTER)
    site.tab_to("#services a", "search")
    site.press(ENTER)
    assert_shows(site, past, 10, 60, service="search")

    site.tab_to("#service")
    site.press(ENTER)
    site.press(f"car{ENTER}")
    assert_shows(site, past, 10, 60, service="cart")
    site.tab_to("#compare")
    site.press(ENTER)
    site.press(DOWN + ESCAPE)
    assert not site.texts("#menu")

    site.tab_to(".time")
    site.press(ENTER)
    site.script("all('#menu input').forEach((input) => (input.value = ''))")
    site.press(f"soon{ENTER}")
    assert "“soon” is not a time" in site.text("#menu .problem")
    site.script("document.activeElement.select()")
    site.press(f"2026-03-01 19:38{ENTER}")
    assert site.query()["since"] == [utc(480)]
    assert_shows(site, past, 480, service="cart")

    site.tab_to("iframe")
    site.press("td")
    site.await_fragment("theme=dark")
    assert site.texts("graph #methods") and is_dark(site, "body")


def test_labels_and_names_stay_text(site, server, past):
    site.open(server.url).choose("#services a", "<img")
    site.pick("#chosen .add", "<i>", "<img")
    site.pick(".split", "<i>")
    site.choose("graph #show-table")
    assert_shows(site, past, service=HOSTILE)
    assert site.script("return document.title") == f"{HOSTILE} – jprof"
    assert site.text(".controls .chip .name") == f"<i> = {HOSTILE}"
    assert site.texts("graph #methods td.method")[0] == "<b>bold</b>"
    assert not site.script(
        "return window.hacked || all('img, i').length || all('graph img, i').length"
    )


def test_the_selection_is_downloaded(site, server, past, tmp_path):
    behaviour = {"behavior": "allow", "downloadPath": str(tmp_path)}
    site.browser.execute_cdp_cmd("Browser.setDownloadBehavior", behaviour)
    site.open(f"{server.url}{CART}&since={utc(500)}").pick("#download", ".pb.gz")
    saved = tmp_path / "jprof-cart-cpu-20260301T140820Z.pb.gz"
    data = wait_until(lambda: saved.exists() and saved.read_bytes(), "the download")
    assert totals(read_pprof(data).samples) == past.stacks(500, service="cart")


def test_a_range_with_no_data_and_a_corrupt_window_get_plain_messages(site, tmp_path):
    past = Past(tmp_path / "store")
    past.paths[20].write_bytes(past.paths[20].read_bytes()[:-9])
    del past.windows[20]
    with Server(past.store) as server:
        site.open(f"{server.url}{CART}&since={utc(410)}&until={utc(440)}")
        assert site.text("#message h2") == "Nothing was recorded in this time."
        assert "The store holds 2026-03-01 19:30:00 – 19:40:00." in site.text("#message")
        site.choose("#message button", "Show all time")
        assert_shows(site, past, service="cart")
        [note] = site.texts("#notes li")
        assert note.startswith(f"Left out the corrupt window {past.paths[20].name}")

        site.open(f"{server.url}?match=pod=none")
        assert site.text("#message h2") == "No cpu sample of this time has these labels."
        site.choose("#message button", "Remove the labels")
        assert_lists_services(site, past)
        assert site.texts("#notes li") == [note]


def test_an_empty_store_fills_by_itself(site, tmp_path):
    store = tmp_path / "store"
    add_window(store, 1, START, []).unlink()
    with Server(store) as server:
        site.open(server.url + CART)
        assert site.text("#message h2") == "The store has no window yet."
        add_window(store, 1, START, [sample("main", 5, service="cart")])
        site.mouse("Moved", 1, 1)
        wait_until(lambda: site.amounts() == [5], "the first window")
        add_window(store, 2, START + 10, [sample("main", 6, service="cart")])
        wait_until(lambda: site.amounts() == [11], "the second window")

        # A graph that is in use stays as it is, until the user asks.
        site.choose("graph #show-table")
        add_window(store, 3, START + 20, [sample("main", 7, service="cart")])
        wait_until(lambda: site.texts("#update"), "the offer")
        assert site.amounts() == [11]
        site.choose("#update")
        assert site.amounts() == [18] and site.texts("graph #methods")
        shutil.rmtree(store)
        wait_until(lambda: "store was deleted" in site.text("#trouble"), "the message")


def test_all_services_are_told_apart(site, server, past):
    site.open(f"{server.url}?show=profile#view=table&search=service%3Dsearch")
    assert site.texts("graph #methods td.method") == ["[service=search]"]
    assert number(site.text("graph #methods td:nth-child(2) .faint")) == past.total(
        service="search"
    )


def test_a_service_is_not_blamed_for_its_warm_up_or_for_its_neighbours(site, tmp_path):
    compiling = "CompileBroker::compiler_thread_loop"
    for i in range(4):
        samples = [
            sample(compiling if i < 2 else "Cart.main", 500, service="cart"),
            sample(compiling, 500, service="native"),
        ]
        add_window(tmp_path, i + 1, START + 10 * i, samples)
    with Server(tmp_path) as server:
        site.open(server.url + CART)
        assert not site.texts("graph #findings")
        assert "approximate inlining" in site.text("graph .quality")
        site.pick("#service", "native")
        assert "compilation" in site.text("graph #findings")
        assert site.text("graph .quality") == "100% complete"
        site.open(f"{server.url}?event=lock")
        assert site.text("#message h2") == "The daemon did not record lock in this time."


def test_a_real_daemons_store_gives_the_findings_of_its_page(site, tmp_path):
    store, page = tmp_path / "store", tmp_path / "page.html"
    with (
        start_java(default_jdk(), "Habits") as jvm,
        Daemon(store, "-p", jvm.pid, "-e", "wall,lock", "-F", 99, "--interval", "500ms") as daemon,
    ):
        jvm.send("contention 600000")

        def names_the_holders_work():
            daemon.await_windows()
            return "Thread.sleep" in " ".join(
                report_findings("--store", store).get("contention", [])
            )

        wait_until(lambda: windows(store), "a window")
        wait_until(names_the_holders_work, "the finding")
        daemon.stop()
    assert run_jprof("report", "--store", store, "-o", page).returncode == 0
    site.open(page.as_uri()).script("all('#findings')[0].open = true")
    findings = site.texts("#findings li")
    samples = stored(store)

    with Server(store) as server:
        site.open(server.url).choose("#services a", "Habits")
        assert site.texts("#events button") == ["wall", "lock"]
        site.script("all('graph #findings')[0].open = true")
        assert site.texts("graph #findings li") == findings != []

        # The finding turns the graph to its event, and the chart follows.
        site.choose("graph #findings button", "Habits$Ledger")
        site.await_fragment("Ledger")
        assert site.query()["event"] == site.texts("#events [aria-pressed=true]") == ["lock"]
        site.choose("#home")
        waited = sum(
            n for each in samples for kind, n in each.values.items() if kind.startswith("delay:")
        )
        amount, unit = site.rows("#services")[1][4].split()
        assert float(amount) * {"ms": 1e6, "s": 1e9, "min": 60e9}[unit] == three_digits(waited)


def test_a_short_pass_in_firefox(server, past, tmp_path):
    with start_firefox(tmp_path) as firefox:
        site = FirefoxSite(firefox).open(server.url)
        site.drag(".plot", 105 / END, 345 / END)
        assert_lists_services(site, past, 100, 350)
        site.choose("#services a", "cart")
        assert_shows(site, past, 100, 350, service="cart")
        site.choose("graph #show-table")
        site.await_fragment("view=table")
        site.pick("#compare", "One pod")
        period = {"period": (100, 350)}
        assert_compares(site, past, {"pod": "cart-a", **period}, {"pod": "cart-b", **period})
        site.back()
        assert_shows(site, past, 100, 350, service="cart")
        assert site.texts("graph #methods")
