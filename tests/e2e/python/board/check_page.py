"""The board's page in Chromium, on the oldest and the newest TensorBoard."""

import io
import json

import board_job
import numpy as np
import pytest
from PIL import Image

from harness.browser import chromium, open_page, wait_for_cards, wait_for_step
from harness.build import ROOT
from harness.waiting import wait_until
from tfeventd import SummaryWriter

PICTURES = ROOT / "build/board"


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture
def visit(browser, start_board, python, request):
    """visit(logdir, *flags) gives the page. It must have no error, and leaves a picture."""
    pages, errors = [], []

    def opened(logdir, *flags):
        board = start_board("--logdir", logdir, *flags, python=python).wait_until_read()
        page = open_page(browser, board.url)
        page.set_default_timeout(60_000)
        page.on("pageerror", lambda error: errors.append(error.stack))
        page.answers = []
        page.on("response", lambda answer: page.answers.append(answer))
        pages.append(page)
        return page

    yield opened
    for page in pages:
        page.screenshot(path=PICTURES / f"{request.node.name}.png")
        page.close()
    assert not [error for error in errors if "page.js" in error]


def until(page, condition):
    """The page's events arrive only while Playwright is called."""
    return wait_until(lambda: page.wait_for_timeout(20) or condition(), "the page")


def last_card(page):
    cards = [answer for answer in page.answers if answer.url.endswith("/timeSeries")]
    return cards[-1].json()[0]["runToSeries"] if cards else {}


def has_a_line_at_its_top(chart):
    """In its middle, where only the spike is so high."""
    pixels = np.asarray(Image.open(io.BytesIO(chart.screenshot())).convert("L"))
    height, width = pixels.shape
    return pixels[height // 20, width // 3 : width * 2 // 3].min() < 140


def test_the_spike_and_the_nan(visit, logged):
    page = visit(logged("long"), "--path_prefix=/some/where")
    wait_for_cards(page, 1)
    values = [point["value"] for point in last_card(page)["long"]]
    assert {50, -7, "NaN"} <= {*values}
    until(page, lambda: has_a_line_at_its_top(page.locator("scalar-card canvas").first))
    notice = page.get_by_text(f"loss is NaN or infinite at step {board_job.NAN}").first
    notice.wait_for()
    assert notice.bounding_box()["y"] < 100


def test_a_traceback_shows_as_text(visit, logged):
    page = visit(logged("failed"))
    wait_for_cards(page, 1)
    text = page.locator("#tfeventd pre").inner_text()
    assert f"MemoryError: out of memory {board_job.MARKUP}" in text
    assert "board_job.py" in text
    assert page.locator("#tfeventd img").count() == 0


def test_a_mean_over_seeds(visit, logged):
    page = visit(logged("seeds"), "--average-over", "seed")
    wait_for_cards(page, 8)
    page.locator("runs-selector input[autocomplete]").first.press_sequentially("mean|fast")
    wait_for_cards(page, 5)
    assert {"mean/fast/seed*", "mean/slow/seed*"} <= last_card(page).keys()
    page.get_by_text("reward (std)").first.wait_for()


def test_new_points_tags_and_runs_appear_and_a_hidden_tab_rests(visit, daemon):
    with SummaryWriter(run="one") as one:
        page = visit(daemon.logdir)
        page.locator("#tfeventd-live").wait_for()
        for step in (1001, 1002, 1003):
            one.add_scalar("loss", step % 3, step)
            page.get_by_label("Enable step selection").check(force=True)
            wait_for_step(page, step)
        with SummaryWriter(run="two") as two:
            two.add_scalar("other", 1, 777)
        wait_for_cards(page, 2)
        page.get_by_text("other").first.wait_for()

        hide = """(hidden) => {
            Object.defineProperty(document, "hidden", { value: hidden, configurable: true });
            document.dispatchEvent(new Event("visibilitychange"));
        }"""
        page.evaluate(hide, True)
        page.wait_for_timeout(3000)
        page.answers.clear()
        one.add_scalar("loss", 1, 1004)
        page.wait_for_timeout(2000)
        assert page.answers == []
        page.evaluate(hide, False)
        wait_for_step(page, 1004)


def test_a_selected_run_gets_the_detail(visit, logged):
    page = visit(logged("sweep"))
    wait_for_cards(page, 120)
    assert len(last_card(page)["trial-003"]) < 900
    page.locator("runs-selector input[autocomplete]").first.press_sequentially("-00[34]")
    until(page, lambda: len(last_card(page)["trial-003"]) == 900)
    page.locator('runs-selector [data-id$="trial-004"] mat-checkbox').click()
    until(page, lambda: len(last_card(page)["trial-004"]) < 50)


def test_the_link_to_json_of_the_scalars_dashboard_has_every_point(visit, logged):
    page = visit(logged("long"))
    page.get_by_role("tab", name="Scalars").click()
    page.get_by_text("Show data download links").click()
    page.locator("tf-downloader paper-dropdown-menu").click()
    page.locator("tf-downloader paper-item").click()
    with page.expect_download() as download:
        page.locator("tf-downloader a", has_text="JSON").click()
    assert len(json.loads(download.value.path().read_text())) == board_job.STEPS
