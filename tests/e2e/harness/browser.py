"""TensorBoard's page in Debian's Chromium. It needs `scripts/extra-python board`."""

import contextlib
from collections.abc import Iterator
from typing import Any

from playwright.sync_api import sync_playwright

_FLAGS = [
    "--enable-unsafe-swiftshader",  # WebGL without a GPU.
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@contextlib.contextmanager
def chromium() -> Iterator[Any]:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path="/usr/bin/chromium", args=_FLAGS)
        with contextlib.closing(browser):
            yield browser


def open_page(browser: Any, url: str, width: int = 1400, height: int = 900) -> Any:
    page = browser.new_page(viewport={"width": width, "height": height})
    page.set_default_timeout(200_000)
    page.goto(url, wait_until="commit")
    return page


def wait_for_cards(page: Any, runs: int) -> None:
    """Until Time Series lists that many runs, and its cards have loaded and are drawn."""
    has_all = """(runs) =>
        document.querySelectorAll("runs-selector [data-id]").length === runs &&
        performance.getEntriesByType("resource").some(({ name }) => name.endsWith("/timeSeries")) &&
        document.querySelector("scalar-card line-chart") &&
        !document.querySelector("scalar-card mat-spinner")"""
    page.wait_for_function(has_all, arg=runs, polling=100)
    page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")


def wait_for_step(page: Any, step: int) -> None:
    """Until the table under a card's chart has it as a run's last step."""
    has_it = """(step) => [...document.querySelectorAll("scalar-card-data-table .cell")]
        .some((cell) => cell.textContent.trim() === step.toLocaleString("en"))"""
    page.wait_for_function(has_it, arg=step, polling=10)
