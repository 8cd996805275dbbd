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


def card_of(page: Any, tag: str) -> Any:
    """Its table under the chart has a row for each selected run, with the last step and value."""
    return page.locator("scalar-card").filter(has=page.locator(f'.tag[title="{tag}"]'))
