"""Headless Chromium, for the flame graph page."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .process import wait_until
from .requirements import need, need_program

if TYPE_CHECKING:
    from selenium.webdriver import Chrome

FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-dev-shm-usage",
    "--disable-smooth-scrolling",
    "--window-size=1400,1000",
]


def start_browser(*flags: str, logs: dict[str, str] | None = None) -> "Chrome":
    """Use it in a `with` statement."""
    try:
        from selenium import webdriver
        from selenium.webdriver.chrome.service import Service
    except ImportError:
        need(False, "python3-selenium")
    options: Any = webdriver.ChromeOptions()
    options.binary_location = need_program("chromium")
    options.ignore_local_proxy_environment_variables()
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", **(logs or {})})
    # Chromium refuses to start its sandbox as root.
    for flag in [*FLAGS, *flags, *(["--no-sandbox"] if os.geteuid() == 0 else [])]:
        options.add_argument(flag)
    return webdriver.Chrome(service=Service(need_program("chromedriver")), options=options)


def run_script(browser: Any, script: str, *arguments: object) -> Any:
    return browser.execute_script(script, *arguments)


def open_page(browser: "Chrome", path: Path, fragment: str = "") -> None:
    """Loads the page afresh, and waits until it has drawn."""
    browser.get("about:blank")
    browser.get(f"{path.resolve().as_uri()}#{fragment}")
    wait_until(lambda: run_script(browser, "return document.body.ariaBusy") == "false", "the page")
