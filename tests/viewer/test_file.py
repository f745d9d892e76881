"""The page as a file: self-contained, safe with any name, and at home on any screen."""

import json
from collections import Counter

import pytest

from harness import default_jdk, profile, start_java

from .page import ENTER, number
from .samples import HOSTILE_NAMES, Sample, fold, report, under, write_profile


def test_a_real_run_shows_what_its_folded_stacks_say(page, tmp_path):
    with start_java(default_jdk(), "Spin") as jvm:
        run = profile("-p", jvm.pid, "-d", 1, "-F", 999, "-o", tmp_path / "spin.html")
    page.open(tmp_path / "spin.html")
    assert page.text("h1") == f"Spin (pid {jvm.pid})"
    assert number(page.text("#amount")) == run.stacks.total()
    name, facts = page.hover(*page.middle(run.stacks, ("Spin.main",)))
    assert (name, number(facts["Total"][1])) == ("Spin.main", under(run.stacks, (name,)))
    assert "Spin.java:" in page.text("#tooltip")


def test_it_makes_no_request(page, shop_html):
    page.browser.get_log("performance")
    page.open(shop_html).press("it?")
    events = [json.loads(e["message"])["message"] for e in page.browser.get_log("performance")]
    sent = [e["params"]["request"] for e in events if e["method"] == "Network.requestWillBeSent"]
    assert {r["url"] for r in sent if not r["url"].startswith("data:")} == {shop_html.as_uri()}


def test_its_policy_stops_added_scripts_and_requests(shop):
    refused = shop.browser.execute_async_script("""
        const refused = [];
        addEventListener("securitypolicyviolation", (event) => {
          if (refused.push(event.effectiveDirective) === 2) arguments[0](refused.sort());
        });
        document.body.append(Object.assign(document.createElement("script"), { text: "ran = 1" }));
        fetch("data:,").catch(() => {});
    """)
    assert refused == ["connect-src", "script-src-elem"]
    assert shop.script("return window.ran") is None
    shop.browser.get_log("browser")


@pytest.mark.sanitize
def test_hostile_names_stay_text(page, tmp_path):
    samples = [Sample(("main", name), 1, labels={"thread": name}) for name in HOSTILE_NAMES]
    page.open(write_profile(samples, tmp_path / "hostile.html"))
    page.assert_shows(fold(samples), most=100)

    page.choose("#filters", "thread")
    assert all(name in page.text("#panel") for name in HOSTILE_NAMES)
    page.press("zoom=1", ENTER)
    page.reopen()
    assert number(page.text("#amount")) == 1
    page.press("rt")
    assert {row[4] for row in page.rows("#methods tbody tr")} == {"main", *HOSTILE_NAMES}
    assert page.script("return [window.hacked, document.images.length]") == [None, 0]


def test_a_hostile_title_and_control_bytes_stay_text(page, tmp_path):
    stacks = {("main", "bell\x07\x1b[31m"): 1}
    page.open(report(tmp_path / "title.html", stacks, "--title", HOSTILE_NAMES[0]))
    assert page.text("h1") == HOSTILE_NAMES[0]
    assert page.hover(*page.place(0.5, 2))[0] == "bell??[31m"


def test_tiers_and_lines_in_a_folded_file_merge_into_one_box(page, tmp_path):
    stacks = {("a/B.run:3_[j]",): 3, ("a/B.run:4_[0]",): 1}
    page.open(report(tmp_path / "tiers.html", stacks))
    page.assert_shows(Counter({("a/B.run",): 4}))
    assert "Interpreted 25.0%" in page.text("#tooltip")


@pytest.mark.sanitize
def test_an_empty_profile_says_so(page, tmp_path):
    page.open(write_profile([], tmp_path / "empty.html"))
    page.press("ite]/x", ENTER)
    assert "This profile has no samples" in page.text("#empty")


def test_a_file_cut_short_says_so(page, shop_html, tmp_path):
    cut = tmp_path / "cut.html"
    cut.write_bytes(shop_html.read_bytes()[:-500])
    assert "cut short" in page.open(cut).text("#empty")


def test_dark_follows_the_system_until_chosen(page, shop_html):
    def is_dark():
        return number(page.script("return getComputedStyle(document.body).backgroundColor")) < 128

    def prefer(scheme):
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        page.browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})

    prefer("dark")
    try:
        page.open(shop_html)
        assert is_dark()
        page.press("d")
        page.reopen()
        assert not is_dark()
    finally:
        prefer("")


def test_it_draws_every_pixel_of_a_dense_screen(page, shop_html, samples):
    metrics = {"width": 900, "height": 700, "deviceScaleFactor": 2, "mobile": False}
    page.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
    try:
        page.open(shop_html)
        assert page.script("return flames.width") == 2 * page.bounds("#flames")["width"]
        page.assert_shows(fold(samples), most=3)
    finally:
        page.browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
