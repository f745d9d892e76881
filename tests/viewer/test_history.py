"""The heat map, the threads, the JVM's strips and the requests, on histories that are known."""

import colorsys
import re
from collections import Counter
from dataclasses import replace

import pytest

from harness import default_jdk, profile, run_jprof, start_java, wait_until
from harness.browser import PHONE, tap

from .histories import (
    MS,
    PID,
    THREADS,
    History,
    Moment,
    make_sample,
    reading,
    service_history,
    ticks,
)
from .page import DOWN, ENTER, ESCAPE, RIGHT, number
from .pane import Chart, listed_requests
from .releases import CART, MAIN, PLACE, QUERY, write_page
from .samples import HOSTILE_NAMES
from .test_screens import assert_readable, tap_on

MAIN_THREAD, POOL = THREADS["42.7"], THREADS["42.8"]
SLOW, QUICK, CUT = "ab" * 16, "cd" * 16, "0f" * 16
READ = "java/net/SocketInputStream.socketRead0"


def running(start, value=1, thread=MAIN_THREAD, **more):
    return Moment(make_sample((MAIN, CART), value, state="running", **thread), start, **more)


def waiting(start, duration, state="sleeping", thread=MAIN_THREAD, **more):
    sample = make_sample((MAIN, QUERY, READ), duration // 10, state=state, **thread)
    return Moment(sample, start, duration, **more)


def amount(page):
    return page.text("#amount").split(", ")[0]


def chips(page):
    return [chip.removesuffix(" ×") for chip in page.texts("#chips .chip")]


def hue(pixel):
    return 360 * colorsys.rgb_to_hls(*(part / 255 for part in pixel[:3]))[0]


@pytest.fixture(scope="module")
def history():
    orders = {**POOL, "endpoint": "GET /orders"}
    return replace(
        service_history(),
        samples=None,
        moments=[
            waiting(-10, 1000, trace=CUT),
            running(1205, 8),
            running(1505, 2),
            waiting(2000, 1000, "runnable"),
            waiting(3000, 1000, "throttled"),
            running(4005, 3, {**MAIN_THREAD, "safepoint": "awaited"}),
            waiting(5000, 300, thread=orders, trace=SLOW),
            waiting(5300, 100, "runnable", orders, trace=SLOW),
            waiting(8000, 50, thread={**POOL, "endpoint": "GET /stock"}, trace=QUICK),
        ],
    )


@pytest.fixture(scope="module")
def html(history, tmp_path_factory):
    return history.write(tmp_path_factory.mktemp("history") / "history.html")


def test_the_first_screen_keeps_its_room_and_others_have_no_panes(page, html, history, releases):
    page.open(html)
    assert page.texts("#panes button") == ["Heat map", "Threads", "Requests"]
    assert not page.text("#pane")
    with_panes = page.bounds("#view")
    page.script("panes.remove()")
    assert page.bounds("#view") == with_panes

    saved = history.write(html.with_name("history.pb.gz"))
    for other in [releases.alone, write_page(html.with_name("diff.html"), saved, "--base", saved)]:
        whole = page.open(other).text("#amount")
        page.open(other, "pane=heat&span=1-2&slower=5").press("2")
        assert (page.text("#panes"), page.text("#pane"), page.text("#amount")) == ("", "", whole)


def test_the_heat_map_shades_cells_and_a_wait_counts_for_its_part(page, html):
    chart = Chart(page.open(html, "pane=heat"))
    hot, warm, empty = chart.pixels(*map(chart.cell, [1200, 1500, 1700]))
    assert sum(hot) < sum(warm) < sum(empty)
    assert chart.pixels(chart.cell(500)) == [empty]
    assert chart.cards(chart.cell(500)) == [["0.5 s to 0.52 s · 2 samples", "0 samples awake"]]
    page.click_on("#asleep")
    assert chart.pixels(chart.cell(500)) == [warm]
    page.drag(chart.cell(1500), chart.cell(2080))
    assert chips(page) == ["span 1.5 s to 2.1 s"]
    page.assert_shows(Counter({(MAIN, CART): 2, (MAIN, QUERY, READ, "[runnable]"): 10}))

    assert amount(page.open(html, "span=2.1-2.1035")) == "0.35 samples"
    assert amount(page.open(html, "span=0-0.1")) == "10 samples"
    assert amount(page.open(html, "span=2.5-3.5&time=3-9")) == "50 samples"


def test_keys_choose_spans_threads_and_requests(page, html):
    page.open(html).press("1", RIGHT, RIGHT, RIGHT, DOWN)
    assert (chips(page), amount(page)) == (["span 2.02 s to 3.02 s"], "100 samples")
    page.press("{]")
    assert chips(page) == ["span 2.52 s to 3.02 s"]
    page.press(ESCAPE, "2", DOWN, DOWN)
    assert (chips(page), amount(page)) == (["track pool"], "45 samples")
    page.press("z")
    assert "sight=4.8475-8.2025" in page.script("return location.hash")
    page.press(ESCAPE, "3", DOWN, DOWN)
    assert (chips(page), amount(page)) == ([f"request {SLOW}"], "40 samples")
    page.reopen()
    assert [row["chosen"] for row in listed_requests(page)] == [False, True, False]


def test_a_long_run_has_wider_columns_until_it_is_zoomed(page, tmp_path):
    html = History([running(1_800_130, 7)], seconds=3600).write(tmp_path / "hour.html")
    chart = Chart(page.open(html, "pane=heat"), (0, 3_600_000))
    assert "A column is 10 s, a cell 200 ms" in page.text("#chart-key")
    page.click(*chart.cell(1_800_130, 10_000))
    assert (chips(page), amount(page)) == (["span 30 min to 30 min 0.2 s"], "7 samples")
    page.press("z")
    assert "A column is 1 s, a cell 20 ms" in page.text("#chart-key")
    chart = Chart(page, (1_799_000, 1_801_000))
    assert chart.cards(chart.cell(1_800_130)) == [["30 min 0.12 s to 30 min 0.14 s · 7 samples"]]


def test_a_track_shows_each_state_where_it_was(page, html):
    chart = Chart(page.open(html, "pane=threads"))
    times = [200, 1205, 2500, 3700, 6000]
    *states, unseen = chart.pixels(*(chart.track(0, time) for time in times))
    assert [*map(hue, states)] == pytest.approx([212, 135, 42, 5], abs=5)
    assert unseen[3] == 0
    assert chart.cards(chart.track(1, 7000)) == [["pool tid=8", "No sample at 7 s"]]
    assert chart.cards(chart.track(1, 5100))[0] == [
        "pool tid=8",
        "sleeping for 300 ms from 5 s",
        "in Db.query",
        f"GET /orders {SLOW}",
    ]

    x, y = chart.track(0, 5000)
    page.mouse("mouseWheel", x, y, deltaX=0, deltaY=-100, modifiers=2)
    fragment = wait_until(lambda: re.search("sight=(.*)-(.*)", page.browser.current_url), "a zoom")
    first, last = map(float, fragment.groups())
    assert last - first < 8 and (first + last) / 2 == pytest.approx(5, abs=0.01)


def test_the_last_of_thousands_of_threads_can_be_chosen(page, tmp_path):
    moments = [running(i, 3000 - i, {"thread": f"t{i}", "tid": str(i + 1)}) for i in range(3000)]
    page.open(History(moments).write(tmp_path / "many.html"), "pane=threads")
    assert "3,000 threads" in page.text("#chart-key")
    page.browser.execute_async_script(
        "plot.addEventListener('scroll', () => arguments[0]()); plot.scrollTop = 1e6"
    )
    box = page.bounds("#cells")
    page.click(box["left"] + 20, box["bottom"] - 8)
    assert (chips(page), amount(page)) == (["track t2999"], "1 sample")


def test_the_strips_give_the_figures_of_the_jvm(page, html):
    chart = Chart(page.open(html, "pane=heat"))
    places = [(0, 3330), (0, 7200), (1, 2500), (2, 2500), (3, 2500)]
    assert chart.cards(*(chart.strip(*place) for place in places), canvas="strips") == [
        ["GC pauses", "A pause of 45 ms at 3.31 s · Allocation Failure"],
        ["GC pauses", "3 pauses, 12 ms in all, within 7 s to 7.5 s"],
        ["Heap", "120 MiB in use of 1 GiB committed at 2 s"],
        [
            "Safepoints",
            "2 s to 3 s · 5 safepoints ended, 20 ms in all, 5 ms waiting for the threads to stop",
        ],
        ["Compiling", "2 s to 3 s · 7 compilations ended, 50 ms in all"],
    ]
    drawn = chart.pixels(chart.strip(0, 3330), chart.strip(0, 3400), canvas="strips")
    assert [pixel[3] for pixel in drawn] == [255, 0]
    page.click(*chart.strip(0, 3330))
    assert (chips(page), amount(page)) == (["span 3.31 s to 3.355 s"], "4.5 samples")


def test_each_jvm_has_its_own_strips_and_unknown_figures_have_none(page, tmp_path):
    moments = [running(100), running(200, thread={**POOL, "pid": "50"})]
    readings = [reading(t, 64, (0, 0), (0, 0, 0), (0, 0)) for t in (0, 9000)]
    readings += [[50, t * MS, 7 << 20, *[-1] * 8] for t in (0, 9000)]
    page.open(History(moments, readings=readings).write(tmp_path / "two.html"), "pane=heat")
    assert page.bounds("#strips")["height"] == 80
    page.select("#jvm", "'50'")
    chart = Chart(page)
    assert page.bounds("#strips")["height"] == 20
    assert chart.cards(chart.strip(0, 500), canvas="strips") == [["Heap", "7 MiB in use at 0 s"]]


def test_the_requests_are_listed_with_where_their_time_went(page, html):
    cut, slow, quick = listed_requests(page.open(html, "pane=requests"))
    assert (cut["length"], quick["length"]) == ("> 1 s", "50 ms")
    cpu_wait, io = slow.pop("widths")
    assert io / cpu_wait == pytest.approx(3, rel=0.01)
    assert slow == {
        "length": "400 ms",
        "endpoint": "GET /orders",
        "split": "CPU wait 100 ms, I/O 300 ms",
        "most": "I/O 75.0%",
        "method": QUERY,
        "start": "5 s",
        "trace": SLOW,
        "chosen": False,
    }
    assert "longer by about 10 ms" in page.text("#exactness")

    page.click_on("#request-rows tr:nth-child(2) .slower button")
    assert (chips(page), amount(page)) == (["requests over 300 ms"], "140 samples")
    page.click_on("#request-rows tr:nth-child(2) .method button")
    assert chips(page) == [f"request {SLOW}", "zoom Db.query"]
    page.click_on("#request-threads")
    assert "1 thread" in page.text("#chart-key") and "sight=4.98-5.42" in page.browser.current_url


def test_a_trace_id_is_found_in_any_text_and_copied(page, html):
    page.open(html, "pane=requests")
    page.script("navigator.clipboard.writeText = async (text) => { window.copied = text }")
    page.find("#find-request").send_keys(f"00-{QUICK.upper()}-0102030405060708-01", ENTER)
    assert (page.text("#request-count"), amount(page)) == ("1 of 3 requests", "5 samples")
    page.press("c")
    assert page.script("return window.copied") == QUICK
    # The end of one id and the start of the next are no id.
    assert not listed_requests(page.open(html, "pane=requests&find=abcd"))
    assert "no such request" in page.open(html, f"request={'e' * 32}").text("#empty")


def test_a_trace_with_several_requests_is_chosen_whole_or_in_part(page, tmp_path):
    moments = [waiting(1000, 90, trace=SLOW), waiting(2000, 30, trace=SLOW, root="02")]
    html = History([*moments, running(5)]).write(tmp_path / "trace.html")
    assert amount(page.open(html, f"pane=requests&request={SLOW}")) == "12 samples"
    page.click_on("#request-rows tr:nth-child(2) .length")
    assert amount(page) == "3 samples"


def test_endpoints_and_awaited_threads_are_filters(page, html):
    for key, value, samples in [("safepoint", "awaited", 3), ("endpoint", "GET /stock", 5)]:
        page.open(html).choose("#filters", key)
        page.choose("#panel", value)
        assert amount(page) == f"{samples} samples"


@pytest.mark.sanitize
def test_a_filtered_page_lists_the_requests_that_are_left_at_their_whole_length(page, tmp_path):
    moments = [waiting(1000, 900, trace=QUICK), waiting(2000, 70, trace=SLOW)]
    saved = History([*moments, running(2100, 4, trace=SLOW)]).write(tmp_path / "all.pb.gz")
    page.open(write_page(tmp_path / "cart.html", saved, "--include", "Cart"), "pane=requests")
    (row,) = listed_requests(page)
    assert (row["trace"], row["length"], row["most"]) == (SLOW, "100 ms", "I/O 70.0%")
    page.click_on("#request-rows .length")
    assert amount(page) == "4 samples"


@pytest.mark.parametrize(
    ("flags", "qualifier", "caveat"),
    [
        ({}, "at least", "the 75.0% of the profile that has no exact time"),
        ({"is_partial": True}, "at least", "came without exact times"),
        ({"has_only_requests": True}, "at least", "lies outside requests"),
        ({"is_thinned": True}, "about", "Estimated"),
    ],
)
def test_a_history_that_lacks_samples_says_so(page, tmp_path, flags, qualifier, caveat):
    kept, gone = waiting(1000, 100, trace=SLOW), waiting(1000, 300, thread=POOL)
    samples = [*ticks(kept, 10), *ticks(gone, 30)]
    html = History([kept], samples, **flags).write(tmp_path / "lacking.html")
    chart = Chart(page.open(html, "pane=heat"))
    assert (amount(page), page.text("#caveat")) == ("40 samples", "")
    assert page.text("#chart-key .problem")
    assert chart.cards(chart.cell(1000)) == [[f"1 s to 1.02 s · {qualifier} 2 samples"]]
    page.drag(chart.cell(500), chart.cell(2500))
    assert amount(page) == f"{qualifier} 10 samples"
    page.hover(*page.place(0.5, 1))
    assert caveat in page.text("#caveat") and caveat in page.text("#tooltip")
    is_whole = amount(page.open(html, f"request={SLOW}")) == "10 samples"
    assert is_whole == ("is_partial" not in flags)


@pytest.mark.sanitize
def test_hostile_text_stays_text(page, tmp_path):
    moments = []
    for i, name in enumerate(HOSTILE_NAMES):
        sample = make_sample((PLACE, f"a/B.{name}"), 9, thread=name, endpoint=name)
        moments.append(Moment(sample, 1000 * i, 900 - i, trace=f"{i + 1:032x}"))
    pauses = [[PID, 0, 500 * MS, 500 * MS, 1, HOSTILE_NAMES[1]]]
    page.open(History(moments, pauses=pauses).write(tmp_path / "hostile.html"), "pane=requests")
    assert [row["endpoint"] for row in listed_requests(page)] == HOSTILE_NAMES
    page.press("2")
    chart = Chart(page)
    names = [card[0].strip() for card in chart.cards(*map(chart.track, range(len(moments))))]
    assert sorted(names) == sorted(HOSTILE_NAMES)
    assert HOSTILE_NAMES[1] in chart.cards(chart.strip(0, 100), canvas="strips")[0][1]
    page.click(*chart.track(names.index("a=b&zoom=1#%zz $& $'")))
    page.reopen()
    assert amount(page) == "9 samples"
    assert page.script("return [window.hacked, document.images.length]") == [None, 0]


def test_a_finger_can_use_the_panes(page, use_screen, html):
    use_screen(PHONE, dark=True)
    page.open(html)
    assert not page.text("#panes")
    tap_on(page, "#show-options")
    tap_on(page, "#panes button", "Requests")
    tap_on(page, "#request-rows .length", "400 ms")
    assert amount(page) == "40 samples"
    assert_readable(page, PHONE)
    tap_on(page, "#request-threads")
    page.reach("#cells")
    box = page.bounds("#cells")
    tap(page.browser, box["left"] + 200, box["top"] + 12)
    assert "track pool" in chips(page) and "sleeping for 300 ms" in page.text("#tooltip")
    assert_readable(page, PHONE)


def test_a_real_run_has_its_threads_and_their_time(page, tmp_path):
    html, saved = tmp_path / "spin.html", tmp_path / "spin.pb.gz"
    with start_java(default_jdk(), "Spin") as jvm:
        profile("-p", jvm.pid, "-d", 2, "-e", "wall", "-o", html, "-o", saved)
    folded = run_jprof("report", saved, "--match", "thread=main", "-o", "-").stdout
    samples = sum(int(line.split()[-1]) for line in folded.splitlines())
    page.open(html, "pane=threads&label=thread%3Dmain").press("2", "2", DOWN)
    assert "track main" in chips(page) and number(amount(page)) == samples
    # A thread that only sleeps is seen whole: 99 samples a second.
    page.open(html, "pane=heat&span=0.5-1.5&label=thread%3DFinalizer")
    assert number(amount(page)) == pytest.approx(99, abs=3)
    assert page.bounds("#strips")["height"] == 80


def test_the_same_pid_on_two_hosts_is_two_processes(page, tmp_path):
    files, html = [tmp_path / f"{host}.pb.gz" for host in "ab"], tmp_path / "both.html"
    with start_java(default_jdk(), "Spin") as jvm:
        for host, file in zip("ab", files, strict=True):
            profile("-p", jvm.pid, "-d", 1, "-e", "wall", "--label", f"host={host}", "-o", file)
    assert run_jprof("report", *files, "-o", html).returncode == 0
    page.open(html, "pane=threads&label=thread%3Dmain")
    choices = page.script("return [...document.getElementById('jvm')].map((e) => e.text)")
    assert choices == [f"JVM {jvm.pid}@{host} java" for host in "ab"]
    cards = Chart(page).cards(*map(Chart(page).track, range(2)))
    assert sorted(card[0].rpartition(" in ")[2] for card in cards) == [
        f"java pid={jvm.pid}@{host}" for host in "ab"
    ]
