"""board_page.py screen|live|route URL COUNT: times TensorBoard's page, or only its route."""

import json
import random
import statistics
import sys
import time
import urllib.request
from typing import Any

from harness.browser import chromium, open_page, wait_for_cards, wait_for_step
from tfeventd import SummaryWriter


def first_screen(url: str, runs: int) -> dict[str, float]:
    with chromium() as browser:
        start = time.perf_counter()
        wait_for_cards(open_page(browser, url), runs)
        return {"time": time.perf_counter() - start, "events": 0}


def wait_for_route(url: str, step: int) -> None:
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    while True:
        try:
            with opener.open(f"{url}/data/plugin/scalars/scalars?run=live&tag=loss") as answer:
                if json.load(answer)[-1][1] == step:
                    return
        except urllib.error.HTTPError:
            if step:
                raise
        time.sleep(0.002)


def delays(url: str, count: int, has_page: bool) -> dict[str, float]:
    draw = random.Random(1)
    with SummaryWriter(run="live") as writer:
        steps = iter(range(2 * count + 1))

        def median(wait: Any, where: Any, times: int) -> float:
            taken = []
            for _ in range(times):
                time.sleep(draw.uniform(0, 0.5))
                step, start = next(steps), time.perf_counter()
                writer.add_scalar("loss", draw.random(), step)
                wait(where, step)
                taken.append((time.perf_counter() - start) * 1e3)
            return statistics.median(taken)

        median(wait_for_route, url, 1)
        figures = {"to the route": median(wait_for_route, url, count)}
        if has_page:
            with chromium() as browser:
                page = open_page(browser, url)
                wait_for_step(page, count)
                figures["to the page"] = median(wait_for_step, page, count)
    return {**figures, "events": 1 + count * len(figures)}


if __name__ == "__main__":
    what, url, count = sys.argv[1], sys.argv[2], int(sys.argv[3])
    print(
        json.dumps(
            first_screen(url, count) if what == "screen" else delays(url, count, what == "live")
        )
    )
